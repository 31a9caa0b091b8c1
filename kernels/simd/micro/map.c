#include "kernels/simd/map.h"
#include "built_families.h"
#include "kernels/simd/micro/functions.h"

typedef vector formula(vector x, vector y, vector alpha, vector beta);

/* Where the next vectors of an operand's row are: `step` floats apart, in the operand or in a copy. */
typedef struct run {
    const float *data;
    size_t step;
} run;

enum { GATHERED = 16 * LANES };

static __attribute__((noinline)) run gather(const float *source, ptrdiff_t stride, size_t count, float *copy)
{

    for (size_t index = 0; index < count; index++, source += stride)
        copy[index] = *source;
    return (run){copy, LANES};
}

INLINE run begin_run(prt_matrix operand, size_t row, size_t column, size_t count, float *copy)
{
    const float *source = prt_matrix_from(operand, row, column).data;

    if (__builtin_expect(operand.column_stride == 1, 1))
        return (run){source, LANES};
    if (__builtin_expect(operand.column_stride != 0, 0))
        return gather(source, operand.column_stride, count, copy);
    vector_store(copy, vector_splat(*source));
    return (run){copy, 0};
}

INLINE void map(const prt_map_job *restrict job, formula *function, bool reads_y)
{
    const vector alpha = vector_splat(job->alpha), beta = vector_splat(job->beta);
    const bool gathers = (size_t)job->x.column_stride > 1 || (reads_y && (size_t)job->y.column_stride > 1);
    const size_t columns = job->target.columns, piece = gathers ? GATHERED : columns;
    float x_copy[GATHERED], y_copy[GATHERED];

    for (size_t column = 0; column < columns; column += piece) {
        const size_t count = PRT_MIN(columns - column, piece);

        for (size_t row = 0; row < job->target.rows; row++) {
            run x = begin_run(job->x, row, column, count, x_copy);
            run y = reads_y ? begin_run(job->y, row, column, count, y_copy) : x;
            float *target = job->target.data + (ptrdiff_t)row * job->target.row_stride + column;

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
    static void map_##name(const prt_map_job *job)                         \
    {                                                                      \
        map(job, name##_of, reads_y);                                      \
    }
#define UNARY(name, expression) KERNEL(name, false, expression)
#define BINARY(name, expression) KERNEL(name, true, expression)

INLINE vector ramp(vector x, vector alpha, vector beta)
{
    return vector_clamp(vector_fma(x, alpha, beta), vector_zero(), vector_splat(1));
}

/* x tanh(log(1 + e)) with e = exp(x), as one quotient. */
INLINE vector mish(vector x)
{
    const vector e = vector_exp_bounded(vector_at_most(x, vector_splat(20))), product = e * (e + 2);

    return x * (product / (product + 2));
}

/* From 88 on the 1 is lost anyway. A zero keeps its sign. */
INLINE vector exp_minus_one(vector x)
{
    return vector_select(x < 88, vector_select(x == 0, x, vector_expm1_bounded(x)), vector_exp(x));
}

/* The quotient makes up for what rounding took from the sum. */
INLINE vector log_one_plus(vector x)
{
    const vector sum = 1 + x;

    return vector_select((sum == 1) | (x == INFINITY), x, vector_log(sum) * (x / (sum - 1)));
}

/* The C library takes the lanes that `is_hard` marks, for which the vector formula does not hold. */
static __attribute__((noinline)) vector mend_lanes(vector result, vector_int is_hard, vector x, vector y,
                                                   prt_elementwise_function function)
{
    for (size_t lane = 0; lane < LANES; lane++)
        if (is_hard[lane])
            result[lane] = function == PRT_POW   ? powf(x[lane], y[lane])
                           : function == PRT_SIN ? sinf(x[lane])
                                                 : cosf(x[lane]);
    return result;
}

INLINE vector mended(vector result, vector_int is_hard, vector x, vector y, prt_elementwise_function function)
{
    const bool is_any = vector_sum(__builtin_convertvector(is_hard, vector)) != 0;

    return __builtin_expect(is_any, 0) ? mend_lanes(result, is_hard, x, y, function) : result;
}

/* The error grows with the result's logarithm, so extreme results are hard too. */
INLINE vector power(vector x, vector y)
{
    const vector logarithm = y * vector_log(x);

    return mended(vector_exp_bounded(logarithm), ~(vector_abs(logarithm) < 16), x, y, PRT_POW);
}

UNARY(sin, mended(vector_sine_bounded(x, 0), vector_abs(x) >= 4096, x, x, PRT_SIN))
UNARY(cos, mended(vector_sine_bounded(x, 0.5F), vector_abs(x) >= 4096, x, x, PRT_COS))
BINARY(pow, power(x, y))
UNARY(identity, x)
UNARY(abs, vector_abs(x))
UNARY(neg, -x)
UNARY(floor, vector_floor(x))
UNARY(ceil, -vector_floor(-x))
UNARY(round, vector_round(x))
UNARY(reciprocal, 1 / x)
UNARY(sqrt, vector_sqrt(x))
UNARY(exp, vector_exp(x))
UNARY(expm1, exp_minus_one(x))
UNARY(log, vector_log(x))
UNARY(log1p, log_one_plus(x))
UNARY(erf, vector_erf(x))
UNARY(tanh, vector_tanh(x))
UNARY(clip, vector_clamp(x, alpha, beta))
UNARY(leaky_relu, vector_select(x < 0, (alpha * x), x))
UNARY(selu, (beta * vector_select(x < 0, alpha *vector_expm1_bounded(x), x)))
UNARY(sigmoid, vector_sigmoid(x))
UNARY(hard_sigmoid, ramp(x, alpha, beta))
UNARY(hard_swish, (x * ramp(x, alpha, beta)))
UNARY(swish, (x / vector_sigmoid_divisor(alpha * x)))
UNARY(gelu, vector_gelu(x))
UNARY(gelu_tanh, vector_gelu_tanh(x))
UNARY(softplus, vector_softplus(x))
UNARY(mish, mish(x))
UNARY(affine, vector_fma(x, alpha, beta))
UNARY(scaled_tanh, (alpha * vector_tanh(beta * x)))
UNARY(parametric_softplus, (alpha * vector_softplus(beta * x)))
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

/* For a function that only a node of its own asks for, so that OPS_FROM can leave it out. */
#define IF_BUILT(function, kernel) [function] = PRT_BUILDS_FUNCTION(function) ? (kernel) : NULL

const prt_map_kernels PRT_SIMD_TABLE(prt_map_kernels_for) = {
    .functions =
        {
            [PRT_IDENTITY] = map_identity,
            IF_BUILT(PRT_ABS, map_abs),
            IF_BUILT(PRT_NEG, map_neg),
            IF_BUILT(PRT_FLOOR, map_floor),
            IF_BUILT(PRT_CEIL, map_ceil),
            IF_BUILT(PRT_ROUND, map_round),
            [PRT_RECIPROCAL] = map_reciprocal,
            [PRT_SQRT] = map_sqrt,
            IF_BUILT(PRT_EXP, map_exp),
            IF_BUILT(PRT_EXPM1, map_expm1),
            IF_BUILT(PRT_LOG, map_log),
            IF_BUILT(PRT_LOG1P, map_log1p),
            IF_BUILT(PRT_SIN, map_sin),
            IF_BUILT(PRT_COS, map_cos),
            IF_BUILT(PRT_POW, map_pow),
            IF_BUILT(PRT_ERF, map_erf),
            [PRT_TANH] = map_tanh,
            [PRT_CLIP] = map_clip,
            [PRT_LEAKY_RELU] = map_leaky_relu,
            [PRT_SELU] = map_selu,
            [PRT_SIGMOID] = map_sigmoid,
            [PRT_HARD_SIGMOID] = map_hard_sigmoid,
            IF_BUILT(PRT_HARD_SWISH, map_hard_swish),
            IF_BUILT(PRT_SWISH, map_swish),
            [PRT_GELU] = map_gelu,
            [PRT_GELU_TANH] = map_gelu_tanh,
            [PRT_SOFTPLUS] = map_softplus,
            IF_BUILT(PRT_MISH, map_mish),
            [PRT_AFFINE] = map_affine,
            [PRT_SCALED_TANH] = map_scaled_tanh,
            [PRT_PARAMETRIC_SOFTPLUS] = map_parametric_softplus,
            [PRT_ADD] = map_add,
            [PRT_SUB] = map_sub,
            [PRT_MUL] = map_mul,
            [PRT_DIV] = map_div,
            IF_BUILT(PRT_MAXIMUM, map_maximum),
            IF_BUILT(PRT_MINIMUM, map_minimum),
            IF_BUILT(PRT_PRELU, map_prelu),
            IF_BUILT(PRT_SWIGLU, map_swiglu),
            IF_BUILT(PRT_GEGLU, map_geglu),
            IF_BUILT(PRT_GEGLU_TANH, map_geglu_tanh),
        },
    .square = map_square,
    .cube = map_cube,
};
