/* An operator's operands and results, in the layout and the numbers that its nodes need. reader.h explains both. */
#ifndef PRT_LOADER_TFLITE_EMIT_OPERANDS_H
#define PRT_LOADER_TFLITE_EMIT_OPERANDS_H

#include "loader/tflite/emit/expressions.h"

/* NULL if omitted or past the end. */
static inline prt_tfl_tensor *prt_tfl_operand(const prt_tfl_op *op, size_t index)
{
    return index < op->input_count ? op->inputs[index] : NULL;
}

/* The type in which a tensor's numbers are computed. */
prt_type prt_tfl_real_type(const prt_tfl_tensor *tensor);

/* ---- operands.c. Each gives PRT_NO_VALUE for an operand that is omitted ---- */

/* An operand as the operator takes it: in its layout, and dequantized unless it only moves elements. */
prt_value_id prt_tfl_input(prt_tfl_op *op, size_t index);

/* In the operator's layout, but never dequantized. */
prt_value_id prt_tfl_arranged(prt_tfl_op *op, size_t index);

/* As the file has it, such as indices, a shape or weights. */
prt_value_id prt_tfl_stored(prt_tfl_op *op, size_t index);
prt_value_id prt_tfl_stored_tensor(prt_tfl_op *op, prt_tfl_tensor *tensor);

/* In the file's layout, and dequantized. */
prt_value_id prt_tfl_real(prt_tfl_op *op, size_t index);

/* Reads an operand that must be a constant of at most `max_count` integers, and returns their number. */
size_t prt_tfl_constant_ints(prt_tfl_op *op, size_t index, const char *what, int64_t *items, size_t max_count);

/* Whether that would succeed. */
bool prt_tfl_has_constant_ints(const prt_tfl_op *op, size_t index, size_t max_count);

/* The rank of an operand, which the file must declare. */
size_t prt_tfl_rank(prt_tfl_op *op, size_t index);

/* Moves the last of at least three axes to the second place, or back. */
prt_value_id prt_tfl_move_channels(prt_tfl_op *op, prt_value_id x, size_t rank, bool to_front);

/* What to make the operator's image_rank, if it broadcasts its first `count` operands. */
size_t prt_tfl_shared_image_rank(const prt_tfl_op *op, size_t count);

/* Where one of the file's axes is in the operator's layout. One that is out of range stays as it is. */
int64_t prt_tfl_axis(const prt_tfl_op *op, int64_t axis);

/* Takes a result in the operator's layout, and quantizes it unless the operator only moves elements. A result that the
 * file lacks is dropped. */
void prt_tfl_set_result(prt_tfl_op *op, size_t index, prt_value_id value);

/* The same for a result that has its tensor's type already. */
void prt_tfl_set_stored_result(prt_tfl_op *op, size_t index, prt_value_id value);

/* Applies the fused activation in that field of the options. */
prt_value_id prt_tfl_activate(prt_tfl_op *op, unsigned field, prt_value_id x);

typedef enum prt_tfl_activation {
    PRT_TFL_NO_ACTIVATION,
    PRT_TFL_RELU,
    PRT_TFL_RELU_N1_TO_1,
    PRT_TFL_RELU6,
    PRT_TFL_TANH
} prt_tfl_activation;

prt_value_id prt_tfl_apply_activation(prt_tfl_op *op, unsigned activation, prt_type type, prt_value_id x);

/* ---- quantization.c. Each leaves the value as it is if the tensor is not quantized ---- */

/* `axis` is where the tensor's quantized axis is in the value. */
prt_value_id prt_tfl_dequantize(prt_tfl_op *op, const prt_tfl_tensor *tensor, prt_value_id x, int64_t axis);
prt_value_id prt_tfl_quantize(prt_tfl_op *op, const prt_tfl_tensor *tensor, prt_value_id x);

/* For a result that is often halfway between two integers. QuantizeLinear rounds that to even, and LiteRT rounds it up.
 */
prt_value_id prt_tfl_round_ties_up(prt_tfl_op *op, prt_value_id x);

/* A quantized tensor's scales times a factor, and its zero points. Each is a scalar if there is one. */
prt_value_id prt_tfl_scales(prt_tfl_op *op, const prt_tfl_tensor *tensor, float factor);
prt_value_id prt_tfl_zero_points(prt_tfl_op *op, const prt_tfl_tensor *tensor);

/* ---- variables.c ---- */

/* Gives the operand, a variable tensor, the value that later operators and runs see. It is in real numbers. */
void prt_tfl_update_variable(prt_tfl_op *op, size_t index, prt_value_id value);

/* The present value of a variable tensor. */
prt_value_id prt_tfl_read_variable_tensor(prt_tfl_op *op, prt_tfl_tensor *tensor);

/* Whether the operator is one of those that have no outputs. */
bool prt_tfl_only_has_effects(const prt_tfl_operator *kind);

#endif
