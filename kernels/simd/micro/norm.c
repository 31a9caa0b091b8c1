/* The normalisations. The variance is taken about the mean, in a pass of its own, so nothing cancels. */
#include "kernels/simd/norm.h"
#include "kernels/simd/micro/summation.h"
#include "kernels/simd/reduce.h"

/* Up to LANES rows go through the passes together, as many as stay in L1, so that one vector holds a statistic of all.
 */
enum { FLOATS_AT_ONCE = 4096 };

/* Gives each row's mean as the nearest float plus a residual, which matters where a row's values nearly agree. It
 * averages the values less the row's first one, which are then small. */
static vector find_means(prt_reduce_args reduction, float *means)
{
    float excesses[LANES] = {0};

    for (size_t row = 0; row < reduction.rows; row++)
        means[row] = reduction.source[(ptrdiff_t)row * reduction.row_stride];
    reduction.results = excesses;
    PRT_SIMD_TABLE(prt_reduce_kernels_for).rows[PRT_REDUCE_OP_SUM](&reduction);

    const vector firsts = vector_load(means), excess = vector_load(excesses);
    vector_store(means, firsts + excess);
    return excess + (firsts - (firsts + excess));
}

typedef struct row_statistics {
    float means[LANES], inverses[LANES], corrections[LANES];
} row_statistics;

/* Goes down `count` columns of the rows, so that their scales and biases stay in registers. */
INLINE void normalize_strip(const prt_layer_norm_args *args, const prt_reduce_args *rows, const row_statistics *found,
                            float *target, size_t column, size_t count)
{
    const vector scale = vector_load_part(args->scale + column, count);
    const vector bias = args->bias ? vector_load_part(args->bias + column, count) : vector_zero();
    const ptrdiff_t source_stride = rows->row_stride, target_stride = args->target.row_stride;

    for (ptrdiff_t row = 0, end = (ptrdiff_t)rows->rows; row < end; row++) {
        const vector centred = vector_load(rows->source + row * source_stride + column) - found->means[row];
        const vector normal =
            vector_fma(centred, vector_splat(found->inverses[row]), vector_splat(found->corrections[row]));

        vector_store_part(target + row * target_stride + column, vector_fma(normal, scale, bias), count);
    }
}

static void f32_layer_norm(const prt_layer_norm_args *restrict args)
{
    const size_t count = args->target.columns, at_once = PRT_MIN(prt_divide_up(FLOATS_AT_ONCE, count), LANES);

    for (size_t first = 0; first < args->target.rows; first += at_once) {
        row_statistics found = {0};
        const prt_reduce_args rows = {.source = prt_matrix_at(args->source, first, 0).data,
                                      .row_stride = args->source.row_stride,
                                      .rows = PRT_MIN(args->target.rows - first, at_once),
                                      .columns = count,
                                      .shifts = found.means,
                                      .scale = 1 / (float)count,
                                      .results = found.inverses};
        const vector residuals = args->is_rms ? vector_zero() : find_means(rows, found.means);
        float *target = args->target.data + (ptrdiff_t)first * args->target.row_stride;
        size_t column = 0;

        PRT_SIMD_TABLE(prt_reduce_kernels_for).rows[PRT_REDUCE_OP_SQUARES](&rows);

        const vector inverses = 1 / vector_sqrt(vector_load(found.inverses) - residuals * residuals + args->epsilon);
        vector_store(found.inverses, inverses);
        vector_store(found.corrections, -residuals * inverses);
        if (args->means)
            memcpy(args->means + first, found.means, rows.rows * sizeof(float));
        if (args->inverses)
            memcpy(args->inverses + first, found.inverses, rows.rows * sizeof(float));
        for (; column + LANES <= count; column += LANES)
            normalize_strip(args, &rows, &found, target, column, LANES);
        if (column < count)
            normalize_strip(args, &rows, &found, target, column, count - column);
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
