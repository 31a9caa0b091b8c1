/* Split, and TensorFlow's Unpack. */
#include <inttypes.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/shape/strided_view.h"

typedef struct split_params {
    int64_t axis;
    prt_ints lengths;
} split_params;

static prt_status expect_output_count(prt_parse *parse, const char *name)
{
    const int64_t count = prt_attribute_int(parse, name, (int64_t)parse->node->output_count);

    if (count != (int64_t)parse->node->output_count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "%s is %" PRId64 ", but the node has %zu outputs", name, count,
                        parse->node->output_count);
    return PRT_OK;
}

/* Resolves the axis and makes the table of cuts, with one more entry for the end of the last piece. */
static prt_status begin_cuts(prt_call *call, int64_t **cuts)
{
    const split_params *params = PRT_PARAMS(call, split_params);
    prt_strided_view *view = PRT_GEOMETRY(call, prt_strided_view);

    PRT_TRY(prt_resolve_axis(call, params->axis, call->inputs[0]->shape.rank, &view->cut_axis));
    view->cuts = *cuts = prt_bind_memory(call, call->output_count + 1, sizeof **cuts);
    return *cuts ? PRT_OK : prt_out_of_memory(call->error);
}

static prt_status parse_split(prt_parse *parse)
{
    split_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", 0);
    if (parse->opset < 13)
        params->lengths = prt_attribute_ints(parse, "split");
    if (parse->opset >= 18)
        return expect_output_count(parse, "num_outputs");
    return prt_expect_inputs(parse, 1, parse->opset == 1 || parse->opset >= 13 ? 2 : 1);
}

static prt_status cut_evenly(prt_call *call, int64_t length, int64_t *cuts)
{
    const int64_t count = (int64_t)call->output_count, piece = (length + count - 1) / count;

    if (call->node->opset < 18 && length % count != 0)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "an axis of length %" PRId64 " does not divide into %" PRId64 " equal parts", length, count);
    for (int64_t i = 1; i <= count; i++)
        cuts[i] = PRT_MIN(i * piece, length);
    return PRT_OK;
}

static prt_status cut_as_listed(prt_call *call, size_t listed, int64_t length, int64_t *cuts)
{
    const split_params *params = PRT_PARAMS(call, split_params);
    const prt_tensor *input = prt_input(call, 1);

    if (listed != call->output_count)
        return prt_fail(call->error, PRT_INVALID_MODEL, "split has %zu entries, but the node has %zu outputs", listed,
                        call->output_count);
    for (size_t i = 0; i < listed; i++) {
        const int64_t piece = input ? prt_get_integer(input, i) : params->lengths.items[i];

        if (piece < 0 || !prt_checked_add(cuts[i], piece, &cuts[i + 1]))
            return prt_fail(call->error, PRT_INVALID_MODEL, "split holds the impossible length %" PRId64, piece);
    }
    if (cuts[listed] != length)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "split adds up to %" PRId64 ", but the axis has length %" PRId64, cuts[listed], length);
    return PRT_OK;
}

static prt_status infer_split(prt_call *call)
{
    const split_params *params = PRT_PARAMS(call, split_params);
    const size_t listed = prt_input(call, 1) ? prt_tensor_count(call->inputs[1]) : params->lengths.count;
    prt_strided_view *view = PRT_GEOMETRY(call, prt_strided_view);
    prt_shape shape = call->inputs[0]->shape;
    int64_t *cuts = NULL;

    /* In opset 1 the lengths have the data's type. */
    PRT_TRY(prt_expect_type(call, 1, "split", call->node->opset == 1 ? PRT_NUMERIC_TYPES : PRT_INDEX_TYPES));
    PRT_TRY(begin_cuts(call, &cuts));

    int64_t *length = &shape.dims[view->cut_axis];
    PRT_TRY(listed ? cut_as_listed(call, listed, *length, cuts) : cut_evenly(call, *length, cuts));
    prt_view_whole(shape.rank, view);
    for (size_t i = 0; i < call->output_count; i++) {
        *length = cuts[i + 1] - cuts[i];
        PRT_TRY(prt_set_output(call, i, call->inputs[0]->type, &shape));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Split, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 1, .max_inputs = 2,
             .max_outputs = PRT_VARIADIC, .shape_inputs = PRT_INPUT(1), .params_size = sizeof(split_params),
             .parse = parse_split, .infer = infer_split);

static prt_status parse_unpack(prt_parse *parse)
{
    split_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", 0);
    return expect_output_count(parse, "num");
}

static prt_status infer_unpack(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    prt_strided_view *view = PRT_GEOMETRY(call, prt_strided_view);
    prt_shape shape = {0};
    int64_t *cuts = NULL;

    PRT_TRY(begin_cuts(call, &cuts));
    if (input->dims[view->cut_axis] != (int64_t)call->output_count)
        return prt_fail(call->error, PRT_INVALID_MODEL, "axis %zu of %s does not unpack into %zu outputs",
                        view->cut_axis, prt_shape_text(input).text, call->output_count);
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (axis == view->cut_axis)
            continue;
        view->sources[shape.rank] = axis;
        view->steps[shape.rank] = 1;
        prt_shape_append(&shape, input->dims[axis]);
    }
    for (size_t i = 0; i < call->output_count; i++) {
        cuts[i] = (int64_t)i;
        PRT_TRY(prt_set_output(call, i, call->inputs[0]->type, &shape));
    }
    return PRT_OK;
}

PRT_OPERATOR(tensorflow, Unpack, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 1, .max_inputs = 1,
             .max_outputs = PRT_VARIADIC, .params_size = sizeof(split_params), .parse = parse_unpack,
             .infer = infer_unpack);
