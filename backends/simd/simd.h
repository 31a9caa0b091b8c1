/* What the simd backend's files share. Each file claims some families and drives micro-kernels from kernels/simd. */
#ifndef PRT_BACKENDS_SIMD_SIMD_H
#define PRT_BACKENDS_SIMD_SIMD_H

#include <stdatomic.h>

#include "backends/simd/cost_model.h"

/* Whether convolutions and pools that can run either way use planes or channels-last. Only tests force it. */
typedef enum prt_planes_choice { PRT_PLANES_BY_COST, PRT_PLANES_NEVER, PRT_PLANES_ALWAYS } prt_planes_choice;

/* See weight_store.c. */
typedef struct prt_weight_store {
    void **last; /* allocation */
    struct prt_stored_weights *newest;
    char *next; /* in the current chunk, which has `room` more bytes */
    size_t room;
    atomic_size_t total;
} prt_weight_store;

/* The backend's shared state. */
typedef struct prt_simd {
    prt_processor processor;
    prt_processor exact_processor; /* the same, but with portable C instead of a NEON that always flushes */
    const prt_allocator *allocator;
    prt_planes_choice planes;
    prt_weight_store weights;
} prt_simd;

/* Floor, Sign, Log or ArgMax give quite another result if a subnormal number counts as zero. */
static inline bool prt_needs_subnormals(prt_family family)
{
    return family == PRT_FAMILY_ELEMENTWISE || family == PRT_FAMILY_ARG_REDUCE || family == PRT_FAMILY_TOP_K;
}

static inline const prt_processor *prt_simd_processor(const prt_step *step)
{
    const prt_simd *simd = step->shared;

    return PRT_NEON_ALWAYS_FLUSHES && prt_needs_subnormals(step->call.node->op->family) ? &simd->exact_processor
                                                                                        : &simd->processor;
}

static inline prt_isa prt_simd_isa(const prt_step *step)
{
    return prt_simd_processor(step)->isa;
}

/* ---- threads.c ---- */

/* Covers [0, count) with calls of `task` for consecutive ranges, which begin at multiples of `grain`. `cycles` is about
 * what all of it takes on one thread: little work is a single call on the calling thread. */
typedef void prt_range_task(void *data, size_t worker, size_t first, size_t end);
void prt_simd_split(const prt_step *step, size_t count, size_t grain, size_t cycles, prt_range_task *task, void *data);

/* The same where each call first spends `setup_cycles`, such as on packing an operand, so that there should be fewer.
 */
void prt_simd_split_with_setup(const prt_step *step, size_t count, size_t grain, size_t cycles, size_t setup_cycles,
                               prt_range_task *task, void *data);

/* A rectangle of a prt_grid. */
typedef struct prt_cells {
    size_t first_row, end_row, first_panel, end_panel;
} prt_cells;

/* Covers the grid with a few rectangles for each thread that is worth waking. */
typedef void prt_grid_task(void *data, size_t worker, prt_cells cells);
void prt_split_grid(const prt_step *step, const prt_grid *grid, prt_grid_task *task, void *data);

typedef struct prt_range {
    size_t first, end;
} prt_range;

/* For a range that counts through consecutive groups of `each`: its part in one group, counted from that group's
 * start. */
static inline prt_range prt_range_in_group(size_t first, size_t end, size_t group, size_t each)
{
    const size_t start = group * each;

    return (prt_range){PRT_MAX(first, start) - start, PRT_MIN(end - start, each)};
}

#endif
