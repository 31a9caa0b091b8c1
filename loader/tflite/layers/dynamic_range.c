/* Layers with quantized weights and float operands. */
#include "loader/tflite/layers/dynamic_range.h"

#include "kernels/ops/quantized/integer_gemm.h"
#include "loader/tflite/layers/weighted.h"

bool prt_tfl_is_dynamic(const prt_tfl_op *op, size_t input, size_t weights)
{
    return op->inputs[input]->type == PRT_FLOAT32 && op->inputs[weights]->is_quantized;
}

/* ---- Rounding ---- */

/* The least element or 0, and the step between 8-bit levels, for each row or image. */
typedef struct range {
    prt_value_id low, step;
} range;

static range find_range(prt_tfl_op *op, prt_value_id x, prt_value_id axes, prt_range_rounding rounding)
{
    const prt_value_id zero = prt_tfl_float(op, 0);
    const prt_value_id low = EMIT(op, "Min", EMIT(op, "ReduceMin", x, axes), zero);
    const prt_value_id high = EMIT(op, "Max", EMIT(op, "ReduceMax", x, axes), zero);
    const prt_value_id step =
        rounding == PRT_ROUNDED_SYMMETRIC
            ? EMIT(op, "Div", EMIT(op, "Max", high, EMIT(op, "Neg", low)), prt_tfl_float(op, INT8_MAX))
            : EMIT(op, "Div", EMIT(op, "Sub", high, low), prt_tfl_float(op, UINT8_MAX));

    return (range){low, EMIT(op, "Max", step, prt_tfl_float(op, FLT_MIN))};
}

static prt_value_id round_along(prt_tfl_op *op, prt_value_id x, prt_value_id axes, prt_range_rounding rounding)
{
    const prt_value_id step = find_range(op, x, axes, rounding).step;

    return EMIT(op, "Mul", EMIT(op, "Round", EMIT(op, "Mul", x, EMIT(op, "Reciprocal", step))), step);
}

prt_value_id prt_tfl_round_rows(prt_tfl_op *op, prt_value_id x, prt_range_rounding rounding)
{
    return rounding == PRT_NOT_ROUNDED ? x : round_along(op, x, prt_tfl_int(op, -1), rounding);
}

/* The axes that share a range. */
static prt_value_id range_axes(prt_tfl_op *op)
{
    static const int64_t image_axes[] = {1, 2, 3, 4};

    PRT_ASSERT(op->image_rank <= 1 + PRT_COUNT(image_axes));
    return op->image_rank > 0 ? prt_emit_ints(&op->lowering, image_axes, op->image_rank - 1) : prt_tfl_int(op, -1);
}

/* ---- On the integer kernels ---- */

static bool has_one_image(const prt_tfl_tensor *input)
{
    return input->shape.rank > 0 && input->shape.dims[0] == 1;
}

bool prt_tfl_needs_padded_images(const prt_tfl_op *op, size_t input)
{
    return !has_one_image(op->inputs[input]);
}

/* Gives the bytes, whose scales and zero points are the next two values. The layers that read a tensor's own rows, as
 * an attention's projections do, share those. */
static prt_value_id quantize_operand(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    prt_tfl_tensor *input = op->inputs[layer->input];
    const bool is_shared = layer->is_matrix && layer->x == input->value;
    prt_value_id results[PRT_QGEMM_B];

    if (is_shared && input->rounded_rows != PRT_NO_VALUE)
        return input->rounded_rows;
    prt_tfl_set_int(op, PRT_BY_ROWS_ATTRIBUTE, layer->is_matrix);
    prt_tfl_emit_node(op, PRT_DOMAIN_onnx, "DynamicQuantizeLinear", PRT_VALUES(layer->x), PRT_COUNT(results), results);
    PRT_ASSERT(!prt_tfl_is_sound(op) || results[PRT_QGEMM_A_ZERO_POINT] == results[0] + PRT_QGEMM_A_ZERO_POINT);
    if (is_shared)
        input->rounded_rows = results[0];
    return results[0];
}

/* The kernels take a range for each row of a matrix, but only one for a convolution. */
static prt_value_id multiply_quantized(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *weights = op->inputs[layer->weights];
    const prt_value_id bytes = quantize_operand(op, layer);
    const prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT] = {[PRT_QGEMM_A] = bytes,
                                                          [PRT_QGEMM_A_SCALE] = bytes + 1,
                                                          [PRT_QGEMM_A_ZERO_POINT] = bytes + 2,
                                                          [PRT_QGEMM_B] = layer->w,
                                                          [PRT_QGEMM_B_SCALE] = prt_tfl_scales(op, weights, 1),
                                                          [PRT_QGEMM_B_ZERO_POINT] = prt_tfl_zero_points(op, weights),
                                                          [PRT_QGEMM_Y_SCALE] = PRT_NO_VALUE,
                                                          [PRT_QGEMM_Y_ZERO_POINT] = PRT_NO_VALUE,
                                                          [PRT_QGEMM_BIAS] = prt_tfl_real_bias(op, layer)};

    layer->describe(op, layer);
    return prt_tfl_emit_node(op, PRT_DOMAIN_internal, layer->is_matrix ? "QuantizedMatMul" : "QuantizedConv",
                             (prt_values){inputs, PRT_COUNT(inputs)}, 1, NULL);
}

