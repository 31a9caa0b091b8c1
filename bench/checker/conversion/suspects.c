/* Walks back from the outputs that differ to the last values that match, and picks the first fault in between. */
#include "bench/checker/conversion/suspects.h"

#include <math.h>
#include <string.h>

/* Two values this near each other were meant to be the same. */
#define MAX_RESEMBLING_DISTANCE 0.5

/* Values are matched reliably up to the noise of half precision, and hardly at all from the second bound on. */
#define MAX_FINE_NOISE 0.02
#define MIN_COARSE_NOISE 0.15

/* Adds what the marked values are computed from, without passing a match. */
static void mark_unmatched_ancestors(const trace *run, bool *marks)
{
    const prt_graph *graph = run->map->graph;

    for (size_t i = 0; i < graph->value_count; i++)
        marks[i] &= !is_matched(&run->values[i]);
    for (size_t i = graph->node_count; i-- > 0;) {
        const prt_node *node = graph->nodes[i];
        for (size_t j = 0; j < operand_count(node) && is_marked(node, marks); j++)
            if (reads_data(run->map, node, j) && !is_matched(&run->values[node->inputs[j]]))
                marks[node->inputs[j]] = true;
    }
}

/* Returns the open values, and sets the exposed ones. */
static bool *mark_open(const suspects *open, const trace *run, bool **is_exposed, prt_region *region)
{
    const prt_graph *graph = run->map->graph;
    bool *is_open = ALLOCATE(region, graph->value_count, bool);

    *is_exposed = ALLOCATE(region, graph->value_count, bool);
    for (size_t i = 0; i < open->found->converted.map->graph->output_count; i++) {
        if (!open->differs[i])
            continue;
        const prt_value_id output = graph->outputs[run == &open->found->source ? open->tried->outputs[i].source : i];
        is_open[output] = true;
        (*is_exposed)[output] |= open->tried->is_unmatched[i];
    }
    mark_ancestors(graph, is_open);
    mark_unmatched_ancestors(run, *is_exposed);
    for (size_t i = 0; i < graph->value_count; i++) {
        const traced_value *value = &run->values[i];
        const bool is_unexplained =
            (*is_exposed)[i] || (is_open[i] && (is_matched(value) ? value->is_doubtful : !value->is_cleared));
        is_open[i] = is_unexplained && !run->map->is_known[i] && run->map->producers[i] && is_near_a_match(value);
    }
    return is_open;
}

suspects find_suspects(const attempt *tried, const bool *differs, prt_region *region)
{
    const matching *found = &tried->found;
    suspects open = {.found = found, .tried = tried, .differs = differs};
    const prt_graph *source = found->source.map->graph;

    for (size_t i = 0; i < found->converted.map->graph->output_count; i++)
        open.loses_trace |=
            differs[i] && is_untraced(&found->converted.values[found->converted.map->graph->outputs[i]]);
    open.is_open = mark_open(&open, &found->converted, &open.is_exposed, region);

    const bool *is_target = mark_open(&open, &found->source, &open.is_target_exposed, region);
    for (size_t i = 0; i < source->node_count; i++)
        for (size_t j = 0; j < source->nodes[i]->output_count; j++) {
            const prt_value_id id = source->nodes[i]->outputs[j];
            if (id != PRT_NO_VALUE && is_target[id] && found->source.values[id].contents.tensor &&
                found->source.values[id].depth > 0)
                *APPEND(region, open.targets, open.target_count) = id;
        }
    return open;
}

/* ---- Guessing ---- */

static prt_family float_family(const prt_node *node)
{
    switch (node->op->family) {
    case PRT_FAMILY_INTEGER_CONV:
        return PRT_FAMILY_CONV;
    case PRT_FAMILY_INTEGER_MATMUL:
        return PRT_FAMILY_MATMUL;
    case PRT_FAMILY_INTEGER_POOL:
        return PRT_FAMILY_POOL;
    case PRT_FAMILY_INTEGER_SOFTMAX:
        return PRT_FAMILY_SOFTMAX;
    default:
        return node->op->family;
    }
}

static bool are_of_one_kind(const prt_node *a, const prt_node *b)
{
    const prt_family family = float_family(a);

    if (family == PRT_FAMILY_NONE || family == PRT_FAMILY_COPY || family == PRT_FAMILY_ELEMENTWISE)
        return a->op == b->op;
    return family == float_family(b);
}

