/* Softmax along rows and down columns. The search for the maximum may miss a NaN, but the sum
 * then brings it to the whole row all the same. */
#include "kernels/simd/softmax.h"
#include "kernels/simd/micro/summation.h"

INLINE float row_maximum(const float *row, size_t count)
{
    vector maximum = vector_splat(-INFINITY);
    size_t index = 0;

    for (; index + LANES <= count; index += LANES)
        maximum = vector_at_least(maximum, vector_load(row + index));
    if (index < count)
        maximum = first_lanes(vector_at_least(maximum, vector_load(row + index)), count - index, maximum);
    return vector_reduce(maximum, vector_at_least);
}

/* Stores the exponentials of each value less the maximum, and returns their sum. */
INLINE float exponentiate(const float *source, float *target, size_t count, float maximum)
{
    vector total = vector_zero();

    for (size_t index = 0; index < count;) {
        vector batch = vector_zero();

        for (const size_t end = PRT_MIN(count, index + BATCH * LANES); index < end; index += LANES) {
            const vector power = vector_exp_bounded(vector_load(source + index) - maximum);

            batch += index + LANES <= count ? power : first_lanes(power, count - index, vector_zero());
            vector_store_front(target + index, power, count - index);
        }
        total += batch;
    }
    return vector_sum(total);
}

static void f32_softmax_rows(const prt_softmax_args *restrict args)
{
    const size_t count = args->target.columns;

    for (size_t first = 0; first < args->target.rows; first += ROWS_AT_ONCE) {
        const size_t rows = PRT_MIN(args->target.rows - first, ROWS_AT_ONCE);
        const prt_matrix source = prt_matrix_at(args->source, first, 0);
        float *target = args->target.data + (ptrdiff_t)first * args->target.row_stride;
        float maximum[ROWS_AT_ONCE], sums[ROWS_AT_ONCE];

        for (size_t row = 0; row < rows; row++)
            maximum[row] = row_maximum(prt_matrix_at(source, row, 0).data, count);
        for (size_t row = 0; row < rows; row++)
            sums[row] = exponentiate(prt_matrix_at(source, row, 0).data,
                                     target + (ptrdiff_t)row * args->target.row_stride, count, maximum[row]);
        for (size_t row = 0; row < rows; row++, target += args->target.row_stride) {
            const float *requantization = args->logarithm ? prt_matrix_at(source, row, 0).data : target;
            const float normalizer = args->logarithm ? logf(sums[row]) : 1 / sums[row];

            for (size_t index = 0; index < count; index += LANES) {
                const vector term = vector_load_front(requantization + index, count - index);

                vector_store_front(target + index,
                                   args->logarithm ? term - maximum[row] - normalizer : term * normalizer,
                                   count - index);
            }
        }
    }
}

static void f32_softmax_columns(const prt_softmax_args *restrict args)
{
    const ptrdiff_t rows = (ptrdiff_t)args->target.rows, stride = args->target.row_stride;

    for (size_t column = 0; column < args->target.columns; column += LANES) {
        const size_t count = PRT_MIN(args->target.columns - column, LANES);
        const float *source = args->source.data + column;
        vector maximum = vector_splat(-INFINITY), total = vector_zero();

        for (ptrdiff_t row = 0; row < rows; row++)
            maximum = vector_at_least(maximum, vector_load(source + row * args->source.row_stride));
        for (ptrdiff_t row = 0; row < rows;) {
            vector batch = vector_zero();

            for (const ptrdiff_t end = PRT_MIN(rows, row + (ptrdiff_t)batch_rows(args->target.rows)); row < end; row++)
                batch += vector_exp_bounded(vector_load(source + row * args->source.row_stride) - maximum);
            total += batch;
        }
        total = args->logarithm ? vector_log(total) : 1 / total;
        for (ptrdiff_t row = 0; row < rows; row++) {
            const vector distance = vector_load(source + row * args->source.row_stride) - maximum;
            const vector result = args->logarithm ? distance - total : vector_exp_bounded(distance) * total;

            vector_store_column(args->target.data + row * stride + column, 0, &result, 1, count);
        }
    }
}

const prt_softmax_kernels PRT_SIMD_TABLE(prt_softmax_kernels_for) = {.rows = f32_softmax_rows,
                                                                     .columns = f32_softmax_columns};
