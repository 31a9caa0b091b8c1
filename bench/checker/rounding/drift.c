/* Traces each value's cumulative error back through the graph, to explain it or to name a culprit. */
#include "bench/checker/rounding/drift.h"

#include "bench/checker/rounding/ties.h"
#include "bench/common/text.h"

#include <math.h>

/* How a value differs from the reference's, from the least to the most serious. */
typedef enum divergence {
    CLOSE,   /* it is within tolerance */
    FLIPPED, /* a node chose otherwise in a few places, which may be near-ties */
    DRIFTED, /* rounding errors have grown past the tolerance */
    DAMAGED  /* a node chose otherwise in too many places for near-ties */
} divergence;

/* Where a value's error comes from. Each value inherits this from its worst input. */

typedef struct error_trace {
    divergence divergence;
    const prt_node *discontinuity;    /* the last node since the last compared value that selects or rounds */
    double drift;                     /* of the last compared value */
    checked_step *source;             /* where the drift last grew while it was still tolerable */
    double drift_before, drift_after; /* at the source's input and output */
    checked_step *last_rounding;      /* the last step that rounded, up to the one before the source */
    const seen_value *first_mismatch; /* the first value that was not close; NULL while it is */
    bool follows_quantization;
} error_trace;

/* ---- Tracing ---- */

static error_trace inherit(const check *result, const prt_node *node)
{
    error_trace worst = {0};
    const prt_node *discontinuity = can_flip(node) ? node : NULL;
    bool follows_quantization = quantizes(node);

    for (size_t i = 0; i < operand_count(node); i++) {
        if (node->inputs[i] == PRT_NO_VALUE)
            continue;
        const error_trace *input = &result->error_traces[node->inputs[i]];
        discontinuity = discontinuity ? discontinuity : input->discontinuity;
        follows_quantization |= input->follows_quantization;
        if (input->divergence > worst.divergence ||
            (input->divergence == worst.divergence && input->drift > worst.drift))
            worst = *input;
    }
    worst.discontinuity = discontinuity;
    worst.follows_quantization = follows_quantization;
    return worst;
}

/* For a node with bodies: the first step inside whose result is not close. */
static checked_step *step_to_blame(const check *result, const prt_node *node, checked_step *own)
{
    const model_map *map = &result->settings->map;
    checked_step *first = NULL;

    for (const graph_map *body = map->graphs; node->body_count > 0 && body < map->graphs + map->graph_count; body++)
        for (size_t i = 0; body->top_owner == node && i < body->graph->value_count; i++) {
            const seen_value *seen = &result->seen[body->first_slot + i];
            if (seen->is_compared && !seen->is_close && (!first || seen->step->position < first->position))
                first = seen->step;
        }
    return first ? first : own;
}

/* Classifies the first value that is not close. One flip in a list moves all the items after it, so there the number
 * of wrong elements says nothing. */
static divergence classify_mismatch(const error_trace *from, const seen_value *seen, prt_type type)
{
    const prt_node *discontinuity = from->discontinuity;
    const bool converts = discontinuity && discontinuity->op->family == PRT_FAMILY_CAST && prt_type_is_float(type);

    if (!discontinuity || converts)
        return DRIFTED;
    if (selects_items(discontinuity) || quantizes(discontinuity) || discontinuity->body_count > 0)
        return FLIPPED;
    return seen->wrong <= max_ties(seen->count, from->follows_quantization) ? FLIPPED : DAMAGED;
}

static bool rounds(const checked_step *step)
{
    for (size_t i = 0; i < step->nodes.count; i++)
        if (rounding_of(step->nodes.items[i]) != ROUNDS_NEVER)
            return true;
    return false;
}

static error_trace trace_value(const check *result, const prt_node *node, error_trace from, prt_value_id value)
{
    const seen_value *seen = &result->seen[value];
    error_trace own = from;

    if (!seen->is_compared)
        return from;
    own.discontinuity = NULL;
    own.drift = seen->drift;

    /* In another shape the same errors can leave the tolerance, which goes by slices. A move has not caused them. */
    const bool leaves_tolerance = !seen->is_close && !node->op->view && !node->op->describe_copy;

    if (from.divergence == CLOSE && (!from.source || seen->drift > 2 * from.drift || leaves_tolerance)) {
        own.source = step_to_blame(result, node, seen->step);
        own.drift_before = from.drift;
        own.drift_after = seen->drift;
    }
    if (seen->is_close) {
        own.divergence = from.divergence == FLIPPED && seen->drift > 0 ? FLIPPED : CLOSE;
        if (own.divergence == CLOSE && rounds(seen->step))
            own.last_rounding = seen->step;
    } else if (from.divergence == CLOSE) {
        own.divergence = classify_mismatch(&from, seen, result->expected->values[value]->type);
        own.first_mismatch = seen;
    }
    return own;
}

