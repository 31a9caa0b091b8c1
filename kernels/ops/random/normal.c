/* Box and Muller's transform. The C library's functions define its values, but are slow. They are not needed where both
 * ends of an estimate's range round to the same float32. */
#include "kernels/ops/random/normal.h"

#include <math.h>
#include <string.h>

static double transform(double mean, double scale, const double *pair)
{
    return mean + scale * (sqrt(-2 * log(1 - pair[0])) * cos(2 * M_PI * pair[1]));
}

/* The cosine of a fraction of a turn, to within 1e-11: Taylor's series for the sine of an angle of at most pi / 2. */
static inline double estimate_cosine(double turn)
{
    const double x = 2 * M_PI * (fabs(turn - 0.5) - 0.25), x2 = x * x, x4 = x2 * x2;
    const double early = 1 - x2 * (1.0 / 6) + x4 * (1.0 / 120 - x2 * (1.0 / 5040));
    const double late = 1.0 / 362880 - x2 * (1.0 / 39916800) + x4 * (1.0 / 6227020800 - x2 * (1.0 / 1307674368000));

    return x * (early + x4 * x4 * late);
}

/* For a positive normal number, to within 2e-12 of itself. It splits off a power of two so that the rest is within a
 * factor of sqrt(2) from 1, and takes the series of the inverse hyperbolic tangent for that. */
static inline double estimate_logarithm(double value)
{
    const uint64_t one = 0x3FF0000000000000, root_of_half = 0x3FE6A09E667F3BCD, two_to_52 = 0x4330000000000000;
    uint64_t bits;
    double rest, exponent;

    memcpy(&bits, &value, sizeof bits);

    const uint64_t biased = (bits + (one - root_of_half)) >> 52;
    memcpy(&rest, &(uint64_t){bits - (biased << 52) + one}, sizeof rest);
    memcpy(&exponent, &(uint64_t){biased | two_to_52}, sizeof exponent);

    const double x = (rest - 1) / (rest + 1), x2 = x * x, x4 = x2 * x2;
    const double late = 2.0 / 9 + x2 * (2.0 / 11) + x4 * (2.0 / 13);
    return (exponent - (0x1p52 + 1023)) * M_LN2 +
           x * (2 + x2 * (2.0 / 3) + x4 * (2.0 / 5 + x2 * (2.0 / 7) + x4 * late));
}

/* The first two loops have fixed lengths and no branches, and so are vectorised. */
static void make_float32(double mean, double scale, double *numbers)
{
    const double margin = 2e-11; /* covers the errors of both estimates */
    double squares[PRT_NORMAL_BLOCK], turns[PRT_NORMAL_BLOCK];
    float lows[PRT_NORMAL_BLOCK], highs[PRT_NORMAL_BLOCK];

    for (size_t i = 0; i < PRT_NORMAL_BLOCK; i++) {
        squares[i] = -2 * estimate_logarithm(1 - numbers[2 * i]);
        turns[i] = numbers[2 * i + 1];
    }
    for (size_t i = 0; i < PRT_NORMAL_BLOCK; i++) {
        const double radius = scale * sqrt(squares[i]), cosine = estimate_cosine(turns[i]);

        lows[i] = (float)(mean + radius * (cosine - margin));
        highs[i] = (float)(mean + radius * (cosine + margin));
    }
    for (size_t i = 0; i < PRT_NORMAL_BLOCK; i++)
        numbers[i] = lows[i] == highs[i] ? lows[i] : transform(mean, scale, numbers + 2 * i);
}

void prt_make_normal(double mean, double scale, prt_type type, double *numbers)
{
    if (type == PRT_FLOAT32) {
        make_float32(mean, scale, numbers);
        return;
    }
    for (size_t i = 0; i < PRT_NORMAL_BLOCK; i++)
        numbers[i] = transform(mean, scale, numbers + 2 * i);
}
