/* Transcendental functions of vectors. Each keeps NaN and takes its limit at the infinities. The polynomials are
 * minimax fits, with a relative error of a few units in the last place unless stated. */
#ifndef PRT_KERNELS_SIMD_MICRO_VECTOR_MATH_H
#define PRT_KERNELS_SIMD_MICRO_VECTOR_MATH_H

#include "kernels/simd/micro/vector.h"

#include <math.h>

/* Adding this rounds a small number to an integer, and leaves that integer plus 127 in the lowest bits. */
#define ROUNDER (0x1.8p23F + 127)

#define POLYNOMIAL(x, ...) \
    vector_polynomial(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

/* The constant term comes first. */
INLINE vector vector_polynomial(vector x, const float *coefficients, size_t count)
{
    vector result = vector_splat(coefficients[count - 1]);

    UNROLL
    for (size_t index = 2; index <= count; index++)
        result = vector_fma(result, x, vector_splat(coefficients[count - index]));
    return result;
}

/* 2^n, given n + ROUNDER for n in [-127, 128]: zero at the one end and infinity at the other. */
INLINE vector vector_power_of_two(vector rounded)
{
    return (vector)((vector_bits)rounded << 23);
}

/* Splits exp(x) into 2^n (1 + result), and gives n + ROUNDER. */
INLINE vector vector_exp_fraction(vector x, vector *rounded)
{
    *rounded = vector_fma(x, vector_splat(1.44269504F), vector_splat(ROUNDER));

    const vector n = *rounded - ROUNDER;
    const vector rest = vector_fma(n, vector_splat(2.12194440e-4F), vector_fma(n, vector_splat(-0.693359375F), x));

    return rest * POLYNOMIAL(rest, 1, 0.499992313F, 0.166671146F, 0.0418901815F, 0.00831253867F);
}

/* For x up to 88. Results below the normal range may become zero. */
INLINE vector vector_exp_bounded(vector x)
{
    vector rounded;
    const vector fraction = vector_exp_fraction(vector_at_least(x, vector_splat(-88)), &rounded);
    const vector scale = vector_power_of_two(rounded);

    return vector_fma(fraction, scale, scale);
}

/* A polynomial is one long chain of latencies, and the processor does not look far enough ahead to overlap many. The
 * functions that take a `count` of up to this many vectors alternate between their chains. */
enum { INTERLEAVED = 4 };

#define EACH_VECTOR(count) \
    UNROLL                 \
    for (size_t each = 0; each < (count); each++)

#define POLYNOMIALS(x, results, count, ...)                             \
    vector_polynomials(x, results, count, (const float[]){__VA_ARGS__}, \
                       sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

INLINE void vector_polynomials(const vector *x, vector *results, size_t count, const float *coefficients, size_t terms)
{
    EACH_VECTOR(count)
    results[each] = vector_splat(coefficients[terms - 1]);
    UNROLL
    for (size_t index = 2; index <= terms; index++) {
        EACH_VECTOR(count)
        results[each] = vector_fma(results[each], x[each], vector_splat(coefficients[terms - index]));
    }
}

/* Replaces each x by 2^x, for x up to 127. Results below the normal range may become zero. */
INLINE void vectors_exp2_bounded(vector *x, size_t count)
{
    vector rounded[INTERLEAVED], rest[INTERLEAVED];

    EACH_VECTOR(count)
    {
        const vector bounded = vector_at_least(x[each], vector_splat(-127));

        rounded[each] = bounded + ROUNDER;
        rest[each] = bounded - (rounded[each] - ROUNDER);
    }
    POLYNOMIALS(rest, x, count, 1, 0.693146978F, 0.24022242F, 0.0555073377F, 0.0096715204F, 0.00132647461F);
    EACH_VECTOR(count)
    x[each] *= vector_power_of_two(rounded[each]);
}

/* exp(x) - 1, for x up to 88. */
INLINE vector vector_expm1_bounded(vector x)
{
    vector rounded;
    const vector fraction = vector_exp_fraction(vector_at_least(x, vector_splat(-88)), &rounded);
    const vector scale = vector_power_of_two(rounded);

    return vector_fma(fraction, scale, scale - 1);
}

/* Scales in two halves, to reach the subnormal and the largest results. */
INLINE vector vector_exp(vector x)
{
    vector rounded;
    const vector fraction = vector_exp_fraction(vector_clamp(x, vector_splat(-105), vector_splat(89)), &rounded);
    const vector half = (rounded - ROUNDER) * 0.5F + ROUNDER;

    return (fraction + 1) * vector_power_of_two(half) * vector_power_of_two(rounded - half + ROUNDER);
}

/* 1 + exp(-x), which is infinite from x = -88.4 down. */
INLINE vector vector_sigmoid_divisor(vector x)
{
    vector rounded;
    const vector fraction = vector_exp_fraction(vector_clamp(-x, vector_splat(-87), vector_splat(89)), &rounded);

    return vector_fma(fraction + 1, vector_power_of_two(rounded), vector_splat(1));
}

/* A result below the normal range becomes zero, which is much quicker to compute. */
INLINE vector vector_sigmoid(vector x)
{
    return 1 / vector_select(x < -87.3F, vector_splat(INFINITY), vector_sigmoid_divisor(x));
}

INLINE vector vector_tanh(vector x)
{
    const vector less_one = vector_expm1_bounded(vector_at_most(x + x, vector_splat(20)));

    return less_one / (less_one + 2);
}

/* log((1 + s) / (1 - s)), for s up to 1/3 in magnitude. */
INLINE vector vector_log_ratio(vector s)
{
    return s * POLYNOMIAL(s * s, 2, 2 / 3.0F, 2 / 5.0F, 2 / 7.0F, 2 / 9.0F, 2 / 11.0F, 2 / 13.0F);
}

INLINE vector vector_log(vector x)
{
    enum { ROOT_OF_HALF = 0x3f3504f3 };
    const vector_int is_small = x < 0x1p-126F;
    const vector_bits bits = (vector_bits)vector_select(is_small, x * 0x1p23F, x) - ROOT_OF_HALF;
    const vector exponent = __builtin_convertvector(((vector_int)bits >> 23) - (is_small & 23), vector);
    const vector mantissa = (vector)((bits & 0x7fffff) + ROOT_OF_HALF);
    const vector result =
        vector_fma(exponent, vector_splat(0.693147181F), vector_log_ratio((mantissa - 1) / (mantissa + 1)));
    const vector special = vector_select(x == 0, vector_splat(-INFINITY), vector_splat(NAN));

    return vector_select(x > 0, vector_select(x == INFINITY, x, result), special);
}

INLINE vector vector_softplus(vector x)
{
    const vector small = vector_exp_bounded(-vector_abs(x));

    return vector_at_least(x, vector_zero()) + vector_log_ratio(small / (small + 2));
}

/* The normal distribution's tail beyond t >= 0, as a power of two. The absolute error is below 1e-7, also times t. */
INLINE void vectors_normal_tail(const vector *t, vector *tails, size_t count)
{
    POLYNOMIALS(t, tails, count, -1, -1.15110885F, -0.459167201F, -0.0526434198F, 0.00730162315F, -3.33870784e-4F,
                -1.00289154e-4F, 2.06806497e-5F, -1.24374203e-6F);
    vectors_exp2_bounded(tails, count);
}

INLINE vector vector_normal_tail(vector t)
{
    vector tail;

    vectors_normal_tail(&t, &tail, 1);
    return tail;
}

INLINE void vectors_gelu(vector *x, size_t count)
{
    vector sizes[INTERLEAVED], tails[INTERLEAVED];

    EACH_VECTOR(count)
    sizes[each] = vector_abs(x[each]);
    vectors_normal_tail(sizes, tails, count);
    EACH_VECTOR(count)
    x[each] *= vector_select(x[each] < 0, tails[each], 1 - tails[each]);
}

INLINE vector vector_gelu(vector x)
{
    vectors_gelu(&x, 1);
    return x;
}

INLINE vector vector_gelu_tanh(vector x)
{
    return x / vector_sigmoid_divisor(x * POLYNOMIAL(x * x, 1.59576912F, 0.0713548163F));
}

INLINE vector vector_erf(vector x)
{
    const vector size = vector_abs(x);
    const vector near = x * POLYNOMIAL(x * x, 1.12837902F, -0.376107335F, 0.112456226F, -0.0243891098F);

    return vector_select(size < 0.5F, near, vector_with_sign(1 - 2 * vector_normal_tail(size * 1.41421356F), x));
}

/* How far vector_sine_bounded holds. Without a fused multiply-add, the parts of pi must be short to multiply exactly.
 */
#if defined(PRT_SIMD_AVX512) || defined(PRT_SIMD_AVX2) || defined(PRT_SIMD_NEON)
#define MAX_ANGLE 0x1p18F
#else
#define MAX_ANGLE 0x1p12F
#endif

/* x - n pi, where n is the nearest multiple of 1/2 or of 1. */
INLINE vector vector_less_turns(vector x, vector n)
{
    const vector rest =
        vector_fma(n, vector_splat(-9.67502593994140625e-4F), vector_fma(n, vector_splat(-3.140625F), x));

    return vector_fma(n, vector_splat(-1.509957990978376432e-7F), rest);
}

/* sin(x + turns pi), where `turns` is 0 or 1/2, for x below MAX_ANGLE in magnitude. The absolute error is below 2e-7.
 */
INLINE vector vector_sine_bounded(vector x, float turns)
{
    const vector rounded = vector_fma(x, vector_splat(0.318309886F), vector_splat(turns)) + 0x1.8p23F;
    const vector rest = vector_less_turns(x, rounded - 0x1.8p23F - turns);
    const vector sine =
        rest * POLYNOMIAL(rest * rest, 1, -1 / 6.0F, 1 / 120.0F, -1 / 5040.0F, 1 / 362880.0F, -1 / 39916800.0F);

    return (vector)((vector_bits)sine ^ (vector_bits)rounded << 31);
}

/* The angle in [0, pi/2] whose tangent is opposite / adjacent, for two lengths that are not both 0 or both infinite.
 * Measuring it from the nearest of 0, pi/4 and pi/2 leaves a tangent below 0.42, for Taylor's series. */
INLINE vector vector_acute_angle(vector opposite, vector adjacent)
{
    const vector_int is_low = opposite <= 0.41421356F * adjacent, is_high = 0.41421356F * opposite > adjacent;
    const vector base = vector_select(is_high, vector_splat(1.57079633F), vector_splat(0.785398163F));
    const vector top = vector_select(is_high, -adjacent, opposite - adjacent);
    const vector bottom = vector_select(is_high, opposite, opposite + adjacent);
    const vector t = vector_select(is_low, opposite, top) / vector_select(is_low, adjacent, bottom);
    const vector series =
        POLYNOMIAL(t * t, 1, -1 / 3.0F, 1 / 5.0F, -1 / 7.0F, 1 / 9.0F, -1 / 11.0F, 1 / 13.0F, -1 / 15.0F);

    return vector_fma(t, series, vector_select(is_low, vector_zero(), base));
}

/* To the nearest integer, ties to even. */
INLINE vector vector_round(vector x)
{
    const vector size = vector_abs(x);

    return vector_select(size < 0x1p23F, vector_with_sign(size + 0x1p23F - 0x1p23F, x), x);
}

INLINE vector vector_floor(vector x)
{
    const vector nearest = vector_round(x);

    return vector_select(nearest > x, nearest - 1, nearest);
}

#endif
