/* The requests of a running step that need its frame: deferred outputs, and bodies. */
#include "runtime/bind/frame.h"

/* In a frame, every call is the first member of a bound step. */
static prt_bound_step *bound_step_of(prt_call *call)
{
    return call->environment->frame ? (prt_bound_step *)call : NULL;
}

static prt_status give_device_storage(prt_frame *frame, prt_bound_step *bound, size_t index)
{
    const prt_call *call = &bound->step.call;
    const prt_type stored = bound->output_wants[index].stored;
    prt_node_state *owner = bound->owner;
    prt_tensor *output = call->outputs[index];

    if (!owner->device_outputs)
        owner->device_outputs = prt_region_allocate(&frame->memory, call->output_count, sizeof *owner->device_outputs);
    if (!owner->device_outputs)
        return prt_out_of_memory(call->error);
    output->on_device = true;
    output->stored = stored == PRT_UNDEFINED ? output->type : stored;
    PRT_TRY(prt_page_reserve(frame->context->plan, true, &owner->device_outputs[index], prt_tensor_bytes(output),
                             call->error));
    output->buffer = owner->device_outputs[index].memory;
    return PRT_OK;
}

/* The limit is on a count, so the output is compared with the one that the most selections would give. */
static prt_status check_selections(prt_call *call, const prt_shape *shape)
{
    const prt_options *options = call->environment->options;
    const uint64_t most = prt_options_get_limit(options, PRT_LIMIT_SELECTIONS);

    if (most >= SIZE_MAX || !call->node->op->describe_largest)
        return PRT_OK;
    PRT_TRY(call->node->op->describe_largest(call, (size_t)most));
    for (size_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] > call->outputs[0]->shape.dims[axis])
            return prt_check_limit(options, PRT_LIMIT_SELECTIONS, "it selects", (uint64_t)shape->dims[axis],
                                   call->error);
    return PRT_OK;
}

prt_status prt_make_output(prt_call *call, size_t index, prt_type type, const prt_shape *shape)
{
    prt_bound_step *bound = bound_step_of(call);
    prt_tensor *output = prt_output(call, index);

    if (!output)
        return PRT_OK;
    if (index == 0)
        PRT_TRY(check_selections(call, shape));
    PRT_TRY(prt_set_output(call, index, type, shape));
    if (bound && bound->step.backend->memory)
        return give_device_storage(call->environment->frame, bound, index);
    output->data = prt_region_buffer(call->environment->run_memory, prt_tensor_bytes(output));
    return output->data ? PRT_OK : prt_out_of_memory(call->error);
}

uint32_t prt_count_draw(prt_call *call)
{
    prt_bound_step *bound = bound_step_of(call);

    if (!bound)
        return 0;
    const uint32_t fixed = call->environment->options->fixed_draw;
    return fixed ? fixed - 1 + (uint32_t)call->environment->frame->context->trips : bound->owner->draws++;
}

static prt_status find_body(prt_call *call, size_t body, prt_frame **child)
{
    prt_frame *frame = call->environment->frame;

    if (!frame)
        return prt_fail(call->error, PRT_UNSUPPORTED, "a body can run only in a context");

    prt_node_state *owner = bound_step_of(call)->owner;
    if (!owner->bodies)
        owner->bodies = prt_region_allocate(&frame->memory, call->node->body_count, sizeof *owner->bodies);
    if (!owner->bodies)
        return prt_out_of_memory(call->error);
    if (!owner->bodies[body])
        PRT_TRY(prt_frame_create(frame->context, frame, &call->node->bodies[body], &owner->bodies[body]));
    *child = owner->bodies[body];
    return PRT_OK;
}

prt_status prt_run_body(prt_call *call, size_t body, const prt_tensor *const *inputs, const prt_tensor *const **outputs)
{
    const prt_graph *graph = &call->node->bodies[body];
    prt_frame *child = NULL;

    PRT_TRY(find_body(call, body, &child));
    PRT_TRY(prt_context_check_stop(child->context));
    PRT_TRY(prt_check_limit(call->environment->options, PRT_LIMIT_LOOP_TRIPS, "the run has made",
                            ++child->context->trips, call->error));
    for (size_t i = 0; i < graph->input_count; i++)
        PRT_TRY(prt_frame_copy_input(child, i, inputs[i]));
    for (size_t i = 0; i < graph->capture_count; i++)
        prt_frame_borrow_input(child, graph->input_count + i, call->inputs[graph->captures[i].input]);
    PRT_TRY(prt_frame_run(child));
    *outputs = child->results;
    return PRT_OK;
}
