/* Tries each variant of each node near the open values, on the values that the converted model really had. */
#include "bench/checker/conversion/corrections.h"

#include "bench/checker/conversion/mistakes.h"
#include "bench/common/console.h"

#include <math.h>
#include <string.h>

#define SEARCH_SECONDS 30.0

/* A correction must bring a value at least this much nearer to its target. */
#define MAX_DISTANCE_RATIO 0.5

/* The distances of later matches change a little with any change before them. */
#define MAX_ERROR_GROWTH 1.05

enum { MAX_LABELS = 3 };

/* A correction gains fewer matches than this by chance, or where the converter has made up for the difference. */
enum { MIN_PROVING_GAIN = 3 };

/* How many operators before an open value are tried too. A layer counts as several. */
enum { REACH = 24 };

/* ---- Values ---- */

typedef struct evaluator {
    const trace *run;
    const prt_tensor **values; /* by value; NULL until needed */
    prt_region *region;
} evaluator;

static evaluator new_evaluator(const trace *run, prt_region *region)
{
    const prt_graph *graph = run->map->graph;
    evaluator made = {run, ALLOCATE(region, graph->value_count, const prt_tensor *), region};

    for (size_t i = 0; i < graph->value_count; i++)
        made.values[i] = run->values[i].contents.tensor;
    for (size_t i = 0; i < graph->output_count; i++)
        made.values[graph->outputs[i]] = &run->outputs[i];
    for (size_t i = 0; i < graph->input_count; i++)
        made.values[graph->inputs[i]] = &run->inputs.values[i];
    return made;
}

static const prt_tensor *value_as_written(evaluator *known, prt_value_id id);

/* Has room for one input more. `changed` may be NULL. Returns NULL if some input cannot be had. */
static const prt_tensor **gather_operands(evaluator *known, const prt_node *node, const prt_tensor *const *changed,
                                          prt_region *region)
{
    const prt_tensor **inputs = ALLOCATE(region, node->input_count + 1, const prt_tensor *);

    for (size_t i = 0; i < node->input_count; i++) {
        const prt_value_id id = node->inputs[i];
        if (id == PRT_NO_VALUE)
            continue;
        inputs[i] = changed && changed[id] ? changed[id] : value_as_written(known, id);
        if (!inputs[i])
            return NULL;
    }
    return node->body_count == 0 ? inputs : NULL;
}

static bool evaluate_into(const prt_node *node, const prt_tensor **inputs, const prt_tensor **values,
                          prt_region *region)
{
    prt_tensor *outputs = ALLOCATE(region, node->output_count, prt_tensor);

    if (!inputs || prt_evaluate(node, inputs, region, outputs, NULL) != PRT_OK)
        return false;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            values[node->outputs[i]] = &outputs[i];
    return true;
}

static const prt_tensor *value_as_written(evaluator *known, prt_value_id id)
{
    const prt_tensor *constant = known->run->map->graph->values[id].constant;
    const prt_node *node = known->run->map->producers[id];

    if (!known->values[id] && constant)
        known->values[id] = constant->lazy ? clone_tensor(known->region, constant) : constant;
    else if (!known->values[id] && node)
        evaluate_into(node, gather_operands(known, node, NULL, known->region), known->values, known->region);
    return known->values[id];
}

const prt_tensor *recompute_value(const matching *found, prt_value_id value, prt_region *region)
{
    evaluator known = new_evaluator(&found->converted, region);
    return value_as_written(&known, value);
}

/* ---- One variant ---- */

typedef struct search {
    const suspects *open;
    const trace *run;
    evaluator known;
    node_list window; /* the nodes of open values, and those shortly before them */
    unsigned max_layers;
    bool was_cut_short; /* by that limit, for the present node */
    double deadline;

    correction best;
    int64_t best_score;
    int best_plausibility;
    bool is_convinced;  /* the best mends the outputs, or gains too many matches for chance */
    prt_region *region; /* of the result */
} search;

