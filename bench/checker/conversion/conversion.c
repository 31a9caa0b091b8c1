/* The sequence of a conversion's check: pairing the inputs, matching the values, judging the outputs, and blame. */
#include "bench/checker/conversion/conversion.h"

#include "bench/checker/conversion/calibration/doubts.h"
#include "bench/checker/conversion/ranking.h"
#include "bench/checker/conversion/wording.h"

#include <math.h>

enum { MAX_FAULTS = 8 };

/* Two correct float32 operators give values at most this far apart. */
#define ROUNDING_DISTANCE 3e-6

typedef struct conversion_check {
    check *result;
    bool ranks_layers;
    const side *converted, *source;
    attempt best;
    const prt_tensor *expected; /* the outputs of the source on its own */
    bool *differs;              /* by converted output: from that */
    prt_region scratch;
} conversion_check;

/* ---- The outputs ---- */

/* One output of both models. */
typedef struct output_pair {
    prt_value_id own, other;
    contents converted, source; /* the latter from its own run */
    alignment order;
    bool has_same_lengths, is_lossy;
} output_pair;

static output_pair output_pair_of(const conversion_check *state, size_t index)
{
    const port_pair pair = state->best.outputs[index];
    const prt_tensor *output = &state->best.found.converted.outputs[index];
    const prt_tensor view = in_source_layout(output, pair.layout);
    output_pair made = {.own = state->converted->map.model->graph.outputs[index],
                        .other = state->source->map.model->graph.outputs[pair.source],
                        .order = alignment_of(&view)};

    made.converted = take_fingerprint(output, state->converted->traits[made.own].grid);
    made.source = take_fingerprint(&state->expected[pair.source], state->source->traits[made.other].grid);
    made.has_same_lengths =
        made.converted.tensor && made.source.tensor && have_same_lengths(&view.shape, &made.source.tensor->shape);
    made.is_lossy = state->converted->traits[made.own].is_lossy || state->source->traits[made.other].is_lossy;
    return made;
}

static tolerance tolerance_of_outputs(const checker *settings)
{
    return tolerance_for_type(settings, PRT_FLOAT32, false);
}

static comparison compare_output(const conversion_check *state, size_t index)
{
    const output_pair pair = output_pair_of(state, index);
    const prt_tensor *actual = &state->best.found.converted.outputs[index];
    const prt_tensor *expected = &state->expected[state->best.outputs[index].source];
    prt_region region = new_region();

    if (pair.converted.tensor && pair.source.tensor) {
        const bool are_integers = !prt_type_is_float(actual->type) && !prt_type_is_float(expected->type) &&
                                  pair.converted.grid.step == 0 && pair.source.grid.step == 0;
        const prt_type real = expected->type == PRT_FLOAT64 ? PRT_FLOAT64 : PRT_FLOAT32;
        const prt_type type = are_integers ? expected->type : real;
        const alignment as_it_lies = alignment_of(expected);
        prt_tensor *reals = recode(&pair.converted, &pair.order, type, (grid){0}, &region);

        if (pair.has_same_lengths)
            *reals = prt_tensor_wrap(type, &expected->shape, reals->data);
        actual = reals;
        expected = recode(&pair.source, &as_it_lies, type, (grid){0}, &region);
    }

    const comparison found = compare_values(actual, expected, tolerance_of_outputs(state->result->settings));
    prt_region_release(&region);
    return found;
}

static bool is_random(const conversion_check *state, size_t index)
{
    const prt_value_id output = state->converted->map.model->graph.outputs[index];

    return (state->result->expected->follows[output] & FOLLOWS_RANDOM) &&
           is_random_value(&state->converted->map, &state->best.found.converted.inputs,
                           state->result->settings->options, output);
}

