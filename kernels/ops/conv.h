/* PRT_FAMILY_CONV and PRT_FAMILY_CONV_TRANSPOSE.
 *
 * Inputs: X [batch, input_channels, ...], W, and an optional bias [output_channels], all of one type. W is
 * [output_channels, input_channels / groups, ...] for Conv, and [input_channels, output_channels / groups, ...] for
 * ConvTranspose. */
#ifndef PRT_KERNELS_OPS_CONV_H
#define PRT_KERNELS_OPS_CONV_H

#include "kernels/ops/window.h"

enum { PRT_CONV_INPUT, PRT_CONV_WEIGHTS, PRT_CONV_BIAS };

typedef struct prt_conv_params {
    prt_window_params window;
    int64_t groups;
} prt_conv_params;

/* For ConvTranspose, output_padding and output_shape are already part of the window's pads, which may so be negative:
 * output = (input - 1) * stride + extent - pad_begin - pad_end. */
typedef struct prt_conv_geometry {
    size_t batch, groups;
    size_t input_channels, output_channels; /* over all groups */
    prt_window window;
} prt_conv_geometry;

#endif
