/* Loads a model, and times its start-up, its runs and its steps. */
#include "bench/rtbench/measure.h"

#include "backends/opencl/inspect.h"
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/inputs/default_inputs.h"
#include "bench/rtbench/counters.h"
#include "runtime/exec/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROFILED_RUNS = 10 };

double milliseconds_since(double start)
{
    return 1e3 * (clock_seconds() - start);
}

static prt_status feed(measurement *state, prt_error *error)
{
    return state->series ? set_next_inputs(state->series, state->context, error)
                         : set_inputs(state->context, &state->inputs, error);
}

/* A decoder computes only its logits and its states. */
static prt_status fetch_outputs(measurement *state, bool with_states, prt_error *error)
{
    const decoder *tokens = decoder_of(state);

    prt_region_reset(&state->output_memory);
    for (size_t i = 0; i < prt_model_output_count(state->model); i++) {
        const bool is_state = state->series && is_state_output(state->series, i);
        state->outputs[i] = (prt_tensor){.kind = PRT_NONE};
        if (is_state ? with_states : !tokens || i == tokens->logits)
            PRT_TRY(copy_output(state->context, i, &state->output_memory, &state->outputs[i], error));
    }
    return PRT_OK;
}

/* The first run also lists the steps. */
static prt_status prepare_and_run(void *data, prt_error *error)
{
    measurement *state = data;

    if (state->series) {
        PRT_TRY(restart_series(state->series, state->context, error));
        make_next_inputs(state->series);
    }
    double start = clock_seconds();
    PRT_TRY(feed(state, error));
    PRT_TRY(prt_context_prepare(state->context, error));
    state->load += milliseconds_since(start);

    release_step_log(&state->log);
    state->log = (step_log){.region = state->log.region};
    start = clock_seconds();
    PRT_TRY(log_run(&state->log, state->context, false, error));
    PRT_TRY(fetch_outputs(state, false, error));
    state->first_run = milliseconds_since(start);
    return PRT_OK;
}

size_t count_launches(const prt_context *context)
{
    return context->instance.plan->device ? prt_cl_count_launches(prt_device_session(&context->instance)) : 0;
}

static double time_run(measurement *state)
{
    const size_t launches = count_launches(state->context);
    const double start = clock_seconds();
    prt_error error;

    stop_on_failure(feed(state, &error), &error);
    stop_on_failure(prt_context_run(state->context, &error), &error);
    stop_on_failure(fetch_outputs(state, false, &error), &error);
    state->launches = count_launches(state->context) - launches;
    return milliseconds_since(start);
}

/* Whether less than that fraction of --max-seconds has passed. */
static bool has_time(const bench_flags *flags, double start, double fraction)
{
    return flags->max_seconds == 0 || clock_seconds() - start < fraction * flags->max_seconds;
}

static int order_times(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Uses the nearest-rank method. */
static double percentile(const double *sorted, size_t count, size_t percent)
{
    return sorted[prt_divide_up(count * percent, 100) - 1];
}

latencies summarize_times(double *times, size_t count)
{
    qsort(times, count, sizeof *times, order_times);
    return (latencies){.count = count,
                       .min = times[0],
                       .median = (times[(count - 1) / 2] + times[count / 2]) / 2,
                       .p90 = percentile(times, count, 90),
                       .p99 = percentile(times, count, 99),
                       .max = times[count - 1]};
}

static latencies time_runs(measurement *state, prt_region *region)
{
    const bench_flags *flags = state->flags;
    double *times = NULL, start = clock_seconds() - 1e-3 * state->first_run;
    size_t count = 0;

    for (int64_t i = 0; i < flags->warmup && has_time(flags, start, 0.5); i++) {
        show_progress("warming up", (size_t)i, (size_t)flags->warmup);
        time_run(state);
    }
    start = clock_seconds();
    do {
        show_progress("timing", count, (size_t)flags->runs);
        const double time = time_run(state);
        *APPEND(region, times, count) = time;
    } while (count < (size_t)flags->runs && has_time(flags, start, 1));
    return summarize_times(times, count);
}

/* The outputs that are shown and saved must not depend on how many runs were timed. */
static void run_from_first_values(measurement *state)
{
    prt_context_reset(state->context);
    time_run(state);
}

static void profile_runs(measurement *state)
{
    const size_t count = PRT_MIN(state->latency.count, (size_t)PROFILED_RUNS);
    prt_error error;

    state->log.keeps_events = state->flags->trace != NULL;
    if (decoder_of(state)) {
        profile_generation(state, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        show_progress("profiling", i, count);
        stop_on_failure(feed(state, &error), &error);
        stop_on_failure(log_run(&state->log, state->context, true, &error), &error);
    }
}

/* Reads /proc, because getrusage's ru_maxrss can carry the parent's peak over exec. Returns 0 without /proc. */
static size_t read_peak_rss(prt_region *region)
{
    static const char label[] = "VmHWM:";
    file_contents status;

    const char *line =
        read_file("/proc/self/status", region, &status, NULL) == PRT_OK ? strstr(status.bytes, label) : NULL;
    return line ? 1024 * strtoull(line + sizeof label - 1, NULL, 10) : 0;
}

void measure(const bench_flags *flags, prt_region *region, measurement *result)
{
    prt_options *options = options_from_flags(&flags->shared);
    const text_list folders = flags->inputs.folders;
    prt_error error;

    *result = (measurement){.flags = flags, .output_memory = new_region(), .log.region = region};
    if (flags->state.generate > 0)
        install_counters(options);
    double start = clock_seconds();
    result->model = load_model(flags->model, options, &flags->inputs, region);
    promote_tied_defaults(result->model, &flags->state, region);
    result->load = milliseconds_since(start);

    if (!keeps_state(&flags->state))
        result->inputs = gather_inputs(result->model, &flags->inputs, folders.count ? folders.items[0] : NULL, region);
    result->outputs = ALLOCATE(region, prt_model_output_count(result->model), prt_tensor);

    start = clock_seconds();
    stop_on_failure(prt_plan_create(result->model, options, &result->plan, &error), &error);
    stop_on_failure(prt_context_create(result->plan, &result->context, &error), &error);
    result->load += milliseconds_since(start);
    prt_options_destroy(options);

    if (keeps_state(&flags->state))
        result->series = open_series(result->context, &flags->state, &flags->inputs, tokens_to_make(flags), region);
    if (decoder_of(result)) {
        measure_generation(result, region);
    } else {
        attempt_with_inputs(result->series ? &result->series->given : &result->inputs, prepare_and_run, result);
        result->latency = time_runs(result, region);
    }
    result->peak_rss_bytes = read_peak_rss(region);
    if (result->series)
        stop_on_failure(fetch_outputs(result, flags->output_folder != NULL, &error), &error);
    else if (result->model->variable_count > 0)
        run_from_first_values(result);
    if (flags->profile || flags->trace)
        profile_runs(result);
    clear_progress();
}

void release_measurement(measurement *result)
{
    release_step_log(&result->log);
    close_series(result->series);
    prt_region_release(&result->output_memory);
    prt_context_destroy(result->context);
    prt_plan_destroy(result->plan);
    prt_model_destroy(result->model);
}
