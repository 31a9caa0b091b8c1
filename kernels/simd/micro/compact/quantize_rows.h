/* Quantizing the rows of A to 8 bits, a block at a time, for the products in int8.c. */
#ifndef PRT_KERNELS_SIMD_MICRO_COMPACT_QUANTIZE_ROWS_H
#define PRT_KERNELS_SIMD_MICRO_COMPACT_QUANTIZE_ROWS_H

#include <math.h>

#include "kernels/simd/micro/compact/panel.h"

enum { NIBBLE_RANGE = 16 };

/* NEON multiplies only signed bytes, so it takes 128 from codes of 8 bits. */
INLINE uint32_t code_flip(const prt_compact_panels *layout)
{
#if HAS_NEON
    return layout->format == PRT_WEIGHTS_8_BIT ? PRT_SIGN_FLIP : 0;
#else
    (void)layout;
    return 0;
#endif
}

/* The zero point that A's offsets make up for. If B has several, codes of 4 bits can be moved to this one. */
INLINE float assumed_zero_point(const prt_compact_panels *layout)
{
    return layout->has_zero_points ? (float)(code_flip(layout) + NIBBLE_RANGE) : (float)layout->zero_point;
}

/* Elements from `end` on are zeros. */
INLINE vector load_before(const float *row, size_t index, size_t end)
{
    if (__builtin_expect(index + LANES <= end, 1))
        return vector_load(row + index);
    return index < end ? vector_load_part(row + index, end - index) : vector_zero();
}

/* The low byte of each lane. `room` is a multiple of PRT_BLOCK_GRAIN. */
INLINE void store_low_bytes(int8_t *target, vector_int lanes, size_t room)
{
#if defined(PRT_SIMD_AVX512)
    const __m128i bytes = _mm512_cvtepi32_epi8((__m512i)lanes);

    if (room >= LANES)
        _mm_storeu_si128((void *)target, bytes);
    else
        _mm_storel_epi64((void *)target, bytes);
#elif defined(PRT_SIMD_AVX2)
    const __m256i halves = _mm256_shuffle_epi8((__m256i)lanes, _mm256_set1_epi32(0x0C080400));

    (void)room;
    _mm_storel_epi64((void *)target,
                     _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
#else
    typedef int8_t lane_bytes __attribute__((vector_size(LANES)));
    const lane_bytes bytes = __builtin_convertvector(lanes, lane_bytes);

    (void)room;
    memcpy(target, &bytes, LANES);
#endif
}

/* Of floats that are not negative. A NaN is the larger, since it has the higher bits. */
INLINE vector larger_magnitude(vector a, vector b)
{
#if defined(PRT_SIMD_AVX512)
    return (vector)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif defined(PRT_SIMD_AVX2)
    return (vector)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    return vector_max(a, b);
#endif
}

/* One round of a transposition, in which each pair of rows becomes one. */
#define FOLD(rows, size, combine)                                                \
    UNROLL                                                                       \
    for (int row = 0; row < (size) % LANES; row++) {                             \
        const vector upper = (rows)[row], lower = (rows)[row + (size) % LANES];  \
        (rows)[row] = combine(VECTOR_SHUFFLE(upper, lower, VECTOR_UPPER, size),  \
                              VECTOR_SHUFFLE(upper, lower, VECTOR_LOWER, size)); \
    }

/* Lane i combines the lanes of row i, of LANES rows. */
INLINE vector reduce_each(const vector *source, vector (*combine)(vector, vector))
{
    vector rows[LANES];

    UNROLL
    for (size_t i = 0; i < LANES; i++)
        rows[i] = source[i];
    FOLD(rows, 8, combine)
    FOLD(rows, 4, combine)
    FOLD(rows, 2, combine)
    FOLD(rows, 1, combine)
    return rows[0];
}

/* Only the first `length` elements of the block exist. */
INLINE vector block_magnitudes(const float *block, size_t length)
{
    vector magnitudes = vector_abs(load_before(block, 0, length));

    for (size_t i = LANES; i < length; i += LANES)
        magnitudes = larger_magnitude(magnitudes, vector_abs(load_before(block, i, length)));
    return magnitudes;
}

/* Returns parts of the bytes' sum. */
INLINE vector quantize_block(const float *block, size_t length, size_t size, float inverse, int8_t *target)
{
    const vector shifter = vector_splat(0x1.8p23F); /* adding this rounds to an integer, which the low bits then hold */
    vector sums = vector_zero();

    for (size_t i = 0; i < size; i += LANES) {
        const vector shifted = vector_fma(load_before(block, i, length), vector_splat(inverse), shifter);

        sums = i == 0 ? shifted - shifter : sums + (shifted - shifter);
        store_low_bytes(target + i, (vector_int)shifted, size - i);
    }
    return sums;
}

/* Up to LANES blocks go together, so that their scales are one vector. */
INLINE void quantize_blocks(const float *row, const prt_compact_panels *b, prt_quantized_rows target, size_t size,
                            bool are_whole)
{
    const size_t k = b->k;
    const float correction = (float)code_flip(b) - assumed_zero_point(b);
    vector each[LANES] = {0};

    for (size_t done = 0; done < target.blocks; done += LANES) {
        const size_t count = PRT_MIN(target.blocks - done, LANES);

        for (size_t block = 0; block < count; block++) {
            const size_t first = PRT_MIN((done + block) * size, k);

            each[block] = block_magnitudes(row + first, are_whole ? size : PRT_MIN(size, k - first));
        }

        const vector largest = reduce_each(each, larger_magnitude), scales = largest / 127, quotients = 127 / largest;
        const vector inverses = vector_select(quotients < INFINITY, quotients, vector_zero());

        for (size_t block = 0; block < count; block++) {
            const size_t first = PRT_MIN((done + block) * size, k);

            each[block] = quantize_block(row + first, are_whole ? size : PRT_MIN(size, k - first), size,
                                         inverses[block], target.bytes + (done + block) * size);
        }

        const vector offsets = reduce_each(each, vector_add) * correction * scales;

        for (size_t block = 0; block < count; block++)
            target.factors[done + block] = (prt_block_factors){.scale = scales[block], .offset = offsets[block]};
    }
}

static void f32_q8_quantize_blocks(const float *row, const prt_compact_panels *b, const prt_quantized_rows *target)
{
    enum { USUAL_BLOCK = 32 };

    if (target->block_size == USUAL_BLOCK && target->blocks * USUAL_BLOCK == b->k)
        quantize_blocks(row, b, *target, USUAL_BLOCK, true);
    else
        quantize_blocks(row, b, *target, target->block_size, false);
}

#endif
