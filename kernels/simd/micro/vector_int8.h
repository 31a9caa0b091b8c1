/* Loading bytes into 32-bit lanes, and quantizing floats back into bytes. */
#ifndef PRT_KERNELS_SIMD_MICRO_VECTOR_INT8_H
#define PRT_KERNELS_SIMD_MICRO_VECTOR_INT8_H

#include "kernels/simd/int8.h"
#include "kernels/simd/micro/vector.h"

enum { VECTOR_BYTES = 4 * LANES };

/* A magnitude that no 8-bit value reaches, whatever its zero point. */
enum { OUT_OF_RANGE = 1024 };

typedef uint8_t vector_bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t vector_signed_bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vector_halfwords __attribute__((vector_size(VECTOR_BYTES)));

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
#elif HAS_NEON
    return (vector_int)vmovl_u16(vget_low_u16(vmovl_u8(vld1_u8(source))));
#else
    return (vector_int){source[0], source[1], source[2], source[3]};
#endif
}

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2) || defined(PRT_SIMD_NEON)
/* Adds to each lane the four products of its bytes, with VNNI or NEON's dot product. The bytes of `a` are unsigned on
 * x86, and all others are signed. Assembly needs no compiler flags, and GCC does not copy the accumulators around it.
 */
INLINE vector_bits vector_dot_bytes(vector_bits acc, vector_bits a, vector_bits b)
{
#if defined(PRT_SIMD_AVX512)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
#elif defined(PRT_SIMD_AVX2)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(acc) : "x"(a), "x"(b));
#else
    __asm__(WITH_DOT_PRODUCT "sdot %0.4s, %1.16b, %2.16b" : "+w"(acc) : "w"(a), "w"(b));
#endif
    return acc;
}
#endif

#if defined(PRT_SIMD_AVX512)
/* Transposes the 16 words as 4 by 4. x86's pack and unpack instructions work within each quarter of a vector, and this
 * puts their words in order. */
INLINE vector_bits transpose_words(vector_bits words)
{
    return (vector_bits)_mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), (__m512i)words);
}
#else
static __attribute__((noinline, unused)) void store_odd_span(uint8_t *target, vector_bytes bytes, size_t first,
                                                             size_t count)
{
    const uint8_t *from = (const uint8_t *)&bytes + first;

    UNROLL
    for (size_t piece = VECTOR_BYTES / 2; piece > 0; piece /= 2)
        if (count & piece) {
            memcpy(target, from, piece);
            target += piece;
            from += piece;
        }
}
#endif

/* Stores `count` bytes, from 1 to `size`, from `first` on. `size` and `first` are constants, and multiples of LANES. */
INLINE void store_span(uint8_t *target, vector_bytes bytes, size_t first, size_t size, size_t count)
{
#if defined(PRT_SIMD_AVX512)
    const __m512i whole = (__m512i)bytes;
    const uint64_t mask = ~0ULL >> (VECTOR_BYTES - count);
    const __m256i half = first >= 2 * LANES ? _mm512_extracti64x4_epi64(whole, 1) : _mm512_castsi512_si256(whole);

    if (size > 2 * LANES)
        _mm512_mask_storeu_epi8(target, mask, whole);
    else if (size > LANES)
        _mm256_mask_storeu_epi8(target, (__mmask32)mask, half);
    else
        _mm_mask_storeu_epi8(target, (__mmask16)mask,
                             first & LANES ? _mm256_extracti128_si256(half, 1) : _mm256_castsi256_si128(half));
#else
    if (__builtin_expect(count == size, 1))
        memcpy(target, (const uint8_t *)&bytes + first, size);
    else
        store_odd_span(target, bytes, first, count);
#endif
}

/* As many bytes as fit in the `room` that is left, which is not 0. */
INLINE void store_front(uint8_t *target, vector_bytes bytes, size_t room)
{
    if (__builtin_expect(room >= VECTOR_BYTES, 1))
        vector_store(target, (vector)bytes);
    else
        store_span(target, bytes, 0, VECTOR_BYTES, room);
}

/* A result's quantization, in vectors. It works on signed bytes, and flips them at the end if the result is
 * unsigned. */
typedef struct quantizer {
    vector max_scaled;
    vector_halfwords zero_point;
    vector_signed_bytes low, high;
    vector_bytes flip;
} quantizer;

INLINE quantizer quantizer_for(const prt_quantization *result)
{
    const int32_t shift = result->is_signed ? 0 : PRT_SIGN_FLIP;

    return (quantizer){.max_scaled = vector_splat((float)(result->high - result->zero_point)),
                       .zero_point = (int16_t)(result->zero_point - shift) + (vector_halfwords){0},
                       .low = (int8_t)(result->low - shift) + (vector_signed_bytes){0},
                       .high = (int8_t)(result->high - shift) + (vector_signed_bytes){0},
                       .flip = (uint8_t)shift + (vector_bytes){0}};
}

