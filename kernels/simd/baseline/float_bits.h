/* Between a float and its bits, for loops that must have no branches if the compiler is to vectorise them. */
#ifndef PRT_KERNELS_SIMD_BASELINE_FLOAT_BITS_H
#define PRT_KERNELS_SIMD_BASELINE_FLOAT_BITS_H

#include <stdbool.h>
#include <stdint.h>

static inline float float_of_bits(uint32_t bits)
{
    return ((union {
               uint32_t bits;
               float value;
           }){.bits = bits})
        .value;
}

static inline uint32_t bits_of_float(float value)
{
    return ((union {
               uint32_t bits;
               float value;
           }){.value = value})
        .bits;
}

static inline double double_of_bits(uint64_t bits)
{
    return ((union {
               uint64_t bits;
               double value;
           }){.bits = bits})
        .value;
}

static inline uint64_t bits_of_double(double value)
{
    return ((union {
               uint64_t bits;
               double value;
           }){.value = value})
        .bits;
}

static inline uint32_t choose_bits(bool condition, uint32_t if_true, uint32_t if_false)
{
    return (-(uint32_t)condition & if_true) | (~-(uint32_t)condition & if_false);
}

static inline float float_of_half(uint32_t half)
{
    const uint32_t magnitude = half & 0x7FFF, exponent_shift = (127 - 15) << 23;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 : 1) * exponent_shift;
    const uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 0x1p-24F);

    return float_of_bits((half & 0x8000) << 16 | choose_bits(magnitude < 0x400, subnormal, normal));
}

#endif
