/* Functions of one byte, as tables: com.microsoft's QLinearSigmoid and QLinearLeakyRelu, and the internal Lookup. */
#include <math.h>
#include <string.h>

#include "kernels/ops/quantized/qlinear.h"

static float apply(const prt_integer_params *params, float value)
{
    if (params->function == PRT_INTEGER_SIGMOID)
        return (float)(1 / (1 + exp(-(double)value)));
    return params->function == PRT_INTEGER_LEAKY_RELU && value < 0 ? value * params->alpha : value;
}

bool prt_fill_lookup(const prt_call *call, size_t operand, uint8_t *table)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    bool changes = false;

    if (params->table) {
        memcpy(table, params->table, PRT_LOOKUP_SIZE);
        return true;
    }

    const prt_quantization source = prt_operand_quantization(call, operand), result = prt_result_quantization(call);

    for (int32_t value = source.low; value <= source.high; value++) {
        const uint8_t byte = (uint8_t)value;

        table[byte] =
            prt_quantize_byte(apply(params, (float)(value - source.zero_point) * source.scale) / result.scale, &result);
        changes |= table[byte] != byte;
    }
    return changes;
}

void prt_apply_lookup(const uint8_t *table, const uint8_t *source, uint8_t *target, size_t count)
{
    for (size_t index = 0; index < count; index++)
        target[index] = table[source[index]];
}

static prt_status infer_lookup(prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);

    if (!params->table)
        PRT_TRY(prt_check_qlinear(call));
    return prt_describe_qlinear_output(call, &call->inputs[0]->shape);
}

static prt_status run_lookup(prt_call *call)
{
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    uint8_t table[PRT_LOOKUP_SIZE];

    if (!params->table)
        PRT_TRY(prt_check_qlinear_scales(call));
    prt_fill_lookup(call, 0, table);
    prt_apply_lookup(table, call->inputs[0]->data, call->outputs[0]->data, prt_tensor_count(call->inputs[0]));
    return PRT_OK;
}

#define LOOKUP                                                                                            \
    PRT_QLINEAR_FIELDS(PRT_FAMILY_LOOKUP, 1), .parse = prt_parse_qlinear_function, .infer = infer_lookup, \
                                              .run = run_lookup

PRT_OPERATOR(microsoft, QLinearSigmoid, LOOKUP, .subtype = PRT_INTEGER_SIGMOID);
PRT_OPERATOR(microsoft, QLinearLeakyRelu, LOOKUP, .subtype = PRT_INTEGER_LEAKY_RELU);
PRT_OPERATOR(internal, Lookup, LOOKUP, .types = PRT_BYTE_TYPES);
