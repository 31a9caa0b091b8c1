/* The public way to see intermediate values. A name may stand for a value in each of several bodies. */
#include <string.h>

#include "built_families.h"
#include "runtime/bind/evaluate.h"
#include "runtime/exec/context.h"

typedef struct prt_observation {
    const prt_graph *graph;
    prt_value_id value;
    prt_region memory;
    prt_tensor tensor; /* a copy of the value, in `memory` */
    prt_array array;   /* the same, for the application */
    bool is_filled;    /* in the last run */
    bool is_replayed;  /* fusion removed the value, so reference kernels computed it */
    struct prt_observation *next;
} prt_observation;

static bool has_name(const prt_observation *observation, const char *name)
{
    return strcmp(observation->graph->values[observation->value].name, name) == 0;
}

static prt_status observe_in(prt_context *context, const prt_graph *graph, const char *name)
{
    const prt_allocator *allocator = &context->instance.plan->options.allocator;

    for (prt_value_id value = 0; value < graph->value_count; value++) {
        if (strcmp(graph->values[value].name, name) != 0)
            continue;

        prt_observation *made = prt_allocate(allocator, 1, sizeof *made);
        if (!made)
            return prt_out_of_memory(&context->instance.error);
        *made = (prt_observation){
            .graph = graph, .value = value, .memory = {.allocator = allocator}, .next = context->observations};
        context->observations = made;
        context->instance.keeps_shape_values = true;
        return PRT_OK;
    }
    for (size_t i = 0; i < graph->node_count; i++)
        for (size_t body = 0; body < graph->nodes[i]->body_count; body++)
            PRT_TRY(observe_in(context, &graph->nodes[i]->bodies[body], name));
    return PRT_OK;
}

prt_status prt_context_observe(prt_context *context, const char *name, prt_error *error)
{
    if (!context || !name || !*name)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_observe needs a context and a value's name");

    const prt_observation *before = context->observations;
    for (const prt_observation *observation = before; observation; observation = observation->next)
        if (has_name(observation, name))
            return PRT_OK;

    /* Fused shape arithmetic leaves out values, so while any is observed its parts are bound singly. */
    context->must_rebind |= !before;

    prt_status status = observe_in(context, context->frame->graph, name);
    if (status == PRT_OK && context->observations == before)
        status = prt_fail(&context->instance.error, PRT_INVALID_ARGUMENT, "there is no value \"%.200s\"", name);
    return prt_context_report(context, status, error);
}

/* Every plan of one of the model's graphs shares that graph's ports, which is how its counterpart is recognised. */
static void move_observation(prt_observation *observation, const prt_graph *graph)
{
    if (graph->output_ports != observation->graph->output_ports) {
        for (size_t i = 0; i < graph->node_count; i++)
            for (size_t body = 0; body < graph->nodes[i]->body_count; body++)
                move_observation(observation, &graph->nodes[i]->bodies[body]);
        return;
    }
    for (prt_value_id value = 0; value < graph->value_count; value++) {
        if (has_name(observation, graph->values[value].name)) {
            observation->graph = graph;
            observation->value = value;
            return;
        }
    }
}

void prt_move_observations(prt_context *context, const prt_graph *graph)
{
    for (prt_observation *observation = context->observations; observation; observation = observation->next)
        move_observation(observation, graph);
}

void prt_reset_observations(prt_context *context)
{
    for (prt_observation *observation = context->observations; observation; observation = observation->next)
        observation->is_filled = false;
}

void prt_trim_observations(prt_context *context)
{
    prt_reset_observations(context);
    for (prt_observation *observation = context->observations; observation; observation = observation->next)
        prt_region_release(&observation->memory);
}

void prt_context_clear_observations(prt_context *context)
{
    while (context && context->observations) {
        prt_observation *observation = context->observations;

        context->observations = observation->next;
        context->instance.keeps_shape_values = false;
        prt_region_release(&observation->memory);
        prt_release(&context->instance.plan->options.allocator, observation);
    }
}

prt_status prt_context_get_observed(prt_context *context, const char *name, prt_array *value, bool *replayed,
                                    prt_error *error)
{
    const char *problem = "is not observed";

    if (!context || !name || !value)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_get_observed needs a context, a name and a place");
    for (const prt_observation *observation = context->observations; observation; observation = observation->next) {
        if (!has_name(observation, name))
            continue;
        problem = "was not computed in the last run";
        if (!observation->is_filled)
            continue;
        *value = observation->array;
        if (replayed)
            *replayed = observation->is_replayed;
        return PRT_OK;
    }
    return prt_context_report(
        context, prt_fail(&context->instance.error, PRT_INVALID_ARGUMENT, "value \"%.200s\" %s", name, problem), error);
}

