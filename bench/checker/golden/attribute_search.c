/* A greedy search over the nodes' alternatives. Each trial runs the model and measures its distance from a golden. */
#include "bench/checker/golden/attribute_search.h"

#include "bench/checker/golden/alternatives.h"
#include "bench/common/console.h"
#include "bench/inputs/random_inputs.h"
#include "kernels/ops/quantized/quantize.h"

#include <math.h>
#include <string.h>

/* How many nodes may be wrong at once, each in its own way, before one golden. */
enum { MAX_ROUNDS = 4 };

/* Each trial runs the model, and a large one has thousands of alternatives. */
#define SEARCH_SECONDS 120.0

/* A change is kept only if it shrinks the distance to less than this fraction of what it was. */
#define MAX_DISTANCE_RATIO 0.98

#define AS_WRITTEN SIZE_MAX

/* A node that has alternatives. */
typedef struct candidate {
    const prt_node *node;
    const graph_map *graph;
    alternative_list alternatives;
    size_t *duplicates; /* for each alternative, the first that gives the same output here, or AS_WRITTEN; NULL until
                           needed */
    size_t choice;      /* the current alternative, or AS_WRITTEN */
    bool is_active;     /* the target depends on it, so the search may change it */
    bool is_cleared;    /* an earlier golden has settled it */
} candidate;

typedef struct search {
    check *result;
    prt_region *region;
    prt_options options;
    candidate *candidates;
    size_t count;
    const golden *target;
    size_t trials, expected_trials;
    double deadline;
    bool was_cut_short;
} search;

/* ---- Trying the current choices ---- */

static const prt_node *current_node(const search *state, const prt_node *node, prt_region *region);

static prt_graph current_graph(const search *state, const prt_graph *graph, prt_region *region)
{
    const prt_node **nodes = ALLOCATE(region, graph->node_count, const prt_node *);
    prt_graph copy = *graph;

    for (size_t i = 0; i < graph->node_count; i++)
        nodes[i] = current_node(state, graph->nodes[i], region);
    copy.nodes = nodes;
    return copy;
}

static const prt_node *current_node(const search *state, const prt_node *node, prt_region *region)
{
    for (const candidate *each = state->candidates; each != state->candidates + state->count; each++)
        if (each->node == node && each->choice != AS_WRITTEN)
            return each->alternatives.items[each->choice].node;
    if (node->body_count == 0)
        return node;

    prt_node *copy = memcpy(ALLOCATE(region, 1, prt_node), node, sizeof *node);
    prt_graph *bodies = ALLOCATE(region, node->body_count, prt_graph);
    for (size_t i = 0; i < node->body_count; i++)
        bodies[i] = current_graph(state, &node->bodies[i], region);
    copy->bodies = bodies;
    copy->origin = copy;
    return copy;
}

static tolerance target_tolerance(const search *state)
{
    const golden *target = state->target;
    return golden_tolerance(state->result, target, false);
}

/* The sum of squared errors against the target: 0 for a match, and infinite if the shapes differ or the run fails. */
static double current_distance(search *state)
{
    state->was_cut_short |= clock_seconds() > state->deadline;
    if (state->was_cut_short)
        return INFINITY;

    const check *result = state->result;
    prt_region region = new_region();
    const prt_graph graph = current_graph(state, &result->settings->map.model->graph, &region);
    graph_value value = {state->target->value, NULL};
    double distance = INFINITY;

    show_progress("trying other attributes", state->trials++, state->expected_trials);
    if (compute_values(&graph, &result->expected->inputs, &state->options, (value_list){&value, 1}, &region, NULL) ==
        PRT_OK) {
        tolerance allowed = target_tolerance(state);
        allowed.slices = SLICES_WIDE; /* there are no probes here to explain an element that sums to nearly nothing */
        const comparison found =
            compare_values(value.tensor, orient_golden(state->target, value.tensor, &region), allowed);
        if (found.ok)
            distance = 0;
        else if (found.is_comparable)
            distance = found.noise;
    }
    prt_region_release(&region);
    return distance;
}

