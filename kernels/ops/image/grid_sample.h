/* PRT_FAMILY_GRID_SAMPLE. Input 0 is [batch, channels, D1 ... Dn], the grid (input 1) is [batch, O1 ... On, n] and the
 * output [batch, channels, O1 ... On]. A grid point lists the innermost axis first: x, y, z. */
#ifndef PRT_KERNELS_OPS_IMAGE_GRID_SAMPLE_H
#define PRT_KERNELS_OPS_IMAGE_GRID_SAMPLE_H

#include "kernels/ops/image/resize.h"

typedef enum prt_grid_padding { PRT_GRID_ZEROS, PRT_GRID_BORDER, PRT_GRID_REFLECTION } prt_grid_padding;

/* A grid value g in an axis of length d is the coordinate (g + 1) / 2 * (d - 1) with align_corners, and otherwise
 * ((g + 1) * d - 1) / 2. Nearest rounds it half to even; cubic uses the coefficient -0.75. The padding applies to each
 * tap: it is zero, clamped, or reflected (about the end samples with align_corners, else about the outer edges).
 * A NaN coordinate gives 0. */
typedef struct prt_grid_sample_params {
    prt_resize_mode mode;
    prt_grid_padding padding;
    bool align_corners;
} prt_grid_sample_params;

/* A grid of float32 is scaled in float32, as in every framework, so that nearest meets the same ties. */
static inline float prt_grid_coordinate(const prt_grid_sample_params *params, float value, int64_t length)
{
    return params->align_corners ? (value + 1) / 2 * (float)(length - 1) : ((value + 1) * (float)length - 1) / 2;
}

typedef struct prt_grid_sample_geometry {
    size_t batch, channels, spatial_rank;
    size_t input_points, output_points; /* in one channel */
} prt_grid_sample_geometry;

#endif
