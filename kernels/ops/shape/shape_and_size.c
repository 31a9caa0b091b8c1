/* Shape and Size, which read no element of their input. */
#include <string.h>

#include "kernels/ops/common/parts.h"

typedef struct axis_range {
    int64_t start, end;
} axis_range;

static prt_status parse_shape(prt_parse *parse)
{
    axis_range *range = parse->params;

    range->start = parse->opset >= 15 ? prt_attribute_int(parse, "start", 0) : 0;
    range->end = parse->opset >= 15 ? prt_attribute_int(parse, "end", INT64_MAX) : INT64_MAX;
    return PRT_OK;
}

static int64_t clamp_to_rank(int64_t axis, const prt_call *call)
{
    const int64_t rank = (int64_t)call->inputs[0]->shape.rank;

    return axis < 0 ? PRT_MAX(axis + rank, 0) : PRT_MIN(axis, rank);
}

static prt_status infer_shape(prt_call *call)
{
    const axis_range *range = PRT_PARAMS(call, axis_range);
    const int64_t count = clamp_to_rank(range->end, call) - clamp_to_rank(range->start, call);

    return prt_set_output(call, 0, PRT_INT64, &(prt_shape){1, {PRT_MAX(count, 0)}});
}

static prt_status run_shape(prt_call *call)
{
    const axis_range *range = PRT_PARAMS(call, axis_range);

    memcpy(call->outputs[0]->data, call->inputs[0]->shape.dims + clamp_to_rank(range->start, call),
           prt_tensor_bytes(call->outputs[0]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Shape, .since = 1, .types = PRT_ALL_TYPES, .flags = PRT_EXACT | PRT_READS_SHAPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(axis_range), .parse = parse_shape, .infer = infer_shape,
             .run = run_shape);

/* The fusion of some views with the Shape of their result, which is the geometry. */
static prt_status infer_shape_of_view(prt_call *call)
{
    prt_tensor *viewed = PRT_GEOMETRY(call, prt_tensor);
    prt_call inner = prt_call_last_part(call, (const prt_tensor *[]){viewed});

    PRT_TRY(prt_infer_viewed(call, inner.node->inputs[0], viewed));
    return infer_shape(&inner);
}

static prt_status run_shape_of_view(prt_call *call)
{
    prt_call inner = prt_call_last_part(call, (const prt_tensor *[]){PRT_GEOMETRY(call, prt_tensor)});

    return run_shape(&inner);
}

PRT_OPERATOR(internal, ShapeOfView, .since = 1, .flags = PRT_EXACT | PRT_READS_SHAPES, .min_inputs = 1, .max_inputs = 2,
             .shape_inputs = PRT_INPUT(1), .geometry_size = sizeof(prt_tensor), .infer = infer_shape_of_view,
             .run = run_shape_of_view);

static prt_status infer_size(prt_call *call)
{
    return prt_set_output(call, 0, PRT_INT64, &(prt_shape){0});
}

static prt_status run_size(prt_call *call)
{
    prt_set_integer(call->outputs[0], 0, (int64_t)prt_tensor_count(call->inputs[0]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, Size, .since = 1, .types = PRT_ALL_TYPES, .flags = PRT_EXACT | PRT_READS_SHAPES, .min_inputs = 1,
             .max_inputs = 1, .infer = infer_size, .run = run_size);
