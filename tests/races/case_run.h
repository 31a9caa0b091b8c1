/* Running a case's first data set, for the programs in this folder. They are made for ThreadSanitizer, under which
 * Criterion cannot start, so any failure stops the process. */
#ifndef TESTS_RACES_CASE_RUN_H
#define TESTS_RACES_CASE_RUN_H

#include "bench/common/heap.h"

typedef struct case_plan {
    const char *folder;
    prt_model *model;
    prt_plan *plan;
} case_plan;

case_plan plan_case(const char *folder, prt_backend_choice backend, size_t threads);
void destroy_case_plan(case_plan *plan);

/* A new context, with the case's inputs set. */
prt_context *open_case(const case_plan *plan);

/* Runs the context, and compares its outputs with the case's. */
void run_and_compare(const case_plan *plan, prt_context *context);

#endif
