/* A measurement as text, as JSON and as a trace. */
#ifndef BENCH_RTBENCH_REPORT_H
#define BENCH_RTBENCH_REPORT_H

#include "bench/rtbench/measure.h"

enum { COUNTED_BACKENDS = 4 };
extern const char *const counted_backends[COUNTED_BACKENDS];

/* Totals over one run. A step in a loop counts once, but each of its transfers counts. A view of host memory runs
 * no backend's code, so it counts toward "ref" only when that was asked for. */
typedef struct step_totals {
    size_t on_backend[COUNTED_BACKENDS];
    size_t views, reorders, transfers, fallbacks;
    double flops, seconds;
} step_totals;

step_totals add_up_steps(const measurement *result);

typedef enum grouping { BY_BACKEND, BY_OPERATOR, BY_KERNEL, GROUPINGS } grouping;
extern const char *const grouping_names[GROUPINGS];

typedef struct time_sum {
    const char *name;
    const char *backend; /* of a kernel; otherwise NULL */
    size_t steps;
    double seconds, flops, bytes;
} time_sum;

typedef struct time_sums {
    time_sum *items; /* the slowest first */
    size_t count;
} time_sums;

/* A fused step counts toward the operator that it became. */
time_sums add_up_times(const step_log *log, grouping by, prt_region *region);

/* The step's operators, or what it does to which value. */
const char *step_title(const logged_step *step, prt_region *region);

/* The step's nodes, or the value that it moves, indented by its depth. */
const char *describe_subject(const logged_step *step, size_t max_shown, prt_region *region);

void print_plan(const step_log *log, prt_region *region);

/* The sums, and then the slowest steps or all of them. `total` is the time of all steps. */
void print_profile(const step_log *log, double total, bool lists_all, prt_region *region);

void print_text_report(const measurement *result, prt_region *region);
void print_json_report(const measurement *result, prt_region *region);

/* In Chrome's trace format. */
void write_trace(const measurement *result, const char *path, prt_region *region);

#endif
