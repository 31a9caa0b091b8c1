/* The sequence of one check: the runs, the comparison of the outputs, and the verdict. */
#include "bench/checker/check.h"

#include "bench/checker/instrumented_run.h"
#include "bench/checker/rounding/drift.h"
#include "bench/common/console.h"
#include "bench/common/text.h"
#include "bench/inputs/random_inputs.h"
#include "runtime/base/assertion.h"

#include <math.h>
#include <string.h>

/* An output that should be zero has no magnitude to be relative to. */
#define OUTPUT_FLOOR 1e-7

enum { TIMED_RUNS = 3 };
#define TIMING_SECONDS 0.2

checker new_checker(const prt_model *model, const prt_options *options, prt_region *region)
{
    return (checker){.map = map_model(model, region),
                     .options = options,
                     .rtol = -1,
                     .atol = -1,
                     .uses_half = options->precision == PRT_PRECISION_FP16};
}

tolerance tolerance_for_type(const checker *settings, prt_type type, bool uses_half)
{
    tolerance allowed = drift_tolerance(type, uses_half);

    allowed.atol = OUTPUT_FLOOR;
    if (settings->rtol < 0 && settings->atol < 0)
        return allowed;
    return (tolerance){.rtol = fmax(settings->rtol, 0), .atol = settings->atol < 0 ? OUTPUT_FLOOR : settings->atol};
}

tolerance output_tolerance(const check *result, size_t slot, prt_type type, bool uses_half)
{
    PRT_ASSERT(result->expected->follows && slot < result->settings->map.slot_count);
    return tolerance_for_type(result->settings, coarsest_type(result->expected, slot, type), uses_half);
}

probe_set *new_probe_sets(const check *result, const bool *is_wanted, prt_region *region)
{
    const checker *settings = result->settings;
    probe_set *sets = ALLOCATE(region, PRECISIONS, probe_set);

    for (size_t i = 0; i < PRECISIONS; i++) {
        sets[i] = new_probe_set(&settings->map, &result->expected->inputs, settings->options, i == IN_HALF, region);
        if (is_wanted)
            memcpy(sets[i].is_wanted, is_wanted, settings->map.slot_count * sizeof *is_wanted);
    }
    return sets;
}

probe_set *probes_of_outputs(check *result)
{
    reference *expected = result->expected;

    if (!expected->probes)
        expected->probes = new_probe_sets(result, NULL, &expected->memory);
    return expected->probes;
}

check new_check(checker *settings, reference *expected)
{
    check result = {.settings = settings, .expected = expected, .memory = new_region()};

    result.seen = ALLOCATE(&result.memory, settings->map.slot_count, seen_value);
    return result;
}

void release_check(check *result)
{
    prt_region_release(&result->memory);
}

bool check_passes(const check *result)
{
    for (size_t i = 0; i < result->output_count; i++)
        if (!output_passes(&result->outputs[i]))
            return false;
    return result->culprit_count == 0;
}

/* A culprit without a step comes after all those that have one. But a wrong file matters more than a drift in it. */
static bool comes_after(const culprit *other, culprit_kind kind, const checked_step *step)
{
    if (kind == CULPRIT_CONVERSION)
        return other->kind == CULPRIT_DRIFT;
    return step && (!other->step || other->step->position > step->position);
}

culprit *add_culprit(check *result, culprit_kind kind, checked_step *step, node_list nodes, const char *cause)
{
    culprit *place = APPEND(&result->memory, result->culprits, result->culprit_count);

    for (; place > result->culprits && comes_after(place - 1, kind, step); place--)
        place[0] = place[-1];
    *place =
        (culprit){.kind = kind, .step = step, .nodes = nodes, .backend = step ? step->backend : "ref", .cause = cause};
    if (step)
        step->is_culprit = true;
    for (size_t i = 0; i < nodes.count; i++) {
        const graph_map *graph = graph_holding(&result->settings->map, nodes.items[i]);
        if (graph && has_moved_channels(graph->graph, nodes.items[i]))
            add_note(result, "positions and shapes inside the model have an image's channels on axis 1, where the file "
                             "has them last");
    }
    return place;
}

