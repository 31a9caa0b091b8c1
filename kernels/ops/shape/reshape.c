/* Views that keep the elements in row-major order: Identity, Reshape, Flatten, Squeeze and Unsqueeze. */
#include "kernels/ops/common/axis_list.h"

/* Finds strides under which the input has the new shape, working from the innermost axis outward. `remaining` is the
 * length of the input axes merged so far that no output axis has taken yet. An output axis that needs more merges the
 * next input axis, which is possible only if that axis continues in memory where the merged ones end. */
static bool view_reshaped(const prt_call *call, size_t index, prt_view *view)
{
    const prt_tensor *input = call->inputs[0];
    const prt_shape *shape = &call->outputs[index]->shape;
    const bool is_empty = prt_tensor_count(input) == 0;
    size_t input_axis = input->shape.rank;
    int64_t stride = 1, remaining = 1;

    view->offset = 0;
    for (size_t axis = shape->rank; axis-- > 0;) {
        const int64_t length = PRT_MAX(shape->dims[axis], 1);

        while (!is_empty && remaining % length != 0) {
            PRT_ASSERT(input_axis > 0);
            if (input->shape.dims[--input_axis] == 1)
                continue;
            if (remaining == 1)
                stride = input->strides[input_axis];
            else if (input->strides[input_axis] != stride * remaining)
                return false;
            remaining *= input->shape.dims[input_axis];
        }
        view->strides[axis] = stride;
        stride *= length;
        remaining /= length;
    }
    return true;
}

#define RESHAPE_FIELDS                                                                                   \
    .types = PRT_ALL_TYPES, .flags = PRT_EXACT | PRT_KEEPS_ORDER, .min_inputs = 1, .run = prt_run_views, \
    .view = view_reshaped

/* ---- Identity ---- */

static prt_status infer_identity(prt_call *call)
{
    if (call->inputs[0]->kind == PRT_TENSOR)
        return prt_set_output(call, 0, call->inputs[0]->type, &call->inputs[0]->shape);
    prt_defer_outputs(call);
    return PRT_OK;
}

static prt_status run_identity(prt_call *call)
{
    return call->inputs[0]->kind == PRT_TENSOR ? prt_run_views(call) : prt_clone_to_output(call, 0, call->inputs[0]);
}

static bool view_identity(const prt_call *call, size_t index, prt_view *view)
{
    return call->inputs[0]->kind == PRT_TENSOR && view_reshaped(call, index, view);
}

PRT_OPERATOR(onnx, Identity, .since = 1, .types = PRT_ALL_TYPES, .flags = PRT_EXACT | PRT_KEEPS_ORDER | PRT_ANY_KIND,
             .min_inputs = 1, .max_inputs = 1, .infer = infer_identity, .run = run_identity, .view = view_identity);

/* ---- Reshape ---- */

typedef struct reshape_params {
    prt_ints shape;
    bool allow_zero;
} reshape_params;

static prt_status parse_reshape(prt_parse *parse)
{
    reshape_params *params = parse->params;

    params->allow_zero = parse->opset >= 14 && prt_attribute_flag(parse, "allowzero", false);
    if (parse->opset >= 5)
        return prt_expect_inputs(parse, 2, 2);
    params->shape = prt_attribute_ints(parse, "shape");
    return prt_expect_inputs(parse, 1, 1);
}

static prt_status refuse_reshape(prt_call *call, const prt_shape *wanted, const char *reason)
{
    return prt_fail(call->error, PRT_INVALID_MODEL, "shape %s cannot become %s: %s",
                    prt_shape_text(&call->inputs[0]->shape).text, prt_shape_text(wanted).text, reason);
}

static prt_status resolve_lengths(prt_call *call, const prt_shape *wanted, prt_shape *shape)
{
    const reshape_params *params = PRT_PARAMS(call, reshape_params);
    const prt_shape *input = &call->inputs[0]->shape;
    const int64_t count = (int64_t)prt_shape_count(input);
    int64_t *open = NULL;
    int64_t known = 1;

    *shape = *wanted;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        int64_t *length = &shape->dims[axis];

        if (*length == -1 && !open) {
            open = length;
            continue;
        }
        if (*length < 0)
            return refuse_reshape(call, wanted, "the only negative length allowed is a single -1");
        if (*length == 0 && !params->allow_zero) {
            if (axis >= input->rank)
                return refuse_reshape(call, wanted, "a 0 copies an axis that the input lacks");
            *length = input->dims[axis];
        }
        if (!prt_checked_multiply(known, *length, &known))
            return refuse_reshape(call, wanted, "the numbers of elements differ");
    }
    if (open && known == 0)
        return refuse_reshape(call, wanted, "beside a length of 0, the -1 could be anything");
    if (open ? count % known != 0 : count != known)
        return refuse_reshape(call, wanted, "the numbers of elements differ");
    if (open)
        *open = count / known;
    return PRT_OK;
}

