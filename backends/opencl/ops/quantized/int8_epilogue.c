/* The scales, zero points, biases and residual of an integer convolution or matrix multiplication. */
#include "backends/opencl/ops/quantized/int8_epilogue.h"

#include <string.h>

#include "kernels/ops/quantized/residual.h"

static bool is_data(const prt_tensor *tensor)
{
    return tensor && tensor->constness != PRT_CONSTANT;
}

static prt_cl_slot slot_if_data(const prt_step *step, prt_qgemm_operand operand)
{
    const bool is_read = is_data(prt_qgemm_input(&step->call, operand));

    return prt_cl_input(step, is_read ? prt_qgemm_position(&step->call, operand) : SIZE_MAX);
}

static prt_status upload_parameters(prt_step *step, const prt_cl_int8_channels *channels, float a_scale,
                                    prt_cl_int8_epilogue *epilogue)
{
    const size_t length = channels->groups * channels->padded_n;
    int32_t *parameters = prt_bind_memory(&step->call, length, PRT_CL_CHANNEL_PARAMETERS * sizeof *parameters);

    if (!parameters)
        return prt_out_of_memory(step->call.error);
    for (size_t channel = 0; channel < channels->groups * channels->n; channel++) {
        const prt_channel_requantization given = prt_qgemm_requantization(&step->call, a_scale, channel);
        int32_t *entry = parameters + channel / channels->n * channels->padded_n + channel % channels->n;

        entry[PRT_CL_B_ZERO_POINTS * length] = given.b_zero_point - channels->b_shift;
        entry[PRT_CL_BIASES * length] = given.bias;
        memcpy(&entry[PRT_CL_MULTIPLIERS * length], &given.multiplier, sizeof *entry);
        memcpy(&entry[PRT_CL_ADDENDS * length], &given.addend, sizeof *entry);
        epilogue->has_b_zero_points |= given.b_zero_point != channels->b_shift;
    }
    epilogue->args.parameter_stride = (int)length;
    return prt_cl_upload_table(step, parameters, PRT_CL_CHANNEL_PARAMETERS * length, &epilogue->parameters);
}

prt_status prt_cl_describe_int8_epilogue(prt_step *step, const prt_cl_int8_channels *channels,
                                         prt_cl_int8_epilogue *epilogue)
{
    const prt_call *call = &step->call;
    float a_scale = 1;

    *epilogue = (prt_cl_int8_epilogue){.args.result = prt_cl_quantization_of(prt_qgemm_quantization(call)),
                                       .a_scale = slot_if_data(step, PRT_QGEMM_A_SCALE),
                                       .a_zero_point = slot_if_data(step, PRT_QGEMM_A_ZERO_POINT)};
    if (epilogue->a_scale.place == PRT_CL_NOWHERE)
        a_scale = (float)prt_qgemm_entry(call, PRT_QGEMM_A_SCALE, 0, 1);
    if (epilogue->a_zero_point.place == PRT_CL_NOWHERE)
        epilogue->args.a_zero_point = (int)prt_qgemm_entry(call, PRT_QGEMM_A_ZERO_POINT, 0, 0);
    if (prt_has_residual(call)) {
        prt_residual_sum sum;

        prt_describe_residual_sum(call, &sum);
        epilogue->args.add = prt_cl_describe_int8_binary(&sum.call, 1 - sum.operand);
        epilogue->residual = prt_cl_input(step, sum.position);
    }
    return upload_parameters(step, channels, a_scale, epilogue);
}

/* A tensor that the kernel does not read has one type, so that it makes no other program. */
static prt_cl_slot or_unread(prt_cl_slot slot)
{
    return slot.place == PRT_CL_NOWHERE ? (prt_cl_slot){.stored = PRT_UINT8} : slot;
}

void prt_cl_int8_epilogue_tensors(prt_cl_builder *builder, const prt_cl_int8_epilogue *epilogue, int64_t steps)
{
    const prt_call *call = &builder->step->call;
    const prt_type type = call->outputs[0]->type;
    const bool scale_is_data = epilogue->a_scale.place != PRT_CL_NOWHERE;

    prt_cl_define(builder, "SCALE_IS_DATA", scale_is_data);
    prt_cl_define(builder, "ZERO_POINT_IS_DATA", epilogue->a_zero_point.place != PRT_CL_NOWHERE);
    prt_cl_define(builder, "HAS_ROW_RANGES", prt_qgemm_has_row_ranges(call));
    prt_cl_define(builder, "HAS_B_ZERO_POINTS", epilogue->has_b_zero_points);
    prt_cl_define(builder, "ADDS_RESIDUAL", epilogue->residual.place != PRT_CL_NOWHERE);
    prt_cl_define(builder, "STORES_INT32", type == PRT_INT32);
    prt_cl_define(builder, "QUANTIZES", prt_type_in(type, PRT_BYTE_TYPES));
    prt_cl_vector_tensor(builder, "output", prt_cl_output(builder->step, 0), steps);
    prt_cl_vector_tensor(builder, "parameters", epilogue->parameters, 0);
    prt_cl_tensor(builder, "a_scale", or_unread(epilogue->a_scale));
    prt_cl_tensor(builder, "a_zero_point", or_unread(epilogue->a_zero_point));
    prt_cl_vector_tensor(builder, "residual", or_unread(epilogue->residual), steps);
    prt_cl_check_scale(builder, scale_is_data && call->node->op->domain != PRT_DOMAIN_internal);
}

static const char *request_residual(const prt_call *call, prt_claim *claim)
{
    prt_residual_sum sum;

    prt_describe_residual_sum(call, &sum);
    for (size_t index = 0; index < call->node->extra_count; index++)
        claim->inputs[call->input_count + index].layout = PRT_LAYOUT_UNREAD;
    claim->inputs[sum.position] = claim->outputs[0];
    return prt_integer_refusal(&sum.call);
}

const char *prt_cl_accept_qgemm(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *refusal = NULL;
    prt_call gemm = *call;

    for (prt_qgemm_operand operand = PRT_QGEMM_A_SCALE; operand < PRT_QGEMM_OPERAND_COUNT; operand++) {
        const prt_tensor *input = prt_qgemm_input(call, operand);

        if (input && operand != PRT_QGEMM_B)
            claim->inputs[prt_qgemm_position(call, operand)] = (prt_layout_request){
                .layout = is_data(input) ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_UNREAD, .stored = input->type};
    }
    if (prt_has_residual(call)) {
        refusal = request_residual(call, claim);
        gemm.node = call->node->parts[0];
    }
    if (!refusal)
        refusal = prt_qgemm_refusal(&gemm);
    return refusal ? refusal : prt_cl_accept(step, claim, kernel, PRT_CL_NUMBER_TYPES);
}
