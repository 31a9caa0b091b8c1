/* Elementwise arithmetic and reductions. */
#include "loader/tflite/int16/forms.h"
#include "loader/tflite/ops/operators.h"

static double scale_ratio(const prt_tfl_op *op)
{
    return (double)prt_tfl_input_scale(op, 0) / prt_tfl_result_scale(op);
}

/* Both operands are brought to a finer scale that they share. */
prt_value_id prt_tfl_int16_add(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    enum { HEADROOM = 1 << 15 };
    const double shared_scale = 2.0 * PRT_MAX(prt_tfl_input_scale(op, 0), prt_tfl_input_scale(op, 1));
    prt_value_id terms[2];

    for (size_t i = 0; i < 2; i++) {
        const double factor = prt_tfl_input_scale(op, i) / shared_scale;

        /* The larger scale is halved, which needs no rounding. */
        terms[i] = APPLY(op, "Mul", prt_tfl_input(op, i), factor == 0.5 ? HEADROOM / 2 : HEADROOM);
        if (factor != 0.5)
            terms[i] = prt_tfl_rescale(op, terms[i], factor);
    }

    const prt_value_id sum = prt_tfl_activate(op, 0, EMIT(op, which == TFL_ADD ? "Add" : "Sub", terms[0], terms[1]));
    return prt_tfl_rescale(op, sum, shared_scale / HEADROOM / prt_tfl_result_scale(op));
}

prt_value_id prt_tfl_int16_multiply(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    (void)which;
    return prt_tfl_rescale(op, prt_tfl_arithmetic(op), prt_tfl_input_scale(op, 1) * scale_ratio(op));
}

prt_value_id prt_tfl_int16_rescale(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    const prt_value_id x = prt_tfl_input(op, 0);

    if (which == TFL_RELU || which == TFL_RELU6)
        op->activation = which == TFL_RELU ? PRT_TFL_RELU : PRT_TFL_RELU6;
    return prt_tfl_rescale(op, which == TFL_ABS ? EMIT(op, "Abs", x) : x, scale_ratio(op));
}

/* Ties are rounded away from zero, which a Cast to half steps leaves room for. */
prt_value_id prt_tfl_int16_quantize(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    if (op->inputs[0]->is_quantized)
        return prt_tfl_int16_rescale(op, which);

    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id halves = EMIT(op, "Div", x, prt_tfl_float(op, prt_tfl_result_scale(op) / 2));
    const prt_value_id whole = prt_tfl_cast(op, prt_tfl_cast(op, halves, PRT_INT32), PRT_INT64);
    return prt_tfl_shift_away(op, whole, prt_tfl_integer(op, 1));
}

prt_value_id prt_tfl_int16_leak(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    const float slope = which == TFL_PRELU ? prt_tfl_input_scale(op, 1) : prt_fb_float(op->options, 0);
    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id positive = prt_tfl_rescale(op, APPLY(op, "Max", x, 0), scale_ratio(op));
    prt_value_id negative = APPLY(op, "Min", x, 0);

    if (which == TFL_PRELU)
        negative = EMIT(op, "Mul", negative, prt_tfl_input(op, 1));
    return EMIT(op, "Add", positive, prt_tfl_rescale(op, negative, slope * scale_ratio(op)));
}

/* A mean divides the multiplier by the count, after it has shifted it left as far as that leaves room for. */
static prt_value_id rescale_to_mean(prt_tfl_op *op, prt_value_id sums, double factor)
{
    const prt_tfl_multiplier given = prt_tfl_long_multiplier(factor);
    const prt_value_id total = EMIT(op, "Size", prt_tfl_arranged(op, 0));
    const prt_value_id count = EMIT(op, "Div", total, EMIT(op, "Size", sums));
    const prt_value_id room = prt_tfl_squeeze(op, prt_tfl_floor_log2(op, prt_tfl_unsqueeze(op, count, 0)), 0);
    const prt_value_id gain = APPLY(op, "Min", room, PRT_TFL_LONG_BITS + given.exponent);
    const prt_value_id fraction =
        EMIT(op, "Div", prt_tfl_shift_left(op, prt_tfl_integer(op, given.fraction), gain), count);

    return prt_tfl_rescale_by(op, sums, fraction, APPLY(op, "Sub", gain, given.exponent));
}

prt_value_id prt_tfl_int16_reduce(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    const double factor = scale_ratio(op);

    op->kind = prt_tfl_find_builtin(TFL_SUM);

    const prt_value_id sums = prt_tfl_reduction(op);
    return which == TFL_MEAN ? rescale_to_mean(op, sums, factor) : prt_tfl_rescale(op, sums, factor);
}

/* LiteRT takes this one in float, and rounds it down. */
prt_value_id prt_tfl_int16_sqrt(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    const prt_value_id x = prt_tfl_cast(op, prt_tfl_input(op, 0), PRT_FLOAT32);
    const prt_value_id root = EMIT(op, "Sqrt", EMIT(op, "Mul", x, prt_tfl_float(op, prt_tfl_input_scale(op, 0))));

    (void)which;
    return prt_tfl_cast(op, EMIT(op, "Div", root, prt_tfl_float(op, prt_tfl_result_scale(op))), PRT_INT64);
}
