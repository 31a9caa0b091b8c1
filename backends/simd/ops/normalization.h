/* The claims of the float32 normalization kernels. What they refuse may still run in blocks. */
#ifndef PRT_BACKENDS_SIMD_OPS_NORMALIZATION_H
#define PRT_BACKENDS_SIMD_OPS_NORMALIZATION_H

#include "backends/simd/claims.h"

prt_claim_function prt_simd_claim_layer_normalization, prt_simd_claim_batch_normalization,
    prt_simd_claim_group_normalization;

#endif
