/* Reading a frame's values, and replaying a fused step. */
#include <stdlib.h>

#include "runtime/exec/context.h"

void prt_context_set_observer(prt_context *context, const prt_observer *observer)
{
    context->observer = observer ? *observer : (prt_observer){0};
}

size_t prt_context_threads(const prt_context *context)
{
    return context->instance.threads.count;
}

double prt_context_binding_seconds(prt_context *context)
{
    context->instance.times_binding = true;
    return context->instance.binding_seconds;
}

uint64_t prt_context_bind_count(const prt_context *context)
{
    return context->instance.bind_count;
}

const prt_tuning_report *prt_context_tuning(const prt_context *context)
{
    return context->instance.router ? context->instance.router->report : NULL;
}

const prt_graph *prt_frame_graph(const prt_frame *frame)
{
    return frame->graph;
}

prt_frame *prt_frame_parent(const prt_frame *frame)
{
    return frame->parent;
}

const prt_tensor *prt_frame_value(const prt_frame *frame, prt_value_id value)
{
    return prt_original_version(frame, value);
}

/* Fetches everything from the tensor's lowest address to its highest, and points `local` into it. */
static prt_status download_span(const prt_instance *instance, const prt_tensor *tensor, prt_region *region,
                                prt_tensor *local, prt_error *error)
{
    const size_t size = prt_type_size(tensor->stored);
    int64_t lowest = 0, span = 1;

    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        const int64_t reach = (tensor->shape.dims[axis] - 1) * tensor->strides[axis];

        lowest += PRT_MIN(reach, 0);
        span += llabs(reach);
    }

    char *bytes = prt_region_buffer(region, (size_t)span * size);
    if (!bytes)
        return prt_out_of_memory(error);
    local->data = bytes - lowest * (int64_t)size;
    return prt_instance_device(instance)->download(prt_device_session(instance), tensor->buffer,
                                                   (size_t)(tensor->offset + lowest) * size, (size_t)span * size, bytes,
                                                   error);
}

prt_status prt_frame_read(prt_frame *frame, const prt_tensor *tensor, prt_region *region, prt_tensor *copy,
                          prt_error *error)
{
    if (!tensor->on_device && (tensor->kind != PRT_TENSOR || tensor->stored == tensor->type))
        return prt_tensor_clone(tensor, region, copy, error);

    prt_tensor local = *tensor, result = prt_tensor_wrap(tensor->type, &tensor->shape, NULL);
    result.data = prt_region_buffer(region, prt_tensor_bytes(&result));
    if (!result.data)
        return prt_out_of_memory(error);
    if (prt_tensor_count(tensor) > 0) {
        if (tensor->on_device)
            PRT_TRY(download_span(frame->instance, tensor, region, &local, error));
        PRT_TRY(prt_tensor_convert(&local, &result, region, error));
    }
    *copy = result;
    return PRT_OK;
}

typedef struct replayed_node {
    const prt_node *node;
    prt_tensor *outputs;
    struct replayed_node *earlier;
} replayed_node;

typedef struct replay {
    prt_frame *frame;
    const prt_step *step;
    prt_region *region;
    prt_error *error;
    replayed_node *done;
} replay;

static const prt_tensor *find_replayed(const replay *state, prt_value_id value)
{
    for (const replayed_node *entry = state->done; entry; entry = entry->earlier)
        for (size_t i = 0; i < entry->node->output_count; i++)
            if (entry->node->outputs[i] == value)
                return &entry->outputs[i];
    return NULL;
}

/* Data comes from the step's own call, since the arena may have reused the other versions of it. */
static prt_status find_argument(replay *state, prt_value_id value, const prt_tensor **argument)
{
    const prt_node *fused = state->step->node;

    *argument = find_replayed(state, value);
    if (*argument)
        return PRT_OK;
    *argument = prt_frame_value(state->frame, value);
    if ((*argument)->constness != PRT_DATA)
        return PRT_OK;
    for (size_t i = 0; i < fused->input_count + fused->extra_count; i++)
        if (fused->inputs[i] == value)
            *argument = state->step->call.inputs[i];

    prt_tensor *copy = prt_region_allocate(state->region, 1, sizeof *copy);
    if (!copy)
        return prt_out_of_memory(state->error);
    PRT_TRY(prt_frame_read(state->frame, *argument, state->region, copy, state->error));
    *argument = copy;
    return PRT_OK;
}

/* Evaluates the file's nodes within `node`, in order, until one of them has produced `value`. */
static prt_status replay_until(replay *state, const prt_node *node, prt_value_id value)
{
    for (size_t i = 0; i < node->part_count && !find_replayed(state, value); i++)
        PRT_TRY(replay_until(state, node->parts[i], value));
    if (node->part_count > 0)
        return PRT_OK;

    const prt_tensor **inputs = prt_region_allocate(state->region, node->input_count, sizeof *inputs);
    prt_tensor *outputs = prt_region_allocate(state->region, node->output_count, sizeof *outputs);
    replayed_node *entry = prt_region_allocate(state->region, 1, sizeof *entry);
    if (!inputs || !outputs || !entry)
        return prt_out_of_memory(state->error);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != PRT_NO_VALUE)
            PRT_TRY(find_argument(state, node->inputs[i], &inputs[i]));
    PRT_TRY(prt_evaluate(node, inputs, state->region, outputs, state->error));
    *entry = (replayed_node){.node = node, .outputs = outputs, .earlier = state->done};
    state->done = entry;
    return PRT_OK;
}

prt_status prt_frame_replay(prt_frame *frame, const prt_step *step, prt_value_id value, prt_region *region,
                            prt_tensor *result, prt_error *error)
{
    replay state = {.frame = frame, .step = step, .region = region, .error = error};

    PRT_TRY(replay_until(&state, step->node, value));

    const prt_tensor *found = find_replayed(&state, value);
    if (!found)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the step does not compute \"%s\"",
                        frame->graph->values[value].name);
    *result = *found;
    return PRT_OK;
}
