/* Enqueues a step's launches. */
#include "backends/opencl/device/batch.h"
#include "backends/opencl/launch/range.h"

static prt_cl_address locate(const prt_step *step, const prt_cl_slot *slot)
{
    const prt_cl_session *session = step->session;
    const prt_tensor *tensor = NULL;

    switch (slot->place) {
    case PRT_CL_INPUT:
        tensor = step->call.inputs[slot->index];
        break;
    case PRT_CL_OUTPUT:
        tensor = step->call.outputs[slot->index];
        break;
    case PRT_CL_WORKSPACE:
        return (prt_cl_address){step->workspace->buffer,
                                step->workspace->offset / (int64_t)prt_type_size(slot->stored) + slot->offset};
    case PRT_CL_BUFFER:
        return (prt_cl_address){slot->buffer, slot->offset};
    case PRT_CL_FAULT:
        return (prt_cl_address){session->fault, slot->offset};
    case PRT_CL_NOWHERE:
        break;
    }
    /* An empty tensor has no buffer either. Some drivers refuse a null one. */
    if (tensor == NULL || tensor->buffer == NULL)
        return (prt_cl_address){session->fault, 0};
    return (prt_cl_address){tensor->buffer, tensor->offset + slot->offset};
}

prt_status prt_cl_enqueue(prt_step *step, const prt_cl_launch *launch)
{
    prt_cl_session *session = step->session;
    const prt_cl_program *program = launch->kernel->program;

    if (launch->items == 0)
        return PRT_OK;

    /* The driver may have refused this program's work-groups since the step was bound. */
    const size_t group_size = PRT_MIN(launch->group_size, (size_t)program->max_group_size);

    if (group_size == 0 || (launch->is_group_fixed && group_size < launch->group_size))
        return prt_cl_report_refusal(session->device, program, step->call.error);

    prt_cl_dispatch dispatch = {.range = prt_cl_range_of(session->device, launch, group_size),
                                .is_group_fixed = launch->is_group_fixed,
                                .args = &launch->args,
                                .args_size = launch->args_size,
                                .address_count = launch->slot_count};

    for (size_t i = 0; i < launch->slot_count; i++) {
        const prt_cl_slot *slot = &launch->slots[i];

        dispatch.addresses[i] = locate(step, slot);
        PRT_ASSERT(slot->alignment == 0 || dispatch.addresses[i].offset % slot->alignment == 0);
        session->may_fault |= slot->place == PRT_CL_FAULT;
    }
    return prt_cl_dispatch_kernel(session, launch->kernel, &dispatch, step->call.error);
}

prt_status prt_cl_run(prt_step *step)
{
    const prt_cl_state *state = PRT_STATE(step, prt_cl_state);

    for (size_t i = 0; i < state->launch_count; i++)
        PRT_TRY(prt_cl_enqueue(step, prt_cl_launch_at(step, i)));
    return PRT_OK;
}

prt_status prt_cl_run_and_wait(prt_step *step)
{
    prt_cl_session *session = step->session;

    PRT_TRY(prt_cl_run(step));
    PRT_TRY(prt_cl_submit(session, step->call.error));
    return PRT_CL_CALL(&session->device->api, step->call.error, clFinish, session->queue);
}

prt_status prt_cl_read_count(prt_step *step, prt_cl_slot slot, size_t *count)
{
    const prt_cl_address at = locate(step, &slot);
    cl_uint value = 0;

    PRT_ASSERT(prt_type_size(slot.stored) == sizeof value);
    PRT_TRY(prt_step_download(step, at.buffer, at.offset * sizeof value, sizeof value, &value));
    *count = value;
    return PRT_OK;
}
