/* The Einsum equations that are batched GEMMs, for the rewrite that hands those to PRT_FAMILY_MATMUL. */
#ifndef PRT_KERNELS_OPS_LINALG_EINSUM_H
#define PRT_KERNELS_OPS_LINALG_EINSUM_H

#include "kernels/ops/linalg/matmul.h"

/* The internal BatchedMatMul: MatMul of stacks of matrices, of which B's may be transposed. */
typedef struct prt_batched_matmul_params {
    prt_matmul_params matmul;
    size_t min_ranks[2], max_ranks[2];
} prt_batched_matmul_params;

extern const prt_operator prt_operator_internal_BatchedMatMul;

/* Whether the Einsum node multiplies its input `first` by the other in that way. If so, fills `matmul`. */
bool prt_einsum_is_matmul(const prt_node *einsum, size_t first, prt_batched_matmul_params *matmul);

#endif
