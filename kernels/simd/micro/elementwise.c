/* The float32 elementwise micro-kernels: one loop over a matrix, compiled with each formula inside it. */
#include "kernels/simd/elementwise.h"
#include "built_families.h"
#include "kernels/simd/micro/vector_math.h"
#include "runtime/interface/family.h"

typedef vector formula(vector x, vector y, vector alpha, vector beta);

/* Where the next vectors of an operand's row are: `step` floats apart, in the operand or in a copy. */
typedef struct run {
    const float *data;
    size_t step;
} run;

/* The floats of a strided operand that are copied at a time. */
enum { GATHERED = 16 * LANES };

static __attribute__((noinline)) run gather(const float *source, ptrdiff_t stride, size_t count, float *copy)
{
    for (size_t index = 0; index < count; index++, source += stride)
        copy[index] = *source;
    return (run){copy, LANES};
}

INLINE run begin_run(prt_matrix operand, size_t row, size_t column, size_t count, float *copy)
{
    const float *source = prt_matrix_at(operand, row, column).data;

    if (__builtin_expect(operand.column_stride == 1, 1))
        return (run){source, LANES};
    if (__builtin_expect(operand.column_stride != 0, 0))
        return gather(source, operand.column_stride, count, copy);
    vector_store(copy, vector_splat(*source));
    return (run){copy, 0};
}

INLINE void apply_formula(const prt_elementwise_args *restrict args, formula *function, bool reads_y)
{
    const vector alpha = vector_splat(args->alpha), beta = vector_splat(args->beta);
    const bool gathers = (size_t)args->x.column_stride > 1 || (reads_y && (size_t)args->y.column_stride > 1);
    const size_t columns = args->target.columns, piece = gathers ? GATHERED : columns;
    float x_copy[GATHERED], y_copy[GATHERED];

    for (size_t column = 0; column < columns; column += piece) {
        const size_t count = PRT_MIN(columns - column, piece);

        for (size_t row = 0; row < args->target.rows; row++) {
            run x = begin_run(args->x, row, column, count, x_copy);
            run y = reads_y ? begin_run(args->y, row, column, count, y_copy) : x;
            float *target = args->target.data + (ptrdiff_t)row * args->target.row_stride + column;

            for (size_t left = count;; left -= LANES, x.data += x.step, y.data += y.step, target += LANES) {
                const vector result = function(vector_load_front(x.data, left),
                                               reads_y ? vector_load_front(y.data, left) : alpha, alpha, beta);

                if (__builtin_expect(left < LANES, 0)) {
                    vector_store_part(target, result, left);
                    break;
                }
                vector_store(target, result);
                if (left == LANES)
                    break;
            }
        }
    }
}

