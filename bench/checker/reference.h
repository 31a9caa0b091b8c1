/* Runs of a model that the checker compares with: on the reference kernels, or with other outputs than the file's. */
#ifndef BENCH_CHECKER_REFERENCE_H
#define BENCH_CHECKER_REFERENCE_H

#include "bench/checker/subgraph.h"
#include "bench/inputs/inputs.h"

/* A plan and its context. */
typedef struct session {
    prt_plan *plan;
    prt_context *context;
} session;

/* Random operators draw the same numbers in every run of every session. Close it even after a failure. */
PRT_MUST_USE prt_status open_session(const prt_model *model, const prt_options *options, session *opened,
                                     prt_error *error);
void close_session(session *opened);

/* The default options for `backend`, with the thread count of `like`. They own no memory. With the
 * reference, every node is a step of its own. */
prt_options default_options_for(const prt_options *like, prt_backend_choice backend);

/* Runs `graph`, which is the model's or an altered copy, as far as it takes to fill in the tensors of `values`. */
PRT_MUST_USE prt_status compute_values(const prt_graph *graph, const input_set *inputs, const prt_options *options,
                                       value_list values, prt_region *region, prt_error *error);

/* What a value is computed from: a narrow float, a selection, or a random operator. A bfloat16 has 8 significant
 * bits, as have the activations that a product may quantize. */
enum { FOLLOWS_FLOAT16 = 1 << 0, FOLLOWS_8_BITS = 1 << 1, FOLLOWS_SELECTION = 1 << 2, FOLLOWS_RANDOM = 1 << 3 };

/* One set of inputs, and what the reference makes of it. */
typedef struct reference {
    input_set inputs;
    prt_region memory;
    bool *is_wanted;           /* by slot: the values to record */
    const prt_tensor **values; /* by slot; in a loop, from the first trip. NULL if not recorded */
    prt_tensor *outputs;       /* NULL until it has run */
    uint8_t *follows;          /* by slot */
    struct probe_set *probes;  /* of the outputs, for float32 and for half; NULL until one differs */
} reference;

reference new_reference(const model_map *map, input_set inputs, prt_region *region);
PRT_MUST_USE prt_status record_reference(reference *run, const model_map *map, const prt_options *like,
                                         prt_error *error);
void forget_reference(reference *run);

/* Changes a run as it goes: the inputs of each step that runs the file's nodes, and then each of its outputs. */
typedef struct run_editor {
    void (*before)(void *data, const prt_step *step);
    void (*after)(void *data, const prt_step *step, size_t slot, prt_tensor *output);
    void *data;
} run_editor;

/* Records a run as record_reference does, in any context that fuses nothing. `editor` may be NULL. */
PRT_MUST_USE prt_status record_run(reference *run, const model_map *map, prt_context *context, const run_editor *editor,
                                   prt_error *error);

/* A float32 output of a float16 file has only half's precision. This is the coarsest type on the way to a value. */
prt_type coarsest_type(const reference *run, size_t slot, prt_type own);

#endif
