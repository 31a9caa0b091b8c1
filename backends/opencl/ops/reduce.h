/* The reductions' launches that other operators use. Both go from input 0 to output 0. */
#ifndef PRT_BACKENDS_OPENCL_OPS_REDUCE_H
#define PRT_BACKENDS_OPENCL_OPS_REDUCE_H

#include "backends/opencl/launch/axis.h"
#include "kernels/ops/reduce/reduce.h"

PRT_MUST_USE prt_status prt_cl_add_reduction(prt_step *step, prt_reduction reduction, const prt_axis_split *split);
PRT_MUST_USE prt_status prt_cl_add_hardmax(prt_step *step);

#endif
