/* The scheduler: binds each segment if need be, and walks its steps. */
#include <string.h>

#include "runtime/base/os.h"
#include "runtime/bind/frame.h"

void prt_context_start_clock(prt_context *context)
{
    context->is_cancelled = false;
    context->trips = 0;
    if (context->allowed_seconds > 0)
        context->deadline = prt_os_seconds() + context->allowed_seconds;
}

prt_status prt_context_check_stop(prt_context *context)
{
    if (atomic_load_explicit(&context->is_cancelled, memory_order_relaxed))
        return prt_fail(&context->error, PRT_CANCELLED, "the run was cancelled");
    if (context->allowed_seconds > 0 && prt_os_seconds() > context->deadline)
        return prt_fail(&context->error, PRT_CANCELLED, "the run passed its deadline of %g s",
                        context->allowed_seconds);
    return PRT_OK;
}

static void point_views(const prt_bound_step *bound)
{
    const prt_call *call = &bound->step.call;
    const prt_tensor *input = call->inputs[0];

    for (size_t i = 0; i < call->output_count; i++) {
        prt_tensor *output = call->outputs[i];

        if (output && input->on_device) {
            output->buffer = input->buffer;
            output->offset = input->offset + bound->view_offsets[i];
        } else if (output) {
            output->data = (char *)input->data + bound->view_offsets[i] * (int64_t)prt_type_size(input->stored);
        }
    }
}

static prt_status transfer(const prt_step *step)
{
    const prt_tensor *source = step->call.inputs[0], *target = step->call.outputs[0];
    const size_t size = prt_type_size(source->stored), bytes = prt_tensor_bytes(source);
    const prt_device_memory *memory = step->backend->memory;

    if (step->kind == PRT_STEP_UPLOAD)
        return memory->upload(step->session, source->data, target->buffer, (size_t)target->offset * size, bytes,
                              step->call.error);
    return memory->download(step->session, source->buffer, (size_t)source->offset * size, bytes, target->data,
                            step->call.error);
}

static prt_status run_kernel(prt_frame *frame, prt_bound_step *bound)
{
    prt_step *step = &bound->step;
    const prt_call *call = &step->call;

    /* Tables that a kernel asks for now must not pile up in the segment. */
    frame->environment.bind_memory = &frame->scratch;
    frame->environment.run_memory = bound->owner ? &bound->owner->run_memory : &frame->scratch;
    prt_region_reset(&frame->scratch);
    prt_region_reset(frame->environment.run_memory);

    const prt_status status = step->kernel->run(step);
    for (size_t i = 0; i < call->output_count && call->deferred; i++)
        if (call->outputs[i])
            call->outputs[i]->constness = PRT_DATA;

    /* A device's fault names its own node, which may have run earlier. */
    const bool is_named = step->backend->memory && status == PRT_INVALID_INPUT &&
                          strncmp(call->error->message, "node \"", strlen("node \"")) == 0;
    if (status != PRT_OK && step->node && !is_named)
        prt_error_at_node(call->error, step->node);
    return status;
}

static prt_status run_step(prt_frame *frame, prt_bound_step *bound)
{
    if (bound->step.kernel)
        return run_kernel(frame, bound);
    if (bound->step.kind != PRT_STEP_VIEW)
        return transfer(&bound->step);
    point_views(bound);
    return PRT_OK;
}

static prt_status run_observed_step(prt_frame *frame, prt_bound_step *bound)
{
    prt_context *context = frame->context;
    const prt_observer *observer = &context->observer;
    const prt_device_memory *memory = bound->step.backend->memory;

    if (observer->before)
        PRT_TRY(observer->before(observer->data, frame, &bound->step));
    PRT_TRY(run_step(frame, bound));
    if (observer->wait_for_device && memory)
        PRT_TRY(memory->finish(bound->step.session, &context->error));
    if (observer->after)
        PRT_TRY(observer->after(observer->data, frame, &bound->step));
    return prt_observe_step(frame, &bound->step);
}

static prt_status run_segment(prt_frame *frame, const prt_segment *segment)
{
    prt_context *context = frame->context;
    const bool is_observed = context->observer.before || context->observer.after || context->observations;

    for (size_t i = 0; i < frame->graph->output_count && segment->is_last; i++)
        if (frame->outputs[i].writer)
            frame->outputs[i].writer->data = frame->outputs[i].buffer;
    for (prt_bound_step *bound = segment->first_step; bound; bound = bound->next) {
        PRT_TRY(prt_context_check_stop(context));
        PRT_TRY(is_observed ? run_observed_step(frame, bound) : run_step(frame, bound));
    }
    return PRT_OK;
}

static prt_status copy_to_buffer(prt_frame *frame, size_t index, const prt_tensor *value)
{
    prt_frame_output *output = &frame->outputs[index];
    const char *name = frame->graph->output_ports[index].name;
    const size_t bytes = prt_tensor_bytes(value);

    if (value->kind != PRT_TENSOR || value->type == PRT_STRING)
        return prt_fail(&frame->context->error, PRT_INVALID_ARGUMENT,
                        "output \"%s\" is bound to a buffer, but is no tensor of numbers", name);
    if (bytes > output->capacity)
        return prt_fail(&frame->context->error, PRT_INVALID_ARGUMENT,
                        "output \"%s\" takes %zu bytes, but its buffer has %zu", name, bytes, output->capacity);
    if (output->device_buffer && bytes > 0)
        PRT_TRY(frame->context->plan->device->backend->memory->copy(
            prt_device_session(frame->context), value->buffer, (size_t)value->offset * prt_type_size(value->type),
            bytes, output->device_buffer, &frame->context->error));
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
           (source->block && source->block->is_external);
}

static prt_status publish_results(prt_frame *frame)
{
    prt_region_reset(&frame->result_memory);
    for (size_t i = 0; i < frame->graph->output_count; i++) {
        prt_frame_output *output = &frame->outputs[i];
        const prt_tensor *value = output->source ? &output->source->tensor : output->constant;

        frame->results[i] = &output->copy;
        if (output->buffer || output->device_buffer)
            PRT_TRY(copy_to_buffer(frame, i, value));
        else if (output->source && needs_copy(output->source))
            PRT_TRY(prt_tensor_clone(value, &frame->result_memory, &output->copy, &frame->context->error));
        else
            frame->results[i] = value;
    }
    return PRT_OK;
}

prt_status prt_frame_run(prt_frame *frame)
{
    for (size_t i = 0; i == 0 || !frame->segments[i - 1]->is_last; i++) {
        PRT_TRY(prt_frame_bind(frame, i));
        PRT_TRY(run_segment(frame, frame->segments[i]));
    }
    PRT_TRY(prt_observe_frame(frame));
    return publish_results(frame);
}
