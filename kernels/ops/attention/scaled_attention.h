/* The internal operators that rewrites make of attention that is written out.
 *
 * ScaledAttention is Softmax(Q K * scale + mask) V along the last axis. Q is [..., queries, head_size], K is [...,
 * head_size, keys] unless its rows are keys, and V is [..., keys, value_head_size], whose batch axes broadcast to Q's.
 * The other inputs are optional. The scale and the factors, which multiply Q and K, have one element. The mask and the
 * boolean `keep` broadcast to [..., queries, keys].
 *
 * GroupedAttention stands for its last part, an attention, and for the views that make that one's K and V. It takes
 * those as [items, heads, group, keys, size] instead, with any strides, so repeated heads are never copied. The views'
 * other inputs come from PRT_ATTENTION_INPUTS on. */
#ifndef PRT_KERNELS_OPS_ATTENTION_SCALED_ATTENTION_H
#define PRT_KERNELS_OPS_ATTENTION_SCALED_ATTENTION_H

#include "kernels/ops/attention/attention.h"

enum {
    PRT_ATTENTION_QUERY,
    PRT_ATTENTION_KEY,
    PRT_ATTENTION_VALUE,
    PRT_ATTENTION_MASK,
    PRT_ATTENTION_KEEP,
    PRT_ATTENTION_SCALE,
    PRT_ATTENTION_QUERY_FACTOR,
    PRT_ATTENTION_KEY_FACTOR,
    PRT_ATTENTION_INPUTS
};

typedef struct prt_scaled_attention_params {
    float factor, softcap, dropped_score;
    bool scale_divides, has_key_rows;
    prt_keep_kind keep_kind;
    prt_undefined_rows undefined_rows;
} prt_scaled_attention_params;

#endif
