/* Operators that change a shape, cut a tensor or join several, or make a tensor from a shape. */
#include "kernels/ops/shape/strided_view.h"
#include "loader/tflite/ops/operators.h"

static prt_value_id list_from_options(prt_tfl_op *op, prt_fb_vector list)
{
    int64_t items[PRT_MAX_RANK];

    if (list.count > PRT_MAX_RANK)
        return prt_tfl_fail(op, PRT_LIMIT_EXCEEDED, "its options list %zu axes", (size_t)list.count);
    for (size_t i = 0; i < list.count; i++)
        items[i] = prt_fb_int_at(list, i);
    return prt_emit_ints(&op->lowering, items, list.count);
}

static prt_value_id input_list(prt_tfl_op *op, size_t index)
{
    return prt_tfl_list(op, prt_tfl_stored(op, index));
}

/* An old file has the shape in its options, where [0] stands for a scalar. */
prt_value_id prt_tfl_reshape(prt_tfl_op *op)
{
    const prt_tfl_tensor *given = prt_tfl_operand(op, 1);
    prt_fb_vector listed = prt_fb_list(op->options, 0, sizeof(int32_t));
    const bool is_input = given && (given->shape.rank == 1 || !listed.items);

    if (listed.count == 1 && prt_fb_int_at(listed, 0) == 0)
        listed.count = 0;

    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id shape = is_input ? input_list(op, 1) : list_from_options(op, listed);
    prt_tfl_set_int(op, "allowzero", 1);
    return EMIT(op, "Reshape", x, shape);
}

prt_value_id prt_tfl_squeeze_axes(prt_tfl_op *op)
{
    const prt_fb_vector axes = prt_fb_list(op->options, 0, sizeof(int32_t));

    return EMIT(op, "Squeeze", prt_tfl_input(op, 0), axes.count > 0 ? list_from_options(op, axes) : PRT_NO_VALUE);
}

/* For a counterpart that takes a tensor and a list. */
prt_value_id prt_tfl_with_list(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);

    return EMIT(op, op->kind->counterpart, x, input_list(op, 1));
}

prt_value_id prt_tfl_permute(prt_tfl_op *op)
{
    int64_t order[PRT_MAX_RANK];
    const size_t rank = prt_tfl_constant_ints(op, 1, "order of axes", order, PRT_MAX_RANK);

    for (size_t axis = 0; axis < rank; axis++)
        order[axis] += order[axis] < 0 ? (int64_t)rank : 0;
    return prt_tfl_transpose(op, prt_tfl_input(op, 0), order, rank);
}

/* ---- Joining and cutting ---- */

static bool is_quantized_alike(const prt_tfl_tensor *a, const prt_tfl_tensor *b)
{
    return a && a->type == b->type && a->quantization.scale == b->quantization.scale &&
           a->quantization.zero_point == b->quantization.zero_point;
}

prt_value_id prt_tfl_concatenation(prt_tfl_op *op)
{
    enum { AXIS, ACTIVATION };
    prt_value_id *parts = prt_tfl_scratch(op, op->input_count, sizeof *parts);
    bool only_copies = prt_fb_byte(op->options, ACTIVATION) == PRT_TFL_NO_ACTIVATION;

    if (!parts)
        return PRT_NO_VALUE;
    op->image_rank = prt_tfl_shared_image_rank(op, op->input_count);
    for (size_t i = 0; i < op->input_count; i++)
        only_copies &= !op->outputs[0]->is_quantized || is_quantized_alike(op->inputs[i], op->outputs[0]);
    for (size_t i = 0; i < op->input_count; i++)
        parts[i] = only_copies ? prt_tfl_arranged(op, i) : prt_tfl_input(op, i);
    prt_tfl_set_int(op, "axis", prt_tfl_axis(op, prt_fb_int(op->options, AXIS)));

    const prt_value_id joined =
        prt_emit_standard(&op->lowering, "Concat", (prt_values){parts, op->input_count}, PRT_NO_VALUE);
    if (!only_copies)
        return prt_tfl_activate(op, ACTIVATION, joined);
    prt_tfl_set_stored_result(op, 0, joined);
    return PRT_NO_VALUE;
}

enum { STACKED_AXIS = 1 }; /* the field in the options of PACK and UNPACK */

prt_value_id prt_tfl_pack(prt_tfl_op *op)
{
    const int32_t axis = prt_fb_int(op->options, STACKED_AXIS);
    prt_value_id *parts = prt_tfl_scratch(op, op->input_count, sizeof *parts);

    if (!parts)
        return PRT_NO_VALUE;
    for (size_t i = 0; i < op->input_count; i++)
        parts[i] = prt_tfl_unsqueeze(op, prt_tfl_input(op, i), axis);
    prt_tfl_set_int(op, "axis", axis);
    return prt_emit_standard(&op->lowering, "Concat", (prt_values){parts, op->input_count}, PRT_NO_VALUE);
}

/* A node with an output for each of the operator's. */
static prt_value_id cut(prt_tfl_op *op, prt_domain domain, const char *type, int64_t axis, prt_values inputs)
{
    prt_value_id *parts = prt_tfl_scratch(op, op->output_count, sizeof *parts);

    if (!parts)
        return PRT_NO_VALUE;
    prt_tfl_set_int(op, "axis", axis);
    prt_tfl_emit_node(op, domain, type, inputs, op->output_count, parts);
    for (size_t i = 0; i < op->output_count; i++)
        prt_tfl_set_result(op, i, parts[i]);
    return PRT_NO_VALUE;
}

prt_value_id prt_tfl_unpack(prt_tfl_op *op)
{
    return cut(op, PRT_DOMAIN_tensorflow, "Unpack", prt_fb_int(op->options, STACKED_AXIS),
               PRT_VALUES(prt_tfl_input(op, 0)));
}

