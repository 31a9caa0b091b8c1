/* Moving between bytes in memory and 32-bit lanes. */
#ifndef PRT_KERNELS_SIMD_MICRO_BYTES_H
#define PRT_KERNELS_SIMD_MICRO_BYTES_H

#include "kernels/simd/integer.h"
#include "kernels/simd/micro/vector.h"

enum { VECTOR_BYTES = 4 * LANES };

typedef uint8_t vector_bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t lane_bytes __attribute__((vector_size(LANES)));

INLINE vector_int splat_int(int32_t value)
{
    return value + (vector_int){0};
}

INLINE vector to_float(vector_int value)
{
    return __builtin_convertvector(value, vector);
}

/* LANES unsigned bytes. */
INLINE vector_int load_bytes(const uint8_t *source)
{
#if defined(PRT_SIMD_AVX512)
    return (vector_int)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)source));
#elif defined(PRT_SIMD_AVX2)
    return (vector_int)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)source));
#elif defined(PRT_SIMD_NEON)
    return (vector_int)vmovl_u16(vget_low_u16(vmovl_u8(vld1_u8(source))));
#else
    return (vector_int){source[0], source[1], source[2], source[3]};
#endif
}

/* The first `count` bytes, at most VECTOR_BYTES. */
INLINE void store_some_bytes(uint8_t *target, vector_bytes bytes, size_t count)
{
#if defined(PRT_SIMD_AVX512)
    _mm512_mask_storeu_epi8(target, count < VECTOR_BYTES ? (1ULL << count) - 1 : ~0ULL, (__m512i)bytes);
#else
    const uint8_t *from = (const uint8_t *)&bytes;

    UNROLL
    for (size_t piece = VECTOR_BYTES; piece > 0; piece /= 2)
        if (count & piece) {
            memcpy(target, from, piece);
            target += piece;
            from += piece;
        }
#endif
}

/* A result's quantization, with its bounds as quotients. */
typedef struct rounding {
    vector low, high;
    vector_int zero_point;
} rounding;

INLINE rounding rounding_of(const prt_quantization *result)
{
    return (rounding){vector_splat((float)(result->low - result->zero_point)),
                      vector_splat((float)(result->high - result->zero_point)), splat_int(result->zero_point)};
}

/* Clamps, rounds to even and adds the zero point. NaN gives the lowest value. */
INLINE vector_int quantize_lanes(vector quotient, const rounding *to)
{
#if defined(PRT_SIMD_AVX512)
    return (vector_int)_mm512_cvtps_epi32(_mm512_min_ps(_mm512_max_ps(quotient, to->low), to->high)) + to->zero_point;
#elif defined(PRT_SIMD_AVX2)
    return (vector_int)_mm256_cvtps_epi32(_mm256_min_ps(_mm256_max_ps(quotient, to->low), to->high)) + to->zero_point;
#elif defined(PRT_SIMD_NEON)
    return (vector_int)vcvtnq_s32_f32(vminq_f32(vmaxnmq_f32(quotient, to->low), to->high)) + to->zero_point;
#else
    const vector shifter = vector_splat(0x1.8p23F); /* next to it, floats are whole numbers */
    const vector clamped = vector_at_most(vector_select(quotient > to->low, quotient, to->low), to->high);

    return (vector_int)(clamped + shifter) - (vector_int)shifter + to->zero_point;
#endif
}

/* The low byte of each lane. */
INLINE lane_bytes narrow(vector_int value)
{
#if defined(PRT_SIMD_AVX512)
    return (lane_bytes)_mm512_cvtepi32_epi8((__m512i)value);
#elif defined(PRT_SIMD_AVX2)
    const __m256i halves = _mm256_shuffle_epi8((__m256i)value, _mm256_set1_epi32(0x0C080400));

    return (lane_bytes)_mm_cvtsi128_si64(
        _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
#else
    return __builtin_convertvector(value, lane_bytes);
#endif
}

/* The low bytes of the first `count` lanes, at most LANES. */
INLINE void store_bytes(uint8_t *target, vector_int value, size_t count)
{
    const lane_bytes bytes = narrow(value);

    if (count == LANES) {
        memcpy(target, &bytes, LANES);
        return;
    }
#if defined(PRT_SIMD_AVX512)
    _mm_mask_storeu_epi8(target, (__mmask16)((1U << count) - 1), (__m128i)bytes);
#else
    const uint8_t *from = (const uint8_t *)&bytes;

    UNROLL
    for (size_t piece = LANES / 2; piece > 0; piece /= 2)
        if (count & piece) {
            memcpy(target, from, piece);
            target += piece;
            from += piece;
        }
#endif
}

#endif