static prt_status infer_reshape(prt_call *call)
{
    const reshape_params *params = PRT_PARAMS(call, reshape_params);
    prt_ints lengths;
    prt_shape wanted, shape;

    PRT_TRY(prt_expect_rank(call, 1, "shape", 0, 1));
    PRT_TRY(prt_input_or_attribute(call, 1, params->shape, &lengths));
    PRT_TRY(prt_shape_from_ints(call, lengths, &wanted));
    PRT_TRY(resolve_lengths(call, &wanted, &shape));
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Reshape, .since = 1, RESHAPE_FIELDS, .max_inputs = 2, .shape_inputs = PRT_INPUT(1),
             .params_size = sizeof(reshape_params), .parse = parse_reshape, .infer = infer_reshape);

/* ---- Flatten ---- */

static prt_status parse_flatten(prt_parse *parse)
{
    *(int64_t *)parse->params = prt_attribute_int(parse, "axis", 1);
    return PRT_OK;
}

static prt_status infer_flatten(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    const int64_t axis = *PRT_PARAMS(call, int64_t);
    size_t cut = input->rank;

    if (axis != (int64_t)input->rank)
        PRT_TRY(prt_resolve_axis(call, axis, input->rank, &cut));

    const prt_shape shape = {
        2, {(int64_t)prt_shape_product(input, 0, cut), (int64_t)prt_shape_product(input, cut, input->rank)}};
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Flatten, .since = 1, RESHAPE_FIELDS, .max_inputs = 1, .params_size = sizeof(int64_t),
             .parse = parse_flatten, .infer = infer_flatten);

/* ---- Squeeze and Unsqueeze ---- */

static prt_status parse_squeeze(prt_parse *parse)
{
    if (parse->opset >= 13)
        return PRT_OK;
    *(prt_ints *)parse->params = prt_attribute_ints(parse, "axes");
    return prt_expect_inputs(parse, 1, 1);
}

static prt_status infer_squeeze(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    prt_shape shape = {0};
    prt_axis_list dropped;
    prt_ints axes;

    PRT_TRY(prt_input_or_attribute(call, 1, *PRT_PARAMS(call, prt_ints), &axes));
    PRT_TRY(prt_list_axes(call, axes, 0, input->rank, &dropped));

    const bool drops_all = axes.count == 0 && !prt_input(call, 1);
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (dropped.holds[axis] && input->dims[axis] != 1)
            return prt_fail(call->error, PRT_INVALID_MODEL, "axis %zu of %s cannot be squeezed, as its length is not 1",
                            axis, prt_shape_text(input).text);
        if (drops_all ? input->dims[axis] != 1 : !dropped.holds[axis])
            prt_shape_append(&shape, input->dims[axis]);
    }
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Squeeze, .since = 1, RESHAPE_FIELDS, .max_inputs = 2, .shape_inputs = PRT_INPUT(1),
             .params_size = sizeof(prt_ints), .parse = parse_squeeze, .infer = infer_squeeze);

static prt_status parse_unsqueeze(prt_parse *parse)
{
    PRT_TRY(parse->opset >= 13 ? prt_expect_inputs(parse, 2, 2) : prt_require_attribute(parse, "axes"));
    return parse_squeeze(parse);
}

static prt_status infer_unsqueeze(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    prt_axis_list added;
    prt_ints axes;

    PRT_TRY(prt_input_or_attribute(call, 1, *PRT_PARAMS(call, prt_ints), &axes));

    prt_shape shape = {.rank = input->rank + axes.count};
    if (shape.rank <= PRT_MAX_RANK) {
        PRT_TRY(prt_list_axes(call, axes, 0, shape.rank, &added));
        for (size_t axis = 0, next = 0; axis < shape.rank; axis++)
            shape.dims[axis] = added.holds[axis] ? 1 : input->dims[next++];
    }
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(onnx, Unsqueeze, .since = 1, RESHAPE_FIELDS, .max_inputs = 2, .shape_inputs = PRT_INPUT(1),
             .params_size = sizeof(prt_ints), .parse = parse_unsqueeze, .infer = infer_unsqueeze);
