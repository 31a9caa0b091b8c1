/* The view that leaves only a tensor's last position. */
#include "runtime/bind/state/demand.h"

#include <string.h>

static prt_status infer_last_position(prt_call *call)
{
    prt_shape shape = call->inputs[0]->shape;

    shape.dims[shape.rank - 2] = PRT_MIN(shape.dims[shape.rank - 2], 1);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static bool view_last_position(const prt_call *call, size_t output, prt_view *view)
{
    const prt_tensor *input = call->inputs[0];
    const size_t axis = input->shape.rank - 2;

    (void)output;
    memcpy(view->strides, input->strides, sizeof view->strides);
    view->offset = (input->shape.dims[axis] - 1) * input->strides[axis];
    return true;
}

static const prt_operator last_position = {.name = "LastPosition",
                                           .domain = PRT_DOMAIN_internal,
                                           .flags = PRT_EXACT | PRT_NARROWS,
                                           .infer = infer_last_position,
                                           .run = prt_run_views,
                                           .view = view_last_position};

const prt_node *prt_make_narrowing_node(prt_binder *binder, prt_value_id value, size_t id)
{
    prt_node *node = prt_segment_allocate(binder, 1, sizeof *node);
    prt_value_id *port = prt_region_copy(&binder->segment->memory, &value, 1, sizeof value);

    if (!node || !port)
        return NULL;
    *node = (prt_node){.name = binder->frame->graph->values[value].name,
                       .op = &last_position,
                       .inputs = port,
                       .input_count = 1,
                       .outputs = port,
                       .output_count = 1,
                       .origin = node,
                       .id = id};
    return node;
}
