#include "bench/rtcheck/drift.h"

#include "bench/common/text.h"

#include <math.h>

enum { NOTED_FLIPS = 3 };

/* In rising order of blame. */
typedef enum standing { CLOSE, FLIPPED, DRIFTED } standing;

typedef struct lineage {
    standing standing;
    const prt_node *flipper;          /* the last node since the last compared value that selects or rounds */
    double drift;                     /* of the last compared value */
    checked_step *source;             /* where the drift last grew while it was still tolerable */
    double drift_before, drift_after; /* that step */
} lineage;

typedef struct tracing {
    check *result;
    lineage *values; /* of the main graph */
    size_t flips;
} tracing;

static lineage inherit(const tracing *state, const prt_node *node)
{
    lineage worst = {0};
    const prt_node *flipper = can_flip(node) ? node : NULL;

    for (size_t i = 0; i < operand_count(node); i++) {
        if (node->inputs[i] == PRT_NO_VALUE)
            continue;
        const lineage *input = &state->values[node->inputs[i]];
        flipper = flipper ? flipper : input->flipper;
        if (input->standing > worst.standing || (input->standing == worst.standing && input->drift > worst.drift))
            worst = *input;
    }
    worst.flipper = flipper;
    return worst;
}

static void note_flip(tracing *state, const prt_node *node, const seen_value *seen)
{
    prt_region *region = &state->result->memory;

    seen->step->is_flipped = true;
    if (state->flips++ >= NOTED_FLIPS)
        return;
    const char *outcome = seen->count ? format_text(region, "%zu of its %zu results", seen->wrong, seen->count)
                                      : "the number of its results";
    add_note(state->result,
             format_text(region, "near-tie at %s: rounding within tolerance changes %s; this is not a fault",
                         describe_nodes(seen->step->nodes.count ? seen->step->nodes : (node_list){&node, 1}, region),
                         outcome));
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

/* Half precision makes ties of values that are far apart. Rounding those to whole numbers, as index arithmetic does, is
 * damage to repair; so is a comparison or an ArgMax that changes often. */
static bool is_tie_in_half(const prt_node *flipper, const seen_value *seen, prt_type type)
{
    const prt_family family = flipper->op->family;

    if (family == PRT_FAMILY_ARG_REDUCE || type == PRT_BOOL)
        return seen->wrong <= 1 + seen->count / 20;
    return family != PRT_FAMILY_ELEMENTWISE && family != PRT_FAMILY_CAST;
}

static lineage trace_value(tracing *state, const prt_node *node, lineage from, prt_value_id value)
{
    const seen_value *seen = &state->result->seen[value];
    const prt_tensor *expected = state->result->expected->values[value];
    lineage own = from;

    if (!seen->is_compared)
        return from;
    own.flipper = NULL;
    own.drift = seen->drift;
    if (from.standing == CLOSE && (!from.source || seen->drift > 2 * from.drift || !seen->is_close)) {
        own.source = step_to_blame(state->result, node, seen->step);
        own.drift_before = from.drift;
        own.drift_after = seen->drift;
    }
    if (seen->is_close) {
        own.standing = from.standing == FLIPPED && seen->drift > 0 ? FLIPPED : CLOSE;
    } else if (from.standing == CLOSE) {
        const prt_node *flipper = from.flipper ? from.flipper : prt_type_is_float(expected->type) ? NULL : node;
        const bool flips = flipper && !seen->step->is_culprit &&
                           (!state->result->settings->uses_half || is_tie_in_half(flipper, seen, expected->type));
        own.standing = flips ? FLIPPED : DRIFTED;
        if (flips)
            note_flip(state, node, seen);
    }
    return own;
}

static void blame_drift(check *result, const checked_output *output, const lineage *from, size_t index)
{
    prt_region *region = &result->memory;
    checked_step *step = from->source;
    const char *reason = "the model amplifies rounding errors here";

    if (step && step->is_culprit)
        return;
    if (step && step->is_half && step->largest > 0 && step->largest < SMALLEST_NORMAL_HALF)
        reason = format_text(region, "fp16 underflow: its output is at most %.3g, and half loses digits below 6.1e-05",
                             step->largest);
    else if (result->settings->uses_half)
        reason = "fp16 rounding errors grow here";
    const char *cause =
        step ? format_text(
                   region,
                   "%s. The step is right on its inputs, but the error rises from %.2g to %.2g of the largest value",
                   reason, from->drift_before, from->drift_after)
             : "no step accounts for it";
    const prt_graph *graph = &result->settings->map.model->graph;
    const prt_node *producer = result->settings->map.graphs->producers[graph->outputs[index]];
    culprit *made =
        add_culprit(result, CULPRIT_DRIFT, step, step ? step->nodes : origins_of(producer, region),
                    format_text(region, "%s; in output \"%s\", %s", cause, output->name, output->result.summary));
    made->value_name = output->name;
    made->actual = &result->results[index];
    made->expected = &result->expected->outputs[index];
}

void explain_drift(check *result)
{
    const prt_graph *graph = &result->settings->map.model->graph;
    tracing state = {result, TAKE(&result->memory, graph->value_count, lineage), 0};
    const bool is_explained = result->culprit_count > 0;

    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        const lineage from = inherit(&state, node);
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j] != PRT_NO_VALUE) {
                const prt_value_id id = node->outputs[j];
                state.values[id] = trace_value(&state, node, from, id);
                result->seen[id].follows_flip = state.values[id].standing == FLIPPED;
            }
    }
    if (state.flips > NOTED_FLIPS)
        add_note(result, format_text(&result->memory, "%zu more near-tie%s", state.flips - NOTED_FLIPS,
                                     plural(state.flips - NOTED_FLIPS)));
    for (size_t i = 0; i < graph->output_count; i++) {
        checked_output *output = &result->outputs[i];
        const lineage *from = &state.values[graph->outputs[i]];
        if (output->result.ok || is_explained)
            continue;
        output->is_near_tie = from->standing == FLIPPED;
        if (!output->is_near_tie)
            blame_drift(result, output, from, i);
    }
}
