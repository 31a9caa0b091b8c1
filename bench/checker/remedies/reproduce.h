/* Running a culprit's nodes as a model of their own: to tell a rewrite from a kernel, and to write a test case. */
#ifndef BENCH_CHECKER_REMEDIES_REPRODUCE_H
#define BENCH_CHECKER_REMEDIES_REPRODUCE_H

#include "bench/checker/check.h"

/* Runs each fused culprit's nodes unfused, and adds what that shows to its cause. */
void try_unfused(check *result);

/* Writes the smallest part of the model that still shows the first culprit's failure, as a golden case in `folder`.
 * Returns a line that says what it wrote, or why nothing. */
const char *write_reproducer(check *result, const char *folder);

#endif
