/* DynamicQuantizeLinear: quantizes to uint8 with a scale and zero point that fit the data's range. */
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

static prt_status infer_dynamic_quantize(prt_call *call)
{
    PRT_TRY(prt_set_output(call, 0, PRT_UINT8, &call->inputs[0]->shape));
    PRT_TRY(prt_set_output(call, SCALE, PRT_FLOAT32, &(prt_shape){0}));
    return prt_set_output(call, ZERO_POINT, PRT_UINT8, &(prt_shape){0});
}

static prt_status run_dynamic_quantize(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    const prt_quantization chosen =
        prt_quantize_dynamically(input->data, prt_tensor_count(input), call->outputs[0]->data);

    if (prt_output(call, SCALE))
        prt_set_double(call->outputs[SCALE], 0, chosen.scale);
    if (prt_output(call, ZERO_POINT))
        prt_set_integer(call->outputs[ZERO_POINT], 0, chosen.zero_point);
    return PRT_OK;
}

PRT_OPERATOR(onnx, DynamicQuantizeLinear, .since = 11, .family = PRT_FAMILY_DYNAMIC_QUANTIZE,
             .flags = PRT_DISCONTINUOUS, .types = PRT_TYPE(PRT_FLOAT32), .min_inputs = 1, .max_inputs = 1,
             .max_outputs = 3, .infer = infer_dynamic_quantize, .run = run_dynamic_quantize);
