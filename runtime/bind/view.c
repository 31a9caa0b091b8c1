/* Steps that move nothing: their outputs are other strides over their input. */
#include <string.h>

#include "runtime/bind/state/in_place.h"

/* Exporters leave many casts to the type that a tensor already has. */
static bool is_identity_cast(const prt_call *call)
{
    if (PRT_BUILDS_STATE && prt_is_cast_of_state(call))
        return true;
    return call->node->op->family == PRT_FAMILY_CAST && call->inputs[0]->type == call->outputs[0]->type &&
           prt_type_in(call->inputs[0]->type, PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL));
}

bool prt_is_view(const prt_binder *binder, const prt_call *call)
{
    return (call->node->op->view || is_identity_cast(call)) && binder->placement.backend != PRT_BACKEND_REF &&
           !call->deferred && call->inputs[0]->kind == PRT_TENSOR && call->inputs[0]->constness == PRT_DATA;
}

/* A view that reorders or selects is work, which the gpu backend does on the device. Others stay where they are. */
static bool belongs_on_device(const prt_binder *binder, const prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    const prt_type_set host_types = PRT_TYPE(PRT_STRING) | PRT_TYPE(PRT_COMPLEX64) | PRT_TYPE(PRT_COMPLEX128);

    if (binder->placement.backend != PRT_BACKEND_GPU)
        return false;
    if (input->on_device || is_identity_cast(call) || (call->node->op->flags & PRT_KEEPS_ORDER) ||
        prt_type_in(input->type, host_types))
        return input->on_device;

    const size_t largest = prt_largest_device_tensor(binder->plan);
    return prt_tensor_bytes(input) <= largest && prt_tensor_bytes(call->outputs[0]) <= largest;
}

bool prt_describe_views(const prt_call *call, int64_t *offsets)
{
    if (is_identity_cast(call)) {
        memcpy(call->outputs[0]->strides, call->inputs[0]->strides, sizeof call->outputs[0]->strides);
        return true;
    }
    for (size_t i = 0; i < call->output_count; i++) {
        prt_view view = {0};

        if (!call->outputs[i] || prt_tensor_count(call->outputs[i]) == 0)
            continue;
        if (!call->node->op->view(call, i, &view))
            return false;
        offsets[i] = view.offset;
        memcpy(call->outputs[i]->strides, view.strides, sizeof view.strides);
    }
    return true;
}

/* Channels-last, where the channels have been split into axes 1 to `channel_axes`: this is the axis at `position` in
 * memory. [N, G, C, H, W] with two channel axes so has the order N, H, W, G, C. */
static size_t channels_last_axis(size_t position, size_t rank, size_t channel_axes)
{
    const size_t first_channel_position = rank - channel_axes;

    if (position == 0)
        return 0; /* the batch */
    if (position < first_channel_position)
        return position + channel_axes;             /* a spatial axis */
    return 1 + (position - first_channel_position); /* a channel axis */
}

/* Whether axes 1 to `channel_axes` are the innermost in memory, in any order. */
static bool has_channels_innermost(const prt_tensor *input, size_t channel_axes)
{
    const size_t rank = input->shape.rank;
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(input, order);
    for (size_t position = rank - channel_axes; position < rank; position++)
        if (order[position] == 0 || order[position] > channel_axes)
            return false;
    return true;
}

/* The layout into which to copy an input whose strides allow no view. Contiguous always serves. But a channel shuffle
 * splits the channels, transposes them and merges them again, and sorting only those axes keeps it channels-last. */
static prt_layout_request layout_for_view(prt_call *call, int64_t *offsets)
{
    const prt_tensor *input = call->inputs[0];
    const size_t rank = input->shape.rank;
    prt_layout_request request = {.layout = PRT_LAYOUT_CONTIGUOUS};
    prt_tensor trial = *input;

    call->inputs[0] = &trial;
    for (size_t channel_axes = 1; channel_axes + 1 < rank && request.layout == PRT_LAYOUT_CONTIGUOUS; channel_axes++) {
        if (!has_channels_innermost(input, channel_axes))
            continue;
        for (size_t position = 0; position < rank; position++)
            request.order[position] = (uint8_t)channels_last_axis(position, rank, channel_axes);
        prt_tensor_lay_out(&trial, request.order);
        if (prt_describe_views(call, offsets))
            request.layout = PRT_LAYOUT_ORDER;
    }
    call->inputs[0] = input;
    return request;
}

void prt_add_view_step(prt_binder *binder, prt_bound_step *bound)
{
    bound->step.kind = PRT_STEP_VIEW;
    prt_assign_backend(binder, &bound->step, prt_copying_backend(binder, bound->step.call.outputs[0]->on_device));
    prt_add_step(binder, bound);
    prt_add_outputs(binder, &bound->step.call);
}

prt_status prt_bind_view(prt_binder *binder, prt_bound_step *bound)
{
    prt_call *call = &bound->step.call;
    const prt_value_id value = call->node->inputs[0];
    const bool on_device = belongs_on_device(binder, call);
    int64_t *offsets = prt_segment_allocate(binder, call->output_count, sizeof *offsets);

    if (!offsets)
        return prt_out_of_memory(binder->error);

    const prt_tensor *nearest = prt_nearest_version(binder, value, on_device);
    const prt_layout_request as_it_is = {.layout = PRT_LAYOUT_ANY,
                                         .stored = nearest->on_device == on_device ? nearest->stored : PRT_UNDEFINED};
    PRT_TRY(prt_convert(binder, value, &as_it_is, on_device, &call->inputs[0]));
    if (!prt_describe_views(call, offsets)) {
        const prt_layout_request request = layout_for_view(call, offsets);

        PRT_TRY(prt_convert(binder, value, &request, on_device, &call->inputs[0]));
        if (!prt_describe_views(call, offsets))
            return prt_fail(binder->error, PRT_UNSUPPORTED, "its output is no view of a contiguous input");
    }

    const prt_value_version *source = prt_version_of(call->inputs[0]);
    PRT_ASSERT(source && source->tensor.on_device == on_device);
    for (size_t i = 0; i < call->output_count; i++) {
        prt_value_version *version = (prt_value_version *)call->outputs[i];

        if (!version)
            continue;
        version->tensor.on_device = on_device;
        version->tensor.stored = source->tensor.stored;
        version->allocation = source->allocation;
        version->offset = source->offset + offsets[i];
        version->tensor.offset = on_device ? version->offset : 0;
        version->is_borrowed = source->is_borrowed;
    }
    bound->view_offsets = offsets;
    prt_add_view_step(binder, bound);
    return PRT_OK;
}
