/* A context and its frames: the state that binding and running share.
 *
 * A frame runs one graph as a series of segments. A segment ends where binding needs something that only running can
 * tell, and stays bound for as long as its watches hold. Binding one again drops all that follow it. */
#ifndef PRT_RUNTIME_BIND_FRAME_H
#define PRT_RUNTIME_BIND_FRAME_H

#include "runtime/base/threads.h"
#include "runtime/bind/arena.h"
#include "runtime/exec/inspect.h"
#include "runtime/interface/environment.h"

typedef struct prt_segment prt_segment;

/* One form in which a value lies. Every tensor that a step sees is the first member of one, unless it is constant. */
typedef struct prt_value_version {
    prt_tensor tensor;
    prt_value_id value;
    prt_allocation *block;             /* NULL unless it lies in an arena */
    const prt_segment *segment;        /* the one that makes it; NULL for an input */
    bool has_dynamic_shape;            /* an input or a deferred output, whose shape can change under a bound segment */
    bool is_borrowed;                  /* lies in an input's memory */
    uint64_t watched_in;               /* the last bind to watch it */
    struct prt_value_version *older;   /* of the same value; the oldest is what its producer left */
    struct prt_value_version *earlier; /* in the same segment */
} prt_value_version;

/* What a segment assumed about a tensor when it was bound. */
typedef struct prt_shape_guard {
    const prt_tensor *tensor;
    prt_kind kind;
    prt_type type;
    prt_shape shape;
    size_t item_count;
    const void *elements; /* NULL if they do not matter */
    struct prt_shape_guard *next;
} prt_shape_guard;

/* What a node keeps from bind to bind. */
typedef struct prt_node_state {
    size_t backend;
    const prt_kernel *kernel;
    uint32_t packing_key;
    const void *packed;
    void *state;
    size_t state_capacity;
    prt_region run_memory;
    uint32_t draws;
    prt_frame **bodies;       /* each made when first run */
    prt_page *device_outputs; /* for deferred ones */
} prt_node_state;

typedef struct prt_bound_step {
    prt_step step;
    prt_node_state *owner;                  /* for a kernel step */
    const prt_layout_request *output_wants; /* for deferred outputs */
    const int64_t *view_offsets;
    struct prt_bound_step *next, *previous_reorder;
} prt_bound_step;

/* Everything in it lives in `memory`. */
typedef struct prt_segment_contents {
    prt_bound_step *last_step, *last_reorder;
    size_t step_count;
    prt_value_version *versions;
    prt_allocation *blocks;
} prt_segment_contents;

struct prt_segment {
    prt_region memory;
    prt_segment_contents contents;
    prt_bound_step *first_step;
    prt_shape_guard *watches;
    size_t end; /* the id of the first node that it leaves to the next segment */
    bool is_last;
    prt_arena host, device;
    size_t supplied_end; /* of its part of the application's arena */
};

typedef struct prt_frame_input {
    prt_value_version version;
    prt_region memory;
    bool is_set;
} prt_frame_input;

typedef struct prt_frame_output {
    const prt_value_version *source; /* on the host and plain; NULL if `constant` is set */
    const prt_tensor *constant;
    prt_tensor copy;     /* of a source that would not outlast the next inputs */
    void *buffer;        /* the application's */
    void *device_buffer; /* likewise; `source` and `constant` are then on the device */
    size_t capacity;
    prt_tensor *writer; /* the tensor that lies in `buffer`, if a step writes there directly */
} prt_frame_output;

struct prt_frame {
    prt_context *context;
    prt_frame *parent;
    const prt_graph *graph;
    prt_region memory;          /* holds the arrays below */
    prt_value_version **values; /* the newest version of each */
    prt_node_state *nodes;      /* by id */
    prt_frame_input *inputs;    /* the graph's, then those with a default or, in a body, its captures */
    prt_frame_output *outputs;
    const prt_tensor **results; /* the outputs of the last run */
    prt_region result_memory;

    prt_segment **segments;
    size_t segment_count, segment_capacity, bound_count;
    prt_region scratch;
    prt_environment environment;
};

typedef struct prt_observation {
    const prt_graph *graph;
    prt_value_id value;
    prt_region memory;
    prt_tensor tensor;
    prt_array array;
    bool is_filled, is_replayed;
    struct prt_observation *next;
} prt_observation;

