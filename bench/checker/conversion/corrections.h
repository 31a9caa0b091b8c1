/* Finding the node of a converted model, and the setting for it, with which an open value gains a match. That tells
 * a wrong Pad or Transpose from a sound one, although neither has a counterpart in the source. */
#ifndef BENCH_CHECKER_CONVERSION_CORRECTIONS_H
#define BENCH_CHECKER_CONVERSION_CORRECTIONS_H

#include "bench/checker/conversion/suspects.h"

typedef struct correction {
    mismatch place;   /* its node is the one to change, and NULL if none was found. Its value may be a later node's */
    text_list labels; /* the settings that work */
    const char *as_written;
    const side *corrected; /* the model with the first of them */
    bool mends_outputs;    /* every output of that has a match */
} correction;

correction find_correction(const suspects *open, prt_region *region);

/* A value of the converted model, computed again if it was not kept. NULL if that cannot be done. */
const prt_tensor *recompute_value(const matching *found, prt_value_id value, prt_region *region);

#endif