void add_note(check *result, const char *note)
{
    if (!has_text(result->notes, note))
        *APPEND(&result->memory, result->notes.items, result->notes.count) = note;
}

const char *describe_nodes(node_list nodes, prt_region *region)
{
    if (nodes.count == 0)
        return "no node";
    return format_text(region, "%s (%s)", quote_names(names_of(nodes, region), 4, region), operators_of(nodes, region));
}

/* ---- The runs ---- */

typedef struct first_run_args {
    check *result;
    prt_context *context;
    step_log times;
    prt_error failure; /* of the uninstrumented run */
} first_run_args;

static void want_stored_values(const step_log *log, const model_map *map, bool *is_wanted)
{
    for (size_t i = 0; i < log->count; i++) {
        const prt_node *node = runs_nodes(log->steps[i]->key.kind) ? log->steps[i]->key.node : NULL;
        const graph_map *graph = node ? graph_holding(map, prt_node_first_origin(node)) : NULL;
        for (size_t j = 0; graph && j < node->output_count; j++)
            if (node->outputs[j] < graph->graph->value_count)
                is_wanted[graph->first_slot + node->outputs[j]] = true;
    }
}

static bool random_inputs_give_nan(const reference *run)
{
    for (size_t i = 0; run->inputs.range == RANGE_USUAL && i < prt_model_output_count(run->inputs.model); i++)
        if (find_nan(&run->outputs[i], false) != SIZE_MAX)
            return has_random_inputs(&run->inputs);
    return false;
}

static prt_status time_steps(first_run_args *state, prt_error *error)
{
    const double start = clock_seconds();

    for (int run = 0; run < TIMED_RUNS && clock_seconds() - start < TIMING_SECONDS; run++) {
        /* A context that keeps a state has moved on. */
        PRT_TRY(set_inputs(state->context, &state->result->expected->inputs, error));
        PRT_TRY(log_run(&state->times, state->context, true, error));
    }
    return PRT_OK;
}

/* Makes the uninstrumented run, then timed runs that also tell which values the plan stores, and then the reference's
 * run, which records those values. */
static prt_status run_first(void *data, prt_error *error)
{
    first_run_args *state = data;
    check *result = state->result;
    const checker *settings = result->settings;
    reference *expected = result->expected;

    show_progress("uninstrumented run", 0, 1);
    result->results = ALLOCATE(&result->memory, settings->map.model->graph.output_count, prt_tensor);
    prt_status status =
        run_on_inputs(state->context, &expected->inputs, &result->memory, result->results, &state->failure);
    if (status != PRT_OK)
        result->results = NULL;
    for (size_t i = 0; result->series_results && result->results && i < settings->map.model->graph.output_count; i++)
        result->results[i] = *clone_tensor(&result->memory, &result->series_results[i]);
    if (status == PRT_OK || is_finding(status))
        status = time_steps(state, error);
    else
        *error = state->failure;
    if (status != PRT_OK && !is_finding(status))
        return status;
    if (expected->outputs)
        return PRT_OK;

    want_stored_values(&state->times, &settings->map, expected->is_wanted);
    PRT_TRY(record_reference(expected, &settings->map, settings->options, error));
    if (!random_inputs_give_nan(expected))
        return PRT_OK;
    forget_reference(expected);
    draw_safer_inputs(&expected->inputs);
    add_note(result, "the first random inputs gave NaN on the reference, so positive ones are used");
    return run_first(data, error);
}

