/* The scatters' reductions. */
#ifndef PRT_KERNELS_SIMD_BASELINE_SCATTER_H
#define PRT_KERNELS_SIMD_BASELINE_SCATTER_H

#include "kernels/ops/index/scatter.h"

/* Combines item i of the source into item positions[i] of the target, in that order. An item is `size` bytes. */
typedef void prt_scatter_loop(const char *source, const int32_t *positions, size_t count, size_t size, char *target);

/* NULL for a mean, for floats of 16 bits, and for the extremes of unsigned integers of more than 8. */
prt_scatter_loop *prt_find_scatter_loop(prt_scatter_reduction reduction, prt_type type);

#endif
