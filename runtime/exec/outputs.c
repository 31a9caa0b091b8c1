/* A frame's results, and a context's outputs: finding them by name, and passing them to the application. */
#include <string.h>

#include "runtime/bind/state/in_place.h"
#include "runtime/exec/context.h"

/* ---- The results of a run ---- */

static prt_status copy_to_buffer(prt_frame *frame, size_t index, const prt_tensor *value)
{
    prt_frame_output *output = &frame->outputs[index];
    const char *name = frame->graph->output_ports[index].name;
    const size_t bytes = prt_tensor_bytes(value);

    if (value->kind != PRT_TENSOR || value->type == PRT_STRING)
        return prt_fail(&frame->instance->error, PRT_INVALID_ARGUMENT,
                        "output \"%s\" is bound to a buffer, but is no tensor of numbers", name);
    if (bytes > output->capacity)
        return prt_fail(&frame->instance->error, PRT_INVALID_ARGUMENT,
                        "output \"%s\" takes %zu bytes, but its buffer has %zu", name, bytes, output->capacity);
    if (output->device_buffer && bytes > 0)
        PRT_TRY(prt_instance_device(frame->instance)
                    ->copy(prt_device_session(frame->instance), value->buffer,
                           (size_t)value->offset * prt_type_size(value->type), bytes, output->device_buffer,
                           &frame->instance->error));
    else if (output->sparse)
        prt_write_sparse(output->sparse, value, output->buffer);
    else if (value->data != output->buffer && bytes > 0)
        memcpy(output->buffer, value->data, bytes);
    output->copy = prt_tensor_wrap(value->type, &value->shape, output->buffer);
    return PRT_OK;
}

/* A result may become an input, so it must not lie in one; text and a sequence's items might. Nor may it lie in
 * another output's buffer, which the application is free to change. */
static bool needs_copy(const prt_value_version *source)
{
    return source->is_borrowed || source->tensor.kind != PRT_TENSOR || source->tensor.type == PRT_STRING ||
           (source->allocation && source->allocation->is_external);
}

/* A heap that grows at the end of the run loses its contents. */
static bool needs_rescue(const prt_frame *frame, const prt_tensor *value)
{
    const prt_context *context = prt_context_of(frame);
    const prt_heap *supplied = &context->supplied_heap;

    return !frame->parent && value->constness == PRT_DATA && prt_heap_must_grow(&context->host_heap) &&
           (uintptr_t)value->data - (uintptr_t)supplied->fixed_memory >= supplied->fixed_bytes;
}

/* An output that is skipped, or that goes to a state, leaves an empty result. */
static prt_status publish_nothing(prt_frame *frame, size_t index)
{
    prt_frame_output *output = &frame->outputs[index];

    output->copy = prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){1, {0}}, NULL);
    return PRT_BUILDS_STATE && output->tensor ? prt_stage_state_output(frame, index) : PRT_OK;
}

prt_status prt_frame_publish_results(prt_frame *frame)
{
    prt_region_reset(&frame->result_memory);
    for (size_t i = 0; i < frame->graph->output_count; i++) {
        prt_frame_output *output = &frame->outputs[i];
        const prt_tensor *value = output->tensor;

        frame->results[i] = &output->copy;
        if (!value || output->state)
            PRT_TRY(publish_nothing(frame, i));
        else if (output->buffer || output->device_buffer)
            PRT_TRY(copy_to_buffer(frame, i, value));
        else if (output->source && needs_copy(output->source))
            PRT_TRY(prt_tensor_clone(value, &frame->result_memory, &output->copy, &frame->instance->error));
        else if (needs_rescue(frame, value))
            PRT_TRY(prt_tensor_clone(value, &prt_context_of(frame)->rescued_results, &output->copy,
                                     &frame->instance->error));
        else
            frame->results[i] = value;
    }
    return PRT_OK;
}

prt_status prt_array_of(const prt_tensor *tensor, prt_region *region, prt_array *array, prt_error *error)
{
    prt_array *items = NULL;

    PRT_ASSERT(!tensor->on_device);
    if (tensor->kind == PRT_SEQUENCE) {
        items = prt_region_allocate(region, tensor->item_count, sizeof *items);
        if (!items)
            return prt_out_of_memory(error);
        for (size_t i = 0; i < tensor->item_count; i++)
            PRT_TRY(prt_array_of(&tensor->items[i], region, &items[i], error));
    }
    *array = (prt_array){.type = tensor->type,
                         .rank = tensor->shape.rank,
                         .dims = tensor->shape.dims,
                         .data = tensor->data,
                         .kind = tensor->kind,
                         .item_count = tensor->item_count,
                         .items = items};
    return PRT_OK;
}

/* ---- The public functions ---- */

static prt_status find_output(prt_context *context, const char *name, size_t *index, prt_error *error)
{
    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");

    const prt_graph *graph = context->frame->graph;
    const size_t count = name ? graph->output_count : prt_model_output_count(prt_context_model(context));
    return prt_context_report(
        context, prt_find_port("output", graph->output_ports, count, name, index, &context->instance.error), error);
}

static prt_status refuse_output(prt_context *context, size_t index, const char *problem, prt_error *error)
{
    prt_error_set(&context->instance.error, PRT_INVALID_ARGUMENT, "output \"%.200s\" %s",
                  context->frame->graph->output_ports[index].name, problem);
    return prt_context_report(context, PRT_INVALID_ARGUMENT, error);
}

