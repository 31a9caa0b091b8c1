/* The float32 micro-kernels of TopK, ArgMax, ArgMin and NonMaxSuppression. They may read a vector past their
 * operands. */
#ifndef PRT_KERNELS_SIMD_SEARCH_H
#define PRT_KERNELS_SIMD_SEARCH_H

#include "kernels/ops/detection/non_max_suppression.h"
#include "kernels/simd/processor.h"

/* Boxes as five arrays, one for each member of prt_box, that are `stride` floats apart. */
typedef struct prt_box_table {
    float *members;
    size_t stride, count;
} prt_box_table;

/* Searches each of `columns` neighbouring columns of `length` floats. With a stride of 1 there is only one. */
typedef struct prt_argmax_args {
    size_t length, stride, columns;
    float sign; /* 1 for the largest, -1 for the smallest */
    bool last_of_ties;
} prt_argmax_args;

typedef struct prt_search_kernels {
    /* Lists the i in [first, end) for which sign * values[i] is above the bound or NaN, and returns how many. A bound
     * of NaN lists all. */
    size_t (*list_above)(const float *values, size_t first, size_t end, float sign, float bound, uint32_t *found);

    void (*argmax)(const prt_argmax_args *args, const float *values, int64_t *positions);

    /* Whether prt_box_overlap is above the threshold for any box in the table. */
    bool (*overlaps_any)(const prt_box *candidate, const prt_box_table *selected, float threshold);
} prt_search_kernels;

PRT_SIMD_DECLARE(prt_search_kernels, prt_search_kernels_for)

#endif
