/* Normally distributed numbers from uniform ones. */
#ifndef PRT_KERNELS_OPS_RANDOM_NORMAL_H
#define PRT_KERNELS_OPS_RANDOM_NORMAL_H

#include "kernels/ops/random/mersenne_twister.h"

enum { PRT_NORMAL_BLOCK = PRT_MT19937_BLOCK / 2 };

/* Replaces the first half of a block of uniform numbers with normal ones, which are to be stored as `type`. Each pair
 * u, v gives mean + scale * (sqrt(-2 log(1 - u)) * cos(2 pi v)), which is Box and Muller's transform. */
void prt_make_normal(double mean, double scale, prt_type type, double *numbers);

#endif