static bool only_moves(const prt_node *node)
{
    const prt_family family = node->op->family;

    return only_rearranges(node) || node->op->view || node->op->describe_copy || family == PRT_FAMILY_PAD ||
           family == PRT_FAMILY_QUANTIZE || family == PRT_FAMILY_CAST;
}

/* The exposed values that are open, in the order of execution. */
typedef struct exposed_list {
    prt_value_id *items;
    size_t count;
} exposed_list;

static exposed_list list_exposed(const suspects *open, bool with_cleared, prt_region *region)
{
    const trace *run = &open->found->converted;
    exposed_list exposed = {0};

    for (size_t i = 0; i < run->map->graph->node_count; i++) {
        const prt_node *node = run->map->graph->nodes[i];
        for (size_t j = 0; j < node->output_count; j++) {
            const prt_value_id id = node->outputs[j];
            if (id != PRT_NO_VALUE && open->is_open[id] && open->is_exposed[id] &&
                (with_cleared || !run->values[id].is_cleared))
                *APPEND(region, exposed.items, exposed.count) = id;
        }
    }
    return exposed;
}

static mismatch mismatch_of(const suspects *open, prt_value_id value, prt_value_id target)
{
    return (mismatch){.node = open->found->converted.map->producers[value],
                      .source_node = target == PRT_NO_VALUE ? NULL : open->found->source.map->producers[target],
                      .value = value,
                      .target = target};
}

static bool follows_same_matches(const suspects *open, prt_value_id value, prt_value_id target)
{
    return open->is_target_exposed[target] &&
           open->found->converted.values[value].roots == open->found->source.values[target].roots;
}

/* The source's node that is of the same kind and reads the same values. A quantizer may stand between it and its
 * target. */
static mismatch find_twin(const suspects *open, prt_value_id value)
{
    const trace *own = &open->found->converted, *source = &open->found->source;

    for (size_t i = 0; i < open->target_count && own->values[value].depth == 1; i++) {
        mismatch pair = mismatch_of(open, value, open->targets[i]);
        if (source->values[pair.target].depth != 1 || !follows_same_matches(open, value, pair.target))
            continue;
        pair.source_node = computing_node(source->map, pair.target);
        pair.is_twin = pair.source_node && are_of_one_kind(pair.node, pair.source_node);
        if (pair.is_twin)
            return pair;
    }
    return (mismatch){0};
}

/* The first of the source's values that has a near relative, and the nearest of those. */
static mismatch find_resemblance(const suspects *open, exposed_list exposed)
{
    mismatch nearest = {0};
    double least = MAX_RESEMBLING_DISTANCE;

    for (size_t i = 0; i < open->target_count && !nearest.node; i++)
        for (size_t j = 0; j < exposed.count; j++) {
            const contents *own = &open->found->converted.values[exposed.items[j]].contents;
            const contents *other = &open->found->source.values[open->targets[i]].contents;
            alignment order;
            if (!follows_same_matches(open, exposed.items[j], open->targets[i]) ||
                !find_alignment(own, other, MAX_RESEMBLING_DISTANCE, &order))
                continue;
            const double apart = measure_distance(own, &order, other).total;
            if (apart < least * (1 - 1e-6)) {
                least = apart;
                nearest = mismatch_of(open, exposed.items[j], open->targets[i]);
                nearest.node = computing_node(open->found->converted.map, nearest.value);
                nearest.source_node = computing_node(open->found->source.map, nearest.target);
            }
        }
    return nearest;
}

static mismatch first_that_computes(const suspects *open, exposed_list exposed)
{
    const graph_map *own = open->found->converted.map, *source = open->found->source.map;
    size_t first = 0;

    while (first < exposed.count && only_moves(own->producers[exposed.items[first]]))
        first++;
    if (first == exposed.count)
        for (first = 0; first + 1 < exposed.count && open->found->converted.values[exposed.items[first]].depth == 0;)
            first++;
    for (size_t i = 0; i < open->target_count; i++)
        if (follows_same_matches(open, exposed.items[first], open->targets[i]) &&
            is_layer(computing_node(source, open->targets[i])) == is_layer(own->producers[exposed.items[first]]) &&
            only_moves(computing_node(source, open->targets[i])) == only_moves(own->producers[exposed.items[first]])) {
            mismatch pair = mismatch_of(open, exposed.items[first], open->targets[i]);
            pair.source_node = computing_node(source, pair.target);
            return pair;
        }
    return mismatch_of(open, exposed.items[first], PRT_NO_VALUE);
}