/* One number for each filter, in a shape that broadcasts along the channels of the layer's result. */
static prt_value_id along_channels(prt_tfl_op *op, prt_value_id list)
{
    static const int64_t shape[] = {-1, 1, 1, 1};

    return EMIT(op, "Reshape", list, prt_emit_ints(&op->lowering, shape, op->image_rank - 1));
}

/* What an input of ones gives. The file's weights have their filters along `axis`. */
static prt_value_id sum_weights(prt_tfl_op *op, const prt_tfl_tensor *weights, size_t axis)
{
    const prt_shape *shape = &weights->constant->shape;
    const size_t filters = (size_t)shape->dims[axis], inner = prt_shape_product(shape, axis + 1, shape->rank);
    const prt_fb_vector scales = weights->quantization.scales;
    const int8_t *element = weights->constant->data;
    int64_t *totals = prt_tfl_scratch(op, filters, sizeof *totals);
    float *sums = prt_tfl_scratch(op, filters, sizeof *sums);

    if (!totals || !sums)
        return PRT_NO_VALUE;
    for (size_t outer = prt_shape_product(shape, 0, axis); outer > 0; outer--)
        for (size_t filter = 0; filter < filters; filter++)
            for (size_t i = 0; i < inner; i++)
                totals[filter] += *element++;
    for (size_t filter = 0; filter < filters; filter++)
        sums[filter] = (float)totals[filter] * prt_fb_float_at(scales, filter < scales.count ? filter : 0);
    return along_channels(op, prt_tfl_floats(op, sums, filters));
}

/* Each image has a step and a zero point of its own. So the kernels get 1 and 0, and those are applied to the sums. */
static prt_value_id convolve_each_image(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const range own = find_range(op, layer->x, range_axes(op), PRT_ROUNDED_ASYMMETRIC);
    const prt_value_id one = prt_tfl_float(op, 1), no_offset = prt_tfl_scalar(op, PRT_INT8, 0);
    const prt_value_id inverse = EMIT(op, "Reciprocal", own.step);
    const prt_value_id offset =
        EMIT(op, "Sub", EMIT(op, "Round", EMIT(op, "Mul", own.low, inverse)), prt_tfl_float(op, INT8_MIN));
    const prt_value_id levels = EMIT(op, "Sub", EMIT(op, "Mul", layer->x, inverse), offset);
    const prt_value_id bytes = EMIT(op, "QuantizeLinear", levels, one, no_offset);
    const prt_value_id sums =
        prt_tfl_multiply_by_weights(op, layer, EMIT(op, "DequantizeLinear", bytes, one, no_offset), PRT_NO_VALUE);
    const prt_value_id weight_sums = sum_weights(op, op->inputs[layer->weights], layer->stored_filter_axis);
    const prt_value_id result = EMIT(op, "Mul", EMIT(op, "Add", EMIT(op, "Mul", offset, weight_sums), sums), own.step);

    if (!prt_tfl_operand(op, layer->bias))
        return result;
    return EMIT(op, "Add", result, along_channels(op, prt_tfl_real_bias(op, layer)));
}

static bool has_integer_kernel(const prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_tfl_tensor *weights = op->inputs[layer->weights];
    const prt_tensor *constant = weights->constant;
    bool is_symmetric = true;

    for (size_t i = 0; i < weights->quantization.zero_points.count; i++)
        is_symmetric &= prt_fb_int_at(weights->quantization.zero_points, i) == 0;
    return is_symmetric && (layer->is_convolution || layer->is_matrix) && weights->type == PRT_INT8 &&
           weights->quantization.block_size == 0 && constant && !constant->lazy && prt_tensor_count(constant) > 0 &&
           layer->stored_filter_axis < constant->shape.rank;
}

prt_value_id prt_tfl_emit_dynamic_layer(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    if (!has_integer_kernel(op, layer)) {
        const prt_value_id rounded = round_along(op, layer->x, range_axes(op), PRT_ROUNDED_ASYMMETRIC);

        return prt_tfl_multiply_by_weights(op, layer, rounded, prt_tfl_real_bias(op, layer));
    }
    if (layer->is_matrix || has_one_image(op->inputs[layer->input]))
        return multiply_quantized(op, layer);
    return convolve_each_image(op, layer);
}
