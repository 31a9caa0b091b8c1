/* A session's life, and the way from a fault on the device to an error that names a node. */
#include "backends/opencl/device/session.h"

#include <inttypes.h>
#include <string.h>

#include "backends/opencl/device/kernel_object.h"
#include "backends/opencl/inspect.h"
#include "kernels/ops/index/gather.h"

/* One check that a kernel makes for a node. A token in the fault record is a place in the session's list, from 1. */
typedef struct prt_cl_fault_site {
    const prt_node *node;
    prt_cl_fault_kind kind;
} prt_cl_fault_site;

static const prt_cl_fault_record no_fault = {0};

prt_status prt_cl_begin_session(void *shared, void **session, prt_error *error)
{
    prt_cl_device *device = shared;

    PRT_TRY(prt_cl_check_driver(error));

    prt_cl_session *made = prt_allocate(&device->options->allocator, 1, sizeof *made);
    cl_int code = CL_SUCCESS;
    void *fault = NULL;

    if (made == NULL)
        return prt_out_of_memory(error);
    made->device = device;
    made->records = device->profile.records;
    made->queue = device->given_queue != NULL ? device->given_queue
                                              : device->api.clCreateCommandQueue(device->context, device->id, 0, &code);

    prt_status status = prt_cl_check(code, "clCreateCommandQueue", error);

    if (status == PRT_OK)
        status = prt_cl_memory.allocate(device, sizeof no_fault, &no_fault, &fault, error);
    made->fault = fault;
    if (status == PRT_OK)
        *session = made;
    else
        prt_cl_end_session(made);
    return status;
}

static void release_driver_objects(const prt_cl_session *ended)
{
    const prt_cl_api *api = &ended->device->api;

    if (ended->queue != NULL)
        api->clFinish(ended->queue);
    if (ended->queue != NULL && ended->queue != ended->device->given_queue)
        api->clReleaseCommandQueue(ended->queue);
    if (ended->fault != NULL)
        api->clReleaseMemObject(ended->fault);
    if (ended->pace_marker != NULL)
        api->clReleaseEvent(ended->pace_marker);
}

void prt_cl_end_session(void *session)
{
    prt_cl_session *ended = session;
    const prt_allocator *allocator = &ended->device->options->allocator;

    prt_cl_release_kernels(ended);
    if (prt_cl_check_driver(NULL) == PRT_OK)
        release_driver_objects(ended);
    prt_release(allocator, ended->fault_sites);
    prt_release(allocator, ended);
}

size_t prt_cl_count_launches(const void *session)
{
    return ((const prt_cl_session *)session)->launch_count;
}

prt_status prt_cl_fault_token(prt_cl_session *session, const prt_node *node, prt_cl_fault_kind kind, cl_uint *token,
                              prt_error *error)
{
    size_t index = 0;

    while (index < session->fault_site_count &&
           (session->fault_sites[index].node != node || session->fault_sites[index].kind != kind))
        index++;
    if (!prt_reserve(&session->device->options->allocator, &session->fault_sites, &session->fault_site_capacity,
                     index + 1, sizeof *session->fault_sites))
        return prt_out_of_memory(error);
    session->fault_sites[index] = (prt_cl_fault_site){node, kind};
    session->fault_site_count = PRT_MAX(session->fault_site_count, index + 1);
    *token = index + 1;
    return PRT_OK;
}

static void describe_fault(prt_cl_fault_kind kind, const prt_cl_fault_record *record, prt_error *error)
{
    const int64_t value = (int64_t)((uint64_t)record->value_high << 32 | record->value_low);
    float number;

    memcpy(&number, &record->value_low, sizeof number);
    switch (kind) {
    case PRT_CL_BAD_INDEX:
    case PRT_CL_BAD_STRICT_INDEX:
        prt_fail_index(error, value, record->limit, kind == PRT_CL_BAD_INDEX ? PRT_INDEX_WRAPS : PRT_INDEX_STRICT);
        break;
    case PRT_CL_BAD_SEQUENCE_LENGTH:
        prt_error_set(error, PRT_INVALID_INPUT, "sequence_lens has the entry %" PRId64 ", but X has %" PRIu32 " steps",
                      value, record->limit);
        break;
    case PRT_CL_BAD_POSITION:
        prt_error_set(error, PRT_INVALID_INPUT, "position %" PRId64 " is out of range for caches of %" PRIu32 " rows",
                      value, record->limit);
        break;
    case PRT_CL_BAD_TOKEN_COUNT:
        prt_error_set(error, PRT_INVALID_INPUT,
                      "a sequence length of %" PRId64 " does not suit the past, or a cache of %" PRIu32 " rows", value,
                      record->limit);
        break;
    case PRT_CL_BAD_WRITE_INDEX:
        prt_error_set(error, PRT_INVALID_INPUT, "the rows at write index %" PRId64 " do not fit a cache of %" PRIu32,
                      value, record->limit);
        break;
    case PRT_CL_BAD_SCALE:
        prt_error_set(error, PRT_INVALID_INPUT, "a scale is %g, but must be finite", number);
        break;
    case PRT_CL_BAD_REGION:
        prt_error_set(error, PRT_INVALID_INPUT, "region %" PRId64 " is too large to sample", value);
        break;
    }
}

prt_status prt_cl_request_fault(prt_cl_session *session, prt_error *error)
{
    if (!session->may_fault)
        return PRT_OK;
    return PRT_CL_CALL(&session->device->api, error, clEnqueueReadBuffer, session->queue, session->fault, CL_FALSE, 0,
                       sizeof session->fault_read, &session->fault_read, 0, NULL, NULL);
}

prt_status prt_cl_report_fault(prt_cl_session *session, prt_error *error)
{
    const prt_cl_api *api = &session->device->api;
    const prt_cl_fault_record record = session->fault_read;

    if (!session->may_fault)
        return PRT_OK;
    if (record.token != 0)
        PRT_TRY(PRT_CL_CALL(api, error, clEnqueueWriteBuffer, session->queue, session->fault, CL_TRUE, 0,
                            sizeof no_fault, &no_fault, 0, NULL, NULL));
    session->may_fault = false;
    if (record.token == 0)
        return PRT_OK;
    if (record.token > session->fault_site_count)
        return prt_fail(error, PRT_DEVICE_ERROR, "the device's memory is corrupt");
    describe_fault(session->fault_sites[record.token - 1].kind, &record, error);
    prt_error_at_node(error, session->fault_sites[record.token - 1].node);
    return PRT_INVALID_INPUT;
}
