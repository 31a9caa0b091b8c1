/* Launches that repeat are deferred in batches, which a driver with command buffers records once and then replays. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_BATCH_H
#define PRT_BACKENDS_OPENCL_DEVICE_BATCH_H

#include "backends/opencl/device/kernel_object.h"

/* Enqueues the kernel now, or by the next prt_cl_submit. Fails as prt_cl_enqueue_kernel does. */
PRT_MUST_USE prt_status prt_cl_dispatch_kernel(prt_cl_session *session, prt_cl_kernel_object *kernel,
                                               const prt_cl_dispatch *dispatch, prt_error *error);

/* Enqueues the deferred launches. It is due before any other use of the session's queue. If they fail, every later
 * call fails likewise until prt_cl_end_batches, so that nothing reads what they should have written. */
PRT_MUST_USE prt_status prt_cl_submit(prt_cl_session *session, prt_error *error);

/* The same for the end of a run, which reports such a failure for the last time. */
PRT_MUST_USE prt_status prt_cl_end_batches(prt_cl_session *session, prt_error *error);

/* Submits the object if it is deferred, and drops the recording that it is part of. */
void prt_cl_leave_batch(prt_cl_session *session, prt_cl_kernel_object *kernel);

#endif
