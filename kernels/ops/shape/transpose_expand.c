/* What the selecting views share; Transpose and Expand. */
#include "kernels/ops/shape/strided_view.h"

#include "kernels/ops/common/axis_list.h"

void prt_view_whole(size_t rank, prt_strided_view *selection)
{
    for (size_t axis = 0; axis < rank; axis++) {
        selection->sources[axis] = axis;
        selection->steps[axis] = 1;
    }
}

bool prt_resolve_strided_view(const prt_call *call, size_t output, prt_view *view)
{
    const prt_strided_view *selection = call->geometry;
    const prt_tensor *input = call->inputs[0];
    const prt_shape *shape = &call->outputs[output]->shape;

    for (size_t axis = 0; axis < shape->rank; axis++)
        view->strides[axis] = selection->steps[axis] * input->strides[selection->sources[axis]];
    view->offset = 0;
    if (prt_shape_count(shape) == 0)
        return true;
    for (size_t axis = 0; axis < input->shape.rank; axis++)
        view->offset += selection->first[axis] * input->strides[axis];
    if (selection->cuts)
        view->offset += selection->cuts[output] * input->strides[selection->cut_axis];
    return true;
}

static prt_status parse_transpose(prt_parse *parse)
{
    prt_transpose_params *params = parse->params;

    params->perm = prt_attribute_ints(parse, "perm");
    for (size_t i = 0; i < params->perm.count; i++)
        if (params->perm.items[i] < 0)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "entry %zu of perm is negative", i);
    return PRT_OK;
}

static prt_status infer_transpose(prt_call *call)
{
    const prt_transpose_params *params = call->params;
    const prt_shape *input = &call->inputs[0]->shape;
    prt_strided_view *selection = call->geometry;
    prt_shape shape = {.rank = input->rank};
    prt_axis_list perm;

    if (params->perm.count != 0 && params->perm.count != input->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "perm has %zu entries, but the input has %zu axes",
                        params->perm.count, input->rank);
    PRT_TRY(prt_list_axes(call, params->perm, 0, input->rank, &perm));
    for (size_t axis = 0; axis < input->rank; axis++) {
        selection->sources[axis] = perm.count ? perm.items[axis] : input->rank - 1 - axis;
        selection->steps[axis] = 1;
        shape.dims[axis] = input->dims[selection->sources[axis]];
    }
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Transpose, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(prt_transpose_params), .parse = parse_transpose, .infer = infer_transpose);

static prt_status infer_expand(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    prt_strided_view *selection = call->geometry;
    prt_shape wanted, shape;
    prt_ints lengths;

    PRT_TRY(prt_expect_rank(call, 1, "shape", 0, 1));
    PRT_TRY(prt_input_ints(call, 1, &lengths));
    PRT_TRY(prt_shape_from_ints(call, lengths, &wanted));
    if (!prt_shape_broadcast(input, &wanted, &shape))
        return prt_fail(call->error, PRT_INVALID_MODEL, "shape %s does not broadcast with %s",
                        prt_shape_text(input).text, prt_shape_text(&wanted).text);

    const size_t added = shape.rank - input->rank;
    for (size_t axis = 0; axis < input->rank; axis++) {
        selection->sources[added + axis] = axis;
        selection->steps[added + axis] = input->dims[axis] == shape.dims[added + axis];
    }
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Expand, .since = 8, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 2, .max_inputs = 2,
             .shape_inputs = PRT_INPUT(1), .infer = infer_expand);
