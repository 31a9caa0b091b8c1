/* The requests of a running step that need its frame: storage for deferred outputs, random draws, and bodies. */
#include "runtime/bind/state/demand.h"
#include "runtime/bind/state/in_place.h"
#include "runtime/exec/context.h"

/* A call that reaches a hook is that of a bound step, and its environment is that of the step's frame. */
static prt_bound_step *bound_step_of(prt_call *call)
{
    return (prt_bound_step *)prt_step_of(call);
}

static prt_status give_device_storage(prt_call *call, size_t index)
{
    prt_frame *frame = prt_frame_of(call);
    const prt_bound_step *bound = bound_step_of(call);
    const prt_type stored = bound->output_requests[index].stored;
    prt_heap_block *block = &bound->lease->blocks[index];
    prt_tensor *output = call->outputs[index];

    PRT_ASSERT(call->deferred && index < bound->lease->block_count);
    output->on_device = true;
    output->stored = stored == PRT_UNDEFINED ? output->type : stored;
    PRT_TRY(prt_heap_take(&prt_context_of(frame)->device_heap, prt_tensor_bytes(output), block, call->error));
    prt_set_address(output, block->memory, block->start);
    return PRT_OK;
}

/* A deferred output of the last segment has no reader but the application, so it may be made in that one's buffer. */
static void *find_bound_buffer(prt_call *call, size_t index)
{
    const prt_frame *frame = prt_frame_of(call);
    const prt_tensor *tensor = call->outputs[index];
    const prt_segment *segment = prt_version_of(tensor)->segment;
    void *buffer = NULL;

    if (frame->parent || !segment || !segment->is_last || tensor->type == PRT_STRING)
        return NULL;
    for (size_t i = 0; i < frame->graph->output_count; i++) {
        const prt_frame_output *output = &frame->outputs[i];

        if (output->tensor != tensor)
            continue;
        if (!output->buffer || prt_tensor_bytes(tensor) > output->capacity)
            return NULL;
        buffer = output->buffer;
    }
    return (uintptr_t)buffer % prt_type_size(tensor->type) == 0 ? buffer : NULL;
}

/* With `fixed_draw`, each trip of a loop still gets numbers of its own. A run that starts over draws the same again. */
static uint32_t count_draw(prt_call *call)
{
    const uint32_t fixed = call->environment->options->fixed_draw;
    const prt_context *context = prt_context_of(prt_frame_of(call));
    prt_node_state *owner = bound_step_of(call)->owner;

    if (fixed)
        return fixed - 1 + (uint32_t)context->trips;
    if (owner->last_drawing_attempt < context->first_attempt_of_run)
        owner->draws_before_run = owner->draws;
    else if (owner->last_drawing_attempt != context->attempt)
        owner->draws = owner->draws_before_run;
    owner->last_drawing_attempt = context->attempt;
    return owner->draws++;
}

/* The values that enter and leave a body are copied within the heap. */
static prt_status create_body(prt_frame *parent, const prt_node *node, const prt_graph *graph, prt_frame **body)
{
    const prt_allocator *heap = &prt_context_of(parent)->host_heap.allocator;

    PRT_TRY(prt_frame_create(parent->instance, parent, graph, body));
    (*body)->result_memory.allocator = heap;
    for (size_t i = 0; i < graph->input_count; i++)
        (*body)->inputs[i].memory.allocator = heap;

    const prt_status status = PRT_BUILDS_STATE ? prt_body_follow_demand(*body, node) : PRT_OK;
    if (status != PRT_OK) {
        prt_frame_destroy(*body);
        *body = NULL;
    }
    return status;
}

/* The frame of a body is made when it first runs. */
static prt_status find_body(prt_call *call, size_t body, prt_frame **child)
{
    prt_frame *frame = prt_frame_of(call);
    prt_node_state *owner = bound_step_of(call)->owner;

    if (!owner->bodies)
        owner->bodies = prt_region_allocate(&frame->memory, call->node->body_count, sizeof *owner->bodies);
    if (!owner->bodies)
        return prt_out_of_memory(call->error);
    if (!owner->bodies[body])
        PRT_TRY(create_body(frame, call->node, &call->node->bodies[body], &owner->bodies[body]));
    *child = owner->bodies[body];
    return PRT_OK;
}

/* A body uses the scratch memory of the frame around it, unless the kernel that runs it holds some of that. */
static prt_status run_with_outer_scratch(prt_frame *body)
{
    const prt_region own = body->scratch;

    if (body->parent->scratch.current)
        return prt_frame_run(body);
    body->scratch = body->parent->scratch;

    const prt_status status = prt_frame_run(body);
    prt_region_reset(&body->scratch);
    body->parent->scratch = body->scratch;
    body->scratch = own;
    return status;
}

static prt_status run_body(prt_call *call, size_t body, const prt_tensor *const *inputs,
                           const prt_tensor *const **outputs)
{
    const prt_graph *graph = &call->node->bodies[body];
    prt_frame *child = NULL;

    PRT_TRY(find_body(call, body, &child));
    PRT_TRY(prt_cancellation_check(&child->instance->cancellation, &child->instance->error));
    PRT_TRY(prt_check_limit(call->environment->options, PRT_LIMIT_LOOP_TRIPS, "the run has made",
                            ++prt_context_of(child)->trips, call->error));
    for (size_t i = 0; i < graph->input_count; i++)
        PRT_TRY(prt_frame_copy_input(child, i, inputs[i]));
    for (size_t i = 0; i < graph->capture_count; i++) {
        if (PRT_BUILDS_STATE && child->inputs[graph->input_count + i].state)
            prt_frame_show_state(child, graph->input_count + i);
        else
            prt_frame_borrow_input(child, graph->input_count + i, call->inputs[graph->captures[i].input]);
    }
    PRT_TRY(run_with_outer_scratch(child));
    *outputs = child->results;
    return PRT_OK;
}

const prt_step_hooks prt_context_hooks = {.give_device_storage = give_device_storage,
                                          .find_bound_buffer = find_bound_buffer,
                                          .count_draw = count_draw,
                                          .run_body = run_body};
