/* Runs of a model that the checker compares with: on the reference kernels, or with other outputs than the file's. */
#ifndef BENCH_RTCHECK_REFERENCE_H
#define BENCH_RTCHECK_REFERENCE_H

#include "bench/common/inputs.h"
#include "bench/rtcheck/excerpt.h"

/* A plan and its context. */
typedef struct session {
    prt_plan *plan;
    prt_context *context;
} session;

/* Close it even after a failure. */
PRT_MUST_USE prt_status open_session(const prt_model *model, const prt_options *options, session *opened,
                                     prt_error *error);
void close_session(session *opened);

/* Options for `backend` with nothing but the threads of `like`. They own nothing. */
prt_options plain_options(const prt_options *like, prt_backend_choice backend);

/* Runs `graph`, which is the model's or an altered copy, as far as it takes to fill in the tensors of `values`. */
PRT_MUST_USE prt_status compute_values(const prt_graph *graph, const input_set *inputs, const prt_options *options,
                                       value_list values, prt_region *region, prt_error *error);

/* One set of inputs, and what the reference makes of it. */
typedef struct reference {
    input_set inputs;
    prt_region memory;
    bool *is_wanted;           /* by slot: the values to record */
    const prt_tensor **values; /* by slot; in a loop, from the first trip. NULL if not recorded */
    prt_tensor *outputs;       /* NULL until it has run */
} reference;

reference new_reference(const model_map *map, input_set inputs, prt_region *region);
PRT_MUST_USE prt_status record_reference(reference *run, const model_map *map, const prt_options *like,
                                         prt_error *error);
void forget_reference(reference *run);

#endif
