/* Enqueues a kernel's slices, and answers the driver's refusals. */
#include "backends/opencl/device/queue.h"

#include <string.h>

#include "backends/opencl/device/stopwatch.h"

bool prt_cl_is_sliced(const prt_cl_range *range)
{
    return memcmp(range->slice, range->global, sizeof range->slice) != 0;
}

static prt_status flush(prt_cl_session *session, prt_error *error)
{
    session->unflushed = 0;
    session->unflushed_cost = 0;
    return PRT_CL_CALL(&session->device->api, error, clFlush, session->queue);
}

prt_status prt_cl_note_enqueued(prt_cl_session *session, size_t launches, uint64_t cost, prt_error *error)
{
    const prt_cl_profile *profile = &session->device->profile;

    session->unflushed += launches;
    session->unflushed_cost += cost;
    if (session->unflushed < profile->flush_interval && session->unflushed_cost < profile->slice_cost)
        return PRT_OK;
    return flush(session, error);
}

/* Whether the code can mean that the work-group needs more of something than the device has. */
static bool is_refusal(cl_int code)
{
    return code == CL_OUT_OF_RESOURCES || code == CL_INVALID_WORK_GROUP_SIZE || code == CL_INVALID_WORK_ITEM_SIZE;
}

/* The smaller group divides the larger, so the slices stay as they are. */
static void halve_group(prt_cl_range *range)
{
    size_t axis = 0;

    while (range->local[axis] == 1)
        axis++;
    range->local[axis] /= 2;
}

/* Mesa has a faster variant of each kernel for launches without offsets. */
static cl_int try_slice(const prt_cl_session *session, cl_kernel kernel, const prt_cl_range *range,
                        const size_t *offset)
{
    const bool has_offset = (offset[0] | offset[1] | offset[2]) != 0;
    size_t size[3];

    for (size_t axis = 0; axis < 3; axis++)
        size[axis] = PRT_MIN(range->slice[axis], range->global[axis] - offset[axis]);
    return session->device->api.clEnqueueNDRangeKernel(session->queue, kernel, range->rank, has_offset ? offset : NULL,
                                                       size, range->local, 0, NULL, prt_cl_next_event(session));
}

static prt_status enqueue_slice(prt_cl_session *session, prt_cl_kernel_object *kernel, const size_t *offset,
                                prt_error *error)
{
    prt_cl_range *range = &kernel->dispatch.range;
    cl_int code = try_slice(session, kernel->handle, range, offset);

    /* Earlier work may hold the resources. If that work has failed instead, this kernel is not to blame. */
    if (code == CL_OUT_OF_RESOURCES) {
        PRT_TRY(PRT_CL_CALL(&session->device->api, error, clFinish, session->queue));
        code = try_slice(session, kernel->handle, range, offset);
    }
    while (is_refusal(code)) {
        const size_t group_size = range->local[0] * range->local[1] * range->local[2];

        prt_cl_note_refusal(session->device, kernel->program, group_size, code);
        if (kernel->dispatch.is_group_fixed || group_size == 1)
            return prt_cl_report_refusal(session->device, kernel->program, error);
        halve_group(range);
        code = try_slice(session, kernel->handle, range, offset);
    }
    return prt_cl_check(code, "clEnqueueNDRangeKernel", error);
}

/* False after the last slice. */
static bool advance(const prt_cl_range *range, size_t *offset)
{
    for (size_t axis = 0; axis < 3; axis++) {
        offset[axis] += range->slice[axis];
        if (offset[axis] < range->global[axis])
            return true;
        offset[axis] = 0;
    }
    return false;
}

prt_status prt_cl_enqueue_kernel(prt_cl_session *session, prt_cl_kernel_object *kernel, prt_error *error)
{
    const prt_cl_range *range = &kernel->dispatch.range;
    size_t offset[3] = {0};

    PRT_ASSERT(kernel->is_set);
    kernel->has_run = false;
    PRT_TRY(enqueue_slice(session, kernel, offset, error));
    while (advance(range, offset)) {
        /* This flushes after each slice of a costly range, but not after each short round. */
        PRT_TRY(prt_cl_note_enqueued(session, 1, range->cost, error));
        PRT_TRY(enqueue_slice(session, kernel, offset, error));
    }
    kernel->has_run = true;
    return prt_cl_note_enqueued(session, 1, range->cost, error);
}
