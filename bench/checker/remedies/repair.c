#include "bench/checker/remedies/repair.h"

#include "bench/checker/remedies/pins.h"
#include "bench/common/console.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ROUNDS = 12, MAX_TRIALS = 80, TIMED_RUNS = 20 };

#define TIMING_SECONDS 2.0

/* What may be done to a step, from the cheapest on. */
typedef enum remedy { KEEP_IN_FLOAT, SUM_DIRECTLY, MOVE_TO_REFERENCE } remedy;

/* A step that may move. */
typedef struct unit {
    node_list nodes;
    double suspicion;
    size_t position;
    bool is_pinned;
} unit;

typedef struct mending {
    checker settings;
    prt_options *options; /* with the pins so far */
    workload_list workloads;
    prt_region *region;

    unit *units;
    size_t unit_count, trials;
    remedy tried;
} mending;

/* The 8-bit form is exact, and no option turns it off. */
static bool uses_winograd(const checked_step *step)
{
    return step && (strcmp(step->kernel, "winograd") == 0 || strcmp(step->kernel, "conv_winograd") == 0);
}

static bool applies(remedy tried, const checked_step *step, prt_placement now)
{
    if (tried == KEEP_IN_FLOAT)
        return now.backend == PRT_BACKEND_GPU && now.precision == PRT_PRECISION_FP16;
    return tried == SUM_DIRECTLY ? uses_winograd(step) && !now.forbid_winograd : now.backend != PRT_BACKEND_REF;
}

static prt_placement apply(remedy tried, prt_placement now)
{
    if (tried == MOVE_TO_REFERENCE)
        return (prt_placement){.backend = PRT_BACKEND_REF};
    if (tried == KEEP_IN_FLOAT)
        now.precision = PRT_PRECISION_FP32;
    else
        now.forbid_winograd = true;
    return now;
}

/* ---- A faulty step moves one place toward the reference ---- */

static bool demote(mending *state, const culprit *found)
{
    if (found->nodes.count == 0)
        return false;
    const prt_placement now = placement_of(state->settings.options, found->nodes.items[0]->name);
    prt_placement next = apply(MOVE_TO_REFERENCE, now);
    if (found->step && found->step->is_half && applies(KEEP_IN_FLOAT, found->step, now))
        next = apply(KEEP_IN_FLOAT, now);
    else if (applies(SUM_DIRECTLY, found->step, now))
        next = apply(SUM_DIRECTLY, now);
    else if (now.backend == PRT_BACKEND_GPU)
        next = (prt_placement){.backend = PRT_BACKEND_CPU, .forbid_winograd = now.forbid_winograd};
    else if (now.backend == PRT_BACKEND_CPU)
        next.backend = PRT_BACKEND_XNNPACK;
    pin_nodes(state->options, found->nodes, next);
    return now.backend != PRT_BACKEND_REF;
}

static bool is_rounding(culprit_kind kind)
{
    return kind == CULPRIT_HALF_RANGE || kind == CULPRIT_DRIFT;
}

/* ---- Rounding errors take a search, since no one step need be at fault ---- */

static bool leaves_half(double largest)
{
    return largest > LARGEST_HALF || (largest > 0 && largest < SMALLEST_NORMAL_HALF);
}

/* Culprits, and steps that make or read values outside half's range, come first; then those that add the most error. */
static double suspicion_of(const check *result, const checked_step *step)
{
    const graph_map *graph = graph_holding(&result->settings->map, step->nodes.items[0]);
    bool is_out_of_range = leaves_half(step->largest);
    double inherited = 0;

    for (size_t i = 0; graph && i < step->nodes.count; i++)
        for (size_t j = 0; j < operand_count(step->nodes.items[i]); j++) {
            const prt_value_id input = step->nodes.items[i]->inputs[j];
            const checked_step *source = input == PRT_NO_VALUE ? NULL : result->seen[graph->first_slot + input].step;
            inherited = fmax(inherited, source ? source->drift : 0);
            is_out_of_range |= source && leaves_half(source->largest);
        }
    if (step->is_culprit || (is_out_of_range && step->is_half))
        return 2 + step->is_culprit;
    return inherited < 1 ? fmin(fmax(step->drift - inherited, 0), 1) : 0;
}

