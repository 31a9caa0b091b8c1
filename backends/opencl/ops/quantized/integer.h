/* The device's kernels for quantized tensors. */
#ifndef PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INTEGER_H
#define PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INTEGER_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/quantized/quantize.h"

prt_claim_function prt_cl_claim_linear, prt_cl_claim_dynamic_quantize;
prt_claim_function prt_cl_claim_integer_conv, prt_cl_claim_integer_matmul, prt_cl_claim_integer_pool;
prt_claim_function prt_cl_claim_integer_binary, prt_cl_claim_lookup, prt_cl_claim_integer_concat;
prt_claim_function prt_cl_claim_integer_softmax;

static inline prt_cl_quantization prt_cl_quantization_of(prt_quantization given)
{
    return (prt_cl_quantization){given.scale, given.zero_point, given.low, given.high};
}

/* Ends a claim for a family of kernels/ops/quantized/integer.h, whose scales and zero points binding reads. */
const char *prt_cl_accept_integer(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel);

#endif
