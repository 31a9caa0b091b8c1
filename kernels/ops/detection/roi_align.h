/* PRT_FAMILY_ROI_ALIGN. The inputs are the image [batch, channels, height, width], the regions [count, 4] as x1, y1,
 * x2, y2 in the image's type, and their batch indices [count], int32 or int64 under PRT_INDEX_STRICT. The output is
 * [count, channels, output_height, output_width]. */
#ifndef PRT_KERNELS_OPS_DETECTION_ROI_ALIGN_H
#define PRT_KERNELS_OPS_DETECTION_ROI_ALIGN_H

#include "runtime/interface/operator.h"

/* A region that needs more samples than this along one side of a bin is an invalid input. */
enum { PRT_MAX_ROI_SAMPLES = 1 << 12 };

typedef struct prt_roi_align_params {
    bool takes_max;  /* the largest of all samples' four weighted corners, instead of the samples' mean */
    bool half_pixel; /* scaled corners move by -0.5; otherwise they stay, and a region is at least 1 by 1 */
    int64_t output_height, output_width;
    int64_t sampling_ratio; /* samples along each side of a bin; 0 means the ceiling of that side's length */
    float spatial_scale;
} prt_roi_align_params;

/* A region along one axis. */
typedef struct prt_roi_side {
    double start, bin;
    int64_t samples; /* in each bin */
    int64_t length;  /* of the image */
} prt_roi_side;

/* The two pixels around a sample. Their weights are zero if it lies outside the image. */
typedef struct prt_neighbours {
    size_t positions[2];
    double weights[2];
} prt_neighbours;

/* A region's batch index, and its sides along the height and the width. */
PRT_MUST_USE prt_status prt_measure_roi(const prt_call *call, size_t region, int64_t *image, prt_roi_side sides[2]);

prt_neighbours prt_find_neighbours(const prt_roi_side *side, int64_t bin, int64_t sample);

#endif
