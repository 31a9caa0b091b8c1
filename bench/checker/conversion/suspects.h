/* The values that may hold the fault of a conversion, and the likeliest of them when no correction proves one. */
#ifndef BENCH_CHECKER_CONVERSION_SUSPECTS_H
#define BENCH_CHECKER_CONVERSION_SUSPECTS_H

#include "bench/checker/conversion/attempt.h"

/* Where noise keeps the values from being matched, an output must be this far off to be wrong. */
#define MAX_UNTRACED_DISTANCE 0.2

typedef struct suspects {
    const matching *found;
    const attempt *tried;
    const bool *differs; /* by converted output */
    bool loses_trace;    /* the matches end long before one of those, so its nearness to the source's proves little */

    /* By converted value. An open one has no match, is near one, and leads to an output that differs. It is exposed
     * if no match lies on some way from it to an unmatched output. */
    bool *is_open, *is_exposed;

    /* The source's values that have no match in the same way, in the order of execution. */
    prt_value_id *targets;
    size_t target_count;
    bool *is_target_exposed; /* by source value */
} suspects;

suspects find_suspects(const attempt *tried, const bool *differs, prt_region *region);

/* A converted value, and the source's value that it should have matched. */
typedef struct mismatch {
    const prt_node *node, *source_node; /* either may be NULL */
    prt_value_id value, target;         /* the target may be PRT_NO_VALUE */
    bool is_twin;                       /* the two nodes are of one kind, and read values that match */
} mismatch;

/* Two faults that no noise can excuse: a value that its scale erases, and a mirrored padding that differs from the
 * source's. The node is NULL if there is none. */
mismatch find_erased_value(const suspects *open);
mismatch find_wrong_mirror(const suspects *open);

/* For when some output is unmatched. */
mismatch guess_mismatch(const suspects *open);

/* Whether quantization may be all that keeps the values from matching, so that the guess must not be blamed. `apart` is
 * the distance of an unmatched output from the source's own. */
bool noise_may_explain(const suspects *open, const mismatch *guess, distance apart);

#endif
