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

/* The step's operators, or what it does to which value. */
const char *step_title(const logged_step *step, prt_region *region);

void print_text_report(const measurement *result, prt_region *region);
void print_json_report(const measurement *result, prt_region *region);

/* In Chrome's trace format. */
void write_trace(const measurement *result, const char *path, prt_region *region);

#endif