/* Whether the converted model's own rounding errors can make it give what the source gives. */
static void consult_probes(conversion_check *state, size_t index, checked_output *verdict)
{
    const output_pair pair = output_pair_of(state, index);

    if (!pair.converted.tensor || !pair.source.tensor)
        return;
    const alignment as_it_lies = alignment_of(pair.source.tensor);
    const prt_tensor *other =
        pair.has_same_lengths
            ? recode_like(&pair.source, &pair.converted, &pair.order, &state->scratch)
            : recode(&pair.source, &as_it_lies, pair.converted.tensor->type, pair.converted.grid, &state->scratch);
    explain_difference(&probes_of_outputs(state->result)[IN_FLOAT], pair.own, other, pair.converted.tensor,
                       tolerance_of_outputs(state->result->settings), verdict);
}

/* The match on the way to an output whose two values are furthest apart. */
static prt_value_id find_worst_match(const conversion_check *state, size_t index)
{
    const trace *run = &state->best.found.converted;
    prt_region region = new_region();
    bool *leads_there = ALLOCATE(&region, run->map->graph->value_count, bool);
    prt_value_id worst = run->map->graph->outputs[index];

    leads_there[worst] = true;
    mark_ancestors(run->map->graph, leads_there);
    for (prt_value_id id = 0; id < run->map->graph->value_count; id++)
        if (leads_there[id] && run->values[id].error > run->values[worst].error)
            worst = id;
    prt_region_release(&region);
    return worst;
}

/* Whether the output holds indices or a selection, where one flip moves whole items. */
static bool is_discrete(const conversion_check *state, size_t index)
{
    const trace *run = &state->best.found.converted;
    const prt_value_id output = run->map->graph->outputs[index];

    return (state->result->expected->follows[output] & FOLLOWS_SELECTION) ||
           (!prt_type_is_float(run->outputs[index].type) && run->side->traits[output].grid.step == 0);
}

/* For an output that differs although all values on the way to it match. */
static void explain_matched_output(conversion_check *state, size_t index, checked_output *verdict)
{
    const checker *settings = state->result->settings;
    const trace *run = &state->best.found.converted;

    if (output_pair_of(state, index).is_lossy)
        verdict->explanation = EXPLANATION_NARROWED;
    else if (run->values[find_worst_match(state, index)].error > ROUNDING_DISTANCE || settings->rtol >= 0 ||
             settings->atol >= 0)
        consult_probes(state, index, verdict);
    else
        verdict->explanation = is_discrete(state, index) ? EXPLANATION_NEAR_TIE : EXPLANATION_AMPLIFIED;
}

/* For an unmatched output that no correction explains. */
static void explain_unmatched_output(conversion_check *state, size_t index, const suspects *open, const mismatch *guess,
                                     checked_output *verdict)
{
    const matching *found = &state->best.found;

    if (!output_pair_of(state, index).is_lossy) {
        consult_probes(state, index, verdict);
        return;
    }
    const distance apart =
        output_distance(found, index, &found->converted.outputs[index], state->best.outputs[index], state->expected);

    if (!noise_may_explain(open, guess, apart))
        return;
    verdict->explanation = EXPLANATION_NARROWED;
    add_note(
        state->result,
        format_text(&state->result->memory,
                    "from \"%s\" on, the noise is too great for the values to be matched, so a fault on the way to "
                    "output \"%s\" could be missed",
                    guess->node ? guess->node->name : "", verdict->name));
}

/* ---- Blame ---- */

static bool leads_to_output(const graph_map *map, const prt_node *node, size_t index)
{
    prt_region region = new_region();
    bool *marks = ALLOCATE(&region, map->graph->value_count, bool);

    marks[map->graph->outputs[index]] = true;
    mark_ancestors(map->graph, marks);
    const bool leads_there = is_marked(node, marks);
    prt_region_release(&region);
    return leads_there;
}

static mismatch mismatch_of_worst(const conversion_check *state, size_t index)
{
    const matching *found = &state->best.found;
    const prt_value_id value = find_worst_match(state, index), target = found->converted.values[value].match;

    return (mismatch){.node = computing_node(found->converted.map, value),
                      .source_node = computing_node(found->source.map, target),
                      .value = value,
                      .target = target};
}

/* Its node is NULL if a fault can only be guessed. */
static correction prove_fault(const suspects *open, prt_region *region)
{
    correction fault = {.place = find_erased_value(open)};

    if (!fault.place.node)
        fault = find_correction(open, region);
    if (!fault.place.node)
        fault.place = find_wrong_mirror(open);
    return fault;
}

