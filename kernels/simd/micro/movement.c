#include "kernels/simd/movement.h"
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

/* ---- Transposition ---- */

INLINE void transpose_square(const prt_plane *plane, const char *source, char *target)
{
    const ptrdiff_t source_column = plane->source_column, target_row = plane->target_row;
    vector square[LANES];

    UNROLL
    for (ptrdiff_t i = 0; i < LANES; i++)
        square[i] = vector_load(source + i * source_column);
    vector_transpose(square);
    UNROLL
    for (ptrdiff_t i = 0; i < LANES; i++)
        vector_store(target + i * target_row, square[i]);
}

/* Less than a square. The first `spilling` rows may write a whole vector, since later rows will cover the excess. */
INLINE void transpose_corner(const prt_plane *plane, const char *source, char *target, size_t spilling)
{
    const size_t rows = PRT_MIN(plane->rows, LANES), columns = PRT_MIN(plane->columns, LANES);
    const ptrdiff_t source_column = plane->source_column, target_row = plane->target_row;
    vector square[LANES], results[LANES];

    UNROLL
    for (size_t i = 0; i < LANES; i++)
        square[i] = i < columns ? vector_load(source + (ptrdiff_t)i * source_column) : vector_zero();
    vector_transpose(square);
    UNROLL
    for (size_t i = 0; i < LANES; i++)
        results[i] = square[i];
    for (size_t i = 0; i < rows; i++) {
        if (!HAS_MASKS && (columns == LANES || i < spilling))
            vector_store(target + (ptrdiff_t)i * target_row, results[i]);
        else
            vector_store_part(target + (ptrdiff_t)i * target_row, results[i], columns);
    }
}

#define ZIPPED(lane, half) ((lane) / 2 + (half) * (LANES / 2) + (lane) % 2 * LANES)
#define UNZIPPED(lane, odd) (2 * (lane) + (odd))

/* Two source columns into a dense target, as in a channel shuffle. */
static void zip(const prt_plane *plane, const char *source, char *target)
{
    const char *second = source + plane->source_column;

    for (size_t next = 0, last = plane->rows - LANES; next < last + LANES; next += LANES) {
        const size_t offset = PRT_MIN(next, last) * sizeof(float);
        const vector a = vector_load(source + offset), b = vector_load(second + offset);

        vector_store(target + 2 * offset, VECTOR_SHUFFLE(a, b, ZIPPED, 0));
        vector_store(target + 2 * offset + sizeof a, VECTOR_SHUFFLE(a, b, ZIPPED, 1));
    }
}

static void unzip(const prt_plane *plane, const char *source, char *target)
{
    char *second = target + plane->target_row;

    for (size_t next = 0, last = plane->columns - LANES; next < last + LANES; next += LANES) {
        const size_t offset = PRT_MIN(next, last) * sizeof(float);
        const vector a = vector_load(source + 2 * offset), b = vector_load(source + 2 * offset + sizeof a);

        vector_store(target + offset, VECTOR_SHUFFLE(a, b, UNZIPPED, 0));
        vector_store(second + offset, VECTOR_SHUFFLE(a, b, UNZIPPED, 1));
    }
}

/* Three source columns into a dense target and back, as between an image's planes and its pixels. Each result takes
 * two shuffles: the first gathers what two of the vectors hold for it, and the second adds the third's. */
