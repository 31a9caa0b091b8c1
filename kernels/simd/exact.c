#include "kernels/simd/exact.h"

#include <math.h>
#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define LOOP(name, operand, result, expression)                                                           \
    static void name(size_t count, void *restrict target, const void *xs, const void *ys, const void *zs) \
    {                                                                                                     \
        (void)zs;                                                                                         \
        for (size_t i = 0; i < count; i++) {                                                              \
            const operand x = ((const operand *)xs)[i], y = ((const operand *)ys)[i];                     \
                                                                                                          \
            ((result *)target)[i] = (result)(expression);                                                 \
        }                                                                                                 \
    }

#define UNARY_LOOP(name, operand, result, expression)                                                     \
    static void name(size_t count, void *restrict target, const void *xs, const void *ys, const void *zs) \
    {                                                                                                     \
        (void)ys, (void)zs;                                                                               \
        for (size_t i = 0; i < count; i++) {                                                              \
            const operand x = ((const operand *)xs)[i];                                                   \
                                                                                                          \
            ((result *)target)[i] = (result)(expression);                                                 \
        }                                                                                                 \
    }

#define WHERE_LOOP(name, bits)                                                                            \
    static void name(size_t count, void *restrict target, const void *xs, const void *ys, const void *zs) \
    {                                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                              \
            const bits y = ((const bits *)ys)[i], z = ((const bits *)zs)[i];                              \
                                                                                                          \
            ((bits *)target)[i] = ((const uint8_t *)xs)[i] ? y : z;                                       \
        }                                                                                                 \
    }

