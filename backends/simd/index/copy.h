/* Planned strided copies, which Gather and the scatters use too. */
#ifndef PRT_BACKENDS_SIMD_INDEX_COPY_H
#define PRT_BACKENDS_SIMD_INDEX_COPY_H

#include "backends/simd/layouts.h"
#include "kernels/simd/baseline/copy.h"

/* A strided copy as loops around a plane. Lengths are in items (see kernels/simd/baseline/copy.h), and strides and
 * offsets in bytes. */
typedef struct prt_copy_plan {
    size_t input;
    ptrdiff_t source_offset, target_offset;
    prt_copy_axis *axes; /* the outer loops, then the plane's rows and columns */
    size_t rank, item_size;
    size_t shared_axis; /* threads divide this one; `rank` stands for the bytes of the item */
    bool transposes;

    /* Where planes would be small, an item is instead a block of `block` pieces, which lie apart in the source. The
     * table has the pieces' offsets for `tabled_items` items along the last axis. */
    const int32_t *table;
    size_t block, tabled_items;
} prt_copy_plan;

PRT_MUST_USE prt_status prt_plan_copy(prt_step *step, const prt_copy *copy, prt_copy_plan *plan);

/* The same for other elements than those that output 0 stores. */
PRT_MUST_USE prt_status prt_plan_copy_of(prt_step *step, const prt_copy *copy, prt_type type, prt_copy_plan *plan);

/* Carries out copies from the step's inputs into its output 0. */
void prt_run_copy_plans(const prt_step *step, const prt_copy_plan *plans, size_t count);

/* Carries out one copy between any two buffers. */
void prt_run_copy_plan(const prt_step *step, const prt_copy_plan *plan, const void *source, void *target);

/* cache_copy.c. False unless the step appends to a state, or reorders one that is stored as halves. */
bool prt_simd_claim_cache_copy(const prt_step *step, prt_claim *claim);

/* channel_shuffle.c. Where the shuffled axis is innermost, strided copies would move one element at a time. */
bool prt_shuffles_innermost_axis(const prt_call *call);
prt_claim_function prt_simd_claim_channel_shuffle;

#endif
