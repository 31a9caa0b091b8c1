/* The definitions of the elementwise functions, on real numbers and on integers. */
#include "kernels/ops/elementwise/functions.h"

#include <math.h>

typedef enum operand_class {
    FLOATS,
    NUMBERS,
    SIGNED_NUMBERS,
    INTEGERS,
    BOOLS,
    ALL_FLOATS,
    COMPARABLE,
    ANY
} operand_class;

enum { REAL = 0, INTEGER = 1 << 0, PREDICATE = 1 << 1 };

static const struct {
    char name[20];
    uint8_t operands, traits;
} functions[PRT_FUNCTION_COUNT] = {
    [PRT_IDENTITY] = {"identity", NUMBERS, INTEGER},
    [PRT_ABS] = {"abs", NUMBERS, INTEGER},
    [PRT_NEG] = {"neg", SIGNED_NUMBERS, INTEGER},
    [PRT_SIGN] = {"sign", NUMBERS, REAL},
    [PRT_CEIL] = {"ceil", FLOATS, REAL},
    [PRT_FLOOR] = {"floor", FLOATS, REAL},
    [PRT_ROUND] = {"round", FLOATS, REAL},
    [PRT_RECIPROCAL] = {"reciprocal", FLOATS, REAL},
    [PRT_SQRT] = {"sqrt", FLOATS, REAL},
    [PRT_EXP] = {"exp", FLOATS, REAL},
    [PRT_EXPM1] = {"expm1", FLOATS, REAL},
    [PRT_LOG] = {"log", FLOATS, REAL},
    [PRT_LOG1P] = {"log1p", FLOATS, REAL},
    [PRT_ERF] = {"erf", NUMBERS, REAL},
    [PRT_SIN] = {"sin", FLOATS, REAL},
    [PRT_COS] = {"cos", FLOATS, REAL},
    [PRT_TAN] = {"tan", FLOATS, REAL},
    [PRT_ASIN] = {"asin", FLOATS, REAL},
    [PRT_ACOS] = {"acos", FLOATS, REAL},
    [PRT_ATAN] = {"atan", FLOATS, REAL},
    [PRT_SINH] = {"sinh", FLOATS, REAL},
    [PRT_COSH] = {"cosh", FLOATS, REAL},
    [PRT_TANH] = {"tanh", FLOATS, REAL},
    [PRT_ASINH] = {"asinh", FLOATS, REAL},
    [PRT_ACOSH] = {"acosh", FLOATS, REAL},
    [PRT_ATANH] = {"atanh", FLOATS, REAL},
    [PRT_RELU] = {"relu", SIGNED_NUMBERS, INTEGER},
    [PRT_CLIP] = {"clip", NUMBERS, REAL},
    [PRT_LEAKY_RELU] = {"leaky_relu", FLOATS, REAL},
    [PRT_THRESHOLDED_RELU] = {"thresholded_relu", FLOATS, REAL},
    [PRT_ELU] = {"elu", FLOATS, REAL},
    [PRT_SELU] = {"selu", FLOATS, REAL},
    [PRT_CELU] = {"celu", FLOATS, REAL},
    [PRT_SIGMOID] = {"sigmoid", FLOATS, REAL},
    [PRT_HARD_SIGMOID] = {"hard_sigmoid", FLOATS, REAL},
    [PRT_HARD_SWISH] = {"hard_swish", FLOATS, REAL},
    [PRT_SWISH] = {"swish", FLOATS, REAL},
    [PRT_GELU] = {"gelu", FLOATS, REAL},
    [PRT_GELU_TANH] = {"gelu_tanh", FLOATS, REAL},
    [PRT_SOFTPLUS] = {"softplus", FLOATS, REAL},
    [PRT_SOFTSIGN] = {"softsign", FLOATS, REAL},
    [PRT_MISH] = {"mish", FLOATS, REAL},
    [PRT_SHRINK] = {"shrink", NUMBERS, REAL},
    [PRT_AFFINE] = {"affine", FLOATS, REAL},
    [PRT_SCALED_TANH] = {"scaled_tanh", FLOATS, REAL},
    [PRT_PARAMETRIC_SOFTPLUS] = {"parametric_softplus", FLOATS, REAL},
    [PRT_BITWISE_NOT] = {"bitwise_not", INTEGERS, INTEGER},
    [PRT_NOT] = {"not", BOOLS, PREDICATE},
    [PRT_IS_NAN] = {"is_nan", ALL_FLOATS, PREDICATE},
    [PRT_IS_INF] = {"is_inf", ALL_FLOATS, PREDICATE},
    [PRT_ADD] = {"add", NUMBERS, INTEGER},
    [PRT_SUB] = {"sub", NUMBERS, INTEGER},
    [PRT_MUL] = {"mul", NUMBERS, INTEGER},
    [PRT_DIV] = {"div", NUMBERS, INTEGER},
    [PRT_POW] = {"pow", NUMBERS, INTEGER},
    [PRT_MOD] = {"mod", NUMBERS, INTEGER},
    [PRT_FMOD] = {"fmod", NUMBERS, INTEGER},
    [PRT_MAXIMUM] = {"maximum", NUMBERS, INTEGER},
    [PRT_MINIMUM] = {"minimum", NUMBERS, INTEGER},
    [PRT_MEAN] = {"mean", FLOATS, REAL},
    [PRT_PRELU] = {"prelu", NUMBERS, INTEGER},
    [PRT_BIAS_GELU] = {"bias_gelu", FLOATS, REAL},
    [PRT_BIAS_GELU_TANH] = {"bias_gelu_tanh", FLOATS, REAL},
    [PRT_SWIGLU] = {"swiglu", FLOATS, REAL},
    [PRT_GEGLU] = {"geglu", FLOATS, REAL},
    [PRT_GEGLU_TANH] = {"geglu_tanh", FLOATS, REAL},
    [PRT_BITWISE_AND] = {"bitwise_and", INTEGERS, INTEGER},
    [PRT_BITWISE_OR] = {"bitwise_or", INTEGERS, INTEGER},
    [PRT_BITWISE_XOR] = {"bitwise_xor", INTEGERS, INTEGER},
    [PRT_SHIFT_LEFT] = {"shift_left", INTEGERS, INTEGER},
    [PRT_SHIFT_RIGHT] = {"shift_right", INTEGERS, INTEGER},
    [PRT_AND] = {"and", BOOLS, PREDICATE},
    [PRT_OR] = {"or", BOOLS, PREDICATE},
    [PRT_XOR] = {"xor", BOOLS, PREDICATE},
    [PRT_EQUAL] = {"equal", COMPARABLE, INTEGER | PREDICATE},
    [PRT_LESS] = {"less", NUMBERS, INTEGER | PREDICATE},
    [PRT_LESS_OR_EQUAL] = {"less_or_equal", NUMBERS, INTEGER | PREDICATE},
    [PRT_GREATER] = {"greater", NUMBERS, INTEGER | PREDICATE},
    [PRT_GREATER_OR_EQUAL] = {"greater_or_equal", NUMBERS, INTEGER | PREDICATE},
    [PRT_WHERE] = {"where", ANY, REAL},
};

