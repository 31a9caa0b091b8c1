/* Whether rounding alone accounts for a value that is out of tolerance. No explanation is accepted without
 * evidence from probes, and none is accepted for a NaN or infinity in place of a number. */
#ifndef BENCH_CHECKER_ROUNDING_EXPLANATION_H
#define BENCH_CHECKER_ROUNDING_EXPLANATION_H

#include "bench/checker/rounding/probes.h"
#include "bench/tensors/compare.h"

/* In rising order of what the user should know. */
typedef enum explanation {
    EXPLANATION_NONE = 0,
    EXPLANATION_NEAR_TIE,  /* a choice between values within rounding of each other fell the other way */
    EXPLANATION_AMPLIFIED, /* the model makes much of rounding errors, so no two correct runtimes agree */
    EXPLANATION_RANDOM,    /* it depends on random numbers, which another runtime draws otherwise */
    EXPLANATION_NARROWED   /* a conversion has quantized the model, or rounded it to half */
} explanation;

typedef struct checked_output {
    const char *name;
    comparison result;
    explanation explanation;
} checked_output;

static inline bool output_passes(const checked_output *output)
{
    return output->result.ok || output->explanation != EXPLANATION_NONE;
}

/* Replaces `kept` if `other` is the one that the user should hear of. */
void keep_worse_output(checked_output *kept, const checked_output *other);

/* `actual` and `expected` are two results of the value in `slot`, and `verdict` holds their comparison under `allowed`.
 * The verdict may gain an explanation, or become right if the errors are small and the probes have them too. If the
 * user gave the tolerance, which then has no `of_local`, a near-tie is the only explanation. */
void explain_difference(probe_set *probes, size_t slot, const prt_tensor *actual, const prt_tensor *expected,
                        tolerance allowed, checked_output *verdict);

/* Whether quantizations flip on the way to the value, and `actual` is about as noisy as the probes that have run.
 * One wrong element would pass, so this is for a backend whose steps have all been found right in isolation. */
bool has_noise_of_probes(const probe_set *probes, size_t slot, const prt_tensor *actual, const prt_tensor *expected);

/* Whether the main graph's value changes when its random operators draw other numbers. */
bool is_random_value(const model_map *map, const input_set *inputs, const prt_options *like, prt_value_id value);

#endif
