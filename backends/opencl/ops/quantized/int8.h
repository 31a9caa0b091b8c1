/* What the operators on quantized tensors share. */
#ifndef PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_H
#define PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/quantized/quantize.h"

static inline prt_cl_quantization prt_cl_quantization_of(prt_quantization given)
{
    return (prt_cl_quantization){.scale = given.scale,
                                 .zero_point = (float)given.zero_point,
                                 .low = (float)given.low,
                                 .high = (float)given.high};
}

/* For a call of PRT_FAMILY_INTEGER_BINARY. A sum's operand number `first` comes first. */
prt_cl_int8_binary prt_cl_describe_int8_binary(const prt_call *call, size_t first);

/* Declares AND_SCALE_FAULT. */
void prt_cl_check_scale(prt_cl_builder *builder, bool is_checked);

typedef struct prt_cl_strides {
    int64_t strides[PRT_MAX_RANK]; /* along [batch, channels, spatial axes] */
    int64_t steps;                 /* the bitwise or of all but the channels' */
} prt_cl_strides;

/* Of an input whose shape may have the channels as its last axis. An empty one has no strides, so that the load which
 * stands in for a tap in the padding stays at its start. */
prt_cl_strides prt_cl_image_strides(const prt_tensor *image, bool has_channels_last);

/* Ends a claim for a family of kernels/ops/quantized/qlinear.h, whose scales and zero points binding reads. */
const char *prt_cl_accept_integer(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel);

#endif
