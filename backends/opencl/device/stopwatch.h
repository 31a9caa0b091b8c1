/* Times launches by the device's own clock, which leaves out the host's work and the queue's latency. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_STOPWATCH_H
#define PRT_BACKENDS_OPENCL_DEVICE_STOPWATCH_H

#include "backends/opencl/device/session.h"

typedef struct prt_cl_stopwatch {
    cl_command_queue usual_queue;
    bool usually_records;
    cl_event event; /* of the last kernel that was enqueued, or NULL */
    double seconds; /* that the earlier ones took */
} prt_cl_stopwatch;

/* Finishes the session's work, and gives it a profiling queue until prt_cl_end_timing. */
PRT_MUST_USE prt_status prt_cl_begin_timing(prt_cl_session *session, prt_cl_stopwatch *stopwatch);
void prt_cl_end_timing(prt_cl_session *session);

/* Where the next kernel's event belongs: NULL unless it is timed. Waits for the one before. */
cl_event *prt_cl_next_event(const prt_cl_session *session);

/* Waits for the kernels since the last call, and returns their time. Infinity if one has failed. */
double prt_cl_take_seconds(const prt_cl_session *session);

#endif
