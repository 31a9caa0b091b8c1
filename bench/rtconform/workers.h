/* Running cases in child processes, so that one that crashes or hangs fails alone.
 *
 * Neither an OpenCL context nor a thread pool survives a fork, so the parent opens none. A worker runs case after case,
 * which saves a driver's start-up, and is replaced when it dies. */
#ifndef BENCH_RTCONFORM_WORKERS_H
#define BENCH_RTCONFORM_WORKERS_H

#include "bench/rtconform/cases.h"
#include "bench/rtconform/run_case.h"

typedef struct worker_settings {
    case_settings each;
    size_t jobs;
    double timeout; /* seconds for one case; 0 for a limit that grows with the model */
} worker_settings;

/* Fills in each case's result, and calls `finished` on the cases in their order. Stops if the options ask for a device
 * that is not there. Returns false if a worker failed as it ended, as it does when a sanitizer finds a leak. */
bool run_cases(case_list cases, const worker_settings *settings, void (*finished)(void *data, golden_case *item),
               void *data, prt_region *region);

#endif
