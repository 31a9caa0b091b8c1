/* The public functions that make, run and stop a context. */
#include "runtime/exec/context.h"

#include "runtime/base/float_mode.h"
#include "runtime/bind/state/demand.h"
#include "runtime/exec/state/states.h"

prt_status prt_context_report(prt_context *context, prt_status status, prt_error *error)
{
    if (status == PRT_OK)
        return PRT_OK;

    prt_instance *instance = &context->instance;
    status = prt_quota_explain(&instance->plan->quota, status, &instance->error);
    instance->error.status = status;
    if (error)
        *error = instance->error;
    prt_error_prefix(error, "%s", instance->plan->model->label);
    return status;
}

static prt_status start(prt_context *context)
{
    prt_instance *instance = &context->instance;
    prt_plan *plan = instance->plan;

    context->array_memory.allocator = context->rescued_results.allocator = &plan->options.allocator;
    context->state_copies.allocator = &plan->options.allocator;
    prt_heap_begin(&context->host_heap, plan, false);
    prt_heap_begin(&context->device_heap, plan, true);
    prt_heap_begin(&context->supplied_heap, plan, false);
    PRT_TRY(prt_threads_start(&instance->threads, &plan->options, &instance->error));
    for (size_t i = 0; i < plan->backend_count; i++) {
        const prt_open_backend *open = &plan->backends[i];

        if (open->backend->begin_session)
            PRT_TRY(open->backend->begin_session(open->shared, &instance->sessions[i], &instance->error));
        instance->session_count++;
    }
    PRT_TRY(prt_frame_create(instance, NULL, &plan->graph, &context->frame));
    return PRT_BUILDS_TFLITE && !plan->options.forgets_variables ? prt_context_tie_variables(context) : PRT_OK;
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
    made->instance.plan = shared;
    made->instance.hooks = &prt_context_hooks;

    /* The workers inherit the rounding mode. */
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

static void release_run_memory(prt_context *context)
{
    prt_heap_release(&context->host_heap);
    prt_heap_release(&context->device_heap);
    prt_heap_release(&context->supplied_heap);
    prt_region_release(&context->rescued_results);
    prt_region_release(&context->array_memory);
    prt_region_release(&context->state_copies);
    context->output_arrays = NULL;
}

void prt_context_destroy(prt_context *context)
{
    if (!context)
        return;

    prt_plan *plan = context->instance.plan;
    void (*release_plan)(prt_plan *) = context->release_plan;

    prt_context_clear_observations(context);
    if (prt_has_states(&context->instance)) {
        prt_frame_unbind_all(context->frame);
        prt_context_drop_states(context, NULL);
    }
    prt_frame_destroy(context->frame);
    release_run_memory(context);
    for (size_t i = 0; i < context->instance.session_count; i++)
        if (plan->backends[i].backend->end_session)
            plan->backends[i].backend->end_session(context->instance.sessions[i]);
    prt_threads_stop(&context->instance.threads);
    prt_release(&plan->options.allocator, context);
    if (release_plan)
        release_plan(plan);
}

const prt_model *prt_context_model(const prt_context *context)
{
    return context ? context->instance.plan->model : NULL;
}

prt_status prt_measure_device_buffer(const prt_context *context, void *buffer, size_t *bytes, prt_error *error)
{
    const prt_open_backend *device = context->instance.plan->device;

    if (!device || !context->instance.plan->options.opencl_queue)
        return prt_fail(error, PRT_INVALID_ARGUMENT,
                        "a device buffer needs the gpu backend and prt_options_set_opencl_queue");
    return device->backend->memory->measure(device->shared, buffer, bytes, error);
}

/* Waits for the queued work, even after a failure, whose message then stays. Or, for a run that does not wait, makes
 * the event that tells its end. */
static prt_status end_device_work(prt_context *context, prt_status status)
{
    prt_instance *instance = &context->instance;
    const prt_device_memory *device = prt_instance_device(instance);

    if (status != PRT_OK) {
        device->finish(prt_device_session(instance), NULL);
        return status;
    }
    if (context->end_event)
        return device->mark(prt_device_session(instance), context->end_event, &instance->error);
    PRT_TRY(device->finish(prt_device_session(instance), &instance->error));

    /* The last steps were queued before they ran, so no check has yet seen the time that they took. */
    return prt_cancellation_check(&instance->cancellation, &instance->error);
}

static prt_status check_driver(prt_context *context, prt_error *error)
{
    prt_instance *instance = &context->instance;

    if (!instance->plan->device)
        return PRT_OK;
    return prt_context_report(context, prt_instance_device(instance)->check_driver(&instance->error), error);
}

static prt_status follow_ports(prt_context *context)
{
    if (prt_has_states(&context->instance))
        PRT_TRY(prt_begin_states(context));
    PRT_TRY(prt_context_check_inputs(context));
    PRT_TRY(prt_context_follow_defaults(context));
    if (!context->has_new_demands)
        return PRT_OK;
    prt_frame_unbind_all(context->frame);
    PRT_TRY(prt_frame_follow_demand(context->frame));
    context->has_new_demands = false;
    return PRT_OK;
}

/* A router holds for one set of input shapes, and not even a body's steps may stay as another has bound them. */
static prt_status follow_tuning(prt_context *context)
{
    prt_instance *instance = &context->instance;
    prt_tuner *tuner = instance->plan->tuner;
    const prt_router *router = NULL;

    PRT_TRY(tuner->find_router(tuner, context->frame, &router));
    if (router != instance->router)
        prt_frame_unbind_all(context->frame);
    instance->router = router;
    return PRT_OK;
}

static prt_status attempt(prt_context *context, prt_status (*work)(prt_context *))
{
    prt_instance *instance = &context->instance;

    context->attempt++;
    context->trips = 0;
    context->unpaced_elements = 0;
    if (context->must_rebind || instance->must_start_over)
        prt_frame_unbind_all(context->frame);
    context->must_rebind = instance->must_start_over = false;
    prt_context_begin_lending(context);

    prt_status status = follow_ports(context);
    if (PRT_BUILDS_TUNING && status == PRT_OK && instance->plan->tuner)
        status = follow_tuning(context);
    if (status == PRT_OK)
        status = work(context);
    status = prt_context_end_lending(context, status);
    if (instance->plan->device)
        status = end_device_work(context, status);
    if (!prt_has_states(instance))
        return status;
    prt_end_states(context, status == PRT_OK);
    return prt_explain_by_states(context, status);
}

/* Does `work` as one run: under the deadline, and leaving the threads and the device idle.
 *
 * A step that the device refuses is bound another way, or on another backend. It may have run in part, and the steps
 * before it have reused the memory of what they read, so only the inputs are left to go on from: the run starts over.
 * A backend never offers again what was refused, so the limit on attempts is only a safeguard. */
static prt_status do_run(prt_context *context, prt_status (*work)(prt_context *), prt_error *error)
{
    enum { MAX_RESTARTS = 1024 };

    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");
    context->output_arrays = NULL;
    PRT_TRY(check_driver(context, error));
    prt_region_release(&context->state_copies);
    prt_cancellation_begin(&context->instance.cancellation);
    context->first_attempt_of_run = context->attempt + 1;

    prt_rounding rounding;
    prt_round_to_nearest(&rounding);
    prt_threads_begin_run(&context->instance.threads);

    prt_status status = attempt(context, work);
    while (context->instance.must_start_over && context->attempt - context->first_attempt_of_run < MAX_RESTARTS)
        status = attempt(context, work);
    prt_threads_end_run(&context->instance.threads);
    prt_restore_rounding(&rounding);
    if (status != PRT_OK)
        context->output_arrays = NULL;
    return prt_context_report(context, status, error);
}

/* Does all that running a segment does, but for its steps. */
static prt_status rehearse_segment(prt_frame *frame, size_t index)
{
    PRT_TRY(prt_frame_bind(frame, index));

    const prt_status status = prt_segment_borrow(frame, frame->segments[index]);
    prt_segment_give_back(frame, frame->segments[index]);
    return status;
}

static prt_status bind_first_segment(prt_context *context)
{
    return rehearse_segment(context->frame, 0);
}

prt_status prt_context_prepare(prt_context *context, prt_error *error)
{
    return do_run(context, bind_first_segment, error);
}

static prt_status run_and_describe_outputs(prt_context *context)
{
    const prt_frame *frame = context->frame;

    prt_reset_observations(context);
    PRT_TRY(prt_context_check_buffers(context));
    PRT_TRY(prt_frame_run(context->frame));
    prt_region_reset(&context->array_memory);
    context->output_arrays = prt_region_allocate(&context->array_memory, frame->graph->output_count, sizeof(prt_array));
    if (!context->output_arrays)
        return prt_out_of_memory(&context->instance.error);
    for (size_t i = 0; i < frame->graph->output_count; i++)
        PRT_TRY(prt_array_of(frame->results[i], &context->array_memory, &context->output_arrays[i],
                             &context->instance.error));
    return PRT_OK;
}

prt_status prt_context_run(prt_context *context, prt_error *error)
{
    return do_run(context, run_and_describe_outputs, error);
}

prt_status prt_context_enqueue(prt_context *context, void **event, prt_error *error)
{
    if (!context || !event || !context->instance.plan->device)
        return prt_fail(error, PRT_INVALID_ARGUMENT,
                        "prt_context_enqueue needs a context on a device, and a place for the event");
    *event = NULL;
    context->end_event = event;

    const prt_status status = do_run(context, run_and_describe_outputs, error);
    context->end_event = NULL;
    return status;
}

prt_status prt_context_wait(prt_context *context, prt_error *error)
{
    if (!context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the context is NULL");

    prt_instance *instance = &context->instance;
    if (!instance->plan->device)
        return PRT_OK;
    PRT_TRY(check_driver(context, error));

    const prt_status status = prt_instance_device(instance)->finish(prt_device_session(instance), &instance->error);
    return prt_context_report(context, status, error);
}

void prt_context_cancel(prt_context *context)
{
    if (context)
        context->instance.cancellation.is_requested = true;
}

void prt_context_set_deadline(prt_context *context, double seconds)
{
    if (context)
        context->instance.cancellation.allowed_seconds = seconds;
}

size_t prt_context_arena_bytes(const prt_context *context)
{
    if (!context)
        return 0;
    return context->host_heap.arena.bytes + context->device_heap.arena.bytes + context->supplied_heap.arena.bytes;
}

void prt_context_trim(prt_context *context)
{
    if (!context)
        return;
    prt_frame_trim(context->frame);
    prt_trim_observations(context);
    release_run_memory(context);
    if (context->instance.plan->quota.source.release == prt_libc_release)
        prt_os_return_freed_memory();
}

static prt_status bind_every_segment(prt_context *context)
{
    prt_frame *frame = context->frame;

    prt_frame_unbind(frame, 0);
    for (size_t i = 0;; i++) {
        PRT_TRY(rehearse_segment(frame, i));
        if (frame->segments[i]->is_last)
            return PRT_OK;
    }
}

prt_status prt_context_measure_arena(prt_context *context, size_t *bytes, prt_error *error)
{
    if (!context || !bytes)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_measure_arena needs a context and a place for bytes");

    prt_heap *heap = &context->supplied_heap;
    const size_t supplied_bytes = heap->fixed_bytes;

    context->instance.is_measuring = heap->is_fixed = true;
    heap->fixed_bytes = SIZE_MAX;

    const prt_status status = do_run(context, bind_every_segment, error);
    context->instance.is_measuring = false;
    heap->is_fixed = heap->fixed_memory != NULL;
    heap->fixed_bytes = supplied_bytes;
    *bytes = status == PRT_OK ? heap->arena.bytes + PRT_SLACK : 0;
    prt_frame_unbind(context->frame, 0);
    return status;
}

prt_status prt_context_set_arena(prt_context *context, void *memory, size_t bytes, prt_error *error)
{
    if (!context || (uintptr_t)memory % PRT_ALIGNMENT != 0)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_context_set_arena needs a context and memory aligned to %d",
                        PRT_ALIGNMENT);
    if (memory && context->instance.plan->options.separate_buffers)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "a plan with separate buffers has no arena");

    release_run_memory(context);
    context->supplied_heap.is_fixed = memory != NULL;
    context->supplied_heap.fixed_memory = memory;
    context->supplied_heap.fixed_bytes = memory ? bytes : 0;
    return PRT_OK;
}
