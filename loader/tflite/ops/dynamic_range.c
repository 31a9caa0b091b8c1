/* Layers with quantized weights and float operands, which are quantized in each run by their own range. */
#include <float.h>

#include "kernels/ops/quantized/integer_gemm.h"
#include "loader/tflite/ops/weighted.h"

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
    const prt_value_id sums =
        prt_tfl_multiply_by_weights(op, layer, EMIT(op, "DequantizeLinear", bytes, one, no_offset), PRT_NO_VALUE);
    const prt_value_id offset_sums = EMIT(op, "MatMul", offset, sum_rows(op, op->inputs[layer->weights]));
    const prt_value_id result = EMIT(op, "Mul", EMIT(op, "Add", offset_sums, sums), scale);

    return prt_tfl_operand(op, layer->bias) ? EMIT(op, "Add", result, prt_tfl_real_bias(op, layer)) : result;
}

bool prt_tfl_has_dynamic_range(const prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *weights = op->inputs[layer->weights];

    return op->inputs[layer->input]->type == PRT_FLOAT32 && weights->is_quantized && weights->type == PRT_INT8 &&
           weights->quantization.block_size == 0 && weights->constant && !weights->constant->lazy &&
           prt_tensor_count(weights->constant) > 0 && (layer->is_convolution || layer->is_matrix);
}

prt_value_id prt_tfl_emit_dynamic_layer(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    return layer->is_convolution ? convolve_dynamically(op, layer) : multiply_rows_dynamically(op, layer);
}
