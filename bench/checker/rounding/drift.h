/* Explaining differences that no single step is to blame for: flips at near-ties, and rounding errors that grow. */
#ifndef BENCH_CHECKER_ROUNDING_DRIFT_H
#define BENCH_CHECKER_ROUNDING_DRIFT_H

#include "bench/checker/check.h"

/* Call this once the outputs are compared. It follows each value's error back to where it began, and explains the
 * outputs that differ through rounding alone. */
void trace_drift(check *result);

/* Judges the backend's result for any value in the same way. Its slot must be among those that the probes record. */
void explain_drift(check *result, probe_set probes[PRECISIONS], size_t slot, const prt_tensor *actual,
                   const prt_tensor *expected, checked_output *verdict);

/* Names a culprit for a value that differs though every step is right. `where` reads like `output "y"`. */
culprit *blame_drift(check *result, size_t slot, const char *where, const comparison *found);

/* Such as `, most of all at "phase" (Atan)`, or "" if the backend's errors grow nowhere. */
const char *describe_growth(check *result, size_t slot);

#endif