static bool computes(const prt_node *node, prt_value_id value)
{
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] == value)
            return true;
    for (size_t i = 0; i < node->part_count; i++)
        if (computes(node->parts[i], value))
            return true;
    return false;
}

/* The value that a run must have for the observation: its own, or the input of the no-op that makes it. */
static prt_value_id source_of(const prt_observation *observation)
{
    const prt_node *bypassed = observation->graph->cache->values[observation->value].bypassed;

    return bypassed ? bypassed->inputs[0] : observation->value;
}

/* Turns the input of a bypassed Dropout into its mask. Its other inputs are constants that change nothing. */
static prt_status replay_mask(const prt_node *dropout, prt_observation *observation, prt_error *error)
{
    const prt_tensor *inputs[] = {&observation->tensor};
    prt_tensor outputs[2];
    prt_node node = *dropout;

    PRT_ASSERT(node.output_count == PRT_COUNT(outputs));
    node.input_count = PRT_COUNT(inputs);
    PRT_TRY(prt_evaluate(&node, inputs, &observation->memory, outputs, error));
    observation->tensor = outputs[1];
    return PRT_OK;
}

/* Rounds a half that was computed in float32, in place. */
static void restore_type(prt_tensor *tensor, prt_type type_in_file)
{
    if (type_in_file == PRT_UNDEFINED)
        return;
    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
        prt_store_double(tensor->data, type_in_file, i, prt_get_double(tensor, i));
    tensor->type = tensor->stored = type_in_file;
}

/* Copies an image into the file's order of axes. */
static prt_status restore_layout(prt_tensor *tensor, prt_region *memory, prt_error *error)
{
    const size_t last = tensor->shape.rank - 1;
    prt_tensor view = *tensor;

    if (tensor->shape.rank < 3) /* the file has declared a wrong shape */
        return PRT_OK;
    for (size_t axis = 1; axis <= last; axis++) {
        view.shape.dims[axis] = tensor->shape.dims[axis < last ? axis + 1 : 1];
        view.strides[axis] = tensor->strides[axis < last ? axis + 1 : 1];
    }
    return prt_tensor_clone(&view, memory, tensor, error);
}

/* Copies `tensor`, or replays `step` if that is NULL. */
static prt_status fill(prt_frame *frame, prt_observation *observation, const prt_tensor *tensor, const prt_step *step)
{
    prt_error *error = &frame->instance->error;
    prt_region *memory = &observation->memory;
    const prt_node *bypassed = observation->graph->cache->values[observation->value].bypassed;
    const bool is_mask = bypassed && bypassed->outputs[0] != observation->value;

    observation->is_filled = false;
    prt_region_reset(memory);
    if (tensor)
        PRT_TRY(prt_frame_read(frame, tensor, memory, &observation->tensor, error));
    else
        PRT_TRY(prt_frame_replay(frame, step, source_of(observation), memory, &observation->tensor, error));
    if (is_mask)
        PRT_TRY(replay_mask(bypassed, observation, error));
    restore_type(&observation->tensor, observation->graph->values[observation->value].type_in_file);
    if (PRT_BUILDS_TFLITE && observation->graph->values[observation->value].has_channels_last_in_file)
        PRT_TRY(restore_layout(&observation->tensor, memory, error));
    PRT_TRY(prt_array_of(&observation->tensor, memory, &observation->array, error));
    observation->is_filled = true;
    observation->is_replayed = !tensor || is_mask;
    return PRT_OK;
}

prt_status prt_observe_step(prt_frame *frame, const prt_step *step)
{
    if (step->kind != PRT_STEP_KERNEL && step->kind != PRT_STEP_VIEW)
        return PRT_OK;
    for (prt_observation *observation = prt_context_of(frame)->observations; observation;
         observation = observation->next) {
        const prt_value_id value = source_of(observation);
        const prt_tensor *output = NULL;

        if (observation->graph != frame->graph || !computes(step->node, value))
            continue;
        for (size_t i = 0; i < step->node->output_count; i++)
            if (step->node->outputs[i] == value)
                output = step->call.outputs[i];
        if (output || !prt_frame_value(frame, value))
            PRT_TRY(fill(frame, observation, output, step));
    }
    return PRT_OK;
}

prt_status prt_observe_frame(prt_frame *frame)
{
    for (prt_observation *observation = prt_context_of(frame)->observations; observation;
         observation = observation->next) {
        const prt_tensor *tensor =
            observation->graph == frame->graph ? prt_frame_value(frame, source_of(observation)) : NULL;

        /* No step makes a known value, nor an input, which is a version without a segment. */
        if (tensor && (tensor->constness != PRT_DATA || !prt_version_of(tensor)->segment))
            PRT_TRY(fill(frame, observation, tensor, NULL));
    }
    return PRT_OK;
}
