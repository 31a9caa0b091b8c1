/* One direction of a recurrent layer, which is what all of the file's LSTM and RNN operators are made of. */
#ifndef PRT_LOADER_TFLITE_OPS_RECURRENT_H
#define PRT_LOADER_TFLITE_OPS_RECURRENT_H

#include "loader/tflite/emit/operands.h"

typedef struct prt_tfl_direction {
    prt_value_id x; /* [steps, batch, features], in real numbers */
    bool is_backward;
    unsigned activation;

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

#endif
