/* Reading a panel of a compact B, and the tile of C that a product with it adds to. */
#ifndef PRT_KERNELS_SIMD_MICRO_COMPACT_PANEL_H
#define PRT_KERNELS_SIMD_MICRO_COMPACT_PANEL_H

#include "kernels/simd/compact_gemm.h"
#include "kernels/simd/micro/tile.h"
#include "kernels/simd/micro/vector_half.h"
#include "kernels/simd/micro/vector_int8.h"

enum { NR = NR_VECTORS * LANES };

enum { CACHE_LINE = 64 };

typedef uint16_t stored_halves __attribute__((vector_size(2 * LANES), aligned(1), may_alias));

#define EACH_PART \
    UNROLL        \
    for (size_t part = 0; part < NR_VECTORS; part++)
#define EACH_ROW \
    UNROLL       \
    for (size_t row = 0; row < rows; row++)

INLINE vector_bits load_halfwords(const uint16_t *source)
{
#if defined(PRT_SIMD_AVX512)
    return (vector_bits)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)source));
#elif defined(PRT_SIMD_AVX2)
    return (vector_bits)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)source));
#else
    return __builtin_convertvector(*(const stored_halves *)source, vector_bits);
#endif
}

INLINE vector load_halves(const uint16_t *source, prt_weight_format format)
{
    if (format == PRT_WEIGHTS_BFLOAT16)
        return (vector)(load_halfwords(source) << 16);
    return vector_load_halves(source);
}

/* `block` is the address of a block's codes. */
INLINE vector load_scales(const prt_compact_panels *layout, const uint8_t *block, size_t column)
{
    const void *scales = block + layout->scales_start;

    if (layout->has_half_scales)
        return load_halves((const uint16_t *)scales + column, PRT_WEIGHTS_FLOAT16);
    return vector_load((const float *)scales + column);
}

INLINE vector load_zero_points(const prt_compact_panels *layout, const uint8_t *block, size_t column)
{
    if (layout->has_zero_points)
        return to_float(load_bytes(block + layout->zero_points_start + column));
    return vector_splat((float)layout->zero_point);
}

/* A few rows of A are bound by memory, and the processor's own prefetcher stops at each page. */
INLINE void prefetch_ahead(const void *start, size_t bytes, size_t distance)
{
    UNROLL
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
        prefetch_to_l2((uintptr_t)start + distance + offset);
}

INLINE void prefetch_scales(const prt_compact_panels *layout, const uint8_t *block, size_t distance)
{
    for (size_t offset = layout->scales_start; offset < layout->codes_stride; offset += CACHE_LINE)
        prefetch_to_l2((uintptr_t)block + distance + offset);
}

typedef float tile_row[NR];

/* Rows of `source` have `columns`. If it is NULL, the tile becomes zero. */
static __attribute__((noinline, unused)) void load_tile(const float *source, ptrdiff_t stride, size_t rows,
                                                        size_t columns, tile_row *tile)
{
    for (size_t row = 0; row < rows; row++)
        EACH_PART
        {
            const size_t column = part * LANES;

            vector_store(&tile[row][column],
                         source && column < columns
                             ? vector_load_front(source + (ptrdiff_t)row * stride + column, columns - column)
                             : vector_zero());
        }
}

static __attribute__((noinline, unused)) void store_tile(tile_row *tile, prt_out_matrix c)
{
    for (size_t row = 0; row < c.rows; row++, c.data += c.row_stride)
        EACH_PART
        {
            if (part * LANES < c.columns)
                vector_store_front(c.data + part * LANES, vector_load(&tile[row][part * LANES]),
                                   c.columns - part * LANES);
        }
}

#endif
