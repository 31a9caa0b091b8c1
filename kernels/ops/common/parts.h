/* For the shape rule of a fused node that must know what its parts would do. */
#ifndef PRT_KERNELS_OPS_COMMON_PARTS_H
#define PRT_KERNELS_OPS_COMMON_PARTS_H

#include "runtime/interface/operator.h"

/* Describes a value that some parts, all views, make of one of the fused node's inputs, as if that were contiguous. The
 * tensor has no elements, and its `offset` is where it begins in the input. The parts' other inputs must be among the
 * fused node's shape inputs. Fails if the value would be no view. */
PRT_MUST_USE prt_status prt_infer_viewed(prt_call *call, prt_value_id value, prt_tensor *tensor);

/* A call of the fused node's last part, with the same outputs and geometry, and these inputs. */
static inline prt_call prt_call_last_part(const prt_call *call, const prt_tensor **inputs)
{
    prt_call inner = *call;

    PRT_ASSERT(call->node->part_count > 0);
    inner.node = call->node->parts[call->node->part_count - 1];
    inner.params = inner.node->params;
    inner.inputs = inputs;
    inner.input_count = inner.node->input_count;
    return inner;
}

#endif
