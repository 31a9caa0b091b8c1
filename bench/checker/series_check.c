/* Runs a series on the backend and on the reference, side by side. */
#include "bench/checker/series_check.h"

#include "bench/common/console.h"

#include <string.h>

enum { KEPT_CHECKS = 2, MAX_NOTES = 4 };

/* The states that one run hands to the next, by input. */
typedef struct handed_states {
    prt_region memory;
    prt_tensor *backend, *reference;
} handed_states;

typedef struct series_runner {
    checker *settings;
    series *runs;
    series_check *result;
    prt_region *region;
    session tested, by_hand;
    prt_context *inspected; /* a second context of the tested plan, so that a full check leaves the series alone */
    handed_states states;
    bool has_noted_drift;

    /* The run under way. */
    prt_region memory;
    reference expected;
    prt_tensor *actual; /* NULL if the backend's run failed */
    prt_error failure;
    checked_output *outputs;
} series_runner;

static const prt_graph *graph_of(const series_runner *state)
{
    return &state->runs->model->graph;
}

static handed_states new_states(size_t input_count)
{
    handed_states states = {.memory = new_region()};

    states.backend = ALLOCATE(&states.memory, input_count, prt_tensor);
    states.reference = ALLOCATE(&states.memory, input_count, prt_tensor);
    return states;
}

/* The next run's inputs with those states. They borrow their elements, and nothing about them is open to a guess. */
static input_set inputs_with(const series_runner *state, const prt_tensor *states, prt_region *region)
{
    const size_t count = graph_of(state)->input_count;
    const input_set inputs = {.model = state->runs->model,
                              .values = ALLOCATE(region, count, prt_tensor),
                              .is_random = ALLOCATE(region, count, bool)};

    for (size_t i = 0; i < count; i++)
        inputs.values[i] = state->runs->is_tied[i] ? states[i] : state->runs->next[i];
    return inputs;
}

/* ---- One run ---- */

static prt_status run_reference(series_runner *state, prt_error *error)
{
    prt_region_reset(&state->memory);
    state->expected.inputs = inputs_with(state, state->states.reference, &state->memory);
    return record_run(&state->expected, &state->settings->map, state->by_hand.context, NULL, error);
}

/* A decoder's context computes only the last position. The reference's logits stand in for the others. */
static void widen_logits(series_runner *state)
{
    const prt_tensor *full = &state->expected.outputs[state->runs->decoder->logits];
    prt_tensor *last = &state->actual[state->runs->decoder->logits];
    prt_shape narrowed = full->shape;

    if (!holds_numbers(full) || prt_tensor_count(full) == 0 || narrowed.rank < 2)
        return;
    narrowed.dims[narrowed.rank - 2] = 1;
    if (last->kind != PRT_TENSOR || last->type != full->type || !prt_shape_equal(&last->shape, &narrowed))
        return;

    const size_t rows = prt_shape_product(&narrowed, 0, narrowed.rank - 1);
    const size_t row_bytes = prt_tensor_bytes(last) / rows, item_bytes = prt_tensor_bytes(full) / rows;
    const prt_tensor *wide = clone_tensor(&state->memory, full);
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)wide->data + (row + 1) * item_bytes - row_bytes, (char *)last->data + row * row_bytes,
               row_bytes);
    *last = *wide;
}

/* Whether the model's own output for a held cache is empty, which tells that the cache stays as it is. */
static bool stays_as_it_is(const series_runner *state, size_t input)
{
    const size_t output = state->runs->source[input];

    return output == NO_OUTPUT || (state->runs->is_held[input] && !prt_tensor_count(&state->expected.outputs[output]));
}

/* The context shows such a cache itself. If that has indeed stayed, it counts as the empty output. */
static void hide_unchanged_caches(series_runner *state)
{
    for (size_t i = 0; i < graph_of(state)->input_count; i++) {
        const size_t output = state->runs->source[i];
        if (output != NO_OUTPUT && stays_as_it_is(state, i) &&
            compare_values(&state->actual[output], &state->states.backend[i],
                           storage_tolerance(state->settings->uses_half))
                .ok)
            state->actual[output] = state->expected.outputs[output];
    }
}

static void run_backend(series_runner *state)
{
    prt_context *context = state->tested.context;
    prt_tensor *outputs = ALLOCATE(&state->memory, graph_of(state)->output_count, prt_tensor);
    prt_status status = set_next_inputs(state->runs, context, &state->failure);

    if (status == PRT_OK)
        status = prt_context_run(context, &state->failure);
    if (status == PRT_OK)
        status = copy_outputs(context, &state->memory, outputs, &state->failure);
    if (!is_finding(status))
        stop_on_failure(status, &state->failure);
    state->actual = status == PRT_OK ? outputs : NULL;
    if (!state->actual)
        return;
    hide_unchanged_caches(state);
    if (state->runs->decoder) {
        accept_logits(state->runs->decoder, &outputs[state->runs->decoder->logits]);
        widen_logits(state);
    }
}

