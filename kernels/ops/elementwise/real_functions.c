/* The definitions of the elementwise functions on real numbers. */
#include <math.h>

#include "kernels/ops/elementwise/functions.h"

static double clip(double x, double low, double high)
{
    const double raised = x < low ? low : x;

    return raised > high ? high : raised;
}

/* Zeros and NaN stay as they are. */
static double sign(double x)
{
    if (x > 0)
        return 1;
    return x < 0 ? -1 : x;
}

static double shrink(double x, double threshold, double bias)
{
    if (x < -threshold)
        return x + bias;
    return x > threshold ? x - bias : 0;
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
        PRT_CASE(PRT_ABS, fabs(x[i]));
        PRT_CASE(PRT_NEG, -x[i]);
        PRT_CASE(PRT_SIGN, sign(x[i]));
        PRT_CASE(PRT_CEIL, ceil(x[i]));
        PRT_CASE(PRT_FLOOR, floor(x[i]));
        PRT_CASE(PRT_ROUND, nearbyint(x[i]));
        PRT_CASE(PRT_RECIPROCAL, 1 / x[i]);
        PRT_CASE(PRT_SQRT, sqrt(x[i]));
        PRT_CASE(PRT_EXP, exp(x[i]));
        PRT_CASE(PRT_EXPM1, expm1(x[i]));
        PRT_CASE(PRT_LOG, log(x[i]));
        PRT_CASE(PRT_LOG1P, log1p(x[i]));
        PRT_CASE(PRT_ERF, erf(x[i]));
        PRT_CASE(PRT_SIN, sin(x[i]));
        PRT_CASE(PRT_COS, cos(x[i]));
        PRT_CASE(PRT_TAN, tan(x[i]));
        PRT_CASE(PRT_ASIN, asin(x[i]));
        PRT_CASE(PRT_ACOS, acos(x[i]));
        PRT_CASE(PRT_ATAN, atan(x[i]));
        PRT_CASE(PRT_SINH, sinh(x[i]));
        PRT_CASE(PRT_COSH, cosh(x[i]));
        PRT_CASE(PRT_TANH, tanh(x[i]));
        PRT_CASE(PRT_ASINH, asinh(x[i]));
        PRT_CASE(PRT_ACOSH, acosh(x[i]));
        PRT_CASE(PRT_ATANH, atanh(x[i]));
        PRT_CASE(PRT_RELU, x[i] < 0 ? 0 : x[i]);
        PRT_CASE(PRT_CLIP, clip(x[i], alpha, beta));
        PRT_CASE(PRT_LEAKY_RELU, x[i] < 0 ? alpha * x[i] : x[i]);
        PRT_CASE(PRT_THRESHOLDED_RELU, x[i] > alpha ? x[i] : 0);
        PRT_CASE(PRT_ELU, x[i] < 0 ? alpha * expm1(x[i]) : x[i]);
        PRT_CASE(PRT_SELU, beta * (x[i] < 0 ? alpha * expm1(x[i]) : x[i]));
        PRT_CASE(PRT_CELU, x[i] < 0 ? alpha * expm1(x[i] / alpha) : x[i]);
        PRT_CASE(PRT_SIGMOID, sigmoid(x[i]));
        PRT_CASE(PRT_HARD_SIGMOID, clip(alpha * x[i] + beta, 0, 1));
        PRT_CASE(PRT_HARD_SWISH, x[i] * clip(alpha * x[i] + beta, 0, 1));
        PRT_CASE(PRT_SWISH, x[i] * sigmoid(alpha * x[i]));
        PRT_CASE(PRT_GELU, gelu(x[i]));
        PRT_CASE(PRT_GELU_TANH, gelu_tanh(x[i]));
        PRT_CASE(PRT_SOFTPLUS, softplus(x[i]));
        PRT_CASE(PRT_SOFTSIGN, x[i] / (1 + fabs(x[i])));
        PRT_CASE(PRT_MISH, x[i] * tanh(softplus(x[i])));
        PRT_CASE(PRT_SHRINK, shrink(x[i], alpha, beta));
        PRT_CASE(PRT_AFFINE, alpha * x[i] + beta);
        PRT_CASE(PRT_SCALED_TANH, alpha * tanh(beta * x[i]));
        PRT_CASE(PRT_PARAMETRIC_SOFTPLUS, alpha * softplus(beta * x[i]));
        PRT_CASE(PRT_NOT, x[i] == 0);
        PRT_CASE(PRT_IS_NAN, isnan(x[i]) != 0);
        PRT_CASE(PRT_IS_INF, (x[i] == INFINITY && alpha != 0) || (x[i] == -INFINITY && beta != 0));
    default:
        return;
    }
}

static void apply_binary(prt_elementwise_function function, double alpha, size_t count, double *x, const double *y)
{
    switch (function) {
        PRT_CASE(PRT_ADD, x[i] + y[i]);
        PRT_CASE(PRT_SUB, x[i] - y[i]);
        PRT_CASE(PRT_MUL, x[i] * y[i]);
        PRT_CASE(PRT_DIV, x[i] / y[i]);
        PRT_CASE(PRT_POW, y[i] == 2 ? x[i] * x[i] : pow(x[i], y[i]));
        PRT_CASE(PRT_MOD, floored_remainder(x[i], y[i]));
        PRT_CASE(PRT_FMOD, fmod(x[i], y[i]));
        PRT_CASE(PRT_MAXIMUM, y[i] > x[i] || isnan(y[i]) ? y[i] : x[i]);
        PRT_CASE(PRT_MINIMUM, y[i] < x[i] || isnan(y[i]) ? y[i] : x[i]);
        PRT_CASE(PRT_MEAN, (x[i] + y[i]) / 2);
        PRT_CASE(PRT_PRELU, x[i] < 0 ? x[i] * y[i] : x[i]);
        PRT_CASE(PRT_BIAS_GELU, gelu(x[i] + y[i]));
        PRT_CASE(PRT_BIAS_GELU_TANH, gelu_tanh(x[i] + y[i]));
        PRT_CASE(PRT_SWIGLU, x[i] * sigmoid(alpha * x[i]) * y[i]);
        PRT_CASE(PRT_GEGLU, gelu(x[i]) * y[i]);
        PRT_CASE(PRT_GEGLU_TANH, gelu_tanh(x[i]) * y[i]);
        PRT_CASE(PRT_AND, x[i] != 0 && y[i] != 0);
        PRT_CASE(PRT_OR, x[i] != 0 || y[i] != 0);
        PRT_CASE(PRT_XOR, (x[i] != 0) != (y[i] != 0));
        PRT_CASE(PRT_EQUAL, x[i] == y[i]);
        PRT_CASE(PRT_LESS, x[i] < y[i]);
        PRT_CASE(PRT_LESS_OR_EQUAL, x[i] <= y[i]);
        PRT_CASE(PRT_GREATER, x[i] > y[i]);
        PRT_CASE(PRT_GREATER_OR_EQUAL, x[i] >= y[i]);
    default:
        return;
    }
}

void prt_apply_function(prt_elementwise_function function, double alpha, double beta, size_t count, double *x,
                        const double *y)
{
    PRT_ASSERT(function != PRT_WHERE && prt_function_types(function) != PRT_INTEGER_TYPES);
    if (prt_function_arity(function) == 1)
        apply_unary(function, alpha, beta, count, x);
    else
        apply_binary(function, alpha, count, x, y);
}
