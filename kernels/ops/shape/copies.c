/* Operators that are strided copies: Concat, Tile, DepthToSpace and SpaceToDepth. */
#include <inttypes.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/shape/concat.h"

#define COPYING .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COPY, .flags = PRT_EXACT, .run = prt_run_copies

/* ---- Concat ---- */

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
    prt_concat_geometry *geometry = call->geometry;
    int64_t *starts = prt_bind_memory(call, call->input_count, sizeof *starts);
    const prt_type type = call->inputs[0]->type;
    prt_shape shape = leading_input(call)->shape;

    if (!starts)
        return prt_out_of_memory(call->error);
    PRT_TRY(prt_resolve_axis(call, *(const int64_t *)call->params, shape.rank, &geometry->axis));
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
    const prt_concat_geometry *geometry = call->geometry;

    if (piece >= call->input_count)
        return false;
    prt_copy_whole(call->inputs[piece], call->outputs[0], copy);
    copy->input = piece;
    copy->target_offset = geometry->starts[piece] * call->outputs[0]->strides[geometry->axis];
    return true;
}

PRT_OPERATOR(onnx, Concat, .since = 1, COPYING, .min_inputs = 1, .max_inputs = PRT_VARIADIC,
             .params_size = sizeof(int64_t), .geometry_size = sizeof(prt_concat_geometry), .parse = parse_concat,
             .infer = infer_concat, .describe_copy = describe_concat);

/* ---- Tile ---- */

static prt_status parse_tile(prt_parse *parse)
{
    const size_t count = parse->opset < 6 ? 3 : 2;

    return prt_expect_inputs(parse, count, count);
}

static prt_status repeat_axis(prt_call *call, prt_shape *shape, size_t axis, int64_t repeats)
{
    if (repeats < 0 || !prt_checked_multiply(shape->dims[axis], repeats, &shape->dims[axis]))
        return prt_fail(call->error, PRT_INVALID_MODEL, "axis %zu cannot be repeated %" PRId64 " times", axis, repeats);
    return PRT_OK;
}

/* Before opset 6, Tile repeats along one axis. */
static prt_status repeat_one_axis(prt_call *call, prt_shape *shape)
{
    size_t axis = 0;

    PRT_TRY(prt_expect_type(call, 1, "tiles", PRT_NUMERIC_TYPES));
    PRT_TRY(prt_expect_type(call, 2, "axis", PRT_NUMERIC_TYPES));
    PRT_TRY(prt_expect_scalar(call, 1, "tiles"));
    PRT_TRY(prt_expect_scalar(call, 2, "axis"));
    PRT_TRY(prt_resolve_axis(call, prt_get_integer(call->inputs[2], 0), shape->rank, &axis));
    return repeat_axis(call, shape, axis, prt_get_integer(call->inputs[1], 0));
}

static prt_status repeat_every_axis(prt_call *call, prt_shape *shape)
{
    prt_ints repeats;

    PRT_TRY(prt_input_ints(call, 1, &repeats));
    if (repeats.count != shape->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "repeats has %zu entries, but the input has %zu axes",
                        repeats.count, shape->rank);
    for (size_t axis = 0; axis < shape->rank; axis++)
        PRT_TRY(repeat_axis(call, shape, axis, repeats.items[axis]));
    return PRT_OK;
}

static prt_status infer_tile(prt_call *call)
{
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_input(call, 2) ? repeat_one_axis(call, &shape) : repeat_every_axis(call, &shape));
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static bool describe_tile(const prt_call *call, size_t piece, prt_copy *copy)
{
    const prt_tensor *input = call->inputs[0], *output = call->outputs[0];

    for (size_t axis = 0; piece == 0 && axis < input->shape.rank; axis++) {
        const int64_t length = input->shape.dims[axis], stride = output->strides[axis];

        copy->axes[copy->rank++] = (prt_copy_axis){output->shape.dims[axis] / PRT_MAX(length, 1), 0, length * stride};
        copy->axes[copy->rank++] = (prt_copy_axis){length, input->strides[axis], stride};
    }
    return piece == 0;
}