static uint64_t fingerprint_of_output(const prt_node *node, const prt_tensor **inputs)
{
    prt_region region = new_region();
    prt_tensor *outputs = ALLOCATE(&region, node->output_count, prt_tensor);
    const uint64_t result = prt_evaluate(node, inputs, &region, outputs, NULL) == PRT_OK ? fingerprint(outputs) : 0;

    prt_region_release(&region);
    return result;
}

/* Most of a Resize's alternatives pick the same elements as another, and need no run of the whole model. */
static void find_duplicates(search *state, candidate *one)
{
    const prt_node *node = one->node;
    const size_t count = one->alternatives.count;
    prt_region region = new_region();
    value_list values = {0};

    one->duplicates = ALLOCATE(state->region, count, size_t);
    for (size_t i = 0; i < count; i++)
        one->duplicates[i] = i;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != PRT_NO_VALUE)
            *APPEND(&region, values.items, values.count) = (graph_value){node->inputs[i], NULL};
    if (node->op->family == PRT_FAMILY_RESIZE && !one->graph->top_owner && !state->was_cut_short &&
        compute_values(one->graph->graph, &state->result->expected->inputs, &state->options, values, &region, NULL) ==
            PRT_OK) {
        const prt_tensor **inputs = ALLOCATE(&region, node->input_count, const prt_tensor *);
        uint64_t *fingerprints = ALLOCATE(&region, count, uint64_t);
        for (size_t i = 0; i < node->input_count; i++)
            inputs[i] = find_tensor(values, node->inputs[i]);
        const uint64_t written = fingerprint_of_output(node, inputs);
        for (size_t i = 0; i < count; i++) {
            fingerprints[i] = fingerprint_of_output(one->alternatives.items[i].node, inputs);
            if (fingerprints[i] == 0)
                continue;

            size_t first = 0;
            while (fingerprints[first] != fingerprints[i])
                first++;
            one->duplicates[i] = fingerprints[i] == written ? AS_WRITTEN : first;
        }
    }
    prt_region_release(&region);
}

/* The distance with each of a candidate's alternatives, the other choices staying as they are. */
static const double *try_alternatives(search *state, candidate *one)
{
    double *distances = ALLOCATE(state->region, one->alternatives.count, double);
    const size_t before = one->choice;

    if (!one->duplicates)
        find_duplicates(state, one);
    for (size_t i = 0; i < one->alternatives.count; i++) {
        one->choice = i;
        if (one->duplicates[i] == AS_WRITTEN)
            distances[i] = INFINITY;
        else if (one->duplicates[i] < i)
            distances[i] = distances[one->duplicates[i]];
        else
            distances[i] = current_distance(state);
    }
    one->choice = before;
    return distances;
}

/* ---- Reporting ---- */

static checked_step *step_running(const check *result, const prt_node *node)
{
    for (size_t i = 0; i < result->step_count; i++)
        if (runs_nodes(result->steps[i]->key.kind) && has_node(result->steps[i]->nodes, node))
            return result->steps[i];
    return NULL;
}

static void blame_node(search *state, const prt_node *node, const char *cause)
{
    check *result = state->result;
    const golden *target = state->target;
    culprit *made = add_culprit(result, CULPRIT_MODEL, node ? step_running(result, node) : NULL,
                                origins_of(node, &result->memory), cause);

    made->value_name = target->name;
    made->actual = target->from_reference;
    made->expected = target->oriented;
    made->allowed = target_tolerance(state);
    if (!target->graph->top_owner)
        *APPEND(&result->memory, made->part_outputs.items, made->part_outputs.count) =
            (graph_value){target->value, made->expected};
}

/* Whether an alternative changes more attributes than another that matches too. */
static bool has_needless_part(const candidate *one, size_t index, const double *distances)
{
    for (size_t i = 0; i < one->alternatives.count && one->node->op->family != PRT_FAMILY_RESIZE; i++)
        if (i != index && distances[i] == 0 &&
            strstr(one->alternatives.items[index].label, one->alternatives.items[i].label))
            return true;
    return false;
}

