/* Searches that compare a vector at a time, and look at single lanes only where one has matched. */
#include "kernels/simd/search.h"
#include "kernels/simd/micro/vector.h"

#include <math.h>

/* Bit i is lane i of a comparison. */
INLINE unsigned lane_bits(vector_int mask)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(PRT_SIMD_AVX2)
    return (unsigned)_mm256_movemask_ps((vector)mask);
#else
    mask &= (vector_int){1, 2, 4, 8};
    return (unsigned)(mask[0] | mask[1] | mask[2] | mask[3]);
#endif
}

/* The bits of the lanes that hold some of the `left` floats of a row. */
INLINE unsigned valid_bits(size_t left)
{
    return (1U << PRT_MIN(left, LANES)) - 1;
}

static size_t f32_list_above(const float *values, size_t first, size_t end, float sign, float bound, uint32_t *found)
{
    size_t count = 0;

    for (size_t i = first; i < end; i += LANES) {
        unsigned bits = lane_bits(~(sign * vector_load(values + i) <= bound));

        if (__builtin_expect(bits != 0, 0))
            for (bits &= valid_bits(end - i); bits != 0; bits &= bits - 1)
                found[count++] = (uint32_t)i + (uint32_t)__builtin_ctz(bits);
    }
    return count;
}

/* Finds the extreme value first, and then where it is. A NaN beats every number. */
static int64_t argmax_of_row(const prt_argmax_args *args, const float *values)
{
    const size_t length = args->length;
    vector best = vector_splat(-INFINITY);
    int64_t position = 0;

    for (size_t i = 0; i < length; i += LANES)
        best = vector_max(best, vector_select(vector_lane_numbers() < (int32_t)(length - i),
                                              args->sign * vector_load(values + i), vector_splat(-INFINITY)));

    const float extreme = args->sign * vector_reduce(best, vector_max);
    for (size_t i = 0; i < length; i += LANES) {
        const vector value = vector_load(values + i);
        const unsigned bits = lane_bits((value == extreme) | vector_is_nan(value)) & valid_bits(length - i);

        if (bits != 0 && !args->last_of_ties)
            return (int64_t)i + __builtin_ctz(bits);
        if (bits != 0)
            position = (int64_t)i + 31 - __builtin_clz(bits);
    }
    return position;
}

static void f32_argmax(const prt_argmax_args *args, const float *values, int64_t *positions)
{
    if (args->stride == 1) {
        *positions = argmax_of_row(args, values);
        return;
    }
    for (size_t column = 0; column < args->columns; column += LANES) {
        vector best = args->sign * vector_load(values + column);
        vector_int places = {0};

        for (size_t i = 1; i < args->length; i++) {
            const vector value = args->sign * vector_load(values + i * args->stride + column);
            const vector_int wins =
                args->last_of_ties ? (value >= best) | vector_is_nan(value) : ~((value <= best) | vector_is_nan(best));

            best = vector_select(wins, value, best);
            places = (wins & (int32_t)i) | (~wins & places);
        }
        for (size_t lane = 0; lane < PRT_MIN(args->columns - column, LANES); lane++)
            positions[column + lane] = places[lane];
    }
}

/* The length that two intervals share, with NaN going the way that it does in prt_box_overlap. */
INLINE vector shared_length(float start, float end, const float *starts, const float *ends)
{
    const vector other_start = vector_load(starts), other_end = vector_load(ends);

    return vector_select(end < other_end, vector_splat(end), other_end) -
           vector_select(start > other_start, vector_splat(start), other_start);
}

static bool f32_overlaps_any(const prt_box *candidate, const prt_box_table *selected, float threshold)
{
    const size_t stride = selected->stride;

    for (size_t i = 0; i < selected->count; i += LANES) {
        const float *top = selected->members + i;
        const vector height = shared_length(candidate->top, candidate->bottom, top, top + 2 * stride);

        if ((lane_bits(height > 0) & valid_bits(selected->count - i)) == 0)
            continue;

        const vector width = shared_length(candidate->left, candidate->right, top + stride, top + 3 * stride);
        const vector shared = height * width;
        const vector overlap = shared / (candidate->area + vector_load(top + 4 * stride) - shared);
        if (lane_bits((height > 0) & (width > 0) & (overlap > threshold)) & valid_bits(selected->count - i))
            return true;
    }
    return false;
}

const prt_search_kernels PRT_SIMD_TABLE(prt_search_kernels_for) = {
    .list_above = f32_list_above, .argmax = f32_argmax, .overlaps_any = f32_overlaps_any};
