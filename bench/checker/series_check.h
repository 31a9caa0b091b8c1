/* Checking a model that keeps a state, over a series of runs.
 *
 * The backend keeps the state in its context, as an application would have it do. The reference gets its own from run
 * to run by hand. Each run's outputs and states are compared. The first run, the last, and any that differs also get a
 * full check, from the state that the backend had before it. The series ends at the first run that fails. */
#ifndef BENCH_CHECKER_SERIES_CHECK_H
#define BENCH_CHECKER_SERIES_CHECK_H

#include "bench/checker/workload.h"
#include "bench/state/series.h"

typedef struct series_check {
    /* The full checks of the first run and of the last, which is the one that fails if any does. */
    workload_list workloads;
    check *checks;

    size_t run_count, full_check_count;
    bool has_half_cache;
    checked_output *outputs; /* each at its worst in the other runs */
    text_list notes;         /* of those */
    const decoder *decoder;  /* or NULL */
} series_check;

/* `run_count` is for a series without --generate. Stops if the model cannot run. The caller releases the checks and
 * forgets the workloads' references. */
series_check check_series(checker *settings, const state_flags *flags, const input_flags *inputs, size_t run_count,
                          prt_region *region);

#endif