static const error_trace *trace_of(const check *result, size_t slot)
{
    static const error_trace unknown = {0};
    return slot < result->settings->map.model->graph.value_count ? &result->error_traces[slot] : &unknown;
}

/* ---- Explaining ---- */

const char *describe_growth(check *result, size_t slot)
{
    const error_trace *from = trace_of(result, slot);

    if (!from->source || from->drift_after == 0)
        return "";
    return format_text(&result->memory, ", most of all at %s", describe_nodes(from->source->nodes, &result->memory));
}

static const char *describe_flips(const seen_value *seen, prt_region *region)
{
    return seen->count ? format_text(region, "%zu of its %zu results", seen->wrong, seen->count)
                       : "the number of its results";
}

static void note_explanation(check *result, size_t slot, const checked_output *verdict)
{
    const error_trace *from = trace_of(result, slot);
    prt_region *region = &result->memory;

    if (verdict->explanation == EXPLANATION_AMPLIFIED) {
        add_note(result, format_text(region,
                                     "the model amplifies rounding errors%s. Every step is right, and float32's "
                                     "rounding alone moves \"%s\" as far; this is not a fault",
                                     describe_growth(result, slot), verdict->name));
    } else if (verdict->explanation == EXPLANATION_NEAR_TIE && from->divergence == FLIPPED) {
        from->first_mismatch->step->is_flipped = true;
        add_note(result, format_text(region, "near-tie at %s: rounding alone changes %s; this is not a fault",
                                     describe_nodes(from->first_mismatch->step->nodes, region),
                                     describe_flips(from->first_mismatch, region)));
    }
}

void explain_drift(check *result, probe_set probes[PRECISIONS], size_t slot, const prt_tensor *actual,
                   const prt_tensor *expected, checked_output *verdict)
{
    const bool uses_half = result->settings->uses_half;
    const tolerance allowed = output_tolerance(result, slot, expected->type, uses_half);

    if (trace_of(result, slot)->divergence == DAMAGED)
        return;
    if (uses_half)
        explain_difference(&probes[IN_HALF], slot, actual, expected, allowed, verdict);
    if (!output_passes(verdict))
        explain_difference(&probes[IN_FLOAT], slot, actual, expected, allowed, verdict);
    note_explanation(result, slot, verdict);
}

static bool has_wrong_step(const check *result)
{
    for (size_t i = 0; i < result->culprit_count; i++)
        if (result->culprits[i].kind != CULPRIT_HALF_RANGE)
            return true;
    return false;
}

static bool quantizes_dynamically(const model_map *map)
{
    for (const graph_map *each = map->graphs; each < map->graphs + map->graph_count; each++)
        for (size_t i = 0; i < each->graph->node_count; i++)
            if (each->graph->nodes[i]->op->family == PRT_FAMILY_DYNAMIC_QUANTIZE)
                return true;
    return false;
}

/* Where a flip changes later scales, later runs or a later choice such as an ArgMax, it sets off many more, and then
 * some element always lies beyond the probes. Half precision's probes count only for a half cache, because --repair can
 * mend the rest of fp16. */
static void explain_spread_noise(check *result, size_t index)
{
    const checker *settings = result->settings;
    const size_t slot = settings->map.model->graph.outputs[index];
    const bool is_half_cache = result->series_results && settings->options->cache_precision == PRT_PRECISION_FP16 &&
                               settings->options->precision != PRT_PRECISION_FP16;
    bool has_judged_steps = false;

    for (size_t i = 0; i < result->step_count; i++)
        has_judged_steps |= result->steps[i]->is_judged;

    const bool changes_choice = probes_of_outputs(result)[IN_FLOAT].flips[slot] & FLIPS_ELEMENTS;
    const bool cascades = result->series_results || changes_choice || quantizes_dynamically(&settings->map);
    const bool holds_magnitudes = prt_type_is_float(result->expected->outputs[index].type) ||
                                  settings->map.model->graph.output_ports[index].scale != 0;
    if (!has_judged_steps || settings->rtol >= 0 || settings->atol >= 0 || !cascades || !holds_magnitudes)
        return;
    for (size_t precision = IN_FLOAT; precision <= (is_half_cache ? IN_HALF : IN_FLOAT); precision++)
        if (has_noise_of_probes(&probes_of_outputs(result)[precision], slot, &result->results[index],
                                &result->expected->outputs[index]))
            result->outputs[index].explanation = EXPLANATION_AMPLIFIED;
}

