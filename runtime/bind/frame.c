/* Making and destroying a frame, and its inputs and values. */
#include "runtime/bind/frame.h"

#include <string.h>

/* A default that the graph holds as a constant stays unconnected. */
static void connect_inputs(prt_frame *frame)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        prt_value_version *version = &frame->inputs[i].version;

        version->variation = NULL;
        if (!frame->graph->values[version->value].constant)
            frame->values[version->value] = version;
    }
}

static void begin_inputs(prt_frame *frame)
{
    const prt_graph *graph = frame->graph;
    const size_t port_count = graph->input_count + graph->default_count;

    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        prt_frame_input *input = &frame->inputs[i];
        const prt_value_id value = i < port_count ? graph->inputs[i] : graph->captures[i - port_count].value;

        input->memory.allocator = prt_frame_allocator(frame);
        input->version = (prt_value_version){.value = value, .has_dynamic_shape = true, .is_borrowed = true};
    }
    connect_inputs(frame);
}

prt_status prt_frame_create(prt_instance *instance, prt_frame *parent, const prt_graph *graph, prt_frame **frame)
{
    const prt_allocator *allocator = &instance->plan->options.allocator;
    prt_frame *made = prt_allocate(allocator, 1, sizeof *made);

    PRT_ASSERT(graph->cache); /* it is a planned graph, not the model's */
    if (!made)
        return prt_out_of_memory(&instance->error);
    *made = (prt_frame){.instance = instance, .parent = parent, .graph = graph};
    made->memory.allocator = made->result_memory.allocator = made->scratch.allocator = allocator;
    made->trial_memory.allocator = allocator;
    made->environment = (prt_environment){.options = &instance->plan->options,
                                          .scratch = &made->scratch,
                                          .threads = &instance->threads,
                                          .graph = graph,
                                          .hooks = instance->hooks};
    made->values = prt_region_allocate(&made->memory, graph->value_count, sizeof *made->values);
    made->nodes = prt_region_allocate(&made->memory, graph->id_count, sizeof *made->nodes);
    made->inputs = prt_region_allocate(&made->memory, prt_frame_input_count(made), sizeof *made->inputs);
    made->outputs = prt_region_allocate(&made->memory, graph->output_count, sizeof *made->outputs);
    made->results = prt_region_allocate(&made->memory, graph->output_count, sizeof *made->results);
    if (!made->values || !made->nodes || !made->inputs || !made->outputs || !made->results) {
        prt_region_release(&made->memory);
        prt_release(allocator, made);
        return prt_out_of_memory(&instance->error);
    }
    begin_inputs(made);
    *frame = made;
    return PRT_OK;
}

void prt_node_state_release_kernel(prt_frame *frame, size_t id)
{
    prt_node_state *node = &frame->nodes[id];

    if (node->kernel && node->kernel->release) {
        const prt_open_backend *open = &frame->instance->plan->backends[node->backend];
        prt_step step = {.call = {.node = frame->graph->cache->nodes[id].node},
                         .allocator = prt_frame_allocator(frame),
                         .shared = open->shared,
                         .session = frame->instance->sessions[node->backend],
                         .backend = open->backend,
                         .kernel = node->kernel,
                         .packing_key = node->packing_key,
                         .packed = node->packed,
                         .state = node->state};

        node->kernel->release(&step);
    }
    node->kernel = NULL;
}

/* Frees what the next run can make again. The bodies are left to the caller. */
static void release_bindings(prt_frame *frame)
{
    prt_frame_unbind(frame, 0);
    for (size_t i = 0; i < frame->segment_count; i++) {
        prt_arena_release(&frame->segments[i]->host);
        prt_arena_release(&frame->segments[i]->device);
        prt_arena_release(&frame->segments[i]->uploads);
        prt_region_release(&frame->segments[i]->memory);
        prt_region_release(&frame->segments[i]->resize_memory);
    }
    for (size_t id = 0; id < frame->graph->id_count; id++) {
        prt_node_state *node = &frame->nodes[id];

        prt_node_state_release_kernel(frame, id);
        prt_release(prt_frame_allocator(frame), node->state);
        node->state = NULL;
        node->state_capacity = 0;
    }
    prt_region_release(&frame->scratch);
    prt_region_release(&frame->trial_memory);
    prt_region_release(&frame->result_memory);
}

