/* Which steps a context runs, where, and for how long. */
#ifndef BENCH_COMMON_STEP_LOG_H
#define BENCH_COMMON_STEP_LOG_H

#include "bench/common/graphs.h"

/* Tells a step from the others, and stays the same from run to run and from trip to trip of a loop. */
typedef struct step_key {
    const prt_graph *graph;
    const prt_node *node;
    prt_step_kind kind;
    prt_value_id value;
    prt_type stored;
    uint8_t order[PRT_MAX_RANK];
} step_key;

/* A map from steps to records that begin with their step_key. Zero it to begin. */
typedef struct step_index {
    void *root;
} step_index;

/* Finds the step's record, or makes a zeroed one of `size` bytes in `region` and sets `*is_new`. */
void *record_for_step(step_index *index, const prt_frame *frame, const prt_step *step, size_t size, prt_region *region,
                      bool *is_new);
void release_step_index(step_index *index);

typedef struct logged_step {
    step_key key;
    const char *backend, *kernel, *reason; /* the reason may be NULL */
    const char *value_name;                /* of what a reorder or transfer carries */
    bool is_fallback, is_tuned, is_half;
    size_t depth;      /* how many If, Loop or Scan bodies it is inside */
    prt_tensor output; /* the first, without its elements */
    size_t calls;      /* these three are sums over the last run */
    double flops, bytes;
    double seconds; /* the least over the runs, without its bodies' steps */
    double seconds_this_run;
} logged_step;

typedef struct step_event {
    const logged_step *step;
    double start, seconds;
} step_event;

/* Set `region` and zero the rest to begin. It lasts as long as the plan. */
typedef struct step_log {
    prt_region *region;
    logged_step **steps; /* in the order in which they first began */
    size_t count;
    bool keeps_events;
    step_event *events; /* of the last run */
    size_t event_count;

    step_index index;
    struct open_step *open, *spare;
    double origin;
} step_log;

/* Runs the context once. With `is_timed`, each step waits for the device and its time counts. */
PRT_MUST_USE prt_status log_run(step_log *log, prt_context *context, bool is_timed, prt_error *error);

/* NULL if the log lacks the step. */
const logged_step *find_logged_step(const step_log *log, const step_key *key);
void release_step_log(step_log *log);

#endif
