/* The 8-bit GEMM and depthwise micro-kernels with x86's dot product instruction, VNNI's vpdpbusd. */
#include "kernels/simd/int8_gemm.h"
#include "kernels/simd/micro/vector_int8.h"

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)

#define KR 4
#define ACTIVATION_FLIP 0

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
    return vector_dot_bytes(acc, activations, weights);
}

#include "kernels/simd/micro/int8/depthwise.h"

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_dot_kernels) = {GEMM_KERNELS, DEPTHWISE_KERNELS};

#elif !defined(PRT_SIMD_NEON)

const prt_int8_gemm_kernels PRT_SIMD_TABLE(prt_int8_dot_kernels) = {0};

#endif
