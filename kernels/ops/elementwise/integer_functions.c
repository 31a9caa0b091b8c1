/* The definitions of the elementwise functions on integers. Arithmetic is unsigned, so that it wraps. */
#include "kernels/ops/elementwise/functions.h"

static bool is_less(uint64_t x, uint64_t y, bool is_signed)
{
    return is_signed ? (int64_t)x < (int64_t)y : x < y;
}

static uint64_t magnitude(uint64_t x, bool is_signed)
{
    return is_less(x, 0, is_signed) ? 0 - x : x;
}

static uint64_t quotient(uint64_t x, uint64_t y, bool is_signed)
{
    const uint64_t size = y == 0 ? 0 : magnitude(x, is_signed) / magnitude(y, is_signed);

    return is_less(x ^ y, 0, is_signed) ? 0 - size : size;
}

static uint64_t truncated_remainder(uint64_t x, uint64_t y, bool is_signed)
{
    return y == 0 ? 0 : x - quotient(x, y, is_signed) * y;
}

static uint64_t floored_remainder(uint64_t x, uint64_t y, bool is_signed)
{
    const uint64_t rest = truncated_remainder(x, y, is_signed);

    return rest != 0 && is_less(rest ^ y, 0, is_signed) ? rest + y : rest;
}

static uint64_t power(uint64_t base, bool base_is_signed, uint64_t exponent, bool exponent_is_signed)
{
    uint64_t result = 1;

    if (is_less(exponent, 0, exponent_is_signed) && magnitude(base, base_is_signed) != 1)
        return 0;
    for (; exponent != 0; exponent >>= 1, base *= base)
        if (exponent & 1)
            result *= base;
    return result;
}

static uint64_t shift_right(uint64_t x, uint64_t distance, bool is_signed)
{
    const uint64_t fill = is_less(x, 0, is_signed) ? UINT64_MAX : 0;

    return distance < 64 ? ((x ^ fill) >> distance) ^ fill : fill;
}

static void apply_wrapping(prt_elementwise_function function, bool is_signed, bool y_is_signed, size_t count,
                           uint64_t *x, const uint64_t *y)
{
    switch (function) {
        PRT_CASE(PRT_ABS, magnitude(x[i], is_signed));
        PRT_CASE(PRT_NEG, 0 - x[i]);
        PRT_CASE(PRT_RELU, is_less(x[i], 0, is_signed) ? 0 : x[i]);
        PRT_CASE(PRT_BITWISE_NOT, ~x[i]);
        PRT_CASE(PRT_ADD, x[i] + y[i]);
        PRT_CASE(PRT_SUB, x[i] - y[i]);
        PRT_CASE(PRT_MUL, x[i] * y[i]);
        PRT_CASE(PRT_DIV, quotient(x[i], y[i], is_signed));
        PRT_CASE(PRT_POW, power(x[i], is_signed, y[i], y_is_signed));
        PRT_CASE(PRT_MOD, floored_remainder(x[i], y[i], is_signed));
        PRT_CASE(PRT_FMOD, truncated_remainder(x[i], y[i], is_signed));
        PRT_CASE(PRT_MAXIMUM, is_less(x[i], y[i], is_signed) ? y[i] : x[i]);
        PRT_CASE(PRT_MINIMUM, is_less(y[i], x[i], is_signed) ? y[i] : x[i]);
        PRT_CASE(PRT_PRELU, is_less(x[i], 0, is_signed) ? x[i] * y[i] : x[i]);
        PRT_CASE(PRT_BITWISE_AND, x[i] & y[i]);
        PRT_CASE(PRT_BITWISE_OR, x[i] | y[i]);
        PRT_CASE(PRT_BITWISE_XOR, x[i] ^ y[i]);
        PRT_CASE(PRT_SHIFT_LEFT, y[i] < 64 ? x[i] << y[i] : 0);
        PRT_CASE(PRT_SHIFT_RIGHT, shift_right(x[i], y[i], is_signed));
        PRT_CASE(PRT_EQUAL, x[i] == y[i]);
        PRT_CASE(PRT_LESS, is_less(x[i], y[i], is_signed));
        PRT_CASE(PRT_LESS_OR_EQUAL, !is_less(y[i], x[i], is_signed));
        PRT_CASE(PRT_GREATER, is_less(y[i], x[i], is_signed));
        PRT_CASE(PRT_GREATER_OR_EQUAL, !is_less(x[i], y[i], is_signed));
    default:
        return;
    }
}

void prt_apply_integer_function(prt_elementwise_function function, prt_type x_type, prt_type y_type, size_t count,
                                int64_t *x, const int64_t *y)
{
    PRT_ASSERT(!prt_type_is_float(x_type) && !prt_type_is_float(y_type));
    apply_wrapping(function, prt_type_in(x_type, PRT_SIGNED_TYPES), prt_type_in(y_type, PRT_SIGNED_TYPES), count,
                   (uint64_t *)x, (const uint64_t *)y);
}
