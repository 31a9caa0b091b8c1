/* A Concat and a channel shuffle, as one strided copy for each input. */
#include "kernels/ops/shape/channel_shuffle.h"

#include <string.h>

/* Whether a Reshape to `target` gives `shape`, for a tensor with as many elements. */
static bool resolves_to(const prt_shape *target, const prt_shape *shape)
{
    size_t open_count = 0;

    for (size_t axis = 0; axis < target->rank; axis++) {
        open_count += target->dims[axis] == -1;
        if (target->dims[axis] != -1 && target->dims[axis] != shape->dims[axis])
            return false;
    }
    return open_count <= 1;
}

static prt_status infer_channel_shuffle(prt_call *call)
{
    const prt_channel_shuffle_params *params = PRT_PARAMS(call, prt_channel_shuffle_params);
    const prt_tensor *first = call->inputs[0];
    const size_t axis = params->axis, rank = params->merged.rank;
    prt_shape split = first->shape, merged = first->shape;

    PRT_ASSERT(axis < rank && params->split.rank == rank + 1);
    PRT_TRY(prt_expect_rank(call, 0, "the input", rank, rank));
    for (size_t i = 1; i < call->input_count; i++)
        if (call->inputs[i]->type != first->type || !prt_shape_equal(&call->inputs[i]->shape, &first->shape))
            return prt_fail(call->error, PRT_UNSUPPORTED, "its inputs differ");
    memcpy(split.dims + axis + 1, first->shape.dims + axis, (rank - axis) * sizeof *split.dims);
    split.dims[axis] = (int64_t)call->input_count;
    if (!prt_checked_multiply(merged.dims[axis], split.dims[axis], &merged.dims[axis]) ||
        !resolves_to(&params->split, &split) || !resolves_to(&params->merged, &merged))
        return prt_fail(call->error, PRT_UNSUPPORTED, "its groups are not its inputs");
    return prt_set_output(call, 0, first->type, &merged);
}

static bool describe_channel_shuffle(const prt_call *call, size_t piece, prt_copy *copy)
{
    const size_t axis = PRT_PARAMS(call, prt_channel_shuffle_params)->axis;

    if (piece >= call->input_count)
        return false;
    prt_copy_whole(call->inputs[piece], call->outputs[0], copy);
    copy->input = piece;
    copy->target_offset = (int64_t)piece * copy->axes[axis].target_stride;
    copy->axes[axis].target_stride *= (int64_t)call->input_count;
    return true;
}

PRT_OPERATOR(internal, ChannelShuffle, .since = 1, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_COPY,
             .flags = PRT_EXACT, .run = prt_run_copies, .min_inputs = 2, .max_inputs = PRT_VARIADIC,
             .params_size = sizeof(prt_channel_shuffle_params), .infer = infer_channel_shuffle,
             .describe_copy = describe_channel_shuffle);
