/* PRT_FAMILY_CONV and PRT_FAMILY_CONV_TRANSPOSE.
 *
 * Inputs: X [batch, input_channels, ...], W, and an optional bias [output_channels], all of one type. W is
 * [output_channels, input_channels / groups, ...] for Conv, and [input_channels, output_channels / groups, ...] for
 * ConvTranspose. */
#ifndef PRT_KERNELS_OPS_CONV_CONV_H
#define PRT_KERNELS_OPS_CONV_CONV_H

#include "kernels/ops/conv/window.h"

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

/* ---- For the operators that build on Conv. Their geometry begins with a prt_conv_geometry. ---- */

PRT_MUST_USE prt_status prt_parse_conv(prt_parse *parse, unsigned window_attributes, prt_conv_params *params);

/* Validates the shapes (`bias` may be NULL), fills the geometry and describes output 0. */
PRT_MUST_USE prt_status prt_infer_conv(prt_call *call, const prt_conv_params *params, const prt_tensor *input,
                                       const prt_tensor *weights, const prt_tensor *bias, prt_type output_type);

/* Its first and last steps, which ConvTranspose shares. The last needs the geometry. */
PRT_MUST_USE prt_status prt_check_conv_ranks(prt_call *call, const prt_shape *input, const prt_shape *weights);
PRT_MUST_USE prt_status prt_describe_conv_output(prt_call *call, const prt_tensor *bias, prt_type type);

size_t prt_conv_reduction_length(const prt_call *call);

/* The convolution without bias, in scratch memory and laid out as the output. NULL when memory is exhausted. */
double *prt_convolve(prt_call *call, const prt_conv_geometry *geometry, const double *input, const double *weights);

/* Adds the bias, if there is one, to `sums` and stores them in output 0. */
void prt_store_with_bias(prt_call *call, double *sums, const prt_tensor *bias);

#endif