prt_status prt_context_get_output(prt_context *context, const char *name, prt_array *value, prt_error *error)
{
    size_t index = 0;

    PRT_TRY(find_output(context, name, &index, error));
    if (!value || !context->output_arrays)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "%s",
                        value ? "there are no outputs until a run succeeds" : "the place for the output is NULL");

    const prt_frame_output *output = &context->frame->outputs[index];
    if (PRT_BUILDS_STATE && output->state)
        return prt_context_report(context, prt_context_read_state(context, output->state, value), error);
    if (output->is_skipped)
        return refuse_output(context, index, "is not among those that are selected", error);
    *value = context->output_arrays[index];
    return PRT_OK;
}

prt_status prt_context_select_outputs(prt_context *context, const char *const *names, size_t count, prt_error *error)
{
    size_t index = 0;

    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");
    for (size_t i = 0; names && i < count; i++)
        PRT_TRY(find_output(context, names[i], &index, error));
    for (size_t i = 0; i < context->frame->graph->output_count; i++)
        context->frame->outputs[i].is_skipped = names != NULL;
    for (size_t i = 0; names && i < count; i++) {
        PRT_TRY(find_output(context, names[i], &index, error));
        context->frame->outputs[index].is_skipped = false;
    }
    context->has_new_demands = true;
    context->output_arrays = NULL;
    return PRT_OK;
}

prt_status prt_context_keep_last_position(prt_context *context, const char *name, bool keeps, prt_error *error)
{
    size_t index = 0;

    PRT_TRY(find_output(context, name, &index, error));
    if (!PRT_BUILDS_STATE)
        return prt_fail(error, PRT_UNSUPPORTED, "%s", prt_no_state_in_build);

    const prt_port *port = &context->frame->graph->output_ports[index];
    prt_frame_output *output = &context->frame->outputs[index];
    if (output->state)
        return refuse_output(context, index, "is tied to an input, which needs all of it", error);
    if (port->kind != PRT_TENSOR || (port->has_shape && port->rank < 2))
        return refuse_output(context, index, "has no positions, since it is no tensor of two axes or more", error);
    context->has_new_demands |= keeps != output->keeps_last_position;
    output->keeps_last_position = keeps;
    return PRT_OK;
}

prt_status prt_context_bind_output(prt_context *context, const char *name, void *buffer, size_t capacity,
                                   prt_error *error)
{
    size_t index = 0;

    PRT_TRY(find_output(context, name, &index, error));

    prt_frame_output *output = &context->frame->outputs[index];
    const size_t size = prt_type_size(context->frame->graph->output_ports[index].type);
    const size_t alignment = size == 0 ? sizeof(double) : PRT_MIN(size, sizeof(double));
    if (output->state)
        return refuse_output(context, index, "is tied to an input, and so takes no buffer", error);
    if ((uintptr_t)buffer % alignment != 0)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the buffer of an output must be aligned for its type");

    /* Swapping between buffers of one size keeps the steps bound. */
    const bool adds_or_removes = (buffer == NULL) != (output->buffer == NULL);
    if (adds_or_removes || capacity != output->capacity || output->device_buffer)
        prt_frame_unbind(context->frame, 0);
    context->output_arrays = NULL;
    output->buffer = buffer;
    output->device_buffer = NULL;
    output->capacity = capacity;
    return PRT_OK;
}

prt_status prt_context_bind_device_output(prt_context *context, const char *name, void *buffer, prt_error *error)
{
    size_t index = 0, capacity = 0;

    PRT_TRY(find_output(context, name, &index, error));
    if (context->frame->outputs[index].state)
        return refuse_output(context, index, "is tied to an input, and so takes no buffer", error);
    if (buffer)
        PRT_TRY(prt_measure_device_buffer(context, buffer, &capacity, error));

    prt_frame_output *output = &context->frame->outputs[index];
    const bool adds_or_removes = (buffer == NULL) != (output->device_buffer == NULL);
    if (adds_or_removes || output->buffer)
        prt_frame_unbind(context->frame, 0);
    context->output_arrays = NULL;
    output->buffer = NULL;
    output->device_buffer = buffer;
    output->capacity = capacity;
    return PRT_OK;
}

/* ---- Overlaps between the application's buffers ---- */

static bool overlaps(const prt_frame_output *output, const void *memory, size_t bytes)
{
    const uintptr_t own = (uintptr_t)output->buffer, other = (uintptr_t)memory;

    if (!memory || bytes == 0 || output->capacity == 0)
        return false;
    return own <= other ? other - own < output->capacity : own - other < bytes;
}

static prt_status refuse_overlap(prt_context *context, size_t output, const char *direction, const prt_port *other)
{
    return prt_fail(&context->instance.error, PRT_INVALID_ARGUMENT,
                    "the buffer of output \"%.200s\" overlaps %s \"%.200s\"",
                    context->frame->graph->output_ports[output].name, direction, other->name);
}

prt_status prt_context_check_buffers(prt_context *context)
{
    const prt_frame *frame = context->frame;
    const prt_graph *graph = frame->graph;

    for (size_t index = 0; index < graph->output_count; index++) {
        const prt_frame_output *output = &frame->outputs[index];

        if (!output->buffer)
            continue;
        for (size_t i = 0; i < graph->input_count + graph->default_count; i++)
            if (overlaps(output, frame->inputs[i].version.tensor.data,
                         prt_tensor_bytes(&frame->inputs[i].version.tensor)))
                return refuse_overlap(context, index, "input", &graph->input_ports[i]);
        for (size_t i = 0; i < index; i++)
            if (overlaps(output, frame->outputs[i].buffer, frame->outputs[i].capacity))
                return refuse_overlap(context, index, "output", &graph->output_ports[i]);
    }
    return PRT_OK;
}
