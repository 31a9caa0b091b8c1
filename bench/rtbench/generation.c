/* Times a decoder's prompt and its tokens. */
#include "bench/common/console.h"
#include "bench/rtbench/counters.h"
#include "bench/rtbench/measure.h"

/* The prompt's run gives the first token. If that is the only one, a second is made so that a token is timed. */
size_t tokens_to_make(const bench_flags *flags)
{
    return (size_t)PRT_MAX(flags->state.generate, 2);
}

typedef enum logging { LOGS_NOTHING, LOGS_STEPS, LOGS_TIMES } logging;

/* Adds to `*milliseconds` the time to set the inputs, run, and borrow the logits. */
static prt_status run_next(measurement *state, logging log, double *milliseconds, prt_error *error)
{
    series *runs = state->series;
    prt_array logits;

    make_next_inputs(runs);
    const double start = clock_seconds();
    PRT_TRY(set_next_inputs(runs, state->context, error));
    PRT_TRY(log == LOGS_NOTHING ? prt_context_run(state->context, error)
                                : log_run(&state->log, state->context, log == LOGS_TIMES, error));
    PRT_TRY(prt_context_get_output(state->context, prt_model_output(state->model, runs->decoder->logits)->name, &logits,
                                   error));
    *milliseconds += milliseconds_since(start);

    const prt_tensor scores = tensor_of_array(&runs->next_memory, &logits);
    accept_logits(runs->decoder, &scores);
    return PRT_OK;
}

static prt_status run_prompt(measurement *state, double *milliseconds, prt_error *error)
{
    *milliseconds = 0;
    PRT_TRY(restart_series(state->series, state->context, error));
    while (state->series->decoder->chosen == 0)
        PRT_TRY(run_next(state, LOGS_NOTHING, milliseconds, error));
    return PRT_OK;
}

static double run_token(measurement *state, logging log)
{
    const decoder *tokens = state->series->decoder;
    double milliseconds = 0;
    prt_error error;

    if (run_next(state, log, &milliseconds, &error) != PRT_OK)
        stop("at position %zu: %s", tokens->past + tokens->fed, error.message);
    return milliseconds;
}

static prt_status prepare_and_run_prompt(void *data, prt_error *error)
{
    measurement *state = data;

    PRT_TRY(restart_series(state->series, state->context, error));
    make_next_inputs(state->series);

    const double start = clock_seconds();
    PRT_TRY(set_next_inputs(state->series, state->context, error));
    PRT_TRY(prt_context_prepare(state->context, error));
    state->load += milliseconds_since(start);
    return run_prompt(state, &state->first_run, error);
}

/* The last of these tokens lists the steps, because the first may still upload what the prompt left. */
static void warm_up(measurement *state)
{
    const size_t count = PRT_MIN((size_t)PRT_MAX(state->flags->warmup, 2), state->series->decoder->capacity - 1);

    for (size_t i = 0; i < count; i++) {
        show_progress("warming up", i, count);
        run_token(state, i + 1 == count ? LOGS_STEPS : LOGS_NOTHING);
    }
}

static void time_tokens(measurement *state, prt_region *region)
{
    const size_t count = state->series->decoder->capacity - 1;
    double *times = ALLOCATE(region, count, double), *binding_times = ALLOCATE(region, count, double);
    generation *result = &state->generation;
    prt_error error;

    stop_on_failure(run_prompt(state, &result->prompt, &error), &error);
    const size_t allocations = count_allocations(), builds = count_program_builds();
    for (size_t i = 0; i < count; i++) {
        show_progress("timing", i, count);
        const size_t launches = count_launches(state->context);
        const uint64_t binds = prt_context_bind_count(state->context);
        const double binding = prt_context_binding_seconds(state->context);

        times[i] = run_token(state, LOGS_NOTHING);
        binding_times[i] = 1e3 * (prt_context_binding_seconds(state->context) - binding);
        result->fresh_bindings += prt_context_bind_count(state->context) != binds;
        state->launches = count_launches(state->context) - launches;
    }
    result->allocations = count_allocations() - allocations;
    result->program_builds = count_program_builds() - builds;
    result->binding = summarize_times(binding_times, count).median;
    state->latency = summarize_times(times, count);
}

void measure_generation(measurement *state, prt_region *region)
{
    const char *logits = prt_model_output(state->model, state->series->decoder->logits)->name;
    prt_error error;

    stop_on_failure(prt_context_select_outputs(state->context, &logits, 1, &error), &error);
    keep_last_logits(state->series, state->context);
    attempt_with_inputs(&state->series->given, prepare_and_run_prompt, state);
    warm_up(state);
    time_tokens(state, region);
}

/* A state cannot always be rewound, so the tokens are made once more, and the last ones are timed step by step. */
void profile_generation(measurement *state, size_t profiled)
{
    const size_t count = state->series->decoder->capacity - 1;
    double milliseconds = 0;
    prt_error error;

    release_step_log(&state->log);
    state->log = (step_log){.region = state->log.region, .keeps_events = state->log.keeps_events};
    stop_on_failure(run_prompt(state, &milliseconds, &error), &error);
    for (size_t i = 0; i < count; i++) {
        const bool is_profiled = i + profiled >= count && (i > 0 || count == 1);
        show_progress("profiling", i, count);
        run_token(state, is_profiled ? LOGS_TIMES : LOGS_NOTHING);
    }
}
