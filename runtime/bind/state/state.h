/* A state: an input whose value the context keeps from run to run, usually because an output is tied to it.
 *
 * The value lies in the `front` buffer. A run does not change what that holds. It either appends rows behind it, or
 * fills the `back` buffer, and only a run that succeeds makes that the value. The exception is a scatter, which first
 * saves the rows that it overwrites. */
#ifndef PRT_RUNTIME_BIND_STATE_STATE_H
#define PRT_RUNTIME_BIND_STATE_STATE_H

#include "built_families.h"
#include "runtime/bind/instance.h"
#include "runtime/bind/segment.h"

typedef enum prt_state_kind {
    PRT_STATE_RECURRENT, /* each run makes a new value */
    PRT_STATE_GROWING,   /* a cache that gets longer along `axis` */
    PRT_STATE_FIXED,     /* a cache of fixed length, whose rows each run overwrites or slides */
    PRT_STATE_HELD       /* no run computes it from its old value, as with the keys of a cross-attention */
} prt_state_kind;

/* What the run in progress has made of a state. */
typedef enum prt_state_outcome { PRT_STATE_UNTOUCHED, PRT_STATE_UPDATED, PRT_STATE_REPLACED } prt_state_outcome;

/* The rows that a scatter has overwritten in this run. They lie in the `journal` page, shaped like the new ones. */
typedef struct prt_overwritten_rows {
    size_t *starts; /* for each item */
    size_t start_capacity, item_count, row_count;
} prt_overwritten_rows;

struct prt_state {
    /* The value. It is row-major, but with room for `capacity` along the axis of a growing cache. */
    prt_value_version whole;
    prt_allocation allocation; /* which the value and its views have. No arena holds it */
    size_t capacity;
    prt_page front, back, journal;

    const prt_port *port, *output_port; /* the second is NULL if no output is tied to it */
    prt_state_kind kind;
    size_t axis;
    size_t window;   /* the rows with which a fixed cache that slides begins, or 0 */
    bool keeps_rows; /* a run is known to leave its earlier rows where they are, so it can be rewound */
    bool is_cache;   /* an output without elements then leaves it as it is */
    bool is_blank;   /* it has had no value since it was tied or reset */

    size_t bound_length; /* that the last full binding gave its output, or 0 */
    bool has_padding;    /* that was no longer than the input, so the new rows went into its padding */
    prt_state_outcome outcome;
    prt_tensor next;
    size_t next_capacity;
    prt_overwritten_rows overwritten;
    struct prt_state *earlier;
};

/* A build for models that have one input each leaves state out. */
static inline bool prt_has_states(const prt_instance *instance)
{
    return PRT_BUILDS_STATE && instance->states;
}

/* The state in whose memory the tensor lies, or NULL. */
static inline prt_state *prt_state_of(const prt_tensor *tensor)
{
    const prt_value_version *version = PRT_BUILDS_STATE && tensor ? prt_version_of(tensor) : NULL;

    return version && version->allocation ? version->allocation->state : NULL;
}

/* For a growing cache. */
static inline size_t prt_state_length(const prt_state *state)
{
    return state->is_blank ? 0 : (size_t)state->whole.tensor.shape.dims[state->axis];
}

/* ---- storage.c. Failures are described in the instance's error. ---- */

void prt_state_release(prt_instance *instance, prt_state *state);

/* Whether the tensor is the state's value, perhaps at another length. */
bool prt_is_state_value(const prt_state *state, const prt_tensor *tensor);

/* Fails unless the state may take this shape: the input's declaration and the reserved length must allow it. */
PRT_MUST_USE prt_status prt_state_check_shape(prt_instance *instance, const prt_state *state, const prt_shape *shape);

/* Whether the value can grow to this shape where it lies. */
bool prt_state_has_room(const prt_instance *instance, const prt_state *state, const prt_shape *shape);

/* Moves the value to where it can. The shape differs from the value's only in its length, unless that is empty. */
PRT_MUST_USE prt_status prt_state_make_room(prt_instance *instance, prt_state *state, const prt_shape *shape);

/* Prepares a state's next value. That is the value itself at another length, or a contiguous tensor in the state's
 * memory and stored type. */
PRT_MUST_USE prt_status prt_state_stage(prt_instance *instance, prt_state *state, const prt_tensor *next);
void prt_state_commit(prt_state *state);

/* Stages and commits a host tensor that the state's input can take. */
PRT_MUST_USE prt_status prt_state_assign(prt_instance *instance, prt_state *state, const prt_tensor *value);

/* Copies `rows` within the state's memory. */
PRT_MUST_USE prt_status prt_state_copy_rows(prt_instance *instance, const prt_state *state, const prt_row_copy *rows,
                                            prt_error *error);

/* ---- scatter.c ---- */

/* Puts back the rows that the run has overwritten. */
void prt_state_undo_scatter(prt_instance *instance, prt_state *state);

#endif
