/* What the operators on quantized tensors share. */
#include "backends/opencl/ops/quantized/int8.h"

#include "kernels/ops/quantized/qlinear.h"

prt_cl_int8_binary prt_cl_describe_int8_binary(const prt_call *call, size_t first)
{
    float factors[2];

    prt_binary_factors(call, factors);
    return (prt_cl_int8_binary){.zero_points = {(float)prt_operand_quantization(call, first).zero_point,
                                                (float)prt_operand_quantization(call, 1 - first).zero_point},
                                .factors = {factors[first], factors[1 - first]},
                                .result = prt_cl_quantization_of(prt_result_quantization(call))};
}

void prt_cl_check_scale(prt_cl_builder *builder, bool is_checked)
{
    prt_cl_define(builder, "CHECKS_SCALE", is_checked);
    if (is_checked)
        prt_cl_fault(builder, PRT_CL_BAD_SCALE);
}

prt_cl_strides prt_cl_image_strides(const prt_tensor *image, bool has_channels_last)
{
    prt_cl_strides found = {0};
    uint8_t order[PRT_MAX_RANK];

    if (has_channels_last)
        prt_order_channels_last(image->shape.rank, order);
    else
        prt_order_contiguous(image->shape.rank, order);
    for (size_t axis = 0; axis < image->shape.rank && prt_tensor_count(image) > 0; axis++) {
        const int64_t stride = image->shape.dims[axis] == 1 ? 0 : image->strides[axis];

        found.strides[order[axis]] = stride;
        found.steps |= order[axis] == 1 ? 0 : stride;
    }
    return found;
}

const char *prt_cl_accept_integer(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *refusal = prt_integer_refusal(call);

    for (size_t index = 0; index < call->input_count; index++)
        if (!prt_is_operand_position(call, index))
            claim->inputs[index].layout = PRT_LAYOUT_UNREAD;
    return refusal ? refusal : prt_cl_accept(step, claim, kernel, PRT_BYTE_TYPES);
}
