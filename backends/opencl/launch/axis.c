#include "backends/opencl/launch/axis.h"

#include <string.h>

static bool holds(uint32_t axes, size_t axis)
{
    return (axes >> axis & 1) != 0;
}

static bool are_neighbours(const prt_shape *shape, const uint8_t *order, uint32_t axes, bool keeps_sequence)
{
    bool has_begun = false, has_ended = false;
    size_t previous = 0;

    for (size_t place = 0; place < shape->rank; place++) {
        const size_t axis = order[place];

        if (shape->dims[axis] == 1)
            continue;
        if (!holds(axes, axis)) {
            has_ended = has_begun;
            continue;
        }
        if (has_ended || (keeps_sequence && axis < previous))
            return false;
        has_begun = true;
        previous = axis;
    }
    return true;
}

void prt_cl_request_lanes(prt_layout_request *want, const prt_tensor *tensor, uint32_t axes, bool keeps_sequence)
{
    const size_t rank = tensor->shape.rank;
    size_t place = 0;

    prt_cl_request_like(want, tensor);
    if (are_neighbours(&tensor->shape, want->order, axes, keeps_sequence))
        return;
    for (int is_inner = 0; is_inner <= 1; is_inner++)
        for (size_t axis = 0; axis < rank; axis++)
            if (holds(axes, axis) == is_inner)
                want->order[place++] = axis;
}

void prt_cl_request_lane_results(prt_layout_request *want, const prt_layout_request *lanes, size_t rank, uint32_t axes,
                                 bool keeps_axes)
{
    size_t count = 0;

    want->layout = PRT_LAYOUT_ORDER;
    for (size_t place = 0; place < rank; place++) {
        const unsigned axis = lanes->order[place];

        if (keeps_axes)
            want->order[count++] = axis;
        else if (!holds(axes, axis))
            want->order[count++] = axis - __builtin_popcount(axes & ((1U << axis) - 1));
    }
}

prt_axis_split prt_cl_split_in_memory(const prt_tensor *tensor, uint32_t axes)
{
    prt_axis_split split = {.outer = 1, .length = 1, .inner = 1};
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(tensor, order);
    for (size_t place = 0; place < tensor->shape.rank; place++) {
        size_t *part = holds(axes, order[place]) ? &split.length : split.length == 1 ? &split.outer : &split.inner;

        *part *= (size_t)tensor->shape.dims[order[place]];
    }
    return split;
}

prt_status prt_cl_add_lanes(prt_cl_builder *builder, const prt_axis_split *split, void *arguments,
                            size_t argument_bytes)
{
    const prt_cl_device *device = builder->step->shared;
    const prt_cl_lanes lanes = {(int)split->length, (int)split->inner};
    const bool along = split->inner == 1;
    const size_t items = split->outer * prt_divide_up(split->inner, builder->width), group = builder->job.group;

    /* Lanes side by side coalesce without a team, which then pays only where they are few. */
    const bool is_shared =
        along ? split->length >= group : split->length >= group / 2 && items < 4 * group * device->info.compute_units;

    memcpy(arguments, &lanes, sizeof lanes);
    prt_cl_define(builder, "ALONG", along);
    return prt_cl_add_job(builder, is_shared ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM, items, arguments, argument_bytes);
}
