/* Concat, as one strided copy for each input. */
#include "kernels/ops/shape/concat.h"

#include "kernels/ops/common/axis_list.h"

static prt_status parse_concat(prt_parse *parse)
{
    if (parse->opset >= 4)
        PRT_TRY(prt_require_attribute(parse, "axis"));
    *(int64_t *)parse->params = prt_attribute_int(parse, "axis", 1);
    return prt_expect_inputs(parse, parse->node->input_count, PRT_VARIADIC);
}

prt_status prt_join_shape(prt_call *call, size_t number, const prt_shape *piece, size_t axis, prt_shape *joined)
{
    prt_shape wanted = *joined;

    if (piece->rank == joined->rank)
        wanted.dims[axis] = piece->dims[axis];
    if (!prt_shape_equal(piece, &wanted))
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "tensor %zu has shape %s, but must match %s on every axis except axis %zu", number,
                        prt_shape_text(piece).text, prt_shape_text(joined).text, axis);
    if (!prt_checked_add(joined->dims[axis], piece->dims[axis], &joined->dims[axis]))
        return prt_fail(call->error, PRT_LIMIT_EXCEEDED, "the joined axis is too long to address");
    return PRT_OK;
}

bool prt_adds_nothing(const prt_shape *piece, size_t axis, size_t joined_rank)
{
    return piece->rank == joined_rank ? piece->dims[axis] == 0 : prt_shape_count(piece) == 0;
}

/* The input that the others must match: the first with elements, or else the first that is not [0]. */
static const prt_tensor *leading_input(const prt_call *call)
{
    for (size_t i = 0; i < call->input_count; i++)
        if (prt_tensor_count(call->inputs[i]) > 0)
            return call->inputs[i];
    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i]->shape.rank > 1)
            return call->inputs[i];
    return call->inputs[0];
}

static prt_status infer_concat(prt_call *call)
{
    prt_concat_geometry *geometry = PRT_GEOMETRY(call, prt_concat_geometry);
    int64_t *starts = prt_bind_memory(call, call->input_count, sizeof *starts);
    const prt_type type = call->inputs[0]->type;
    prt_shape shape = leading_input(call)->shape;

    if (!starts)
        return prt_out_of_memory(call->error);
    PRT_TRY(prt_resolve_axis(call, *PRT_PARAMS(call, int64_t), shape.rank, &geometry->axis));
    shape.dims[geometry->axis] = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->inputs[i]->type != type)
            return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu is %s, but input 0 is %s", i,
                            prt_type_name(call->inputs[i]->type), prt_type_name(type));
        starts[i] = shape.dims[geometry->axis];
        if (!prt_adds_nothing(&call->inputs[i]->shape, geometry->axis, shape.rank))
            PRT_TRY(prt_join_shape(call, i, &call->inputs[i]->shape, geometry->axis, &shape));
    }
    geometry->starts = starts;
    return prt_set_output(call, 0, type, &shape);
}

static bool describe_concat(const prt_call *call, size_t piece, prt_copy *copy)
{
    const prt_concat_geometry *geometry = PRT_GEOMETRY(call, prt_concat_geometry);

    if (piece >= call->input_count)
        return false;
    prt_copy_whole(call->inputs[piece], call->outputs[0], copy);
    copy->input = piece;
    if (call->is_in_place && call->is_in_place[piece])
        copy->axes[geometry->axis].length = 0;
    copy->target_offset = geometry->starts[piece] * call->outputs[0]->strides[geometry->axis];
    return true;
}

static prt_update describe_appending(const prt_node *node, size_t output)
{
    (void)output;
    return (prt_update){.kind = PRT_UPDATE_APPENDS, .axis = *(const int64_t *)node->params};
}

PRT_OPERATOR(onnx, Concat, .since = 1, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COPY,
             .flags = PRT_EXACT | PRT_CONCATENATES, .run = prt_run_copies, .min_inputs = 1, .max_inputs = PRT_VARIADIC,
             .params_size = sizeof(int64_t), .geometry_size = sizeof(prt_concat_geometry), .parse = parse_concat,
             .infer = infer_concat, .describe_copy = describe_concat, .describe_update = describe_appending);
