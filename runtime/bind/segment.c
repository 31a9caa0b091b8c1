/* Adding versions, blocks, steps and watches to the segment that is being bound. */
#include <string.h>

#include "runtime/bind/binder.h"

void *prt_segment_allocate(prt_binder *binder, size_t count, size_t size)
{
    return prt_region_allocate(&binder->segment->memory, count, size);
}

void prt_add_version(prt_binder *binder, prt_value_version *version, prt_value_id value)
{
    version->value = value;
    version->segment = binder->segment;
    version->older = binder->frame->values[value];
    version->earlier = binder->segment->contents.versions;
    binder->frame->values[value] = binder->segment->contents.versions = version;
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
    prt_allocation *block = prt_segment_allocate(binder, 1, sizeof *block);

    if (!block)
        return NULL;
    block->tensor = tensor;
    block->first = block->last = contents->step_count;
    block->earlier = contents->blocks;
    return contents->blocks = block;
}

void prt_add_step(prt_binder *binder, prt_bound_step *bound)
{
    prt_segment_contents *contents = &binder->segment->contents;
    const prt_call *call = &bound->step.call;

    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++) {
        const prt_value_version *version = call->inputs[i] ? prt_version_of(call->inputs[i]) : NULL;

        if (version && version->block)
            version->block->last = PRT_MAX(version->block->last, contents->step_count);
    }
    *(contents->last_step ? &contents->last_step->next : &binder->segment->first_step) = bound;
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
    const uint64_t bind = binder->frame->context->bind_count;

    if (!with_elements && (!version || !version->has_dynamic_shape || version->watched_in == bind))
        return PRT_OK;

    prt_shape_guard *watch =
        prt_segment_allocate(binder, 1, sizeof *watch + (with_elements ? prt_tensor_bytes(tensor) : 0));
    if (!watch)
        return prt_out_of_memory(binder->error);
    *watch = (prt_shape_guard){
        tensor, tensor->kind, tensor->type, tensor->shape, tensor->item_count, NULL, binder->segment->watches};
    if (with_elements)
        watch->elements = memcpy(watch + 1, tensor->data, prt_tensor_bytes(tensor));
    binder->segment->watches = watch;
    version->watched_in = bind;
    return PRT_OK;
}
