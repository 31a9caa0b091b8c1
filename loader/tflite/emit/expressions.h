/* Short ways to write an operator's nodes as expressions. Each gives the value that it makes. After a failure, which
 * stays in the operator, they do nothing. An attribute that is set goes to the next node, so that node's inputs must
 * have been made before. */
#ifndef PRT_LOADER_TFLITE_EMIT_EXPRESSIONS_H
#define PRT_LOADER_TFLITE_EMIT_EXPRESSIONS_H

#include "kernels/ops/lowered/emit.h"
#include "loader/tflite/reader.h"

static inline bool prt_tfl_is_sound(const prt_tfl_op *op)
{
    return op->lowering.parse.status == PRT_OK;
}

/* Records the operator's first failure, and gives PRT_NO_VALUE. */
prt_value_id prt_tfl_fail(prt_tfl_op *op, prt_status status, const char *format, ...) PRT_PRINTF(3);

/* Records a status whose message is set already, and returns whether the operator is still sound. */
bool prt_tfl_note(prt_tfl_op *op, prt_status status);

/* Zeroed memory that lasts for the load. NULL after a failure. */
void *prt_tfl_scratch(prt_tfl_op *op, size_t count, size_t size);

/* ---- Nodes of the default domain, with one output and up to three inputs ---- */

prt_value_id prt_tfl_emit(prt_tfl_op *op, const char *type, prt_value_id a, prt_value_id b, prt_value_id c);

/* The same with an "axis" attribute, and up to two inputs. */
prt_value_id prt_tfl_emit_along(prt_tfl_op *op, const char *type, int64_t axis, prt_value_id a, prt_value_id b);

#define FIRST_TWO(a, b, ...) a, b
#define FIRST_THREE(a, b, c, ...) a, b, c
#define EMIT(op, type, ...) prt_tfl_emit(op, type, FIRST_THREE(__VA_ARGS__, PRT_NO_VALUE, PRT_NO_VALUE, ))
#define EMIT_ALONG(op, type, axis, ...) prt_tfl_emit_along(op, type, axis, FIRST_TWO(__VA_ARGS__, PRT_NO_VALUE, ))

/* A node of any domain with `count` new outputs, which it stores. Returns the first. */
prt_value_id prt_tfl_emit_node(prt_tfl_op *op, prt_domain domain, const char *type, prt_values inputs, size_t count,
                               prt_value_id *outputs);

void prt_tfl_set_int(prt_tfl_op *op, const char *name, int64_t value);
void prt_tfl_set_string(prt_tfl_op *op, const char *name, const char *text);

/* ---- Constants ---- */

#define INTS(op, ...) PRT_EMIT_INTS(&(op)->lowering, __VA_ARGS__)
#define FLOATS(op, ...) prt_tfl_floats(op, PRT_LIST_OF(float, __VA_ARGS__))

prt_value_id prt_tfl_int(prt_tfl_op *op, int64_t value); /* a list of one int64 */
prt_value_id prt_tfl_float(prt_tfl_op *op, float value); /* a scalar */
prt_value_id prt_tfl_floats(prt_tfl_op *op, const float *items, size_t count);
prt_value_id prt_tfl_scalar(prt_tfl_op *op, prt_type type, double value);

/* ---- Common nodes ---- */

prt_value_id prt_tfl_cast(prt_tfl_op *op, prt_value_id x, prt_type type);
prt_value_id prt_tfl_unsqueeze(prt_tfl_op *op, prt_value_id x, int64_t axis);
prt_value_id prt_tfl_squeeze(prt_tfl_op *op, prt_value_id x, int64_t axis);
prt_value_id prt_tfl_transpose(prt_tfl_op *op, prt_value_id x, const int64_t *order, size_t rank);
#define TRANSPOSE(op, x, ...) prt_tfl_transpose(op, x, PRT_LIST_OF(int64_t, __VA_ARGS__))

/* Any integers as a list of int64. */
prt_value_id prt_tfl_list(prt_tfl_op *op, prt_value_id x);

/* The length of one axis, as a list of one. */
prt_value_id prt_tfl_length(prt_tfl_op *op, prt_value_id x, int64_t axis);

/* 0, 1, ... in int64, up to a count that has one element. */
prt_value_id prt_tfl_count_to(prt_tfl_op *op, prt_value_id count);

/* `steps` may be PRT_NO_VALUE, and so may `axes` for the first ones. */
prt_value_id prt_tfl_slice(prt_tfl_op *op, prt_value_id x, prt_value_id starts, prt_value_id ends, prt_value_id axes,
                           prt_value_id steps);
prt_value_id prt_tfl_range_of(prt_tfl_op *op, prt_value_id x, int64_t axis, int64_t start, int64_t end);

/* A reduction along one axis, which stays with length 1. */
prt_value_id prt_tfl_reduce(prt_tfl_op *op, const char *type, prt_value_id x, int64_t axis);

/* The `k` largest along the last axis, and their int64 indices. `k` is a list of one. */
prt_value_id prt_tfl_top(prt_tfl_op *op, prt_value_id x, prt_value_id k, prt_value_id *indices);

prt_value_id prt_tfl_atan2(prt_tfl_op *op, prt_type type, prt_value_id y, prt_value_id x);

#endif
