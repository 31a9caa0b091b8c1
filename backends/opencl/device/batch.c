/* Recording and replaying batches of launches.
 *
 * A launch is deferred if it repeats its last dispatch exactly, so the driver is known to accept it. Any other launch
 * is enqueued at once. That, a transfer or a wait ends the batch.
 *
 * A batch is a list through its kernel objects, so it needs no memory, and an object is in it at most once. The list
 * stays after the batch has been submitted. The next batch is compared with it as it grows, link by link. The first
 * object, the leader, counts how often the batch has come back unchanged, and owns its command buffer. Whatever changes
 * a link or a member's arguments resets that count, and drops the command buffer. */
#include "backends/opencl/device/batch.h"

#include "backends/opencl/device/queue.h"

enum {
    REPEATS_TO_RECORD = 2, /* doubled for each recording that has been dropped, since recording costs more than a run */
    MAX_DOUBLINGS = 6
};

static void forget_batch(const prt_cl_session *session, prt_cl_kernel_object *leader)
{
    if (leader == NULL)
        return;
    leader->batch.repeats = 0;
    if (leader->batch.command_buffer == NULL)
        return;
    if (prt_cl_check_driver(NULL) == PRT_OK)
        session->device->recorder.clReleaseCommandBufferKHR(leader->batch.command_buffer);
    leader->batch.command_buffer = NULL;
    leader->batch.dropped_recordings = PRT_MIN(leader->batch.dropped_recordings + 1, MAX_DOUBLINGS);
}

static void release_buffers(const prt_cl_session *session, const prt_cl_kernel_object *kernel, size_t count)
{
    for (size_t i = 0; i < count && prt_cl_check_driver(NULL) == PRT_OK; i++)
        session->device->api.clReleaseMemObject(kernel->dispatch.addresses[i].buffer);
}

/* A buffer may be released as soon as the launches that use it seem to be queued. */
static bool hold_buffers(const prt_cl_session *session, prt_cl_kernel_object *kernel)
{
    for (size_t i = 0; !kernel->batch.holds_buffers && i < kernel->dispatch.address_count; i++) {
        if (session->device->api.clRetainMemObject(kernel->dispatch.addresses[i].buffer) != CL_SUCCESS) {
            release_buffers(session, kernel, i);
            return false;
        }
    }
    kernel->batch.holds_buffers = true;
    return true;
}

/* Each command waits for the one before it, whatever order the driver would give them. */
static cl_int add_commands(const prt_cl_recorder *recorder, void *command_buffer, const prt_cl_kernel_object *leader)
{
    cl_uint previous = 0;

    for (const prt_cl_kernel_object *kernel = leader; kernel != NULL; kernel = kernel->batch.next) {
        const prt_cl_range *range = &kernel->dispatch.range;
        const bool waits = kernel != leader;
        cl_uint sync_point = 0;
        const cl_int code = recorder->clCommandNDRangeKernelKHR(command_buffer, NULL, NULL, kernel->handle, range->rank,
                                                                NULL, range->global, range->local, waits,
                                                                waits ? &previous : NULL, &sync_point, NULL);

        if (code != CL_SUCCESS)
            return code;
        previous = sync_point;
    }
    return recorder->clFinalizeCommandBufferKHR(command_buffer);
}

static cl_int record(const prt_cl_session *session, prt_cl_kernel_object *leader)
{
    const prt_cl_recorder *recorder = &session->device->recorder;
    cl_int code = CL_SUCCESS;

    leader->batch.command_buffer = recorder->clCreateCommandBufferKHR(1, &session->queue, NULL, &code);
    return code == CL_SUCCESS ? add_commands(recorder, leader->batch.command_buffer, leader) : code;
}

/* False if the launches must be enqueued one by one. */
static bool replay(prt_cl_session *session, prt_cl_kernel_object *leader)
{
    prt_cl_batch_member *batch = &leader->batch;
    cl_int code = CL_SUCCESS;

    if (batch->command_buffer == NULL) {
        if (batch->next == NULL || ++batch->repeats < (unsigned)REPEATS_TO_RECORD << batch->dropped_recordings)
            return false;
        code = record(session, leader);
    }
    if (code == CL_SUCCESS) {
        code = session->device->recorder.clEnqueueCommandBufferKHR(0, NULL, batch->command_buffer, 0, NULL, NULL);

        /* Before version 0.9.8, this is the answer while the last replay has not ended. */
        if (code == CL_INVALID_OPERATION)
            return false;
    }
    if (code != CL_SUCCESS) {
        forget_batch(session, leader);
        session->records = false;
    }
    return code == CL_SUCCESS;
}

