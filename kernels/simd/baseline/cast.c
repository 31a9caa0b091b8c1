/* Conversions between element types, written without branches where that lets the compiler vectorise them. */
#include "kernels/simd/baseline/cast.h"

#include <math.h>
#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define CAST_LOOP(name, from, to, expression)                                 \
    static void name(size_t count, void *restrict target, const void *source) \
    {                                                                         \
        for (size_t i = 0; i < count; i++) {                                  \
            const from x = ((const from *)source)[i];                         \
                                                                              \
            ((to *)target)[i] = (to)(expression);                             \
        }                                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

static float float_of_bits(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of_float(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint32_t choose_bits(bool condition, uint32_t if_true, uint32_t if_false)
{
    return (-(uint32_t)condition & if_true) | (~-(uint32_t)condition & if_false);
}

static float widen_half(uint32_t half)
{
    const uint32_t magnitude = half & 0x7FFF, exponent_shift = (127 - 15) << 23;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 : 1) * exponent_shift;
    const uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 0x1p-24F);

    return float_of_bits((half & 0x8000) << 16 | choose_bits(magnitude < 0x400, subnormal, normal));
}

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

/* For a value that does not fit an integer type. NaN gives 0. */
static int64_t saturate(float value, int64_t min, int64_t max)
{
    if (value > 0)
        return max;
    return value < 0 ? min : 0;
}

CAST_LOOP(float_from_uint8, uint8_t, float, x)
CAST_LOOP(float_from_int8, int8_t, float, x)
CAST_LOOP(float_from_int16, int16_t, float, x)
CAST_LOOP(float_from_int32, int32_t, float, x)
CAST_LOOP(float_from_int64, int64_t, float, x)
CAST_LOOP(float_from_bool, uint8_t, float, PRT_MIN(x, 1))
CAST_LOOP(float_from_half, uint16_t, float, widen_half(x))
CAST_LOOP(float_from_double, double, float, x)
CAST_LOOP(float_to_uint8, float, uint8_t, fabsf(x) < 0x1p31F ? (int32_t)x : 0)
CAST_LOOP(float_to_int32, float, int32_t, fabsf(x) < 0x1p31F ? (int32_t)x : (int32_t)saturate(x, INT32_MIN, INT32_MAX))
CAST_LOOP(float_to_int64, float, int64_t, fabsf(x) < 0x1p63F ? (int64_t)x : saturate(x, INT64_MIN, INT64_MAX))
CAST_LOOP(float_to_bool, float, uint8_t, x != 0)
CAST_LOOP(float_to_half, float, uint16_t, narrow_to_half(x))
CAST_LOOP(float_to_double, float, double, x)
CAST_LOOP(long_from_uint8, uint8_t, int64_t, x)
CAST_LOOP(long_from_int32, int32_t, int64_t, x)
CAST_LOOP(long_from_bool, uint8_t, int64_t, x != 0)
CAST_LOOP(long_to_uint8, uint64_t, uint8_t, x)
CAST_LOOP(long_to_int32, uint64_t, uint32_t, x)
CAST_LOOP(long_to_bool, int64_t, uint8_t, x != 0)

#define BOTH_WAYS(type)                                                                            \
    {                                                                                              \
        .to_float = float_from_##type, .from_float = float_to_##type, .to_long = long_from_##type, \
        .from_long = long_to_##type                                                                \
    }

prt_cast_loop *prt_find_cast_loop(prt_type from, prt_type to)
{
    static const struct {
        prt_cast_loop *to_float, *from_float, *to_long, *from_long;
    } loops[PRT_FLOAT64 + 1] = {
        [PRT_UINT8] = BOTH_WAYS(uint8),
        [PRT_INT8] = {.to_float = float_from_int8},
        [PRT_INT16] = {.to_float = float_from_int16},
        [PRT_INT32] = BOTH_WAYS(int32),
        [PRT_INT64] = {.to_float = float_from_int64, .from_float = float_to_int64},
        [PRT_BOOL] = BOTH_WAYS(bool),
        [PRT_FLOAT16] = {.to_float = float_from_half, .from_float = float_to_half},
        [PRT_FLOAT64] = {.to_float = float_from_double, .from_float = float_to_double},
    };

    if (from > PRT_FLOAT64 || to > PRT_FLOAT64)
        return NULL;
    if (to == PRT_FLOAT32)
        return loops[from].to_float;
    if (from == PRT_FLOAT32)
        return loops[to].from_float;
    if (to == PRT_INT64)
        return loops[from].to_long;
    return from == PRT_INT64 ? loops[to].from_long : NULL;
}
