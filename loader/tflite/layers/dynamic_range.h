/* Dynamic-range quantization: the weights are integers, and each run rounds the floats that they multiply to 8 bits.
 * Each row of a matrix, or image of a batch, is rounded by its own range. */
#ifndef PRT_LOADER_TFLITE_LAYERS_DYNAMIC_RANGE_H
#define PRT_LOADER_TFLITE_LAYERS_DYNAMIC_RANGE_H

#include "kernels/ops/recurrent/recurrent.h"
#include "loader/tflite/emit/operands.h"

/* Whether that operand is float, and those weights are quantized. */
bool prt_tfl_is_dynamic(const prt_tfl_op *op, size_t input, size_t weights);

/* Rounds along the last axis. The result is still float. */
prt_value_id prt_tfl_round_rows(prt_tfl_op *op, prt_value_id x, prt_range_rounding rounding);

/* Whether a dynamic convolution of this operand must be given its padding as a part of the image. */
bool prt_tfl_needs_padded_images(const prt_tfl_op *op, size_t input);

#endif
