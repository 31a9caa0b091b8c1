/* Fusing a Concat with the Reshape, Transpose and Reshape that shuffle its channels. Each element then moves once. */
#include "kernels/ops/shape/channel_shuffle.h"
#include "kernels/ops/shape/strided_view.h"
#include "loader/rewrite/rewrites.h"

/* False unless the node is a Reshape to a constant shape. */
static bool read_target(const prt_editor *editor, const prt_node *node, prt_shape *target)
{
    if (!prt_node_is(node, "Reshape"))
        return false;

    const prt_tensor *lengths = prt_constant(editor, prt_input_id(node, 1));
    if (!lengths || lengths->type != PRT_INT64 || lengths->shape.rank != 1 || prt_tensor_count(lengths) > PRT_MAX_RANK)
        return false;
    target->rank = prt_tensor_count(lengths);
    for (size_t axis = 0; axis < target->rank; axis++)
        target->dims[axis] = prt_get_integer(lengths, axis);
    return true;
}

/* Whether it swaps `axis` with the next, and leaves the others of `rank`. */
static bool swaps_groups(const prt_node *transpose, size_t axis, size_t rank)
{
    const prt_ints perm = PRT_NODE_PARAMS(transpose, prt_transpose_params)->perm;

    if (perm.count != rank || perm.items[axis] != (int64_t)axis + 1 || perm.items[axis + 1] != (int64_t)axis)
        return false;
    for (size_t other = 0; other < rank; other++)
        if (other != axis && other != axis + 1 && perm.items[other] != (int64_t)other)
            return false;
    return true;
}

prt_status prt_fuse_channel_shuffle(prt_editor *editor, const prt_node *anchor)
{
    prt_channel_shuffle_params params = {0};

    if (!read_target(editor, anchor, &params.merged))
        return PRT_OK;

    const prt_node *transpose = prt_private_producer(editor, anchor->inputs[0]);
    const prt_node *split =
        prt_node_is(transpose, "Transpose") ? prt_private_producer(editor, transpose->inputs[0]) : NULL;
    if (!split || !read_target(editor, split, &params.split) || params.split.rank != params.merged.rank + 1)
        return PRT_OK;

    const prt_node *concat = prt_private_producer(editor, split->inputs[0]);
    if (!prt_node_is(concat, "Concat") || concat->input_count < 2)
        return PRT_OK;

    const int64_t rank = (int64_t)params.merged.rank, axis = *PRT_NODE_PARAMS(concat, int64_t);
    params.axis = (size_t)(axis < 0 ? axis + rank : axis);
    if (axis < -rank || axis >= rank || !swaps_groups(transpose, params.axis, params.split.rank))
        return PRT_OK;

    const prt_node proposal = {.op = &prt_operator_internal_ChannelShuffle,
                               .params = prt_keep(editor, &params, sizeof params),
                               .inputs = concat->inputs,
                               .input_count = concat->input_count,
                               .rewrite = "channel shuffle"};
    if (!proposal.params)
        return prt_out_of_memory(editor->error);
    return prt_replace(editor, &proposal, (const prt_node *[]){concat, split, transpose, anchor}, 4);
}
