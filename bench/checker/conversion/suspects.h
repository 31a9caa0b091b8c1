/* The values that may hold the fault of a conversion, and the likeliest of them when no correction proves one. */
#ifndef BENCH_CHECKER_CONVERSION_SUSPECTS_H
#define BENCH_CHECKER_CONVERSION_SUSPECTS_H

#include "bench/checker/conversion/attempt.h"

typedef struct suspects {
    const matching *found;
    const attempt *tried;
    const bool *differs; /* by converted output */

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

/* For when some output is unmatched. */
mismatch guess_mismatch(const suspects *open);

/* Whether two nodes are one operator of the file. */
bool is_same_operator(const prt_node *a, const prt_node *b);

#endif
