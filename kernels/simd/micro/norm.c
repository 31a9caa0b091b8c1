/* The normalisations. The variance is taken about the mean, in a pass of its own, so nothing cancels. */
#include "kernels/simd/norm.h"
#include "kernels/simd/micro/summation.h"
#include "kernels/simd/reduce.h"

/* Gives each row's mean as the nearest float plus a residual, which matters where a row's values nearly agree. It
 * averages the values less the row's first one, which are then small. */
static void find_means(prt_reduce_args reduction, float *means, float *residuals)
{
    for (size_t row = 0; row < reduction.rows; row++)
        means[row] = reduction.source[(ptrdiff_t)row * reduction.row_stride];
    reduction.shifts = means;
    reduction.results = residuals;
    PRT_SIMD_TABLE(prt_reduce_kernels_for).rows[PRT_REDUCE_OP_SUM](&reduction);
    for (size_t row = 0; row < reduction.rows; row++) {
        const float first = means[row];

        means[row] += residuals[row];
        residuals[row] += first - means[row];
    }
}

static void f32_layer_norm(const prt_layer_norm_args *restrict args)
{
    const size_t count = args->target.columns;

    for (size_t first = 0; first < args->target.rows; first += ROWS_AT_ONCE) {
        float means[ROWS_AT_ONCE] = {0}, residuals[ROWS_AT_ONCE] = {0}, squares[ROWS_AT_ONCE];
        const prt_reduce_args reduction = {.source = prt_matrix_at(args->source, first, 0).data,
                                           .row_stride = args->source.row_stride,
                                           .rows = PRT_MIN(args->target.rows - first, ROWS_AT_ONCE),
                                           .columns = count,
                                           .shifts = means,
                                           .scale = 1 / (float)count,
                                           .results = squares};

        if (!args->is_rms)
            find_means(reduction, means, residuals);
        PRT_SIMD_TABLE(prt_reduce_kernels_for).rows[PRT_REDUCE_OP_SQUARES](&reduction);
        for (size_t row = 0; row < reduction.rows; row++) {
            const float *source = reduction.source + (ptrdiff_t)row * reduction.row_stride;
            float *target = args->target.data + (ptrdiff_t)(first + row) * args->target.row_stride;
            const float mean = means[row],
                        inverse = 1 / sqrtf(squares[row] - residuals[row] * residuals[row] + args->epsilon);
            const vector correction = vector_splat(-residuals[row] * inverse);

            if (args->means)
                args->means[first + row] = mean;
            if (args->inverses)
                args->inverses[first + row] = inverse;

            /* What lies past the parameters may be subnormal, and so slow to multiply. */
            for (size_t index = 0; index < count; index += LANES) {
                const size_t left = count - index;
                const vector normal = vector_fma(vector_load(source + index) - mean, vector_splat(inverse), correction);
                const vector bias = args->bias ? vector_load_front(args->bias + index, left) : vector_zero();

                vector_store_front(target + index,
                                   vector_fma(normal, vector_load_front(args->scale + index, left), bias), left);
            }
        }
    }
}

INLINE void rescale_rows(const prt_rescale_args *args, bool per_row)
{
    const vector low = vector_splat(args->low), high = vector_splat(args->high);

    for (size_t row = 0; row < args->target.rows; row++) {
        const float *source = prt_matrix_at(args->source, row, 0).data;
        float *target = args->target.data + (ptrdiff_t)row * args->target.row_stride;

        for (size_t index = 0; index < args->target.columns; index += LANES) {
            const size_t left = args->target.columns - index;
            const vector shift =
                per_row ? vector_splat(args->shifts[row]) : vector_load_front(args->shifts + index, left);
            const vector scale =
                per_row ? vector_splat(args->scales[row]) : vector_load_front(args->scales + index, left);
            const vector bias =
                per_row ? vector_splat(args->biases[row]) : vector_load_front(args->biases + index, left);
            const vector result = vector_fma(vector_load(source + index) - shift, scale, bias);

            vector_store_front(target + index, vector_clamp(result, low, high), left);
        }
    }
}

static void f32_rescale(const prt_rescale_args *restrict args)
{
    if (args->per_row)
        rescale_rows(args, true);
    else
        rescale_rows(args, false);
}

static void f32_lrn(const prt_lrn_args *restrict args)
{
    const size_t count = args->target.columns;

    memset(args->squares, 0, (count + args->size + LANES) * sizeof(float));
    for (size_t row = 0; row < args->target.rows; row++) {
        const float *source = prt_matrix_at(args->source, row, 0).data;
        float *target = args->target.data + (ptrdiff_t)row * args->target.row_stride;

        for (size_t index = 0; index < count; index += LANES) {
            const vector value = vector_load(source + index);

            vector_store_front(args->squares + args->before + index, value * value, count - index);
        }
        for (size_t index = 0; index < count; index += LANES) {
            vector sum = vector_zero();

            for (size_t neighbour = 0; neighbour < args->size; neighbour++)
                sum += vector_load(args->squares + index + neighbour);
            sum = vector_exp(vector_log(sum * args->scale + args->bias) * args->power);
            vector_store_front(target + index, vector_load(source + index) * sum, count - index);
        }
    }
}

const prt_norm_kernels PRT_SIMD_TABLE(prt_norm_kernels_for) = {
    .layer_norm = f32_layer_norm, .rescale = f32_rescale, .lrn = f32_lrn};