/* Rounds to even. NaN, and anything far too low, gives a value that narrowing saturates. */
INLINE vector_int round_scaled(vector scaled, const quantizer *to)
{
    const vector bounded = vector_at_most(scaled, to->max_scaled);

#if defined(PRT_SIMD_AVX512)
    return (vector_int)_mm512_cvtps_epi32(bounded);
#elif defined(PRT_SIMD_AVX2)
    return (vector_int)_mm256_cvtps_epi32(bounded);
#elif defined(PRT_SIMD_NEON)
    return (vector_int)vcvtnq_s32_f32(vmaxnmq_f32(bounded, vector_splat(-OUT_OF_RANGE)));
#else
    const vector shifter = vector_splat(0x1.8p23F); /* adding this rounds to an integer, which the low bits then hold */
    const vector far = vector_splat(-OUT_OF_RANGE);

    return (vector_int)(vector_select(bounded > far, bounded, far) + shifter) - (vector_int)shifter;
#endif
}

#if HAS_NEON
/* Two vectors of integers in one, with saturation and the zero point. */
INLINE int16x8_t narrow_two(vector_int a, vector_int b, const quantizer *to)
{
#if defined(PRT_SIMD_NEON)
    return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a), b), to->zero_point);
#else
    return vqaddq_s16(vcombine_s16(vqmovn_s32(a), vqmovn_s32(b)), to->zero_point);
#endif
}

/* Not yet flipped, and bounded only from below. */
INLINE int8x16_t narrow_four(vector_int a, vector_int b, vector_int c, vector_int d, const quantizer *to)
{
    const int8x8_t first = vqmovn_s16(narrow_two(a, b, to));

#if defined(PRT_SIMD_NEON)
    return vmaxq_s8(vqmovn_high_s16(first, narrow_two(c, d, to)), to->low);
#else
    return vmaxq_s8(vcombine_s8(first, vqmovn_s16(narrow_two(c, d, to))), to->low);
#endif
}
#endif

/* Quantizes four vectors, which are divided by the result's scale already, into one of bytes. */
INLINE vector_bytes quantize_four(const vector *scaled, const quantizer *to)
{
    const vector_int a = round_scaled(scaled[0], to), b = round_scaled(scaled[1], to);
    const vector_int c = round_scaled(scaled[2], to), d = round_scaled(scaled[3], to);

#if defined(PRT_SIMD_AVX512)
    const __m512i first = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)a, (__m512i)b), (__m512i)to->zero_point);
    const __m512i second = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)c, (__m512i)d), (__m512i)to->zero_point);
    const __m512i mixed = _mm512_max_epi8(_mm512_packs_epi16(first, second), (__m512i)to->low);

    return (vector_bytes)transpose_words((vector_bits)mixed) ^ to->flip;
#elif defined(PRT_SIMD_AVX2)
    const __m256i first = _mm256_adds_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b), (__m256i)to->zero_point);
    const __m256i second = _mm256_adds_epi16(_mm256_packs_epi32((__m256i)c, (__m256i)d), (__m256i)to->zero_point);
    const __m256i mixed = _mm256_max_epi8(_mm256_packs_epi16(first, second), (__m256i)to->low);

    return (vector_bytes)_mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)) ^ to->flip;
#elif HAS_NEON
    return (vector_bytes)narrow_four(a, b, c, d, to) ^ to->flip;
#else
    const vector_int rounded[] = {a, b, c, d};
    vector_bytes bytes;

    for (size_t index = 0; index < VECTOR_BYTES; index++)
        bytes[index] = (uint8_t)PRT_MAX(rounded[index / LANES][index % LANES] + to->zero_point[0], to->low[0]);
    return bytes ^ to->flip;
#endif
}

#if HAS_NEON
/* The same for values that are never NaN. It bounds one vector of bytes instead of four of floats. */
INLINE vector_bytes requantize_four(const vector *scaled, const quantizer *to)
{
    vector_int rounded[4];

    UNROLL
    for (size_t part = 0; part < 4; part++) {
#if defined(PRT_SIMD_NEON)
        rounded[part] = vcvtnq_s32_f32(scaled[part]);
#else
        /* Adding this rounds to an integer. Beyond 2^22 that fails, but the bits still have the right order. */
        const vector shifter = vector_splat(0x1.8p23F);

        rounded[part] = vqsubq_s32((vector_int)vaddq_f32(scaled[part], shifter), (vector_int)shifter);
#endif
    }
    return (vector_bytes)vminq_s8(narrow_four(rounded[0], rounded[1], rounded[2], rounded[3], to), to->high) ^ to->flip;
}
#endif

#endif
