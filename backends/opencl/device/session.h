/* One context's queue, kernel objects and fault record. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_SESSION_H
#define PRT_BACKENDS_OPENCL_DEVICE_SESSION_H

#include "backends/opencl/device/program.h"
#include "kernels/opencl/args.h"

/* What a kernel found wrong with its data. */
typedef enum prt_cl_fault_kind {
    PRT_CL_BAD_INDEX,
    PRT_CL_BAD_STRICT_INDEX,
    PRT_CL_BAD_SEQUENCE_LENGTH,
    PRT_CL_BAD_POSITION,
    PRT_CL_BAD_TOKEN_COUNT,
    PRT_CL_BAD_WRITE_INDEX,
    PRT_CL_BAD_SCALE,
    PRT_CL_BAD_REGION
} prt_cl_fault_kind;

enum {
    PRT_CL_DEFINITIONS_CAPACITY = 4096,
    PRT_CL_STAGING_BYTES = 128 << 10 /* holds a token's masks at some thousands of positions */
};

/* Launches that have been deferred. */
typedef struct prt_cl_batch {
    struct prt_cl_kernel_object *first, *last;
    size_t count;
    uint64_t cost;
} prt_cl_batch;

typedef struct prt_cl_session {
    prt_cl_device *device;
    cl_command_queue queue;
    size_t launch_count; /* so far, however they were sliced or replayed */
    size_t unflushed;
    uint64_t unflushed_cost;
    cl_event pace_marker;  /* the end of the work that was queued at the last pace, or NULL */
    uint64_t unpaced_cost; /* since then, or since the queue was last empty */

    struct prt_cl_stopwatch *stopwatch; /* while launches are being timed */

    struct prt_cl_kernel_object *kernels, *idle_kernels;

    bool records; /* as the profile says, until a command buffer fails */
    prt_cl_batch batch;
    prt_error batch_failure;

    cl_mem fault;                   /* a prt_cl_fault_record */
    bool may_fault;                 /* a kernel that checks its data has been launched since the record was read */
    prt_cl_fault_record fault_read; /* the host's copy */
    struct prt_cl_fault_site *fault_sites;
    size_t fault_site_count, fault_site_capacity;

    char definitions[PRT_CL_DEFINITIONS_CAPACITY]; /* of the launch that is being described */

    /* Copies of small uploads, which the driver may read until the queue has next been empty. */
    size_t staged_bytes;
    char staging[PRT_CL_STAGING_BYTES];
} prt_cl_session;

/* These are prt_backend's begin_session and end_session. */
prt_status prt_cl_begin_session(void *shared, void **session, prt_error *error);
void prt_cl_end_session(void *session);

/* The number, never 0, by which a kernel blames `node` in the fault record. */
PRT_MUST_USE prt_status prt_cl_fault_token(prt_cl_session *session, const prt_node *node, prt_cl_fault_kind kind,
                                           cl_uint *token, prt_error *error);

/* These go around a wait for the queue, so that a fault needs no wait of its own. The first queues a read of the
 * record, if there can be one. The second turns a fault into an error, and clears it. */
PRT_MUST_USE prt_status prt_cl_request_fault(prt_cl_session *session, prt_error *error);
PRT_MUST_USE prt_status prt_cl_report_fault(prt_cl_session *session, prt_error *error);

extern const prt_device_memory prt_cl_memory;

#endif