static bool was_as_near(search *state, prt_value_id id, const contents *target, double apart)
{
    const prt_tensor *tensor = value_as_written(&state->known, id);
    const contents written = tensor ? take_fingerprint(tensor, state->run->side->traits[id].grid) : (contents){0};
    alignment order;

    return find_alignment(&written, target, apart / MAX_DISTANCE_RATIO + FLOAT_NOISE, &order) &&
           MAX_DISTANCE_RATIO * measure_distance(&written, &order, target).total <= apart;
}

static prt_value_id match_as_output(const search *state, prt_value_id id, const prt_tensor *tensor)
{
    const matching *found = state->open->found;
    const attempt *tried = state->open->tried;

    for (size_t i = 0; i < state->run->map->graph->output_count; i++) {
        if (state->run->map->graph->outputs[i] != id || !tried->is_unmatched[i])
            continue;
        const prt_value_id target = found->source.map->graph->outputs[tried->outputs[i].source];
        for (port_layout layout = 0; layout < LAYOUT_COUNT; layout++)
            if (output_distance(found, i, tensor, (port_pair){tried->outputs[i].source, layout}, found->source.outputs)
                    .excess <= allowed_distance(&state->run->values[id], &found->source.values[target]))
                return target;
    }
    return PRT_NO_VALUE;
}

/* The target that a changed value matches, or PRT_NO_VALUE. */
static prt_value_id match_changed(search *state, prt_value_id id, const prt_tensor *tensor)
{
    const suspects *open = state->open;
    const value_traits *traits = &state->run->side->traits[id];
    contents changed = {0};

    for (size_t i = 0; i < open->target_count && !traits->is_transient; i++) {
        const traced_value *target = &open->found->source.values[open->targets[i]];
        const double allowed = allowed_distance(&state->run->values[id], target);
        alignment order;
        const bool is_anothers = is_matched(target) && !is_same_operator(state->run->map->producers[id],
                                                                         state->run->map->producers[target->match]);
        if (is_anothers || !holds_numbers(tensor) || prt_tensor_count(tensor) != target->contents.count ||
            is_featureless(&target->contents))
            continue;
        if (!changed.tensor)
            changed = take_fingerprint(tensor, traits->grid);
        if (varies_little(&changed) || !find_alignment(&changed, &target->contents, allowed, &order))
            continue;
        const distance apart = measure_distance(&changed, &order, &target->contents);
        if (apart.excess <= allowed && !was_as_near(state, id, &target->contents, apart.total))
            return open->targets[i];
    }
    return match_as_output(state, id, tensor);
}

/* The values that differ from the file's in a trial, and the layers that the change has passed on its way to each. */
typedef struct trial {
    const prt_tensor **changed;
    unsigned *layers;
    prt_region *region;
} trial;

#define UNREACHED UINT32_MAX

static bool pass_change_on(search *state, trial *change, const prt_node *node)
{
    unsigned layers = 0;
    bool is_affected = false;

    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != PRT_NO_VALUE) {
            layers = PRT_MAX(layers, change->layers[node->inputs[i]]);
            is_affected |= change->changed[node->inputs[i]] != NULL;
        }
    if (!is_affected && layers != UNREACHED)
        return false;

    const bool is_too_far = layers != UNREACHED && layers + is_layer(node) > state->max_layers;
    const bool has_run = layers != UNREACHED && !is_too_far &&
                         evaluate_into(node, gather_operands(&state->known, node, change->changed, change->region),
                                       change->changed, change->region);
    state->was_cut_short |= is_too_far;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            change->layers[node->outputs[i]] = has_run ? layers + is_layer(node) : UNREACHED;
    return has_run;
}

/* Runs the window on from the changed node at `first`, until a value gains a match. */
static mismatch follow_change(search *state, trial *change, size_t first)
{
    for (size_t position = first; position < state->window.count; position++) {
        const prt_node *node = state->window.items[position];
        if (position > first && !pass_change_on(state, change, node))
            continue;
        for (size_t i = 0; i < node->output_count; i++) {
            const prt_value_id id = node->outputs[i];
            const prt_value_id target = id == PRT_NO_VALUE ? id : match_changed(state, id, change->changed[id]);
            if (target != PRT_NO_VALUE)
                return (mismatch){.node = state->window.items[first],
                                  .source_node = computing_node(state->open->found->source.map, target),
                                  .value = id,
                                  .target = target};
        }
    }
    return (mismatch){0};
}