/* A converter tends to repeat a mistake, so each correction is kept, and the search goes on from there. */
static void find_later_faults(conversion_check *state, correction fault)
{
    for (size_t count = 1; count < MAX_FAULTS && fault.corrected && !fault.mends_outputs; count++) {
        compared_models models = state->best.models;
        attempt next;

        models.converted = fault.corrected;
        fault = (correction){0};
        if (make_attempt(models, state->best.inputs, &next, NULL) == PRT_OK) {
            const suspects open = find_suspects(&next, next.is_unmatched, &next.memory);
            fault = prove_fault(&open, &state->result->memory);
        }
        if (fault.place.node)
            blame_conversion(state->result, &next.found, &fault);
        release_attempt(&next);
    }
}

/* `verdicts` are by output. Returns whether all of them pass. */
static bool find_fault(conversion_check *state, checked_output *verdicts)
{
    const graph_map *map = state->best.found.converted.map;
    const suspects open = find_suspects(&state->best, state->differs, &state->scratch);
    correction fault = prove_fault(&open, &state->result->memory);
    const prt_node *proven = fault.place.node;
    bool passes = true;

    for (size_t i = 0; i < map->graph->output_count; i++) {
        if (!state->differs[i])
            continue;
        mismatch place = fault.place;
        if (state->best.is_unmatched[i] && !proven) {
            place = guess_mismatch(&open);
            explain_unmatched_output(state, i, &open, &place, &verdicts[i]);
        } else if (!state->best.is_unmatched[i] && !(proven && leads_to_output(map, proven, i))) {
            place = mismatch_of_worst(state, i);
            explain_matched_output(state, i, &verdicts[i]);
        }
        if (!output_passes(&verdicts[i]) && !proven && (passes || state->best.is_unmatched[i]))
            fault.place = place;
        passes &= output_passes(&verdicts[i]);
    }
    if (!passes)
        blame_conversion(state->result, &state->best.found, &fault);
    find_later_faults(state, fault);
    return passes;
}

/* In place of find_fault, where the inner values cannot be read as real numbers. */
static bool judge_by_outputs_alone(conversion_check *state, checked_output *verdicts)
{
    const matching *found = &state->best.found;
    const graph_map *map = found->converted.map;
    bool passes = true;

    add_note(state->result, "values inside a model with int16 activations are not matched, so only the outputs are "
                            "compared. Check the float32 conversion to find a wrong operator");
    for (size_t i = 0; i < map->graph->output_count; i++) {
        if (!state->differs[i])
            continue;
        const port_pair pair = state->best.outputs[i];
        const prt_value_id value = map->graph->outputs[i], target = found->source.map->graph->outputs[pair.source];
        if (output_distance(found, i, &found->converted.outputs[i], pair, state->expected).excess <=
            MAX_UNTRACED_DISTANCE) {
            verdicts[i].explanation = EXPLANATION_NARROWED;
            continue;
        }
        const mismatch place = {.node = map->producers[value],
                                .source_node = found->source.map->producers[target],
                                .value = value,
                                .target = target};
        blame_conversion(state->result, found, &(correction){.place = place});
        passes = false;
    }
    return passes;
}

/* For a conversion in which no fault was found. */
static const char *find_doubt(const conversion_check *state, const checked_output *verdicts, prt_region *region)
{
    const trace *run = &state->best.found.converted;

    for (size_t i = 0; i < run->map->graph->output_count; i++) {
        if (verdicts[i].explanation != EXPLANATION_NARROWED || is_discrete(state, i))
            continue;
        const output_pair pair = output_pair_of(state, i);
        const char *doubt = doubt_output(&pair.converted, &pair.source, &verdicts[i], &state->best, i, region);
        if (doubt)
            return doubt;
    }
    return doubt_activations(run, region);
}

