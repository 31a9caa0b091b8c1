/* The 8-bit GEMM, depthwise and Winograd micro-kernels without a dot product instruction. Activations arrive as 16
 * bits, and weights are widened as they are loaded. x86 multiplies pairs; in portable C a lane takes one
 * element at a time. NEON's are in neon/. */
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

#include "kernels/simd/micro/int8/depthwise.h"
#include "kernels/simd/micro/int8/winograd.h"

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_widening_kernels) = {
    GEMM_KERNELS, DEPTHWISE_KERNELS, .transform_tile = q8_winograd_input, .winograd = q8_winograd_gemm};

#elif !HAS_NEON

#define KR 1

INLINE vector_bits load_weights(const int8_t *weights)
{
    return (vector_bits)(vector_int){weights[0], weights[1], weights[2], weights[3]};
}

INLINE vector_bits splat_activations(const uint8_t *activations)
{
    int16_t activation;

    memcpy(&activation, activations, sizeof activation);
    return (vector_bits)splat_int(activation);
}

INLINE vector_bits accumulate(vector_bits acc, vector_bits activations, vector_bits weights)
{
    return acc + activations * weights;
}

#include "kernels/simd/micro/int8/depthwise.h"

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_widening_kernels) = {GEMM_KERNELS, DEPTHWISE_KERNELS};

#endif
