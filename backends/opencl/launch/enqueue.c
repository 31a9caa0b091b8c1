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

/* Moves the address of a launch's tensor into a view, which is made again only if the tensor has moved. */
static prt_status enter_view(prt_step *step, const prt_cl_launch *launch, size_t index, prt_cl_address *at)
{
    prt_cl_session *session = step->session;
    const prt_cl_slot *slot = &launch->slots[index];
    const bool is_in_arena =
        slot->place == PRT_CL_INPUT || slot->place == PRT_CL_OUTPUT || slot->place == PRT_CL_WORKSPACE;

    if (at->buffer == session->fault || !(slot->is_image || (launch->has_sub_buffers && is_in_arena)))
        return PRT_OK;

    const prt_cl_extent extent = prt_cl_extent_of(step, slot);
    const size_t size = prt_type_size(slot->stored);
    const prt_cl_region region = {.buffer = at->buffer,
                                  .offset = (at->offset - extent.before) * size,
                                  .bytes = extent.count * size,
                                  .pixel_type = slot->is_image ? slot->stored : PRT_UNDEFINED};
    prt_cl_view *view = &launch->kernel->views[index];

    if (!prt_cl_view_shows(view, &region)) {
        prt_cl_leave_batch(session, launch->kernel);
        launch->kernel->view_count = PRT_MAX(launch->kernel->view_count, index + 1);
        PRT_TRY(prt_cl_make_view(session->device, &region, view, step->call.error));
    }
    *at = (prt_cl_address){slot->is_image ? view->image : view->sub_buffer, extent.before};
    return PRT_OK;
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
        PRT_TRY(enter_view(step, launch, i, &dispatch.addresses[i]));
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
