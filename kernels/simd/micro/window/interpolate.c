/* Weighted sums of a few taps, along a row and across rows. */
#include "kernels/simd/interpolate.h"
#include "kernels/simd/micro/vector.h"

/* What the vector has past its own results is written over by the next one. */
INLINE void store_before(float *target, vector value, const float *end)
{
    if (__builtin_expect(end - target >= LANES, 1))
        vector_store(target, value);
    else
        vector_store_column(target, 0, &value, 1, (size_t)(end - target));
}

/* Lane i takes lane picks[i] of the two vectors at `source`. */
INLINE vector pick_lanes(const float *source, vector_int picks)
{
#if defined(PRT_SIMD_AVX512)
    return _mm512_permutex2var_ps(vector_load(source), (__m512i)picks, vector_load(source + LANES));
#elif defined(PRT_SIMD_AVX2)
    return vector_select(picks < LANES, _mm256_permutevar8x32_ps(vector_load(source), (__m256i)picks),
                         _mm256_permutevar8x32_ps(vector_load(source + LANES), (__m256i)picks));
#else
    return (vector){source[picks[0]], source[picks[1]], source[picks[2]], source[picks[3]]};
#endif
}

/* Beginning with -0 keeps the sign of a zero that is only copied. */
static void f32_permute(const prt_permute_args *restrict args, const float *source, float *target)
{
    const int32_t *start = args->starts, *picks = args->picks;
    const float *weights = args->weights;

    for (size_t done = 0; done < args->count; done += args->block) {
        vector sum = -vector_zero();

        for (size_t taps = args->taps; taps > 0; taps--, start++, picks += LANES, weights += LANES)
            sum = vector_fma(pick_lanes(source + *start, (vector_int)vector_load(picks)), vector_load(weights), sum);
        store_before(target + done, sum, target + args->count);
    }
}

INLINE void resample_taps(const prt_resample_args *args, size_t taps, const float *source, float *restrict target)
{
    const int32_t *indices = args->indices;
    const float *weights = args->weights;
    const size_t width = args->width;
    const float *end = target + args->positions * width;

    for (size_t left = args->positions; left > 0 && width == 1; left--, indices += taps, weights += taps) {
        float sum = weights[0] * source[indices[0]];

        for (size_t tap = 1; tap < taps; tap++)
            sum += weights[tap] * source[indices[tap]];
        *target++ = sum;
    }
    for (size_t left = args->positions; left > 0 && width > 1; left--, indices += taps, weights += taps) {
        for (size_t done = 0; done < width; done += LANES) {
            vector sum = weights[0] * vector_load(source + (size_t)indices[0] * width + done);

            for (size_t tap = 1; tap < taps; tap++)
                sum = vector_fma(vector_splat(weights[tap]), vector_load(source + (size_t)indices[tap] * width + done),
                                 sum);
            store_before(target + done, sum, end);
        }
        target += width;
    }
}

static void f32_resample(const prt_resample_args *args, const float *source, float *target)
{
    if (args->taps == 2)
        resample_taps(args, 2, source, target);
    else
        resample_taps(args, args->taps, source, target);
}

INLINE void blend_taps(const float *const *rows, const float *weights, size_t taps, size_t count, float *target)
{
    for (size_t done = 0; done < count; done += LANES) {
        vector sum = weights[0] * vector_load(rows[0] + done);

        for (size_t tap = 1; tap < taps; tap++)
            sum = vector_fma(vector_splat(weights[tap]), vector_load(rows[tap] + done), sum);
        store_before(target + done, sum, target + count);
    }
}

static void f32_blend(const float *const *rows, const float *weights, size_t taps, size_t count, float *target)
{
    if (taps == 2)
        blend_taps((const float *[]){rows[0], rows[1]}, (float[]){weights[0], weights[1]}, 2, count, target);
    else
        blend_taps(rows, weights, taps, count, target);
}

const prt_interpolate_kernels PRT_SIMD_TABLE(prt_interpolate_kernels_for) = {
    .permute = f32_permute, .resample = f32_resample, .blend = f32_blend};
