/* A frame's life, its inputs, and keeping its segments bound. */
#include "runtime/bind/frame.h"

#include <string.h>

static size_t count_inputs(const prt_graph *graph)
{
    return graph->input_count + graph->default_count + graph->capture_count;
}

/* A default that the graph holds as a constant stays unconnected. */
static void connect_inputs(prt_frame *frame)
{
    for (size_t i = 0; i < count_inputs(frame->graph); i++) {
        prt_value_version *version = &frame->inputs[i].version;

        if (!frame->graph->values[version->value].constant)
            frame->values[version->value] = version;
    }
}

static void begin_inputs(prt_frame *frame)
{
    const prt_graph *graph = frame->graph;
    const size_t port_count = graph->input_count + graph->default_count;

    for (size_t i = 0; i < count_inputs(graph); i++) {
        prt_frame_input *input = &frame->inputs[i];
        const prt_value_id value = i < port_count ? graph->inputs[i] : graph->captures[i - port_count].value;

        input->memory.allocator = prt_frame_allocator(frame);
        input->version = (prt_value_version){.value = value, .has_dynamic_shape = true, .is_borrowed = true};
    }
    connect_inputs(frame);
}

prt_status prt_frame_create(prt_context *context, prt_frame *parent, const prt_graph *graph, prt_frame **frame)
{
    const prt_allocator *allocator = &context->plan->options.allocator;
    prt_frame *made = prt_allocate(allocator, 1, sizeof *made);

    if (!made)
        return prt_out_of_memory(&context->error);
    *made = (prt_frame){.context = context, .parent = parent, .graph = graph};
    made->memory.allocator = made->result_memory.allocator = made->scratch.allocator = allocator;
    made->environment = (prt_environment){
        .options = &context->plan->options, .scratch = &made->scratch, .threads = &context->threads, .frame = made};
    made->values = prt_region_allocate(&made->memory, graph->value_count, sizeof *made->values);
    made->nodes = prt_region_allocate(&made->memory, graph->id_count, sizeof *made->nodes);
    made->inputs = prt_region_allocate(&made->memory, count_inputs(graph), sizeof *made->inputs);
    made->outputs = prt_region_allocate(&made->memory, graph->output_count, sizeof *made->outputs);
    made->results = prt_region_allocate(&made->memory, graph->output_count, sizeof *made->results);
    if (!made->values || !made->nodes || !made->inputs || !made->outputs || !made->results) {
        prt_region_release(&made->memory);
        prt_release(allocator, made);
        return prt_out_of_memory(&context->error);
    }
    for (size_t id = 0; id < graph->id_count; id++)
        made->nodes[id].run_memory.allocator = allocator;
    begin_inputs(made);
    *frame = made;
    return PRT_OK;
}

void prt_node_state_release_kernel(prt_frame *frame, size_t id)
{
    prt_node_state *node = &frame->nodes[id];

    if (node->kernel && node->kernel->release) {
        const prt_open_backend *open = &frame->context->plan->backends[node->backend];
        prt_step step = {.call = {.node = frame->graph->cache->nodes[id].node},
                         .allocator = prt_frame_allocator(frame),
                         .shared = open->shared,
                         .session = frame->context->sessions[node->backend],
                         .backend = open->backend,
                         .kernel = node->kernel,
                         .packing_key = node->packing_key,
                         .packed = node->packed,
                         .state = node->state};

        node->kernel->release(&step);
    }
    node->kernel = NULL;
}

static void release_node(prt_frame *frame, size_t id)
{
    const prt_node *node = frame->graph->cache->nodes[id].node;
    prt_node_state *state = &frame->nodes[id];

    prt_node_state_release_kernel(frame, id);
    prt_release(prt_frame_allocator(frame), state->state);
    prt_region_release(&state->run_memory);
    for (size_t i = 0; state->bodies && i < node->body_count; i++)
        prt_frame_destroy(state->bodies[i]);
    for (size_t i = 0; state->device_outputs && i < node->output_count; i++)
        prt_page_release(frame->context->plan, true, &state->device_outputs[i]);
}

