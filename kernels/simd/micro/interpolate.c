/* Weighted sums of a few taps, along a row and across rows. */
#include "kernels/simd/interpolate.h"
#include "kernels/simd/micro/vector.h"

INLINE void resample_taps(const prt_resample_args *args, size_t taps, const float *source, float *restrict target)
{
    const int32_t *indices = args->indices;
    const float *weights = args->weights;
    const size_t width = args->width;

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
            vector_store(target + done, sum);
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
        vector_store_front(target + done, sum, count - done);
    }
}

static void f32_blend(const float *const *rows, const float *weights, size_t taps, size_t count, float *target)
{
    if (taps == 2)
        blend_taps((const float *[]){rows[0], rows[1]}, (float[]){weights[0], weights[1]}, 2, count, target);
    else
        blend_taps(rows, weights, taps, count, target);
}

const prt_interpolate_kernels PRT_SIMD_TABLE(prt_interpolate_kernels_for) = {.resample = f32_resample,
                                                                             .blend = f32_blend};