/* The variant's node, which reads its operand, if it has one, as the value `id`. */
static const prt_node *node_of_variant(const variant *other, prt_value_id id, prt_region *region)
{
    if (!other->operand)
        return other->node;
    prt_node *node = memcpy(ALLOCATE(region, 1, prt_node), other->node, sizeof *node);
    prt_value_id *inputs = ALLOCATE(region, node->input_count + 1, prt_value_id);

    PRT_ASSERT(other->position <= node->input_count);
    memcpy(inputs, node->inputs, node->input_count * sizeof *inputs);
    inputs[other->position] = id;
    node->inputs = inputs;
    node->input_count = PRT_MAX(node->input_count, other->position + 1);
    node->origin = node;
    return node;
}

static const side *side_with_variant(const side *written, const prt_node *node, const variant *other,
                                     prt_region *region)
{
    prt_model *model = memcpy(ALLOCATE(region, 1, prt_model), written->map.model, sizeof *model);
    prt_graph *graph = &model->graph;
    const prt_node **nodes = ALLOCATE(region, graph->node_count, const prt_node *);
    prt_value *values = ALLOCATE(region, graph->value_count + 1, prt_value);

    for (size_t i = 0; i < graph->node_count; i++)
        nodes[i] = graph->nodes[i] == node ? node_of_variant(other, graph->value_count, region) : graph->nodes[i];
    graph->nodes = nodes;
    graph->values = memcpy(values, graph->values, graph->value_count * sizeof *values);
    if (other->operand)
        values[graph->value_count++] = (prt_value){.name = other->label, .constant = other->operand};
    return new_side(map_model(model, region), region);
}

/* ---- One node ---- */

/* Whether the first matches after the source's value `target` are as good in `after` as they were. If they are not, the
 * converter had made up for the difference, as it does when it scales the borders of a pool. */
static bool keeps_later_matches(const trace *before, const trace *after, prt_value_id target)
{
    const prt_graph *graph = before->map->graph;
    prt_region region = new_region();
    bool *follows = ALLOCATE(&region, graph->value_count, bool);
    double old_errors = 0, new_errors = 0;

    follows[target] = true;
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        bool reads_it = false;
        for (size_t j = 0; j < operand_count(node); j++)
            reads_it |= node->inputs[j] != PRT_NO_VALUE && follows[node->inputs[j]];
        for (size_t j = 0; j < node->output_count && reads_it; j++) {
            const prt_value_id id = node->outputs[j];
            if (id != PRT_NO_VALUE && is_matched(&before->values[id])) {
                old_errors += before->values[id].error;
                new_errors += is_matched(&after->values[id]) ? after->values[id].error : INFINITY;
            } else if (id != PRT_NO_VALUE) {
                follows[id] = true;
            }
        }
    }
    prt_region_release(&region);
    return new_errors <= MAX_ERROR_GROWTH * old_errors;
}

/* Several variants can make a value match, while only one puts its axes where later nodes expect them. So the whole
 * model is matched again with each. Returns whether this one is the best so far. */
static bool weigh_variant(search *state, const variant *other, mismatch place)
{
    const attempt *before = state->open->tried;
    compared_models models = before->models;
    attempt after;

    models.converted = side_with_variant(models.converted, place.node, other, state->region);

    const bool has_run = make_attempt(models, before->inputs, &after, NULL) == PRT_OK;
    const bool mends_outputs = has_run && after.unmatched_count == 0;
    const int64_t score = has_run ? score_attempt(&after) : INT64_MIN;
    const bool gains_much = before->unmatched_count > after.unmatched_count ||
                            after.found.match_count >= before->found.match_count + MIN_PROVING_GAIN;
    const bool is_proven = state->open->is_exposed[place.value] || gains_much;

    /* If the model no longer runs, the one match is all the evidence, and much noise would allow it by chance. */
    const bool is_loose = state->run->values[place.value].noise >= MAX_NOISE;
    const bool needs_proof = state->open->loses_trace && state->max_layers > 0; /* no later match could object */
    const bool is_gain =
        has_run ? score > score_attempt(before) &&
                      (is_proven ||
                       (!needs_proof && keeps_later_matches(&before->found.source, &after.found.source, place.target)))
                : state->open->is_exposed[place.value] && !is_loose;
    release_attempt(&after);

    const bool wins_tie = score == state->best_score || (mends_outputs && state->best.mends_outputs);
    const bool is_best = !state->best.place.node || score > state->best_score ||
                         (wins_tie && other->plausibility > state->best_plausibility);
    if (!is_gain || !is_best)
        return false;
    state->best_plausibility = other->plausibility;
    state->is_convinced = mends_outputs || (has_run && gains_much);
    state->best = (correction){
        .place = place, .as_written = other->as_written, .corrected = models.converted, .mends_outputs = mends_outputs};
    state->best_score = score;
    *APPEND(state->region, state->best.labels.items, state->best.labels.count) = other->label;
    return true;
}

