/* A profiling queue, and the events of its kernels. */
#include "backends/opencl/device/stopwatch.h"

#include <math.h>

#include "backends/opencl/device/batch.h"

prt_status prt_cl_begin_timing(prt_cl_session *session, prt_cl_stopwatch *stopwatch)
{
    const prt_cl_device *device = session->device;
    cl_int code = CL_SUCCESS;

    PRT_ASSERT(session->stopwatch == NULL);
    PRT_TRY(prt_cl_submit(session, NULL));
    PRT_TRY(PRT_CL_CALL(&device->api, NULL, clFinish, session->queue));

    cl_command_queue queue =
        device->api.clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);

    PRT_TRY(prt_cl_check(code, "clCreateCommandQueue", NULL));
    *stopwatch = (prt_cl_stopwatch){.usual_queue = session->queue, .usually_records = session->records};
    session->queue = queue;
    session->records = false;
    session->stopwatch = stopwatch;
    return PRT_OK;
}

static void add_last_event(const prt_cl_api *api, prt_cl_stopwatch *stopwatch)
{
    cl_event event = stopwatch->event;
    cl_ulong start = 0, end = 0;

    if (event == NULL)
        return;

    const bool is_known =
        api->clWaitForEvents(1, &event) == CL_SUCCESS &&
        api->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) == CL_SUCCESS &&
        api->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) == CL_SUCCESS;

    stopwatch->seconds += is_known ? 1e-9 * (double)(end - start) : INFINITY;
    api->clReleaseEvent(event);
    stopwatch->event = NULL;
}

cl_event *prt_cl_next_event(const prt_cl_session *session)
{
    if (session->stopwatch == NULL)
        return NULL;
    add_last_event(&session->device->api, session->stopwatch);
    return &session->stopwatch->event;
}

double prt_cl_take_seconds(const prt_cl_session *session)
{
    add_last_event(&session->device->api, session->stopwatch);

    const double seconds = session->stopwatch->seconds;

    session->stopwatch->seconds = 0;
    return seconds;
}

void prt_cl_end_timing(prt_cl_session *session)
{
    add_last_event(&session->device->api, session->stopwatch);
    session->device->api.clReleaseCommandQueue(session->queue);
    session->queue = session->stopwatch->usual_queue;
    session->records = session->stopwatch->usually_records;
    session->stopwatch = NULL;
}
