/* Add, Sub and Mul of 8-bit tensors. */
#include <math.h>

#include "backends/xnnpack/operation.h"
#include "kernels/ops/quantized/qlinear.h"

static bool has_fixed_point_factors(const prt_call *call, prt_elementwise_function function)
{
    const float min = function == PRT_MUL ? PRT_XNN_MIN_MUL_FACTOR : PRT_XNN_MIN_ADD_FACTOR;
    float factors[2];

    prt_binary_factors(call, factors);
    for (size_t i = 0; i < (function == PRT_MUL ? 1 : 2); i++)
        if (!(fabsf(factors[i]) >= min && fabsf(factors[i]) < PRT_XNN_FACTOR_LIMIT))
            return false;
    return true;
}

static prt_elementwise_function float_function(prt_integer_function function)
{
    if (function == PRT_INTEGER_ADD)
        return PRT_ADD;
    return function == PRT_INTEGER_SUBTRACT ? PRT_SUB : PRT_MUL;
}

static const char *describe_binary(const prt_call *call, prt_xnn_description *description)
{
    const prt_integer_function function = PRT_PARAMS(call, prt_integer_params)->function;
    const prt_type type = call->outputs[0]->type;
    const char *reason = prt_integer_refusal(call);

    if (reason)
        return reason;
    *description = (prt_xnn_description){
        .kind = PRT_XNN_BINARY,
        .type = type,
        .function = float_function(function),
        .operands = {prt_operand_quantization(call, 0), prt_operand_quantization(call, 1)},
        .result = prt_result_quantization(call),
    };

    const int32_t range = description->result.high - description->result.low;
    if (prt_operand(call, 0)->type != type || prt_operand(call, 1)->type != type)
        return "XNNPACK needs operands and a result of one type";
    if (prt_tensor_count(call->outputs[0]) == 0)
        return "a tensor is empty";
    if (range <= 0 || (range < UINT8_MAX && !prt_xnn_can_clamp(description->function)))
        return "XNNPACK does not clamp this function";
    if (description->operands[0].scale <= 0 || description->operands[1].scale <= 0 || description->result.scale <= 0)
        return "XNNPACK needs positive scales";
    if (!isnormal(description->operands[0].scale) || !isnormal(description->operands[1].scale) ||
        !isnormal(description->result.scale) || !has_fixed_point_factors(call, description->function))
        return "the scales are too far apart for XNNPACK";
    return NULL;
}

static prt_status bind_binary(prt_step *step)
{
    prt_xnn_description description;

    describe_binary(&step->call, &description);
    prt_xnn_describe_operands(&step->call, prt_operand_position(&step->call, 1), &description);
    return prt_xnn_bind(step, &description, &(prt_xnn_weights){0});
}

static prt_status run_binary(prt_step *step)
{
    return prt_xnn_run_step(step, prt_operand(&step->call, 1)->data);
}

const char *prt_xnn_claim_integer_binary(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = PRT_XNN_KERNEL("binary_q8", bind_binary, run_binary);
    prt_xnn_description description;
    const char *reason = describe_binary(&step->call, &description);

    claim->kernel = &kernel;
    return reason ? reason : prt_xnn_request_operands(&step->call, prt_operand_position(&step->call, 1), claim);
}

PRT_CLAIM(INTEGER_BINARY, prt_xnn_claim_integer_binary);
