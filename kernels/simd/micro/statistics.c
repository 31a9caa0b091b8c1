#include "kernels/simd/statistics.h"
#include "kernels/simd/micro/functions.h"

/* Independent accumulators hide the latency of each step. Long sums go in batches, whose rounding errors grow with the
 * batch and not with the length. */
enum { CHAINS = 4, BATCH = 256 };

/* Down a column each batch is one term of the total, so the two errors are least with batches of about sqrt(rows). */
INLINE size_t batch_rows(size_t rows)
{
    size_t batch = BATCH;

    while (batch * batch < rows)
        batch *= 2;
    return batch;
}

INLINE vector neutral(prt_fold fold)
{
    return vector_splat(fold == PRT_FOLD_MAX ? -INFINITY : fold == PRT_FOLD_MIN ? INFINITY : 0);
}

INLINE vector merge(prt_fold fold, vector a, vector b)
{
    return fold == PRT_FOLD_MAX ? vector_max(a, b) : fold == PRT_FOLD_MIN ? vector_min(a, b) : a + b;
}

INLINE vector absorb(prt_fold fold, vector total, vector value, vector centre)
{
    if (fold == PRT_FOLD_SQUARES)
        return vector_fma(value - centre, value - centre, total);
    return merge(fold, fold == PRT_FOLD_SUM ? value - centre : value, total);
}

INLINE vector first_lanes(vector value, size_t count, vector others)
{
    return vector_select(vector_lane_numbers() < (int32_t)count, value, others);
}

INLINE float fold_row(prt_fold fold, const float *row, size_t count, float centre)
{
    const vector centres = vector_splat(centre);
    vector total = neutral(fold);
    size_t index = 0;

    while (index + CHAINS * LANES <= count) {
        const size_t end = PRT_MIN(count, index + BATCH * LANES);
        vector chains[CHAINS] = {neutral(fold), neutral(fold), neutral(fold), neutral(fold)};

        for (; index + CHAINS * LANES <= end; index += CHAINS * LANES) {
            UNROLL
            for (size_t chain = 0; chain < CHAINS; chain++)
                chains[chain] = absorb(fold, chains[chain], vector_load(row + index + chain * LANES), centres);
        }
        total = merge(fold, total, merge(fold, merge(fold, chains[0], chains[1]), merge(fold, chains[2], chains[3])));
    }
    for (; index + LANES <= count; index += LANES)
        total = absorb(fold, total, vector_load(row + index), centres);
    if (index < count)
        total = first_lanes(absorb(fold, total, vector_load(row + index), centres), count - index, total);
    return vector_fold(total, fold == PRT_FOLD_MAX ? vector_max : fold == PRT_FOLD_MIN ? vector_min : vector_add);
}

INLINE void fold_rows(const prt_fold_job *job, prt_fold fold)
{
    for (size_t row = 0; row < job->rows; row++)
        job->results[row] = job->scale * fold_row(fold, job->source + (ptrdiff_t)row * job->row_stride, job->columns,
                                                  job->centres ? job->centres[row] : 0);
}

INLINE void fold_strip(const prt_fold_job *job, prt_fold fold, size_t column, size_t vectors)
{
    const size_t batch = batch_rows(job->rows);
    vector totals[CHAINS], centres[CHAINS], batches[CHAINS];

    UNROLL
    for (size_t part = 0; part < vectors; part++) {
        totals[part] = neutral(fold);
        centres[part] = job->centres ? vector_load(job->centres + column + part * LANES) : vector_zero();
    }
    for (size_t row = 0; row < job->rows;) {
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            batches[part] = neutral(fold);
        for (const size_t end = PRT_MIN(job->rows, row + batch); row < end; row++) {
            const float *source = job->source + (ptrdiff_t)row * job->row_stride + column;

            UNROLL
            for (size_t part = 0; part < vectors; part++)
                batches[part] = absorb(fold, batches[part], vector_load(source + part * LANES), centres[part]);
        }
        UNROLL
        for (size_t part = 0; part < vectors; part++)
            totals[part] = merge(fold, totals[part], batches[part]);
    }
    UNROLL
    for (size_t part = 0; part < vectors; part++)
        vector_store_part(job->results + column + part * LANES, totals[part] * job->scale,
                          vectors == 1 ? PRT_MIN(job->columns - column, LANES) : LANES);
}

