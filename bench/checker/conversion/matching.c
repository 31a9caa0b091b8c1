/* Records the converted model's values, and steers a run of the source along those that match. */
#include "bench/checker/conversion/matching.h"

#include "bench/common/console.h"
#include "runtime/graph/strided_copy.h"

#include <math.h>
#include <string.h>

/* MAX_NOISE for two values that do not follow from the same matches through as many layers. */
#define MAX_STRAY_NOISE 0.15

/* Where the source does not take over a match, the next may be this many times as far apart. */
#define ERROR_GROWTH 3.0

/* Coarse weights can put a match further apart than this, but so can a fault. */
#define DOUBTFUL_DISTANCE 0.06

/* A match of fewer elements may be chance, and so clears nothing. */
enum { MIN_TELLING_COUNT = 4 };

/* ---- The ways back to the last matches ---- */

/* What rounding a value to its grid, and clamping it, may do to the values after it. */
static double noise_of_grid(const contents *value)
{
    if (!value->tensor || value->grid.step == 0)
        return 0;
    return value->grid.step / fmax(value->typical, value->grid.step) + fmin(sqrt(value->saturated), MAX_STRAY_NOISE);
}

static bool rounds_anew(const trace *run, const prt_node *node)
{
    const value_traits *traits = run->side->traits;

    if (node->op->family != PRT_FAMILY_QUANTIZE)
        return quantizes(node);
    const prt_node *before = run->map->producers[node->inputs[0]];
    return traits[node->inputs[0]].grid.step != traits[node->outputs[0]].grid.step ||
           (before && before->op->family == PRT_FAMILY_RESIZE);
}

static void inherit(trace *run, const prt_node *node)
{
    const bool is_counted = !only_recodes(node);
    traced_value before = {.depth = is_counted};

    for (size_t i = 0; i < operand_count(node); i++) {
        if (!reads_data(run->map, node, i))
            continue;
        const traced_value *input = &run->values[node->inputs[i]];
        before.noise = fmax(before.noise, input->passed_noise);
        const bool begins_operator = is_counted && !is_same_operator(node, computing_node(run->map, node->inputs[i]));
        before.depth = PRT_MAX(before.depth, is_matched(input) ? 0 : input->depth + begins_operator);
        before.layer_depth = PRT_MAX(before.layer_depth, is_matched(input) ? 0 : input->layer_depth);
        before.roots |= input->roots;
    }
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i] == PRT_NO_VALUE || is_matched(&run->values[node->outputs[i]]))
            continue;
        const value_traits *traits = &run->side->traits[node->outputs[i]];
        traced_value *output = &run->values[node->outputs[i]];
        output->noise = fmax(before.noise, fmax(traits->weight_noise, traits->rounding_noise));
        output->passed_noise = fmax(output->noise, rounds_anew(run, node) ? noise_of_grid(&output->contents) : 0);
        output->depth = before.depth;
        output->layer_depth = before.layer_depth + is_layer(node);
        output->roots = before.roots;
    }
}

static void inherit_throughout(trace *run)
{
    for (size_t i = 0; i < run->map->graph->node_count; i++)
        if (!is_marked(run->map->graph->nodes[i], run->map->is_known))
            inherit(run, run->map->graph->nodes[i]);
}

double allowed_distance(const traced_value *converted, const traced_value *source)
{
    return fmin(FLOAT_NOISE + (converted->is_shared ? 0 : converted->noise) + source->noise, MAX_NOISE);
}

static void forget_contents(traced_value *value)
{
    prt_region_release(&value->memory);
    value->memory = new_region();
    value->contents.tensor = NULL;
}

/* Whether the node has a rounding mode, padding or an axis, and no weights. */
static bool is_error_prone(const prt_node *node)
{
    const prt_family family = node->op->family;

    if (family == PRT_FAMILY_ELEMENTWISE)
        return can_flip(node);
    return !is_layer(node) && !only_recodes(node) && family != PRT_FAMILY_BATCH_NORMALIZATION &&
           family != PRT_FAMILY_CAST && family != PRT_FAMILY_INTEGER_BINARY && family != PRT_FAMILY_LOOKUP;
}

