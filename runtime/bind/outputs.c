/* Binding a graph's outputs, at the end of its last segment. */
#include "runtime/bind/state/demand.h"
#include "runtime/bind/state/in_place.h"

/* Lets the step that makes an output write it into the application's buffer, if it fills its allocation exactly. */
static void write_in_place(const prt_binder *binder, prt_frame_output *output)
{
    prt_allocation *allocation = output->source->allocation;
    const size_t bytes = prt_tensor_bytes(&output->source->tensor);

    if (!output->buffer || !allocation || allocation->is_external ||
        prt_version_of(allocation->tensor)->segment != binder->segment ||
        prt_tensor_bytes(allocation->tensor) != bytes || bytes > output->capacity)
        return;
    allocation->is_external = true;
    output->writer = allocation->tensor;
}

/* An output that is known already must still be written to the application's buffer in every run. */
static const prt_sparse *find_sparse(const prt_binder *binder, const prt_frame_output *output)
{
    const prt_tensor *value = output->tensor;

    if (!output->buffer || value->constness == PRT_DATA || value->kind != PRT_TENSOR || value->type == PRT_STRING ||
        (output->source && output->source->allocation))
        return NULL;
    return prt_find_sparse(value, &binder->segment->memory);
}

/* Whether the output needs no step of this frame, and is passed on as it is, if at all. */
static bool is_left_alone(const prt_frame_output *output)
{
    return output->state ? output->is_left_to_branch : output->is_skipped;
}

static bool needs_narrowing(const prt_frame_output *output)
{
    return PRT_BUILDS_STATE && output->keeps_last_position && !output->is_left_to_branch;
}

static bool must_wait(const prt_binder *binder, size_t index)
{
    const prt_frame_output *output = &binder->frame->outputs[index];

    if (is_left_alone(output))
        return false;

    const prt_tensor *value = prt_original_version(binder->frame, binder->frame->graph->outputs[index]);
    return (value->on_device || output->device_buffer || output->state || needs_narrowing(output)) &&
           prt_has_pending_shape(binder, value);
}

static prt_status narrow_output(prt_binder *binder, size_t index)
{
    const prt_graph *graph = binder->frame->graph;
    const prt_tensor *value = prt_original_version(binder->frame, graph->outputs[index]);

    PRT_TRY(prt_add_shape_guard(binder, value, false));
    if (value->kind != PRT_TENSOR || value->shape.rank < 2)
        return prt_fail(binder->error, PRT_INVALID_ARGUMENT,
                        "output \"%.200s\" has no last position to keep, since it is no tensor of two axes or more",
                        graph->output_ports[index].name);
    return prt_has_positions(value) ? prt_narrow_value(binder, graph->outputs[index], 0) : PRT_OK;
}

static prt_status bind_output(prt_binder *binder, size_t index)
{
    const prt_graph *graph = binder->frame->graph;
    prt_frame_output *output = &binder->frame->outputs[index];
    const prt_tensor *value = prt_original_version(binder->frame, graph->outputs[index]);
    const prt_value_version *version = prt_version_of(value);

    if (output->device_buffer) {
        if (value->kind != PRT_TENSOR || value->type == PRT_STRING)
            return prt_fail(binder->error, PRT_INVALID_ARGUMENT,
                            "output \"%s\" is bound to a buffer, but is no tensor of numbers",
                            graph->output_ports[index].name);
        PRT_TRY(prt_add_shape_guard(binder, value, false));
        PRT_TRY(prt_convert(binder, graph->outputs[index], &(prt_layout_request){.stored = value->type}, true, &value));
    } else if (!version || !version->has_dynamic_shape || value->on_device || prt_state_of(value)) {
        PRT_TRY(prt_add_shape_guard(binder, value, false));
        PRT_TRY(prt_convert_contiguous(binder, graph->outputs[index], &value));
    }
    output->source = prt_version_of(value);
    output->tensor = value;
    output->sparse = find_sparse(binder, output);
    if (output->source)
        write_in_place(binder, output);
    return PRT_OK;
}

prt_status prt_bind_outputs(prt_binder *binder)
{
    prt_frame *frame = binder->frame;
    const size_t count = frame->graph->output_count;

    binder->placement = prt_default_placement(&binder->plan->options);
    binder->position = frame->graph->id_count;
    binder->split_call = NULL;
    for (size_t i = 0; i < count; i++)
        if (must_wait(binder, i))
            return PRT_OK;
    for (size_t i = 0; i < count; i++) {
        prt_frame_output *output = &frame->outputs[i];

        output->source = NULL;
        output->tensor = NULL;
        output->sparse = NULL;
        if (is_left_alone(output) || needs_narrowing(output))
            continue;
        PRT_TRY(PRT_BUILDS_STATE && output->state ? prt_bind_state_output(binder, i) : bind_output(binder, i));
    }

    /* These come last, since another output may be all of the same value. */
    for (size_t i = 0; i < count; i++) {
        if (is_left_alone(&frame->outputs[i]) || !needs_narrowing(&frame->outputs[i]))
            continue;
        PRT_TRY(narrow_output(binder, i));
        PRT_TRY(bind_output(binder, i));
    }
    binder->segment->is_last = true;
    return PRT_OK;
}
