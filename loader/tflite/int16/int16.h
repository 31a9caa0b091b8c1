/* Operators on int16 activations, in the integer arithmetic of LiteRT's reference kernels.
 *
 * A step of such a tensor is so small that LiteRT's short multipliers and tables show in its results, and later layers
 * magnify any difference. So these operators are not computed in float. While one is lowered, `has_integers` is set:
 * its operands come as int64, less their zero points, and its nodes give int64 in steps of the result. */
#ifndef PRT_LOADER_TFLITE_INT16_INT16_H
#define PRT_LOADER_TFLITE_INT16_INT16_H

#include "loader/tflite/layers/weighted.h"

/* Lowers the operator and sets its result, or returns false if it has no such form. */
bool prt_tfl_lower_int16(prt_tfl_op *op);

/* The exact sums of a layer, with its bias. */
prt_value_id prt_tfl_sum_layer(prt_tfl_op *op, const prt_tfl_layer *layer);

#endif
