/* ArgMax and ArgMin for every numeric type, an element at a time. */
#ifndef PRT_KERNELS_SIMD_BASELINE_ARG_EXTREME_H
#define PRT_KERNELS_SIMD_BASELINE_ARG_EXTREME_H

#include "kernels/ops/reduce/reduce.h"

/* Searches `count` fibers of a contiguous tensor, from number `first` on. */
void prt_find_extremes(const prt_arg_reduce_params *params, const prt_axis_split *split, prt_type type,
                       const void *elements, size_t first, size_t count, int64_t *positions);

#endif
