/* How the binder treats states. A node that makes a state's next value from its present one, by appending or
 * overwriting rows, is its updater. If its kernel can, it does that where the value lies. Any other next value is
 * copied into the state when the run ends. */
#ifndef PRT_RUNTIME_BIND_STATE_IN_PLACE_H
#define PRT_RUNTIME_BIND_STATE_IN_PLACE_H

#include "runtime/bind/binder.h"
#include "runtime/bind/state/state.h"

/* ---- updaters.c ---- */

/* How a graph's output follows from one of its inputs, from the loosest tie to the closest. */
typedef enum prt_relation { PRT_UNRELATED, PRT_PASSED_ON, PRT_COMPUTED, PRT_UPDATED } prt_relation;

/* For an If, gives the closest relation of any branch. For PRT_UPDATED, `update` becomes the updater's. For
 * PRT_COMPUTED it may tell of a Concat that reads the input, or of a window. It must be zeroed at first. */
PRT_MUST_USE prt_status prt_relate(const prt_graph *graph, prt_value_id input, prt_value_id output, prt_region *scratch,
                                   prt_relation *relation, prt_update *update, prt_error *error);

/* Notes the updaters of the states that the frame's inputs and outputs have. */
void prt_frame_find_updaters(prt_frame *frame);

/* ---- in_place.c ---- */

/* Shows a frame's input the present value of its state. */
void prt_frame_show_state(prt_frame *frame, size_t input);

/* After the first pass: makes room in each state that an inferred call will append to. If one has moved, the segment
 * must be bound afresh. */
PRT_MUST_USE prt_status prt_make_room_in_states(prt_binder *binder, bool *has_moved);

/* The state in which that output of the call can be made, or NULL. */
prt_state *prt_state_to_update(const prt_binder *binder, const prt_call *call, size_t output);
void prt_put_in_state(prt_bound_step *bound, size_t output, prt_state *state);

/* Around a backend's claim. The first tells it which inputs could stay in place, and the second acts on its answer. */
PRT_MUST_USE prt_status prt_offer_updates(prt_binder *binder, prt_bound_step *bound);
void prt_settle_updates(const prt_binder *binder, prt_bound_step *bound, const prt_claim *claim);

/* A state of halves serves as float32 where it lies, so a Cast between those two types is a view of it. */
bool prt_is_cast_of_state(const prt_call *call);

/* Brings a tied output into the form in which its state takes it. */
PRT_MUST_USE prt_status prt_bind_state_output(prt_binder *binder, size_t output);

/* After the frame's last segment has run: stages the next value of that output's state. */
PRT_MUST_USE prt_status prt_stage_state_output(prt_frame *frame, size_t output);

/* ---- scatter.c ---- */

PRT_MUST_USE prt_status prt_bind_scatter_in_place(prt_binder *binder, prt_bound_step *bound, bool *is_placed);

#endif
