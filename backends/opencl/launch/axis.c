/* Finds layouts in which the axes that an operator works along are one run in memory, and launches on that. */
#include "backends/opencl/launch/axis.h"

#include <string.h>

#include "backends/opencl/device/program.h"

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

/* Whether the length that vectors run along may change when the step is bound again. */
static bool has_open_rows(const prt_step *step, const prt_cl_fiber_work *work)
{
    return prt_cl_has_open_sizes(step) && !(work->has_fixed_length && work->split.inner == 1);
}

void prt_cl_fiber_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot, const prt_cl_fiber_work *work)
{
    const size_t row = work->split.inner == 1 ? work->split.length : work->split.inner;

    prt_cl_vector_tensor(builder, name, slot, has_open_rows(builder->step, work) ? 1 : (int64_t)row);
}

static prt_status add_with_grain(const prt_cl_builder *begun, const prt_cl_fiber_work *work, prt_cl_grain grain,
                                 size_t items, const void *args, size_t args_size)
{
    prt_cl_builder builder = *begun;

    if (work->suits_sub_groups && grain == PRT_CL_EACH_GROUP && prt_cl_reduces_in_sub_groups(builder.step)) {
        prt_cl_write(&builder, PRT_CL_OPENCL_C_3 "#define USES_SUB_GROUPS 1\n");

        /* The plain program serves where the driver cannot build this one. */
        const prt_status status = prt_cl_add_launch(&builder, grain, items, args, args_size);

        if (status != PRT_DEVICE_ERROR)
            return status;
        builder = *begun;
    }
    prt_cl_define(&builder, "USES_SUB_GROUPS", false);
    return prt_cl_add_launch(&builder, grain, items, args, args_size);
}

/* Builds the program that other sizes would take, so that binding again compiles nothing. */
static void prepare_other_grain(prt_cl_builder builder, const prt_cl_fiber_work *work, prt_cl_grain grain,
                                const void *args, size_t args_size)
{
    prt_cl_state state = {0};
    prt_step apart = prt_cl_step_apart(builder.step, &state);

    apart.call.error = NULL;
    builder.step = &apart;
    add_with_grain(&builder, work, grain == PRT_CL_EACH_GROUP ? PRT_CL_EACH_ITEM : PRT_CL_EACH_GROUP, 0, args,
                   args_size);
    prt_cl_release(&apart);
}

prt_status prt_cl_add_fiber_launch(prt_cl_builder *builder, const prt_cl_fiber_work *work, void *args, size_t args_size)
{
    prt_step *step = builder->step;
    const size_t whole_items = work->split.outer * prt_divide_up(work->split.inner, builder->width);
    prt_cl_fibers fibers = {.length = (int)work->split.length, .inner = (int)work->split.inner};
    const prt_cl_grain grain = prt_cl_fiber_grain(step, fibers, whole_items);
    prt_cl_slot partials = {.stored = work->partials};

    prt_cl_cut_fibers(builder, grain, whole_items, &fibers);

    const size_t items = whole_items * (size_t)fibers.segments;

    if (fibers.segments > 1) {
        builder->launch.rounds = work->reductions + 1;
        partials = prt_cl_workspace(step, work->partials, work->reductions * items * builder->width);
    }
    PRT_ASSERT(args_size >= sizeof fibers);
    memcpy(args, &fibers, sizeof fibers);
    prt_cl_vector_tensor(builder, "partials", partials, 0);
    prt_cl_define(builder, "ALONG_FIBER", fibers.inner == 1);
    if (has_open_rows(step, work) && !prt_cl_is_on_cpu(step))
        prepare_other_grain(*builder, work, grain, args, args_size);
    return add_with_grain(builder, work, grain, items, args, args_size);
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
