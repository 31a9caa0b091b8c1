/* Emitting a layer with weights so that it runs on integer kernels wherever the weights have 8 bits. */
#include "loader/tflite/layers/weighted.h"

#include "loader/tflite/int16/int16.h"
#include "loader/tflite/layers/dynamic_range.h"

prt_value_id prt_tfl_real_bias(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *input = op->inputs[layer->input], *weights = op->inputs[layer->weights];
    const prt_tfl_tensor *bias = prt_tfl_operand(op, layer->bias);

    if (bias && op->has_integers)
        return prt_tfl_cast(op, prt_tfl_stored(op, layer->bias), PRT_INT64);
    if (!bias || !prt_type_in(bias->type, PRT_INDEX_TYPES) || !input->is_quantized || !weights->is_quantized)
        return prt_tfl_real(op, layer->bias);

    const prt_value_id integers = prt_tfl_stored(op, layer->bias);
    const prt_value_id scales = prt_tfl_scales(op, weights, input->quantization.scale);
    if (bias->type == PRT_INT32)
        return EMIT_ALONG(op, "DequantizeLinear", 0, integers, scales);
    return EMIT(op, "Mul", prt_tfl_cast(op, integers, PRT_FLOAT32), scales);
}

prt_value_id prt_tfl_multiply_by_weights(prt_tfl_op *op, const prt_tfl_layer *layer, prt_value_id x, prt_value_id bias)
{
    const prt_value_id w = prt_tfl_dequantize(op, op->inputs[layer->weights], layer->w, layer->filter_axis);

    return EMIT(op, layer->describe(op, layer), x, w, bias);
}

prt_value_id prt_tfl_emit_layer(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *input = op->inputs[layer->input];

    if (prt_tfl_is_dynamic(op, layer->input, layer->weights))
        return prt_tfl_emit_dynamic_layer(op, layer);
    if (op->has_integers)
        return prt_tfl_sum_layer(op, layer);

    const prt_value_id x = prt_tfl_dequantize(op, input, layer->x, 0);
    return prt_tfl_multiply_by_weights(op, layer, x, prt_tfl_real_bias(op, layer));
}