/* Noise can hide a small fault. So a noisy match clears nothing before a layer, and nothing before an error-prone
 * operator other than its own. `passed` counts the nodes since the match, apart from those that only recode. */
static void clear_ancestors(trace *run, prt_value_id value, bool is_noisy, bool forgets, unsigned passed)
{
    const prt_node *node = run->map->producers[value];

    if (!node || (is_noisy && is_layer(node)) || passed > 4 * MAX_DEPTH)
        return;
    passed += !only_recodes(node);
    for (size_t i = 0; i < operand_count(node); i++) {
        traced_value *input = reads_data(run->map, node, i) ? &run->values[node->inputs[i]] : NULL;
        if (!input || input->is_cleared || is_matched(input))
            continue;
        const prt_node *maker = computing_node(run->map, node->inputs[i]);
        if (is_noisy && passed > 0 && maker && is_error_prone(maker))
            continue;
        input->is_cleared = true;
        if (forgets)
            forget_contents(input);
        clear_ancestors(run, node->inputs[i], is_noisy, forgets, passed);
    }
}

/* ---- Running ---- */

static void ignore_step(void *data, const prt_step *step)
{
    (void)data;
    (void)step;
}

static prt_status run_edited(matching *found, const trace *run, const run_editor *editor, prt_tensor *outputs,
                             prt_error *error)
{
    const model_map *map = &run->side->map;
    prt_region region = new_region();
    reference recorded = new_reference(map, run->inputs, &region);
    session opened;

    prt_status status = open_session(map->model, &found->options, &opened, error);
    if (status == PRT_OK)
        status = record_run(&recorded, map, opened.context, editor, error);
    close_session(&opened);
    for (size_t i = 0; status == PRT_OK && i < map->model->graph.output_count; i++)
        outputs[i] = *clone_tensor(&found->memory, &recorded.outputs[i]);
    forget_reference(&recorded);
    prt_region_release(&region);
    return status;
}

static bool is_traced(const trace *run, size_t slot, const prt_tensor *tensor)
{
    return slot < run->map->graph->value_count && !run->map->is_known[slot] && holds_numbers(tensor);
}

/* Whether another value stands for this one: the quantized form that it will get, or that it had. */
static bool is_passed_over(const trace *run, size_t slot)
{
    const prt_node *node = run->map->producers[slot];

    return run->side->traits[slot].is_transient ||
           (node->op->family == PRT_FAMILY_DEQUANTIZE && run->side->traits[slot].grid.step > 0);
}

static void record_value(void *data, const prt_step *step, size_t slot, prt_tensor *output)
{
    matching *found = data;
    trace *run = &found->converted;

    (void)step;
    if (!is_traced(run, slot, output))
        return;
    const prt_node *node = run->map->producers[slot];
    traced_value *value = &run->values[slot];

    value->was_computed = true;
    show_progress("running the converted model", slot, run->map->graph->value_count);
    if (is_passed_over(run, slot) || is_operator(node, "Transpose"))
        return;

    const contents *input = (node->op->flags & PRT_KEEPS_ORDER) ? &run->values[node->inputs[0]].contents : NULL;
    if (input && input->tensor && input->tensor->type == output->type && input->count == prt_tensor_count(output)) {
        prt_tensor *reshaped = ALLOCATE(&found->memory, 1, prt_tensor);
        *reshaped = prt_tensor_wrap(output->type, &output->shape, input->tensor->data);
        value->contents = *input;
        value->contents.tensor = reshaped;
    } else {
        value->contents = take_fingerprint(clone_tensor(&found->memory, output), run->side->traits[slot].grid);
    }
}

/* ---- Finding a match ---- */

typedef struct candidate {
    prt_value_id id;
    alignment order;
    distance apart;
} candidate;

typedef struct candidate_list {
    candidate *items;
    size_t count;
} candidate_list;

