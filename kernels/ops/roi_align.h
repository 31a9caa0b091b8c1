/* PRT_FAMILY_ROI_ALIGN. The inputs are the image [batch, channels, height, width], the regions [count, 4] as x1, y1,
 * x2, y2 in the image's type, and their batch indices [count], int32 or int64 under PRT_INDEX_STRICT. The output is
 * [count, channels, output_height, output_width]. */
#ifndef PRT_KERNELS_OPS_ROI_ALIGN_H
#define PRT_KERNELS_OPS_ROI_ALIGN_H

#include "runtime/operator.h"

/* A region that needs more samples than this along one side of a bin is an invalid input. */
enum { PRT_MAX_ROI_SAMPLES = 1 << 12 };

typedef struct prt_roi_align_params {
    bool takes_max;  /* the largest of all samples' four weighted corners, instead of the samples' mean */
    bool half_pixel; /* scaled corners move by -0.5; otherwise they stay, and a region is at least 1 by 1 */
    int64_t output_height, output_width;
    int64_t sampling_ratio; /* samples along each side of a bin; 0 means the ceiling of that side's length */
    float spatial_scale;
} prt_roi_align_params;

#endif
