/* What a backend's kernel may ask about its step. */
#include "runtime/interface/backend.h"

static prt_status make_weights(prt_call *call, uint32_t left_lazy, prt_region *region)
{
    const prt_tensor **given = call->inputs;
    const size_t count = call->input_count + call->node->extra_count;

    for (size_t i = 0; i < count; i++) {
        if (!given[i] || !given[i]->lazy || (i < 32 && (left_lazy & PRT_INPUT(i))))
            continue;
        if (call->inputs == given)
            call->inputs = prt_region_copy(region, given, count, sizeof *given);

        prt_tensor *made = call->inputs ? prt_region_allocate(region, 1, sizeof *made) : NULL;
        if (!made)
            return prt_out_of_memory(call->error);
        PRT_TRY(prt_tensor_clone(given[i], region, made, call->error));
        made->constness = PRT_CONSTANT;
        call->inputs[i] = made;
    }
    return PRT_OK;
}

prt_status prt_with_weights(prt_step *step, prt_status (*use)(prt_step *step, void *data), void *data)
{
    const prt_tensor **given = step->call.inputs;
    prt_region region = {.allocator = step->allocator};
    prt_status status = make_weights(&step->call, step->compact_inputs, &region);

    if (status == PRT_OK)
        status = use(step, data);
    step->call.inputs = given;
    prt_region_release(&region);
    return status;
}

prt_status prt_step_download(prt_step *step, void *buffer, size_t offset, size_t bytes, void *target)
{
    PRT_ASSERT(step->backend->memory && bytes > 0);

    const prt_status status =
        step->backend->memory->download(step->session, buffer, offset, bytes, target, step->call.error);
    step->error_names_node = status == PRT_INVALID_INPUT;
    return status;
}
