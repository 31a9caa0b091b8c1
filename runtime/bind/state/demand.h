/* What the application asks of a frame's outputs, and which nodes that leaves to run. */
#ifndef PRT_RUNTIME_BIND_STATE_DEMAND_H
#define PRT_RUNTIME_BIND_STATE_DEMAND_H

#include "runtime/bind/binder.h"

/* ---- demand.c ---- */

/* Works out, from the frame's inputs and outputs, which nodes are skipped, which need only the last position, and which
 * update a state. The branches of an If take over the outputs that are theirs alone. The frame must be unbound. */
PRT_MUST_USE prt_status prt_frame_follow_demand(prt_frame *frame);

/* The same for the new frame of one of `node`'s bodies. */
PRT_MUST_USE prt_status prt_body_follow_demand(prt_frame *body, const prt_node *node);

/* ---- last_position.c ---- */

/* A node that takes a view of `value` at its last position, for the sake of the node with that id. NULL when memory is
 * exhausted. Its output is the same value, and hides the earlier versions from then on. */
const prt_node *prt_make_narrowing_node(prt_binder *binder, prt_value_id value, size_t id);

/* Whether there is more than the last position. Positions are the second axis from the end. */
static inline bool prt_has_positions(const prt_tensor *tensor)
{
    return tensor->kind == PRT_TENSOR && tensor->shape.rank >= 2 && tensor->shape.dims[tensor->shape.rank - 2] > 1;
}

#endif
