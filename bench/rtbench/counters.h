/* Counts of what a settled run should not do, over the whole process. */
#ifndef BENCH_RTBENCH_COUNTERS_H
#define BENCH_RTBENCH_COUNTERS_H

#include "runtime/base/options.h"

/* Makes everything that is created with these options count. */
void install_counters(prt_options *options);

/* The library's own allocations, on the host and on the device. */
size_t count_allocations(void);

/* The device programs that were compiled, or loaded from a cache. */
size_t count_program_builds(void);

#endif
