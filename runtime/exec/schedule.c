/* The scheduler: binds each of a frame's segments if need be, and runs its steps one after the other. */
#include "runtime/exec/context.h"

#include "runtime/base/float_mode.h"

static bool has_storage(const prt_tensor *tensor)
{
    if (tensor->kind != PRT_TENSOR || prt_tensor_count(tensor) == 0)
        return true;
    return tensor->on_device ? tensor->buffer != NULL : tensor->data != NULL;
}

static bool outputs_have_storage(const prt_call *call)
{
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i] && !has_storage(call->outputs[i]))
            return false;
    return true;
}

/* `offset` is in elements. The base may have another address in each run. */
static void point_into(prt_tensor *tensor, const prt_tensor *base, int64_t offset)
{
    if (base->on_device) {
        tensor->buffer = base->buffer;
        tensor->offset = base->offset + offset;
    } else {
        tensor->data = (char *)base->data + offset * (int64_t)prt_type_size(base->stored);
    }
}

/* Gives their addresses to the outputs that have no allocation of their own. */
static void point_outputs(const prt_bound_step *bound)
{
    const prt_call *call = &bound->step.call;

    if (bound->is_aliased) {
        const prt_value_version *output = (prt_value_version *)call->outputs[0];

        point_into(call->outputs[0], output->allocation->tensor, output->offset);
    }
    for (size_t i = 0; bound->outputs_in_state >> i != 0; i++)
        if (bound->outputs_in_state & PRT_INPUT(i))
            point_into(call->outputs[i], prt_version_of(call->outputs[i])->allocation->tensor, 0);
    for (size_t i = 0; bound->view_offsets && i < call->output_count; i++)
        if (call->outputs[i])
            point_into(call->outputs[i], call->inputs[0], bound->view_offsets[i]);
}

static prt_status transfer(const prt_step *step)
{
    const prt_tensor *source = step->call.inputs[0], *target = step->call.outputs[0];
    const size_t size = prt_type_size(source->stored), bytes = prt_tensor_bytes(source);
    const prt_device_memory *memory = step->backend->memory;

    PRT_ASSERT(step->kind == PRT_STEP_UPLOAD || step->kind == PRT_STEP_DOWNLOAD);
    PRT_ASSERT(target->on_device == (step->kind == PRT_STEP_UPLOAD) && source->on_device != target->on_device);
    PRT_ASSERT(bytes > 0 && bytes == prt_tensor_bytes(target) && has_storage(source) && has_storage(target));
    if (step->kind == PRT_STEP_UPLOAD)
        return memory->upload(step->session, source->data, target->buffer, (size_t)target->offset * size, bytes,
                              step->call.error);
    return memory->download(step->session, source->buffer, (size_t)source->offset * size, bytes, target->data,
                            step->call.error);
}

/* One subnormal weight is multiplied again for every pixel, and costs x86 over a hundred cycles each time. */
static prt_status call_kernel(prt_step *step)
{
    if (!step->backend->flushes_subnormals || !prt_sums_products(step->call.node->op->family) ||
        step->call.environment->options->keep_subnormals)
        return step->kernel->run(step);

    const prt_float_mode mode = prt_get_float_mode();
    prt_set_float_mode(mode | PRT_FLUSH_SUBNORMALS);
    const prt_status status = step->kernel->run(step);
    prt_set_float_mode(mode);
    return status;
}

static prt_status run_kernel(prt_frame *frame, prt_bound_step *bound)
{
    prt_step *step = &bound->step;
    const prt_call *call = &step->call;

    /* Tables that a kernel asks for now must not pile up in the segment. */
    frame->environment.bind_memory = &frame->scratch;
    frame->environment.run_memory = bound->lease ? &bound->lease->run_memory : &frame->scratch;
    prt_region_reset(&frame->scratch);
    step->error_names_node = false;

    const prt_status status = call_kernel(step);
    PRT_ASSERT(status != PRT_OK || outputs_have_storage(call));
    if (call->node->body_count > 0)
        prt_give_back_body_inputs(frame, call->node->id);

    /* Without a lease, no output points into what the bodies made. */
    if (call->node->body_count > 0 && !bound->lease)
        prt_give_back_bodies(frame, call->node->id);

    /* A kernel may have filled a deferred output in from a constant, but it is data all the same. */
    for (size_t i = 0; i < call->output_count && call->deferred; i++)
        if (call->outputs[i])
            call->outputs[i]->constness = PRT_DATA;

    /* A device's fault names its own node, which may have run earlier. */
    if (status != PRT_OK && step->node && !step->error_names_node)
        prt_error_at_node(call->error, step->node);
    return status;
}

static prt_status run_step(prt_frame *frame, prt_bound_step *bound)
{
    point_outputs(bound);
    if (bound->step.kernel)
        return run_kernel(frame, bound);
    return bound->step.kind == PRT_STEP_VIEW ? PRT_OK : transfer(&bound->step);
}

