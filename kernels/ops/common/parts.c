/* Following a chain of views among a fused node's parts. */
#include "kernels/ops/common/parts.h"

#include "runtime/interface/environment.h"

enum { MAX_VIEW_INPUTS = 5 };

static const prt_tensor *find_input(const prt_call *call, prt_value_id value)
{
    for (size_t i = 0; i < call->input_count; i++)
        if (call->node->inputs[i] == value)
            return call->inputs[i];
    return NULL;
}

static const prt_node *find_part(const prt_node *fused, prt_value_id value)
{
    for (size_t i = 0; i < fused->part_count; i++)
        if (fused->parts[i]->outputs[0] == value)
            return fused->parts[i];
    return NULL;
}

prt_status prt_infer_viewed(prt_call *call, prt_value_id value, prt_tensor *tensor)
{
    const prt_node *part = find_part(call->node, value);

    if (!part) {
        *tensor = prt_tensor_wrap(find_input(call, value)->type, &find_input(call, value)->shape, NULL);
        return PRT_OK;
    }
    PRT_ASSERT(part->op->view && part->output_count == 1 && part->input_count <= MAX_VIEW_INPUTS);

    prt_tensor source;
    const prt_tensor *inputs[MAX_VIEW_INPUTS] = {&source};
    prt_call own = {.node = part,
                    .params = part->params,
                    .inputs = inputs,
                    .input_count = part->input_count,
                    .outputs = &tensor,
                    .output_count = 1,
                    .error = call->error,
                    .environment = call->environment};
    prt_view view = {0};

    PRT_TRY(prt_infer_viewed(call, part->inputs[0], &source));
    for (size_t i = 1; i < part->input_count; i++)
        inputs[i] = find_input(call, part->inputs[i]);
    *tensor = (prt_tensor){0};
    PRT_TRY(prt_infer(&own));
    if (prt_tensor_count(tensor) == 0 || !part->op->view(&own, 0, &view))
        return prt_fail(call->error, PRT_UNSUPPORTED, "a part would be no view");
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        tensor->strides[axis] = view.strides[axis];
    tensor->offset = source.offset + view.offset;
    return PRT_OK;
}
