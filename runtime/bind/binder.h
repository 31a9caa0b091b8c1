/* Binding turns nodes and concrete shapes into a segment's steps. bind.c explains how. This is what the
 * binder's files share. */
#ifndef PRT_RUNTIME_BIND_BINDER_H
#define PRT_RUNTIME_BIND_BINDER_H

#include "built_families.h"
#include "runtime/bind/frame.h"
#include "runtime/bind/shared_cache.h"

/* The output of a Concat that is itself no slice. Whichever step first writes into it lays it out and allocates it. */
typedef struct prt_concat_buffer {
    prt_value_version whole; /* of no value; its allocation is NULL until then */
    size_t node_id;
    bool on_device, prefers_contiguous;
} prt_concat_buffer;

/* The place of a value within such a buffer, which has the same rank. */
typedef struct prt_slice {
    prt_concat_buffer *buffer;
    int64_t start[PRT_MAX_RANK];
} prt_slice;

static inline bool prt_keeps_channels_last(const prt_plan *plan)
{
    return PRT_BUILDS_TFLITE && plan->model->is_channels_last;
}

/* What a value's readers tell its producer. */
typedef struct prt_hints {
    bool prefers_contiguous, has_reader;
    bool reaches_convolution; /* through any number of nodes */
    bool prefers_half;        /* it reaches a layer in half on the CPU, through steps that can keep halves */
    const prt_slice *slice;   /* where a Concat will need it, or NULL */

    /* Where its views need it to be, and how many of its elements they have accounted for so far. */
    const prt_slice *slice_for_views;
    size_t viewed_count;
} prt_hints;

/* A call that has its shapes, and is yet to be placed. */
typedef struct prt_inferred_call {
    prt_bound_step bound;
    struct prt_inferred_call *previous, *next;
} prt_inferred_call;

typedef struct prt_binder {
    prt_plan *plan;
    prt_frame *frame;
    prt_segment *segment;
    prt_error *error;
    prt_placement placement; /* of the node being bound, */
    size_t position;         /* and its id */

    bool is_inferring; /* in the first pass */
    prt_inferred_call *first_call, *last_call;
    const prt_call *split_call; /* in the second pass: the fused node whose parts are being bound, or NULL */
    size_t reserved_until;      /* the id of the last Concat whose buffer was allocated for a small slice */

    /* Why a fused node runs as its parts, which end before `refused_until`. The first of their steps reports it. */
    const char *refusal;
    size_t refused_until;
} prt_binder;

/* ---- bind.c ---- */

/* Fills an empty segment, from the node with id `first`. If it has had to move a state, it stops and says so. */
PRT_MUST_USE prt_status prt_bind_segment(prt_frame *frame, prt_segment *segment, size_t first, bool *has_moved_state);

/* Whether only a run can tell the tensor's contents. An empty tensor has none to tell. */
static inline bool prt_holds_data(const prt_tensor *tensor)
{
    return tensor->constness == PRT_DATA && (tensor->kind != PRT_TENSOR || prt_tensor_count(tensor) > 0);
}

/* Whether a step of this segment, which has not run yet, gives the tensor its shape. */
bool prt_has_pending_shape(const prt_binder *binder, const prt_tensor *tensor);

/* For an inferred call of a fused node. */
bool prt_suits_fused_node(const prt_call *call);

/* Leaves later nodes only the last position of a value, for the sake of the node with that id. */
PRT_MUST_USE prt_status prt_narrow_value(prt_binder *binder, prt_value_id value, size_t id);

/* ---- outputs.c ---- */

/* Brings the graph's outputs into the layout and memory in which the caller gets them. If that needs a shape which only
 * this segment's run can tell, it is left to one more segment. */
PRT_MUST_USE prt_status prt_bind_outputs(prt_binder *binder);

static inline bool prt_is_resizable(const prt_segment *segment)
{
    return PRT_BUILDS_STATE && segment->is_resizable;
}

/* ---- segment.c ---- */

/* Zeroed memory that lasts while the segment is bound, or NULL. */
void *prt_segment_allocate(prt_binder *binder, size_t count, size_t size);

/* Makes `version` the newest of `value`. */
void prt_add_version(prt_binder *binder, prt_value_version *version, prt_value_id value);

/* Adds the versions that are the outputs of a call of one of the graph's nodes. */
void prt_add_outputs(prt_binder *binder, const prt_call *call);

/* Gives a tensor storage from the next step on. NULL when memory is exhausted. */
prt_allocation *prt_add_allocation(prt_binder *binder, prt_tensor *tensor);

