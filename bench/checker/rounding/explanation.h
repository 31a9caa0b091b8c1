/* Whether rounding alone accounts for a value that is out of tolerance. Nothing is excused without evidence from
 * probes, and a NaN or infinity in place of a number never is. */
#ifndef BENCH_CHECKER_ROUNDING_EXPLANATION_H
#define BENCH_CHECKER_ROUNDING_EXPLANATION_H

#include "bench/checker/rounding/probes.h"
#include "bench/tensors/compare.h"

/* In rising order of what the user should know. */
typedef enum excuse {
    EXCUSE_NONE = 0,
    EXCUSE_NEAR_TIE,  /* a choice between values within rounding of each other fell the other way */
    EXCUSE_AMPLIFIED, /* the model makes much of rounding errors, so no two correct runtimes agree */
    EXCUSE_RANDOM     /* it depends on random numbers, which another runtime draws otherwise */
} excuse;

typedef struct checked_output {
    const char *name;
    comparison result;
    excuse excuse;
} checked_output;

static inline bool output_passes(const checked_output *output)
{
    return output->result.ok || output->excuse != EXCUSE_NONE;
}

/* `verdict` holds the comparison of `actual` with `expected` under `allowed`, and they are results of the value in
 * `slot`. It gains an excuse, or becomes right if the errors are small and the probes have them too, or stays wrong. A
 * tolerance that the user gave, which is one without a share of the neighbours, yields to near-ties alone. */
void seek_excuse(probe_set *probes, size_t slot, const prt_tensor *actual, const prt_tensor *expected,
                 tolerance allowed, checked_output *verdict);

/* Whether the main graph's value changes when its random operators draw other numbers. */
bool depends_on_draws(const model_map *map, const input_set *inputs, const prt_options *like, prt_value_id value);

#endif