static bool try_candidate(const traced_value *own, const traced_value *wanted, candidate *tried)
{
    const bool is_near =
        is_near_a_match(own) && is_near_a_match(wanted) && (wanted->roots == 0 || (own->roots & wanted->roots));
    double allowed = is_near ? allowed_distance(own, wanted) : FLOAT_NOISE;

    if (own->roots != wanted->roots || (own->layer_depth != wanted->layer_depth && !is_matched(own)))
        allowed = fmin(allowed, MAX_STRAY_NOISE);

    /* Two values that are nearly constant are near each other whether or not they are related. */
    if (own->contents.count >= MIN_TELLING_COUNT)
        allowed = fmin(allowed, FLOAT_NOISE + MAX_NOISE * own->contents.spread);
    if (!find_alignment(&own->contents, &wanted->contents, allowed, &tried->order))
        return false;
    tried->apart = measure_distance(&own->contents, &tried->order, &wanted->contents);

    /* A grid would let a value that the source already has match a later one that differs little from it. */
    const bool has_slack = is_near && !own->is_shared;
    return (has_slack ? tried->apart.excess : tried->apart.total) <= allowed;
}

static bool has_candidate(candidate_list found, prt_value_id id)
{
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].id == id)
            return true;
    return false;
}

/* The nearest of the converted values. There are several if that model computes the same numbers more than once. */
static candidate_list find_nearest(const trace *converted, const traced_value *wanted, prt_region *region)
{
    candidate_list nearest = {0};

    for (prt_value_id id = 0; id < converted->map->graph->value_count; id++) {
        const traced_value *own = &converted->values[id];
        const prt_node *node = converted->map->producers[id];
        candidate tried = {.id = id};

        if (own->contents.count != wanted->contents.count ||
            (node && only_rearranges(node) && has_candidate(nearest, node->inputs[0])) ||
            !try_candidate(own, wanted, &tried))
            continue;
        if (nearest.count > 0 && tried.apart.total < nearest.items[0].apart.total * (1 - 1e-6))
            nearest = (candidate_list){0};
        if (nearest.count == 0 || tried.apart.total <= nearest.items[0].apart.total * (1 + 1e-6))
            *APPEND(region, nearest.items, nearest.count) = tried;
    }
    return nearest;
}

/* Puts the converted value's numbers into the source's tensor, which may have any strides. */
static void share_numbers(const contents *own, const alignment *order, const contents *wanted, prt_tensor *target)
{
    prt_region region = new_region();
    const prt_tensor *numbers = recode(own, order, target->type, wanted->grid, &region);
    const prt_tensor shaped = prt_tensor_wrap(target->type, &target->shape, numbers->data);
    prt_copy copy = {0};

    prt_copy_whole(&shaped, target, &copy);
    prt_copy_simplify(&copy);
    prt_copy_run(&copy, shaped.data, target->data, prt_type_size(target->type));
    prt_region_release(&region);
}

static bool is_plain_integer(const contents *value)
{
    return !prt_type_is_float(value->tensor->type) && value->grid.step == 0;
}

/* Returns whether the source goes on with the converted numbers. It must not if they may already hold the bias or the
 * normalization that it is about to apply. */
static bool share_if_safe(const matching *found, prt_value_id id, const candidate *best, prt_tensor *target)
{
    const contents *own = &found->converted.values[best->id].contents, *wanted = &found->source.values[id].contents;

    if (!target || (best->apart.total == 0 && own->grid.step == wanted->grid.step))
        return best->apart.total == 0;
    if ((found->source.side->traits[id].is_read_by_fold && best->apart.total > FLOAT_NOISE))
        return false;
    if (!is_plain_integer(wanted) || is_plain_integer(own))
        share_numbers(own, &best->order, wanted, target);
    return true;
}