/* Appends a step, and keeps its inputs alive until then. */
void prt_add_step(prt_binder *binder, prt_bound_step *bound);

/* Makes the segment depend on a tensor's kind, type and shape, and perhaps on its elements. */
PRT_MUST_USE prt_status prt_add_shape_guard(prt_binder *binder, const prt_tensor *tensor, bool with_elements);

/* Takes back whatever the newest segment has gained since it held `earlier`. */
void prt_segment_roll_back(prt_frame *frame, prt_segment *segment, const prt_segment_contents *earlier);

/* ---- leases.c ---- */

/* For a segment that has all of its steps, and has not been laid out. */
PRT_MUST_USE prt_status prt_add_leases(prt_frame *frame, prt_segment *segment);

/* ---- convert.c ---- */

extern const prt_node prt_reorder_node;

bool prt_meets_request(const prt_tensor *tensor, const prt_layout_request *request, bool on_device);

/* The oldest version of a value in the given memory; failing that, what its producer left. */
const prt_tensor *prt_nearest_version(const prt_binder *binder, prt_value_id value, bool on_device);

/* The value as requested, after whatever reorders and transfers that takes. */
PRT_MUST_USE prt_status prt_convert(prt_binder *binder, prt_value_id value, const prt_layout_request *request,
                                    bool on_device, const prt_tensor **tensor);

/* The same, aligned and contiguous on the host. */
PRT_MUST_USE prt_status prt_convert_contiguous(prt_binder *binder, prt_value_id value, const prt_tensor **tensor);

/* The order of the axes under a request, from the outermost in memory to the innermost. */
void prt_requested_order(const prt_tensor *tensor, const prt_layout_request *request, uint8_t *order);

/* Gives a tensor of known shape dense strides as requested; PRT_LAYOUT_ANY keeps the order that it has. */
void prt_apply_layout(prt_tensor *tensor, const prt_layout_request *request);

/* ---- hints.c ---- */

/* Fills in the hints of the inferred calls' outputs, from the last call to the first. */
PRT_MUST_USE prt_status prt_pass_hints(prt_binder *binder);

/* ---- alias.c ---- */

/* Where an input of a Concat begins within the output, under the output's present strides. */
int64_t prt_piece_offset(const prt_call *call, size_t piece);

/* Puts output 0 of a claimed step, which has the requested dense strides, into a Concat's buffer or over a dying input
 * if it can, and sets `is_aliased`. A new buffer is the step's alone until prt_keep_alias. */
PRT_MUST_USE prt_status prt_alias_claimed_output(prt_binder *binder, prt_bound_step *bound, const prt_claim *claim);
void prt_keep_alias(prt_binder *binder, const prt_bound_step *bound);

/* Makes a Concat a view step if all its inputs already lie in its output. */
bool prt_bind_concat_as_view(prt_binder *binder, prt_bound_step *bound);

/* ---- select_kernel.c ---- */

/* Gives the step to one of the plan's backends. */
void prt_assign_backend(const prt_binder *binder, prt_step *step, size_t backend);

/* Returns NULL if the step's backend claims it, or else its reason. `claim` has room for the requests. */
const char *prt_ask_backend(const prt_plan *plan, prt_step *step, prt_claim *claim);

size_t prt_largest_workspace(const prt_plan *plan, const prt_step *step);

/* Offers an inferred step along its route, and appends it. Only a fused node can be left without `*is_placed`. */
PRT_MUST_USE prt_status prt_select_kernel(prt_binder *binder, prt_bound_step *bound, bool *is_placed);

/* Finds and binds the kernel of a reorder, whose tensors are settled, and appends it. */
PRT_MUST_USE prt_status prt_select_reorder_kernel(prt_binder *binder, prt_bound_step *bound);

/* The backend that carries out copies in a memory. */
size_t prt_copying_backend(const prt_binder *binder, bool on_device);

/* ---- fallback_warning.c ---- */

/* For a step that a backend of `route` has taken. Warns at most once for each of the file's nodes in a plan. */
void prt_warn_of_fallback(const prt_binder *binder, const prt_step *step, const prt_route *route);

/* ---- view.c ---- */

/* Whether an inferred call can become a view step, and making it one. */
bool prt_is_view(const prt_binder *binder, const prt_call *call);
PRT_MUST_USE prt_status prt_bind_view(prt_binder *binder, prt_bound_step *bound);

/* Gives each output its strides and offset. False if the input's present strides allow no view. */
bool prt_describe_views(const prt_call *call, int64_t *offsets);

/* Appends a view step whose outputs are placed. */
void prt_add_view_step(prt_binder *binder, prt_bound_step *bound);

#endif
