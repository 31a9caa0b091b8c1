/* Finds layouts in which the axes that an operator works along are one run in memory, and launches on that. */
#include "backends/opencl/launch/axis.h"

#include <string.h>

static bool holds(uint32_t axes, size_t axis)
{
    return (axes >> axis & 1) != 0;
}

/* Whether no other axis lies between the `axes` in this order. Axes of length 1 do not count. */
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

void prt_cl_request_fibers(prt_layout_request *request, const prt_tensor *tensor, uint32_t axes, bool keeps_sequence)
{
    const size_t rank = tensor->shape.rank;
    size_t place = 0;

    prt_cl_request_like(request, tensor);
    if (are_neighbours(&tensor->shape, request->order, axes, keeps_sequence))
        return;

    /* The other axes go first, and then these. */
    for (int is_inner = 0; is_inner <= 1; is_inner++)
        for (size_t axis = 0; axis < rank; axis++)
            if (holds(axes, axis) == is_inner)
                request->order[place++] = axis;
}

/* The number that an axis has once the `axes` are taken out of the shape. */
static unsigned number_without(uint32_t axes, unsigned axis)
{
    const uint32_t earlier = (1U << axis) - 1;

    return axis - __builtin_popcount(axes & earlier);
}

void prt_cl_request_fiber_results(prt_layout_request *request, const prt_layout_request *fibers, size_t rank,
                                  uint32_t axes, bool keeps_axes)
{
    size_t count = 0;

    request->layout = PRT_LAYOUT_ORDER;
    for (size_t place = 0; place < rank; place++) {
        const unsigned axis = fibers->order[place];

        if (keeps_axes)
            request->order[count++] = axis;
        else if (!holds(axes, axis))
            request->order[count++] = number_without(axes, axis);
    }
}

prt_axis_split prt_cl_split_in_memory(const prt_tensor *tensor, uint32_t axes)
{
    prt_axis_split split = {.outer = 1, .length = 1, .inner = 1};
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(tensor, order);
    for (size_t place = 0; place < tensor->shape.rank; place++) {
        const size_t length = (size_t)tensor->shape.dims[order[place]];

        if (holds(axes, order[place]))
            split.length *= length;
        else if (split.length == 1)
            split.outer *= length;
        else
            split.inner *= length;
    }
    return split;
}

prt_status prt_cl_add_fiber_launch(prt_cl_builder *builder, const prt_axis_split *split, void *args, size_t args_size)
{
    const prt_cl_fibers fibers = {(int)split->length, (int)split->inner};
    const size_t items = split->outer * prt_divide_up(split->inner, builder->width);
    const prt_cl_grain grain = prt_cl_fiber_grain(builder->step, fibers, items);

    PRT_ASSERT(args_size >= sizeof fibers);
    memcpy(args, &fibers, sizeof fibers);
    prt_cl_define(builder, "ALONG_FIBER", split->inner == 1);
    return prt_cl_add_launch(builder, grain, items, args, args_size);
}

prt_axis_split prt_cl_input_fibers(const prt_step *step)
{
    return prt_cl_split_in_memory(step->call.inputs[0], prt_cl_axes_of(PRT_GEOMETRY(&step->call, prt_axis_split)));
}

void prt_cl_request_same_fibers(const prt_call *call, prt_claim *claim)
{
    prt_cl_request_fibers(&claim->inputs[0], call->inputs[0], prt_cl_axes_of(PRT_GEOMETRY(call, prt_axis_split)), true);
    claim->outputs[0] = claim->inputs[0];
}
