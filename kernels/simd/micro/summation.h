/* How the reduction, softmax and normalisation micro-kernels keep long sums fast and accurate. */
#ifndef PRT_KERNELS_SIMD_MICRO_SUMMATION_H
#define PRT_KERNELS_SIMD_MICRO_SUMMATION_H

#include "kernels/simd/micro/vector_math.h"

/* Independent accumulators hide the latency of each step. Long sums go in batches, whose rounding errors grow with the
 * batch and not with the length. */
enum { CHAINS = 4, BATCH = 256 };

/* The error of a column's sum grows with the length of a batch and with the number of batches, so it is least with
 * batches of about sqrt(rows). */
INLINE size_t batch_rows(size_t rows)
{
    size_t batch = BATCH;

    while (batch * batch < rows)
        batch *= 2;
    return batch;
}

/* The first `count` lanes of `value`, and the rest of `others`. */
INLINE vector first_lanes(vector value, size_t count, vector others)
{
    return vector_select(vector_lane_numbers() < (int32_t)count, value, others);
}

/* Each pass goes over this many rows before the next begins, so that the latencies of short rows overlap. */
enum { ROWS_AT_ONCE = 8 };

#endif
