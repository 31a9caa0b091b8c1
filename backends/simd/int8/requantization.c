/* The zero points, scales and biases of an 8-bit GEMM or convolution, in the form that its micro-kernels take. */
#include "backends/simd/int8/int8.h"

const char *prt_claim_int8_gemm(const prt_step *step, prt_claim *claim)
{
    const char *refusal = prt_qgemm_refusal(&step->call);

    if (refusal)
        return refusal;
    for (size_t index = 1; index < step->call.input_count; index++)
        claim->inputs[index].layout = PRT_LAYOUT_UNALIGNED;
    return NULL;
}

prt_requantization prt_requantization_at(const void *memory, size_t count, size_t first)
{
    int32_t *words = (int32_t *)memory + first;

    return (prt_requantization){.biases = words,
                                .weight_sums = words + count,
                                .weight_zero_points = words + 2 * count,
                                .multipliers = (float *)(words + 3 * count),
                                .addends = (float *)(words + 4 * count)};
}

uint8_t prt_weight_flip(const prt_call *call)
{
    return prt_flip_to_unsigned(prt_qgemm_input(call, PRT_QGEMM_B)->type) ^ PRT_SIGN_FLIP;
}

uint8_t prt_activation_flip(const prt_step *step)
{
    return prt_flip_to_unsigned(step->call.inputs[0]->type) ^ prt_int8_gemm_kernels_of(step)->flip;
}

uint8_t prt_zero_byte(const prt_call *call)
{
    const prt_tensor *zero_point = prt_qgemm_input(call, PRT_QGEMM_A_ZERO_POINT);

    return zero_point ? *(const uint8_t *)zero_point->data : 0;
}

/* A constant scale is part of the multipliers, and any other is applied in the run. */
static float a_scale_if(const prt_call *call, bool is_constant)
{
    const prt_tensor *scale = prt_qgemm_input(call, PRT_QGEMM_A_SCALE);

    return scale && (scale->constness == PRT_CONSTANT) == is_constant ? (float)prt_get_double(scale, 0) : 1;
}

void prt_set_requantization(const prt_step *step, const prt_requantization *requantization, size_t column,
                            size_t channel)
{
    const prt_channel_requantization given =
        prt_qgemm_requantization(&step->call, a_scale_if(&step->call, true), channel);

    requantization->biases[column] = given.bias;
    requantization->weight_zero_points[column] = given.b_zero_point - prt_weight_flip(&step->call);
    requantization->multipliers[column] = given.multiplier;
    requantization->addends[column] = given.addend;
}

prt_int8_output prt_int8_output_of(const prt_step *step)
{
    const prt_call *call = &step->call;
    const uint8_t zero = prt_zero_byte(call) ^ prt_flip_to_unsigned(call->inputs[0]->type);

    return (prt_int8_output){.a_zero_point = zero - prt_int8_gemm_kernels_of(step)->flip,
                             .a_scale = a_scale_if(call, false),
                             .type = call->outputs[0]->type,
                             .quantization = prt_qgemm_quantization(call),
                             .data = call->outputs[0]->data};
}
