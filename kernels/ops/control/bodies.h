/* What the operators with bodies share. They keep their working state in run memory, which a body leaves alone. */
#ifndef PRT_KERNELS_OPS_CONTROL_BODIES_H
#define PRT_KERNELS_OPS_CONTROL_BODIES_H

#include "kernels/ops/common/deferred.h"

typedef struct prt_if_params {
    size_t then_body, else_body;
} prt_if_params;

/* Finds the body in attribute `name`. It must take `inputs` values, and give at least as many as the node does, and
 * `spare_outputs` more. */
PRT_MUST_USE prt_status prt_parse_body(prt_parse *parse, const char *name, size_t inputs, size_t spare_outputs,
                                       size_t *body);

/* Reads a condition or a trip count: an input or a body's output that must be one element of `type`. */
PRT_MUST_USE prt_status prt_read_control(prt_call *call, const prt_tensor *value, const char *what, prt_type type,
                                         int64_t *number);

/* Makes a result of a body's last run one of the node's outputs, where it lies. */
void prt_forward_result(prt_call *call, size_t output, const prt_tensor *result);

/* Narrows a host view to one position along an axis, and drops that axis. */
void prt_take_position(prt_tensor *view, size_t axis, int64_t position);

/* Tensors of one type and shape, collected from the iterations of a body. Begin with zeros, or set `capacity` to the
 * rows expected. */
typedef struct prt_stack {
    prt_tensor row; /* has no type until something is put; its data is that of row 0 */
    size_t capacity;
} prt_stack;

/* Copies `value` into row `index`. Rows that are never put hold zeros. */
PRT_MUST_USE prt_status prt_stack_put(prt_call *call, prt_stack *stack, size_t index, const prt_tensor *value);

/* The rows as one contiguous tensor whose leading axes are `rows`. If nothing was put, the rest is as `declared`. */
PRT_MUST_USE prt_status prt_stack_finish(prt_call *call, prt_stack *stack, const prt_shape *rows,
                                         const prt_port *declared, prt_tensor *stacked);

#endif