static int order_most_suspect_first(const void *a, const void *b)
{
    const unit *first = a, *second = b;
    if (first->suspicion != second->suspicion)
        return first->suspicion < second->suspicion ? 1 : -1;
    return (first->position > second->position) - (first->position < second->position);
}

static void add_unit(mending *state, const check *result, const checked_step *step)
{
    unit *same = state->units;

    while (same != state->units + state->unit_count &&
           same->nodes.items[same->nodes.count - 1] != step->nodes.items[step->nodes.count - 1])
        same++;
    if (same == state->units + state->unit_count) {
        same = APPEND(state->region, state->units, state->unit_count);
        *same = (unit){copy_nodes(step->nodes, state->region), .position = step->position};
    }
    same->suspicion = fmax(same->suspicion, suspicion_of(result, step));
}

static void gather_units(mending *state, const check *checks, remedy tried)
{
    state->tried = tried;
    state->unit_count = state->trials = 0;
    for (const check *result = checks; result < checks + state->workloads.count; result++)
        for (size_t i = 0; i < result->step_count; i++) {
            const checked_step *step = result->steps[i];
            if (!runs_nodes(step->key.kind) || step->nodes.count == 0)
                continue;
            if (applies(tried, step, placement_of(state->options, step->nodes.items[0]->name)))
                add_unit(state, result, step);
        }
    if (state->unit_count > 0)
        qsort(state->units, state->unit_count, sizeof *state->units, order_most_suspect_first);
}

static void pin_units(const mending *state, prt_options *options)
{
    for (const unit *each = state->units; each != state->units + state->unit_count; each++)
        if (each->is_pinned)
            pin_nodes(options, each->nodes, apply(state->tried, placement_of(options, each->nodes.items[0]->name)));
}

static bool outputs_pass(mending *state)
{
    prt_options *options = copy_options(state->options);
    session tested;

    show_progress("searching for a repair", state->trials++, MAX_TRIALS);
    pin_units(state, options);
    bool passes = open_session(state->settings.map.model, options, &tested, NULL) == PRT_OK;
    for (size_t i = 0; i < state->workloads.count && passes; i++) {
        check result = new_check(&state->settings, &state->workloads.items[i].expected);
        check_outputs_only(&result, &tested);
        passes = check_passes(&result);
        release_check(&result);
    }
    close_session(&tested);
    prt_options_destroy(options);
    return passes;
}

static void set_pinned(mending *state, size_t first, size_t end, bool is_pinned)
{
    for (size_t i = first; i < end; i++)
        state->units[i].is_pinned = is_pinned;
}

/* With a set that passes: frees the units in the range if it passes without them, else tries each half. */
static void free_needless_units(mending *state, size_t first, size_t end, bool some_are_needed)
{
    if (state->trials >= MAX_TRIALS)
        return;
    if (!some_are_needed) {
        set_pinned(state, first, end, false);
        if (outputs_pass(state))
            return;
        set_pinned(state, first, end, true);
    }
    if (end - first < 2)
        return;
    const size_t middle = first + (end - first) / 2;
    bool kept_any = false;
    free_needless_units(state, middle, end, false);
    for (size_t i = middle; i < end; i++)
        kept_any |= state->units[i].is_pinned;
    free_needless_units(state, first, middle, !kept_any);
}

/* Pins ever more of the most suspect units until the outputs pass, and then frees those that are not needed. */
static bool search_units(mending *state, const check *checks, remedy tried)
{
    size_t count = 0;
    bool passes = false;

    gather_units(state, checks, tried);
    while (!passes && count < state->unit_count) {
        count = PRT_MIN(PRT_MAX(2 * count, 1), state->unit_count);
        set_pinned(state, 0, count, true);
        passes = outputs_pass(state);
    }
    if (passes)
        free_needless_units(state, 0, count, true);
    return passes;
}