static void link_converted(matching *found, const candidate *one, prt_value_id source, bool is_shared)
{
    traced_value *own = &found->converted.values[one->id];

    if (own->is_shared)
        return;
    found->match_count += !is_matched(own);
    own->is_doubtful = found->source.values[source].is_doubtful;
    own->is_blank = found->source.values[source].is_blank;
    own->match = source;
    own->order = one->order;
    own->error = one->apart.total;
    own->roots = found->source.values[source].roots;
    own->is_shared = is_shared;
    own->passed_noise = is_shared || own->error < FLOAT_NOISE / 10 ? 0 : ERROR_GROWTH * own->error;
}

/* `target` is where the source keeps the value, or NULL if that memory is another value's too. */
static void link_values(matching *found, prt_value_id id, candidate_list nearest, prt_tensor *target)
{
    const candidate *best = nearest.items;
    const traced_value *own = &found->converted.values[best->id];
    traced_value *wanted = &found->source.values[id];
    const bool is_noisy = best->apart.total > FLOAT_NOISE;

    wanted->is_doubtful = best->apart.excess > DOUBTFUL_DISTANCE;
    wanted->is_blank = is_featureless(&own->contents) || is_featureless(&wanted->contents);

    const bool is_telling = !wanted->is_doubtful && !wanted->is_blank && wanted->contents.count >= MIN_TELLING_COUNT &&
                            !is_plain_integer(&wanted->contents);

    wanted->is_shared = share_if_safe(found, id, best, target);
    wanted->match = best->id;
    wanted->order = best->order;
    wanted->error = best->apart.total;
    wanted->roots = is_matched(own) ? own->roots : (uint64_t)1 << found->match_count % 64;
    if (wanted->is_blank)
        wanted->roots = 0; /* any mask of ones matches any other */
    wanted->passed_noise = 0;
    if (wanted->is_shared)
        wanted->passed_noise =
            own->contents.grid.step == wanted->contents.grid.step ? 0 : noise_of_grid(&wanted->contents);
    for (size_t i = 0; i < nearest.count; i++) {
        if (is_telling && !found->converted.values[nearest.items[i].id].is_shared)
            clear_ancestors(&found->converted, nearest.items[i].id, is_noisy, false, 0);
        link_converted(found, &nearest.items[i], id, wanted->is_shared);
    }
    if (is_telling)
        clear_ancestors(&found->source, id, is_noisy, true, 0);
    inherit_throughout(&found->converted);
}

static void match_value(matching *found, prt_value_id id, prt_tensor *tensor, bool may_write)
{
    traced_value *wanted = &found->source.values[id];
    const prt_node *node = found->source.map->producers[id];
    prt_region region = new_region();

    wanted->contents = take_fingerprint(clone_tensor(&wanted->memory, tensor), found->source.side->traits[id].grid);
    if (node)
        inherit(&found->source, node);

    const candidate_list nearest = find_nearest(&found->converted, wanted, &region);
    if (nearest.count > 0)
        link_values(found, id, nearest, may_write ? tensor : NULL);
    if ((nearest.count > 0 && !wanted->is_doubtful) || !is_near_a_match(wanted))
        forget_contents(wanted);
    prt_region_release(&region);
}

/* A plan leaves out the nodes that do nothing, so those before a step may not have been seen. */
static void inherit_unseen(trace *run, const prt_node *node)
{
    for (size_t i = 0; i < operand_count(node); i++) {
        const prt_node *producer = reads_data(run->map, node, i) ? run->map->producers[node->inputs[i]] : NULL;
        if (producer && !run->values[node->inputs[i]].was_computed)
            inherit_unseen(run, producer);
    }
    inherit(run, node);
}

static void steer_source(void *data, const prt_step *step, size_t slot, prt_tensor *output)
{
    matching *found = data;
    trace *run = &found->source;

    if (slot >= run->map->graph->value_count)
        return;
    show_progress("matching values", slot, run->map->graph->value_count);
    inherit_unseen(run, run->map->producers[slot]);
    run->values[slot].was_computed = true;
    if (!is_traced(run, slot, output) || is_passed_over(run, slot))
        return;

    /* Nothing is to be learnt from another order of numbers that the two already share. */
    const prt_node *node = run->map->producers[slot];
    if (!only_rearranges(node) || run->values[slot].depth > 0 || run->values[slot].noise > 0)
        match_value(found, (prt_value_id)slot, output, step->kind == PRT_STEP_KERNEL && node->body_count == 0);
}

