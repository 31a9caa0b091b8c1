/* Loading float16 elements as a vector of floats. */
#ifndef PRT_KERNELS_SIMD_MICRO_VECTOR_HALF_H
#define PRT_KERNELS_SIMD_MICRO_VECTOR_HALF_H

#include "kernels/simd/baseline/float_bits.h"
#include "kernels/simd/micro/vector.h"

INLINE vector vector_load_halves(const uint16_t *source)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)source));
#elif defined(PRT_SIMD_AVX2)
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)source));
#elif defined(PRT_SIMD_NEON)
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source)));
#else
    return (vector){float_of_half(source[0]), float_of_half(source[1]), float_of_half(source[2]),
                    float_of_half(source[3])};
#endif
}

#endif
