/* Loads a model, and times its start-up, its runs and its steps. */
#include "bench/rtbench/measure.h"

#include "backends/opencl/inspect.h"
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/inputs/default_inputs.h"
#include "runtime/exec/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROFILED_RUNS = 10 };

static double milliseconds_since(double start)
{
    return 1e3 * (clock_seconds() - start);
}

/* The first run also lists the steps. */
static prt_status prepare_and_run(void *data, prt_error *error)
{
    measurement *state = data;
    double start = clock_seconds();

    PRT_TRY(set_inputs(state->context, &state->inputs, error));
    PRT_TRY(prt_context_prepare(state->context, error));
    state->load += milliseconds_since(start);

    release_step_log(&state->log);
    state->log = (step_log){.region = state->log.region};
    start = clock_seconds();
    PRT_TRY(log_run(&state->log, state->context, false, error));
    PRT_TRY(copy_outputs(state->context, &state->output_memory, state->outputs, error));
    state->first_run = milliseconds_since(start);
    return PRT_OK;
}

static size_t count_launches(const prt_context *context)
{
    return context->instance.plan->device ? prt_cl_count_launches(prt_device_session(&context->instance)) : 0;
}

static double time_run(measurement *state)
{
    const size_t launches = count_launches(state->context);
    const double start = clock_seconds();
    prt_error error;

    prt_region_reset(&state->output_memory);
    stop_on_failure(run_on_inputs(state->context, &state->inputs, &state->output_memory, state->outputs, &error),
                    &error);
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

    qsort(times, count, sizeof *times, order_times);
    return (latencies){.count = count,
                       .min = times[0],
                       .median = (times[(count - 1) / 2] + times[count / 2]) / 2,
                       .p90 = percentile(times, count, 90),
                       .p99 = percentile(times, count, 99),
                       .max = times[count - 1]};
}

static void profile_runs(measurement *state)
{
    const size_t count = PRT_MIN(state->latency.count, (size_t)PROFILED_RUNS);
    prt_error error;

    state->log.keeps_events = state->flags->trace != NULL;
    for (size_t i = 0; i < count; i++) {
        show_progress("profiling", i, count);
        stop_on_failure(set_inputs(state->context, &state->inputs, &error), &error);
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
    double start = clock_seconds();
    result->model = load_model(flags->model, options, &flags->inputs, region);
    result->load = milliseconds_since(start);

    result->inputs = gather_inputs(result->model, &flags->inputs, folders.count ? folders.items[0] : NULL, region);
    result->outputs = ALLOCATE(region, prt_model_output_count(result->model), prt_tensor);

    start = clock_seconds();
    stop_on_failure(prt_plan_create(result->model, options, &result->plan, &error), &error);
    stop_on_failure(prt_context_create(result->plan, &result->context, &error), &error);
    result->load += milliseconds_since(start);
    prt_options_destroy(options);

    attempt_with_inputs(&result->inputs, prepare_and_run, result);
    result->latency = time_runs(result, region);
    result->peak_rss_bytes = read_peak_rss(region);
    if (flags->profile || flags->trace)
        profile_runs(result);
    clear_progress();
}

void release_measurement(measurement *result)
{
    release_step_log(&result->log);
    prt_region_release(&result->output_memory);
    prt_context_destroy(result->context);
    prt_plan_destroy(result->plan);
    prt_model_destroy(result->model);
}