static trace new_trace(const side *model, input_set inputs, prt_region *region)
{
    const prt_graph *graph = &model->map.model->graph;
    trace run = {.side = model,
                 .map = model->map.graphs,
                 .inputs = inputs,
                 .values = ALLOCATE(region, graph->value_count, traced_value),
                 .outputs = ALLOCATE(region, graph->output_count, prt_tensor)};

    for (size_t i = 0; i < graph->value_count; i++)
        run.values[i] = (traced_value){.memory = new_region(), .match = PRT_NO_VALUE};
    return run;
}

/* The source's inputs are copied, because those that the converted model quantizes are replaced. */
static input_set match_inputs(matching *found)
{
    const prt_graph *graph = found->source.map->graph;
    input_set steered = found->source.inputs;

    steered.values = ALLOCATE(&found->memory, graph->input_count, prt_tensor);
    for (size_t i = 0; i < graph->input_count; i++) {
        steered.values[i] = *clone_tensor(&found->memory, &found->source.inputs.values[i]);
        if (holds_numbers(&steered.values[i]))
            match_value(found, graph->inputs[i], &steered.values[i], true);
    }
    return steered;
}

prt_status match_values(matching *found, const side *converted, input_set converted_inputs, const side *source,
                        input_set source_inputs, const prt_options *like, prt_error *error)
{
    *found = (matching){.options = default_options_for(like, PRT_BACKEND_CPU), .memory = new_region()};
    found->options.skip_fusion = found->options.forbid_winograd = true;
    found->converted = new_trace(converted, converted_inputs, &found->memory);
    found->source = new_trace(source, source_inputs, &found->memory);

    const prt_graph *graph = found->converted.map->graph;
    for (size_t i = 0; i < graph->input_count; i++) {
        const value_traits *traits = &converted->traits[graph->inputs[i]];
        if (!traits->is_transient)
            found->converted.values[graph->inputs[i]].contents =
                take_fingerprint(&converted_inputs.values[i], traits->grid);
    }
    PRT_TRY(run_edited(found, &found->converted, &(run_editor){ignore_step, record_value, found},
                       found->converted.outputs, error));
    inherit_throughout(&found->converted);

    trace steered = found->source;
    steered.inputs = match_inputs(found);
    return run_edited(found, &steered, &(run_editor){ignore_step, steer_source, found}, found->source.outputs, error);
}

void release_matching(matching *found)
{
    for (size_t i = 0; i < found->source.map->graph->value_count; i++)
        prt_region_release(&found->source.values[i].memory);
    prt_region_release(&found->memory);
}

/* ---- The source on its own ---- */

typedef struct error_recorder {
    const matching *found;
    double *errors;
} error_recorder;

static void record_error(void *data, const prt_step *step, size_t slot, prt_tensor *output)
{
    const error_recorder *state = data;
    const trace *run = &state->found->source;

    (void)step;
    if (!is_traced(run, slot, output) || !is_matched(&run->values[slot]))
        return;
    const traced_value *own = &state->found->converted.values[run->values[slot].match];
    if (own->contents.count != prt_tensor_count(output) || (own->noise == 0 && own->error <= FLOAT_NOISE))
        return;

    prt_region region = new_region();
    const contents alone = take_fingerprint(clone_tensor(&region, output), run->side->traits[slot].grid);
    state->errors[slot] = measure_distance(&own->contents, &run->values[slot].order, &alone).total;
    prt_region_release(&region);
}

prt_status run_source_alone(matching *found, prt_tensor *outputs, double *errors, prt_error *error)
{
    error_recorder state = {found, errors};
    return run_edited(found, &found->source, &(run_editor){ignore_step, record_error, &state}, outputs, error);
}