/* Float32 throughout may not be enough, but the next round builds on it. False if nothing is left to try. */
static bool try_remedies(mending *state, const check *checks)
{
    for (remedy tried = KEEP_IN_FLOAT; tried <= MOVE_TO_REFERENCE; tried++) {
        const bool passes = search_units(state, checks, tried);
        if (passes || (state->unit_count > 0 && tried != SUM_DIRECTLY)) {
            pin_units(state, state->options);
            return true;
        }
    }
    return false;
}

/* Returns why it cannot go on, or NULL. Faults come first, because they would mislead the search. */
static const char *mend_once(mending *state, const check *checks)
{
    prt_options *checked = copy_options(state->options);
    const char *failure = NULL;
    bool has_fault = false;

    state->settings.options = checked;
    for (const check *result = checks; result < checks + state->workloads.count; result++)
        for (const culprit *found = result->culprits; found != result->culprits + result->culprit_count; found++) {
            has_fault |= !is_rounding(found->kind);
            if (found->kind == CULPRIT_MODEL)
                failure = "every backend differs from the golden, so the model itself must change";
            else if (!is_rounding(found->kind) && !demote(state, found))
                failure = "a culprit has no other backend to move to";
        }
    state->settings.options = state->options;
    prt_options_destroy(checked);
    return has_fault || try_remedies(state, checks) ? failure : "no node is left to move";
}

/* ---- The cost ---- */

/* The least latency of each plan, in alternating runs. */
static void time_both(const mending *state, const prt_options *original, repair *result)
{
    const prt_model *model = state->settings.map.model;
    double *least[] = {&result->milliseconds_before, &result->milliseconds_after};
    prt_tensor *outputs = ALLOCATE(state->region, model->graph.output_count, prt_tensor);
    prt_region scratch = new_region();
    session sessions[2];
    prt_error error;
    double began = 0;

    stop_on_failure(open_session(model, original, &sessions[0], &error), &error);
    stop_on_failure(open_session(model, state->options, &sessions[1], &error), &error);
    for (int run = 0; run <= TIMED_RUNS && (run < 2 || clock_seconds() - began < TIMING_SECONDS); run++) {
        show_progress("timing the repair", (size_t)run, TIMED_RUNS);
        began = run == 1 ? clock_seconds() : began;
        for (size_t i = 0; i < 2; i++) {
            const double start = clock_seconds();
            const bool ran = run_on_inputs(sessions[i].context, &state->workloads.items[0].expected.inputs, &scratch,
                                           outputs, NULL) == PRT_OK;
            const double time = 1e3 * (clock_seconds() - start);
            if (ran && run > 0)
                *least[i] = *least[i] > 0 ? fmin(*least[i], time) : time;
            prt_region_reset(&scratch);
        }
    }
    close_session(&sessions[0]);
    close_session(&sessions[1]);
    prt_region_release(&scratch);
}

repair find_repair(const checker *settings, workload_list workloads, const check *checks, const char *path,
                   prt_region *region)
{
    mending state = {*settings, copy_options(settings->options), workloads, region, .unit_count = 0};
    repair result = {.path = path};
    check *latest = NULL;

    for (int round = 0; !result.failure && !checks_pass(checks, workloads.count); round++) {
        result.failure = round < MAX_ROUNDS ? mend_once(&state, checks) : "each repair uncovers another culprit";
        release_checks(latest, latest ? workloads.count : 0);
        checks = latest = result.failure ? NULL : check_workloads(&state.settings, workloads, region);
    }
    release_checks(latest, latest ? workloads.count : 0);
    if (!result.failure) {
        result.pin_count = pins_in_force(state.options, settings->options->pin_count, &result.pins, region);
        if (result.pin_count > 0)
            time_both(&state, settings->options, &result);
        write_placement_file(state.options,
                             format_text(region, "For %s, with the other nodes on %s.", settings->map.model->label,
                                         placement_text(placement_of(settings->options, "")).text),
                             path);
    }
    prt_options_destroy(state.options);
    return result;
}
