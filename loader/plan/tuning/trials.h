/* Trials: runs of a model on the application's inputs, under one way of routing its steps, with each step timed.
 *
 * They have a plan and contexts of their own. So they change none of the application's states, outputs or random
 * numbers, and the weights that were packed for a loser are freed with them. */
#ifndef PRT_LOADER_PLAN_TUNING_TRIALS_H
#define PRT_LOADER_PLAN_TUNING_TRIALS_H

#include "loader/plan/tuning/choices.h"

/* The ways of routing whose steps are compared. */
typedef enum prt_policy {
    PRT_POLICY_DEFAULT,
    PRT_POLICY_SIMD,           /* simd is asked first */
    PRT_POLICY_XNNPACK,        /* XNNPACK is, and gets a layer without its epilogue if it refuses that */
    PRT_POLICY_SIMD_UNBLOCKED, /* as PRT_POLICY_SIMD, but convolution blocks run as their layers */
    PRT_POLICY_COUNT
} prt_policy;

enum { PRT_MAX_ROUNDS = 15 };

/* What the trials have seen of one of a planned graph's nodes. */
typedef struct prt_node_timing {
    uint64_t key;  /* of its step */
    bool has_key;  /* it has been offered to the backends */
    bool is_fixed; /* it is pinned, its shapes have varied within a run, or its weights must stay compact */

    /* Where it ran under each policy. PRT_TARGET_NONE for a node that had no kernel of either backend. */
    prt_target targets[PRT_POLICY_COUNT];

    /* The least time in one run, with the reorders of its inputs. 0 if it had no step. */
    double seconds[PRT_POLICY_COUNT];
    double seconds_this_run;

    prt_target chosen;
} prt_node_timing;

typedef struct prt_graph_timing {
    const prt_graph *graph;
    prt_node_timing *nodes; /* by id */
    struct prt_graph_timing *next;
} prt_graph_timing;

typedef struct prt_trials {
    prt_instance *owner; /* the application's context, whose error tells of any failure */
    const prt_frame *inputs;
    prt_plan *plan;
    prt_region region;
    prt_graph_timing *graphs;
    size_t node_count; /* of them all */
} prt_trials;

typedef struct prt_trial {
    prt_router router; /* comes first */
    prt_trials *all;
    prt_context *context; /* NULL once it is closed */
    prt_policy policy;
    bool times_steps;
    prt_graph_timing *last_graph;
    double step_start;
    double last_seconds, seconds[PRT_MAX_ROUNDS]; /* of whole runs */
} prt_trial;

/* `frame` is a context's main one, with its inputs set. Ending is due even after a failure, and after every trial is
 * closed. The structure must not move. */
PRT_MUST_USE prt_status prt_begin_trials(prt_trials *all, const prt_frame *frame);
void prt_end_trials(prt_trials *all);

/* Each makes a context and runs it once. The first notes where each node ran, and the default policy must come before
 * the others. Closing is due even after a failure, and may be repeated. */
PRT_MUST_USE prt_status prt_open_policy_trial(prt_trials *all, prt_policy policy, prt_trial *trial);
PRT_MUST_USE prt_status prt_open_choices_trial(prt_trials *all, const prt_choices *choices, prt_trial *trial);
void prt_close_trial(prt_trial *trial);

/* Runs the open trials in turn, for a bounded number of rounds, which it gives. */
PRT_MUST_USE prt_status prt_race_trials(prt_trial *trials, size_t count, size_t *rounds);

double prt_read_tuning_clock(const prt_options *options, const prt_step *ended);

#endif
