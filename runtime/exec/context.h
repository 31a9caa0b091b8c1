/* A context's state, and what the files that implement its public functions share. */
#ifndef PRT_RUNTIME_EXEC_CONTEXT_H
#define PRT_RUNTIME_EXEC_CONTEXT_H

#include "runtime/bind/frame.h"
#include "runtime/exec/heap.h"
#include "runtime/exec/inspect.h"

struct prt_context {
    prt_instance instance;                /* comes first: see prt_context_of */
    void (*release_plan)(prt_plan *plan); /* set if the context owns it */
    prt_frame *frame;                     /* of the main graph */
    uint64_t trips;                       /* runs of bodies in this run */
    size_t unpaced_elements;              /* that the device's steps have touched since the host last waited for it */

    /* A run starts over when the device refuses a step. Attempts are numbered through the context's life, from 1. */
    uint64_t attempt, first_attempt_of_run;

    prt_heap host_heap, device_heap;
    prt_heap supplied_heap;     /* the application's arena, if it is fixed */
    prt_region rescued_results; /* copies of those that lay in the heap when it had to grow */

    prt_observer observer;
    struct prt_observation *observations;
    bool must_rebind;      /* at the next run, so that the last run's outputs stay valid until then */
    bool has_new_defaults; /* an input with a default has been set or restored since the last run */
    bool has_new_demands;  /* an output has been tied, skipped or narrowed */
    void **end_event;      /* during a run that does not wait for the device: where its event goes */

    prt_region array_memory, state_copies;
    prt_array *output_arrays; /* NULL unless the last run succeeded */
};

static inline prt_context *prt_context_of(const prt_frame *frame)
{
    return (prt_context *)frame->instance;
}

/* ---- context.c ---- */

/* Ends a public call: on failure, copies the context's error to the caller's, naming the model. */
prt_status prt_context_report(prt_context *context, prt_status status, prt_error *error);

/* The size of one of the application's device buffers. Fails if the context cannot use it. */
PRT_MUST_USE prt_status prt_measure_device_buffer(const prt_context *context, void *buffer, size_t *bytes,
                                                  prt_error *error);

/* ---- schedule.c ---- */

/* Runs the graph and sets `results`. */
PRT_MUST_USE prt_status prt_frame_run(prt_frame *frame);

/* ---- storage.c ---- */

/* Around each run. The second takes back all that is lent and lets the heaps grow. It returns the first failure. */
void prt_context_begin_lending(prt_context *context);
PRT_MUST_USE prt_status prt_context_end_lending(prt_context *context, prt_status status);

/* Gives a bound segment's tensors their memory. */
PRT_MUST_USE prt_status prt_segment_borrow(prt_frame *frame, prt_segment *segment);

/* Takes back its arena, and the leases that no later segment reads. Due even if borrowing has failed. */
void prt_segment_give_back(prt_frame *frame, prt_segment *segment);

/* Takes back the rest, which ends the frame's results. */
void prt_frame_give_back(prt_frame *frame);
void prt_give_back_bodies(prt_frame *frame, size_t id);

/* Takes back the copies of the values that entered a node's bodies. */
void prt_give_back_body_inputs(prt_frame *frame, size_t id);

/* ---- step_hooks.c ---- */

extern const prt_step_hooks prt_context_hooks;

/* ---- inputs.c ---- */

/* Among those with a default too. */
PRT_MUST_USE prt_status prt_find_input(const prt_graph *graph, const char *name, size_t *index, prt_error *error);

/* Fails unless every input is set. An optional one that is not becomes an empty optional. */
PRT_MUST_USE prt_status prt_context_check_inputs(prt_context *context);

/* ---- default_inputs.c ---- */

/* Gives the context a frame for the graph in which exactly the defaults that it has set are data. */
PRT_MUST_USE prt_status prt_context_follow_defaults(prt_context *context);

/* ---- outputs.c ---- */

/* Fails if the application's buffer for an output overlaps an input or another such buffer. */
PRT_MUST_USE prt_status prt_context_check_buffers(prt_context *context);

/* After the last segment has run: sets the frame's `results`, and fills the application's buffers. */
PRT_MUST_USE prt_status prt_frame_publish_results(prt_frame *frame);

/* Describes a contiguous host value to the application. The array borrows the tensor's shape and elements. */
PRT_MUST_USE prt_status prt_array_of(const prt_tensor *tensor, prt_region *region, prt_array *array, prt_error *error);

/* ---- state/ ---- */

extern const char prt_no_state_in_build[];

/* `value` has been checked against the state's input. */
PRT_MUST_USE prt_status prt_context_set_state(prt_context *context, prt_state *state, const prt_tensor *value);
PRT_MUST_USE prt_status prt_context_read_state(prt_context *context, const prt_state *state, prt_array *value);

/* ---- observed_values.c ---- */

/* Marks every observation as not yet filled, for a new run. */
void prt_reset_observations(prt_context *context);

/* The same, and frees their copies. */
void prt_trim_observations(prt_context *context);

/* Fill the observations that a step has just made, and those of a frame's inputs and known values. */
PRT_MUST_USE prt_status prt_observe_step(prt_frame *frame, const prt_step *step);
PRT_MUST_USE prt_status prt_observe_frame(prt_frame *frame);

/* Moves the observations over to another plan of the model's graph. */
void prt_move_observations(prt_context *context, const prt_graph *graph);

#endif
