/* Moves faulty steps toward the reference, and searches for the fewest pins that remove a rounding problem. */
#include "bench/checker/remedies/repair.h"

#include "bench/checker/remedies/pins.h"
#include "bench/common/console.h"
#include "runtime/base/assertion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ROUNDS = 12, MAX_TRIALS = 80, TIMED_RUNS = 20 };

#define TIMING_SECONDS 2.0

/* What may be done to a step, from the cheapest on. */
typedef enum remedy { KEEP_IN_FLOAT, AVOID_WINOGRAD, MOVE_TO_REFERENCE } remedy;

/* A step that may move. */
typedef struct candidate {
    node_list nodes;
    double suspicion;
    size_t position;
    bool is_pinned;
} candidate;

typedef struct repair_search {
    checker settings;
    prt_options *options; /* with the pins so far */
    workload_list workloads;
    prt_region *region;

    candidate *candidates;
    size_t candidate_count, trials;
    remedy tried;
} repair_search;

/* The 8-bit Winograd kernel does not count: it is exact, and no option turns it off. */
static bool uses_winograd(const checked_step *step)
{
    return step && (strcmp(step->kernel, "winograd") == 0 || strcmp(step->kernel, "conv_winograd") == 0);
}

static bool applies(remedy tried, const checked_step *step, prt_placement now)
{
    if (tried == KEEP_IN_FLOAT)
        return now.precision == PRT_PRECISION_FP16;
    if (tried == AVOID_WINOGRAD)
        return uses_winograd(step) && !now.forbid_winograd;
    return now.backend != PRT_BACKEND_REF;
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

static bool demote(repair_search *state, const culprit *found)
{
    if (found->nodes.count == 0)
        return false;
    const prt_placement now = placement_of(state->settings.options, found->nodes.items[0]->name);
    prt_placement next = apply(MOVE_TO_REFERENCE, now);
    if (found->step && found->step->is_half && applies(KEEP_IN_FLOAT, found->step, now))
        next = apply(KEEP_IN_FLOAT, now);
    else if (applies(AVOID_WINOGRAD, found->step, now))
        next = apply(AVOID_WINOGRAD, now);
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

static bool is_outside_half_range(double largest)
{
    return largest > LARGEST_HALF || (largest > 0 && largest < SMALLEST_NORMAL_HALF);
}

/* Culprits, and steps that make or read values outside half's range, come first; then those that add the most error. */
static double suspicion_of(const check *result, const checked_step *step)
{
    const graph_map *graph = graph_holding(&result->settings->map, step->nodes.items[0]);
    bool is_out_of_range = is_outside_half_range(step->largest);
    double inherited = 0;

    for (size_t i = 0; graph && i < step->nodes.count; i++)
        for (size_t j = 0; j < operand_count(step->nodes.items[i]); j++) {
            const prt_value_id input = step->nodes.items[i]->inputs[j];
            const checked_step *source = input == PRT_NO_VALUE ? NULL : result->seen[graph->first_slot + input].step;
            inherited = fmax(inherited, source ? source->drift : 0);
            is_out_of_range |= source && is_outside_half_range(source->largest);
        }
    if (step->is_culprit)
        return 3;
    if (is_out_of_range && step->is_half)
        return 2;
    return inherited < 1 ? fmin(fmax(step->drift - inherited, 0), 1) : 0;
}

static int order_likeliest_first(const void *a, const void *b)
{
    const candidate *first = a, *second = b;
    if (first->suspicion != second->suspicion)
        return first->suspicion < second->suspicion ? 1 : -1;
    return (first->position > second->position) - (first->position < second->position);
}

static void add_candidate(repair_search *state, const check *result, const checked_step *step)
{
    candidate *same = state->candidates;

    while (same != state->candidates + state->candidate_count &&
           same->nodes.items[same->nodes.count - 1] != step->nodes.items[step->nodes.count - 1])
        same++;
    if (same == state->candidates + state->candidate_count) {
        same = APPEND(state->region, state->candidates, state->candidate_count);
        *same = (candidate){.nodes = copy_nodes(step->nodes, state->region), .position = step->position};
    }
    same->suspicion = fmax(same->suspicion, suspicion_of(result, step));
}

static void gather_candidates(repair_search *state, const check *checks, remedy tried)
{
    state->tried = tried;
    state->candidate_count = state->trials = 0;
    for (const check *result = checks; result < checks + state->workloads.count; result++)
        for (size_t i = 0; i < result->step_count; i++) {
            const checked_step *step = result->steps[i];
            if (!runs_nodes(step->key.kind) || step->nodes.count == 0)
                continue;
            if (applies(tried, step, placement_of(state->options, step->nodes.items[0]->name)))
                add_candidate(state, result, step);
        }
    if (state->candidate_count > 0)
        qsort(state->candidates, state->candidate_count, sizeof *state->candidates, order_likeliest_first);
}

static void pin_candidates(const repair_search *state, prt_options *options)
{
    for (const candidate *each = state->candidates; each != state->candidates + state->candidate_count; each++)
        if (each->is_pinned)
            pin_nodes(options, each->nodes, apply(state->tried, placement_of(options, each->nodes.items[0]->name)));
}

static bool outputs_pass(repair_search *state)
{
    prt_options *options = copy_options(state->options);
    session tested;

    show_progress("searching for a repair", state->trials++, MAX_TRIALS);
    pin_candidates(state, options);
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

static void set_pinned(repair_search *state, size_t first, size_t end, bool is_pinned)
{
    PRT_ASSERT(end <= state->candidate_count);
    for (size_t i = first; i < end; i++)
        state->candidates[i].is_pinned = is_pinned;
}

/* The outputs pass with the current pins. This unpins a range of candidates if they still pass without it, and
 * otherwise tries each half of the range. */
static void unpin_needless(repair_search *state, size_t first, size_t end, bool some_are_needed)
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
    unpin_needless(state, middle, end, false);
    for (size_t i = middle; i < end; i++)
        kept_any |= state->candidates[i].is_pinned;
    unpin_needless(state, first, middle, !kept_any);
}

/* Pins ever more of the most suspect candidates until the outputs pass, and then unpins those that are not needed. */
static bool search_candidates(repair_search *state, const check *checks, remedy tried)
{
    size_t count = 0;
    bool passes = false;

    gather_candidates(state, checks, tried);
    while (!passes && count < state->candidate_count) {
        count = PRT_MIN(PRT_MAX(2 * count, 1), state->candidate_count);
        set_pinned(state, 0, count, true);
        passes = outputs_pass(state);
    }
    if (passes)
        unpin_needless(state, 0, count, true);
    return passes;
}

/* Float32 throughout may not be enough, but the next round builds on it. False if nothing is left to try. */
static bool try_remedies(repair_search *state, const check *checks)
{
    for (remedy tried = KEEP_IN_FLOAT; tried <= MOVE_TO_REFERENCE; tried++) {
        const bool passes = search_candidates(state, checks, tried);
        if (passes || (state->candidate_count > 0 && tried != AVOID_WINOGRAD)) {
            pin_candidates(state, state->options);
            return true;
        }
    }
    return false;
}

/* Returns why it cannot go on, or NULL. Faults come first, because they would mislead the search. */
static const char *repair_once(repair_search *state, const check *checks)
{
    prt_options *checked = copy_options(state->options);
    const char *failure = NULL;
    bool has_fault = false;

    state->settings.options = checked;
    for (const check *result = checks; result < checks + state->workloads.count; result++)
        for (const culprit *found = result->culprits; found != result->culprits + result->culprit_count; found++) {
            has_fault |= !is_rounding(found->kind);
            if (is_fault_of_file(found->kind))
                failure = "every backend differs from the golden or the source, so the model itself must change";
            else if (!is_rounding(found->kind) && !demote(state, found))
                failure = "a culprit has no other backend to move to";
        }
    state->settings.options = state->options;
    prt_options_destroy(checked);
    if (!has_fault && !try_remedies(state, checks))
        return "no node is left to move";
    return failure;
}

/* ---- The cost ---- */

/* The least latency of each plan, in alternating runs. */
static void time_both(const repair_search *state, const prt_options *original, repair *result)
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
    repair_search state = {
        .settings = *settings, .options = copy_options(settings->options), .workloads = workloads, .region = region};
    repair result = {.path = path};
    check *latest = NULL;

    for (int round = 0; !result.failure && !checks_pass(checks, workloads.count); round++) {
        result.failure = round < MAX_ROUNDS ? repair_once(&state, checks) : "each repair uncovers another culprit";
        release_checks(latest, latest ? workloads.count : 0);
        latest = result.failure ? NULL : check_workloads(&state.settings, workloads, region);
        checks = latest;
    }
    release_checks(latest, latest ? workloads.count : 0);
    if (!result.failure) {
        result.pin_count = effective_pins(state.options, settings->options->pin_count, &result.pins, region);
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
