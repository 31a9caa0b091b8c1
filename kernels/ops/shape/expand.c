/* Expand, as a view with a stride of 0 along each repeated axis. */
#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/shape/strided_view.h"

static prt_status infer_expand(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    prt_strided_view *strided = PRT_GEOMETRY(call, prt_strided_view);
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
        strided->sources[added + axis] = axis;
        strided->steps[added + axis] = input->dims[axis] == shape.dims[added + axis];
    }
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Expand, .since = 8, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 2, .max_inputs = 2,
             .shape_inputs = PRT_INPUT(1), .infer = infer_expand);
