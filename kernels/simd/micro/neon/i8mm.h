/* The loop along K with i8mm, whose instruction multiplies 2 rows of 8 bytes by 2 columns of 8.
 *
 * An accumulator holds 2 by 2 results. For rows r and r + 1, acc[r][part] has the first two columns of that vector of
 * C, and acc[r + 1][part] the other two. A step of B is 8 consecutive bytes of each column in turn. */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_I8MM_H
#define PRT_KERNELS_SIMD_MICRO_NEON_I8MM_H

#include "kernels/simd/micro/neon/lane_gemm.h"

#if defined(PRT_SIMD_NEON)

enum { I8MM_KR = 8 };

/* From rows of C to accumulators, or back. */
INLINE void exchange_halves(vector acc[][NR_VECTORS], tile_shape shape)
{
    UNROLL
    for (size_t row = 0; row < shape.rows; row += 2) {
        UNROLL
        for (size_t part = 0; part < shape.vectors; part++) {
            const uint64x2_t upper = (uint64x2_t)acc[row][part], lower = (uint64x2_t)acc[row + 1][part];

            acc[row][part] = (vector)vzip1q_u64(upper, lower);
            acc[row + 1][part] = (vector)vzip2q_u64(upper, lower);
        }
    }
}

INLINE vector load_next_row_pair(const void **rows)
{
    vector pair;

    __asm__ volatile("ldr %d0, [%1], #8\n\tld1 {%0.d}[1], [%2], #8"
                     : "=w"(pair), "+r"(rows[0]), "+r"(rows[1])
                     :
                     : "memory");
    return pair;
}

/* Adds `steps` steps, at least one, and moves `rows` and `b` past them. */
INLINE void multiply_matrices(vector acc[][NR_VECTORS], const void **rows, const char **b, size_t steps,
                              tile_shape shape)
{
    do {
        vector a[MAX_TILE_ROWS / 2];

        UNROLL
        for (size_t row = 0; row < shape.rows; row += 2)
            a[row / 2] = load_next_row_pair(rows + row);
        UNROLL
        for (size_t part = 0; part < shape.vectors; part++) {
            vector columns[2];

            load_next_pair(b, &columns[0], &columns[1]);
            UNROLL
            for (size_t row = 0; row < shape.rows; row++)
                __asm__ volatile(WITH_I8MM "smmla %0.4s, %1.16b, %2.16b"
                                 : "+w"(acc[row][part])
                                 : "w"(a[row / 2]), "w"(columns[row % 2]));
        }
    } while (--steps > 0);
}

#endif
#endif
