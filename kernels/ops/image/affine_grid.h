/* PRT_FAMILY_AFFINE_GRID. Input 0 is theta [batch, n, n + 1], and the output [batch, D1 ... Dn, n], where n is 2 or 3.
 * A point of the output is theta times (x, y, 1) or (x, y, z, 1), its own normalized position from the last axis on. */
#ifndef PRT_KERNELS_OPS_IMAGE_AFFINE_GRID_H
#define PRT_KERNELS_OPS_IMAGE_AFFINE_GRID_H

#include "runtime/interface/operator.h"

typedef struct prt_affine_grid_params {
    bool align_corners;
} prt_affine_grid_params;

/* -1 and 1 are the centres of the axis's end pixels with align_corners, and otherwise their outer edges. */
static inline double prt_normalized_position(int64_t position, int64_t length, bool align_corners)
{
    return (double)(2 * position + 1 - length) / (double)PRT_MAX(length - align_corners, 1);
}

#endif