static uint64_t identify(const prt_tensor *tensor)
{
    uint64_t hash = tensor ? fingerprint(tensor) : 0;

    for (size_t axis = 0; tensor && axis < tensor->shape.rank; axis++)
        hash = 31 * hash + (uint64_t)tensor->shape.dims[axis];
    return hash;
}

/* Returns a hash of the variant's first output, or 0 if it cannot run. */
static uint64_t begin_trial(trial *change, const variant *other, const prt_tensor **inputs, size_t value_count)
{
    const prt_node *node = node_of_variant(other, 0, change->region);
    const prt_tensor **operands = ALLOCATE(change->region, node->input_count, const prt_tensor *);

    change->changed = ALLOCATE(change->region, value_count, const prt_tensor *);
    change->layers = ALLOCATE(change->region, value_count, unsigned);
    memcpy(operands, inputs, node->input_count * sizeof *operands);
    if (other->operand)
        operands[other->position] = other->operand;
    return evaluate_into(node, operands, change->changed, change->region) ? identify(change->changed[node->outputs[0]])
                                                                          : 0;
}

static bool has_hash(const uint64_t *hashes, size_t count, uint64_t hash)
{
    for (size_t i = 0; i < count; i++)
        if (hashes[i] == hash)
            return true;
    return false;
}

static void try_node(search *state, size_t position)
{
    const prt_node *node = state->window.items[position];
    prt_region region = new_region(), scratch = new_region();
    const prt_tensor **inputs = gather_operands(&state->known, node, NULL, &region);
    const variant_list variants =
        inputs ? variants_of(state->run->map->graph, node, inputs, state->region) : (variant_list){0};
    uint64_t *hashes = ALLOCATE(&region, variants.count + 1, uint64_t), chosen = 0;

    if (variants.count > 0)
        hashes[0] = identify(value_as_written(&state->known, node->outputs[0]));
    for (size_t i = 0; i < variants.count && clock_seconds() < state->deadline; i++) {
        const variant *other = &variants.items[i];
        trial change = {.region = &scratch};

        /* Two changes can have the same effect, so the search goes on among the more plausible ones. */
        const bool may_win = !state->best.mends_outputs || other->plausibility > state->best_plausibility;
        const bool may_add_label = chosen != 0 && node->op->family == PRT_FAMILY_RESIZE;
        if (!may_win && !may_add_label)
            continue;

        prt_region_reset(&scratch);
        const uint64_t hash = hashes[i + 1] = begin_trial(&change, other, inputs, state->run->map->graph->value_count);
        if (may_add_label && hash == chosen && state->best.labels.count < MAX_LABELS)
            *APPEND(state->region, state->best.labels.items, state->best.labels.count) = other->label;
        if (hash == 0 || has_hash(hashes, i + 1, hash) || !may_win)
            continue;

        const mismatch place = follow_change(state, &change, position);
        if (place.node && weigh_variant(state, other, place))
            chosen = hash;
    }
    prt_region_release(&scratch);
    prt_region_release(&region);
}

/* ---- The search ---- */

