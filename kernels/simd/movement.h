/* The micro-kernels that rearrange, interpolate and select floats. They may read a vector past their operands. */
#ifndef PRT_KERNELS_SIMD_MOVEMENT_H
#define PRT_KERNELS_SIMD_MOVEMENT_H

#include "kernels/ops/detection/non_max_suppression.h"
#include "kernels/simd/blocks.h"
#include "kernels/simd/processor.h"

/* Position o of the target is the sum over t < taps of weights[o * taps + t] * source[indices[o * taps + t]], where
 * every position holds `width` neighbouring floats. */
typedef struct prt_resampling {
    size_t positions, taps, width;
    const int32_t *indices;
    const float *weights;
} prt_resampling;

/* Boxes as five arrays, one for each member of prt_box, that lie `stride` floats apart. */
typedef struct prt_box_table {
    float *members;
    size_t stride, count;
} prt_box_table;

/* The extreme of each of `columns` neighbouring columns, or of one contiguous column if there is only one. */
typedef struct prt_extreme_search {
    size_t length, stride, columns;
    float sign; /* 1 for the largest, -1 for the smallest */
    bool last_of_ties;
} prt_extreme_search;

typedef struct prt_movement_kernels {
    /* For a plane of 4-byte blocks whose source_row and target_column are 4. */
    void (*transpose)(const prt_plane *plane, const char *source, char *target);

    /* Writes up to a vector past the target. */
    void (*resample)(const prt_resampling *job, const float *source, float *target);

    /* target = the weighted sum of `taps` rows, at least one, of `count` floats. The target may be one of them. */
    void (*blend)(const float *const *rows, const float *weights, size_t taps, size_t count, float *target);

    /* Lists the i in [first, end) for which sign * values[i] <= bound is false, and returns how many. */
    size_t (*list_above)(const float *values, size_t first, size_t end, float sign, float bound, uint32_t *found);

    void (*find_extremes)(const prt_extreme_search *search, const float *values, int64_t *positions);

    /* Whether prt_box_overlap is above the threshold for any box in the table. */
    bool (*overlaps_any)(const prt_box *candidate, const prt_box_table *selected, float threshold);
} prt_movement_kernels;

PRT_SIMD_DECLARE(prt_movement_kernels, prt_movement_kernels_for)

#endif
