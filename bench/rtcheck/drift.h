/* Explaining differences that no single step is to blame for: flips at near-ties, and rounding errors that grow. */
#ifndef BENCH_RTCHECK_DRIFT_H
#define BENCH_RTCHECK_DRIFT_H

#include "bench/rtcheck/check.h"

/* Once the outputs are compared. Excuses those that differ through a flip, and names a culprit for the others. */
void explain_drift(check *result);

#endif
