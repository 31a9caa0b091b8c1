/* When the reference differs from a golden too: finding the node and the attribute values that make them agree. */
#ifndef BENCH_CHECKER_GOLDEN_ATTRIBUTE_SEARCH_H
#define BENCH_CHECKER_GOLDEN_ATTRIBUTE_SEARCH_H

#include "bench/checker/golden/golden.h"

/* `differs` has a flag for each golden. Adds culprits, or stops on a shape that no alternative explains. */
void search_attributes(check *result, const golden_set *goldens, const bool *differs);

#endif
