/* The share of the processor that Linux's control groups allow this process. */
#ifndef PRT_RUNTIME_BASE_PARALLEL_CPU_QUOTA_H
#define PRT_RUNTIME_BASE_PARALLEL_CPU_QUOTA_H

#include <stddef.h>

/* The threads that can run all the time without being throttled, and at least 1. SIZE_MAX where there is no quota.
 * `root` is put before the names of the system's files, and is empty outside tests. */
size_t prt_cpu_quota_threads(const char *root);

#endif
