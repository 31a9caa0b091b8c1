#include "bench/checker/golden/attribute_search.h"

#include "bench/checker/golden/alternatives.h"
#include "bench/common/console.h"
#include "bench/inputs/random_inputs.h"

#include <math.h>
#include <string.h>

/* How many nodes may be wrong at once, each in its own way, before one golden. */
enum { MAX_ROUNDS = 4 };

/* Each trial runs the model, and a large one has thousands of settings. */
#define SEARCH_SECONDS 120.0

#define AS_WRITTEN SIZE_MAX

typedef struct suspect {
    const prt_node *node;
    const graph_map *graph;
    variant_list variants;
    size_t *twins; /* for each variant, the first that gives the same output here, or AS_WRITTEN; NULL until needed */
    size_t choice; /* the variant in force */
    bool is_cleared, is_in_question;
} suspect;

typedef struct search {
    check *result;
    prt_region *region;
    prt_options options;
    suspect *suspects;
    size_t count;
    const golden *target;
    size_t trials, expected_trials;
    double deadline;
    bool was_cut_short;
} search;

/* ---- Trying the choices in force ---- */

static const prt_node *node_in_force(const search *state, const prt_node *node, prt_region *region);

static prt_graph graph_in_force(const search *state, const prt_graph *graph, prt_region *region)
{
    const prt_node **nodes = ALLOCATE(region, graph->node_count, const prt_node *);
    prt_graph copy = *graph;

    for (size_t i = 0; i < graph->node_count; i++)
        nodes[i] = node_in_force(state, graph->nodes[i], region);
    copy.nodes = nodes;
    return copy;
}

static const prt_node *node_in_force(const search *state, const prt_node *node, prt_region *region)
{
    for (const suspect *each = state->suspects; each != state->suspects + state->count; each++)
        if (each->node == node && each->choice != AS_WRITTEN)
            return each->variants.items[each->choice].node;
    if (node->body_count == 0)
        return node;

    prt_node *copy = memcpy(ALLOCATE(region, 1, prt_node), node, sizeof *node);
    prt_graph *bodies = ALLOCATE(region, node->body_count, prt_graph);
    for (size_t i = 0; i < node->body_count; i++)
        bodies[i] = graph_in_force(state, &node->bodies[i], region);
    copy->bodies = bodies;
    copy->origin = copy;
    return copy;
}

static tolerance target_tolerance(const search *state)
{
    const golden *target = state->target;
    return output_tolerance(state->result, slot_of_golden(target), target->from_reference->type, false);
}

/* The sum of squared errors against the target: 0 for a match, and infinite if the shapes differ or the run fails. */
static double distance_in_force(search *state)
{
    state->was_cut_short |= clock_seconds() > state->deadline;
    if (state->was_cut_short)
        return INFINITY;

    const check *result = state->result;
    prt_region region = new_region();
    const prt_graph graph = graph_in_force(state, &result->settings->map.model->graph, &region);
    held_value value = {state->target->value, NULL};
    double distance = INFINITY;

    show_progress("trying other settings", state->trials++, state->expected_trials);
    if (compute_values(&graph, &result->expected->inputs, &state->options, (value_list){&value, 1}, &region, NULL) ==
        PRT_OK) {
        tolerance allowed = target_tolerance(state);
        allowed.slices = SLICES_WIDE; /* no probes vouch for an element that sums to nearly nothing */
        const comparison found =
            compare_values(value.tensor, orient_golden(state->target, value.tensor, &region), allowed);
        distance = found.ok ? 0 : found.is_comparable ? found.noise : INFINITY;
    }
    prt_region_release(&region);
    return distance;
}

static uint64_t fingerprint_of_output(const prt_node *node, const prt_tensor **inputs)
{
    prt_region region = new_region();
    prt_tensor *outputs = ALLOCATE(&region, node->output_count, prt_tensor);
    const uint64_t print = prt_evaluate(node, inputs, &region, outputs, NULL) == PRT_OK ? fingerprint(outputs) : 0;

    prt_region_release(&region);
    return print;
}