/* Greater is less with the operands exchanged. */
#define COMPARISONS(name, type)                                                                                   \
    LOOP(equal_##name, type, uint8_t, x == y)                                                                     \
    LOOP(less_##name, type, uint8_t, x < y)                                                                       \
    LOOP(at_most_##name, type, uint8_t, x <= y)                                                                   \
    static void greater_##name(size_t count, void *restrict target, const void *x, const void *y, const void *z)  \
    {                                                                                                             \
        less_##name(count, target, y, x, z);                                                                      \
    }                                                                                                             \
    static void at_least_##name(size_t count, void *restrict target, const void *x, const void *y, const void *z) \
    {                                                                                                             \
        at_most_##name(count, target, y, x, z);                                                                   \
    }

#define ARITHMETIC(name, type)                                                                \
    LOOP(add_##name, u##type, u##type, x + y)                                                 \
    LOOP(subtract_##name, u##type, u##type, x - y)                                            \
    LOOP(multiply_##name, u##type, u##type, x *y)                                             \
    LOOP(divide_##name, type, u##type, y == 0 ? 0 : y == -1 ? -(u##type)x : (u##type)(x / y)) \
    LOOP(modulo_##name, type, type, modulo(x, y))                                             \
    LOOP(maximum_##name, type, type, PRT_MAX(x, y))                                           \
    LOOP(minimum_##name, type, type, PRT_MIN(x, y))
// NOLINTEND(bugprone-macro-parentheses)

static int64_t modulo(int64_t x, int64_t y)
{
    const int64_t rest = y == 0 || y == -1 ? 0 : x % y;

    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

COMPARISONS(floats, float)
COMPARISONS(ints, int32_t)
COMPARISONS(longs, int64_t)
ARITHMETIC(ints, int32_t)
ARITHMETIC(longs, int64_t)
LOOP(and_bools, uint8_t, uint8_t, (x != 0) & (y != 0))
LOOP(or_bools, uint8_t, uint8_t, (x | y) != 0)
LOOP(xor_bools, uint8_t, uint8_t, (x != 0) != (y != 0))
UNARY_LOOP(not_bools, uint8_t, uint8_t, x == 0)
UNARY_LOOP(is_nan_floats, float, uint8_t, isunordered(x, x))
WHERE_LOOP(where_bytes, uint8_t)
WHERE_LOOP(where_words, uint32_t)
WHERE_LOOP(where_longs, uint64_t)

#define OF_INTEGERS(function, name)       \
    {function, PRT_INT32, name##_ints},   \
    {                                     \
        function, PRT_INT64, name##_longs \
    }
#define OF_NUMBERS(function, name) {function, PRT_FLOAT32, name##_floats}, OF_INTEGERS(function, name)

prt_exact_loop *prt_find_exact_loop(prt_elementwise_function function, prt_type type)
{
    static const struct {
        uint8_t function, type;
        prt_exact_loop *loop;
    } loops[] = {
        OF_NUMBERS(PRT_EQUAL, equal),
        OF_NUMBERS(PRT_LESS, less),
        OF_NUMBERS(PRT_LESS_OR_EQUAL, at_most),
        OF_NUMBERS(PRT_GREATER, greater),
        OF_NUMBERS(PRT_GREATER_OR_EQUAL, at_least),
        OF_INTEGERS(PRT_ADD, add),
        OF_INTEGERS(PRT_SUB, subtract),
        OF_INTEGERS(PRT_MUL, multiply),
        OF_INTEGERS(PRT_DIV, divide),
        OF_INTEGERS(PRT_MOD, modulo),
        OF_INTEGERS(PRT_MAXIMUM, maximum),
        OF_INTEGERS(PRT_MINIMUM, minimum),
        {PRT_AND, PRT_BOOL, and_bools},
        {PRT_OR, PRT_BOOL, or_bools},
        {PRT_XOR, PRT_BOOL, xor_bools},
        {PRT_NOT, PRT_BOOL, not_bools},
        {PRT_IS_NAN, PRT_FLOAT32, is_nan_floats},
    };
    const size_t size = prt_type_size(type);

    if (function == PRT_WHERE)
        return size == 1 ? where_bytes : size == 4 ? where_words : size == 8 ? where_longs : NULL;
    for (size_t i = 0; i < PRT_COUNT(loops); i++)
        if (loops[i].function == function && loops[i].type == type)
            return loops[i].loop;
    return NULL;
}

/* ---- Conversions ---- */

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

/* Adding a half puts a subnormal's bits last in a float, rounded by the processor. */
static uint32_t narrow_to_half(float value)
{
    const uint32_t bits = bits_of_float(value), magnitude = bits & INT32_MAX, exponent_shift = (127 - 15) << 23;
    const uint32_t rounded = (magnitude - exponent_shift + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    const uint32_t subnormal = bits_of_float(float_of_bits(magnitude) + 0.5F) - bits_of_float(0.5F);
    const uint32_t finite = choose_bits(magnitude < bits_of_float(0x1p-14F), subnormal, PRT_MIN(rounded, 0x7C00));

    return (bits >> 16 & 0x8000) | choose_bits(magnitude > bits_of_float(INFINITY), 0x7E00, finite);
}

UNARY_LOOP(float_from_uint8, uint8_t, float, x)
UNARY_LOOP(float_from_int8, int8_t, float, x)
UNARY_LOOP(float_from_int16, int16_t, float, x)
UNARY_LOOP(float_from_int32, int32_t, float, x)
UNARY_LOOP(float_from_int64, int64_t, float, x)
UNARY_LOOP(float_from_bool, uint8_t, float, PRT_MIN(x, 1))
UNARY_LOOP(float_from_half, uint16_t, float, widen_half(x))
UNARY_LOOP(float_from_double, double, float, x)
UNARY_LOOP(float_to_uint8, float, uint8_t, fabsf(x) < 0x1p31F ? (int32_t)x : 0)
UNARY_LOOP(float_to_int32, float, int32_t, fabsf(x) < 0x1p31F ? (int32_t)x : x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0)
UNARY_LOOP(float_to_int64, float, int64_t, fabsf(x) < 0x1p63F ? (int64_t)x : x > 0 ? INT64_MAX : x < 0 ? INT64_MIN : 0)
UNARY_LOOP(float_to_bool, float, uint8_t, x != 0)
UNARY_LOOP(float_to_half, float, uint16_t, narrow_to_half(x))
UNARY_LOOP(float_to_double, float, double, x)
UNARY_LOOP(long_from_uint8, uint8_t, int64_t, x)
UNARY_LOOP(long_from_int32, int32_t, int64_t, x)
UNARY_LOOP(long_from_bool, uint8_t, int64_t, x != 0)
UNARY_LOOP(long_to_uint8, uint64_t, uint8_t, x)
UNARY_LOOP(long_to_int32, uint64_t, uint32_t, x)
UNARY_LOOP(long_to_bool, int64_t, uint8_t, x != 0)

prt_exact_loop *prt_find_conversion(prt_type from, prt_type to)
{
    static const struct {
        prt_exact_loop *to_float, *from_float, *to_long, *from_long;
    } loops[PRT_FLOAT64 + 1] = {
        [PRT_UINT8] = {float_from_uint8, float_to_uint8, long_from_uint8, long_to_uint8},
        [PRT_INT8] = {.to_float = float_from_int8},
        [PRT_INT16] = {.to_float = float_from_int16},
        [PRT_INT32] = {float_from_int32, float_to_int32, long_from_int32, long_to_int32},
        [PRT_INT64] = {.to_float = float_from_int64, .from_float = float_to_int64},
        [PRT_BOOL] = {float_from_bool, float_to_bool, long_from_bool, long_to_bool},
        [PRT_FLOAT16] = {.to_float = float_from_half, .from_float = float_to_half},
        [PRT_FLOAT64] = {.to_float = float_from_double, .from_float = float_to_double},
    };

    if (from > PRT_FLOAT64 || to > PRT_FLOAT64)
        return NULL;
    if (from == PRT_FLOAT32 || to == PRT_FLOAT32)
        return to == PRT_FLOAT32 ? loops[from].to_float : loops[to].from_float;
    return to == PRT_INT64 ? loops[from].to_long : from == PRT_INT64 ? loops[to].from_long : NULL;
}
