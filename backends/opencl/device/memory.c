/* Device buffers, and copies between them and the host. */
#include "backends/opencl/device/session.h"

#include <string.h>

#include "backends/opencl/device/batch.h"

static const char *device_name(const void *shared)
{
    return ((const prt_cl_device *)shared)->info.name;
}

/* Kernels take an offset into a buffer as 32 bits. */
static size_t largest_buffer(const void *shared)
{
    return (size_t)PRT_MIN(((const prt_cl_device *)shared)->limits.buffer_bytes, UINT32_MAX);
}

static prt_status allocate(void *shared, size_t bytes, const void *contents, void **buffer, prt_error *error)
{
    const prt_cl_device *device = shared;
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != NULL ? CL_MEM_COPY_HOST_PTR : 0) |
                               (device->profile.maps_buffers ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int code = CL_SUCCESS;

    if (bytes > largest_buffer(device))
        return prt_fail(error, PRT_DEVICE_ERROR, "a buffer of %zu bytes is needed, but the device allows %zu", bytes,
                        largest_buffer(device));
    *buffer = device->api.clCreateBuffer(device->context, flags, bytes, (void *)contents, &code);
    return prt_cl_check(code, "clCreateBuffer", error);
}

static size_t bucket_of(const void *buffer)
{
    return (uintptr_t)buffer % PRT_CL_BUFFER_BUCKETS;
}

unsigned prt_cl_buffer_epoch(const prt_cl_device *device, cl_mem buffer)
{
    return device->buffer_epochs[bucket_of(buffer)];
}

static void release(void *shared, void *buffer)
{
    prt_cl_device *device = shared;

    if (buffer == NULL || prt_cl_check_driver(NULL) != PRT_OK)
        return;
    device->buffer_epochs[bucket_of(buffer)]++;
    device->api.clReleaseMemObject(buffer);
}

/* Copies from `source` into the buffer, or from it into `target`. Where memory is unified, a driver's own read or write
 * may go through a second copy. */
static prt_status copy_mapped(const prt_cl_session *session, cl_mem buffer, size_t offset, size_t bytes,
                              const void *source, void *target, prt_error *error)
{
    const prt_cl_api *api = &session->device->api;
    const cl_map_flags flags = target != NULL ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION;
    cl_int code = CL_SUCCESS;
    void *mapped = api->clEnqueueMapBuffer(session->queue, buffer, CL_TRUE, flags, offset, bytes, 0, NULL, NULL, &code);

    PRT_TRY(prt_cl_check(code, "clEnqueueMapBuffer", error));
    if (source != NULL)
        memcpy(mapped, source, bytes);
    if (target != NULL)
        memcpy(target, mapped, bytes);
    return PRT_CL_CALL(api, error, clEnqueueUnmapMemObject, session->queue, buffer, mapped, 0, NULL, NULL);
}

/* Does not wait, since the driver reads a copy. */
static prt_status upload_staged(prt_cl_session *session, const void *source, cl_mem buffer, size_t offset, size_t bytes,
                                prt_error *error)
{
    const void *staged = memcpy(session->staging + session->staged_bytes, source, bytes);

    session->staged_bytes += bytes;
    return PRT_CL_CALL(&session->device->api, error, clEnqueueWriteBuffer, session->queue, buffer, CL_FALSE, offset,
                       bytes, staged, 0, NULL, NULL);
}

static prt_status upload(void *opaque, const void *source, void *buffer, size_t offset, size_t bytes, prt_error *error)
{
    prt_cl_session *session = opaque;

    PRT_TRY(prt_cl_submit(session, error));
    if (bytes <= sizeof session->staging - session->staged_bytes)
        return upload_staged(session, source, buffer, offset, bytes, error);
    if (session->device->profile.maps_buffers)
        return copy_mapped(session, buffer, offset, bytes, source, NULL, error);
    return PRT_CL_CALL(&session->device->api, error, clEnqueueWriteBuffer, session->queue, buffer, CL_TRUE, offset,
                       bytes, source, 0, NULL, NULL);
}

static prt_status download(void *opaque, void *buffer, size_t offset, size_t bytes, void *target, prt_error *error)
{
    prt_cl_session *session = opaque;

    PRT_TRY(prt_cl_submit(session, error));
    PRT_TRY(prt_cl_request_fault(session, error));
    if (session->device->profile.maps_buffers)
        PRT_TRY(copy_mapped(session, buffer, offset, bytes, NULL, target, error));
    else
        PRT_TRY(PRT_CL_CALL(&session->device->api, error, clEnqueueReadBuffer, session->queue, buffer, CL_TRUE, offset,
                            bytes, target, 0, NULL, NULL));
    session->staged_bytes = 0;
    return prt_cl_report_fault(session, error);
}

