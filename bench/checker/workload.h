/* Everything that one invocation checks a plan on: sets of inputs, each perhaps with goldens. */
#ifndef BENCH_CHECKER_WORKLOAD_H
#define BENCH_CHECKER_WORKLOAD_H

#include "bench/checker/golden/golden.h"

typedef struct workload {
    reference expected;
    golden_set goldens; /* may be empty */
} workload;

typedef struct workload_list {
    workload *items;
    size_t count;
} workload_list;

/* Before the workload is first checked. */
void attach_goldens(workload *item, const model_map *map, const char *folder, prt_region *region);

/* The Nth folder of goldens goes with the Nth folder of inputs. */
workload_list gather_workloads(const model_map *map, const input_flags *flags, text_list golden_folders,
                               prt_region *region);

/* One check for each workload, all in one context, so that a change of shapes is checked too. */
check *check_workloads(checker *settings, workload_list workloads, prt_region *region);

bool checks_pass(const check *checks, size_t count);
void release_checks(check *checks, size_t count);

#endif
