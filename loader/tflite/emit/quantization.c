/* Turning a quantized tensor's integers into the numbers that they stand for, and back. */
#include "loader/tflite/emit/operands.h"

/* A scalar for one element, and otherwise a list. */
static prt_value_id emit_entries(prt_tfl_op *op, prt_type type, size_t count, const void *elements)
{
    const prt_shape shape = {.rank = count == 1 ? 0 : 1, .dims = {(int64_t)count}};

    return elements ? prt_emit_constant(&op->lowering, type, &shape, elements) : PRT_NO_VALUE;
}

prt_value_id prt_tfl_scales(prt_tfl_op *op, const prt_tfl_tensor *tensor, float factor)
{
    const prt_fb_vector given = tensor->quantization.scales;
    float *scales = prt_tfl_scratch(op, given.count, sizeof *scales);

    for (size_t i = 0; scales && i < given.count; i++)
        scales[i] = prt_fb_float_at(given, i) * factor;
    return emit_entries(op, PRT_FLOAT32, given.count, scales);
}

prt_value_id prt_tfl_zero_points(prt_tfl_op *op, const prt_tfl_tensor *tensor)
{
    const prt_tfl_quantization *given = &tensor->quantization;
    const size_t count = given->scales.count;
    void *zero_points = prt_tfl_scratch(op, count, prt_type_size(tensor->type));

    for (size_t i = 0; zero_points && i < count; i++) {
        const int64_t value = given->zero_points.count > 1 ? prt_fb_int_at(given->zero_points, i) : given->zero_point;

        prt_store_integer(zero_points, tensor->type, i, value);
        if (prt_load_integer(zero_points, tensor->type, i) != value)
            return prt_tfl_fail(op, PRT_INVALID_MODEL, "the zero point of \"%.200s\" is %lld, which is no %s",
                                tensor->name, (long long)value, prt_type_name(tensor->type));
    }
    return emit_entries(op, tensor->type, count, zero_points);
}

static prt_value_id dequantize_blocks(prt_tfl_op *op, const prt_tfl_tensor *tensor, prt_value_id x)
{
    prt_tfl_tensor *scales = NULL;

    if (!prt_tfl_is_sound(op) ||
        !prt_tfl_note(op, prt_tfl_find_tensor(op->subgraph, tensor->quantization.block_scales, &scales)))
        return PRT_NO_VALUE;

    const prt_value_id rows =
        EMIT(op, "Reshape", prt_tfl_stored_tensor(op, scales), INTS(op, tensor->shape.dims[0], -1));
    const prt_value_id floats = prt_tfl_cast(op, rows, PRT_FLOAT32);

    prt_tfl_set_int(op, "block_size", tensor->quantization.block_size);
    return EMIT_ALONG(op, "DequantizeLinear", 1, x, floats);
}

static prt_value_id convert(prt_tfl_op *op, const char *type, const prt_tfl_tensor *tensor, prt_value_id x,
                            int64_t axis)
{
    const prt_value_id scales = prt_tfl_scales(op, tensor, 1), zero_points = prt_tfl_zero_points(op, tensor);

    prt_tfl_set_int(op, "axis", axis);
    return EMIT(op, type, x, scales, zero_points);
}

static prt_value_id widen(prt_tfl_op *op, const prt_tfl_tensor *tensor, prt_value_id x)
{
    x = prt_tfl_cast(op, x, PRT_INT64);
    if (tensor->quantization.zero_point == 0)
        return x;
    return EMIT(op, "Sub", x, prt_tfl_cast(op, prt_tfl_zero_points(op, tensor), PRT_INT64));
}

prt_value_id prt_tfl_dequantize(prt_tfl_op *op, const prt_tfl_tensor *tensor, prt_value_id x, int64_t axis)
{
    if (!tensor->is_quantized)
        return x;
    if (op->has_integers)
        return widen(op, tensor, x);
    if (tensor->quantization.block_size > 0)
        return dequantize_blocks(op, tensor, x);
    return convert(op, "DequantizeLinear", tensor, x, axis);
}

prt_value_id prt_tfl_quantize(prt_tfl_op *op, const prt_tfl_tensor *tensor, prt_value_id x)
{
    if (!tensor->is_quantized)
        return x;
    if (tensor->quantization.block_size > 0)
        return prt_tfl_fail(op, PRT_UNSUPPORTED, "only constants can be quantized in blocks");
    return convert(op, "QuantizeLinear", tensor, x, prt_tfl_axis(op, tensor->quantization.axis));
}

/* The addend is far above float32's errors at 8 bits, and moves only one result in 4,096 that is no tie. */
prt_value_id prt_tfl_round_ties_up(prt_tfl_op *op, prt_value_id x)
{
    const prt_tfl_tensor *result = op->outputs[0];

    return result->is_quantized ? EMIT(op, "Add", x, prt_tfl_float(op, result->quantization.scale / 4096)) : x;
}