static void report_matches(search *state, const candidate *one, const double *distances, const char *remark)
{
    text_list labels = {0};

    for (size_t i = 0; i < one->alternatives.count; i++)
        if (distances[i] == 0 && !has_needless_part(one, i, distances))
            *APPEND(state->region, labels.items, labels.count) = one->alternatives.items[i].label;
    if (labels.count > 0)
        blame_node(state, one->node,
                   format_text(&state->result->memory, "\"%s\" (%s) matches the golden with %s; the file says %s%s",
                               one->node->name, one->node->op->name, join_texts(state->region, labels, ", or "),
                               one->alternatives.as_written, remark));
}

/* When the current choices match together, lists what each of them could be. */
static void report_joint_match(search *state)
{
    for (candidate *one = state->candidates; one != state->candidates + state->count; one++) {
        const size_t choice = one->choice;
        if (!one->is_active || choice == AS_WRITTEN)
            continue;
        one->choice = AS_WRITTEN;
        if (current_distance(state) == 0)
            continue;
        one->choice = choice;
        report_matches(state, one, try_alternatives(state, one), " (other nodes named here must change too)");
    }
}

static bool differ_in_one_length(const prt_shape *a, const prt_shape *b)
{
    size_t differing = 0;

    for (size_t axis = 0; a->rank == b->rank && axis < a->rank; axis++)
        differing += a->dims[axis] != b->dims[axis];
    return differing == 1;
}

static bool multiplies_by_blocks(const graph_map *map)
{
    for (size_t i = 0; i < map->graph->node_count; i++) {
        const prt_node *node = map->graph->nodes[i];
        const prt_node *weights = node->op->family == PRT_FAMILY_MATMUL ? map->producers[node->inputs[1]] : NULL;

        if (weights && weights->op->family == PRT_FAMILY_DEQUANTIZE &&
            ((const prt_quantize_params *)weights->params)->block_size > 0)
            return true;
    }
    return false;
}

static const char *advice_without_match(const check *result)
{
    if (has_random_inputs(&result->expected->inputs))
        return "The inputs were random: give those that made the golden, with --input or --inputs";
    if (multiplies_by_blocks(result->settings->map.graphs))
        return "If ONNX Runtime made the golden, its optimiser rounded the activations of the products with weights in "
               "blocks, which the file does not ask for: make it again with ORT_DISABLE_ALL";
    return "Check the inputs and weights, or add goldens of earlier values";
}

static void report_no_match(search *state)
{
    const golden *target = state->target;
    check *result = state->result;
    const comparison found = compare_values(target->from_reference, target->oriented, target_tolerance(state));
    const bool has_open_length = (result->expected->follows[slot_of_golden(target)] & FOLLOWS_SELECTION) &&
                                 differ_in_one_length(&target->from_reference->shape, &target->oriented->shape);

    if (!found.is_comparable && !has_open_length)
        stop("%s: wrong shape: the file holds %s, but the model's \"%s\" is %s", target->file.path,
             describe_value(&target->file.value).text, target->name, describe_value(target->from_reference).text);
    blame_node(
        state, target->graph->producers[target->value],
        format_text(
            &result->memory,
            "\"%s\" is the first value to differ from its golden, on the reference too, and no other setting of an "
            "attribute fixes it%s: %s. %s",
            target->name, state->was_cut_short ? ", of those that there was time to try" : "", found.summary,
            advice_without_match(result)));
}

/* ---- Searching ---- */

/* A converter tends to write every node of one operator wrongly in the same way, so this tries each change on all of
 * them at once. It acts only for the first such node, and restores them if nothing matches. */
