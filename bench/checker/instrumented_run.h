/* The run in which the checker reads every step's inputs and outputs. */
#ifndef BENCH_CHECKER_INSTRUMENTED_RUN_H
#define BENCH_CHECKER_INSTRUMENTED_RUN_H

#include "bench/checker/check.h"

/* Fills in the check's steps and seen values. With `times`, a log of the same context, it also judges each step in
 * isolation and adds the culprits. */
PRT_MUST_USE prt_status run_instrumented(check *result, prt_context *context, const step_log *times,
                                         prt_tensor *outputs, prt_error *error);

#endif
