/* Reads and checks lists of axes and of lengths. */
#include "kernels/ops/common/axis_list.h"

prt_status prt_list_axes(prt_call *call, prt_ints axes, size_t implied, size_t rank, prt_axis_list *list)
{
    const size_t count = axes.count ? axes.count : implied;

    *list = (prt_axis_list){0};
    for (size_t i = 0; i < count; i++) {
        size_t axis = 0;

        PRT_TRY(prt_resolve_axis(call, axes.count ? axes.items[i] : (int64_t)i, rank, &axis));
        if (list->holds[axis])
            return prt_fail(call->error, PRT_INVALID_MODEL, "axis %zu is named twice", axis);
        list->holds[axis] = true;
        list->items[list->count++] = axis;
    }
    return PRT_OK;
}

prt_status prt_input_or_attribute(prt_call *call, size_t index, prt_ints attribute, prt_ints *ints)
{
    *ints = attribute;
    return prt_input(call, index) ? prt_input_ints(call, index, ints) : PRT_OK;
}

prt_status prt_shape_from_ints(prt_call *call, prt_ints lengths, prt_shape *shape)
{
    *shape = (prt_shape){0};
    if (lengths.count > PRT_MAX_RANK)
        return prt_fail(call->error, PRT_LIMIT_EXCEEDED, "rank %zu is above the limit of %d", lengths.count,
                        PRT_MAX_RANK);
    for (size_t axis = 0; axis < lengths.count; axis++)
        prt_shape_append(shape, lengths.items[axis]);
    return PRT_OK;
}

void prt_shape_append(prt_shape *shape, int64_t length)
{
    if (shape->rank < PRT_MAX_RANK)
        shape->dims[shape->rank] = length;
    shape->rank++;
}

void prt_shape_extend(prt_shape *shape, const prt_shape *source, size_t first, size_t end)
{
    PRT_ASSERT(first >= end || end <= source->rank);
    for (size_t axis = first; axis < end; axis++)
        prt_shape_append(shape, source->dims[axis]);
}

prt_status prt_expect_inputs(prt_parse *parse, size_t min_count, size_t max_count)
{
    const prt_node *node = parse->node;

    for (size_t i = 0; i < min_count; i++)
        if (i >= node->input_count || node->inputs[i] == PRT_NO_VALUE)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "input %zu is required in opset %d, but omitted", i,
                            parse->opset);
    for (size_t i = max_count; i < node->input_count; i++)
        if (node->inputs[i] != PRT_NO_VALUE)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "it has %zu inputs, but takes at most %zu in opset %d",
                            node->input_count, max_count, parse->opset);
    return PRT_OK;
}
