/* Finding a few nodes to keep in float32, or on another backend, so that the check passes. */
#ifndef BENCH_CHECKER_REMEDIES_REPAIR_H
#define BENCH_CHECKER_REMEDIES_REPAIR_H

#include "bench/checker/workload.h"

typedef struct repair {
    const char *path;
    const char *failure; /* why no file was written, or NULL */
    prt_pin *pins;       /* those that it adds */
    size_t pin_count;
    double milliseconds_before, milliseconds_after; /* both 0 if nothing was added */
} repair;

/* `checks` are those of the workloads under the checker's options. The file keeps those options' own pins. */
repair find_repair(const checker *settings, workload_list workloads, const check *checks, const char *path,
                   prt_region *region);

#endif
