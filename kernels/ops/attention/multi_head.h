/* What the shape rules of the attention operators with heads and a cache share. Their outputs are Y, the present keys,
 * the present values and the scores. */
#ifndef PRT_KERNELS_OPS_ATTENTION_MULTI_HEAD_H
#define PRT_KERNELS_OPS_ATTENTION_MULTI_HEAD_H

#include "kernels/ops/attention/attention.h"

enum { PRT_ATTENDED, PRT_PRESENT_KEY, PRT_PRESENT_VALUE, PRT_SCORES };

typedef struct prt_multi_head_params {
    int64_t query_heads, key_heads;
    int64_t left_window, right_window;
    bool has_scale;
    float scale, softcap;
    prt_score_stage reported_stage;
    float hidden_score;
} prt_multi_head_params;

/* A rule fills this in, and calls the three functions in turn. */
typedef struct prt_multi_head {
    prt_grouped_heads heads;
    prt_head_copy copies[PRT_MAX_HEAD_COPIES]; /* of Q, K and V */
    size_t past_rows;
    size_t spare_rows; /* at the end of the cache, for which the scores output has no columns */
} prt_multi_head;

/* Reads the past keys, which are that input, and the past values, which are the next. Describes copies that take Q, K
 * and V from inputs 0 to 2, and append the last two to the past. The rule may then change those. */
PRT_MUST_USE prt_status prt_begin_multi_head(prt_call *call, size_t past, prt_multi_head *layer);

/* Fills in the geometry, with those of the copies that are needed, and describes the outputs. */
PRT_MUST_USE prt_status prt_finish_multi_head(prt_call *call, const prt_multi_head *layer);

/* For an operator whose past keys are input `past`, with the values after them. */
static inline prt_update prt_describe_present(size_t output, size_t past, prt_update_kind kind)
{
    if (output != PRT_PRESENT_KEY && output != PRT_PRESENT_VALUE)
        return (prt_update){0};
    return (prt_update){.kind = kind, .input = past + output - PRT_PRESENT_KEY, .axis = 2};
}

/* The shape of the scores: [items, query heads, queries, keys]. */
prt_shape prt_scores_shape(const prt_attention_geometry *geometry);

/* An input, which may be omitted, that broadcasts to that shape. */
prt_head_operand prt_scores_operand(const prt_call *call, size_t index);

#endif