void prt_frame_destroy(prt_frame *frame)
{
    if (!frame)
        return;

    const prt_allocator *allocator = prt_frame_allocator(frame);
    prt_frame_unbind(frame, 0);
    for (size_t i = 0; i < frame->segment_count; i++) {
        prt_arena_release(&frame->segments[i]->host);
        prt_arena_release(&frame->segments[i]->device);
        prt_region_release(&frame->segments[i]->memory);
    }
    for (size_t id = 0; id < frame->graph->id_count; id++)
        release_node(frame, id);
    for (size_t i = 0; i < count_inputs(frame->graph); i++)
        prt_region_release(&frame->inputs[i].memory);
    prt_release(allocator, frame->segments);
    prt_region_release(&frame->scratch);
    prt_region_release(&frame->result_memory);
    prt_region_release(&frame->memory);
    prt_release(allocator, frame);
}

prt_status prt_frame_copy_input(prt_frame *frame, size_t index, const prt_tensor *value)
{
    prt_frame_input *input = &frame->inputs[index];

    input->is_set = false;
    prt_region_reset(&input->memory);
    PRT_TRY(prt_tensor_clone(value, &input->memory, &input->version.tensor, &frame->context->error));
    input->is_set = true;
    return PRT_OK;
}

void prt_frame_borrow_input(prt_frame *frame, size_t index, const prt_tensor *value)
{
    prt_frame_input *input = &frame->inputs[index];

    input->version.tensor = *value;
    input->version.tensor.constness = PRT_DATA;
    input->is_set = true;
}

void prt_segment_roll_back(prt_frame *frame, prt_segment *segment, const prt_segment_contents *earlier)
{
    for (prt_bound_step *bound = segment->contents.last_reorder; bound != earlier->last_reorder;
         bound = bound->previous_reorder)
        if (bound->step.kernel->release)
            bound->step.kernel->release(&bound->step);
    for (prt_value_version *version = segment->contents.versions; version != earlier->versions;
         version = version->earlier)
        frame->values[version->value] = version->older;
    *(earlier->last_step ? &earlier->last_step->next : &segment->first_step) = NULL;
    segment->contents = *earlier;
}

/* Far quicker, with cold caches, than following the versions back one by one. */
static void forget_all_versions(prt_frame *frame)
{
    memset(frame->values, 0, frame->graph->value_count * sizeof *frame->values);
    connect_inputs(frame);
    for (size_t i = 0; i < frame->bound_count; i++)
        frame->segments[i]->contents.versions = NULL;
}

void prt_frame_unbind(prt_frame *frame, size_t first)
{
    if (first == 0)
        forget_all_versions(frame);
    while (frame->bound_count > first) {
        prt_segment *segment = frame->segments[--frame->bound_count];

        prt_segment_roll_back(frame, segment, &(prt_segment_contents){0});
        prt_region_reset(&segment->memory);
        segment->watches = NULL;
        segment->is_last = false;
        for (size_t i = 0; i < frame->graph->output_count; i++)
            frame->outputs[i].writer = NULL;
    }
}

void prt_frame_unbind_all(prt_frame *frame)
{
    prt_frame_unbind(frame, 0);
    for (size_t id = 0; id < frame->graph->id_count; id++)
        for (size_t i = 0; frame->nodes[id].bodies && i < frame->graph->cache->nodes[id].node->body_count; i++)
            if (frame->nodes[id].bodies[i])
                prt_frame_unbind_all(frame->nodes[id].bodies[i]);
}

static bool watch_holds(const prt_shape_guard *watch)
{
    const prt_tensor *now = watch->tensor;

    return now->kind == watch->kind && now->type == watch->type && now->item_count == watch->item_count &&
           prt_shape_equal(&now->shape, &watch->shape) &&
           (!watch->elements ||
            (now->type != PRT_STRING && memcmp(now->data, watch->elements, prt_tensor_bytes(now)) == 0));
}

