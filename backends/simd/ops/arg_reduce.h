/* Hardmax is ArgMax's search, though it belongs to Softmax's family. */
#ifndef PRT_BACKENDS_SIMD_OPS_ARG_REDUCE_H
#define PRT_BACKENDS_SIMD_OPS_ARG_REDUCE_H

#include "backends/simd/claims.h"

/* For contiguous tensors of any float type. */
extern const prt_kernel prt_hardmax_kernel;

#endif
