/* PRT_FAMILY_ATTENTION: the internal ScaledAttention, Y = Softmax(Q K * scale + mask) V along the last axis.
 *
 * Inputs, all of one type: Q [..., queries, head_size], K already transposed [..., head_size, keys], V [..., keys,
 * value_head_size] with equal batch axes, an optional scale of one element, and an optional mask that broadcasts to
 * [..., queries, keys]. Y is [..., queries, value_head_size]. As in Softmax, a row that is -inf throughout gives NaN.
 */
#ifndef PRT_KERNELS_OPS_ATTENTION_SCALED_ATTENTION_H
#define PRT_KERNELS_OPS_ATTENTION_SCALED_ATTENTION_H

#include "kernels/ops/linalg/matmul.h"

enum { PRT_ATTENTION_QUERY, PRT_ATTENTION_KEY, PRT_ATTENTION_VALUE, PRT_ATTENTION_SCALE, PRT_ATTENTION_MASK };

/* Two further optional inputs, of one element each, that multiply Q and K. */
enum { PRT_ATTENTION_QUERY_FACTOR = PRT_ATTENTION_MASK + 1, PRT_ATTENTION_KEY_FACTOR };

/* Both factors multiplied, from inputs that are on the host. */
double prt_attention_factor(const prt_call *call);

typedef struct prt_attention_params {
    bool scale_divides;
} prt_attention_params;

typedef struct prt_attention_geometry {
    prt_shape batch;
    size_t batch_count, queries, keys, head_size, value_head_size;
} prt_attention_geometry;

/* Reads Q, K, V, the mask or Y under its present strides. Rows and columns are its last two axes. */
prt_matrix_strides prt_attention_strides(const prt_attention_geometry *geometry, const prt_tensor *tensor);

extern const prt_operator prt_operator_internal_ScaledAttention;

#endif