#define ZIPPED_AT(lane, part) ((part)*LANES + (lane))
#define ZIPPED_FROM_TWO(lane, part) (ZIPPED_AT(lane, part) / 3 + (ZIPPED_AT(lane, part) % 3 == 1) * LANES)
#define ZIPPED_FROM_THIRD(lane, part) (ZIPPED_AT(lane, part) % 3 == 2 ? LANES + ZIPPED_AT(lane, part) / 3 : (lane))
#define UNZIPPED_FROM_TWO(lane, part) ((3 * (lane) + (part)) % (2 * LANES))
#define UNZIPPED_FROM_THIRD(lane, part) (3 * (lane) + (part) < 2 * LANES ? (lane) : 3 * (lane) + (part)-LANES)
#define MIX_THREE(a, b, c, how, part) \
    VECTOR_SHUFFLE(VECTOR_SHUFFLE(a, b, how##_FROM_TWO, part), c, how##_FROM_THIRD, part)

static void zip_three(const prt_plane *plane, const char *source, char *target)
{
    const ptrdiff_t stride = plane->source_column;

    for (size_t next = 0, last = plane->rows - LANES; next < last + LANES; next += LANES) {
        const char *from = source + PRT_MIN(next, last) * sizeof(float);
        char *to = target + 3 * (from - source);
        const vector a = vector_load(from), b = vector_load(from + stride), c = vector_load(from + 2 * stride);

        vector_store(to, MIX_THREE(a, b, c, ZIPPED, 0));
        vector_store(to + sizeof a, MIX_THREE(a, b, c, ZIPPED, 1));
        vector_store(to + 2 * sizeof a, MIX_THREE(a, b, c, ZIPPED, 2));
    }
}

static void unzip_three(const prt_plane *plane, const char *source, char *target)
{
    const ptrdiff_t stride = plane->target_row;

    for (size_t next = 0, last = plane->columns - LANES; next < last + LANES; next += LANES) {
        char *to = target + PRT_MIN(next, last) * sizeof(float);
        const char *from = source + 3 * (to - target);
        const vector a = vector_load(from), b = vector_load(from + sizeof a), c = vector_load(from + 2 * sizeof a);

        vector_store(to, MIX_THREE(a, b, c, UNZIPPED, 0));
        vector_store(to + stride, MIX_THREE(a, b, c, UNZIPPED, 1));
        vector_store(to + 2 * stride, MIX_THREE(a, b, c, UNZIPPED, 2));
    }
}

/* Squares at a ragged edge move back to overlap their neighbours. A band of columns is finished before the next is
 * begun, so that the source lines that it half uses are still in the cache. */
static void transpose_bands(const prt_plane *plane, const char *source, char *target)
{
    enum { BAND = 64 };
    const size_t last_row = plane->rows - PRT_MIN(plane->rows, LANES);
    const size_t last_column = plane->columns - PRT_MIN(plane->columns, LANES);
    const bool is_dense = plane->target_row == (ptrdiff_t)(plane->columns * sizeof(float));
    const size_t spilling = is_dense ? plane->rows - PRT_MIN(plane->rows, LANES - 1) : 0;

    for (size_t band = 0; band < plane->columns; band += BAND) {
        for (size_t next_row = 0; next_row < plane->rows; next_row += LANES) {
            for (size_t next = band; next < PRT_MIN(band + BAND, plane->columns); next += LANES) {
                const size_t row = PRT_MIN(next_row, last_row), column = PRT_MIN(next, last_column);
                const char *from = source + row * sizeof(float) + (ptrdiff_t)column * plane->source_column;
                char *to = target + (ptrdiff_t)row * plane->target_row + column * sizeof(float);

                if (plane->rows >= LANES && plane->columns >= LANES)
                    transpose_square(plane, from, to);
                else
                    transpose_corner(plane, from, to, spilling - PRT_MIN(spilling, row));
            }
        }
    }
}

static void transpose(const prt_plane *plane, const char *source, char *target)
{
    if (plane->columns == 2 && plane->target_row == 2 * sizeof(float) && plane->rows >= LANES)
        zip(plane, source, target);
    else if (plane->rows == 2 && plane->source_column == 2 * sizeof(float) && plane->columns >= LANES)
        unzip(plane, source, target);
    else if (plane->columns == 3 && plane->target_row == 3 * sizeof(float) && plane->rows >= LANES)
        zip_three(plane, source, target);
    else if (plane->rows == 3 && plane->source_column == 3 * sizeof(float) && plane->columns >= LANES)
        unzip_three(plane, source, target);
    else
        transpose_bands(plane, source, target);
}

/* ---- Interpolation ---- */

INLINE void resample_taps(const prt_resampling *job, size_t taps, const float *source, float *restrict target)
{
    const int32_t *indices = job->indices;
    const float *weights = job->weights;
    const size_t width = job->width;

    for (size_t left = job->positions; left > 0 && width == 1; left--, indices += taps, weights += taps) {
        float sum = weights[0] * source[indices[0]];

        for (size_t tap = 1; tap < taps; tap++)
            sum += weights[tap] * source[indices[tap]];
        *target++ = sum;
    }
    for (size_t left = job->positions; left > 0 && width > 1; left--, indices += taps, weights += taps) {
        for (size_t lane = 0; lane < width; lane += LANES) {
            vector sum = weights[0] * vector_load(source + (size_t)indices[0] * width + lane);

            for (size_t tap = 1; tap < taps; tap++)
                sum = vector_fma(vector_splat(weights[tap]), vector_load(source + (size_t)indices[tap] * width + lane),
                                 sum);
            vector_store(target + lane, sum);
        }
        target += width;
    }
}

static void resample(const prt_resampling *job, const float *source, float *target)
{
    if (job->taps == 2)
        resample_taps(job, 2, source, target);
    else
        resample_taps(job, job->taps, source, target);
}

INLINE void blend_taps(const float *const *rows, const float *weights, size_t taps, size_t count, float *target)
{
    for (size_t lane = 0; lane < count; lane += LANES) {
        vector sum = weights[0] * vector_load(rows[0] + lane);

        for (size_t tap = 1; tap < taps; tap++)
            sum = vector_fma(vector_splat(weights[tap]), vector_load(rows[tap] + lane), sum);
        vector_store_front(target + lane, sum, count - lane);
    }
}

static void blend(const float *const *rows, const float *weights, size_t taps, size_t count, float *target)
{
    if (taps == 2)
        blend_taps((const float *[]){rows[0], rows[1]}, (float[]){weights[0], weights[1]}, 2, count, target);
    else if (taps == 4)
        blend_taps(rows, weights, 4, count, target);
    else
        blend_taps(rows, weights, taps, count, target);
}

/* ---- Selection ---- */

static size_t list_above(const float *values, size_t first, size_t end, float sign, float bound, uint32_t *found)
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

static int64_t find_in_row(const prt_extreme_search *search, const float *values)
{
    const size_t length = search->length;
    vector best = vector_splat(-INFINITY);
    int64_t position = 0;

    for (size_t i = 0; i < length; i += LANES)
        best = vector_max(best, vector_select(vector_lane_numbers() < (int32_t)(length - i),
                                              search->sign * vector_load(values + i), best));

    const float extreme = search->sign * vector_fold(best, vector_max);
    for (size_t i = 0; i < length; i += LANES) {
        const vector value = vector_load(values + i);
        const unsigned bits = lane_bits((value == extreme) | vector_is_nan(value)) & valid_bits(length - i);

        if (bits != 0 && !search->last_of_ties)
            return (int64_t)i + __builtin_ctz(bits);
        if (bits != 0)
            position = (int64_t)i + 31 - __builtin_clz(bits);
    }
    return position;
}

static void find_extremes(const prt_extreme_search *search, const float *values, int64_t *positions)
{
    if (search->stride == 1) {
        *positions = find_in_row(search, values);
        return;
    }
    for (size_t column = 0; column < search->columns; column += LANES) {
        vector best = search->sign * vector_load(values + column);
        vector_int places = {0};

        for (size_t i = 1; i < search->length; i++) {
            const vector value = search->sign * vector_load(values + i * search->stride + column);
            const vector_int wins = search->last_of_ties ? (value >= best) | vector_is_nan(value)
                                                         : ~((value <= best) | vector_is_nan(best));

            best = vector_select(wins, value, best);
            places = (wins & (int32_t)i) | (~wins & places);
        }
        for (size_t lane = 0; lane < PRT_MIN(search->columns - column, LANES); lane++)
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

static bool overlaps_any(const prt_box *candidate, const prt_box_table *selected, float threshold)
{
    const size_t stride = selected->stride;

    for (size_t i = 0; i < selected->count; i += LANES) {
        const float *top = selected->members + i;
        const vector height = shared_length(candidate->top, candidate->bottom, top, top + 2 * stride);

        if (lane_bits(height > 0) == 0)
            continue;

        const vector width = shared_length(candidate->left, candidate->right, top + stride, top + 3 * stride);
        const vector shared = height * width;
        const vector overlap = shared / (candidate->area + vector_load(top + 4 * stride) - shared);
        if (lane_bits((height > 0) & (width > 0) & (overlap > threshold)) & valid_bits(selected->count - i))
            return true;
    }
    return false;
}

const prt_movement_kernels PRT_SIMD_TABLE(prt_movement_kernels_for) = {transpose,  resample,      blend,
                                                                       list_above, find_extremes, overlaps_any};
