/* Emitting a layer with weights so that it runs on integer kernels wherever the weights have 8 bits. */
#include "loader/tflite/ops/weighted.h"

#include "loader/tflite/ops/dynamic_range.h"

prt_value_id prt_tfl_real_bias(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *input = op->inputs[layer->input], *weights = op->inputs[layer->weights];
    const prt_tfl_tensor *bias = prt_tfl_operand(op, layer->bias);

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

/* A 16-bit integer is 256 times its signed high byte, plus its unsigned low byte. So two 8-bit products give its
 * exact sums, and share their weights. */
static prt_value_id multiply_bytes_apart(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const float scale = op->inputs[layer->input]->quantization.scale;
    const prt_value_id signed_zero = prt_tfl_scalar(op, PRT_INT8, 0), unsigned_zero = prt_tfl_scalar(op, PRT_UINT8, 0);

    /* Less half of the low byte's range, rounding to the nearest is rounding down. */
    const prt_value_id centred = EMIT(op, "Sub", prt_tfl_cast(op, layer->x, PRT_FLOAT32), prt_tfl_float(op, 127.5F));
    const prt_value_id high = EMIT(op, "QuantizeLinear", centred, prt_tfl_float(op, 256), signed_zero);
    const prt_value_id low = prt_tfl_cast(op, layer->x, PRT_UINT8);
    const prt_value_id real_high = EMIT(op, "DequantizeLinear", high, prt_tfl_float(op, 256 * scale), signed_zero);
    const prt_value_id real_low = EMIT(op, "DequantizeLinear", low, prt_tfl_float(op, scale), unsigned_zero);
    const prt_value_id high_sums = prt_tfl_multiply_by_weights(op, layer, real_high, PRT_NO_VALUE);

    return EMIT(op, "Add", high_sums, prt_tfl_multiply_by_weights(op, layer, real_low, prt_tfl_real_bias(op, layer)));
}

static bool has_symmetric_byte_weights(const prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *weights = op->inputs[layer->weights];
    const prt_tfl_quantization *quantization = &weights->quantization;
    bool is_symmetric = true;

    for (size_t i = 0; i < quantization->zero_points.count; i++)
        is_symmetric &= prt_fb_int_at(quantization->zero_points, i) == 0;
    return is_symmetric && weights->is_quantized && weights->type == PRT_INT8 && quantization->block_size == 0 &&
           weights->constant && (layer->is_convolution || layer->is_matrix);
}

prt_value_id prt_tfl_emit_layer(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *input = op->inputs[layer->input];

    if (prt_tfl_is_dynamic(op, layer->input, layer->weights))
        return prt_tfl_emit_dynamic_layer(op, layer);
    if (has_symmetric_byte_weights(op, layer)) {
        if (input->is_quantized && input->type == PRT_INT16 && input->quantization.zero_point == 0)
            return multiply_bytes_apart(op, layer);
    }

    const prt_value_id x = prt_tfl_dequantize(op, input, layer->x, 0);
    return prt_tfl_multiply_by_weights(op, layer, x, prt_tfl_real_bias(op, layer));
}
