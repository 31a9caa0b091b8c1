/* The coordinate arithmetic of resizing, done once for each axis. */
#ifndef PRT_KERNELS_OPS_IMAGE_RESIZE_TABLES_H
#define PRT_KERNELS_OPS_IMAGE_RESIZE_TABLES_H

#include "kernels/ops/image/resize.h"

/* How one axis is scaled. The scale is numerator / denominator: two whole numbers if `is_ratio`, and otherwise a
 * float32 over 1. */
typedef struct prt_axis_scale {
    int64_t input_length, output_length;
    double numerator, denominator;
    bool is_ratio;
    double crop_start, crop_end; /* for tf_crop_and_resize, as shares of the input */
} prt_axis_scale;

/* Both lengths must be positive and fit an int32. */
PRT_MUST_USE prt_status prt_tabulate_resize(prt_call *call, const prt_axis_scale *axis_scale, prt_resize_axis *axis);

/* Keys's cubic convolution kernel. */
double prt_cubic_weight(double distance, double coefficient);

#endif
