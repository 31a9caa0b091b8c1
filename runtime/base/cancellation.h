/* Stopping a run early: on request from any thread, or at a deadline. */
#ifndef PRT_RUNTIME_BASE_CANCELLATION_H
#define PRT_RUNTIME_BASE_CANCELLATION_H

#include <stdatomic.h>

#include "runtime/base/error.h"

/* Zeroed, it stops nothing. */
typedef struct prt_cancellation {
    atomic_bool is_requested;
    double allowed_seconds;               /* for each run; 0 for no deadline */
    double deadline;                      /* of this run, on the clock of prt_os_seconds */
    const struct prt_cancellation *outer; /* of the run that this one is made for, or NULL */
} prt_cancellation;

/* Begins a run: forgets an earlier request, and starts the clock. */
void prt_cancellation_begin(prt_cancellation *cancellation);

/* Fails with PRT_CANCELLED if the run has been cancelled or is late. */
PRT_MUST_USE prt_status prt_cancellation_check(const prt_cancellation *cancellation, prt_error *error);

#endif
