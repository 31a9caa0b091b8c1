/* PRT_FAMILY_ATTENTION: Y = Softmax(cap(Q K' * scale) + mask) V, for every spelling of it. An operator's shape rule
 * says all that a kernel needs in the geometry, so kernels read no parameters.
 *
 * A step first carries out its copies, which fill the cache or the workspace, and then attends. For each head, Q has a
 * row for each query, and K and V have one for each key. A query sees only the keys in its window. */
#ifndef PRT_KERNELS_OPS_ATTENTION_ATTENTION_H
#define PRT_KERNELS_OPS_ATTENTION_ATTENTION_H

#include "kernels/ops/attention/head_copy.h"

/* What the integer or boolean operand `keep` says. A key that is not kept gets `dropped_score` added to its score. */
typedef enum prt_keep_kind {
    PRT_KEEP_NONZERO = 0, /* an element for each score */
    PRT_KEEP_ZERO,
    PRT_KEEP_BEFORE, /* column 0 is the end of the keys */
    PRT_KEEP_BETWEEN /* and column 1 their start */
} prt_keep_kind;

/* What a query gets whose softmax is NaN. */
typedef enum prt_undefined_rows {
    PRT_ROWS_STAY_NAN = 0,
    PRT_MASKED_ROWS_ARE_ZERO, /* zeros, if the masks hide all of its keys */
    PRT_NAN_ROWS_ARE_ZERO
} prt_undefined_rows;

/* The stages at which the scores can be an output, numbered as the standard's qk_matmul_output_mode. */
typedef enum prt_score_stage { PRT_AFTER_MATMUL, PRT_AFTER_SOFTCAP, PRT_AFTER_MASK, PRT_AFTER_SOFTMAX } prt_score_stage;

enum { PRT_MAX_HEAD_COPIES = 3, PRT_MAX_SCALES = 3 };

#define PRT_NO_WINDOW INT64_MAX

typedef struct prt_attention_geometry {
    size_t batch[PRT_HEAD_BATCH_AXES];
    size_t queries, keys, head_size, value_head_size;
    prt_head_operand query, key, value, output;

    /* The scale is `factor` times those of `scales` that are present, which have one element each. */
    double factor;
    prt_head_operand scales[PRT_MAX_SCALES];
    bool first_scale_divides;
    float softcap; /* cap(x) is softcap * tanh(x / softcap), or x if this is 0 */

    prt_head_operand mask, keep; /* both optional. The first is added to the scores */
    prt_keep_kind keep_kind;
    float dropped_score;

    prt_token_range tokens;            /* the queries are the new ones, and the keys are all */
    int64_t left_window, right_window; /* how far before and after its own position a query sees */
    size_t masked_keys;                /* the last so many are in no window, and the masks need no columns for them */

    /* A sink is one more score in each row, with no value. It is each head's element of `sinks`, or else 0. */
    bool has_sink;
    prt_head_operand sinks;
    prt_undefined_rows undefined_rows;

    prt_head_copy copies[PRT_MAX_HEAD_COPIES];
    size_t copy_count, workspace_count; /* the second in elements */

    prt_head_operand scores; /* an optional output, which only the reference gives */
    prt_score_stage reported_stage;
    float hidden_score; /* what that has after the mask, for a key outside the window */
} prt_attention_geometry;

/* A finite score vanishes in a sum with this or less. */
#define PRT_ABSORBING_SCORE (-1e30F)

/* Whether such a `dropped_score` takes a score's place, as in a Where. That differs from a sum for NaN and infinity. */
static inline bool prt_replaces_dropped(const prt_attention_geometry *geometry)
{
    return geometry->keep.place != PRT_ABSENT && geometry->dropped_score <= PRT_ABSORBING_SCORE;
}

static inline size_t prt_attention_heads(const prt_attention_geometry *geometry)
{
    return geometry->batch[0] * geometry->batch[1] * geometry->batch[2] * geometry->batch[3];
}

prt_head_index prt_attention_head(const prt_attention_geometry *geometry, size_t number);

/* From inputs that are on the host. */
double prt_attention_scale(const prt_call *call);

/* Keys [first, end). */
typedef struct prt_key_range {
    size_t first, end;
} prt_key_range;

prt_key_range prt_visible_keys(const prt_attention_geometry *geometry, prt_item_tokens tokens, size_t query);

/* Whether `keep` keeps that key. */
bool prt_keeps_key(prt_keep_kind kind, const prt_head_data *keep, const prt_head_index *head, size_t query, size_t key);

/* The layout for Y. The heads of a query are stored together, so that the Transpose and Reshape that nearly always
 * join them move nothing. */
static inline prt_layout_request prt_request_attended(const prt_call *call)
{
    if (call->outputs[0]->shape.rank != 4)
        return (prt_layout_request){.layout = PRT_LAYOUT_CONTIGUOUS};
    return (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {0, 2, 1, 3}};
}

/* ---- For the operators ---- */

prt_status prt_run_attention(prt_call *call);
size_t prt_attention_reduction_length(const prt_call *call);

#define PRT_ATTENTION_FIELDS                                                                                   \
    .family = PRT_FAMILY_ATTENTION, .types = PRT_FLOAT_TYPES, .geometry_size = sizeof(prt_attention_geometry), \
    .run = prt_run_attention, .reduction_length = prt_attention_reduction_length

#endif