INLINE void fold_columns(const prt_fold_job *job, prt_fold fold)
{
    size_t column = 0;

    for (; column + CHAINS * LANES <= job->columns; column += CHAINS * LANES)
        fold_strip(job, fold, column, CHAINS);
    for (; column < job->columns; column += LANES)
        fold_strip(job, fold, column, 1);
}

#define FOLD_KERNELS(name, fold)                           \
    static void name##_of_rows(const prt_fold_job *job)    \
    {                                                      \
        fold_rows(job, fold);                              \
    }                                                      \
    static void name##_of_columns(const prt_fold_job *job) \
    {                                                      \
        fold_columns(job, fold);                           \
    }

FOLD_KERNELS(sums, PRT_FOLD_SUM)
FOLD_KERNELS(maxima, PRT_FOLD_MAX)
FOLD_KERNELS(minima, PRT_FOLD_MIN)
FOLD_KERNELS(squares, PRT_FOLD_SQUARES)

/* ---- Softmax. The maximum may pass over a NaN: the sum brings it to the whole row all the same. ---- */

/* Each pass goes over this many rows before the next begins, so that the latencies of short rows overlap. */
enum { ROWS_AT_ONCE = 8 };

INLINE float greatest_of(const float *row, size_t count)
{
    vector greatest = vector_splat(-INFINITY);
    size_t index = 0;

    for (; index + LANES <= count; index += LANES)
        greatest = vector_at_least(greatest, vector_load(row + index));
    if (index < count)
        greatest = first_lanes(vector_at_least(greatest, vector_load(row + index)), count - index, greatest);
    return vector_fold(greatest, vector_at_least);
}

/* Stores the exponentials of the distances from the greatest, and returns their sum. */
INLINE float exponentiate(const float *source, float *target, size_t count, float greatest)
{
    vector total = vector_zero();

    for (size_t index = 0; index < count;) {
        vector batch = vector_zero();

        for (const size_t end = PRT_MIN(count, index + BATCH * LANES); index < end; index += LANES) {
            const vector power = vector_exp_bounded(vector_load(source + index) - greatest);

            batch += index + LANES <= count ? power : first_lanes(power, count - index, vector_zero());
            vector_store_front(target + index, power, count - index);
        }
        total += batch;
    }
    return vector_sum(total);
}

static void softmax_rows(const prt_softmax_job *restrict job)
{
    const size_t count = job->target.columns;

    for (size_t first = 0; first < job->target.rows; first += ROWS_AT_ONCE) {
        const size_t rows = PRT_MIN(job->target.rows - first, ROWS_AT_ONCE);
        const prt_matrix source = prt_matrix_from(job->source, first, 0);
        float *target = job->target.data + (ptrdiff_t)first * job->target.row_stride;
        float greatest[ROWS_AT_ONCE], sums[ROWS_AT_ONCE];

        for (size_t row = 0; row < rows; row++)
            greatest[row] = greatest_of(prt_matrix_from(source, row, 0).data, count);
        for (size_t row = 0; row < rows; row++)
            sums[row] = exponentiate(prt_matrix_from(source, row, 0).data,
                                     target + (ptrdiff_t)row * job->target.row_stride, count, greatest[row]);
        for (size_t row = 0; row < rows; row++, target += job->target.row_stride) {
            const float *terms = job->logarithm ? prt_matrix_from(source, row, 0).data : target;
            const float figure = job->logarithm ? logf(sums[row]) : 1 / sums[row];

            for (size_t index = 0; index < count; index += LANES) {
                const vector term = vector_load_front(terms + index, count - index);

                vector_store_front(target + index, job->logarithm ? term - greatest[row] - figure : term * figure,
                                   count - index);
            }
        }
    }
}

/* Scales and masks a row, fills its last vector with -infinity, and returns the greatest score. */
INLINE float finish_scores(float *row, size_t count, float scale, const float *mask, size_t mask_step)
{
    vector greatest = vector_splat(-INFINITY);

    for (size_t index = 0; index < count; index += LANES, mask += mask_step) {
        vector value = vector_load(row + index) * scale + vector_load(mask);

        if (__builtin_expect(index + LANES > count, 0))
            value = first_lanes(value, count - index, vector_splat(-INFINITY));
        greatest = vector_at_least(greatest, value);
        vector_store(row + index, value);
    }
    return vector_fold(greatest, vector_at_least);
}