/* Makes the operator follow the layout of the operand that it cuts. */
static int64_t split_axis(prt_tfl_op *op, size_t axis_input, size_t operand)
{
    int64_t axis = 0;

    prt_tfl_constant_ints(op, axis_input, "axis", &axis, 1);
    op->image_rank = op->inputs[operand]->image_rank;
    return prt_tfl_axis(op, axis);
}

prt_value_id prt_tfl_split(prt_tfl_op *op)
{
    const int64_t axis = split_axis(op, 0, 1);
    const prt_value_id x = prt_tfl_input(op, 1);

    prt_tfl_set_int(op, "num_outputs", (int64_t)op->output_count);
    return cut(op, PRT_DOMAIN_onnx, "Split", axis, PRT_VALUES(x));
}

/* One size may be -1, for the rest. */
prt_value_id prt_tfl_split_v(prt_tfl_op *op)
{
    const int64_t axis = split_axis(op, 2, 0);
    const prt_value_id x = prt_tfl_input(op, 0), given = input_list(op, 1);
    const prt_value_id known = EMIT(op, "Max", given, prt_tfl_int(op, 0));
    const prt_value_id rest = EMIT(op, "Sub", prt_tfl_length(op, x, axis), EMIT(op, "ReduceSum", known));

    return cut(op, PRT_DOMAIN_onnx, "Split", axis,
               PRT_VALUES(x, EMIT(op, "Where", EMIT(op, "Less", given, known), rest, given)));
}

prt_value_id prt_tfl_slice_by_size(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0), starts = prt_tfl_stored(op, 1), sizes = prt_tfl_stored(op, 2);

    prt_tfl_set_int(op, PRT_ENDS_ARE_SIZES_ATTRIBUTE, 1);
    return EMIT(op, "Slice", x, starts, sizes);
}

prt_value_id prt_tfl_strided_slice(prt_tfl_op *op)
{
    enum { ENDS_ARE_OFFSETS = 5 };
    static const char *const masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"};
    prt_value_id inputs[4];

    for (size_t i = 0; i < PRT_COUNT(inputs); i++)
        inputs[i] = prt_tfl_stored(op, i);
    if (prt_fb_byte(op->options, ENDS_ARE_OFFSETS))
        inputs[2] = EMIT(op, "Add", inputs[1], inputs[2]);
    for (unsigned field = 0; field < PRT_COUNT(masks); field++)
        prt_tfl_set_int(op, masks[field], prt_fb_int(op->options, field));
    return prt_tfl_emit_node(op, PRT_DOMAIN_tensorflow, "StridedSlice", (prt_values){inputs, PRT_COUNT(inputs)}, 1,
                             NULL);
}

prt_value_id prt_tfl_reverse(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0), axes = input_list(op, 1);
    const prt_value_id count = EMIT(op, "Shape", axes);
    const prt_value_id last = EMIT(op, "Expand", prt_tfl_int(op, -1), count);

    return prt_tfl_slice(op, x, last, EMIT(op, "Expand", prt_tfl_int(op, INT64_MIN), count), axes, last);
}

/* ---- Shapes as values ---- */

prt_value_id prt_tfl_shape(prt_tfl_op *op)
{
    const prt_tfl_tensor *input = op->inputs[0];
    int64_t places[PRT_MAX_RANK];

    op->image_rank = input->image_rank;

    prt_value_id shape = EMIT(op, "Shape", prt_tfl_input(op, 0));
    for (size_t axis = 0; axis < input->image_rank; axis++)
        places[axis] = prt_tfl_axis(op, (int64_t)axis);
    if (input->image_rank > 0)
        shape = EMIT(op, "Gather", shape, prt_emit_ints(&op->lowering, places, input->image_rank));
    op->image_rank = 0;
    return prt_tfl_cast(op, shape, op->outputs[0]->type);
}

prt_value_id prt_tfl_count_axes(prt_tfl_op *op)
{
    return prt_tfl_cast(op, EMIT(op, "Size", EMIT(op, "Shape", prt_tfl_input(op, 0))), PRT_INT32);
}

/* Expand is a view, so nothing is filled. */
prt_value_id prt_tfl_broadcast_shapes(prt_tfl_op *op)
{
    const prt_value_id first = EMIT(op, "Expand", prt_tfl_scalar(op, PRT_UINT8, 0), input_list(op, 0));

    return prt_tfl_cast(op, EMIT(op, "Shape", EMIT(op, "Expand", first, input_list(op, 1))), op->outputs[0]->type);
}

prt_value_id prt_tfl_fill(prt_tfl_op *op)
{
    const prt_value_id shape = input_list(op, 0);

    return EMIT(op, "Expand", prt_tfl_input(op, 1), shape);
}

prt_value_id prt_tfl_zeros_like(prt_tfl_op *op)
{
    return EMIT(op, "Expand", prt_tfl_scalar(op, op->outputs[0]->type, 0), EMIT(op, "Shape", prt_tfl_input(op, 0)));
}

prt_value_id prt_tfl_range(prt_tfl_op *op)
{
    const prt_value_id start = prt_tfl_input(op, 0), limit = prt_tfl_input(op, 1);

    return EMIT(op, "Range", start, limit, prt_tfl_input(op, 2));
}

/* The numbers are drawn as ONNX's operators draw them, and so are not LiteRT's. */
prt_value_id prt_tfl_random(prt_tfl_op *op)
{
    return EMIT(op, op->kind->counterpart, EMIT(op, "Expand", prt_tfl_float(op, 0), input_list(op, 0)));
}