const char *prt_function_name(prt_elementwise_function function)
{
    return functions[function].name;
}

prt_type_set prt_function_types(prt_elementwise_function function)
{
    static const prt_type_set types[] = {
        [FLOATS] = PRT_FLOAT_TYPES,
        [NUMBERS] = PRT_NUMERIC_TYPES,
        [SIGNED_NUMBERS] = PRT_FLOAT_TYPES | PRT_SIGNED_TYPES,
        [INTEGERS] = PRT_INTEGER_TYPES,
        [BOOLS] = PRT_TYPE(PRT_BOOL),
        [ALL_FLOATS] = PRT_FLOAT_TYPES | PRT_SMALL_FLOAT_TYPES,
        [COMPARABLE] = PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL) | PRT_TYPE(PRT_STRING),
        [ANY] = PRT_ALL_TYPES,
    };

    return types[functions[function].operands];
}

bool prt_function_is_predicate(prt_elementwise_function function)
{
    return functions[function].traits & PREDICATE;
}

bool prt_function_has_integer_form(prt_elementwise_function function)
{
    return functions[function].traits & INTEGER;
}

/* One case of a switch that replaces every x[i]. */
#define EACH(function, result)             \
    case function:                         \
        for (size_t i = 0; i < count; i++) \
            x[i] = (result);               \
        return

/* ---- Real numbers ---- */

