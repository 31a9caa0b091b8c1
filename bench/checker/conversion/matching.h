/* Pairing the values of a converted model with those of its source, by their contents.
 *
 * The converted model runs first, and its values are kept. The source then runs a node at a time. Each result is
 * looked for among the kept values, by its fingerprint and then in full. If it is found, the source goes on with the
 * converted model's numbers in place of its own. So every comparison sees only the error of the few operators since
 * the last match: quantization noise does not add up, and a near-tie falls the same way in both.
 *
 * A value that has no match is *cleared* if a later value has one. That covers all that only one of the files has. */
#ifndef BENCH_CHECKER_CONVERSION_MATCHING_H
#define BENCH_CHECKER_CONVERSION_MATCHING_H

#include "bench/checker/conversion/traits.h"
#include "bench/checker/reference.h"

/* The distance within which two float32 values match. */
#define FLOAT_NOISE 1e-4

/* Values further apart than this never match, however coarse the weights are. */
#define MAX_NOISE 0.55

/* A fault is looked for this many operators past the last match, and through this many layers. */
enum { MAX_DEPTH = 14, MAX_LAYERS = 3 };

/* One of the two models. */
typedef struct side {
    model_map map;
    const value_traits *traits;
} side;

typedef struct traced_value {
    contents contents; /* The source keeps them only for a value that a correction may have to match */
    prt_region memory; /* of the source's contents */
    bool was_computed, is_cleared;

    prt_value_id match; /* or PRT_NO_VALUE */
    alignment order;    /* reads the converted value in the order of the source's */
    double error;       /* the total distance from the match */
    bool is_doubtful;   /* they are so far apart that only coarse weights excuse it */
    bool is_blank;      /* so little varies in one of them that the match may be chance */
    bool is_shared;     /* the source went on with these numbers */

    double noise;         /* the distance from its match that a sound conversion may give it */
    double passed_noise;  /* the same for the values that are computed from it */
    unsigned depth;       /* the most operators on a way back to a match; those that only rearrange do not count */
    unsigned layer_depth; /* the same for layers */
    uint64_t roots;       /* a hashed set of the matches at the ends of those ways */
} traced_value;

/* One model's part in a matching. */
typedef struct trace {
    const side *side;
    const graph_map *map;
    input_set inputs;
    traced_value *values;
    prt_tensor *outputs;
} trace;

typedef struct matching {
    trace converted, source;
    prt_options options;
    prt_region memory;
    size_t match_count; /* of converted values */
} matching;

/* The inputs hold the same numbers. Release the matching even after a failure. */
PRT_MUST_USE prt_status match_values(matching *found, const side *converted, input_set converted_inputs,
                                     const side *source, input_set source_inputs, const prt_options *like,
                                     prt_error *error);
void release_matching(matching *found);

/* Runs the source on its own. `errors` has an entry for each of its values, and gets the total distance of each
 * matched one from its match. */
PRT_MUST_USE prt_status run_source_alone(matching *found, prt_tensor *outputs, double *errors, prt_error *error);

/* The distance within which two such values match. */
double allowed_distance(const traced_value *converted, const traced_value *source);

static inline bool is_matched(const traced_value *value)
{
    return value->match != PRT_NO_VALUE;
}

static inline bool is_near_a_match(const traced_value *value)
{
    return value->depth <= MAX_DEPTH && value->layer_depth <= MAX_LAYERS;
}

static inline bool is_untraced(const traced_value *value)
{
    return !is_matched(value) && !is_near_a_match(value);
}

#endif
