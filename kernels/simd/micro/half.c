/* Converting between float16 and float32, with the processor's own instructions where the set has them. */
#include "kernels/simd/half.h"
#include "kernels/simd/baseline/float_bits.h"
#include "kernels/simd/micro/vector.h"

#include <math.h>

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)

static void f16_f32_widen(size_t grains, const prt_span_args *args)
{
    const __m128i *source = args->operands[0];
    float *target = args->target;

    for (size_t i = 0; i < grains * PRT_SPAN_GRAIN; i += 8)
        _mm256_storeu_ps(target + i, _mm256_cvtph_ps(_mm_loadu_si128(source++)));
}

static void f32_f16_narrow(size_t grains, const prt_span_args *args)
{
    const float *source = args->operands[0];
    __m128i *target = args->target;

    for (size_t i = 0; i < grains * PRT_SPAN_GRAIN; i += 8)
        _mm_storeu_si128(target++, _mm256_cvtps_ph(_mm256_loadu_ps(source + i), _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(PRT_SIMD_NEON)

PRT_UNARY_LOOP(f16_f32_widen, __fp16, float, x)
PRT_UNARY_LOOP(f32_f16_narrow, float, __fp16, x)

#else

/* Rounds to even. For a subnormal result, adding 0.5 makes the processor round, and leaves the result in the low
 * bits. */
static uint32_t narrow_to_half(float value)
{
    const uint32_t bits = bits_of_float(value), magnitude = bits & INT32_MAX, exponent_shift = (127 - 15) << 23;
    const uint32_t rounded = (magnitude - exponent_shift + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    const uint32_t subnormal = bits_of_float(float_of_bits(magnitude) + 0.5F) - bits_of_float(0.5F);
    const uint32_t finite = choose_bits(magnitude < bits_of_float(0x1p-14F), subnormal, PRT_MIN(rounded, 0x7C00));

    return (bits >> 16 & 0x8000) | choose_bits(magnitude > bits_of_float(INFINITY), 0x7E00, finite);
}

PRT_UNARY_LOOP(f16_f32_widen, uint16_t, float, float_of_half(x))
PRT_UNARY_LOOP(f32_f16_narrow, float, uint16_t, narrow_to_half(x))

#endif

const prt_half_kernels PRT_SIMD_TABLE(prt_half_kernels_for) = {.widen = f16_f32_widen, .narrow = f32_f16_narrow};
