/* One loop for each function and type that is common enough, and the table that finds it. */
#include "kernels/simd/baseline/functions.h"

#include <math.h>

#include "built_families.h"
#include "kernels/ops/elementwise/functions.h"
#include "kernels/simd/baseline/float_bits.h"
#include "kernels/simd/baseline/type_sets.h"

/* ---- Integers. Sums and products wrap. A division by 0 gives 0, and one by -1 wraps instead of trapping. ---- */

/* Through doubles, which is exact for numbers of up to 52 bits and several times quicker than an integer division. */
static inline uint32_t quotient_s32(int32_t x, int32_t y)
{
    const uint32_t divisor = choose_bits((uint32_t)y + 1 <= 1, 1, (uint32_t)y);
    const uint32_t quotient = (uint32_t)(int32_t)((double)x / (int32_t)divisor);

    return choose_bits(y == 0, 0, choose_bits(y == -1, -quotient, quotient));
}

static inline uint64_t quotient_s64(int64_t x, int64_t y)
{
    const uint64_t half = UINT64_C(1) << 51;

    if (y == 0)
        return 0;
    if ((((uint64_t)x + half) | ((uint64_t)y + half)) < 2 * half)
        return (uint64_t)(int64_t)((double)x / (double)y);
    return y == -1 ? -(uint64_t)x : (uint64_t)(x / y);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define WRAPPING(name, type)                                   \
    PRT_UNARY_LOOP(negate_##name, type, type, 0U - x)          \
    PRT_UNARY_LOOP(invert_##name, type, type, ~x)              \
    PRT_BINARY_LOOP(add_##name, type, type, x + y)             \
    PRT_BINARY_LOOP(subtract_##name, type, type, x - y)        \
    PRT_BINARY_LOOP(multiply_##name, type, type, (1U * x * y)) \
    PRT_BINARY_LOOP(and_##name, type, type, (x & y))           \
    PRT_BINARY_LOOP(or_##name, type, type, x | y)              \
    PRT_BINARY_LOOP(xor_##name, type, type, x ^ y)             \
    PRT_BINARY_LOOP(equal_##name, type, uint8_t, x == y)

#define COMPARISONS(name, type)                        \
    PRT_BINARY_LOOP(less_##name, type, uint8_t, x < y) \
    PRT_BINARY_LOOP(at_most_##name, type, uint8_t, x <= y)

#define ORDERED(name, type)                                    \
    COMPARISONS(name, type)                                    \
    PRT_BINARY_LOOP(maximum_##name, type, type, PRT_MAX(x, y)) \
    PRT_BINARY_LOOP(minimum_##name, type, type, PRT_MIN(x, y))

#define SIGNED(name, type)                                     \
    ORDERED(name, type)                                        \
    PRT_UNARY_LOOP(sign_##name, type, type, (x > 0) - (x < 0)) \
    PRT_UNARY_LOOP(abs_##name, type, u##type, x < 0 ? 0U - (u##type)x : (u##type)x)

/* The first remainder has the sign of the dividend, and the second that of the divisor. */
#define DIVISIONS(name, type, bits)                                                            \
    static inline type remainder_##name(type x, type y)                                        \
    {                                                                                          \
        return (type)(((u##type)x - quotient_##name(x, y) * (u##type)y) & -(u##type)(y != 0)); \
    }                                                                                          \
    static inline type floored_##name(type rest, type y)                                       \
    {                                                                                          \
        return rest + (y & -(type)((rest != 0) & ((rest ^ y) < 0)));                           \
    }                                                                                          \
    PRT_BINARY_LOOP(divide_##name, type, u##type, quotient_##name(x, y))                       \
    PRT_BINARY_LOOP(fmod_##name, type, type, remainder_##name(x, y))                           \
    PRT_BINARY_LOOP(mod_##name, type, type, floored_##name(remainder_##name(x, y), y))         \
    PRT_BINARY_LOOP(shift_left_x##bits, u##type, u##type, y < (bits) ? x << y : 0)             \
    PRT_BINARY_LOOP(shift_right_u##bits, u##type, u##type, y < (bits) ? x >> y : 0)            \
    PRT_BINARY_LOOP(shift_right_##name, type, type, x >> PRT_MIN((u##type)y, (bits)-1))

#define WHERE_LOOP(name, bits) PRT_TERNARY_LOOP(name, uint8_t, bits, bits, x ? y : z)

#define PREDICATES(name, type)                                      \
    COMPARISONS(name, type)                                         \
    PRT_BINARY_LOOP(equal_##name, type, uint8_t, x == y)            \
    PRT_UNARY_LOOP(is_nan_##name, type, uint8_t, isunordered(x, x)) \
    PRT_UNARY_LOOP(is_inf_##name, type, uint8_t,                    \
                   (x == (given.alpha != 0 ? INFINITY : NAN)) | (x == (given.beta != 0 ? -INFINITY : NAN)))
// NOLINTEND(bugprone-macro-parentheses)

WRAPPING(x8, uint8_t)
WRAPPING(x16, uint16_t)
WRAPPING(x32, uint32_t)
WRAPPING(x64, uint64_t)
ORDERED(u8, uint8_t)
ORDERED(u16, uint16_t)
ORDERED(u32, uint32_t)
ORDERED(u64, uint64_t)
SIGNED(s8, int8_t)
SIGNED(s16, int16_t)
SIGNED(s32, int32_t)
SIGNED(s64, int64_t)
DIVISIONS(s32, int32_t, 32)
DIVISIONS(s64, int64_t, 64)
WHERE_LOOP(where_x8, uint8_t)
WHERE_LOOP(where_x16, uint16_t)
WHERE_LOOP(where_x32, uint32_t)
WHERE_LOOP(where_x64, uint64_t)
PRT_BINARY_LOOP(and_bool, uint8_t, uint8_t, (x != 0) & (y != 0))
PRT_BINARY_LOOP(or_bool, uint8_t, uint8_t, (x | y) != 0)
PRT_BINARY_LOOP(xor_bool, uint8_t, uint8_t, (x != 0) != (y != 0))
PRT_BINARY_LOOP(equal_bool, uint8_t, uint8_t, (x != 0) == (y != 0))
PRT_UNARY_LOOP(not_bool, uint8_t, uint8_t, x == 0)

/* ---- Floats ---- */

static inline double round_to_even(double x)
{
    const double shift = fabs(x) < 0x1p52 ? 0x1p52 : 0;

    return copysign(fabs(x) + shift - shift, x);
}

static inline double round_down(double x)
{
    const double nearest = round_to_even(x);

    return nearest - (nearest > x ? 1.0 : 0.0);
}

/* NaN if either is. */
static inline double larger(double x, double y)
{
    const double bounded = y > x ? y : x;

    return isnan(y) ? y : bounded;
}

static inline double smaller(double x, double y)
{
    const double bounded = y < x ? y : x;

    return isnan(y) ? y : bounded;
}

/* With 2|x| = n log 2 + r, exp(r) is (even + odd) / (even - odd): its Pade approximant of degree 6. */
static inline double hyperbolic_tangent(double x)
{
    const double rounder = 0x1.8p52 + 1023, twice = 40 < 2 * fabs(x) ? 40 : 2 * fabs(x);
    const double rounded = twice * M_LOG2E + rounder, n = rounded - rounder;
    const double r = twice - n * 0x1.62e42fefp-1 - n * 0x1.473de6af278edp-34, s = r * r;
    const double even = 665280 + s * (75600 + s * (840 + s)), odd = r * (332640 + s * (10080 + s * 42));
    const double scale = double_of_bits(bits_of_double(rounded) << 52);

    return copysign((even * (scale - 1) + odd * (scale + 1)) / (even * (scale + 1) + odd * (scale - 1)), x);
}

PREDICATES(f32, float)
PREDICATES(f64, double)
PRT_UNARY_LOOP(is_nan_f16, uint16_t, uint8_t, (x & 0x7FFF) > 0x7C00)
PRT_UNARY_LOOP(abs_f64, double, double, fabs(x))
PRT_UNARY_LOOP(negate_f64, double, double, -x)
PRT_UNARY_LOOP(sign_f64, double, double, fabs(x) > 0 ? copysign(1, x) : x)
PRT_UNARY_LOOP(round_f64, double, double, round_to_even(x))
PRT_UNARY_LOOP(floor_f64, double, double, round_down(x))
PRT_UNARY_LOOP(ceil_f64, double, double, -round_down(-x))
PRT_UNARY_LOOP(reciprocal_f64, double, double, 1 / x)
PRT_UNARY_LOOP(sqrt_f64, double, double, sqrt(x))
PRT_UNARY_LOOP(tanh_f64, double, double, hyperbolic_tangent(x))
PRT_BINARY_LOOP(add_f64, double, double, x + y)
PRT_BINARY_LOOP(subtract_f64, double, double, x - y)
PRT_BINARY_LOOP(multiply_f64, double, double, (x * y))
PRT_BINARY_LOOP(divide_f64, double, double, x / y)
PRT_BINARY_LOOP(maximum_f64, double, double, larger(x, y))
PRT_BINARY_LOOP(minimum_f64, double, double, smaller(x, y))

/* ---- The table ---- */

// clang-format off
#define SLOW_IN_SSE2(each) \
    each(maximum_s8) each(minimum_s8) each(multiply_x32) each(divide_s32) each(equal_x64) each(less_s64) \
    each(multiply_x64) each(sign_s64) each(less_f32) each(is_nan_f64) each(is_inf_f64) each(add_f64) each(subtract_f64) \
    each(multiply_f64) each(maximum_f64) each(minimum_f64) each(equal_f64) each(less_f64) each(at_most_f64) \
    each(shift_right_s32)
// clang-format on
PRT_WIDEST_LOOPS(SLOW_IN_SSE2)

/* OPS_FROM leaves out a function that no node has, unless other functions and the reductions are made of it. */
#define IS_BUILT(function)                                                                                             \
    (PRT_BUILDS_FUNCTION(function) || ((function) >= PRT_ADD && (function) <= PRT_DIV) || (function) == PRT_MAXIMUM || \
     (function) == PRT_MINIMUM || ((function) == PRT_LESS && PRT_BUILDS_FUNCTION(PRT_GREATER)) ||                      \
     ((function) == PRT_LESS_OR_EQUAL && PRT_BUILDS_FUNCTION(PRT_GREATER_OR_EQUAL)))

// clang-format off
#define ROW(function, types, loop) {function, types, IS_BUILT(function) ? (loop) : NULL},
#define BY_SIZE(function, name) \
    ROW(function, X8, name##_x8) ROW(function, X16, name##_x16) \
    ROW(function, X32, name##_x32) ROW(function, X64, name##_x64)
#define OF_WIDE(function, name) ROW(function, S32, name##_s32) ROW(function, S64, name##_s64)
#define OF_SIGNED(function, name) ROW(function, S8, name##_s8) ROW(function, S16, name##_s16) OF_WIDE(function, name)
#define OF_INTEGERS(function, name) OF_SIGNED(function, name) \
    ROW(function, U8, name##_u8) ROW(function, U16, name##_u16) \
    ROW(function, U32, name##_u32) ROW(function, U64, name##_u64)
#define OF_DOUBLES(function, name) ROW(function, F64, name##_f64)
#define OF_FLOATS(function, name) ROW(function, F32, name##_f32) OF_DOUBLES(function, name)

static const struct {
    uint32_t function, types;
    prt_span_loop *loop;
} loops[] = {
    ROW(PRT_WHERE, X8 | BOOLS, where_x8)
    ROW(PRT_WHERE, X16 | F16 | BF16, where_x16)
    ROW(PRT_WHERE, X32 | F32, where_x32)
    ROW(PRT_WHERE, X64 | F64, where_x64)
    BY_SIZE(PRT_ADD, add)                   OF_DOUBLES(PRT_ADD, add)
    BY_SIZE(PRT_SUB, subtract)              OF_DOUBLES(PRT_SUB, subtract)
    BY_SIZE(PRT_MUL, multiply)              OF_DOUBLES(PRT_MUL, multiply)
    OF_WIDE(PRT_DIV, divide)                OF_DOUBLES(PRT_DIV, divide)
    BY_SIZE(PRT_EQUAL, equal)               OF_FLOATS(PRT_EQUAL, equal)         ROW(PRT_EQUAL, BOOLS, equal_bool)
    OF_INTEGERS(PRT_LESS, less)             OF_FLOATS(PRT_LESS, less)
    OF_INTEGERS(PRT_LESS_OR_EQUAL, at_most) OF_FLOATS(PRT_LESS_OR_EQUAL, at_most)
    OF_INTEGERS(PRT_MAXIMUM, maximum)       OF_DOUBLES(PRT_MAXIMUM, maximum)
    OF_INTEGERS(PRT_MINIMUM, minimum)       OF_DOUBLES(PRT_MINIMUM, minimum)
    OF_SIGNED(PRT_ABS, abs)                 OF_DOUBLES(PRT_ABS, abs)
    BY_SIZE(PRT_NEG, negate)                OF_DOUBLES(PRT_NEG, negate)
    ROW(PRT_AND, BOOLS, and_bool)           BY_SIZE(PRT_BITWISE_AND, and)
    ROW(PRT_OR, BOOLS, or_bool)             BY_SIZE(PRT_BITWISE_OR, or)
    ROW(PRT_XOR, BOOLS, xor_bool)           BY_SIZE(PRT_BITWISE_XOR, xor)
    ROW(PRT_NOT, BOOLS, not_bool)           BY_SIZE(PRT_BITWISE_NOT, invert)
    OF_WIDE(PRT_MOD, mod)                   OF_WIDE(PRT_FMOD, fmod)
    ROW(PRT_SHIFT_LEFT, X32, shift_left_x32)    ROW(PRT_SHIFT_LEFT, X64, shift_left_x64)
    ROW(PRT_SHIFT_RIGHT, U32, shift_right_u32)  ROW(PRT_SHIFT_RIGHT, U64, shift_right_u64)
    OF_WIDE(PRT_SHIFT_RIGHT, shift_right)
    OF_FLOATS(PRT_IS_NAN, is_nan)           ROW(PRT_IS_NAN, F16, is_nan_f16)    OF_FLOATS(PRT_IS_INF, is_inf)
    OF_SIGNED(PRT_SIGN, sign)               OF_DOUBLES(PRT_SIGN, sign)          OF_DOUBLES(PRT_ROUND, round)
    OF_DOUBLES(PRT_FLOOR, floor)            OF_DOUBLES(PRT_CEIL, ceil)
    OF_DOUBLES(PRT_RECIPROCAL, reciprocal)  OF_DOUBLES(PRT_SQRT, sqrt)          OF_DOUBLES(PRT_TANH, tanh)
};
// clang-format on

bool prt_find_function_loop(prt_isa isa, prt_elementwise_function function, prt_type type, prt_span_op *op)
{
    const uint8_t size = (uint8_t)prt_type_size(type);
    size_t row = 0;

    while (loops[row].function != function || !prt_type_in(type, loops[row].types))
        if (++row == PRT_COUNT(loops))
            return false;
    *op = (prt_span_op){.loop = widest_loop(isa, loops[row].loop),
                        .target_size = prt_function_is_predicate(function) ? 1 : size};
    for (size_t i = 0; i < prt_function_arity(function); i++)
        op->operand_sizes[i] = function == PRT_WHERE && i == 0 ? 1 : size;
    return op->loop != NULL;
}
