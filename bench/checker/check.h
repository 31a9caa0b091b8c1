/* Checking one context against the reference, on one set of inputs.
 *
 * An instrumented run reads every step's inputs and outputs, and measures two errors for each step:
 *
 * - The isolated error compares the step with the reference kernels on the inputs that the step really got. A step
 *   that exceeds its tolerance there is a culprit, whatever came before it.
 * - The cumulative error, or drift, compares the step's outputs with those of a whole run of the reference. It shows
 *   where rounding errors grow when every step is right.
 *
 * Instrumentation hides races, so the outputs come from an uninstrumented run. */
#ifndef BENCH_CHECKER_CHECK_H
#define BENCH_CHECKER_CHECK_H

#include "bench/checker/rounding/explanation.h"
#include "bench/checker/tolerance.h"
#include "bench/common/step_log.h"

typedef struct checker {
    model_map map;
    const prt_options *options;
    double rtol, atol;   /* the user's; negative where not given */
    bool uses_half;      /* outputs get half precision's tolerance */
    bool stops_at_first; /* judge no step after the first culprit */
} checker;

checker new_checker(const prt_model *model, const prt_options *options, prt_region *region);

typedef struct checked_step {
    step_key key;
    size_t position; /* in the order of execution */
    node_list nodes; /* for a reorder or transfer, those that make its value, or else read it */
    const char *backend, *kernel;
    const char *rewrite;    /* that fused it, or NULL */
    const char *value_name; /* of what a reorder or transfer carries */
    bool is_half, is_in_body, is_tuned;
    double milliseconds;

    bool is_judged;
    double error, error_ratio; /* isolated: as a fraction of the largest magnitude, and of the tolerance */
    double drift;              /* cumulative, as a fraction of the largest magnitude; negative if not compared */
    double largest;            /* of the reference's outputs */
    bool is_culprit, is_flipped;
} checked_step;

typedef enum culprit_kind {
    CULPRIT_WRONG,      /* wrong on the inputs that it got */
    CULPRIT_HALF_RANGE, /* the same, because half cannot hold a value */
    CULPRIT_DRIFT,      /* right on its inputs, but this is where rounding errors grow */
    CULPRIT_UNSTEADY,   /* a race, stale state or overwritten memory */
    CULPRIT_REFUSED,    /* the run fails where the reference's does not */
    CULPRIT_STATE,      /* right when the state is set by hand, but not on the one that earlier runs have left */
    CULPRIT_MODEL,      /* the model file computes something other than the golden, on every backend */
    CULPRIT_CONVERSION  /* the same, but the other result is that of the file which it was converted from */
} culprit_kind;

static inline bool is_fault_of_file(culprit_kind kind)
{
    return kind == CULPRIT_MODEL || kind == CULPRIT_CONVERSION;
}

typedef struct culprit {
    culprit_kind kind;
    node_list nodes;
    const checked_step *step; /* may be NULL */
    const char *backend, *cause;
    const char *source_node; /* of a conversion: the name of the node whose result it should have; may be NULL */

    /* The evidence, where there is any: a value and what it should be; and the step's nodes with their inputs. */
    const char *value_name;
    const prt_tensor *actual, *expected;
    subgraph part;
    value_list part_outputs;
    tolerance allowed;
} culprit;

/* What the instrumented run saw of one value. */
typedef struct seen_value {
    checked_step *step; /* NULL if no step stores it */
    uint64_t fingerprint;
    bool is_compared, is_close;
    bool is_finite;      /* wherever the reference is */
    size_t wrong, count; /* elements that are not close, and all */
    double drift;
    const prt_tensor *kept; /* if the caller asked for it */
    bool is_replayed;       /* fusion removed it, so `kept` comes from its step's inputs */
} seen_value;

typedef struct check {
    checker *settings;
    reference *expected;
    prt_region memory;
    const bool *keep; /* by slot: values to keep; may be NULL */

    /* NULL, or what a run in a series gave for these inputs. It takes the place of the uninstrumented run. */
    const prt_tensor *series_results;

    prt_tensor *results;              /* the outputs, of the uninstrumented run if there was one; NULL if it failed */
    seen_value *seen;                 /* by slot */
    struct error_trace *error_traces; /* by value of the main graph: where its error comes from */
    checked_step **steps;
    size_t step_count;
    culprit *culprits; /* in the order of execution */
    size_t culprit_count;
    checked_output *outputs;
    size_t output_count;
    bool has_nan_output; /* on the reference too */
    text_list notes;
    const char *device; /* or NULL */
} check;

check new_check(checker *settings, reference *expected);

/* Measures both errors of every step, and makes an uninstrumented run. Records the reference if that has not run yet.
 * Stops if the model cannot run. */
void check_fully(check *result, const session *tested);

/* Measures the cumulative errors alone, which is quick. The reference must have run. */
void check_outputs_only(check *result, const session *tested);

bool check_passes(const check *result);
void release_check(check *result);

/* ---- For the parts of the checker ---- */

/* A wrong index or shape can make a later step refuse. That is a finding, while any other failure is the machine's. */
static inline bool is_finding(prt_status status)
{
    return status == PRT_INVALID_INPUT || status == PRT_INVALID_MODEL;
}

/* The tolerance of an output that is as precise as `type`. */
tolerance tolerance_for_type(const checker *settings, prt_type type, bool uses_half);

/* The tolerance of an output or a golden. The reference must have run. */
tolerance output_tolerance(const check *result, size_t slot, prt_type type, bool uses_half);

/* One set of probes for each precision, of the outputs and of the slots that `is_wanted` marks. That may be NULL. */
enum { IN_FLOAT, IN_HALF, PRECISIONS };
probe_set *new_probe_sets(const check *result, const bool *is_wanted, prt_region *region);

/* The probe sets of the outputs alone. The reference keeps them for later checks on the same inputs. */
probe_set *probes_of_outputs(check *result);

/* Adds a culprit at its place in the order of execution. The address holds until the next is added. */
culprit *add_culprit(check *result, culprit_kind kind, checked_step *step, node_list nodes, const char *cause);
void add_note(check *result, const char *note);

/* Such as `"conv1", "bn1" (Conv+BatchNormalization)`. */
const char *describe_nodes(node_list nodes, prt_region *region);

#endif
