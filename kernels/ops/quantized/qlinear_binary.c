/* com.microsoft's QLinearAdd and QLinearMul, and the internal QuantizedBinary. */
#include "kernels/ops/quantized/qlinear.h"

static prt_status infer_binary(prt_call *call)
{
    prt_shape shape;

    PRT_TRY(prt_check_qlinear(call));

    const prt_shape *a = &prt_operand(call, 0)->shape, *b = &prt_operand(call, 1)->shape;

    if (!prt_shape_broadcast(a, b, &shape))
        return prt_fail(call->error, PRT_INVALID_MODEL, "the shapes %s and %s do not broadcast", prt_shape_text(a).text,
                        prt_shape_text(b).text);
    return prt_describe_qlinear_output(call, &shape);
}

void prt_binary_factors(const prt_call *call, float factors[2])
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const float a_scale = prt_operand_quantization(call, 0).scale, b_scale = prt_operand_quantization(call, 1).scale;
    const float y_scale = prt_result_quantization(call).scale;

    factors[0] = (params->function == PRT_INTEGER_MULTIPLY ? a_scale * b_scale : a_scale) / y_scale;
    factors[1] = (params->function == PRT_INTEGER_SUBTRACT ? -b_scale : b_scale) / y_scale;
}

static prt_status run_binary(prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const prt_shape *shape = &call->outputs[0]->shape;
    const int32_t a_zero_point = prt_operand_quantization(call, 0).zero_point;
    const int32_t b_zero_point = prt_operand_quantization(call, 1).zero_point;
    const prt_quantization result = prt_result_quantization(call);
    uint8_t *output = call->outputs[0]->data;
    int64_t index[PRT_MAX_RANK] = {0};
    float factors[2];

    PRT_TRY(prt_check_qlinear_scales(call));
    prt_binary_factors(call, factors);
    do {
        const float a = (float)(prt_broadcast_integer(prt_operand(call, 0), shape, index) - a_zero_point);
        const float b = (float)(prt_broadcast_integer(prt_operand(call, 1), shape, index) - b_zero_point);

        *output++ = prt_quantize_byte(
            params->function == PRT_INTEGER_MULTIPLY ? a * b * factors[0] : a * factors[0] + b * factors[1], &result);
    } while (prt_next_index(shape, index));
    return PRT_OK;
}

#define BINARY                                                                                                    \
    PRT_QLINEAR_FIELDS(PRT_FAMILY_INTEGER_BINARY, 2), .parse = prt_parse_qlinear_function, .infer = infer_binary, \
                                                      .run = run_binary

PRT_OPERATOR(microsoft, QLinearAdd, BINARY, .subtype = PRT_INTEGER_ADD);
PRT_OPERATOR(microsoft, QLinearMul, BINARY, .subtype = PRT_INTEGER_MULTIPLY);
PRT_OPERATOR(internal, QuantizedBinary, BINARY);
