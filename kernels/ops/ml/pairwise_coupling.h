/* Class probabilities from those of each pair of classes: the second method of Wu, Lin and Weng (2004). */
#ifndef PRT_KERNELS_OPS_ML_PAIRWISE_COUPLING_H
#define PRT_KERNELS_OPS_ML_PAIRWISE_COUPLING_H

#include <stddef.h>

/* `pairs` holds the probability of i, given i or j, for (0, 1), (0, 2), ... (1, 2), ..., each strictly between 0 and 1.
 * `workspace` has room for classes * (classes + 1) doubles. */
void prt_couple_pairs(const double *pairs, size_t classes, double *workspace, double *probabilities);

#endif