/* Waits even after a failure, and reports the first. */
static prt_status finish(void *opaque, prt_error *error)
{
    prt_cl_session *session = opaque;
    const prt_status submitted = prt_cl_end_batches(session, error);
    prt_error *later_error = submitted == PRT_OK ? error : NULL;
    prt_status status = prt_cl_request_fault(session, later_error);
    const prt_status finished =
        PRT_CL_CALL(&session->device->api, status == PRT_OK ? later_error : NULL, clFinish, session->queue);

    session->unpaced_cost = 0;
    if (finished == PRT_OK)
        session->staged_bytes = 0;
    if (status == PRT_OK)
        status = finished;
    if (status == PRT_OK)
        status = prt_cl_report_fault(session, later_error);
    return submitted == PRT_OK ? status : submitted;
}

static prt_status measure(void *shared, void *buffer, size_t *bytes, prt_error *error)
{
    prt_cl_device *device = shared;
    cl_context context = NULL;

    /* The application releases its buffers unseen. */
    device->buffer_epochs[bucket_of(buffer)]++;
    PRT_TRY(PRT_CL_CALL(&device->api, error, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context,
                        NULL));
    if (context != device->context)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the buffer belongs to another OpenCL context than the queue");
    return PRT_CL_CALL(&device->api, error, clGetMemObjectInfo, buffer, CL_MEM_SIZE, sizeof *bytes, bytes, NULL);
}

static prt_status copy(void *opaque, void *source, size_t offset, size_t bytes, void *target, prt_error *error)
{
    prt_cl_session *session = opaque;

    PRT_TRY(prt_cl_submit(session, error));
    return PRT_CL_CALL(&session->device->api, error, clEnqueueCopyBuffer, session->queue, source, target, offset, 0,
                       bytes, 0, NULL, NULL);
}

/* OpenCL wants pitches of at least a row, and equal ones within one buffer. It bounds only the bytes that are copied,
 * so a buffer need not hold the last row's whole pitch. */
static prt_status copy_rows(void *opaque, const prt_row_copy *rows, prt_error *error)
{
    prt_cl_session *session = opaque;
    const prt_rows *source = &rows->source, *target = &rows->target;

    PRT_ASSERT(source->pitch >= rows->bytes && target->pitch >= rows->bytes && source->memory != target->memory);

    const size_t source_origin[] = {source->offset % source->pitch, source->offset / source->pitch, 0};
    const size_t target_origin[] = {target->offset % target->pitch, target->offset / target->pitch, 0};
    const size_t region[] = {rows->bytes, rows->count, 1};

    PRT_TRY(prt_cl_submit(session, error));
    return PRT_CL_CALL(&session->device->api, error, clEnqueueCopyBufferRect, session->queue, source->memory,
                       target->memory, source_origin, target_origin, region, source->pitch, 0, target->pitch, 0, 0,
                       NULL, NULL);
}

/* The work is flushed before the marker is made, so that a failure leaves no event to release. The second flush is only
 * for the marker. */
static prt_status mark(void *opaque, void **event, prt_error *error)
{
    prt_cl_session *session = opaque;
    cl_event marker = NULL;

    PRT_TRY(prt_cl_end_batches(session, error));
    PRT_TRY(PRT_CL_CALL(&session->device->api, error, clFlush, session->queue));
    PRT_TRY(PRT_CL_CALL(&session->device->api, error, clEnqueueMarkerWithWaitList, session->queue, 0, NULL, &marker));
    session->device->api.clFlush(session->queue);
    *event = marker;
    return PRT_OK;
}

static prt_status pace(void *opaque, prt_error *error)
{
    prt_cl_session *session = opaque;
    const prt_cl_api *api = &session->device->api;
    cl_event previous = session->pace_marker;
    void *marker = NULL;

    if (session->unpaced_cost < session->device->profile.pace_cost)
        return PRT_OK;
    session->unpaced_cost = 0;
    PRT_TRY(mark(session, &marker, error));
    session->pace_marker = marker;
    if (previous == NULL)
        return PRT_OK;

    const prt_status status = PRT_CL_CALL(api, error, clWaitForEvents, 1, &previous);
    api->clReleaseEvent(previous);
    return status;
}

const prt_device_memory prt_cl_memory = {.name = device_name,
                                         .largest_buffer = largest_buffer,
                                         .allocate = allocate,
                                         .release = release,
                                         .upload = upload,
                                         .download = download,
                                         .finish = finish,
                                         .copy_rows = copy_rows,
                                         .pace = pace,
                                         .check_driver = prt_cl_check_driver,
                                         .measure = measure,
                                         .copy = copy,
                                         .mark = mark};
