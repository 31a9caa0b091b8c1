/* Copies of heads, for the rotary embedding and for attention's cache. */
#ifndef PRT_BACKENDS_SIMD_ATTENTION_HEAD_COPY_H
#define PRT_BACKENDS_SIMD_ATTENTION_HEAD_COPY_H

#include "backends/simd/claims.h"
#include "kernels/ops/attention/head_copy.h"

/* The longest row that is appended to a cache where that lies. */
enum { PRT_MAX_CACHED_HEAD_SIZE = 1024 };

/* For a claim: takes an input with any strides if the operand's rows are contiguous, and returns whether it is absent
 * or float32. */
bool prt_simd_request_rows(const prt_call *call, const prt_head_operand *operand, prt_claim *claim);

/* The same for all of a copy's inputs. */
bool prt_simd_request_head_copy(const prt_call *call, const prt_head_copy *copy, prt_claim *claim);

/* On the context's threads. */
PRT_MUST_USE prt_status prt_simd_copy_heads(const prt_step *step, const prt_head_copy *copy,
                                            const prt_head_data *workspace);

static inline float *prt_head_floats(const prt_head_data *operand, const prt_head_index *head, size_t row)
{
    return (float *)operand->data + prt_head_offset(&operand->strides, head, row, 0);
}

#endif
