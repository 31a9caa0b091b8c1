/* Building an If, Loop or Scan, whose bodies come between making the node and adding it. While a body is open,
 * everything that an operator emits goes there. */
#ifndef PRT_LOADER_TFLITE_EMIT_BODIES_H
#define PRT_LOADER_TFLITE_EMIT_BODIES_H

#include "loader/tflite/emit/expressions.h"

/* Makes the node and its outputs. `names` are those of its bodies' attributes, and end with NULL. Returns NULL after a
 * failure, which the other functions accept. */
prt_node *prt_tfl_begin_control(prt_tfl_op *op, const char *type, const char *const *names, prt_values inputs,
                                size_t output_count);
void prt_tfl_end_control(prt_tfl_op *op, prt_node *node);

/* Opens the node's body of that number, and stores the values of its inputs. */
void prt_tfl_begin_body(prt_tfl_op *op, prt_node *node, size_t body, prt_value_id *inputs, size_t input_count);
void prt_tfl_end_body(prt_tfl_op *op, prt_values outputs);

/* The open body's value for one of the graph around it. Passes PRT_NO_VALUE on. */
prt_value_id prt_tfl_capture(prt_tfl_op *op, prt_value_id outer);

#endif
