/* DynamicQuantizeLinear: quantizes to uint8 with a scale and zero point that fit the data's range. */
#include "kernels/ops/common/expect.h"
#include "kernels/ops/quantized/quantize.h"

/* The outputs after the quantized values. */
enum { SCALE = 1, ZERO_POINT };

prt_quantization prt_quantize_dynamically(const float *values, size_t count, uint8_t *quantized)
{
    float min_value = 0, max_value = 0;

    for (size_t index = 0; index < count; index++) {
        min_value = PRT_MIN(values[index], min_value);
        max_value = PRT_MAX(values[index], max_value);
    }

    const prt_quantization chosen = prt_dynamic_quantization(min_value, max_value);

    for (size_t index = 0; index < count; index++)
        quantized[index] =
            (uint8_t)prt_quantize_quotient(values[index] / chosen.scale, chosen.zero_point, 0, UINT8_MAX);
    return chosen;
}

static prt_status parse_dynamic_quantize(prt_parse *parse)
{
    *(bool *)parse->params = prt_attribute_flag(parse, PRT_BY_ROWS_ATTRIBUTE, false);
    return PRT_OK;
}

static prt_status infer_dynamic_quantize(prt_call *call)
{
    prt_shape ranges = {0};

    if (prt_quantizes_by_rows(call->node)) {
        PRT_TRY(prt_expect_rank(call, 0, "the input", 1, PRT_MAX_RANK));
        ranges = call->inputs[0]->shape;
        ranges.dims[ranges.rank - 1] = 1;
    }
    PRT_TRY(prt_set_output(call, 0, PRT_UINT8, &call->inputs[0]->shape));
    PRT_TRY(prt_set_output(call, SCALE, PRT_FLOAT32, &ranges));
    return prt_set_output(call, ZERO_POINT, PRT_UINT8, &ranges);
}

size_t prt_dynamic_range_count(const prt_call *call)
{
    const prt_shape *shape = &call->inputs[0]->shape;

    return prt_quantizes_by_rows(call->node) ? prt_shape_product(shape, 0, shape->rank - 1) : 1;
}

void prt_store_dynamic_range(const prt_call *call, size_t index, prt_quantization chosen)
{
    if (prt_output(call, SCALE))
        ((float *)call->outputs[SCALE]->data)[index] = chosen.scale;
    if (prt_output(call, ZERO_POINT))
        ((uint8_t *)call->outputs[ZERO_POINT]->data)[index] = (uint8_t)chosen.zero_point;
}

static prt_status run_dynamic_quantize(prt_call *call)
{
    const float *input = call->inputs[0]->data;
    uint8_t *output = call->outputs[0]->data;

    for (size_t index = 0, count = prt_dynamic_range_count(call); index < count; index++) {
        const size_t length = prt_tensor_count(call->inputs[0]) / count, first = index * length;

        prt_store_dynamic_range(call, index, prt_quantize_dynamically(input + first, length, output + first));
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, DynamicQuantizeLinear, .since = 11, .family = PRT_FAMILY_DYNAMIC_QUANTIZE,
             .flags = PRT_DISCONTINUOUS, .types = PRT_TYPE(PRT_FLOAT32), .min_inputs = 1, .max_inputs = 1,
             .max_outputs = 3, .params_size = sizeof(bool), .parse = parse_dynamic_quantize,
             .infer = infer_dynamic_quantize, .run = run_dynamic_quantize);