/* Most of a Resize's settings pick the same elements as another, and need no run of the whole model. */
static void find_twins(search *state, suspect *one)
{
    const prt_node *node = one->node;
    const size_t count = one->variants.count;
    prt_region region = new_region();
    value_list values = {0};

    one->twins = ALLOCATE(state->region, count, size_t);
    for (size_t i = 0; i < count; i++)
        one->twins[i] = i;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != PRT_NO_VALUE)
            *APPEND(&region, values.items, values.count) = (held_value){node->inputs[i], NULL};
    if (node->op->family == PRT_FAMILY_RESIZE && !one->graph->top_owner && !state->was_cut_short &&
        compute_values(one->graph->graph, &state->result->expected->inputs, &state->options, values, &region, NULL) ==
            PRT_OK) {
        const prt_tensor **inputs = ALLOCATE(&region, node->input_count, const prt_tensor *);
        uint64_t *prints = ALLOCATE(&region, count, uint64_t);
        for (size_t i = 0; i < node->input_count; i++)
            inputs[i] = find_held(values, node->inputs[i]);
        const uint64_t written = fingerprint_of_output(node, inputs);
        for (size_t i = 0; i < count; i++) {
            prints[i] = fingerprint_of_output(one->variants.items[i].node, inputs);
            for (size_t j = i; prints[i] && j-- > 0;)
                one->twins[i] = prints[j] == prints[i] ? j : one->twins[i];
            one->twins[i] = prints[i] && prints[i] == written ? AS_WRITTEN : one->twins[i];
        }
    }
    prt_region_release(&region);
}

/* The distance with each of a suspect's variants, the other choices staying as they are. */
static const double *try_variants(search *state, suspect *one)
{
    double *distances = ALLOCATE(state->region, one->variants.count, double);
    const size_t before = one->choice;

    if (!one->twins)
        find_twins(state, one);
    for (size_t i = 0; i < one->variants.count; i++) {
        one->choice = i;
        distances[i] = one->twins[i] == AS_WRITTEN ? INFINITY
                       : one->twins[i] < i         ? distances[one->twins[i]]
                                                   : distance_in_force(state);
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
            (held_value){target->value, made->expected};
}

/* Whether a variant changes more attributes than another that matches too. */
static bool has_needless_part(const suspect *one, size_t index, const double *distances)
{
    for (size_t i = 0; i < one->variants.count && one->node->op->family != PRT_FAMILY_RESIZE; i++)
        if (i != index && distances[i] == 0 && strstr(one->variants.items[index].label, one->variants.items[i].label))
            return true;
    return false;
}

static void report_matches(search *state, const suspect *one, const double *distances, const char *proviso)
{
    text_list labels = {0};

    for (size_t i = 0; i < one->variants.count; i++)
        if (distances[i] == 0 && !has_needless_part(one, i, distances))
            *APPEND(state->region, labels.items, labels.count) = one->variants.items[i].label;
    if (labels.count > 0)
        blame_node(state, one->node,
                   format_text(&state->result->memory, "\"%s\" (%s) matches the golden with %s; the file says %s%s",
                               one->node->name, one->node->op->name, join_texts(state->region, labels, ", or "),
                               one->variants.as_written, proviso));
}

/* With choices in force that match together: lists what each of them could be. */
static void report_joint_match(search *state)
{
    for (suspect *one = state->suspects; one != state->suspects + state->count; one++) {
        const size_t choice = one->choice;
        if (!one->is_in_question || choice == AS_WRITTEN)
            continue;
        one->choice = AS_WRITTEN;
        if (distance_in_force(state) == 0)
            continue;
        one->choice = choice;
        report_matches(state, one, try_variants(state, one), " (other nodes named here must change too)");
    }
}

static bool differ_in_one_length(const prt_shape *a, const prt_shape *b)
{
    size_t differing = 0;

    for (size_t axis = 0; a->rank == b->rank && axis < a->rank; axis++)
        differing += a->dims[axis] != b->dims[axis];
    return differing == 1;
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
            "attribute mends it%s: %s. %s",
            target->name, state->was_cut_short ? ", of those that there was time to try" : "", found.summary,
            has_random_inputs(&result->expected->inputs)
                ? "The inputs were random: give those that made the golden, with --input or --inputs"
                : "Check the inputs and weights, or add goldens of earlier values"));
}

