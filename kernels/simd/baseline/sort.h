/* Sorting floats with their positions, best first and the lower position first among equals. */
#ifndef PRT_KERNELS_SIMD_BASELINE_SORT_H
#define PRT_KERNELS_SIMD_BASELINE_SORT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A lower key is better. */
typedef struct prt_ranked {
    uint32_t key, position;
} prt_ranked;

/* The two zeros get one key, and NaN counts as larger than every number. */
static inline uint32_t prt_rank_key(float value, bool largest_first)
{
    const float unsigned_zero = value + 0.0F;
    uint32_t bits;

    memcpy(&bits, &unsigned_zero, sizeof bits);

    /* Floats sort as unsigned integers once a negative one has all its bits flipped, and a positive one its sign. */
    const uint32_t sign_bit = 1U << 31, flips = -(bits >> 31) | sign_bit;
    const uint32_t rising = isnan(value) ? UINT32_MAX : bits ^ flips;
    return largest_first ? ~rising : rising;
}

/* A stable sort by key, in linear time. `spare` has room for `count` items. */
void prt_sort_ranked(prt_ranked *items, prt_ranked *spare, size_t count);

#endif
