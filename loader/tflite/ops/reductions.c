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

static prt_value_id reduce(prt_tfl_op *op, const char *type, prt_value_id x, prt_value_id axes)
{
    prt_tfl_set_int(op, "keepdims", prt_fb_byte(op->options, 0) != 0);
    prt_tfl_set_int(op, "noop_with_empty_axes", 1);
    return EMIT(op, type, x, axes);
}

/* Also chooses the operator's layout, so it comes before the input is read. */
static prt_value_id reduced_axes(prt_tfl_op *op)
{
    unsigned axes;

    if (!read_axes(op, &axes))
        return prt_tfl_list(op, prt_tfl_stored(op, 1));
    if (prt_fb_byte(op->options, 0))
        op->image_rank = op->inputs[0]->image_rank;
    return list_axes(op, axes);
}

prt_value_id prt_tfl_reduction(prt_tfl_op *op)
{
    const prt_value_id axes = reduced_axes(op);

    return reduce(op, op->kind->counterpart, prt_tfl_input(op, 0), axes);
}

/* The sum in 64 bits, divided towards zero. A device's own mean needs floats. */
static prt_value_id average_integers(prt_tfl_op *op)
{
    const prt_value_id axes = reduced_axes(op), x = prt_tfl_cast(op, prt_tfl_input(op, 0), PRT_INT64);
    const prt_value_id sums = reduce(op, "ReduceSum", x, axes), one = prt_tfl_scalar(op, PRT_INT64, 1);
    const prt_value_id results = EMIT(op, "Max", EMIT(op, "Size", sums), one);
    const prt_value_id terms = EMIT(op, "Max", EMIT(op, "Div", EMIT(op, "Size", x), results), one);

    return prt_tfl_cast(op, EMIT(op, "Div", sums, terms), op->inputs[0]->type);
}

prt_value_id prt_tfl_mean(prt_tfl_op *op)
{
    unsigned axes;

    if (!prt_type_is_float(prt_tfl_real_type(op->inputs[0])))
        return average_integers(op);
    if (read_axes(op, &axes) && axes == SPATIAL_AXES && prt_tfl_rank(op, 0) == IMAGE_RANK)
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

/* For each element of a list, the position of the first that equals it. A stable sort puts that one at the head of its
 * run. */
static prt_value_id first_occurrences(prt_tfl_op *op, prt_value_id x, prt_value_id positions)
{
    const prt_value_id zero = prt_tfl_scalar(op, PRT_INT64, 0), one = prt_tfl_scalar(op, PRT_INT64, 1);
    prt_value_id order;
    const prt_value_id sorted = prt_tfl_top(op, x, prt_tfl_length(op, x, 0), &order);
    const prt_value_id previous = EMIT(op, "Gather", sorted, EMIT(op, "Sub", positions, one));
    const prt_value_id differs = EMIT(op, "Not", EMIT(op, "Equal", sorted, previous));
    const prt_value_id is_head = EMIT(op, "Or", differs, EMIT(op, "Equal", positions, zero));
    const prt_value_id runs = EMIT(op, "Sub", EMIT(op, "CumSum", prt_tfl_cast(op, is_head, PRT_INT64), zero), one);
    const prt_value_id heads = EMIT(op, "Gather", EMIT(op, "Compress", order, is_head), runs);

    return EMIT(op, "ScatterElements", positions, order, heads);
}

/* The values keep the order in which they first occur. ONNX's Unique has no kernel on a device, and these nodes do. */
prt_value_id prt_tfl_unique(prt_tfl_op *op)
{
    const prt_value_id x = prt_tfl_input(op, 0), positions = prt_tfl_count_to(op, prt_tfl_length(op, x, 0));
    const prt_value_id firsts = first_occurrences(op, x, positions), is_first = EMIT(op, "Equal", firsts, positions);

    prt_tfl_set_result(op, 0, EMIT(op, "Compress", x, is_first));
    if (op->output_count > 1) {
        const prt_value_id ones = prt_tfl_cast(op, is_first, op->outputs[1]->type);
        const prt_value_id axis = prt_tfl_scalar(op, PRT_INT64, 0);

        prt_tfl_set_int(op, "exclusive", 1);

        const prt_value_id earlier_values = EMIT(op, "CumSum", ones, axis);
        prt_tfl_set_result(op, 1, EMIT(op, "Gather", earlier_values, firsts));
    }
    return PRT_NO_VALUE;
}