/* A wrong Transpose or Concat still has a match, in another order of axes. So may some of the values after it. */
static node_list find_window(const suspects *open, prt_region *region)
{
    const trace *run = &open->found->converted;
    const prt_graph *graph = run->map->graph;
    unsigned *reach = ALLOCATE(region, graph->value_count, unsigned);
    node_list window = {0};
    bool *is_inside = ALLOCATE(region, graph->value_count, bool);

    for (size_t i = 0; i < graph->value_count; i++) {
        is_inside[i] = open->is_open[i];
        reach[i] = open->is_open[i] && open->is_exposed[i] ? REACH : 0;
    }
    for (size_t i = 0; i < graph->output_count; i++)
        if (open->tried->is_unmatched[i] && is_matched(&run->values[graph->outputs[i]]))
            reach[graph->outputs[i]] = REACH;
    for (size_t i = graph->node_count; i-- > 0;) {
        const prt_node *node = graph->nodes[i];
        const unsigned cost = is_layer(node) ? REACH / MAX_LAYERS : !only_rearranges(node);
        unsigned left = 0;
        for (size_t j = 0; j < node->output_count; j++)
            if (node->outputs[j] != PRT_NO_VALUE && reach[node->outputs[j]] > 0) {
                is_inside[node->outputs[j]] = true;
                left = PRT_MAX(left, reach[node->outputs[j]]);
            }
        for (size_t j = 0; j < node->input_count && left > cost; j++)
            if (reads_data(run->map, node, j))
                reach[node->inputs[j]] = PRT_MAX(reach[node->inputs[j]], left - cost);
    }
    for (size_t i = 0; i < graph->node_count; i++)
        if (is_marked(graph->nodes[i], is_inside) && graph->nodes[i]->outputs[0] != PRT_NO_VALUE)
            *APPEND(region, window.items, window.count) = graph->nodes[i];
    return window;
}

/* A node with a match is worth a trial if it only moves numbers, or changes none. An open value that is not exposed is,
 * if the source has one that it could stand for: through layers too, where the trace is lost. A matrix product has no
 * variants, and large weights. */
static bool is_worth_trying(const suspects *open, const prt_node *node, unsigned max_layers)
{
    const traced_value *values = open->found->converted.values;

    if (node->op->family == PRT_FAMILY_MATMUL || node->op->family == PRT_FAMILY_INTEGER_MATMUL ||
        node->input_count == 0 || node->inputs[0] == PRT_NO_VALUE)
        return false;
    if (!is_marked(node, open->is_open))
        return node->op->view || node->op->describe_copy ||
               values[node->outputs[0]].roots == values[node->inputs[0]].roots;
    if (is_marked(node, open->is_exposed))
        return true;
    for (size_t i = 0; i < open->target_count && (max_layers == 0 || open->loses_trace); i++)
        if (open->found->source.values[open->targets[i]].roots &
            (values[node->inputs[0]].roots | values[node->outputs[0]].roots))
            return true;
    return false;
}

static void try_nodes(search *state, bool tries_transposes, bool *is_exhausted)
{
    for (size_t i = 0; i < state->window.count; i++) {
        const prt_node *node = state->window.items[i];
        if (is_exhausted[i] || is_operator(node, "Transpose") != tries_transposes ||
            !is_worth_trying(state->open, node, state->max_layers))
            continue;
        show_progress("trying other settings", i, state->window.count);
        state->was_cut_short = false;
        try_node(state, i);
        is_exhausted[i] = !state->was_cut_short;
    }
}

correction find_correction(const suspects *open, prt_region *region)
{
    prt_region scratch = new_region();
    search state = {.open = open,
                    .run = &open->found->converted,
                    .known = new_evaluator(&open->found->converted, &scratch),
                    .window = find_window(open, &scratch),
                    .deadline = clock_seconds() + SEARCH_SECONDS,
                    .region = region};
    bool *is_exhausted = ALLOCATE(&scratch, state.window.count, bool);

    /* Layers are slow on the reference kernels, so all that can be tried without them comes first. A Transpose can
     * sometimes make up for the wrong axis of the node after it, so that node goes before it. */
    for (; state.max_layers <= MAX_LAYERS && !state.is_convinced; state.max_layers++) {
        try_nodes(&state, false, is_exhausted);
        try_nodes(&state, true, is_exhausted);
    }
    prt_region_release(&scratch);
    return state.best;
}
