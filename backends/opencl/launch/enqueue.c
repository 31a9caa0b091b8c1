/* Enqueues a step's launches. */
#include "backends/opencl/launch/range.h"

typedef struct address {
    cl_mem buffer;
    cl_uint offset;
} address;

static address locate(const prt_step *step, const prt_cl_slot *slot)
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
        return (address){step->workspace->buffer,
                         step->workspace->offset / (int64_t)prt_type_size(slot->stored) + slot->offset};
    case PRT_CL_BUFFER:
        return (address){slot->buffer, slot->offset};
    case PRT_CL_FAULT:
        return (address){session->fault, slot->offset};
    case PRT_CL_NOWHERE:
        break;
    }
    /* An empty tensor has no buffer either. Some drivers refuse a null one. */
    if (tensor == NULL || tensor->buffer == NULL)
        return (address){session->fault, 0};
    return (address){tensor->buffer, tensor->offset + slot->offset};
}

static prt_status set_args(prt_step *step, const prt_cl_launch *launch, cl_uint items)
{
    prt_cl_session *session = step->session;
    const prt_cl_api *api = &session->device->api;
    prt_error *error = step->call.error;
    cl_uint position = 0;

    PRT_TRY(PRT_CL_CALL(api, error, clSetKernelArg, launch->kernel, position++, sizeof items, &items));
    PRT_TRY(PRT_CL_CALL(api, error, clSetKernelArg, launch->kernel, position++, launch->args_size, &launch->args));
    for (size_t i = 0; i < launch->slot_count; i++) {
        const address at = locate(step, &launch->slots[i]);

        PRT_ASSERT(launch->slots[i].alignment == 0 || at.offset % launch->slots[i].alignment == 0);
        PRT_TRY(PRT_CL_CALL(api, error, clSetKernelArg, launch->kernel, position++, sizeof(cl_mem), &at.buffer));
        PRT_TRY(PRT_CL_CALL(api, error, clSetKernelArg, launch->kernel, position++, sizeof at.offset, &at.offset));
        session->may_fault |= launch->slots[i].place == PRT_CL_FAULT;
    }
    return PRT_OK;
}

prt_status prt_cl_enqueue(prt_step *step, const prt_cl_launch *launch)
{
    prt_cl_session *session = step->session;
    const prt_cl_device *device = session->device;

    if (launch->items == 0)
        return PRT_OK;

    const prt_cl_range range = prt_cl_range_of(device, launch);

    PRT_TRY(set_args(step, launch, range.items));
    PRT_TRY(PRT_CL_CALL(&device->api, step->call.error, clEnqueueNDRangeKernel, session->queue, launch->kernel,
                        range.rank, NULL, range.global, range.local, 0, NULL, NULL));
    if (++session->unflushed < device->profile.flush_interval)
        return PRT_OK;
    session->unflushed = 0;
    return PRT_CL_CALL(&device->api, step->call.error, clFlush, session->queue);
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
    const prt_cl_session *session = step->session;

    PRT_TRY(prt_cl_run(step));
    return PRT_CL_CALL(&session->device->api, step->call.error, clFinish, session->queue);
}

prt_status prt_cl_read_count(prt_step *step, prt_cl_slot slot, size_t *count)
{
    const address at = locate(step, &slot);
    cl_uint value = 0;

    PRT_ASSERT(prt_type_size(slot.stored) == sizeof value);
    PRT_TRY(prt_step_download(step, at.buffer, at.offset * sizeof value, sizeof value, &value));
    *count = value;
    return PRT_OK;
}
