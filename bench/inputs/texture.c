/* Filters white noise along each axis with a first-order autoregression, the usual model of a natural image. */
#include "bench/inputs/texture.h"

#include "bench/common/random.h"

#include <math.h>

/* The mean and the variance of fewer elements are left to chance. */
enum { MIN_STANDARDIZED_COUNT = 16 };

/* Keeps a variance of 1. */
static void correlate_axis(float *field, size_t count, size_t length, size_t stride, double correlation)
{
    const double innovation = sqrt(1 - correlation * correlation);

    for (size_t start = 0; start < count; start += length * stride)
        for (size_t i = start + stride; i < start + length * stride; i++)
            field[i] = (float)(correlation * field[i - stride] + innovation * field[i]);
}

/* A small and smooth field is mostly one offset, which would take the place of the texture's level. */
static void standardize(float *field, size_t count)
{
    double sum = 0, power = 0;

    for (size_t i = 0; i < count; i++) {
        sum += field[i];
        power += (double)field[i] * field[i];
    }
    const double mean = sum / (double)count, variance = power / (double)count - mean * mean;
    for (size_t i = 0; i < count && variance > 0; i++)
        field[i] = (float)((field[i] - mean) / sqrt(variance));
}

void fill_with_texture(prt_tensor *tensor, texture look, interval range, uint64_t *state)
{
    const size_t count = prt_tensor_count(tensor);
    prt_region region = new_region();
    float *field = ALLOCATE(&region, count, float);

    for (size_t i = 0; i < count; i++)
        field[i] = (float)draw_normal(state);
    for (size_t axis = tensor->shape.rank, stride = 1; axis-- > 0 && look.correlation > 0;) {
        const size_t length = (size_t)tensor->shape.dims[axis];
        correlate_axis(field, count, length, stride, look.correlation);
        stride *= length;
    }
    if (count >= MIN_STANDARDIZED_COUNT)
        standardize(field, count);
    for (size_t i = 0; i < count; i++) {
        const double share = fmin(fmax(look.level + look.contrast / 6 * field[i], 0), 1);
        const double real = range.low + share * (range.high - range.low);
        prt_set_double(tensor, i, prt_type_is_float(tensor->type) ? real : rint(real));
    }
    prt_region_release(&region);
}
