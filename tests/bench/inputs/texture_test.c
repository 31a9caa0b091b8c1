/* The statistics of random textures. */
#include "bench/inputs/texture.h"

#include "tests/support/run.h"

enum { SIDE = 128, PIXELS = SIDE * SIDE };

/* Of elements that are `lag` apart, about their expected mean. */
static double covariance(const float *image, size_t lag, double mean)
{
    double sum = 0;

    for (size_t i = lag; i < PIXELS; i++)
        sum += (image[i] - mean) * (image[i - lag] - mean);
    return sum / (double)(PIXELS - lag);
}

Test(textures, neighbours_are_correlated_along_each_axis)
{
    static float image[PIXELS];
    prt_tensor tensor = prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){.rank = 3, .dims = {1, SIDE, SIDE}}, image);
    const double correlations[] = {0, 0.8}, mean = 140, variance = 10 * 10;
    uint64_t state = 1;

    for (size_t i = 0; i < PRT_COUNT(correlations); i++) {
        const texture look = {.correlation = correlations[i], .contrast = 0.3, .level = 0.7};

        fill_with_texture(&tensor, look, (interval){0, 200}, &state);
        cr_expect_float_eq(covariance(image, 0, mean), variance, 1);
        cr_expect_float_eq(covariance(image, 1, mean) / variance, correlations[i], 0.05);
        cr_expect_float_eq(covariance(image, SIDE, mean) / variance, correlations[i], 0.05);
    }
}

Test(textures, integers_are_clamped_to_the_range)
{
    static int8_t signal[PIXELS];
    prt_tensor tensor = prt_tensor_wrap(PRT_INT8, &(prt_shape){.rank = 1, .dims = {PIXELS}}, signal);
    uint64_t state = 1;
    size_t at_the_top = 0;

    fill_with_texture(&tensor, (texture){.contrast = 0.3, .level = 1}, (interval){-128, 127}, &state);
    for (size_t i = 0; i < PIXELS; i++) {
        cr_assert_gt(signal[i], 0);
        at_the_top += signal[i] == INT8_MAX;
    }
    cr_expect_float_eq((double)at_the_top / PIXELS, 0.5, 0.05);
}
