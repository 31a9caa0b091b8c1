/* One loop for each comparison, logical or integer function and type, and the table that finds it. */
#include "kernels/simd/baseline/logic.h"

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

/* Sums and products wrap. A division by 0 gives 0, and one by -1 wraps instead of trapping. */
#define ARITHMETIC(name, type)                                \
    static u##type quotient_##name(type x, type y)            \
    {                                                         \
        if (y == 0)                                           \
            return 0;                                         \
        return y == -1 ? -(u##type)x : (u##type)(x / y);      \
    }                                                         \
    LOOP(add_##name, u##type, u##type, x + y)                 \
    LOOP(subtract_##name, u##type, u##type, x - y)            \
    LOOP(multiply_##name, u##type, u##type, x *y)             \
    LOOP(divide_##name, type, u##type, quotient_##name(x, y)) \
    LOOP(modulo_##name, type, type, modulo(x, y))             \
    LOOP(maximum_##name, type, type, PRT_MAX(x, y))           \
    LOOP(minimum_##name, type, type, PRT_MIN(x, y))
// NOLINTEND(bugprone-macro-parentheses)

/* With the sign of the divisor. */
static int64_t modulo(int64_t x, int64_t y)
{
    const int64_t rest = y == 0 || y == -1 ? 0 : x % y;

    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

COMPARISONS(f32, float)
COMPARISONS(s32, int32_t)
COMPARISONS(s64, int64_t)
ARITHMETIC(s32, int32_t)
ARITHMETIC(s64, int64_t)
LOOP(and_bool, uint8_t, uint8_t, (x != 0) & (y != 0))
LOOP(or_bool, uint8_t, uint8_t, (x | y) != 0)
LOOP(xor_bool, uint8_t, uint8_t, (x != 0) != (y != 0))
UNARY_LOOP(not_bool, uint8_t, uint8_t, x == 0)
UNARY_LOOP(is_nan_f32, float, uint8_t, isunordered(x, x))
WHERE_LOOP(where_x8, uint8_t)
WHERE_LOOP(where_x32, uint32_t)
WHERE_LOOP(where_x64, uint64_t)

static prt_logic_loop *find_where(size_t element_size)
{
    switch (element_size) {
    case 1:
        return where_x8;
    case 4:
        return where_x32;
    case 8:
        return where_x64;
    default:
        return NULL;
    }
}

#define OF_INTEGERS(function, name)     \
    {function, PRT_INT32, name##_s32},  \
    {                                   \
        function, PRT_INT64, name##_s64 \
    }
#define OF_NUMBERS(function, name) {function, PRT_FLOAT32, name##_f32}, OF_INTEGERS(function, name)

prt_logic_loop *prt_find_logic_loop(prt_elementwise_function function, prt_type type)
{
    static const struct {
        uint8_t function, type;
        prt_logic_loop *loop;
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
        {PRT_AND, PRT_BOOL, and_bool},
        {PRT_OR, PRT_BOOL, or_bool},
        {PRT_XOR, PRT_BOOL, xor_bool},
        {PRT_NOT, PRT_BOOL, not_bool},
        {PRT_IS_NAN, PRT_FLOAT32, is_nan_f32},
    };

    if (function == PRT_WHERE)
        return find_where(prt_type_size(type));
    for (size_t i = 0; i < PRT_COUNT(loops); i++)
        if (loops[i].function == function && loops[i].type == type)
            return loops[i].loop;
    return NULL;
}