PRT_OPERATOR(onnx, Tile, .since = 1, COPYING, .min_inputs = 2, .max_inputs = 3,
             .shape_inputs = PRT_INPUT(1) | PRT_INPUT(2), .parse = parse_tile, .infer = infer_tile,
             .describe_copy = describe_tile);

PRT_OPERATOR(tensorflow, Tile, .since = 1, COPYING, .min_inputs = 2, .max_inputs = 2, .shape_inputs = PRT_INPUT(1),
             .infer = infer_tile, .describe_copy = describe_tile);

/* ---- DepthToSpace and SpaceToDepth ---- */

enum { TO_SPACE, TO_DEPTH };

typedef struct block_params {
    int64_t size;
    bool channels_outermost; /* the deep tensor's channels count channel, row, column; else row, column, channel */
} block_params;

static prt_status parse_blocks(prt_parse *parse)
{
    static const char *const modes[] = {"DCR", "CRD", NULL};
    block_params *params = parse->params;

    PRT_TRY(prt_require_attribute(parse, "blocksize"));
    params->size = prt_attribute_int(parse, "blocksize", 1);
    if (parse->opset >= (parse->node->op->subtype == TO_SPACE ? 11 : 28))
        params->channels_outermost = prt_attribute_choice(parse, "mode", modes, 0);
    if (params->size < 1 || params->size > INT32_MAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "blocksize cannot be %" PRId64, params->size);
    return PRT_OK;
}

static bool scale_length(int64_t *length, int64_t factor, bool grows)
{
    const int64_t before = *length;

    if (grows)
        return prt_checked_multiply(before, factor, length);
    *length = before / factor;
    return before % factor == 0;
}

static prt_status infer_blocks(prt_call *call)
{
    const block_params *params = call->params;
    const bool to_space = call->node->op->subtype == TO_SPACE;
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "the input", 4, 4));
    if (!scale_length(&shape.dims[1], params->size * params->size, !to_space) ||
        !scale_length(&shape.dims[2], params->size, to_space) || !scale_length(&shape.dims[3], params->size, to_space))
        return prt_fail(call->error, PRT_INVALID_MODEL, "shape %s does not divide into blocks of size %" PRId64,
                        prt_shape_text(&call->inputs[0]->shape).text, params->size);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static bool describe_blocks(const prt_call *call, size_t piece, prt_copy *copy)
{
    const block_params *params = call->params;
    const bool to_space = call->node->op->subtype == TO_SPACE;
    const prt_tensor *deep = to_space ? call->inputs[0] : call->outputs[0];
    const prt_tensor *wide = to_space ? call->outputs[0] : call->inputs[0];

    if (piece > 0 || prt_tensor_count(wide) == 0)
        return false;

    const int64_t size = params->size, channels = wide->shape.dims[1];
    const int64_t column_stride = deep->strides[1] * (params->channels_outermost ? 1 : channels);
    const prt_copy_axis spreading[] = {
        {wide->shape.dims[0], deep->strides[0], wide->strides[0]},
        {channels, deep->strides[1] * (params->channels_outermost ? size * size : 1), wide->strides[1]},
        {deep->shape.dims[2], deep->strides[2], wide->strides[2] * size},
        {size, column_stride * size, wide->strides[2]},
        {deep->shape.dims[3], deep->strides[3], wide->strides[3] * size},
        {size, column_stride, wide->strides[3]},
    };

    for (copy->rank = 0; copy->rank < PRT_COUNT(spreading); copy->rank++) {
        const prt_copy_axis axis = spreading[copy->rank];

        copy->axes[copy->rank] = to_space ? axis : (prt_copy_axis){axis.length, axis.target_stride, axis.source_stride};
    }
    return true;
}

#define MOVING_BLOCKS                                                                                      \
    COPYING, .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(block_params), .parse = parse_blocks, \
             .infer = infer_blocks, .describe_copy = describe_blocks

PRT_OPERATOR(onnx, DepthToSpace, .since = 1, .subtype = TO_SPACE, MOVING_BLOCKS);
PRT_OPERATOR(onnx, SpaceToDepth, .since = 1, .subtype = TO_DEPTH, MOVING_BLOCKS);