/* Several rows side by side keep the processor busy through the exponential's long chain. */
INLINE void exponentiate_scores(const prt_scores_job *job, size_t first, size_t rows)
{
    float *scores = job->scores.data + (ptrdiff_t)first * job->scores.row_stride;
    vector greatest[CHAINS], totals[CHAINS];

    UNROLL
    for (size_t row = 0; row < rows; row++) {
        greatest[row] = vector_splat(job->factors[first + row]);
        totals[row] = vector_zero();
    }
    for (size_t index = 0; index < job->scores.columns; index += LANES) {
        vector powers[CHAINS];

        UNROLL
        for (size_t row = 0; row < rows; row++)
            powers[row] = vector_load(scores + (ptrdiff_t)row * job->scores.row_stride + index) - greatest[row];
        UNROLL
        for (size_t row = 0; row < rows; row++)
            powers[row] = vector_exp2_bounded(powers[row] * 1.44269504F);
        UNROLL
        for (size_t row = 0; row < rows; row++) {
            totals[row] += powers[row];
            vector_store(scores + (ptrdiff_t)row * job->scores.row_stride + index, powers[row]);
        }
    }
    UNROLL
    for (size_t row = 0; row < rows; row++)
        job->factors[first + row] = 1 / vector_sum(totals[row]);
}

static void weigh_scores(const prt_scores_job *restrict job)
{
    const bool mask_varies = job->mask.data && job->mask.column_stride;
    size_t row;

    for (row = 0; row < job->scores.rows; row++) {
        const float *mask = job->mask.data ? prt_matrix_from(job->mask, row, 0).data : NULL;
        const vector uniform = vector_splat(mask ? *mask : 0);

        job->factors[row] =
            finish_scores(job->scores.data + (ptrdiff_t)row * job->scores.row_stride, job->scores.columns, job->scale,
                          mask_varies ? mask : (const float *)&uniform, mask_varies ? LANES : 0);
    }
    for (row = 0; row + CHAINS <= job->scores.rows; row += CHAINS)
        exponentiate_scores(job, row, CHAINS);
    for (; row < job->scores.rows; row++)
        exponentiate_scores(job, row, 1);
}

static void softmax_columns(const prt_softmax_job *restrict job)
{
    const ptrdiff_t rows = (ptrdiff_t)job->target.rows, stride = job->target.row_stride;

    for (size_t column = 0; column < job->target.columns; column += LANES) {
        const size_t count = PRT_MIN(job->target.columns - column, LANES);
        const float *source = job->source.data + column;
        vector greatest = vector_splat(-INFINITY), total = vector_zero();

        for (ptrdiff_t row = 0; row < rows; row++)
            greatest = vector_at_least(greatest, vector_load(source + row * job->source.row_stride));
        for (ptrdiff_t row = 0; row < rows;) {
            vector batch = vector_zero();

            for (const ptrdiff_t end = PRT_MIN(rows, row + (ptrdiff_t)batch_rows(job->target.rows)); row < end; row++)
                batch += vector_exp_bounded(vector_load(source + row * job->source.row_stride) - greatest);
            total += batch;
        }
        total = job->logarithm ? vector_log(total) : 1 / total;
        for (ptrdiff_t row = 0; row < rows; row++) {
            const vector distance = vector_load(source + row * job->source.row_stride) - greatest;
            const vector result = job->logarithm ? distance - total : vector_exp_bounded(distance) * total;

            vector_store_column(job->target.data + row * stride + column, 0, &result, 1, count);
        }
    }
}

/* ---- Normalisation. The variance is taken about the mean, in a pass of its own, so nothing cancels. ---- */

/* Gives each row's mean as the nearest float and what that lacks, which matters where a row's values nearly agree. It
 * is found from the distances to the row's first value. */
static void find_means(prt_fold_job fold, float *means, float *rests)
{
    for (size_t row = 0; row < fold.rows; row++)
        means[row] = fold.source[(ptrdiff_t)row * fold.row_stride];
    fold.centres = means;
    fold.results = rests;
    sums_of_rows(&fold);
    for (size_t row = 0; row < fold.rows; row++) {
        const float first = means[row];

        means[row] += rests[row];
        rests[row] += first - means[row];
    }
}

