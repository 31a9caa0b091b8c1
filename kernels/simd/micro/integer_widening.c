/* Integer products without a dot product instruction. Activations arrive as 16 bits, and weights are widened as they
 * are loaded. x86 multiplies pairs; elsewhere a lane takes one term at a time. */
#include "kernels/simd/micro/bytes.h"

#define ACTIVATION_FLIP 0

#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2)

#define GROUP 2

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

/* One statement, or GCC starts several products at once and spills the sums. */
INLINE vector_bits accumulate(vector_bits sums, vector_bits activations, vector_bits weights)
{
    vector_bits products;

    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(activations), "v"(weights));
    return sums;
}

#else

#define GROUP 1

INLINE vector_bits load_weights(const int8_t *weights)
{
#if defined(PRT_SIMD_NEON)
    return (vector_bits)vmovl_s16(vget_low_s16(vmovl_s8(vld1_s8(weights))));
#else
    return (vector_bits)(vector_int){weights[0], weights[1], weights[2], weights[3]};
#endif
}

INLINE vector_bits splat_activations(const uint8_t *activations)
{
    uint16_t activation;

    memcpy(&activation, activations, sizeof activation);
    return (vector_bits)splat_int(activation);
}

INLINE vector_bits accumulate(vector_bits sums, vector_bits activations, vector_bits weights)
{
    return sums + activations * weights;
}

#endif

#include "kernels/simd/micro/integer_products.h"

const prt_product_kernels PRT_SIMD_TABLE(prt_widening_products) = PRODUCT_KERNELS;
