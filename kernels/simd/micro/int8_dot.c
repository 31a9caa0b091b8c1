/* The 8-bit GEMM and depthwise micro-kernels with the dot product instructions: VNNI's vpdpbusd and NEON's sdot. They
 * are written as assembly, which needs no compiler flags, and around which GCC does not copy the accumulators. */
#include "kernels/simd/int8_gemm.h"
#include "kernels/simd/micro/vector_int8.h"

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2) || defined(PRT_SIMD_NEON)

#define KR 4
#if defined(PRT_SIMD_NEON)
#define ACTIVATION_FLIP PRT_SIGN_FLIP
#else
#define ACTIVATION_FLIP 0
#endif

INLINE vector_bits load_weights(const int8_t *weights)
{
    return (vector_bits)vector_load(weights);
}

INLINE vector_bits splat_activations(const uint8_t *activations)
{
    int32_t group;

    memcpy(&group, activations, sizeof group);
    return (vector_bits)splat_int(group);
}

INLINE vector_bits accumulate(vector_bits acc, vector_bits activations, vector_bits weights)
{
#if defined(PRT_SIMD_AVX512)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(acc) : "v"(activations), "v"(weights));
#elif defined(PRT_SIMD_AVX2)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(acc) : "x"(activations), "x"(weights));
#elif defined(__ARM_FEATURE_DOTPROD)
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(acc) : "w"(activations), "w"(weights));
#else
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(acc) : "w"(activations), "w"(weights));
#endif
    return acc;
}

#include "kernels/simd/micro/int8_depthwise.h"

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_dot_kernels) = {GEMM_KERNELS, DEPTHWISE_KERNELS};

#else

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_dot_kernels) = {0};

#endif
