/* Combining the elements of a dense tensor along any of its axes, in the layout that it has. */
#ifndef PRT_BACKENDS_SIMD_BLOCKS_FOLD_H
#define PRT_BACKENDS_SIMD_BLOCKS_FOLD_H

#include "backends/simd/blocks/block.h"

typedef struct prt_fold {
    prt_elementwise_function map;     /* of each element first: PRT_IDENTITY, PRT_ABS, or PRT_MUL for its square */
    prt_elementwise_function combine; /* PRT_ADD, PRT_MUL, PRT_MAXIMUM or PRT_MINIMUM */
} prt_fold;

/* The narrowest type for the results that holds the values of `type`; PRT_UNDEFINED if there is none. */
prt_type prt_fold_type(prt_isa isa, prt_fold fold, prt_type type);

/* A tensor for the results: the source with length 1 along `axes`, and dense in the source's order. */
prt_tensor prt_folded_tensor(const prt_tensor *source, uint32_t axes, prt_type type, void *data);

/* Bytes for `count` elements of any type, and slack, as part of a workspace. */
static inline size_t prt_array_bytes(size_t count)
{
    const size_t bytes = prt_saturating_multiply(count, sizeof(double));

    return prt_saturating_add(bytes, PRT_SLACK + PRT_ALIGNMENT - 1) / PRT_ALIGNMENT * PRT_ALIGNMENT;
}

/* Axes that are not neighbours in memory take several passes, whose results need this much room. */
size_t prt_fold_spare_bytes(const prt_tensor *source, uint32_t axes);

/* The source is not empty. `results` is a folded tensor, whose type is one that prt_fold_type gives. */
void prt_fold_axes(const prt_step *step, prt_fold fold, const prt_tensor *source, uint32_t axes,
                   const prt_tensor *results, void *spare);

#endif
