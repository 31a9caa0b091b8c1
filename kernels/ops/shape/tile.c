/* Tile, and TensorFlow's Tile, as one strided copy. */
#include <inttypes.h>

#include "kernels/ops/common/axis_list.h"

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

    if (piece > 0)
        return false;
    /* Each axis becomes two: the repetitions, which stay on the same input element, and the input's own axis. */
    for (size_t axis = 0; axis < input->shape.rank; axis++) {
        const int64_t length = input->shape.dims[axis], stride = output->strides[axis];

        copy->axes[copy->rank++] = (prt_copy_axis){output->shape.dims[axis] / PRT_MAX(length, 1), 0, length * stride};
        copy->axes[copy->rank++] = (prt_copy_axis){length, input->strides[axis], stride};
    }
    return true;
}

PRT_OPERATOR(onnx, Tile, .since = 1, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COPY, .flags = PRT_EXACT,
             .run = prt_run_copies, .min_inputs = 2, .max_inputs = 3, .shape_inputs = PRT_INPUT(1) | PRT_INPUT(2),
             .parse = parse_tile, .infer = infer_tile, .describe_copy = describe_tile);

PRT_OPERATOR(tensorflow, Tile, .since = 1, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COPY, .flags = PRT_EXACT,
             .run = prt_run_copies, .min_inputs = 2, .max_inputs = 2, .shape_inputs = PRT_INPUT(1), .infer = infer_tile,
             .describe_copy = describe_tile);
