/* DepthToSpace and SpaceToDepth, as one strided copy. */
#include <inttypes.h>

#include "runtime/interface/operator.h"

enum { TO_SPACE, TO_DEPTH };

typedef struct depth_space_params {
    int64_t size;
    bool channels_outermost; /* the deep tensor's channels count channel, row, column; else row, column, channel */
} depth_space_params;

static prt_status parse_depth_space(prt_parse *parse)
{
    static const char *const modes[] = {"DCR", "CRD", NULL};
    depth_space_params *params = parse->params;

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

static prt_status infer_depth_space(prt_call *call)
{
    const depth_space_params *params = PRT_PARAMS(call, depth_space_params);
    const bool to_space = call->node->op->subtype == TO_SPACE;
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "the input", 4, 4));
    if (!scale_length(&shape.dims[1], params->size * params->size, !to_space) ||
        !scale_length(&shape.dims[2], params->size, to_space) || !scale_length(&shape.dims[3], params->size, to_space))
        return prt_fail(call->error, PRT_INVALID_MODEL, "shape %s does not divide into blocks of size %" PRId64,
                        prt_shape_text(&call->inputs[0]->shape).text, params->size);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static bool describe_depth_space(const prt_call *call, size_t piece, prt_copy *copy)
{
    const depth_space_params *params = PRT_PARAMS(call, depth_space_params);
    const bool to_space = call->node->op->subtype == TO_SPACE;
    const prt_tensor *deep = to_space ? call->inputs[0] : call->outputs[0];
    const prt_tensor *wide = to_space ? call->outputs[0] : call->inputs[0];

    if (piece > 0 || prt_tensor_count(wide) == 0)
        return false;

    const int64_t size = params->size, channels = wide->shape.dims[1];
    const int64_t column_stride = deep->strides[1] * (params->channels_outermost ? 1 : channels);
    /* From `deep` to `wide`: the image, the channel, a row of squares, a row in the square, and likewise for columns.
     */
    const prt_copy_axis to_space_axes[] = {
        {wide->shape.dims[0], deep->strides[0], wide->strides[0]},
        {channels, deep->strides[1] * (params->channels_outermost ? size * size : 1), wide->strides[1]},
        {deep->shape.dims[2], deep->strides[2], wide->strides[2] * size},
        {size, column_stride * size, wide->strides[2]},
        {deep->shape.dims[3], deep->strides[3], wide->strides[3] * size},
        {size, column_stride, wide->strides[3]},
    };

    for (copy->rank = 0; copy->rank < PRT_COUNT(to_space_axes); copy->rank++) {
        const prt_copy_axis axis = to_space_axes[copy->rank];

        copy->axes[copy->rank] = to_space ? axis : (prt_copy_axis){axis.length, axis.target_stride, axis.source_stride};
    }
    return true;
}

#define DEPTH_SPACE_FIELDS                                                                                         \
    .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COPY, .flags = PRT_EXACT, .run = prt_run_copies, .min_inputs = 1, \
    .max_inputs = 1, .params_size = sizeof(depth_space_params), .parse = parse_depth_space,                        \
    .infer = infer_depth_space, .describe_copy = describe_depth_space

PRT_OPERATOR(onnx, DepthToSpace, .since = 1, .subtype = TO_SPACE, DEPTH_SPACE_FIELDS);
PRT_OPERATOR(onnx, SpaceToDepth, .since = 1, .subtype = TO_DEPTH, DEPTH_SPACE_FIELDS);
