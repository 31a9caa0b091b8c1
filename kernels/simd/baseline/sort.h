/* Ranking numbers with their positions, best first and the lower position first among equals. */
#ifndef PRT_KERNELS_SIMD_BASELINE_SORT_H
#define PRT_KERNELS_SIMD_BASELINE_SORT_H

#include "runtime/graph/element.h"

/* A lower key is better. The two zeros get one key, and NaN counts as larger than every number. */
typedef struct prt_ranked {
    uint64_t key, position;
} prt_ranked;

/* Numbers of any of PRT_NUMERIC_TYPES, `stride` bytes apart. */
typedef struct prt_ranking {
    const char *values;
    size_t stride;
    prt_type type;
    bool largest_first;
} prt_ranking;

/* Lists those of the values [first, end) that beat `bound`, and returns how many. The bound is one of the values, with
 * a key above 0, or NULL to list all. */
size_t prt_list_ranked(const prt_ranking *ranking, size_t first, size_t end, const prt_ranked *bound,
                       prt_ranked *items);

/* Gives the keys of the listed positions, for float32. */
void prt_rank_floats(const float *values, const uint32_t *positions, size_t count, bool largest_first,
                     prt_ranked *items);

/* Leaves the best `k` items first, in order: a stable sort by key that may lose the others. The first `sorted` are in
 * order already. `spare` has room for `count` items. */
void prt_sort_ranked(prt_ranked *items, prt_ranked *spare, size_t sorted, size_t count, size_t k);

#endif