void prt_frame_visit_bodies(prt_frame *frame, void (*visit)(prt_frame *body))
{
    for (size_t id = 0; id < frame->graph->id_count; id++)
        for (size_t i = 0; i < prt_body_frame_count(frame, id); i++)
            if (frame->nodes[id].bodies[i])
                visit(frame->nodes[id].bodies[i]);
}

void prt_frame_destroy(prt_frame *frame)
{
    if (!frame)
        return;

    const prt_allocator *allocator = prt_frame_allocator(frame);
    release_bindings(frame);
    prt_frame_visit_bodies(frame, prt_frame_destroy);
    for (size_t i = 0; i < prt_frame_input_count(frame); i++)
        prt_region_release(&frame->inputs[i].memory);
    prt_release(allocator, frame->segments);
    prt_region_release(&frame->memory);
    prt_release(allocator, frame);
}

/* Moves a copied input into memory of its own size. If there is none to be had, it stays where it is. */
static void trim_input(prt_frame_input *input)
{
    prt_region fitted = {.allocator = input->memory.allocator};
    prt_tensor copy;

    if (input->is_set && input->is_copy) {
        if (prt_tensor_clone(&input->version.tensor, &fitted, &copy, NULL) != PRT_OK) {
            prt_region_release(&fitted);
            return;
        }
        input->version.tensor = copy;
    }
    prt_region_release(&input->memory);
    input->memory = fitted;
}

void prt_frame_trim(prt_frame *frame)
{
    release_bindings(frame);
    prt_frame_visit_bodies(frame, prt_frame_trim);
    for (size_t i = 0; i < prt_frame_input_count(frame) && !frame->parent; i++)
        trim_input(&frame->inputs[i]);
}

prt_status prt_frame_copy_input(prt_frame *frame, size_t index, const prt_tensor *value)
{
    prt_frame_input *input = &frame->inputs[index];

    PRT_ASSERT(index < prt_frame_input_count(frame));
    input->is_set = false;
    prt_region_reset(&input->memory);
    PRT_TRY(prt_tensor_clone(value, &input->memory, &input->version.tensor, &frame->instance->error));
    input->is_set = input->is_copy = true;
    return PRT_OK;
}

void prt_frame_borrow_input(prt_frame *frame, size_t index, const prt_tensor *value)
{
    prt_frame_input *input = &frame->inputs[index];

    PRT_ASSERT(index < prt_frame_input_count(frame));
    input->version.tensor = *value;
    input->version.tensor.constness = PRT_DATA;
    input->is_set = true;
    input->is_copy = false;
    input->version.allocation = NULL;
}

const prt_tensor *prt_original_version(const prt_frame *frame, prt_value_id value)
{
    PRT_ASSERT(value < frame->graph->value_count);

    const prt_value_version *version = frame->values[value];
    if (!version)
        return frame->graph->values[value].constant;
    while (prt_older_version(version))
        version = version->older;
    return &version->tensor;
}

prt_state *prt_state_of_input(const prt_frame *frame, prt_value_id value)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++)
        if (frame->inputs[i].version.value == value)
            return frame->inputs[i].state;
    return NULL;
}

void prt_frame_forget_versions(prt_frame *frame)
{
    memset(frame->values, 0, frame->graph->value_count * sizeof *frame->values);
    connect_inputs(frame);
    for (size_t i = 0; i < frame->bound_count; i++)
        frame->segments[i]->contents.versions = NULL;
}