static prt_status run_observed_step(prt_frame *frame, prt_bound_step *bound)
{
    prt_context *context = prt_context_of(frame);
    const prt_observer *observer = &context->observer;
    const prt_device_memory *memory = bound->step.backend->memory;

    if (observer->before)
        PRT_TRY(observer->before(observer->data, frame, &bound->step));
    PRT_TRY(run_step(frame, bound));
    if (observer->wait_for_device && memory)
        PRT_TRY(memory->finish(bound->step.session, &context->instance.error));
    if (observer->after)
        PRT_TRY(observer->after(observer->data, frame, &bound->step));
    return prt_observe_step(frame, &bound->step);
}

static size_t count_elements(prt_tensor *const *tensors, size_t count)
{
    size_t elements = 0;

    for (size_t i = 0; i < count; i++)
        if (tensors[i] && tensors[i]->kind == PRT_TENSOR)
            elements += prt_tensor_count(tensors[i]);
    return elements;
}

/* What is queued cannot be taken back, so the host stays at most two batches of steps ahead of the device. A batch is
 * measured in elements, so that it holds many small steps or one large one. A run that does not wait is not paced. */
static prt_status pace_device(prt_context *context, const prt_step *step)
{
    enum { BATCH_ELEMENTS = 2 * 1024 * 1024 };
    const prt_call *call = &step->call;

    if (!step->backend->memory || !step->kernel || context->end_event)
        return PRT_OK;
    context->unpaced_elements += count_elements((prt_tensor *const *)call->inputs, call->input_count) +
                                 count_elements(call->outputs, call->output_count);
    if (context->unpaced_elements < BATCH_ELEMENTS)
        return PRT_OK;
    context->unpaced_elements = 0;
    return step->backend->memory->pace(step->session, call->error);
}

enum { PREFETCHED_STEPS = 2 };

/* Weights push a step's own records out of the caches between runs, and small steps would mostly wait for those. Asks
 * for what a step that was prefetched before points to, and for the step after it, which it returns. */
PRT_PREFETCHING const prt_bound_step *prefetch_after(const prt_bound_step *bound)
{
    if (!bound || !bound->next)
        return NULL;

    const prt_call *call = &bound->step.call;
    prt_prefetch(bound->next, sizeof *bound);
    prt_prefetch(call->inputs, 1);
    prt_prefetch(call->outputs, 1);
    prt_prefetch(bound->first_output, sizeof(prt_tensor));
    prt_prefetch(call->node, sizeof *call->node);
    prt_prefetch(bound->step.kernel ? call->geometry : bound->view_offsets, 1);
    prt_prefetch(bound->step.state, 1);
    return bound->next;
}

static prt_status run_segment(prt_frame *frame, const prt_segment *segment)
{
    prt_context *context = prt_context_of(frame);
    const bool is_observed = context->observer.before || context->observer.after || context->observations;

    PRT_ASSERT(!frame->instance->is_measuring);

    /* The application may have swapped an output's buffer since the segment was bound. */
    for (size_t i = 0; i < frame->graph->output_count && segment->is_last; i++)
        if (frame->outputs[i].writer)
            frame->outputs[i].writer->data = frame->outputs[i].buffer;

    const prt_bound_step *ahead = segment->first_step;
    for (size_t i = 0; i < PREFETCHED_STEPS; i++)
        ahead = prefetch_after(ahead);
    for (prt_bound_step *bound = segment->first_step; bound; bound = bound->next) {
        ahead = prefetch_after(ahead);
        PRT_TRY(prt_cancellation_check(&frame->instance->cancellation, &frame->instance->error));

        prt_status status = is_observed ? run_observed_step(frame, bound) : run_step(frame, bound);
        if (status == PRT_OK)
            status = pace_device(context, &bound->step);
        context->instance.must_start_over |= status == PRT_UNSUPPORTED && bound->step.backend->memory;
        PRT_TRY(status);
    }
    return PRT_OK;
}

static prt_status borrow_and_run(prt_frame *frame, prt_segment *segment)
{
    PRT_TRY(prt_segment_borrow(frame, segment));
    PRT_TRY(run_segment(frame, segment));
    if (!segment->is_last)
        return PRT_OK;
    PRT_TRY(prt_observe_frame(frame));
    return prt_frame_publish_results(frame);
}

prt_status prt_frame_run(prt_frame *frame)
{
    prt_frame_give_back(frame);
    for (size_t i = 0;; i++) {
        PRT_TRY(prt_frame_bind(frame, i));

        const prt_status status = borrow_and_run(frame, frame->segments[i]);
        prt_segment_give_back(frame, frame->segments[i]);
        if (status != PRT_OK || frame->segments[i]->is_last)
            return status;
    }
}
