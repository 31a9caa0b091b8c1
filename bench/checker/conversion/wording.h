/* Culprits and notes about a conversion. */
#ifndef BENCH_CHECKER_CONVERSION_WORDING_H
#define BENCH_CHECKER_CONVERSION_WORDING_H

#include "bench/checker/check.h"
#include "bench/checker/conversion/corrections.h"

/* Adds the culprit. The correction's labels may be empty. */
void blame_conversion(check *result, const matching *found, const correction *fault);

/* Says which ports were paired in another way than by their names and as they lie, and which have no partner. */
void note_ports(check *result, const matching *found, const port_pair *inputs, const port_pair *outputs);

/* Says which Tiles of either model the other does without. For a conversion that is sound. */
void note_broadcasts(check *result, const matching *found);

#endif
