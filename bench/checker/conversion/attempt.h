/* A matching of two models under one pairing of their inputs, and the search for the pairing. */
#ifndef BENCH_CHECKER_CONVERSION_ATTEMPT_H
#define BENCH_CHECKER_CONVERSION_ATTEMPT_H

#include "bench/checker/conversion/ports.h"

/* What is compared. The inputs are the converted model's. */
typedef struct compared_models {
    const side *converted, *source;
    const input_set *inputs;
    const prt_options *options;
} compared_models;

typedef struct attempt {
    compared_models models;
    prt_region memory;
    const port_pair *inputs, *outputs;
    matching found;

    /* By output: it differs even from what the source makes of the last values that match. */
    bool *is_unmatched;
    size_t unmatched_count;
} attempt;

const side *new_side(model_map map, prt_region *region);

/* Release the attempt even after a failure. */
PRT_MUST_USE prt_status make_attempt(compared_models models, const port_pair *inputs, attempt *made, prt_error *error);
void release_attempt(attempt *made);

/* Where names and shapes leave a choice, this changes the pairing for as long as more values match. After a failure
 * there is nothing to release. */
PRT_MUST_USE prt_status find_best_attempt(compared_models models, attempt *best, prt_region *region, prt_error *error);

/* The higher, the more alike the two models are. */
int64_t score_attempt(const attempt *made);

#endif
