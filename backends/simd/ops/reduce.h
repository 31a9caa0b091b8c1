/* Reducing input 0 over some axes, which the output has with length 1 or lacks. Global pools use this too. */
#ifndef PRT_BACKENDS_SIMD_OPS_REDUCE_H
#define PRT_BACKENDS_SIMD_OPS_REDUCE_H

#include "backends/simd/ops/axes.h"
#include "kernels/simd/reduce.h"

/* For PRT_FAMILY_REDUCE in float32, where there is a micro-kernel. */
prt_claim_function prt_simd_claim_reduce;

/* Requests the output in the order in which the claim requests the input. */
void prt_simd_follow_reduced_input(const prt_step *step, uint32_t axes, prt_claim *claim);

void prt_simd_claim_reduction(const prt_step *step, uint32_t axes, prt_claim *claim);
PRT_MUST_USE prt_status prt_simd_bind_reduction(prt_step *step, uint32_t axes);
void prt_simd_run_reduction(const prt_step *step, uint32_t axes, prt_reduce_op op, bool takes_mean);

#endif
