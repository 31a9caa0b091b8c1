/* The 8-bit GEMM, depthwise and Winograd micro-kernels without a dot product instruction. Activations arrive as 16
 * bits, and weights are widened as they are loaded. x86 multiplies pairs; elsewhere a lane takes one element at a
 * time. */
#include "kernels/simd/micro/vector_int8.h"

#define ACTIVATION_FLIP 0

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)

#define KR 2

INLINE vector_bits load_weights(const int8_t *weights)
{
#if defined(PRT_SIMD_AVX512)
    return (vector_bits)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)weights));
#else
    return (vector_bits)_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)weights));
#endif
}

INLINE vector_bits splat_activations(const uint8_t *activations)
{
    int32_t group;

    memcpy(&group, activations, sizeof group);
    return (vector_bits)splat_int(group);
}

/* One statement, or GCC starts several products at once and spills the accumulators. */
INLINE vector_bits accumulate(vector_bits acc, vector_bits activations, vector_bits weights)
{
    vector_bits products;

    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(acc), "=&v"(products) : "v"(activations), "v"(weights));
    return acc;
}

#include "kernels/simd/micro/int8_depthwise.h"
#include "kernels/simd/micro/int8_winograd.h"

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_widening_kernels) = {
    GEMM_KERNELS, DEPTHWISE_KERNELS, .transform_tile = q8_winograd_input, .winograd = q8_winograd_gemm};

#else

#define KR 1

/* NEON multiplies 16-bit lanes into 32-bit ones, so its operands fill the low half of a vector. */
INLINE vector_bits load_weights(const int8_t *weights)
{
#if defined(PRT_SIMD_NEON)
    return (vector_bits)vmovl_s8(vld1_s8(weights));
#else
    return (vector_bits)(vector_int){weights[0], weights[1], weights[2], weights[3]};
#endif
}

INLINE vector_bits splat_activations(const uint8_t *activations)
{
    int16_t activation;

    memcpy(&activation, activations, sizeof activation);
#if defined(PRT_SIMD_NEON)
    return (vector_bits)vdupq_n_s16(activation);
#else
    return (vector_bits)splat_int(activation);
#endif
}

INLINE vector_bits accumulate(vector_bits acc, vector_bits activations, vector_bits weights)
{
#if defined(PRT_SIMD_NEON)
    return (vector_bits)vmlal_s16((int32x4_t)acc, vget_low_s16((int16x8_t)activations),
                                  vget_low_s16((int16x8_t)weights));
#else
    return acc + activations * weights;
#endif
}

#include "kernels/simd/micro/int8_depthwise.h"

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_widening_kernels) = {GEMM_KERNELS, DEPTHWISE_KERNELS};

#endif
