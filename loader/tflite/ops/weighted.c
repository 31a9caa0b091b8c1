/* Emitting a layer with weights so that it runs on integer kernels wherever the weights have 8 bits. */
#include "loader/tflite/ops/weighted.h"

#include <float.h>

#include "kernels/ops/quantized/integer_gemm.h"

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

static prt_value_id multiply(prt_tfl_op *op, const prt_tfl_layer *layer, prt_value_id x, prt_value_id bias)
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
    const prt_value_id high_sums = multiply(op, layer, real_high, PRT_NO_VALUE);

    return EMIT(op, "Add", high_sums, multiply(op, layer, real_low, prt_tfl_real_bias(op, layer)));
}

/* LiteRT chooses a scale and a zero point for each image. This chooses them for the whole batch. */
static prt_value_id convolve_dynamically(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *weights = op->inputs[layer->weights];
    prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT] = {[PRT_QGEMM_B] = layer->w,
                                                    [PRT_QGEMM_B_SCALE] = prt_tfl_scales(op, weights, 1),
                                                    [PRT_QGEMM_B_ZERO_POINT] = prt_tfl_zero_points(op, weights),
                                                    [PRT_QGEMM_Y_SCALE] = PRT_NO_VALUE,
                                                    [PRT_QGEMM_Y_ZERO_POINT] = PRT_NO_VALUE,
                                                    [PRT_QGEMM_BIAS] = prt_tfl_real_bias(op, layer)};

    prt_tfl_emit_node(op, PRT_DOMAIN_onnx, "DynamicQuantizeLinear", PRT_VALUES(layer->x), 3, &inputs[PRT_QGEMM_A]);
    layer->describe(op, layer);
    return prt_tfl_emit_node(op, PRT_DOMAIN_internal, "QuantizedConv", (prt_values){inputs, PRT_COUNT(inputs)}, 1,
                             NULL);
}

/* What a row of ones gives, as [1, outputs]. */
static prt_value_id sum_rows(prt_tfl_op *op, const prt_tfl_tensor *weights)
{
    const size_t rows = (size_t)weights->shape.dims[0], columns = (size_t)weights->shape.dims[1];
    const prt_fb_vector scales = weights->quantization.scales;
    const int8_t *elements = weights->constant->data;
    float *sums = prt_tfl_scratch(op, rows, sizeof *sums);

    for (size_t row = 0; sums && row < rows; row++) {
        int64_t sum = 0;

        for (size_t column = 0; column < columns; column++)
            sum += elements[row * columns + column];
        sums[row] = (float)sum * prt_fb_float_at(scales, row < scales.count ? row : 0);
    }
    return sums ? prt_emit_constant(&op->lowering, PRT_FLOAT32, &(prt_shape){2, {1, (int64_t)rows}}, sums)
                : PRT_NO_VALUE;
}

/* As LiteRT does, this spreads each row's range, with 0 in it, over all of int8. The integer kernels take one scale and
 * one zero point, so they get 1 and 0, and each row's own are applied to the sums. */
static prt_value_id multiply_rows_dynamically(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_value_id zero = prt_tfl_float(op, 0), one = prt_tfl_float(op, 1);
    const prt_value_id no_offset = prt_tfl_scalar(op, PRT_INT8, 0);
    const prt_value_id low = EMIT(op, "Min", prt_tfl_reduce(op, "ReduceMin", layer->x, -1), zero);
    const prt_value_id high = EMIT(op, "Max", prt_tfl_reduce(op, "ReduceMax", layer->x, -1), zero);
    const prt_value_id step = EMIT(op, "Div", EMIT(op, "Sub", high, low), prt_tfl_float(op, 255));
    const prt_value_id scale = EMIT(op, "Max", step, prt_tfl_float(op, FLT_MIN));
    const prt_value_id offset = EMIT(op, "Add", EMIT(op, "Round", EMIT(op, "Div", low, scale)), prt_tfl_float(op, 128));
    const prt_value_id scaled = EMIT(op, "Sub", EMIT(op, "Mul", layer->x, EMIT(op, "Reciprocal", scale)), offset);
    const prt_value_id bytes = EMIT(op, "QuantizeLinear", scaled, one, no_offset);
    const prt_value_id sums = multiply(op, layer, EMIT(op, "DequantizeLinear", bytes, one, no_offset), PRT_NO_VALUE);
    const prt_value_id offset_sums = EMIT(op, "MatMul", offset, sum_rows(op, op->inputs[layer->weights]));
    const prt_value_id result = EMIT(op, "Mul", EMIT(op, "Add", offset_sums, sums), scale);

    return prt_tfl_operand(op, layer->bias) ? EMIT(op, "Add", result, prt_tfl_real_bias(op, layer)) : result;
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
    const prt_tfl_tensor *input = op->inputs[layer->input], *weights = op->inputs[layer->weights];

    if (has_symmetric_byte_weights(op, layer)) {
        if (input->is_quantized && input->type == PRT_INT16 && input->quantization.zero_point == 0)
            return multiply_bytes_apart(op, layer);
        if (input->type == PRT_FLOAT32 && layer->is_convolution)
            return convolve_dynamically(op, layer);
        if (input->type == PRT_FLOAT32 && !weights->constant->lazy && prt_tensor_count(weights->constant) > 0)
            return multiply_rows_dynamically(op, layer);
    }

    const prt_value_id x = prt_tfl_dequantize(op, input, layer->x, 0);
    return multiply(op, layer, x, prt_tfl_real_bias(op, layer));
}