#define KERNEL(name, reads_y, expression)                                  \
    INLINE vector name##_of(vector x, vector y, vector alpha, vector beta) \
    {                                                                      \
        (void)y, (void)alpha, (void)beta;                                  \
        return expression;                                                 \
    }                                                                      \
    static void f32_v##name(const prt_elementwise_args *args)              \
    {                                                                      \
        apply_formula(args, name##_of, reads_y);                           \
    }
#define UNARY(name, expression) KERNEL(name, false, expression)
#define BINARY(name, expression) KERNEL(name, true, expression)

/* The rarer functions share one loop, which calls their formula. That makes each a third of the size. */
static __attribute__((noinline)) void call_formula(const prt_elementwise_args *args, formula *function)
{
    apply_formula(args, function, false);
}

#define RARE_UNARY(name, expression)                                       \
    static vector name##_of(vector x, vector y, vector alpha, vector beta) \
    {                                                                      \
        (void)y, (void)alpha, (void)beta;                                  \
        return expression;                                                 \
    }                                                                      \
    static void f32_v##name(const prt_elementwise_args *args)              \
    {                                                                      \
        call_formula(args, name##_of);                                     \
    }

INLINE vector hard_sigmoid(vector x, vector alpha, vector beta)
{
    return vector_clamp(vector_fma(x, alpha, beta), vector_zero(), vector_splat(1));
}

/* x * tanh(log(1 + e)) with e = exp(x), written as one quotient. */
INLINE vector mish(vector x)
{
    const vector e = vector_exp_bounded(vector_at_most(x, vector_splat(20))), product = e * (e + 2);

    return x * (product / (product + 2));
}

/* From x = 88 on, rounding would lose the 1 anyway. A zero keeps its sign. */
INLINE vector exp_minus_one(vector x)
{
    return vector_select(x < 88, vector_select(x == 0, x, vector_expm1_bounded(x)), vector_exp(x));
}

/* 1 + x rounds, and the factor x / (sum - 1) corrects the logarithm for that. */
INLINE vector log_one_plus(vector x)
{
    const vector sum = 1 + x;

    return vector_select((sum == 1) | (x == INFINITY), x, vector_log(sum) * (x / (sum - 1)));
}

INLINE float scalar_function(prt_elementwise_function function, float x, float y)
{
    if (function == PRT_POW)
        return powf(x, y);
    return function == PRT_SIN ? sinf(x) : cosf(x);
}

/* The C library takes the lanes that `needs_libm` marks, for which the vector formula does not hold. */
static __attribute__((noinline)) vector recompute_lanes(vector result, vector_int needs_libm, vector x, vector y,
                                                        prt_elementwise_function function)
{
    for (size_t lane = 0; lane < LANES; lane++)
        if (needs_libm[lane])
            result[lane] = scalar_function(function, x[lane], y[lane]);
    return result;
}

INLINE vector with_fallback(vector result, vector_int needs_libm, vector x, vector y, prt_elementwise_function function)
{
    const bool is_any = vector_sum(__builtin_convertvector(needs_libm, vector)) != 0;

    return __builtin_expect(is_any, 0) ? recompute_lanes(result, needs_libm, x, y, function) : result;
}

/* With |x| = 2^e m, it is 2^(e y) m^y. The first exponent is exact in two parts, so only the second factor's error
 * grows with its logarithm. Extreme results go to the C library. */
INLINE vector power(vector x, vector y)
{
    enum { ROOT_OF_HALF = 0x3f3504f3, LOW_BITS = 0xfff };
    const vector size = vector_abs(x);
    const vector_bits bits = (vector_bits)size - ROOT_OF_HALF;
    const vector e = __builtin_convertvector((vector_int)bits >> 23, vector),
                 m = (vector)((bits & 0x7fffff) + ROOT_OF_HALF);
    const vector high = (vector)((vector_int)y & ~LOW_BITS), rounded = e * high + ROUNDER;
    const vector fraction = e * high - (rounded - ROUNDER) + e * (y - high);
    const vector logarithm = vector_fma(y, vector_log_ratio((m - 1) / (m + 1)), fraction * 0.693147181F);
    const vector_int is_ordinary =
        (size >= 0x1p-126F) & (size < INFINITY) & (vector_abs(e * y) < 100) & (vector_abs(logarithm) < 16);

    /* A negative number has whole powers only, and the odd ones are negative. */
    const vector whole = y + 0x1.8p23F;
    const vector_int is_real = (x > 0) | ((whole - 0x1.8p23F == y) & (vector_abs(y) < 0x1p22F));
    const vector sign = (vector)((vector_bits)x & (vector_bits)whole << 31);
    const vector result = vector_with_sign(vector_exp_bounded(logarithm) * vector_power_of_two(rounded), sign);
    const vector_int vanishes = (x == 0) & (y > 0) & ((vector_int)x == 0);

    return with_fallback(vector_select(vanishes, x, result), ~((is_ordinary & is_real) | vanishes), x, y, PRT_POW);
}

INLINE vector other_side(vector x)
{
    return vector_sqrt((1 - x) * (1 + x));
}

INLINE vector arc_cosine(vector x)
{
    const vector angle = vector_acute_angle(other_side(x), vector_abs(x));

    return vector_select(x < 0, 3.14159265F - angle, angle);
}

/* log(1 + near), or for an x past 2^12, whose square might overflow, log(2x). */
INLINE vector inverse_hyperbolic(vector x, vector near)
{
    const vector_int is_large = x > 0x1p12F;
    const vector logarithm = log_one_plus(vector_select(is_large, x - 1, near));

    return vector_select(is_large, logarithm + 0.693147181F, logarithm);
}

INLINE vector inverse_cosh(vector x)
{
    return vector_select(x < 1, vector_splat(NAN), inverse_hyperbolic(x, x - 1 + vector_sqrt((x - 1) * (x + 1))));
}

INLINE vector inverse_sinh(vector x)
{
    const vector size = vector_abs(x);

    return vector_with_sign(inverse_hyperbolic(size, size + x * x / (1 + vector_sqrt(1 + x * x))), x);
}

INLINE vector shrink(vector x, vector threshold, vector bias)
{
    return vector_select(x < -threshold, x + bias, vector_select(x > threshold, x - bias, vector_zero()));
}

RARE_UNARY(atan, vector_with_sign(vector_acute_angle(vector_abs(x), vector_splat(1)), x))
RARE_UNARY(asin, vector_with_sign(vector_acute_angle(vector_abs(x), other_side(x)), x))
RARE_UNARY(acos, arc_cosine(x))
RARE_UNARY(asinh, inverse_sinh(x))
RARE_UNARY(acosh, inverse_cosh(x))
RARE_UNARY(sign, vector_select(vector_abs(x) > 0, vector_with_sign(vector_splat(1), x), x))
RARE_UNARY(softsign, x / (1 + vector_abs(x)))
RARE_UNARY(thresholded_relu, vector_select(x > alpha, x, vector_zero()))
RARE_UNARY(celu, vector_select(x < 0, (alpha * exp_minus_one(x / alpha)), x))
RARE_UNARY(shrink, shrink(x, alpha, beta))
UNARY(sin, with_fallback(vector_sine_bounded(x, 0), vector_abs(x) >= MAX_ANGLE, x, x, PRT_SIN))
UNARY(cos, with_fallback(vector_sine_bounded(x, 0.5F), vector_abs(x) >= MAX_ANGLE, x, x, PRT_COS))
BINARY(pow, power(x, y))
UNARY(identity, x)
UNARY(abs, vector_abs(x))
UNARY(neg, -x)
UNARY(floor, vector_floor(x))
RARE_UNARY(ceil, -vector_floor(-x))
RARE_UNARY(round, vector_round(x))
UNARY(reciprocal, 1 / x)
UNARY(sqrt, vector_sqrt(x))
UNARY(exp, vector_exp(x))
RARE_UNARY(expm1, exp_minus_one(x))
UNARY(log, vector_log(x))
RARE_UNARY(log1p, log_one_plus(x))
UNARY(erf, vector_erf(x))
UNARY(tanh, vector_tanh(x))
UNARY(clip, vector_clamp(x, alpha, beta))
UNARY(leaky_relu, vector_select(x < 0, (alpha * x), x))
UNARY(selu, (beta * vector_select(x < 0, alpha *vector_expm1_bounded(x), x)))
UNARY(sigmoid, vector_sigmoid(x))
UNARY(hard_sigmoid, hard_sigmoid(x, alpha, beta))
UNARY(hard_swish, (x * hard_sigmoid(x, alpha, beta)))
UNARY(swish, (x / vector_sigmoid_divisor(alpha * x)))
UNARY(gelu, vector_gelu(x))
UNARY(gelu_tanh, vector_gelu_tanh(x))
UNARY(softplus, vector_softplus(x))
UNARY(mish, mish(x))
UNARY(affine, vector_fma(x, alpha, beta))
RARE_UNARY(scaled_tanh, (alpha * vector_tanh(beta * x)))
RARE_UNARY(parametric_softplus, (alpha * vector_softplus(beta * x)))
UNARY(square, (x * x))
UNARY(cube, (x * x * x))
BINARY(add, x + y)
BINARY(sub, x - y)
BINARY(mul, (x * y))
BINARY(div, x / y)
BINARY(maximum, vector_max(x, y))
BINARY(minimum, vector_min(x, y))
BINARY(prelu, vector_select(x < 0, (x * y), x))
BINARY(swiglu, (x / vector_sigmoid_divisor(alpha * x) * y))
BINARY(geglu, (vector_gelu(x) * y))
BINARY(geglu_tanh, (vector_gelu_tanh(x) * y))

/* The first INTERLEAVED rows, side by side. */
static void gelu_of_rows(const prt_elementwise_args *restrict args)
{
    for (size_t column = 0; column < args->target.columns; column += LANES) {
        const size_t count = PRT_MIN(args->target.columns - column, LANES);
        vector values[INTERLEAVED];

        vector_load_column(args->x.data + column, args->x.row_stride, values, INTERLEAVED, count);
        vectors_gelu(values, INTERLEAVED);
        vector_store_column(args->target.data + column, args->target.row_stride, values, INTERLEAVED, count);
    }
}

/* GELU follows the widest GEMMs of a transformer, so it has a loop of its own. A single row is cut into several. */
static void f32_vgelu_interleaved(const prt_elementwise_args *args)
{
    const size_t part = args->target.columns / (INTERLEAVED * LANES) * LANES;
    prt_elementwise_args rest = *args;

    if (args->x.column_stride == 1 && args->target.rows == 1) {
        rest.target = prt_contiguous_matrix(args->target.data, INTERLEAVED, part);
        rest.x.row_stride = (ptrdiff_t)part;
        gelu_of_rows(&rest);
        rest.target = prt_submatrix(args->target, 0, 1, INTERLEAVED * part, args->target.columns - INTERLEAVED * part);
        rest.x.data += INTERLEAVED * part;
    }
    while (rest.x.column_stride == 1 && rest.target.rows >= INTERLEAVED) {
        gelu_of_rows(&rest);
        rest.target = prt_submatrix(rest.target, INTERLEAVED, rest.target.rows - INTERLEAVED, 0, rest.target.columns);
        rest.x = prt_matrix_at(rest.x, INTERLEAVED, 0);
    }
    f32_vgelu(&rest);
}

/* For a function that only a node of its own asks for, so that OPS_FROM can leave it out. */
#define IF_BUILT(function, kernel) [function] = PRT_BUILDS_FUNCTION(function) ? (kernel) : NULL

/* For one that the gates of a recurrent layer, or another function, may ask for too. */
#define IF_BUILT_OR(function, condition, kernel) \
    [function] = PRT_BUILDS_FUNCTION(function) || (condition) ? (kernel) : NULL
#define BUILDS_GATES (PRT_BUILT_FAMILIES >> PRT_FAMILY_RECURRENT & 1)

const prt_elementwise_kernels PRT_SIMD_TABLE(prt_elementwise_kernels_for) = {
    .functions =
        {
            [PRT_IDENTITY] = f32_videntity,
            IF_BUILT(PRT_ABS, f32_vabs),
            IF_BUILT(PRT_NEG, f32_vneg),
            IF_BUILT(PRT_FLOOR, f32_vfloor),
            IF_BUILT(PRT_CEIL, f32_vceil),
            IF_BUILT_OR(PRT_ROUND, BUILDS_GATES, f32_vround),
            [PRT_RECIPROCAL] = f32_vreciprocal,
            [PRT_SQRT] = f32_vsqrt,
            IF_BUILT(PRT_EXP, f32_vexp),
            IF_BUILT(PRT_EXPM1, f32_vexpm1),
            IF_BUILT(PRT_LOG, f32_vlog),
            IF_BUILT(PRT_LOG1P, f32_vlog1p),
            IF_BUILT(PRT_SIN, f32_vsin),
            IF_BUILT(PRT_COS, f32_vcos),
            IF_BUILT(PRT_ATAN, f32_vatan),
            IF_BUILT(PRT_ASIN, f32_vasin),
            IF_BUILT(PRT_ACOS, f32_vacos),
            IF_BUILT(PRT_ASINH, f32_vasinh),
            IF_BUILT(PRT_ACOSH, f32_vacosh),
            IF_BUILT(PRT_SIGN, f32_vsign),
            IF_BUILT_OR(PRT_SOFTSIGN, BUILDS_GATES, f32_vsoftsign),
            IF_BUILT_OR(PRT_THRESHOLDED_RELU, BUILDS_GATES, f32_vthresholded_relu),
            IF_BUILT(PRT_CELU, f32_vcelu),
            IF_BUILT(PRT_SHRINK, f32_vshrink),
            IF_BUILT(PRT_POW, f32_vpow),
            IF_BUILT(PRT_ERF, f32_verf),
            IF_BUILT_OR(PRT_TANH, BUILDS_GATES, f32_vtanh),
            [PRT_CLIP] = f32_vclip,
            IF_BUILT_OR(PRT_LEAKY_RELU, BUILDS_GATES, f32_vleaky_relu),
            IF_BUILT_OR(PRT_SELU, BUILDS_GATES || PRT_BUILDS_FUNCTION(PRT_ELU), f32_vselu),
            IF_BUILT_OR(PRT_SIGMOID, BUILDS_GATES, f32_vsigmoid),
            IF_BUILT_OR(PRT_HARD_SIGMOID, BUILDS_GATES, f32_vhard_sigmoid),
            IF_BUILT(PRT_HARD_SWISH, f32_vhard_swish),
            IF_BUILT(PRT_SWISH, f32_vswish),
            IF_BUILT_OR(PRT_GELU, PRT_BUILDS_FUNCTION(PRT_BIAS_GELU), f32_vgelu_interleaved),
            IF_BUILT_OR(PRT_GELU_TANH, PRT_BUILDS_FUNCTION(PRT_BIAS_GELU_TANH), f32_vgelu_tanh),
            IF_BUILT_OR(PRT_SOFTPLUS, BUILDS_GATES, f32_vsoftplus),
            IF_BUILT(PRT_MISH, f32_vmish),
            [PRT_AFFINE] = f32_vaffine,
            IF_BUILT_OR(PRT_SCALED_TANH, BUILDS_GATES, f32_vscaled_tanh),
            IF_BUILT(PRT_PARAMETRIC_SOFTPLUS, f32_vparametric_softplus),
            [PRT_ADD] = f32_vadd,
            [PRT_SUB] = f32_vsub,
            [PRT_MUL] = f32_vmul,
            [PRT_DIV] = f32_vdiv,
            IF_BUILT(PRT_MAXIMUM, f32_vmaximum),
            IF_BUILT(PRT_MINIMUM, f32_vminimum),
            IF_BUILT(PRT_PRELU, f32_vprelu),
            IF_BUILT(PRT_SWIGLU, f32_vswiglu),
            IF_BUILT(PRT_GEGLU, f32_vgeglu),
            IF_BUILT(PRT_GEGLU_TANH, f32_vgeglu_tanh),
        },
    .square = PRT_BUILDS_FUNCTION(PRT_POW) ? f32_vsquare : NULL,
    .cube = PRT_BUILDS_FUNCTION(PRT_POW) ? f32_vcube : NULL,
};