static void compare_outputs(check *result)
{
    const prt_graph *graph = &result->settings->map.model->graph;

    for (size_t i = 0; i < graph->output_count; i++) {
        const prt_tensor *expected = &result->expected->outputs[i];
        checked_output *output = APPEND(&result->memory, result->outputs, result->output_count);
        *output = (checked_output){
            .name = graph->output_ports[i].name,
            .result = {.max_abs_error = INFINITY, .max_rel_error = INFINITY, .summary = "the run failed"}};
        if (result->results)
            output->result = compare_values(
                &result->results[i], expected,
                output_tolerance(result, graph->outputs[i], expected->type, result->settings->uses_half));
    }
}

/* Compares the instrumented run with the uninstrumented one. Instrumentation makes each step wait for the one before,
 * which hides races, and a second run can meet state that the first one left. */
static void compare_runs(check *result, const prt_tensor *instrumented, const prt_error *failure)
{
    const prt_graph *graph = &result->settings->map.model->graph;
    prt_region *region = &result->memory;

    if (!result->results)
        add_culprit(result, CULPRIT_UNSTEADY, NULL, (node_list){0},
                    format_text(region, "the run fails, but only when it is not instrumented: %s", failure->message));
    for (size_t i = 0; i < graph->output_count && result->culprit_count == 0; i++) {
        const comparison found =
            compare_values(&result->results[i], &instrumented[i],
                           output_tolerance(result, graph->outputs[i], instrumented[i].type, false));
        if (found.ok || result->outputs[i].result.ok)
            continue;
        checked_step *step = result->seen[graph->outputs[i]].step;
        culprit *made = add_culprit(result, CULPRIT_UNSTEADY, step, step ? step->nodes : (node_list){0},
                                    format_text(region,
                                                "output \"%s\" differs between an uninstrumented run and one that "
                                                "waits after each step, which points to a "
                                                "race or to uninitialised memory in this step or an earlier one: %s",
                                                result->outputs[i].name, found.summary));
        made->value_name = result->outputs[i].name;
        made->actual = &result->results[i];
        made->expected = &instrumented[i];
    }
}

/* The step that made a value of the main graph, or NULL. For an If's result, that is the step in the branch. */
static checked_step *step_that_made(const check *result, prt_value_id value)
{
    const model_map *map = &result->settings->map;
    const prt_node *owner = map->graphs->producers[value];
    size_t index = 0;

    if (!owner || owner->body_count < 2)
        return result->seen[value].step;
    while (owner->outputs[index] != value)
        index++;
    for (const graph_map *body = map->graphs; body < map->graphs + map->graph_count; body++) {
        const bool is_branch = body->graph == &owner->bodies[0] || body->graph == &owner->bodies[1];
        if (is_branch && result->seen[body->first_slot + body->graph->outputs[index]].step)
            return result->seen[body->first_slot + body->graph->outputs[index]].step;
    }
    return result->seen[value].step;
}

/* A wrong state spoils the later ones and the other outputs too, so the one that is made first is blamed. */
static void compare_with_series(check *result, const prt_tensor *instrumented)
{
    const prt_graph *graph = &result->settings->map.model->graph;
    checked_step *step = NULL;
    size_t first = SIZE_MAX;

    for (size_t i = 0; i < graph->output_count; i++) {
        const tolerance allowed = output_tolerance(result, graph->outputs[i], instrumented[i].type, false);
        checked_step *maker = step_that_made(result, graph->outputs[i]);
        if (output_passes(&result->outputs[i]) || compare_values(&result->results[i], &instrumented[i], allowed).ok)
            continue;
        if (!step || (maker && maker->position < step->position)) {
            step = maker;
            first = i;
        }
    }
    if (first == SIZE_MAX)
        return;

    const checked_output *output = &result->outputs[first];
    culprit *made = add_culprit(result, CULPRIT_STATE, step, step ? step->nodes : (node_list){0},
                                format_text(&result->memory,
                                            "every step is right when the run is repeated with its state set by hand, "
                                            "but in the series \"%s\" is the first output to go wrong, in this step or "
                                            "an earlier one: %s",
                                            output->name, output->result.summary));
    made->value_name = output->name;
    made->actual = &result->results[first];
    made->expected = &result->expected->outputs[first];
}

