/* Transpose, as a view. */
#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/shape/strided_view.h"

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
    const prt_transpose_params *params = PRT_PARAMS(call, prt_transpose_params);
    const prt_shape *input = &call->inputs[0]->shape;
    prt_strided_view *strided = PRT_GEOMETRY(call, prt_strided_view);
    prt_shape shape = {.rank = input->rank};
    prt_axis_list perm;

    if (params->perm.count != 0 && params->perm.count != input->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "perm has %zu entries, but the input has %zu axes",
                        params->perm.count, input->rank);
    PRT_TRY(prt_list_axes(call, params->perm, 0, input->rank, &perm));
    for (size_t axis = 0; axis < input->rank; axis++) {
        strided->sources[axis] = perm.count ? perm.items[axis] : input->rank - 1 - axis;
        strided->steps[axis] = 1;
        shape.dims[axis] = input->dims[strided->sources[axis]];
    }
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Transpose, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(prt_transpose_params), .parse = parse_transpose, .infer = infer_transpose);
