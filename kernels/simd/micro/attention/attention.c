/* The softmax of attention's scores, what comes before it, and the rotation of a row. The search for the maximum may
 * miss a NaN, but the sum then brings it to the whole row all the same. */
#include "kernels/simd/attention/attention.h"
#include "kernels/simd/micro/summation.h"
#include "kernels/simd/micro/vector_int8.h"

#include <float.h>

/* Scales and masks a row, gives -infinity to the lanes that are not visible, and returns the maximum. That is at least
 * the lowest float, so that -infinity has the weight 0 even if nothing else is there. */
INLINE float scale_and_mask(const prt_scores_args *args, size_t row, const float *mask, size_t mask_step, bool replaces)
{
    float *scores = args->scores.data + (ptrdiff_t)row * args->scores.row_stride;
    const prt_key_range visible = args->visible[row];
    const size_t count = args->scores.columns;
    const vector scale = vector_splat(args->scale);
    vector maximum = vector_splat(fmaxf(args->sink, -FLT_MAX));

    for (size_t index = 0; index < count; index += LANES, mask += mask_step) {
        const vector bias = vector_load(mask);
        vector value = vector_fma(vector_load(scores + index), scale, bias);

        if (replaces)
            value = vector_select(bias <= PRT_ABSORBING_SCORE, bias, value);
        if (__builtin_expect(index < visible.first || index + LANES > visible.end, 0)) {
            const vector_int columns = vector_lane_numbers() + (int32_t)index;

            value = vector_select((columns >= (int32_t)visible.first) & (columns < (int32_t)visible.end), value,
                                  vector_splat(-INFINITY));
        }
        maximum = vector_at_least(maximum, value);
        vector_store(scores + index, value);
    }
    return vector_reduce(maximum, vector_at_least);
}

/* Several rows side by side hide the exponential's latency. */
INLINE void exponentiate_scores(const prt_scores_args *args, size_t first, size_t rows)
{
    float *scores = args->scores.data + (ptrdiff_t)first * args->scores.row_stride;
    vector maximum[CHAINS], totals[CHAINS];

    UNROLL
    for (size_t row = 0; row < rows; row++) {
        maximum[row] = vector_splat(args->maxima[first + row]);
        totals[row] = vector_zero();
    }
    for (size_t index = 0; index < args->scores.columns; index += LANES) {
        vector powers[CHAINS];

        UNROLL
        for (size_t row = 0; row < rows; row++)
            powers[row] = vector_load(scores + (ptrdiff_t)row * args->scores.row_stride + index) - maximum[row];
        UNROLL
        for (size_t row = 0; row < rows; row++)
            powers[row] *= 1.44269504F;
        vectors_exp2_bounded(powers, rows);
        UNROLL
        for (size_t row = 0; row < rows; row++) {
            totals[row] += powers[row];
            vector_store(scores + (ptrdiff_t)row * args->scores.row_stride + index, powers[row]);
        }
    }
    UNROLL
    for (size_t row = 0; row < rows; row++)
        args->factors[first + row] =
            1 / (vector_sum(totals[row]) + (args->sink == -INFINITY ? 0 : expf(args->sink - maximum[row][0])));
}

static void f32_attention_softmax(const prt_scores_args *restrict args)
{
    const bool mask_varies = args->mask.data && args->mask.column_stride;
    size_t row;

    for (row = 0; row < args->scores.rows; row++) {
        const float *mask = args->mask.data ? prt_matrix_at(args->mask, row, 0).data : NULL;
        const vector uniform = vector_splat(mask ? *mask : 0);
        const float *biases = mask_varies ? mask : (const float *)&uniform;
        const size_t step = mask_varies ? LANES : 0;

        args->maxima[row] = args->replaces ? scale_and_mask(args, row, biases, step, true)
                                           : scale_and_mask(args, row, biases, step, false);
    }
    for (row = 0; row + CHAINS <= args->scores.rows; row += CHAINS)
        exponentiate_scores(args, row, CHAINS);
    for (; row < args->scores.rows; row++)
        exponentiate_scores(args, row, 1);
}

static void f32_attention_squash(prt_out_matrix scores, float factor)
{
    for (size_t row = 0; row < scores.rows; row++, scores.data += scores.row_stride)
        for (size_t index = 0; index < scores.columns; index += LANES)
            vector_store(scores.data + index, vector_tanh(vector_load(scores.data + index) * factor));
}

static void f32_add_where(float *row, const uint8_t *flags, size_t count, bool to_set, float amount)
{
    const vector if_set = vector_splat(to_set ? amount : 0), if_clear = vector_splat(to_set ? 0 : amount);

    for (size_t index = 0; index < count; index += LANES)
        vector_store(row + index,
                     vector_load(row + index) + vector_select(load_bytes(flags + index) != 0, if_set, if_clear));
}

static void f32_rotate_halves(const prt_rotate_args *args)
{
    const size_t pairs = args->pairs;

    for (size_t index = 0; index < pairs; index += LANES) {
        const vector x = vector_load(args->source + index), y = vector_load(args->source + pairs + index);
        const size_t second = args->second_column + index;

        vector_store_front(args->target + index,
                           x * vector_load(args->cosines + index) - y * vector_load(args->sines + index),
                           pairs - index);
        vector_store_front(args->target + pairs + index,
                           y * vector_load(args->cosines + second) + x * vector_load(args->sines + second),
                           pairs - index);
    }
}

const prt_attention_kernels PRT_SIMD_TABLE(prt_attention_kernels_for) = {.softmax = f32_attention_softmax,
                                                                         .squash = f32_attention_squash,
                                                                         .add_where = f32_add_where,
                                                                         .rotate = f32_rotate_halves};
