/* Resizing keeps a segment bound while its caches grow, at a small part of the cost of binding it again.
 *
 * Binding keeps a record of each value that it computes and each step that it makes. It is then tried at the horizon:
 * the inputs get the shapes that they will have when the caches are full, and each record that reads something which
 * has changed is redone. That tells three things:
 *
 *   - Which records are volatile. Most are not, since an attention's result has the same shape at any length.
 *   - The most bytes that each tensor will need, for which the arena is then laid out.
 *   - Which records are congruent. They do the same to operands that are alike, as a decoder's layers do, and so must
 *     have the same results. The first is their leader, and the others only copy from it.
 *
 * A later run redoes just the leaders. Anything unforeseen, such as another choice of kernel or a tensor that outgrows
 * its room, makes the resize fail, and the segment is bound afresh. */
#ifndef PRT_RUNTIME_BIND_RESIZE_RESIZE_H
#define PRT_RUNTIME_BIND_RESIZE_RESIZE_H

#include "runtime/bind/binder.h"

typedef enum prt_record_kind {
    PRT_RECORD_KNOWN,     /* a node that was computed during binding */
    PRT_RECORD_CONVERTED, /* a known value that was copied into another layout or memory */
    PRT_RECORD_STEP
} prt_record_kind;

typedef struct prt_record {
    prt_record_kind kind;
    prt_call *call;
    prt_bound_step *bound; /* of a step */
    size_t position;       /* the id of the node that was being bound */
    const struct prt_record *leader;
    struct prt_record *next, *next_volatile;
} prt_record;

/* One pass over a segment's records. */
typedef struct prt_resizer {
    prt_frame *frame;
    prt_segment *segment;
    bool is_surveying; /* it visits every record, and may find new values that vary */
    bool has_surprise; /* otherwise: one has changed that was not known to vary */
} prt_resizer;

/* ---- records.c ---- */

/* For a segment that is resizable. A call that is no step's is copied. */
PRT_MUST_USE prt_status prt_record_call(prt_binder *binder, prt_record_kind kind, const prt_call *call);
PRT_MUST_USE prt_status prt_record_conversion(prt_binder *binder, const prt_tensor *source, prt_tensor *target);

/* Adds the steps of a segment that is bound, and puts all the records in an order in which they can be redone. If it
 * finds none, the segment is no longer resizable. */
PRT_MUST_USE prt_status prt_finish_records(prt_frame *frame, prt_segment *segment);

static inline prt_variation *prt_variation_of(const prt_tensor *tensor)
{
    const prt_value_version *version = tensor ? prt_version_of(tensor) : NULL;

    return version ? version->variation : NULL;
}

/* Notes that a value has changed. False if that ends the pass. */
bool prt_note_change(prt_resizer *resizer, prt_value_version *version);

/* ---- redo.c. Each returns false if the segment must be bound afresh, or the pass has met a surprise. ---- */

bool prt_redo_record(prt_resizer *resizer, const prt_record *record);
bool prt_follow_leader(prt_resizer *resizer, const prt_record *record);

/* ---- congruence.c ---- */

/* Each finds, for the present shapes, which are alike: the frame's inputs, and a segment's volatile records. The second
 * drops the records that have nothing to copy from their leaders. */
void prt_group_inputs(prt_frame *frame);
void prt_group_records(const prt_frame *frame, prt_segment *segment);

/* Whether the inputs that were alike still are. */
bool prt_inputs_stay_grouped(const prt_frame *frame);

/* ---- resize.c. After false, the segment must be bound afresh. ---- */

/* Redoes every record that reads a value which varies, and finds the leaders among them. */
bool prt_survey_segment(prt_frame *frame, prt_segment *segment);

/* Redoes just those, unless something else has begun to vary. */
bool prt_redo_leaders(prt_frame *frame, prt_segment *segment);

/* Fits a resizable segment to the present tensors. */
bool prt_resize_segment(prt_frame *frame, prt_segment *segment);

/* ---- horizon.c ---- */

/* Whether the segment that is about to be bound should be resizable. */
bool prt_expects_growth(prt_frame *frame, size_t index);

/* Tries a newly bound segment at the horizon, which is eight times nearer for each step of `reach`. After false, it
 * must be bound afresh. So must those before it if `*has_spoilt_earlier`. */
bool prt_survey_horizon(prt_frame *frame, size_t index, unsigned reach, bool *has_spoilt_earlier);

/* Whether the frame's caches are reserved, and still empty. */
bool prt_binds_prompt(const prt_frame *frame);

/* For a segment that has then been laid out: takes the memory that binding it for the tokens will need. */
PRT_MUST_USE prt_status prt_leave_room_for_tokens(prt_frame *frame, prt_segment *segment);

#endif
