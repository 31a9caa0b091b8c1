/* Looking into a context as it runs, for the profiler and the checker. */
#ifndef PRT_RUNTIME_EXEC_INSPECT_H
#define PRT_RUNTIME_EXEC_INSPECT_H

#include "runtime/bind/evaluate.h"
#include "runtime/interface/backend.h"

/* One graph of a plan as a context runs it: the main graph, or a body. */
typedef struct prt_frame prt_frame;

/* Called around every step of every run, bodies' steps included, which come between their owner's two calls. Steps are
 * bound as a run reaches them, so this is also the way to list a plan. A step is valid only during the call. A failure
 * ends the run. Either function may be NULL. */
typedef struct prt_observer {
    prt_status (*before)(void *data, prt_frame *frame, prt_step *step);
    prt_status (*after)(void *data, prt_frame *frame, prt_step *step);
    void *data;
    bool wait_for_device; /* finish each step's queued work before `after` */
} prt_observer;

/* NULL removes the observer. The plan, its layouts and its arena stay as they are. */
void prt_context_set_observer(prt_context *context, const prt_observer *observer);

/* The threads that the context has, the caller's included. */
size_t prt_context_threads(const prt_context *context);

/* The time that its runs have spent on checking, resizing and binding segments since this was first called. */
double prt_context_binding_seconds(prt_context *context);

/* How often it has bound a segment afresh. */
uint64_t prt_context_bind_count(const prt_context *context);

/* What tuning on the CPU has found for the input shapes of its last run, or NULL. It lasts as long as the plan. */
const struct prt_tuning_report *prt_context_tuning(const prt_context *context);

const prt_graph *prt_frame_graph(const prt_frame *frame);

/* The frame of the node that owns this body, or NULL. */
prt_frame *prt_frame_parent(const prt_frame *frame);

/* A value as its producer left it, or NULL if fusion removed it. A known value's elements are always valid; data is
 * valid from its producer's `after` on, but the arena may reuse it once it has been read or reordered. The step's own
 * call has the tensors that it really reads. */
const prt_tensor *prt_frame_value(const prt_frame *frame, prt_value_id value);

/* A contiguous host copy, in `region` and in its own type, of a tensor in any memory, layout and stored type. */
PRT_MUST_USE prt_status prt_frame_read(prt_frame *frame, const prt_tensor *tensor, prt_region *region, prt_tensor *copy,
                                       prt_error *error);

/* Recomputes a value that a fused step removed, or one of its outputs, by running the step's original nodes on their
 * reference kernels with the inputs that it really got. For an observer's `after`. */
PRT_MUST_USE prt_status prt_frame_replay(prt_frame *frame, const prt_step *step, prt_value_id value, prt_region *region,
                                         prt_tensor *result, prt_error *error);

#endif
