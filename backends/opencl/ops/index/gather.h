/* What the gathers share with the scatters and Compress. */
#ifndef PRT_BACKENDS_OPENCL_OPS_INDEX_GATHER_H
#define PRT_BACKENDS_OPENCL_OPS_INDEX_GATHER_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/index/gather.h"

/* Gathers from input 0 into output 0. */
PRT_MUST_USE prt_status prt_cl_add_gather(prt_step *step, const prt_gather_geometry *geometry, prt_cl_slot indices);

/* Fills the record, and defines DEPTH for index_tuples.cl. */
void prt_cl_describe_tuples(prt_cl_builder *builder, const prt_gather_nd_geometry *geometry, prt_cl_tuples *tuples);

/* The record for walking input 1, the indices, one element at a time. */
prt_cl_elements_args prt_cl_describe_elements(const prt_call *call);

#endif
