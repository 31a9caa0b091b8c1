/* PRT_FAMILY_DEFORM_CONV: a Conv, with its geometry, whose taps are moved by offsets and weighed by a mask. A tap is
 * interpolated linearly in an input that is zero outside. The offsets are [batch, offset groups, taps, spatial axes,
 * output positions], and the optional mask is the same without the spatial axes. */
#ifndef PRT_KERNELS_OPS_CONV_DEFORM_CONV_H
#define PRT_KERNELS_OPS_CONV_DEFORM_CONV_H

#include "kernels/ops/conv/conv.h"

enum { PRT_DEFORM_INPUT, PRT_DEFORM_WEIGHTS, PRT_DEFORM_OFFSETS, PRT_DEFORM_BIAS, PRT_DEFORM_MASK };

typedef struct prt_deform_params {
    prt_conv_params conv;
    int64_t offset_groups;
} prt_deform_params;

#endif