/* All that leads to the output has a match, so the source goes on for longer, or has another layout. */
static mismatch first_unmatched_output(const suspects *open)
{
    size_t index = 0;

    while (!open->tried->is_unmatched[index])
        index++;
    return mismatch_of(open, open->found->converted.map->graph->outputs[index],
                       open->found->source.map->graph->outputs[open->tried->outputs[index].source]);
}

static bool mirrors_edges(const prt_node *node)
{
    const prt_attribute *mode = is_operator(node, "Pad") ? attribute_named(node, "mode") : NULL;

    if (mode && mode->type == PRT_ATTRIBUTE_STRING)
        return !has_text_value(mode, "constant");
    return strcmp(prt_operator_in_file(node)->name, "MIRROR_PAD") == 0;
}

/* A converter cannot fold such a padding into a layer, so two of them that read the same values must match. That holds
 * even if a later match, which may be chance, has cleared the converted one. */
static mismatch find_mirroring_twin(const suspects *open, prt_value_id value)
{
    const traced_value *own = &open->found->converted.values[value];
    const prt_node *node = computing_node(open->found->converted.map, value);

    for (size_t i = 0; i < open->target_count && own->depth == 1 && mirrors_edges(node); i++) {
        const traced_value *other = &open->found->source.values[open->targets[i]];
        const prt_node *twin = computing_node(open->found->source.map, open->targets[i]);
        if (other->depth == 1 && other->roots == own->roots && other->contents.count == own->contents.count &&
            !is_matched(other) && mirrors_edges(twin))
            return (mismatch){node, twin, value, open->targets[i], .is_twin = true};
    }
    return (mismatch){0};
}

mismatch find_wrong_mirror(const suspects *open)
{
    const trace *run = &open->found->converted;
    mismatch twin = {0};

    for (prt_value_id id = 0; id < run->map->graph->value_count && !twin.node; id++)
        if (run->map->producers[id] && run->values[id].contents.tensor && !is_matched(&run->values[id]))
            twin = find_mirroring_twin(open, id);
    return twin;
}

mismatch find_erased_value(const suspects *open)
{
    const trace *run = &open->found->converted;

    for (prt_value_id id = 0; id < run->map->graph->value_count; id++)
        if (open->is_open[id] && open->is_exposed[id] && is_erased(&run->values[id].contents))
            return mismatch_of(open, id, PRT_NO_VALUE);
    return (mismatch){0};
}

mismatch guess_mismatch(const suspects *open)
{
    prt_region region = new_region();
    exposed_list exposed = list_exposed(open, false, &region);
    mismatch twin = {0};

    if (exposed.count == 0)
        exposed = list_exposed(open, true, &region);

    mismatch guess = find_resemblance(open, exposed);
    for (size_t i = 0; i < exposed.count && !twin.node; i++) {
        twin = find_twin(open, exposed.items[i]);
        if (guess.node && exposed.items[i] == guess.value)
            break;
    }
    if (twin.node && guess.node && is_same_operator(twin.node, guess.node)) {
        twin.value = guess.value;
        twin.target = guess.target;
    }
    if (twin.node)
        guess = twin;
    else if (!guess.node)
        guess = exposed.count > 0 ? first_that_computes(open, exposed) : first_unmatched_output(open);
    prt_region_release(&region);
    return guess;
}

/* The most noise among the first exposed values. */
static double noise_after_matches(const trace *run, const bool *is_exposed)
{
    double noise = 0;

    for (size_t i = 0; i < run->map->graph->value_count; i++)
        if (is_exposed[i] && run->values[i].depth <= MAX_DEPTH && run->values[i].layer_depth <= 1)
            noise = fmax(noise, run->values[i].passed_noise);
    return noise;
}

bool noise_may_explain(const suspects *open, const mismatch *guess, distance apart)
{
    const trace *own = &open->found->converted, *source = &open->found->source;

    if (guess->is_twin)
        return own->values[guess->value].noise + source->values[guess->target].noise >= MAX_NOISE &&
               isfinite(apart.total);

    const double noise =
        fmax(noise_after_matches(own, open->is_exposed), noise_after_matches(source, open->is_target_exposed));
    if (noise <= MAX_FINE_NOISE)
        return false;
    return noise >= MIN_COARSE_NOISE ? isfinite(apart.total) : apart.excess <= MAX_UNTRACED_DISTANCE;
}
