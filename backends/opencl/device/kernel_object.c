/* Lends kernel objects to launches, and sets their arguments. */
#include "backends/opencl/device/kernel_object.h"

#include <string.h>

#include "backends/opencl/device/batch.h"

/* The item count and the record come before the tensors. */
enum { ITEMS_PARAMETER, ARGS_PARAMETER, FIRST_TENSOR_PARAMETER };

static prt_status make_handle(const prt_cl_device *device, prt_cl_kernel_object *made, prt_error *error)
{
    cl_int code = CL_SUCCESS;

    made->handle = device->api.clCreateKernel(made->program->handle, made->program->file->name, &code);
    PRT_TRY(prt_cl_check(code, "clCreateKernel", error));

    const prt_status status =
        PRT_CL_CALL(&device->api, error, clGetKernelWorkGroupInfo, made->handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                    sizeof made->max_group_size, &made->max_group_size, NULL);

    if (status != PRT_OK)
        device->api.clReleaseKernel(made->handle);
    return status;
}

static prt_status make_kernel(prt_cl_session *session, prt_cl_program *program, prt_cl_kernel_object **kernel,
                              prt_error *error)
{
    const prt_allocator *allocator = &session->device->options->allocator;
    prt_cl_kernel_object *made = prt_allocate(allocator, 1, sizeof *made);

    if (made == NULL)
        return prt_out_of_memory(error);
    made->program = program;

    const prt_status status = make_handle(session->device, made, error);

    if (status != PRT_OK) {
        prt_release(allocator, made);
        return status;
    }
    made->next_in_session = session->kernels;
    *kernel = session->kernels = made;
    return PRT_OK;
}

prt_status prt_cl_take_kernel(prt_cl_session *session, const prt_cl_program_key *key, prt_cl_kernel_object **kernel,
                              prt_error *error)
{
    prt_cl_kernel_object **link = &session->idle_kernels;
    prt_cl_program *program = NULL;

    /* A step that is described again has just given back the object that it needs. */
    if (*link != NULL && prt_cl_has_key((*link)->program, key))
        program = (*link)->program;
    else
        PRT_TRY(prt_cl_get_program(session->device, key, &program, error));
    while (*link != NULL && (*link)->program != program)
        link = &(*link)->next_idle;
    if (*link == NULL)
        return make_kernel(session, program, kernel, error);
    *kernel = *link;
    *link = (*kernel)->next_idle;
    return PRT_OK;
}

static void let_go_of_buffers(prt_cl_session *session, prt_cl_kernel_object *kernel)
{
    prt_cl_leave_batch(session, kernel);
    for (size_t i = 0; i < kernel->view_count; i++)
        prt_cl_release_view(session->device, &kernel->views[i]);
    kernel->view_count = 0;
}

void prt_cl_give_back_kernel(prt_cl_session *session, prt_cl_kernel_object *kernel)
{
    let_go_of_buffers(session, kernel);
    kernel->has_run = false;
    kernel->next_idle = session->idle_kernels;
    session->idle_kernels = kernel;
}

void prt_cl_release_kernels(prt_cl_session *session)
{
    for (prt_cl_kernel_object *kernel = session->kernels; kernel != NULL; kernel = kernel->next_in_session)
        let_go_of_buffers(session, kernel);
    while (session->kernels != NULL) {
        prt_cl_kernel_object *kernel = session->kernels;

        session->kernels = kernel->next_in_session;
        if (prt_cl_check_driver(NULL) == PRT_OK)
            session->device->api.clReleaseKernel(kernel->handle);
        prt_release(&session->device->options->allocator, kernel);
    }
    session->idle_kernels = NULL;
}

static bool has_buffer(const prt_cl_device *device, const prt_cl_kernel_object *kernel, size_t slot, cl_mem buffer)
{
    return kernel->dispatch.addresses[slot].buffer == buffer &&
           kernel->buffer_epochs[slot] == prt_cl_buffer_epoch(device, buffer);
}

static bool is_same_range(const prt_cl_range *a, const prt_cl_range *b)
{
    bool is_same = a->rank == b->rank && a->items == b->items;

    for (size_t axis = 0; axis < 3; axis++)
        is_same &=
            a->global[axis] == b->global[axis] && a->local[axis] == b->local[axis] && a->slice[axis] == b->slice[axis];
    return is_same;
}

bool prt_cl_is_repeat(const prt_cl_device *device, const prt_cl_kernel_object *kernel, const prt_cl_dispatch *dispatch)
{
    if (!kernel->has_run || !is_same_range(&kernel->dispatch.range, &dispatch->range) ||
        memcmp(kernel->args, dispatch->args, dispatch->args_size) != 0)
        return false;
    for (size_t i = 0; i < dispatch->address_count; i++)
        if (!has_buffer(device, kernel, i, dispatch->addresses[i].buffer) ||
            kernel->dispatch.addresses[i].offset != dispatch->addresses[i].offset)
            return false;
    return true;
}

prt_status prt_cl_set_args(const prt_cl_device *device, prt_cl_kernel_object *kernel, const prt_cl_dispatch *dispatch,
                           prt_error *error)
{
    const prt_cl_api *api = &device->api;
    const prt_cl_dispatch *last = &kernel->dispatch;
    const cl_uint items = dispatch->range.items;
    const bool sets_all = !kernel->is_set;

    PRT_ASSERT(!kernel->batch.is_deferred && !kernel->batch.holds_buffers);
    PRT_ASSERT(sets_all || (last->args_size == dispatch->args_size && last->address_count == dispatch->address_count));
    kernel->is_set = kernel->has_run = false;
    if (sets_all || last->range.items != items)
        PRT_TRY(PRT_CL_CALL(api, error, clSetKernelArg, kernel->handle, ITEMS_PARAMETER, sizeof items, &items));
    if (sets_all || memcmp(kernel->args, dispatch->args, dispatch->args_size) != 0)
        PRT_TRY(PRT_CL_CALL(api, error, clSetKernelArg, kernel->handle, ARGS_PARAMETER, dispatch->args_size,
                            dispatch->args));
    for (size_t i = 0; i < dispatch->address_count; i++) {
        const prt_cl_address *at = &dispatch->addresses[i];
        const cl_uint position = FIRST_TENSOR_PARAMETER + 2 * i;

        if (sets_all || !has_buffer(device, kernel, i, at->buffer)) {
            kernel->buffer_epochs[i] = prt_cl_buffer_epoch(device, at->buffer);
            PRT_TRY(PRT_CL_CALL(api, error, clSetKernelArg, kernel->handle, position, sizeof(cl_mem), &at->buffer));
        }
        if (sets_all || last->addresses[i].offset != at->offset)
            PRT_TRY(
                PRT_CL_CALL(api, error, clSetKernelArg, kernel->handle, position + 1, sizeof at->offset, &at->offset));
    }
    kernel->dispatch = *dispatch;
    kernel->dispatch.args = memcpy(kernel->args, dispatch->args, dispatch->args_size);
    kernel->is_set = true;
    return PRT_OK;
}
