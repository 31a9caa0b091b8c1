/* Reductions, and the other operators that work along an axis. */
#include "loader/tflite/ops/operators.h"

enum { IMAGE_RANK = 4, SPATIAL_AXES = 1 << 1 | 1 << 2, MAX_LISTED_AXES = 4 * PRT_MAX_RANK };

/* A bit for each axis, since the file may name one twice. False if that cannot be told yet. */
static bool read_axes(prt_tfl_op *op, unsigned *axes)
{
    const prt_tfl_tensor *input = op->inputs[0];
    int64_t listed[MAX_LISTED_AXES];

    if (!prt_tfl_has_constant_ints(op, 1, MAX_LISTED_AXES) || (!input->has_rank && input->image_rank == 0))
        return false;

    const int64_t rank = (int64_t)prt_tfl_rank(op, 0);
    *axes = 0;
    for (size_t i = prt_tfl_constant_ints(op, 1, "axes", listed, MAX_LISTED_AXES); i-- > 0;) {
        if (listed[i] < -rank || listed[i] >= rank)
            return false;
        *axes |= 1U << (listed[i] < 0 ? listed[i] + rank : listed[i]);
    }
    return true;
}

static prt_value_id list_axes(prt_tfl_op *op, unsigned axes)
{
    int64_t listed[PRT_MAX_RANK];
    size_t count = 0;

    for (int64_t axis = 0; axis < PRT_MAX_RANK; axis++)
        if (axes >> axis & 1)
            listed[count++] = prt_tfl_axis(op, axis);
    return prt_emit_ints(&op->lowering, listed, count);
}

/* The mean of each plane is a pool, which has integer kernels and fuses with a squeeze-and-excitation. */
static prt_value_id average_planes(prt_tfl_op *op, bool keeps_axes)
{
    op->image_rank = IMAGE_RANK;

    const prt_value_id means = EMIT(op, "GlobalAveragePool", prt_tfl_input(op, 0));
    if (keeps_axes)
        return means;

    const prt_value_id stored = prt_tfl_quantize(op, op->outputs[0], means);
    op->image_rank = 0;
    prt_tfl_set_stored_result(op, 0, EMIT(op, "Flatten", stored));
    return PRT_NO_VALUE;
}

prt_value_id prt_tfl_reduction(prt_tfl_op *op)
{
    const bool keeps_axes = prt_fb_byte(op->options, 0);
    unsigned axes;
    const bool has_axes = read_axes(op, &axes);

    if (keeps_axes && has_axes)
        op->image_rank = op->inputs[0]->image_rank;

    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id listed = has_axes ? list_axes(op, axes) : prt_tfl_list(op, prt_tfl_stored(op, 1));

    prt_tfl_set_int(op, "keepdims", keeps_axes);
    prt_tfl_set_int(op, "noop_with_empty_axes", 1);
    return EMIT(op, op->kind->counterpart, x, listed);
}

prt_value_id prt_tfl_mean(prt_tfl_op *op)
{
    unsigned axes;

    if (read_axes(op, &axes) && axes == SPATIAL_AXES && prt_tfl_rank(op, 0) == IMAGE_RANK &&
        prt_type_is_float(prt_tfl_real_type(op->inputs[0])))
        return average_planes(op, prt_fb_byte(op->options, 0));
    return prt_tfl_reduction(op);
}

prt_value_id prt_tfl_arg_reduction(prt_tfl_op *op)
{
    prt_value_id x = prt_tfl_input(op, 0);
    int64_t axis = 0;

    if (op->inputs[0]->type == PRT_BOOL)
        x = prt_tfl_cast(op, x, PRT_UINT8);
    prt_tfl_constant_ints(op, 1, "axis", &axis, 1);
    prt_tfl_set_int(op, "keepdims", 0);
    return prt_tfl_cast(op, EMIT_ALONG(op, op->kind->counterpart, axis, x), op->outputs[0]->type);
}

prt_value_id prt_tfl_top_k(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);
    prt_value_id indices;

    prt_tfl_set_result(op, 0, prt_tfl_top(op, x, prt_tfl_list(op, prt_tfl_stored(op, 1)), &indices));
    if (op->output_count > 1)
        prt_tfl_set_result(op, 1, prt_tfl_cast(op, indices, op->outputs[1]->type));
    return PRT_NO_VALUE;
}

prt_value_id prt_tfl_cumsum(prt_tfl_op *op)
{
    enum { IS_EXCLUSIVE, IS_REVERSED };
    const prt_value_id x = prt_tfl_input(op, 0), axis = prt_tfl_stored(op, 1);

    prt_tfl_set_int(op, "exclusive", prt_fb_byte(op->options, IS_EXCLUSIVE) != 0);
    prt_tfl_set_int(op, "reverse", prt_fb_byte(op->options, IS_REVERSED) != 0);
    return EMIT(op, "CumSum", x, axis);
}

/* The factor goes into a quantized input's scale, so that the integer kernel still applies. */
prt_value_id prt_tfl_softmax(prt_tfl_op *op)
{
    const prt_tfl_tensor *input = op->inputs[0];
    const float beta = prt_fb_float(op->options, 0);
    prt_value_id x = prt_tfl_stored(op, 0);

    if (input->is_quantized)
        x = EMIT(op, "DequantizeLinear", x, prt_tfl_scales(op, input, beta), prt_tfl_zero_points(op, input));
    else if (beta != 1)
        x = EMIT(op, "Mul", x, prt_tfl_scalar(op, input->type, beta));
    return EMIT(op, "Softmax", x);
}

prt_value_id prt_tfl_l2_normalization(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id least = prt_tfl_scalar(op, prt_tfl_real_type(op->inputs[0]), 1e-6);

    return prt_tfl_activate(op, 0, EMIT(op, "Div", x, EMIT(op, "Max", prt_tfl_reduce(op, "ReduceL2", x, -1), least)));
}

/* The values keep the order in which they first occur. */
prt_value_id prt_tfl_unique(prt_tfl_op *op)
{
    enum { VALUES, INVERSE = 2, OUTPUTS };
    const prt_value_id x = prt_tfl_input(op, 0);
    prt_value_id results[OUTPUTS];

    prt_tfl_set_int(op, "sorted", 0);
    prt_tfl_set_result(op, 0, prt_tfl_emit_node(op, PRT_DOMAIN_onnx, "Unique", PRT_VALUES(x), OUTPUTS, results));
    if (op->output_count > 1)
        prt_tfl_set_result(op, 1, prt_tfl_cast(op, results[INVERSE], op->outputs[1]->type));
    return PRT_NO_VALUE;
}
