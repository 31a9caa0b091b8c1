/* One direction of a recurrent layer, which is what all of the file's LSTM and RNN operators are made of. */
#ifndef PRT_LOADER_TFLITE_OPS_RECURRENT_H
#define PRT_LOADER_TFLITE_OPS_RECURRENT_H

#include "kernels/ops/recurrent/recurrent.h"
#include "loader/tflite/emit/operands.h"

typedef struct prt_tfl_direction {
    prt_value_id x; /* [steps, batch, features], in real numbers */
    bool is_backward;
    unsigned activation;
    prt_range_rounding rounding; /* of what dynamic-range weights multiply. `x` is rounded already */

    /* Which inputs of the operator have the first of each list, or SIZE_MAX. */
    size_t weights, states, norms;
    size_t further_weights; /* for more features, which `x` has after its own */
} prt_tfl_direction;

/* Emits the layer, updates its states, and gives [steps, batch, outputs]. */
typedef prt_value_id prt_tfl_recurrence(prt_tfl_op *op, const prt_tfl_direction *direction);
prt_tfl_recurrence prt_tfl_emit_lstm;

/* ---- For those ---- */

/* An operand in real numbers, also if it is an integer bias. It must not be omitted. */
prt_value_id prt_tfl_parameter(prt_tfl_op *op, size_t index);

/* The weights of one gate for all of `x`. */
prt_value_id prt_tfl_input_weights(prt_tfl_op *op, const prt_tfl_direction *direction, size_t gate);

/* A state as [batch, size]. */
prt_value_id prt_tfl_state(prt_tfl_op *op, const prt_tfl_direction *direction, size_t which);

/* Emits ONNX's RNN or LSTM, from operands that lack its axis of directions, and updates the `state_count` states.
 * `operands` has a place for each input of LSTM. Other attributes are set by `describe`, which may be NULL. */
prt_value_id prt_tfl_emit_recurrent_node(prt_tfl_op *op, const prt_tfl_direction *direction, prt_value_id *operands,
                                         size_t state_count, void (*describe)(prt_tfl_op *, const prt_tfl_direction *));

/* Whether those nodes have the direction's activation. */
bool prt_tfl_node_has_activation(const prt_tfl_direction *direction);

/* The alternative to such a node: a Scan whose body `advance` emits. That replaces the states, given one step's `x`. */
typedef void prt_tfl_advance(prt_tfl_op *op, const prt_tfl_direction *direction, const void *cell, prt_value_id x,
                             prt_value_id *states);
prt_value_id prt_tfl_emit_scan(prt_tfl_op *op, const prt_tfl_direction *direction, size_t state_count,
                               prt_tfl_advance *advance, const void *cell);

/* In that body: x times the transposed weights, which it captures, plus an addend or PRT_NO_VALUE. */
prt_value_id prt_tfl_step_product(prt_tfl_op *op, prt_value_id x, prt_value_id weights, prt_value_id addend);

#endif
