/* Loading, running and timing a model. */
#ifndef BENCH_RTBENCH_MEASURE_H
#define BENCH_RTBENCH_MEASURE_H

#include "bench/common/step_log.h"
#include "bench/state/series.h"

typedef struct bench_flags {
    shared_flags shared;
    input_flags inputs;
    state_flags state;
    const char *model;
    int64_t runs, warmup;
    double max_seconds; /* for the timed runs; 0 for no limit */
    const char *trace, *output_folder;
    bool plan, profile, list_devices, verbose, peak;
} bench_flags;

typedef struct latencies {
    size_t count;
    double min, median, p90, p99, max;
} latencies;

/* What --generate adds. The counts are sums over the timed tokens. */
typedef struct generation {
    double prompt;  /* the time of a warm one */
    double binding; /* the median time that a token spends on it */
    size_t fresh_bindings, allocations, program_builds;
} generation;

/* Times are in milliseconds. With --generate, a run is a token's, except that the first is the prompt's. */
typedef struct measurement {
    const bench_flags *flags;
    prt_model *model;
    prt_plan *plan;
    prt_context *context;
    series *series;   /* NULL unless the context keeps a state */
    input_set inputs; /* unless it does */
    prt_region output_memory;
    prt_tensor *outputs; /* of kind PRT_NONE where they were not fetched */

    double load, first_run;
    latencies latency;
    size_t peak_rss_bytes;
    size_t launches; /* of device kernels, in the last timed run */
    step_log log;
    generation generation;
} measurement;

/* Stops on any failure. */
void measure(const bench_flags *flags, prt_region *region, measurement *result);
void release_measurement(measurement *result);

static inline const decoder *decoder_of(const measurement *result)
{
    return result->series ? result->series->decoder : NULL;
}

/* ---- For generation.c ---- */

double milliseconds_since(double start);
size_t count_launches(const prt_context *context);

/* Sorts `times`. */
latencies summarize_times(double *times, size_t count);

/* ---- generation.c ---- */

size_t tokens_to_make(const bench_flags *flags);
void measure_generation(measurement *state, prt_region *region);

/* Times the steps of the last `profiled` tokens. */
void profile_generation(measurement *state, size_t profiled);

#endif
