/* A frame: one graph of a plan as one context runs it, which is the main graph or the body of a node. It holds the
 * graph's inputs and outputs, the present versions of its values, and its segments. */
#ifndef PRT_RUNTIME_BIND_FRAME_H
#define PRT_RUNTIME_BIND_FRAME_H

#include "runtime/bind/instance.h"
#include "runtime/bind/segment.h"
#include "runtime/graph/sparse.h"

typedef struct prt_frame prt_frame;

/* What a node keeps from bind to bind. */
typedef struct prt_node_state {
    size_t backend; /* an index into the plan's */
    const prt_kernel *kernel;
    uint32_t packing_key;
    const void *packed;
    void *state; /* the kernel's */
    size_t state_capacity;
    uint32_t draws, draws_before_run; /* see prt_count_draw */
    uint64_t last_drawing_attempt;
    prt_frame **bodies; /* each made when first run */

    /* What the application's demands mean for it. See state/demand.h. */
    bool is_skipped;
    uint32_t narrowed_inputs;
    prt_state *updated[PRT_MAX_UPDATED_OUTPUTS];
} prt_node_state;

typedef struct prt_frame_input {
    prt_value_version version;
    prt_region memory; /* of a value that was copied */
    bool is_set, is_copy;
    prt_state *state; /* whose value it is, or NULL */
} prt_frame_input;

typedef struct prt_frame_output {
    /* Set by binding. Both are contiguous, and on the host unless there is a `device_buffer`. */
    const prt_value_version *source; /* NULL for a constant */
    const prt_tensor *tensor;        /* the source's, or the constant */
    prt_tensor *writer;              /* the tensor that lies in `buffer`, if a step writes there directly */
    const prt_sparse *sparse;        /* of a known tensor that goes to `buffer`, or NULL */

    /* The application's own memory for the output: at most one of the two buffers, and its size in bytes. */
    void *buffer, *device_buffer;
    size_t capacity;

    /* What else the application asks for. */
    prt_state *state; /* that it is tied to, or NULL */
    bool is_skipped, keeps_last_position;
    bool is_left_to_branch; /* an If makes it, and the branch's frame meets those demands */
    bool is_in_state;       /* set by binding: it is the state's value, updated where that lies */

    prt_tensor copy; /* the result, where it lies in such a buffer or had to be copied */
} prt_frame_output;

struct prt_frame {
    prt_instance *instance;
    prt_frame *parent; /* NULL for the main graph */
    const prt_graph *graph;
    prt_region memory;          /* holds the arrays below */
    prt_value_version **values; /* the newest version of each */
    prt_node_state *nodes;      /* by id */
    prt_frame_input *inputs;    /* the graph's, then those with a default or, in a body, its captures */
    prt_frame_output *outputs;
    const prt_tensor **results; /* the outputs of the last run */
    prt_region result_memory;

    /* The first `bound_count` are bound. The others are kept for the memory that they hold. */
    prt_segment **segments;
    size_t segment_count, segment_capacity, bound_count;
    prt_lease *held_leases; /* during a run, and in a body while its results are needed */
    prt_region scratch;
    prt_environment environment; /* of all its calls */
    bool has_demands;

    /* See resize/resize.h. */
    bool is_at_horizon;
    prt_region trial_memory;  /* for what is needed only while one record is redone */
    uint64_t variation_count; /* changes whenever what varies, or how that is grouped, does */
    size_t failed_surveys, binds_until_survey;
};

/* For a call that a context runs. */
static inline prt_frame *prt_frame_of(const prt_call *call)
{
    prt_frame *frame = (prt_frame *)((char *)call->environment - offsetof(prt_frame, environment));

    PRT_ASSERT(frame->graph == call->environment->graph);
    return frame;
}

static inline size_t prt_frame_input_count(const prt_frame *frame)
{
    return frame->graph->input_count + frame->graph->default_count + frame->graph->capture_count;
}

static inline const prt_allocator *prt_frame_allocator(const prt_frame *frame)
{
    return &frame->instance->plan->options.allocator;
}

/* The length of a node's `bodies`, which is 0 until one of them has run. Those that have not are NULL. */
static inline size_t prt_body_frame_count(const prt_frame *frame, size_t id)
{
    return frame->nodes[id].bodies ? frame->graph->cache->nodes[id].node->body_count : 0;
}

/* ---- frame.c ---- */

PRT_MUST_USE prt_status prt_frame_create(prt_instance *instance, prt_frame *parent, const prt_graph *graph,
                                         prt_frame **frame);
void prt_frame_destroy(prt_frame *frame);

/* Calls `visit` on the frame of each body that has run, but not on their own bodies. */
void prt_frame_visit_bodies(prt_frame *frame, void (*visit)(prt_frame *body));

/* The first copies a host value; the second reads it in place. */
PRT_MUST_USE prt_status prt_frame_copy_input(prt_frame *frame, size_t index, const prt_tensor *value);
void prt_frame_borrow_input(prt_frame *frame, size_t index, const prt_tensor *value);

/* A value as its producer left it, or NULL if nothing that is bound produces it. */
const prt_tensor *prt_original_version(const prt_frame *frame, prt_value_id value);

/* NULL unless the value is an input, and that has a state. */
prt_state *prt_state_of_input(const prt_frame *frame, prt_value_id value);

/* Leaves the frame with no versions but its inputs. */
void prt_frame_forget_versions(prt_frame *frame);

/* Lets the node's kernel free its state. */
void prt_node_state_release_kernel(prt_frame *frame, size_t id);

/* Unbinds the frame and its bodies, and frees all that binding and running have left in them. Inputs stay set. */
void prt_frame_trim(prt_frame *frame);

/* ---- rebind.c ---- */

bool prt_guard_holds(const prt_shape_guard *guard);

/* Makes segment `index`, whose predecessors have run, fit the present tensors. Binding it again drops all that follow
 * it. */
PRT_MUST_USE prt_status prt_frame_bind(prt_frame *frame, size_t index);

/* Drops the segments from number `first` on. */
void prt_frame_unbind(prt_frame *frame, size_t first);

/* Drops every segment, of the bodies too. */
void prt_frame_unbind_all(prt_frame *frame);

#endif
