/* NEON's sums over one block of codes, for compact/int8.c. */
#ifndef PRT_KERNELS_SIMD_MICRO_NEON_BLOCK_PRODUCTS_H
#define PRT_KERNELS_SIMD_MICRO_NEON_BLOCK_PRODUCTS_H

#include "kernels/simd/micro/neon/armv7.h"
#include "kernels/simd/micro/neon/i8mm.h"

#if HAS_NEON
/* Without a dot product. Adds to each lane its four `low` codes times the first four bytes at `a`, and its `high` ones
 * times the next four. A is within +-127, so two products of signed bytes fit 16 bits, and four of nibbles. */
INLINE vector_bits add_widened_products(vector_bits acc, vector_bits low, vector_bits high, const int8_t *a,
                                        bool are_nibbles)
{
    int32_t words[2];

    memcpy(words, a, sizeof words);

    const int8x16_t first = (int8x16_t)vdupq_n_s32(words[0]), second = (int8x16_t)vdupq_n_s32(words[1]);
    const int16x8_t front = vmlal_s8(vmull_s8(vget_low_s8((int8x16_t)low), vget_low_s8(first)),
                                     vget_low_s8((int8x16_t)high), vget_low_s8(second));
    const int16x8_t back = vmlal_high_s8(vmull_high_s8((int8x16_t)low, first), (int8x16_t)high, second);

    if (are_nibbles)
        return (vector_bits)vpadalq_s16((int32x4_t)acc, vpaddq_s16(front, back));
    return acc + (vector_bits)vpaddq_s32(vpaddlq_s16(front), vpaddlq_s16(back));
}
#endif

#if defined(PRT_SIMD_NEON)
/* Makes `sums` the products of `size` bytes of each row of A with signed codes, which are laid out as a GEMM's B is.
 * Returns the end of those. The in-order form of the dot product costs the other cores nothing. */
INLINE const uint8_t *add_unpacked_block(vector_bits sums[][NR_VECTORS], const uint8_t *codes, const int8_t *a,
                                         size_t a_stride, size_t size, size_t row_count, bool by_matrices)
{
    const tile_shape shape = {row_count, NR_VECTORS, true};
    const char *b = (const char *)codes;
    const void *rows[MAX_TILE_ROWS];
    vector acc[MAX_TILE_ROWS][NR_VECTORS] = {0};

    UNROLL
    for (size_t row = 0; row < row_count; row++)
        rows[row] = a + row * a_stride;
    if (by_matrices) {
        multiply_matrices(acc, rows, &b, size / I8MM_KR, shape);
        exchange_halves(acc, shape);
    } else {
        multiply_by_lanes(acc, rows, &b, NR_VECTORS * sizeof(vector), size / sizeof(uint32_t), shape, FOUR_BYTES);
    }
    UNROLL
    for (size_t index = 0; index < row_count * NR_VECTORS; index++)
        sums[index / NR_VECTORS][index % NR_VECTORS] = (vector_bits)acc[index / NR_VECTORS][index % NR_VECTORS];
    return (const uint8_t *)b;
}
#endif

#endif