/* An attention mask of -3e38 overflows half and does no harm. So if every output passes, overflows become a note. */
static void drop_harmless_overflows(check *result)
{
    for (size_t i = 0; i < result->output_count; i++)
        if (!output_passes(&result->outputs[i]))
            return;
    size_t kept = 0;
    for (size_t i = 0; i < result->culprit_count; i++) {
        const culprit *each = &result->culprits[i];
        if (each->kind != CULPRIT_HALF_RANGE) {
            result->culprits[kept++] = *each;
            continue;
        }
        result->steps[each->step->position]->is_culprit = false;
        if (i == kept)
            add_note(result, format_text(&result->memory, "harmless on these inputs: %s: %s",
                                         describe_nodes(each->nodes, &result->memory), each->cause));
    }
    result->culprit_count = kept;
}

static void blame_wrong_outputs(check *result)
{
    const prt_graph *graph = &result->settings->map.model->graph;

    for (size_t i = 0; i < graph->output_count; i++) {
        const checked_output *output = &result->outputs[i];
        if (output_passes(output))
            continue;
        culprit *made = blame_drift(result, graph->outputs[i],
                                    format_text(&result->memory, "output \"%s\"", output->name), &output->result);
        if (made) {
            made->value_name = output->name;
            made->actual = &result->results[i];
            made->expected = &result->expected->outputs[i];
        }
    }
}

/* NaN compares equal to NaN here, so the report must say when that is all that an output agrees on. */
static void note_unverified_outputs(check *result)
{
    for (size_t i = 0; i < result->output_count; i++)
        if (result->outputs[i].result.ok && find_nan(&result->expected->outputs[i], false) != SIZE_MAX)
            result->has_nan_output = true;
}

/* A verdict on the GPU says nothing about the steps that ran elsewhere. */
static void note_fallbacks(check *result, const step_log *log)
{
    const logged_step *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < log->count && result->device; i++)
        if (log->steps[i]->is_fallback && count++ == 0)
            first = log->steps[i];
    if (first)
        add_note(result, format_text(&result->memory, "%zu step%s fell back from the device, beginning with %s: %s",
                                     count, plural(count),
                                     describe_nodes(origins_of(first->key.node, &result->memory), &result->memory),
                                     first->reason ? first->reason : "no reason given"));
}

void check_fully(check *result, const session *tested)
{
    first_run_args state = {.result = result, .context = tested->context, .times.region = &result->memory};
    prt_tensor *instrumented = ALLOCATE(&result->memory, result->settings->map.model->graph.output_count, prt_tensor);
    const char *device = prt_plan_device_name(tested->plan);
    prt_error error;

    result->device = device ? format_text(&result->memory, "%s", device) : NULL;
    attempt_with_inputs(&result->expected->inputs, run_first, &state);
    const prt_status status = run_instrumented(result, tested->context, &state.times, instrumented, &error);
    if (!is_finding(status))
        stop_on_failure(status, &error);
    note_fallbacks(result, &state.times);
    release_step_log(&state.times);

    compare_outputs(result);
    trace_drift(result);
    drop_harmless_overflows(result);
    if (status == PRT_OK && result->culprit_count == 0 && result->series_results && result->results)
        compare_with_series(result, instrumented);
    else if (status == PRT_OK && result->culprit_count == 0)
        compare_runs(result, instrumented, &state.failure);
    if (result->results && result->culprit_count == 0)
        blame_wrong_outputs(result);
    note_unverified_outputs(result);
}

void check_outputs_only(check *result, const session *tested)
{
    prt_error error;

    PRT_ASSERT(result->expected->outputs);
    result->results = ALLOCATE(&result->memory, result->settings->map.model->graph.output_count, prt_tensor);
    if (run_instrumented(result, tested->context, NULL, result->results, &error) != PRT_OK)
        return;
    compare_outputs(result);
    trace_drift(result);
}
