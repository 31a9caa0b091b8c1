/* Tensors of attention heads: [batch, heads, length, size], or packed as [batch, length, heads * size]. */
#ifndef PRT_KERNELS_OPS_ATTENTION_HEADS_H
#define PRT_KERNELS_OPS_ATTENTION_HEADS_H

#include "runtime/interface/operator.h"

typedef struct prt_heads {
    size_t batch, heads, length, size;
    bool is_packed;
} prt_heads;

/* `heads` is an attribute: a packed input needs it, and for the other it may be 0. */
PRT_MUST_USE prt_status prt_read_heads(prt_call *call, size_t index, const char *what, int64_t heads,
                                       prt_heads *result);

prt_shape prt_heads_shape(const prt_heads *layout);

/* Where the `size` elements of one head at one position begin. */
static inline size_t prt_head_start(const prt_heads *layout, size_t item, size_t head, size_t position)
{
    const size_t row = layout->is_packed ? (item * layout->length + position) * layout->heads + head
                                         : (item * layout->heads + head) * layout->length + position;

    return row * layout->size;
}

/* Q, K and V, where a run of query heads shares each head of K and V. */
typedef struct prt_grouped_heads {
    prt_heads query, key, value;
    size_t group;
} prt_grouped_heads;

/* Reads inputs 0 to 2 and checks them against each other. V has the heads of K, unless `value_heads` differs from
 * `key_heads`. */
PRT_MUST_USE prt_status prt_read_grouped_heads(prt_call *call, int64_t query_heads, int64_t key_heads,
                                               int64_t value_heads, prt_grouped_heads *result);

/* Reads the attribute softmax_precision, which is PRT_UNDEFINED if absent. */
PRT_MUST_USE prt_status prt_parse_softmax_precision(prt_parse *parse, prt_type *precision);

/* Q's layout, with V's size. */
prt_heads prt_attended_heads(const prt_grouped_heads *heads);

#endif