static void judge_outputs(conversion_check *state, conversion *found, prt_region *region)
{
    const prt_graph *own = &state->converted->map.model->graph, *other = &state->source->map.model->graph;
    checked_output *verdicts = ALLOCATE(&state->scratch, own->output_count, checked_output);
    bool some_differ = false;

    state->differs = ALLOCATE(&state->scratch, own->output_count, bool);
    for (size_t i = 0; i < own->output_count; i++) {
        if (state->best.outputs[i].source == NO_PORT)
            continue;
        verdicts[i] = (checked_output){.name = own->output_ports[i].name, .result = compare_output(state, i)};
        if (!verdicts[i].result.ok && is_random(state, i))
            verdicts[i].explanation = EXPLANATION_RANDOM;
        state->differs[i] = !output_passes(&verdicts[i]);
        state->best.is_unmatched[i] &= state->differs[i];
        some_differ |= state->differs[i];
    }
    if (!some_differ)
        found->is_sound = true;
    else if (hides_scales(state->converted->map.graphs, state->converted->traits) ||
             hides_scales(state->source->map.graphs, state->source->traits))
        found->is_sound = judge_by_outputs_alone(state, verdicts);
    else
        found->is_sound = find_fault(state, verdicts);
    if (found->is_sound)
        found->doubt = find_doubt(state, verdicts, region);
    for (size_t i = 0; i < own->output_count; i++)
        if (state->best.outputs[i].source != NO_PORT)
            *APPEND(region, found->outputs, found->output_count) = (converted_output){
                .verdict = verdicts[i],
                .source_name = format_text(region, "%s", other->output_ports[state->best.outputs[i].source].name),
                .is_transposed = state->best.outputs[i].layout != LAYOUT_SAME};
}

/* ---- The whole ---- */

static void count_operators(const trace *run, conversion *found)
{
    const prt_graph *graph = run->map->graph;
    prt_region region = new_region();
    bool *has_match = ALLOCATE(&region, graph->value_count, bool);
    const prt_node *counted = NULL, *matched = NULL;

    for (prt_value_id id = 0; id < graph->value_count; id++) {
        const prt_node *node = is_matched(&run->values[id]) ? computing_node(run->map, id) : NULL;
        if (node && node->outputs[0] != PRT_NO_VALUE)
            has_match[node->outputs[0]] = true;
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        if (is_marked(node, run->map->is_known) || only_recodes(node))
            continue;
        found->operator_count += !is_same_operator(node, counted);
        counted = node;
        if (is_marked(node, has_match) && !is_same_operator(node, matched)) {
            found->matched_count++;
            matched = node;
        }
    }
    prt_region_release(&region);
}

static prt_status compare_models(conversion_check *state, conversion *found, prt_region *region, prt_error *error)
{
    matching *values = &state->best.found;
    const prt_graph *source = values->source.map->graph;
    prt_tensor *expected = ALLOCATE(&state->scratch, source->output_count, prt_tensor);
    double *errors = ALLOCATE(&state->scratch, source->value_count, double);

    PRT_TRY(run_source_alone(values, expected, errors, error));
    state->expected = expected;
    judge_outputs(state, found, region);
    if (found->is_sound)
        note_broadcasts(state->result, values);
    note_ports(state->result, values, state->best.inputs, state->best.outputs);
    count_operators(&values->converted, found);
    return state->ranks_layers ? rank_noise(values, errors, found, region, error) : PRT_OK;
}

prt_status check_conversion(check *result, const prt_model *source, bool ranks_layers, conversion *found,
                            prt_region *region, prt_error *error)
{
    conversion_check state = {.result = result, .ranks_layers = ranks_layers, .scratch = new_region()};

    *found = (conversion){0};
    state.converted = new_side(result->settings->map, &state.scratch);
    state.source = new_side(map_model(source, &state.scratch), &state.scratch);

    const compared_models models = {state.converted, state.source, &result->expected->inputs,
                                    result->settings->options};
    prt_status status = find_best_attempt(models, &state.best, &state.scratch, error);
    if (status == PRT_OK) {
        status = compare_models(&state, found, region, error);
        release_attempt(&state.best);
    }
    prt_region_release(&state.scratch);
    return status;
}
