/* Adding versions, allocations, steps and shape guards to the segment that is being bound, and taking them back. */
#include <string.h>

#include "runtime/bind/binder.h"

void *prt_segment_allocate(prt_binder *binder, size_t count, size_t size)
{
    return prt_region_allocate(&binder->segment->memory, count, size);
}

void prt_add_version(prt_binder *binder, prt_value_version *version, prt_value_id value)
{
    PRT_ASSERT(value < binder->frame->graph->value_count && !version->segment);
    version->value = value;
    version->segment = binder->segment;
    version->older = binder->frame->values[value];
    version->previous_in_segment = binder->segment->contents.versions;
    binder->frame->values[value] = binder->segment->contents.versions = version;
    if (version->allocation)
        version->allocation->last_reader =
            PRT_MAX(version->allocation->last_reader, binder->frame->graph->cache->values[value].last_use);
}

void prt_add_outputs(prt_binder *binder, const prt_call *call)
{
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            prt_add_version(binder, (prt_value_version *)call->outputs[i], call->node->outputs[i]);
}

prt_allocation *prt_add_allocation(prt_binder *binder, prt_tensor *tensor)
{
    prt_segment_contents *contents = &binder->segment->contents;
    prt_allocation *allocation = prt_segment_allocate(binder, 1, sizeof *allocation);

    if (!allocation)
        return NULL;
    allocation->tensor = tensor;
    allocation->first = allocation->last = contents->step_count;
    allocation->earlier = contents->allocations;
    return contents->allocations = allocation;
}

void prt_add_step(prt_binder *binder, prt_bound_step *bound)
{
    prt_segment_contents *contents = &binder->segment->contents;
    const prt_call *call = &bound->step.call;

    PRT_ASSERT(bound->step.backend && !bound->next);
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++) {
        const prt_value_version *version = call->inputs[i] ? prt_version_of(call->inputs[i]) : NULL;

        if (version && version->allocation)
            version->allocation->last = PRT_MAX(version->allocation->last, contents->step_count);
    }
    if (bound->is_aliased) {
        prt_allocation *written = prt_version_of(call->outputs[0])->allocation;

        written->last = PRT_MAX(written->last, contents->step_count);
    }
    bound->first_output = call->outputs[0];
    bound->position = binder->position;
    if (contents->last_step)
        contents->last_step->next = bound;
    else
        binder->segment->first_step = bound;
    if (bound->step.kind == PRT_STEP_REORDER) {
        bound->previous_reorder = contents->last_reorder;
        contents->last_reorder = bound;
    }
    contents->last_step = bound;
    contents->step_count++;
}

prt_status prt_add_shape_guard(prt_binder *binder, const prt_tensor *tensor, bool with_elements)
{
    prt_value_version *version = prt_version_of(tensor);
    const uint64_t bind = binder->frame->instance->bind_count;

    if (!with_elements && (!version || !version->has_dynamic_shape || version->guarded_in == bind))
        return PRT_OK;
    PRT_ASSERT(version && (!with_elements || (!tensor->on_device && prt_tensor_is_contiguous(tensor))));

    prt_shape_guard *guard =
        prt_segment_allocate(binder, 1, sizeof *guard + (with_elements ? prt_tensor_bytes(tensor) + PRT_SLACK : 0));
    if (!guard)
        return prt_out_of_memory(binder->error);
    *guard = (prt_shape_guard){.tensor = tensor, .seen = *tensor, .next = binder->segment->guards};
    if (with_elements)
        guard->elements = memcpy(guard + 1, tensor->data, prt_tensor_bytes(tensor));
    binder->segment->guards = guard;
    version->guarded_in = bind;
    return PRT_OK;
}

void prt_segment_roll_back(prt_frame *frame, prt_segment *segment, const prt_segment_contents *earlier)
{
    for (prt_bound_step *bound = segment->contents.last_reorder; bound != earlier->last_reorder;
         bound = bound->previous_reorder)
        if (bound->step.kernel->release)
            bound->step.kernel->release(&bound->step);
    for (prt_value_version *version = segment->contents.versions; version != earlier->versions;
         version = version->previous_in_segment) {
        PRT_ASSERT(frame->values[version->value] == version);
        frame->values[version->value] = version->older;
    }
    if (earlier->last_step)
        earlier->last_step->next = NULL;
    else
        segment->first_step = NULL;
    segment->contents = *earlier;
}