static bool try_same_change(search *state, const candidate *example)
{
    size_t alike = 0;

    for (const candidate *one = state->candidates; one != state->candidates + state->count; one++) {
        if (!one->is_active || one->node->op != example->node->op)
            continue;
        if (one < example)
            return false;
        alike++;
    }
    for (size_t i = 0; i <= example->alternatives.count && alike > 1; i++) {
        const char *label = i < example->alternatives.count ? example->alternatives.items[i].label : "";
        for (candidate *one = state->candidates; one != state->candidates + state->count; one++) {
            if (!one->is_active || one->node->op != example->node->op)
                continue;
            one->choice = AS_WRITTEN;
            for (size_t j = 0; j < one->alternatives.count; j++)
                one->choice = strcmp(one->alternatives.items[j].label, label) == 0 ? j : one->choice;
        }
        if (*label && current_distance(state) == 0)
            return true;
    }
    return false;
}

typedef struct change {
    candidate *one;
    size_t choice;
    double distance;
} change;

/* The single change that comes closest. With `reports`, each node that matches alone is named. */
static change find_best_change(search *state, bool reports)
{
    change best = {.distance = INFINITY};

    for (candidate *one = state->candidates; one != state->candidates + state->count; one++) {
        if (!one->is_active)
            continue;
        const double *distances = try_alternatives(state, one);
        if (reports)
            report_matches(state, one, distances, best.distance == 0 ? " (an alternative to the node before)" : "");
        for (size_t i = 0; i < one->alternatives.count; i++)
            if (distances[i] < best.distance)
                best = (change){one, i, distances[i]};
    }
    return best;
}

/* Keeps the choices that match, so that the search for a later golden builds on them. */
static bool explain_target(search *state)
{
    double distance = current_distance(state);

    for (int round = 0; round < MAX_ROUNDS && distance > 0; round++) {
        const change best = find_best_change(state, round == 0);
        for (size_t i = 0; round == 0 && best.distance > 0 && i < state->count; i++)
            if (state->candidates[i].is_active && try_same_change(state, &state->candidates[i])) {
                report_joint_match(state);
                return true;
            }
        if (!best.one || best.distance >= MAX_DISTANCE_RATIO * distance)
            return false;
        best.one->choice = best.choice;
        distance = best.distance;
        if (distance == 0 && round > 0)
            report_joint_match(state);
    }
    return distance == 0;
}

/* Makes the target's ancestors active, except those that an earlier golden has settled. */
static void choose_target(search *state, const golden *target)
{
    const prt_graph *graph = &state->result->settings->map.model->graph;
    bool *marks = ALLOCATE(state->region, graph->value_count, bool);

    state->target = target;
    state->trials = state->expected_trials = 0;
    if (!target->graph->top_owner)
        marks[target->value] = true;
    mark_ancestors(graph, marks);
    for (candidate *one = state->candidates; one != state->candidates + state->count; one++) {
        one->is_cleared |= one->is_active;
        one->is_active =
            !one->is_cleared && is_marked(one->graph->top_owner ? one->graph->top_owner : one->node, marks);
        state->expected_trials += one->is_active ? one->alternatives.count : 0;
    }
}

void search_attributes(check *result, const golden_set *goldens, const bool *differs)
{
    const model_map *map = &result->settings->map;
    prt_region region = new_region();
    search state = {.result = result,
                    .region = &region,
                    .options = default_options_for(result->settings->options, PRT_BACKEND_CPU),
                    .deadline = clock_seconds() + SEARCH_SECONDS};
    bool has_differed = false;

    for (const graph_map *graph = map->graphs; graph < map->graphs + map->graph_count; graph++)
        for (size_t i = 0; i < graph->graph->node_count; i++) {
            const candidate one = {.node = graph->graph->nodes[i],
                                   .graph = graph,
                                   .alternatives = alternatives_of(graph->graph->nodes[i], &region),
                                   .choice = AS_WRITTEN};
            if (one.alternatives.count > 0)
                *APPEND(&region, state.candidates, state.count) = one;
        }
    for (size_t i = 0; i < goldens->count; i++) {
        choose_target(&state, &goldens->items[i]);
        const size_t before = result->culprit_count;
        if (!differs[i])
            continue;
        const bool is_explained = !state.target->graph->top_owner && explain_target(&state);
        if (!is_explained || (!has_differed && result->culprit_count == before)) {
            report_no_match(&state);
            break;
        }
        has_differed = true;
    }
    prt_region_release(&region);
}
