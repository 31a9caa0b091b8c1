/* Choosing the layout of an output from that of an input. */
#include <string.h>

#include "backends/simd/ops/movement.h"

/* Axes of length 1 can make several orders fit, and the common ones go first, since the output may lengthen those. */
prt_layout_request prt_layout_like(const prt_tensor *tensor)
{
    prt_layout_request want = {.layout = PRT_LAYOUT_ORDER};
    prt_tensor dense = *tensor;

    prt_order_of(tensor, want.order);
    prt_tensor_lay_out(&dense, want.order);
    if (prt_tensor_is_contiguous(&dense))
        prt_order_contiguous(tensor->shape.rank, want.order);
    else if (prt_tensor_is_channels_last(&dense))
        prt_order_channels_last(tensor->shape.rank, want.order);
    return want;
}

void prt_shared_order(const prt_call *call, uint8_t *order)
{
    memcpy(order, prt_layout_like(call->inputs[0]).order, PRT_MAX_RANK);
    if (!prt_tensor_has_order(call->outputs[0], order))
        prt_order_contiguous(call->outputs[0]->shape.rank, order);
}