static prt_status enqueue_batch(prt_cl_session *session, const prt_cl_batch *batch, prt_error *error)
{
    if (replay(session, batch->first))
        return prt_cl_note_enqueued(session, batch->count, batch->cost, error);
    for (prt_cl_kernel_object *kernel = batch->first; kernel != NULL; kernel = kernel->batch.next)
        PRT_TRY(prt_cl_enqueue_kernel(session, kernel, error));
    return PRT_OK;
}

/* Leaves a failure in the session. */
static void submit(prt_cl_session *session)
{
    const prt_cl_batch batch = session->batch;

    if (batch.first == NULL)
        return;
    session->batch = (prt_cl_batch){0};
    if (batch.last->batch.next != NULL)
        forget_batch(session, batch.first);
    batch.last->batch.next = NULL;
    for (prt_cl_kernel_object *kernel = batch.first; kernel != NULL; kernel = kernel->batch.next)
        kernel->batch.is_deferred = false;
    session->batch_failure.status = enqueue_batch(session, &batch, &session->batch_failure);
}

static prt_status report_failure(const prt_cl_session *session, prt_error *error)
{
    if (session->batch_failure.status != PRT_OK && error != NULL)
        *error = session->batch_failure;
    return session->batch_failure.status;
}

prt_status prt_cl_submit(prt_cl_session *session, prt_error *error)
{
    submit(session);
    return report_failure(session, error);
}

prt_status prt_cl_end_batches(prt_cl_session *session, prt_error *error)
{
    const prt_status status = prt_cl_submit(session, error);

    session->batch_failure.status = PRT_OK;
    return status;
}

void prt_cl_leave_batch(prt_cl_session *session, prt_cl_kernel_object *kernel)
{
    if (kernel->batch.is_deferred)
        submit(session);
    forget_batch(session, kernel->batch.leader);
    if (kernel->batch.holds_buffers)
        release_buffers(session, kernel, kernel->dispatch.address_count);
    kernel->batch.leader = NULL;
    kernel->batch.holds_buffers = false;
}

static void append(prt_cl_session *session, prt_cl_kernel_object *kernel)
{
    prt_cl_batch *batch = &session->batch;

    if (batch->first == NULL)
        batch->first = kernel;
    if (kernel->batch.leader != batch->first || (batch->last != NULL && batch->last->batch.next != kernel)) {
        forget_batch(session, kernel->batch.leader);
        forget_batch(session, batch->first);
    }
    if (batch->last != NULL)
        batch->last->batch.next = kernel;
    kernel->batch.leader = batch->first;
    kernel->batch.is_deferred = true;
    batch->last = kernel;
    batch->count++;
    batch->cost += kernel->dispatch.range.cost;
}

/* A driver may run a command buffer as one job, so a batch is bounded as a slice is. */
static prt_status defer(prt_cl_session *session, prt_cl_kernel_object *kernel, prt_error *error)
{
    if (kernel->batch.is_deferred ||
        session->batch.cost + kernel->dispatch.range.cost > session->device->profile.slice_cost)
        submit(session);
    PRT_TRY(report_failure(session, error));
    append(session, kernel);
    return PRT_OK;
}

prt_status prt_cl_dispatch_kernel(prt_cl_session *session, prt_cl_kernel_object *kernel,
                                  const prt_cl_dispatch *dispatch, prt_error *error)
{
    const bool is_repeat = prt_cl_is_repeat(session->device, kernel, dispatch);

    session->launch_count++;
    session->unpaced_cost += dispatch->range.cost;
    if (is_repeat && session->records && !prt_cl_is_sliced(&dispatch->range) && hold_buffers(session, kernel))
        return defer(session, kernel, error);
    PRT_TRY(prt_cl_submit(session, error));
    if (!is_repeat) {
        prt_cl_leave_batch(session, kernel);
        PRT_TRY(prt_cl_set_args(session->device, kernel, dispatch, error));
    }
    return prt_cl_enqueue_kernel(session, kernel, error);
}
