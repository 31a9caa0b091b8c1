/* The public functions that make, run and stop a context. */
#include "runtime/base/rounding.h"
#include "runtime/bind/frame.h"

prt_status prt_context_report(prt_context *context, prt_status status, prt_error *error)
{
    if (status == PRT_OK)
        return PRT_OK;
    context->error.status = status = prt_quota_explain(&context->plan->quota, status, &context->error);
    if (error)
        *error = context->error;
    prt_error_prefix(error, "%s", context->plan->model->label);
    return status;
}

static prt_status start(prt_context *context)
{
    prt_plan *plan = context->plan;

    context->lent_memory.allocator = &plan->options.allocator;
    PRT_TRY(prt_threads_start(&context->threads, &plan->options, &context->error));
    for (; context->session_count < plan->backend_count; context->session_count++) {
        const prt_open_backend *open = &plan->backends[context->session_count];

        if (open->backend->begin_session)
            PRT_TRY(open->backend->begin_session(open->shared, &context->sessions[context->session_count],
                                                 &context->error));
    }
    return prt_frame_create(context, NULL, &plan->graph, &context->frame);
}

prt_status prt_context_create(const prt_plan *plan, prt_context **context, prt_error *error)
{
    if (context)
        *context = NULL;
    if (!plan || !context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_create needs a plan and a place for the context");

    /* What contexts add to a plan is guarded by its lock. */
    prt_plan *shared = (prt_plan *)plan;
    prt_context *made = prt_allocate(&plan->options.allocator, 1, sizeof *made);
    if (!made)
        return prt_quota_explain(&shared->quota, prt_out_of_memory(error), error);
    made->plan = shared;

    /* The workers inherit the mode. */
    prt_rounding rounding;
    prt_round_to_nearest(&rounding);
    const prt_status status = prt_context_report(made, start(made), error);
    prt_restore_rounding(&rounding);
    if (status == PRT_OK)
        *context = made;
    else
        prt_context_destroy(made);
    return status;
}

void prt_context_destroy(prt_context *context)
{
    if (!context)
        return;

    prt_plan *plan = context->plan;
    void (*release_plan)(prt_plan *) = context->release_plan;

    prt_context_clear_observations(context);
    prt_frame_destroy(context->frame);
    for (size_t i = 0; i < context->session_count; i++)
        if (plan->backends[i].backend->end_session)
            plan->backends[i].backend->end_session(context->sessions[i]);
    prt_threads_stop(&context->threads);
    prt_region_release(&context->lent_memory);
    prt_release(&plan->options.allocator, context);
    if (release_plan)
        release_plan(plan);
}

const prt_model *prt_context_model(const prt_context *context)
{
    return context ? context->plan->model : NULL;
}

prt_status prt_context_check_inputs(prt_context *context)
{
    const prt_graph *graph = context->frame->graph;

    for (size_t i = 0; i < graph->input_count; i++) {
        if (context->frame->inputs[i].is_set)
            continue;
        if (!graph->input_ports[i].is_optional)
            return prt_fail(&context->error, PRT_INVALID_INPUT, "input \"%s\" has not been set",
                            graph->input_ports[i].name);
        prt_frame_borrow_input(context->frame, i, &(prt_tensor){.kind = PRT_NONE, .type = graph->input_ports[i].type});
    }
    return PRT_OK;
}

/* Does `work` as one run: under the deadline, and leaving the threads asleep and the device idle. */
static prt_status perform(prt_context *context, prt_status (*work)(prt_context *), prt_error *error)
{
    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");
    context->lent_outputs = NULL;
    prt_context_start_clock(context);
    if (context->must_rebind)
        prt_frame_unbind_all(context->frame);
    context->must_rebind = false;

    prt_rounding rounding;
    prt_round_to_nearest(&rounding);

    prt_status status = prt_context_check_inputs(context);
    if (status == PRT_OK)
        status = prt_context_follow_defaults(context);
    if (status == PRT_OK)
        status = work(context);
    if (context->wanted_event && status == PRT_OK) {
        status = context->plan->device->backend->memory->mark(prt_device_session(context), context->wanted_event,
                                                              &context->error);
    } else if (context->plan->device) {
        const prt_status finished = context->plan->device->backend->memory->finish(
            prt_device_session(context), status == PRT_OK ? &context->error : NULL);

        status = status == PRT_OK ? finished : status;
    }
    prt_threads_rest(&context->threads);
    prt_restore_rounding(&rounding);
    if (status != PRT_OK)
        context->lent_outputs = NULL;
    return prt_context_report(context, status, error);
}

static prt_status bind_first_segment(prt_context *context)
{
    return prt_frame_bind(context->frame, 0);
}

prt_status prt_context_prepare(prt_context *context, prt_error *error)
{
    return perform(context, bind_first_segment, error);
}

static prt_status run_and_lend(prt_context *context)
{
    const prt_frame *frame = context->frame;

    for (prt_observation *observation = context->observations; observation; observation = observation->next)
        observation->is_filled = false;
    PRT_TRY(prt_context_check_buffers(context));
    PRT_TRY(prt_frame_run(context->frame));
    prt_region_reset(&context->lent_memory);
    context->lent_outputs = prt_region_allocate(&context->lent_memory, frame->graph->output_count, sizeof(prt_array));
    if (!context->lent_outputs)
        return prt_out_of_memory(&context->error);
    for (size_t i = 0; i < frame->graph->output_count; i++)
        PRT_TRY(prt_lend(frame->results[i], &context->lent_memory, &context->lent_outputs[i], &context->error));
    return PRT_OK;
}

prt_status prt_context_run(prt_context *context, prt_error *error)
{
    return perform(context, run_and_lend, error);
}

prt_status prt_context_enqueue(prt_context *context, void **event, prt_error *error)
{
    if (!context || !event || !context->plan->device)
        return prt_fail(error, PRT_INVALID_ARGUMENT,
                        "prt_context_enqueue needs a context on a device, and a place for the event");
    *event = NULL;
    context->wanted_event = event;

    const prt_status status = perform(context, run_and_lend, error);
    context->wanted_event = NULL;
    return status;
}

prt_status prt_context_wait(prt_context *context, prt_error *error)
{
    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");

    const prt_open_backend *device = context->plan->device;
    return prt_context_report(
        context, device ? device->backend->memory->finish(prt_device_session(context), &context->error) : PRT_OK,
        error);
}

void prt_context_cancel(prt_context *context)
{
    if (context)
        context->is_cancelled = true;
}

void prt_context_set_deadline(prt_context *context, double seconds)
{
    if (context)
        context->allowed_seconds = seconds;
}

size_t prt_context_arena_bytes(const prt_context *context)
{
    return context ? prt_frame_arena_bytes(context->frame) : 0;
}

static prt_status bind_every_segment(prt_context *context)
{
    prt_frame *frame = context->frame;

    prt_frame_unbind(frame, 0);
    for (size_t i = 0; i == 0 || !frame->segments[i - 1]->is_last; i++)
        PRT_TRY(prt_frame_bind(frame, i));
    return PRT_OK;
}

prt_status prt_context_measure_arena(prt_context *context, size_t *bytes, prt_error *error)
{
    if (!context || !bytes)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_measure_arena needs a context and a place for bytes");

    context->is_measuring = true;
    const prt_status status = perform(context, bind_every_segment, error);
    context->is_measuring = false;

    prt_frame *frame = context->frame;
    *bytes = status == PRT_OK ? frame->segments[frame->bound_count - 1]->supplied_end + PRT_SLACK : 0;
    prt_frame_unbind(frame, 0);
    return status;
}

prt_status prt_context_set_arena(prt_context *context, void *memory, size_t bytes, prt_error *error)
{
    if (!context || (uintptr_t)memory % PRT_ALIGNMENT != 0)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_set_arena needs a context and memory aligned to %d",
                        PRT_ALIGNMENT);
    if (memory && context->plan->options.separate_buffers)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "a plan with separate buffers has no arena");

    prt_frame *frame = context->frame;
    prt_frame_unbind(frame, 0);
    for (size_t i = 0; i < frame->segment_count; i++)
        prt_arena_release(&frame->segments[i]->host);
    context->lent_outputs = NULL;
    context->supplied_arena = memory;
    context->supplied_bytes = bytes;
    return PRT_OK;
}
