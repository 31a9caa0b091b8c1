/* PRT_FAMILY_EINSUM, and the equations that are batched GEMMs, for the rewrite that hands those to PRT_FAMILY_MATMUL.
 */
#ifndef PRT_KERNELS_OPS_LINALG_EINSUM_H
#define PRT_KERNELS_OPS_LINALG_EINSUM_H

#include "kernels/ops/linalg/matmul.h"

/* Labels are numbered so that an implicit output lists them in order: the ellipsis's axes, A to Z, a to z. */
enum { PRT_LABEL_COUNT = PRT_MAX_RANK + 2 * 26 };

typedef uint64_t prt_label_set;

static inline bool prt_has_label(prt_label_set set, size_t label)
{
    return set >> label & 1;
}

typedef struct prt_einsum_term {
    uint8_t labels[PRT_MAX_RANK];
    uint8_t count, ellipsis; /* how many labels come before the ellipsis */
} prt_einsum_term;

/* An input's axis has the length of its label, or 1 to broadcast. */
typedef struct prt_einsum_geometry {
    int64_t lengths[PRT_LABEL_COUNT];
    prt_einsum_term *inputs; /* with a label for every axis */
    prt_einsum_term output;
    prt_label_set *needed; /* after each input: the labels of the later ones and of the output */
} prt_einsum_geometry;

/* The internal BatchedMatMul: MatMul of stacks of matrices, of which B's may be transposed. */
typedef struct prt_batched_matmul_params {
    prt_matmul_params matmul;
    size_t min_ranks[2], max_ranks[2];
} prt_batched_matmul_params;

extern const prt_operator prt_operator_internal_BatchedMatMul;

/* Whether the Einsum node multiplies its input `first` by the other in that way. If so, fills `matmul`. */
bool prt_einsum_is_matmul(const prt_node *einsum, size_t first, prt_batched_matmul_params *matmul);

#endif
