/* For testing that a rewrite fires on its pattern, and stays away from a near miss. Each check also compares the
 * outputs with those of the reference, which runs the graph as written. */
#ifndef TESTS_LOADER_REWRITE_PATTERNS_H
#define TESTS_LOADER_REWRITE_PATTERNS_H

#include "tests/support/run.h"

#define IMAGE "input x float32[1,4,6,5]; const w float32[6,4,3,3];"
#define ROWS "input x float32[2,3,8] ~ -3 3;"

/* `steps` is as for expect_like_reference. */
void expect_rewritten_steps(const char *steps, const char *text);

/* No step comes from a rewrite with `rewrite` in its name. For a near miss, whose nodes other rewrites may take. */
void expect_no_rewrite(const char *rewrite, const char *text);

#endif