void trace_drift(check *result)
{
    const prt_graph *graph = &result->settings->map.model->graph;
    const reference *expected = result->expected;

    result->error_traces = ALLOCATE(&result->memory, graph->value_count, error_trace);
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        const error_trace from = inherit(result, node);
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j] != PRT_NO_VALUE)
                result->error_traces[node->outputs[j]] = trace_value(result, node, from, node->outputs[j]);
    }
    for (size_t i = 0; i < graph->output_count && result->results && !has_wrong_step(result); i++) {
        if (result->outputs[i].result.ok)
            continue;
        explain_drift(result, probes_of_outputs(result), graph->outputs[i], &result->results[i], &expected->outputs[i],
                      &result->outputs[i]);
        if (!output_passes(&result->outputs[i]))
            explain_spread_noise(result, i);
    }
}

/* ---- Blaming ---- */

static const char *describe_drift(const check *result, const error_trace *from, prt_region *region)
{
    const checked_step *step = from->source;
    const char *reason = result->settings->uses_half ? "fp16 rounding errors grow here" : "rounding errors grow here";

    if (step->is_half && step->largest > 0 && step->largest < SMALLEST_NORMAL_HALF)
        reason = format_text(region, "fp16 underflow: its output is at most %.3g, and half loses digits below 6.1e-05",
                             step->largest);
    return format_text(
        region, "%s. The step is right on its inputs, but the error rises from %.2g to %.2g of the largest value",
        reason, from->drift_before, from->drift_after);
}

/* Where a choice or a NaN goes wrong, the step that rounded its input shares the blame. */
static const char *describe_damage(const check *result, const error_trace *from, prt_region *region)
{
    const checked_step *last_rounding = from->last_rounding;
    const char *outcome = from->first_mismatch->is_finite
                              ? format_text(region, "changes %s", describe_flips(from->first_mismatch, region))
                              : "turns numbers into NaN or infinity";

    return format_text(region, "%s%s%s %s at %s. That is no near-tie, though each step is right on its inputs",
                       result->settings->uses_half ? "precision lost to fp16" : "rounding", last_rounding ? " in " : "",
                       last_rounding ? describe_nodes(last_rounding->nodes, region) : "", outcome,
                       describe_nodes(from->source->nodes, region));
}

static node_list join_nodes(node_list first, node_list second, prt_region *region)
{
    node_list both = {0};

    for (size_t i = 0; i < first.count + second.count; i++) {
        const prt_node *node = i < first.count ? first.items[i] : second.items[i - first.count];
        if (!has_node(both, node))
            *APPEND(region, both.items, both.count) = node;
    }
    return both;
}

culprit *blame_drift(check *result, size_t slot, const char *where, const comparison *found)
{
    const error_trace *from = trace_of(result, slot);
    prt_region *region = &result->memory;
    checked_step *step = from->source ? from->source : result->seen[slot].step;
    node_list nodes = step ? step->nodes : (node_list){0};
    const char *cause = "no step accounts for it";

    if (step && step->is_culprit)
        return NULL;
    if (from->source && from->divergence != CLOSE &&
        (from->divergence != DRIFTED || !from->first_mismatch->is_finite)) {
        cause = describe_damage(result, from, region);
        nodes = from->last_rounding ? join_nodes(from->last_rounding->nodes, nodes, region) : nodes;
    } else if (from->source) {
        cause = describe_drift(result, from, region);
    } else if (!step && slot < result->settings->map.model->graph.value_count) {
        nodes = origins_of(result->settings->map.graphs->producers[slot], region);
    }
    return add_culprit(result, CULPRIT_DRIFT, step, nodes,
                       format_text(region, "%s; in %s, %s", cause, where, found->summary));
}
