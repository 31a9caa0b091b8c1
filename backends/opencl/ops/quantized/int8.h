/* What the operators on quantized tensors share. */
#ifndef PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_H
#define PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/quantized/quantize.h"

static inline prt_cl_quantization prt_cl_quantization_of(prt_quantization given)
{
    return (prt_cl_quantization){
        .scale = given.scale, .zero_point = given.zero_point, .low = given.low, .high = given.high};
}

/* Ends a claim for a family of kernels/ops/quantized/qlinear.h, whose scales and zero points binding reads. */
const char *prt_cl_accept_integer(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel);

#endif