static bool is_still_bound(const prt_segment *segment)
{
    for (const prt_shape_guard *watch = segment->watches; watch; watch = watch->next)
        if (!watch_holds(watch))
            return false;
    return true;
}

static prt_status add_segment(prt_frame *frame)
{
    const prt_plan *plan = frame->context->plan;
    prt_segment *segment = prt_region_allocate(&frame->memory, 1, sizeof *segment);

    if (!segment || !prt_reserve(&plan->options.allocator, &frame->segments, &frame->segment_capacity,
                                 frame->segment_count + 1, sizeof *frame->segments))
        return prt_out_of_memory(&frame->context->error);
    segment->memory.allocator = &plan->options.allocator;
    segment->host = (prt_arena){.plan = plan};
    segment->device = (prt_arena){.plan = plan, .on_device = true};
    frame->segments[frame->segment_count++] = segment;
    return PRT_OK;
}

static prt_status upload_known_values(prt_context *context, const prt_segment *segment)
{
    const prt_device_memory *memory = context->plan->device->backend->memory;

    for (const prt_allocation *block = segment->contents.blocks; block; block = block->earlier)
        if (block->contents)
            PRT_TRY(memory->upload(prt_device_session(context), block->contents, block->tensor->buffer, block->offset,
                                   prt_tensor_bytes(block->tensor), &context->error));
    return PRT_OK;
}

/* The main graph's segments take their parts of the application's arena one after the other. */
static prt_status give_memory(prt_frame *frame, prt_segment *segment, size_t supplied_start)
{
    prt_context *context = frame->context;
    prt_allocation *blocks = segment->contents.blocks;
    char *supplied = frame->parent ? NULL : context->supplied_arena;

    prt_region_reset(&frame->scratch);
    PRT_TRY(prt_arena_lay_out(&segment->host, blocks, &frame->scratch, &context->error));
    segment->supplied_end = supplied_start + segment->host.bytes;
    if (context->is_measuring)
        return PRT_OK;
    if (supplied && segment->supplied_end + PRT_SLACK > context->supplied_bytes)
        return prt_fail(&context->error, PRT_OUT_OF_MEMORY, "the arena has %zu bytes, but at least %zu are needed",
                        context->supplied_bytes, segment->supplied_end + PRT_SLACK);
    PRT_TRY(prt_arena_commit(&segment->host, blocks, supplied ? supplied + supplied_start : NULL, &context->error));
    if (!context->plan->device)
        return PRT_OK;
    PRT_TRY(prt_arena_lay_out(&segment->device, blocks, &frame->scratch, &context->error));
    PRT_TRY(prt_arena_commit(&segment->device, blocks, NULL, &context->error));
    return upload_known_values(context, segment);
}

prt_status prt_frame_bind(prt_frame *frame, size_t index)
{
    if (index < frame->bound_count && is_still_bound(frame->segments[index]))
        return PRT_OK;
    prt_frame_unbind(frame, index);
    if (index == frame->segment_count)
        PRT_TRY(add_segment(frame));

    const prt_segment *previous = index > 0 ? frame->segments[index - 1] : NULL;
    frame->bound_count++;

    prt_status status = prt_bind_segment(frame, frame->segments[index], previous ? previous->end : 0);
    if (status == PRT_OK)
        status = give_memory(frame, frame->segments[index], previous ? previous->supplied_end : 0);
    if (status != PRT_OK)
        prt_frame_unbind(frame, index);
    return status;
}

size_t prt_frame_arena_bytes(const prt_frame *frame)
{
    size_t bytes = 0;

    for (size_t i = 0; i < frame->bound_count; i++)
        bytes += frame->segments[i]->host.bytes + frame->segments[i]->device.bytes;
    for (size_t id = 0; id < frame->graph->id_count; id++)
        for (size_t i = 0; frame->nodes[id].bodies && i < frame->graph->cache->nodes[id].node->body_count; i++)
            bytes += frame->nodes[id].bodies[i] ? prt_frame_arena_bytes(frame->nodes[id].bodies[i]) : 0;
    return bytes;
}