/* ---- Searching ---- */

/* A converter tends to write every node of one operator wrongly in the same way. */
static bool try_alike(search *state, const suspect *model)
{
    size_t alike = 0;

    for (const suspect *one = state->suspects; one != state->suspects + state->count; one++) {
        if (!one->is_in_question || one->node->op != model->node->op)
            continue;
        if (one < model)
            return false;
        alike++;
    }
    for (size_t i = 0; i <= model->variants.count && alike > 1; i++) {
        const char *label = i < model->variants.count ? model->variants.items[i].label : "";
        for (suspect *one = state->suspects; one != state->suspects + state->count; one++) {
            if (!one->is_in_question || one->node->op != model->node->op)
                continue;
            one->choice = AS_WRITTEN;
            for (size_t j = 0; j < one->variants.count; j++)
                one->choice = strcmp(one->variants.items[j].label, label) == 0 ? j : one->choice;
        }
        if (*label && distance_in_force(state) == 0)
            return true;
    }
    return false;
}

typedef struct move {
    suspect *one;
    size_t choice;
    double distance;
} move;

/* The single change that comes closest. With `reports`, each node that matches alone is named. */
static move find_best_move(search *state, bool reports)
{
    move best = {.distance = INFINITY};

    for (suspect *one = state->suspects; one != state->suspects + state->count; one++) {
        if (!one->is_in_question)
            continue;
        const double *distances = try_variants(state, one);
        if (reports)
            report_matches(state, one, distances, best.distance == 0 ? " (an alternative to the node before)" : "");
        for (size_t i = 0; i < one->variants.count; i++)
            if (distances[i] < best.distance)
                best = (move){one, i, distances[i]};
    }
    return best;
}

/* Leaves the choices that match in force, so that the search for a later golden builds on them. */
static bool explain_target(search *state)
{
    double distance = distance_in_force(state);

    for (int round = 0; round < MAX_ROUNDS && distance > 0; round++) {
        const move best = find_best_move(state, round == 0);
        for (size_t i = 0; round == 0 && best.distance > 0 && i < state->count; i++)
            if (state->suspects[i].is_in_question && try_alike(state, &state->suspects[i])) {
                report_joint_match(state);
                return true;
            }
        if (!best.one || best.distance >= 0.98 * distance)
            return false;
        best.one->choice = best.choice;
        distance = best.distance;
        if (distance == 0 && round > 0)
            report_joint_match(state);
    }
    return distance == 0;
}

/* Puts the target's ancestors in question, except those that an earlier golden has settled. */
static void choose_target(search *state, const golden *target)
{
    const prt_graph *graph = &state->result->settings->map.model->graph;
    bool *marks = ALLOCATE(state->region, graph->value_count, bool);

    state->target = target;
    state->trials = state->expected_trials = 0;
    if (!target->graph->top_owner)
        marks[target->value] = true;
    mark_ancestors(graph, marks);
    for (suspect *one = state->suspects; one != state->suspects + state->count; one++) {
        one->is_cleared |= one->is_in_question;
        one->is_in_question =
            !one->is_cleared && is_marked(one->graph->top_owner ? one->graph->top_owner : one->node, marks);
        state->expected_trials += one->is_in_question ? one->variants.count : 0;
    }
}

void search_settings(check *result, const golden_set *goldens, const bool *differs)
{
    const model_map *map = &result->settings->map;
    prt_region region = new_region();
    search state = {result, &region, plain_options(result->settings->options, PRT_BACKEND_CPU),
                    .deadline = clock_seconds() + SEARCH_SECONDS};
    bool has_differed = false;

    for (const graph_map *graph = map->graphs; graph < map->graphs + map->graph_count; graph++)
        for (size_t i = 0; i < graph->graph->node_count; i++) {
            const suspect one = {graph->graph->nodes[i], graph, variants_of(graph->graph->nodes[i], &region),
                                 .choice = AS_WRITTEN};
            if (one.variants.count > 0)
                *APPEND(&region, state.suspects, state.count) = one;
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