/* Returns the first output that is out of tolerance, or NULL. */
static const checked_output *compare_run(series_runner *state)
{
    const prt_graph *graph = graph_of(state);
    const check judge = {.settings = state->settings, .expected = &state->expected};
    const checked_output *first = NULL;

    state->outputs = ALLOCATE(&state->memory, graph->output_count, checked_output);
    for (size_t i = 0; i < graph->output_count; i++) {
        const prt_tensor *expected = &state->expected.outputs[i];
        const tolerance allowed =
            output_tolerance(&judge, graph->outputs[i], expected->type, judge.settings->uses_half);
        state->outputs[i] = (checked_output){.name = graph->output_ports[i].name,
                                             .result = compare_values(&state->actual[i], expected, allowed)};
        if (!first && !state->outputs[i].result.ok)
            first = &state->outputs[i];
    }
    return first;
}

/* With `follows_backend`, the reference gives up its own states. */
static void hand_on_states(series_runner *state, bool follows_backend)
{
    const size_t count = graph_of(state)->input_count;
    handed_states next = new_states(count);

    for (size_t i = 0; i < count; i++) {
        if (!state->runs->is_tied[i])
            continue;
        const size_t output = state->runs->source[i];
        const bool stays = stays_as_it_is(state, i);
        next.backend[i] = *clone_tensor(&next.memory, stays ? &state->states.backend[i] : &state->actual[output]);
        next.reference[i] = next.backend[i];
        if (!follows_backend)
            next.reference[i] =
                *clone_tensor(&next.memory, stays ? &state->states.reference[i] : &state->expected.outputs[output]);
    }
    prt_region_release(&state->states.memory);
    state->states = next;
}

/* ---- A full check of one run ---- */

/* Every run is right on the state that it got, and yet the two states have drifted apart. */
static void judge_accumulated_error(series_runner *state, check *full, const checked_output *differing)
{
    const size_t index = (size_t)(differing - state->outputs);
    const bool has_users_tolerance = state->settings->rtol >= 0 || state->settings->atol >= 0;

    if (!full->outputs[index].result.ok || state->result->run_count == 1)
        return;
    if (has_users_tolerance) {
        checked_step *step = full->seen[graph_of(state)->outputs[index]].step;
        full->outputs[index] = *differing;
        add_culprit(full, CULPRIT_DRIFT, step, step ? step->nodes : (node_list){0},
                    format_text(&full->memory, "rounding errors build up in the state from run to run; in \"%s\", %s",
                                differing->name, differing->result.summary));
    } else if (!state->has_noted_drift) {
        state->has_noted_drift = true;
        *APPEND(state->region, state->result->notes.items, state->result->notes.count) =
            format_text(state->region,
                        "by run %zu, rounding errors in the state have moved \"%s\" by %.2g of its largest value. That "
                        "run is right on the backend's own state, so the reference continues from there",
                        state->result->run_count, differing->name, differing->result.max_rel_error);
    }
}

/* The check goes into the first free place, and the caller decides whether it stays there. */
static check *check_run_fully(series_runner *state, const checked_output *differing)
{
    series_check *result = state->result;
    reference *expected = &result->workloads.items[result->workloads.count].expected;
    check *full = &result->checks[result->workloads.count];
    const session inspected = {state->tested.plan, state->inspected};

    *full = new_check(state->settings, expected);
    *expected =
        new_reference(&state->settings->map, inputs_with(state, state->states.backend, &full->memory), &full->memory);
    for (size_t i = 0; i < graph_of(state)->input_count; i++)
        expected->inputs.values[i] = *clone_tensor(&full->memory, &expected->inputs.values[i]);
    full->series_results = state->actual;
    check_fully(full, &inspected);
    full->series_results = NULL;
    result->full_check_count++;
    if (!state->actual && check_passes(full))
        add_culprit(full, CULPRIT_REFUSED, NULL, (node_list){0},
                    format_text(&full->memory, "the run fails, but only after the earlier runs of the series: %s",
                                state->failure.message));
    if (differing && check_passes(full))
        judge_accumulated_error(state, full, differing);
    return full;
}

static void keep_worst_outputs(series_runner *state, const checked_output *outputs)
{
    for (size_t i = 0; i < graph_of(state)->output_count; i++)
        keep_worse_output(&state->result->outputs[i], &outputs[i]);
}

