/* What the QLinear operators share: where their operands, scales and zero points are, and the checks on those. */
#include "kernels/ops/quantized/qlinear.h"

static bool is_concat(const prt_call *call)
{
    return call->node->op->family == PRT_FAMILY_INTEGER_CONCAT;
}

static size_t first_operand_position(const prt_call *call)
{
    if (is_concat(call))
        return PRT_RESULT_INPUTS;
    /* QLinearWhere, the only one in no family, has its condition first. */
    return call->node->op->family == PRT_FAMILY_NONE ? 1 : 0;
}

size_t prt_operand_position(const prt_call *call, size_t operand)
{
    return first_operand_position(call) + operand * PRT_OPERAND_INPUTS;
}

size_t prt_operand_count(const prt_call *call)
{
    const size_t inputs = is_concat(call) ? call->input_count : call->node->op->max_inputs;

    return (inputs - PRT_RESULT_INPUTS) / PRT_OPERAND_INPUTS;
}

size_t prt_result_position(const prt_call *call)
{
    return is_concat(call) ? 0 : prt_operand_position(call, prt_operand_count(call));
}

bool prt_is_operand_position(const prt_call *call, size_t index)
{
    const size_t first = prt_operand_position(call, 0);

    return index >= first && (index - first) % PRT_OPERAND_INPUTS == 0 && index != prt_result_position(call);
}

const char *prt_integer_refusal(const prt_call *call)
{
    for (size_t index = 0; index < call->input_count; index++)
        if (!prt_is_operand_position(call, index) && call->inputs[index] &&
            call->inputs[index]->constness != PRT_CONSTANT)
            return "a scale or a zero point is not constant";
    return NULL;
}

prt_quantization prt_operand_quantization(const prt_call *call, size_t operand)
{
    const size_t position = prt_operand_position(call, operand);

    PRT_ASSERT(operand < prt_operand_count(call));
    return prt_read_quantization(call->inputs[position]->type, prt_input(call, position + 1),
                                 prt_input(call, position + 2));
}

prt_quantization prt_result_quantization(const prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const size_t position = prt_result_position(call);
    const prt_quantization whole =
        prt_read_quantization(call->outputs[0]->type, prt_input(call, position), prt_input(call, position + 1));

    return prt_clamp_quantization(whole, &params->result);
}

/* The scale at `position`, and the zero point after it. */
static prt_status check_quantization(prt_call *call, size_t position, prt_type_set types, bool is_result)
{
    const char *scale = is_result ? "the output's scale" : "an input's scale";
    const char *zero_point = is_result ? "the output's zero point" : "an input's zero point";

    if (!prt_input(call, position))
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s is missing", scale);
    PRT_TRY(prt_expect_type(call, position, scale, PRT_TYPE(PRT_FLOAT32)));
    PRT_TRY(prt_expect_scalar(call, position, scale));
    PRT_TRY(prt_expect_type(call, position + 1, zero_point, types));
    PRT_TRY(prt_expect_scalar(call, position + 1, zero_point));
    return prt_check_known_scales(call, call->inputs[position], scale);
}

prt_status prt_check_qlinear(prt_call *call)
{
    for (size_t operand = 0; operand < prt_operand_count(call); operand++) {
        const size_t position = prt_operand_position(call, operand);

        if (!prt_input(call, position))
            return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu is missing", position);
        PRT_TRY(prt_expect_type(call, position, "an input", PRT_BYTE_TYPES));
        PRT_TRY(check_quantization(call, position + 1, PRT_TYPE(call->inputs[position]->type), false));
    }
    return check_quantization(call, prt_result_position(call), PRT_BYTE_TYPES, true);
}

prt_status prt_check_qlinear_scales(const prt_call *call)
{
    for (size_t operand = 0; operand < prt_operand_count(call); operand++)
        PRT_TRY(prt_check_scales(call, call->inputs[prt_operand_position(call, operand) + 1], "an input's scale"));
    return prt_check_scales(call, call->inputs[prt_result_position(call)], "the output's scale");
}

prt_status prt_describe_qlinear_output(prt_call *call, const prt_shape *shape)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const prt_tensor *zero_point = prt_input(call, prt_result_position(call) + 1);
    const prt_type natural = zero_point ? zero_point->type : prt_operand(call, 0)->type;

    return prt_set_output(call, 0, params->result.type ? params->result.type : natural, shape);
}

uint8_t prt_quantize_byte(float quotient, const prt_quantization *result)
{
    return (uint8_t)prt_quantize_quotient(quotient, result->zero_point, result->low, result->high);
}

prt_status prt_parse_qlinear_function(prt_parse *parse)
{
    prt_integer_params *params = parse->params;

    params->function = (prt_integer_function)parse->node->op->subtype;
    if (params->function == PRT_INTEGER_LEAKY_RELU)
        params->alpha = prt_attribute_float(parse, "alpha", 0.01F);
    return PRT_OK;
}

int64_t prt_broadcast_integer(const prt_tensor *operand, const prt_shape *output, const int64_t *index)
{
    const size_t missing = output->rank - operand->shape.rank;
    int64_t position = 0;

    for (size_t axis = 0; axis < operand->shape.rank; axis++)
        position += operand->shape.dims[axis] == 1 ? 0 : index[missing + axis] * operand->strides[axis];
    return prt_get_integer(operand, (size_t)position);
}
