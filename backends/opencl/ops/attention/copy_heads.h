/* Copies of heads, for the rotary embedding and for attention's cache, and how both find their tensors. */
#ifndef PRT_BACKENDS_OPENCL_OPS_ATTENTION_COPY_HEADS_H
#define PRT_BACKENDS_OPENCL_OPS_ATTENTION_COPY_HEADS_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/attention/head_copy.h"

/* From the operand's first element on. An absent one is nowhere, and has the type `absent`. */
prt_cl_slot prt_cl_operand_slot(const prt_step *step, const prt_head_operand *operand, prt_cl_slot workspace,
                                prt_type absent);

/* Defines HAS_COUNTS, declares `counts`, and returns the rest. */
prt_cl_tokens prt_cl_declare_tokens(prt_cl_builder *builder, const prt_token_range *tokens);

/* For a claim: takes an input with any strides if the operand's rows are contiguous. The second is for all of a copy.
 */
void prt_cl_request_operand(const prt_call *call, const prt_head_operand *operand, prt_claim *claim);
void prt_cl_request_head_copy(const prt_call *call, const prt_head_copy *copy, prt_claim *claim);

PRT_MUST_USE prt_status prt_cl_add_head_copy(prt_step *step, const prt_head_copy *copy, prt_cl_slot workspace);

#endif