static double clip(double x, double low, double high)
{
    const double raised = x < low ? low : x;

    return raised > high ? high : raised;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

/* Both forms are rearranged so that nothing cancels for a negative x. */
static double gelu(double x)
{
    return x * erfc(-x * M_SQRT1_2) / 2;
}

static double gelu_tanh(double x)
{
    return x * sigmoid(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
}

static double floored_remainder(double x, double y)
{
    const double rest = fmod(x, y);

    if (rest == 0)
        return copysign(0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
}

static void apply_unary(prt_elementwise_function function, double alpha, double beta, size_t count, double *x)
{
    switch (function) {
        EACH(PRT_ABS, fabs(x[i]));
        EACH(PRT_NEG, -x[i]);
        EACH(PRT_SIGN, x[i] > 0 ? 1 : x[i] < 0 ? -1 : x[i]);
        EACH(PRT_CEIL, ceil(x[i]));
        EACH(PRT_FLOOR, floor(x[i]));
        EACH(PRT_ROUND, nearbyint(x[i]));
        EACH(PRT_RECIPROCAL, 1 / x[i]);
        EACH(PRT_SQRT, sqrt(x[i]));
        EACH(PRT_EXP, exp(x[i]));
        EACH(PRT_EXPM1, expm1(x[i]));
        EACH(PRT_LOG, log(x[i]));
        EACH(PRT_LOG1P, log1p(x[i]));
        EACH(PRT_ERF, erf(x[i]));
        EACH(PRT_SIN, sin(x[i]));
        EACH(PRT_COS, cos(x[i]));
        EACH(PRT_TAN, tan(x[i]));
        EACH(PRT_ASIN, asin(x[i]));
        EACH(PRT_ACOS, acos(x[i]));
        EACH(PRT_ATAN, atan(x[i]));
        EACH(PRT_SINH, sinh(x[i]));
        EACH(PRT_COSH, cosh(x[i]));
        EACH(PRT_TANH, tanh(x[i]));
        EACH(PRT_ASINH, asinh(x[i]));
        EACH(PRT_ACOSH, acosh(x[i]));
        EACH(PRT_ATANH, atanh(x[i]));
        EACH(PRT_RELU, x[i] < 0 ? 0 : x[i]);
        EACH(PRT_CLIP, clip(x[i], alpha, beta));
        EACH(PRT_LEAKY_RELU, x[i] < 0 ? alpha * x[i] : x[i]);
        EACH(PRT_THRESHOLDED_RELU, x[i] > alpha ? x[i] : 0);
        EACH(PRT_ELU, x[i] < 0 ? alpha * expm1(x[i]) : x[i]);
        EACH(PRT_SELU, beta * (x[i] < 0 ? alpha * expm1(x[i]) : x[i]));
        EACH(PRT_CELU, x[i] < 0 ? alpha * expm1(x[i] / alpha) : x[i]);
        EACH(PRT_SIGMOID, sigmoid(x[i]));
        EACH(PRT_HARD_SIGMOID, clip(alpha * x[i] + beta, 0, 1));
        EACH(PRT_HARD_SWISH, x[i] * clip(alpha * x[i] + beta, 0, 1));
        EACH(PRT_SWISH, x[i] * sigmoid(alpha * x[i]));
        EACH(PRT_GELU, gelu(x[i]));
        EACH(PRT_GELU_TANH, gelu_tanh(x[i]));
        EACH(PRT_SOFTPLUS, softplus(x[i]));
        EACH(PRT_SOFTSIGN, x[i] / (1 + fabs(x[i])));
        EACH(PRT_MISH, x[i] * tanh(softplus(x[i])));
        EACH(PRT_SHRINK, x[i] < -alpha ? x[i] + beta : x[i] > alpha ? x[i] - beta : 0);
        EACH(PRT_AFFINE, alpha * x[i] + beta);
        EACH(PRT_SCALED_TANH, alpha * tanh(beta * x[i]));
        EACH(PRT_PARAMETRIC_SOFTPLUS, alpha * softplus(beta * x[i]));
        EACH(PRT_NOT, x[i] == 0);
        EACH(PRT_IS_NAN, isnan(x[i]) != 0);
        EACH(PRT_IS_INF, (x[i] == INFINITY && alpha != 0) || (x[i] == -INFINITY && beta != 0));
    default:
        return;
    }
}

static void apply_binary(prt_elementwise_function function, double alpha, size_t count, double *x, const double *y)
{
    switch (function) {
        EACH(PRT_ADD, x[i] + y[i]);
        EACH(PRT_SUB, x[i] - y[i]);
        EACH(PRT_MUL, x[i] * y[i]);
        EACH(PRT_DIV, x[i] / y[i]);
        EACH(PRT_POW, y[i] == 2 ? x[i] * x[i] : pow(x[i], y[i]));
        EACH(PRT_MOD, floored_remainder(x[i], y[i]));
        EACH(PRT_FMOD, fmod(x[i], y[i]));
        EACH(PRT_MAXIMUM, y[i] > x[i] || isnan(y[i]) ? y[i] : x[i]);
        EACH(PRT_MINIMUM, y[i] < x[i] || isnan(y[i]) ? y[i] : x[i]);
        EACH(PRT_MEAN, (x[i] + y[i]) / 2);
        EACH(PRT_PRELU, x[i] < 0 ? x[i] * y[i] : x[i]);
        EACH(PRT_BIAS_GELU, gelu(x[i] + y[i]));
        EACH(PRT_BIAS_GELU_TANH, gelu_tanh(x[i] + y[i]));
        EACH(PRT_SWIGLU, x[i] * sigmoid(alpha * x[i]) * y[i]);
        EACH(PRT_GEGLU, gelu(x[i]) * y[i]);
        EACH(PRT_GEGLU_TANH, gelu_tanh(x[i]) * y[i]);
        EACH(PRT_AND, x[i] != 0 && y[i] != 0);
        EACH(PRT_OR, x[i] != 0 || y[i] != 0);
        EACH(PRT_XOR, (x[i] != 0) != (y[i] != 0));
        EACH(PRT_EQUAL, x[i] == y[i]);
        EACH(PRT_LESS, x[i] < y[i]);
        EACH(PRT_LESS_OR_EQUAL, x[i] <= y[i]);
        EACH(PRT_GREATER, x[i] > y[i]);
        EACH(PRT_GREATER_OR_EQUAL, x[i] >= y[i]);
    default:
        return;
    }
}

void prt_apply_function(prt_elementwise_function function, double alpha, double beta, size_t count, double *x,
                        const double *y)
{
    if (prt_function_arity(function) == 1)
        apply_unary(function, alpha, beta, count, x);
    else
        apply_binary(function, alpha, count, x, y);
}

/* ---- Integers. Arithmetic is unsigned, so that it wraps. ---- */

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

static uint64_t truncated_rest(uint64_t x, uint64_t y, bool is_signed)
{
    return y == 0 ? 0 : x - quotient(x, y, is_signed) * y;
}

static uint64_t floored_rest(uint64_t x, uint64_t y, bool is_signed)
{
    const uint64_t rest = truncated_rest(x, y, is_signed);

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
        EACH(PRT_ABS, magnitude(x[i], is_signed));
        EACH(PRT_NEG, 0 - x[i]);
        EACH(PRT_RELU, is_less(x[i], 0, is_signed) ? 0 : x[i]);
        EACH(PRT_BITWISE_NOT, ~x[i]);
        EACH(PRT_ADD, x[i] + y[i]);
        EACH(PRT_SUB, x[i] - y[i]);
        EACH(PRT_MUL, x[i] * y[i]);
        EACH(PRT_DIV, quotient(x[i], y[i], is_signed));
        EACH(PRT_POW, power(x[i], is_signed, y[i], y_is_signed));
        EACH(PRT_MOD, floored_rest(x[i], y[i], is_signed));
        EACH(PRT_FMOD, truncated_rest(x[i], y[i], is_signed));
        EACH(PRT_MAXIMUM, is_less(x[i], y[i], is_signed) ? y[i] : x[i]);
        EACH(PRT_MINIMUM, is_less(y[i], x[i], is_signed) ? y[i] : x[i]);
        EACH(PRT_PRELU, is_less(x[i], 0, is_signed) ? x[i] * y[i] : x[i]);
        EACH(PRT_BITWISE_AND, x[i] & y[i]);
        EACH(PRT_BITWISE_OR, x[i] | y[i]);
        EACH(PRT_BITWISE_XOR, x[i] ^ y[i]);
        EACH(PRT_SHIFT_LEFT, y[i] < 64 ? x[i] << y[i] : 0);
        EACH(PRT_SHIFT_RIGHT, shift_right(x[i], y[i], is_signed));
        EACH(PRT_EQUAL, x[i] == y[i]);
        EACH(PRT_LESS, is_less(x[i], y[i], is_signed));
        EACH(PRT_LESS_OR_EQUAL, !is_less(y[i], x[i], is_signed));
        EACH(PRT_GREATER, is_less(y[i], x[i], is_signed));
        EACH(PRT_GREATER_OR_EQUAL, !is_less(x[i], y[i], is_signed));
    default:
        return;
    }
}

void prt_apply_integer_function(prt_elementwise_function function, prt_type x_type, prt_type y_type, size_t count,
                                int64_t *x, const int64_t *y)
{
    apply_wrapping(function, prt_type_in(x_type, PRT_SIGNED_TYPES), prt_type_in(y_type, PRT_SIGNED_TYPES), count,
                   (uint64_t *)x, (const uint64_t *)y);
}
