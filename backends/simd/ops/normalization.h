/* The claims of the float32 normalization kernels. What they refuse may still run in blocks. */
#ifndef PRT_BACKENDS_SIMD_OPS_NORMALIZATION_H
#define PRT_BACKENDS_SIMD_OPS_NORMALIZATION_H

#include "backends/simd/claims.h"
#include "kernels/simd/matrix.h"

prt_claim_function prt_simd_claim_layer_normalization, prt_simd_claim_batch_normalization,
    prt_simd_claim_group_normalization;

/* Fills one row with scale / sqrt(variance + epsilon). */
void prt_batch_scales(prt_isa isa, const float *scale, const float *variance, float epsilon, prt_out_matrix scales);

#endif
