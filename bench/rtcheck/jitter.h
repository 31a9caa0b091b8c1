/* Telling a near-tie from a fault when the other runtime's inner values are unknown. */
#ifndef BENCH_RTCHECK_JITTER_H
#define BENCH_RTCHECK_JITTER_H

#include "bench/rtcheck/check.h"

/* `value` is the main graph's, with the reference's tensor, and `found` is how that differs from a golden. True if it
 * follows a node that selects or rounds, and rounding alone moves it about as far. */
bool rounding_explains(const check *result, held_value value, const comparison *found, tolerance allowed);

#endif
