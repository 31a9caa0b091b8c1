/* A context's states as a whole: what the public functions share, and what happens to them around a run. */
#ifndef PRT_RUNTIME_EXEC_STATE_STATES_H
#define PRT_RUNTIME_EXEC_STATE_STATES_H

#include "runtime/bind/state/state.h"
#include "runtime/exec/context.h"

/* ---- tie.c ---- */

/* Frees the states that were made after `kept`, and unties them. NULL keeps none. */
void prt_context_drop_states(prt_context *context, const prt_state *kept);

/* Ties the variables of the model's file. */
PRT_MUST_USE prt_status prt_context_tie_variables(prt_context *context);

/* ---- runs.c ---- */

/* Gives the blank states their first values, and shows each input its state. */
PRT_MUST_USE prt_status prt_begin_states(prt_context *context);

/* Replaces the failure of a run by a clearer one, if its inputs do not suit the states. */
prt_status prt_explain_by_states(prt_context *context, prt_status status);

/* Makes the run's results the states' values, or else leaves each as it was before. */
void prt_end_states(prt_context *context, bool has_succeeded);

#endif
