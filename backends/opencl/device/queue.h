/* Puts kernels on a session's queue at once: in slices, and again in smaller work-groups if the driver refuses one. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_QUEUE_H
#define PRT_BACKENDS_OPENCL_DEVICE_QUEUE_H

#include "backends/opencl/device/kernel_object.h"

bool prt_cl_is_sliced(const prt_cl_range *range);

/* Enqueues the dispatch that the object was last given. PRT_UNSUPPORTED means that the driver refuses it, and that
 * binding again will choose something else. Some of its slices may have run by then. */
PRT_MUST_USE prt_status prt_cl_enqueue_kernel(prt_cl_session *session, prt_cl_kernel_object *kernel, prt_error *error);

/* Counts launches that have been enqueued, and flushes the queue if it is time. */
PRT_MUST_USE prt_status prt_cl_note_enqueued(prt_cl_session *session, size_t launches, uint64_t cost, prt_error *error);

#endif