/* Each holds several copies of the states, so only what it found is kept. */
static void discard_check(series_runner *state, check *full)
{
    text_list *notes = &state->result->notes;

    keep_worst_outputs(state, full->outputs);
    for (size_t i = 0; i < full->notes.count && notes->count < MAX_NOTES; i++)
        if (!has_text(*notes, full->notes.items[i]))
            *APPEND(state->region, notes->items, notes->count) = format_text(state->region, "%s", full->notes.items[i]);
    forget_reference(full->expected);
    release_check(full);
}

/* ---- The series ---- */

/* The reference has run already. Returns whether the series goes on. */
static bool check_run(series_runner *state, size_t run_count)
{
    series_check *result = state->result;
    const decoder *tokens = state->runs->decoder;

    result->run_count++;
    run_backend(state);
    const checked_output *differing = state->actual ? compare_run(state) : NULL;
    const bool agrees = state->actual && !differing;
    bool is_last = tokens ? tokens->chosen == tokens->capacity : result->run_count == run_count;

    if (agrees)
        keep_worst_outputs(state, state->outputs);
    if (!agrees || is_last || result->run_count == 1) {
        check *full = check_run_fully(state, differing);
        is_last |= !check_passes(full);
        if (is_last || result->run_count == 1)
            result->workloads.count++;
        else
            discard_check(state, full);
    }
    if (!is_last)
        hand_on_states(state, !agrees);
    return !is_last;
}

/* Goes as far as the reference's first run, which tells whether the model takes these inputs. */
static prt_status begin_series(void *data, prt_error *error)
{
    series_runner *state = data;
    series *runs = state->runs;

    PRT_TRY(restart_series(runs, state->inspected, error));
    PRT_TRY(restart_series(runs, state->tested.context, error));
    make_next_inputs(runs);
    PRT_TRY(set_next_inputs(runs, state->tested.context, error));
    PRT_TRY(make_first_states(runs, state->tested.context, &state->states.memory, state->states.backend, error));
    memcpy(state->states.reference, state->states.backend, graph_of(state)->input_count * sizeof(prt_tensor));
    return run_reference(state, error);
}

static void open_contexts(series_runner *state, const state_flags *flags, const input_flags *inputs)
{
    const checker *settings = state->settings;
    const prt_options by_hand = default_options_for(settings->options, PRT_BACKEND_REF);
    prt_error error;

    stop_on_failure(open_session(settings->map.model, settings->options, &state->tested, &error), &error);
    state->runs = open_series(state->tested.context, flags, inputs, (size_t)flags->generate, state->region);
    if (state->runs->decoder)
        keep_last_logits(state->runs, state->tested.context);
    stop_on_failure(open_session(settings->map.model, &by_hand, &state->by_hand, &error), &error);
    stop_on_failure(prt_context_create(state->tested.plan, &state->inspected, &error), &error);

    /* Without their ties, the outputs for held caches are the model's own, as on the reference. */
    for (size_t i = 0; i < graph_of(state)->input_count; i++)
        if (state->runs->is_held[i])
            stop_on_failure(prt_context_tie(state->inspected, NULL, graph_of(state)->input_ports[i].name, &error),
                            &error);
    tie_states(state->runs, state->inspected);
}

series_check check_series(checker *settings, const state_flags *flags, const input_flags *inputs, size_t run_count,
                          prt_region *region)
{
    const prt_graph *graph = &settings->map.model->graph;
    series_check result = {.workloads.items = ALLOCATE(region, KEPT_CHECKS, workload),
                           .checks = ALLOCATE(region, KEPT_CHECKS, check),
                           .outputs = ALLOCATE(region, graph->output_count, checked_output)};
    series_runner state = {.settings = settings,
                           .result = &result,
                           .region = region,
                           .states = new_states(graph->input_count),
                           .memory = new_region(),
                           .expected = new_reference(&settings->map, (input_set){0}, region)};
    prt_error error;

    for (size_t i = 0; i < graph->output_count; i++)
        result.outputs[i] = (checked_output){.name = graph->output_ports[i].name, .result = {.ok = true, .cosine = 1}};
    open_contexts(&state, flags, inputs);
    result.decoder = state.runs->decoder;
    result.has_half_cache = state.runs->stores_half;
    settings->uses_half |= result.has_half_cache;

    attempt_with_inputs(&state.runs->given, begin_series, &state);
    while (check_run(&state, run_count)) {
        if (!result.decoder)
            vary_inputs(state.runs, inputs, result.run_count);
        make_next_inputs(state.runs);
        if (run_reference(&state, &error) != PRT_OK)
            stop("in run %zu: %s", result.run_count + 1, error.message);
    }
    forget_reference(&state.expected);
    prt_region_release(&state.memory);
    prt_region_release(&state.states.memory);
    close_series(state.runs);
    prt_context_destroy(state.inspected);
    close_session(&state.by_hand);
    close_session(&state.tested);
    return result;
}
