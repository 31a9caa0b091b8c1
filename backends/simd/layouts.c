/* Choosing the layout of an output from that of an input. */
#include "backends/simd/layouts.h"

#include <string.h>

/* With axes of length 1, several orders describe the same strides. The output may lengthen those axes, so the choice
 * matters: contiguous and channels-last are preferred. */
prt_layout_request prt_layout_like(const prt_tensor *tensor)
{
    prt_layout_request request = {.layout = PRT_LAYOUT_ORDER};
    prt_tensor dense = *tensor;

    prt_order_of(tensor, request.order);
    prt_tensor_lay_out(&dense, request.order);
    if (prt_tensor_is_contiguous(&dense))
        prt_order_contiguous(tensor->shape.rank, request.order);
    else if (prt_tensor_is_channels_last(&dense))
        prt_order_channels_last(tensor->shape.rank, request.order);
    return request;
}

void prt_keep_dense_order(const prt_tensor *input, prt_layout_request *input_request,
                          prt_layout_request *output_request)
{
    input_request->layout = PRT_LAYOUT_ORDER;
    prt_order_of(input, input_request->order);
    *output_request = *input_request;
}

void prt_shared_order(const prt_call *call, uint8_t *order)
{
    memcpy(order, prt_layout_like(call->inputs[0]).order, PRT_MAX_RANK);
    if (!prt_tensor_has_order(call->outputs[0], order))
        prt_order_contiguous(call->outputs[0]->shape.rank, order);
}