struct prt_context {
    prt_plan *plan;
    void (*release_plan)(prt_plan *plan); /* set if the context owns it */
    prt_threads threads;
    void *sessions[PRT_MAX_BACKENDS];
    size_t session_count;
    prt_frame *frame;
    prt_error error; /* every step reports here */
    uint64_t bind_count;

    atomic_bool is_cancelled;
    double allowed_seconds, deadline;
    uint64_t trips;

    prt_observer observer;
    prt_observation *observations;
    bool must_rebind;      /* at the next run, so that outputs stay lent until then */
    bool has_new_defaults; /* an input with a default has been set or restored since the last run */
    char *supplied_arena;
    size_t supplied_bytes;
    void **wanted_event; /* during a run that does not wait for the device */
    bool is_measuring;   /* binding then lays arenas out, but gives them no memory */

    prt_region lent_memory;
    prt_array *lent_outputs; /* NULL unless the last run succeeded */
};

static inline const prt_allocator *prt_frame_allocator(const prt_frame *frame)
{
    return &frame->context->plan->options.allocator;
}

static inline void *prt_device_session(const prt_context *context)
{
    return context->sessions[context->plan->device - context->plan->backends];
}

/* ---- frame.c ---- */

PRT_MUST_USE prt_status prt_frame_create(prt_context *context, prt_frame *parent, const prt_graph *graph,
                                         prt_frame **frame);
void prt_frame_destroy(prt_frame *frame);

/* The first copies a host value; the second reads it in place. */
PRT_MUST_USE prt_status prt_frame_copy_input(prt_frame *frame, size_t index, const prt_tensor *value);
void prt_frame_borrow_input(prt_frame *frame, size_t index, const prt_tensor *value);

/* Takes back whatever the newest segment has gained since it held `earlier`. */
void prt_segment_roll_back(prt_frame *frame, prt_segment *segment, const prt_segment_contents *earlier);

/* Drops the segments from number `first` on. */
void prt_frame_unbind(prt_frame *frame, size_t first);

/* Drops every segment, of the bodies too. */
void prt_frame_unbind_all(prt_frame *frame);

/* Makes segment `index`, whose predecessors have run, fit the present tensors. */
PRT_MUST_USE prt_status prt_frame_bind(prt_frame *frame, size_t index);

/* Lets the node's kernel free its state. */
void prt_node_state_release_kernel(prt_frame *frame, size_t id);
size_t prt_frame_arena_bytes(const prt_frame *frame);

/* ---- bind.c ---- */

/* Fills an empty segment, from the node with id `first`. */
PRT_MUST_USE prt_status prt_bind_segment(prt_frame *frame, prt_segment *segment, size_t first);

/* ---- schedule.c ---- */

/* Runs the graph and sets `results`. */
PRT_MUST_USE prt_status prt_frame_run(prt_frame *frame);

/* Begins a run's clock, and tells whether the run has been cancelled or is late. */
void prt_context_start_clock(prt_context *context);
PRT_MUST_USE prt_status prt_context_check_stop(prt_context *context);

/* ---- observe.c ---- */

/* Fill the observations that a step has just made, and those of a frame's inputs and known values. */
PRT_MUST_USE prt_status prt_observe_step(prt_frame *frame, const prt_step *step);
PRT_MUST_USE prt_status prt_observe_frame(prt_frame *frame);

/* Moves the observations over to another planned form of the model's graph. */
void prt_move_observations(prt_context *context, const prt_graph *graph);

/* ---- default_inputs.c ---- */

/* Gives the context a frame for the graph in which exactly the defaults that it has set are data. */
PRT_MUST_USE prt_status prt_context_follow_defaults(prt_context *context);

/* ---- context.c ---- */

/* Ends a public call: on failure, copies the context's error to the caller's, naming the model. */
prt_status prt_context_report(prt_context *context, prt_status status, prt_error *error);

/* Fails unless every input is set. */
PRT_MUST_USE prt_status prt_context_check_inputs(prt_context *context);

/* ---- ports.c ---- */

/* Fails if a bound output's buffer overlaps an input or another such buffer. */
PRT_MUST_USE prt_status prt_context_check_buffers(prt_context *context);

/* Describes a plain host value to the application. */
PRT_MUST_USE prt_status prt_lend(const prt_tensor *tensor, prt_region *region, prt_array *array, prt_error *error);

#endif
