/* The mean and variance that the normalizations share, in two passes. */
#include "kernels/ops/normalization/normalization.h"

prt_moments prt_find_moments(const double *values, size_t count, bool about_zero)
{
    double sum = 0, squares = 0;

    for (size_t i = 0; i < count && !about_zero; i++)
        sum += values[i];

    const double mean = about_zero ? 0 : sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (prt_moments){mean, squares / (double)count};
}