static void normalize_rows(const prt_layer_job *restrict job)
{
    const size_t count = job->target.columns;

    for (size_t first = 0; first < job->target.rows; first += ROWS_AT_ONCE) {
        float means[ROWS_AT_ONCE] = {0}, rests[ROWS_AT_ONCE] = {0}, squares[ROWS_AT_ONCE];
        const prt_fold_job fold = {.source = prt_matrix_from(job->source, first, 0).data,
                                   .row_stride = job->source.row_stride,
                                   .rows = PRT_MIN(job->target.rows - first, ROWS_AT_ONCE),
                                   .columns = count,
                                   .centres = means,
                                   .scale = 1 / (float)count,
                                   .results = squares};

        if (!job->is_rms)
            find_means(fold, means, rests);
        squares_of_rows(&fold);
        for (size_t row = 0; row < fold.rows; row++) {
            const float *source = fold.source + (ptrdiff_t)row * fold.row_stride;
            float *target = job->target.data + (ptrdiff_t)(first + row) * job->target.row_stride;
            const float mean = means[row], inverse = 1 / sqrtf(squares[row] - rests[row] * rests[row] + job->epsilon);
            const vector correction = vector_splat(-rests[row] * inverse);

            for (size_t index = 0; index < count; index += LANES) {
                const vector normal = vector_fma(vector_load(source + index) - mean, vector_splat(inverse), correction);
                const vector bias = job->bias ? vector_load(job->bias + index) : vector_zero();

                vector_store_front(target + index, vector_fma(normal, vector_load(job->scale + index), bias),
                                   count - index);
            }
        }
    }
}

INLINE void rescale_rows(const prt_rescale_job *job, bool per_row)
{
    const vector low = vector_splat(job->low), high = vector_splat(job->high);

    for (size_t row = 0; row < job->target.rows; row++) {
        const float *source = prt_matrix_from(job->source, row, 0).data;
        float *target = job->target.data + (ptrdiff_t)row * job->target.row_stride;

        for (size_t index = 0; index < job->target.columns; index += LANES) {
            const vector centre = per_row ? vector_splat(job->centres[row]) : vector_load(job->centres + index);
            const vector scale = per_row ? vector_splat(job->scales[row]) : vector_load(job->scales + index);
            const vector bias = per_row ? vector_splat(job->biases[row]) : vector_load(job->biases + index);
            const vector result = vector_fma(vector_load(source + index) - centre, scale, bias);

            vector_store_front(target + index, vector_clamp(result, low, high), job->target.columns - index);
        }
    }
}

static void rescale(const prt_rescale_job *restrict job)
{
    if (job->per_row)
        rescale_rows(job, true);
    else
        rescale_rows(job, false);
}

static void respond(const prt_response_job *restrict job)
{
    const size_t count = job->target.columns;

    memset(job->squares, 0, (count + job->size + LANES) * sizeof(float));
    for (size_t row = 0; row < job->target.rows; row++) {
        const float *source = prt_matrix_from(job->source, row, 0).data;
        float *target = job->target.data + (ptrdiff_t)row * job->target.row_stride;

        for (size_t index = 0; index < count; index += LANES) {
            const vector value = vector_load(source + index);

            vector_store_front(job->squares + job->before + index, value * value, count - index);
        }
        for (size_t index = 0; index < count; index += LANES) {
            vector sum = vector_zero();

            for (size_t neighbour = 0; neighbour < job->size; neighbour++)
                sum += vector_load(job->squares + index + neighbour);
            sum = vector_exp(vector_log(sum * job->scale + job->bias) * job->power);
            vector_store_front(target + index, vector_load(source + index) * sum, count - index);
        }
    }
}

const prt_statistics_kernels PRT_SIMD_TABLE(prt_statistics_kernels_for) = {
    .fold_rows = {sums_of_rows, maxima_of_rows, minima_of_rows, squares_of_rows},
    .fold_columns = {sums_of_columns, maxima_of_columns, minima_of_columns, squares_of_columns},
    .softmax_rows = softmax_rows,
    .softmax_columns = softmax_columns,
    .weigh_scores = weigh_scores,
    .normalize_rows = normalize_rows,
    .rescale = rescale,
    .respond = respond,
};
