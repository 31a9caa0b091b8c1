/* Loading, running and timing a model. */
#ifndef BENCH_RTBENCH_MEASURE_H
#define BENCH_RTBENCH_MEASURE_H

#include "bench/common/shared_flags.h"
#include "bench/common/step_log.h"
#include "bench/inputs/inputs.h"

typedef struct bench_flags {
    shared_flags shared;
    input_flags inputs;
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

/* Times are in milliseconds. */
typedef struct measurement {
    const bench_flags *flags;
    prt_model *model;
    prt_plan *plan;
    prt_context *context;
    input_set inputs;
    prt_region output_memory;
    prt_tensor *outputs;

    double load, first_run;
    latencies latency;
    size_t peak_rss_bytes;
    size_t launches; /* of device kernels, in the last timed run */
    step_log log;
} measurement;

/* Stops on any failure. */
void measure(const bench_flags *flags, prt_region *region, measurement *result);
void release_measurement(measurement *result);

#endif
