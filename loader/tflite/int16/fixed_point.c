/* Multipliers, rounding shifts and interpolation. */
#include "loader/tflite/int16/fixed_point.h"

#include <math.h>

prt_tfl_multiplier prt_tfl_long_multiplier(double real)
{
    const double limit = 0x1p29;
    prt_tfl_multiplier result;

    result.fraction = (int64_t)round(frexp(fmax(fmin(real, limit), -limit), &result.exponent) * 0x1p31);
    if (result.fraction > INT32_MAX) {
        result.fraction /= 2;
        result.exponent++;
    }
    return result.exponent < -PRT_TFL_LONG_BITS ? (prt_tfl_multiplier){0} : result;
}

prt_value_id prt_tfl_integer(prt_tfl_op *op, int64_t value)
{
    return prt_tfl_scalar(op, PRT_INT64, (double)value);
}

prt_value_id prt_tfl_apply(prt_tfl_op *op, const char *type, prt_value_id x, int64_t y)
{
    return EMIT(op, type, x, prt_tfl_integer(op, y));
}

prt_value_id prt_tfl_clamp(prt_tfl_op *op, prt_value_id x, int64_t low, int64_t high)
{
    const prt_value_id least = prt_tfl_integer(op, low);

    return EMIT(op, "Clip", x, least, prt_tfl_integer(op, high));
}

prt_value_id prt_tfl_shift_left(prt_tfl_op *op, prt_value_id x, prt_value_id bits)
{
    prt_tfl_set_string(op, "direction", "LEFT");
    return EMIT(op, "BitShift", x, bits);
}

prt_value_id prt_tfl_join_bytes(prt_tfl_op *op, prt_value_id high, prt_value_id low)
{
    return EMIT(op, "Add", prt_tfl_shift_left(op, high, prt_tfl_integer(op, 8)), low);
}

prt_value_id prt_tfl_shift_down(prt_tfl_op *op, prt_value_id x, prt_value_id bits)
{
    prt_tfl_set_string(op, "direction", "RIGHT");
    return EMIT(op, "BitShift", x, bits);
}

prt_value_id prt_tfl_shift_to_nearest(prt_tfl_op *op, prt_value_id x, prt_value_id bits)
{
    const prt_value_id half = APPLY(op, "Div", prt_tfl_shift_left(op, prt_tfl_integer(op, 1), bits), 2);

    return prt_tfl_shift_down(op, EMIT(op, "Add", x, half), bits);
}

prt_value_id prt_tfl_shift_away(prt_tfl_op *op, prt_value_id x, prt_value_id bits)
{
    return prt_tfl_shift_to_nearest(op, EMIT(op, "Add", x, prt_tfl_clamp(op, x, -1, 0)), bits);
}

prt_value_id prt_tfl_rescale_by(prt_tfl_op *op, prt_value_id x, prt_value_id fraction, prt_value_id shift)
{
    const prt_value_id first_bits = APPLY(op, "Add", APPLY(op, "Min", shift, 0), PRT_TFL_LONG_BITS);
    const prt_value_id high = prt_tfl_shift_to_nearest(op, EMIT(op, "Mul", x, fraction), first_bits);
    const prt_value_id second_bits = APPLY(op, "Add", APPLY(op, "Max", shift, 0), 1);

    /* With a bit more, the second shift is never by 0. */
    return prt_tfl_shift_away(op, EMIT(op, "Add", high, high), second_bits);
}

prt_value_id prt_tfl_rescale(prt_tfl_op *op, prt_value_id x, double factor)
{
    if (factor == 1)
        return x;

    const prt_tfl_multiplier multiplier = prt_tfl_long_multiplier(factor);
    const prt_value_id fraction = prt_tfl_integer(op, multiplier.fraction);
    return prt_tfl_rescale_by(op, x, fraction, prt_tfl_integer(op, -multiplier.exponent));
}

/* Counts the shifts that leave something. */
prt_value_id prt_tfl_floor_log2(prt_tfl_op *op, prt_value_id x)
{
    const prt_value_id shifts = APPLY(op, "Add", prt_tfl_count_to(op, prt_tfl_integer(op, 32)), 1);

    return prt_tfl_reduce(op, "ReduceSum", APPLY(op, "Min", prt_tfl_shift_down(op, x, shifts), 1), -1);
}

prt_value_id prt_tfl_interpolate(prt_tfl_op *op, prt_value_id samples, size_t later_axes, prt_value_id positions,
                                 int bits)
{
    const int64_t one = INT64_C(1) << bits, axis = -1 - (int64_t)later_axes;
    const prt_value_id shift = prt_tfl_integer(op, bits);
    const prt_value_id before = EMIT_ALONG(op, "Gather", axis, samples, prt_tfl_shift_down(op, positions, shift));
    const prt_value_id after =
        EMIT_ALONG(op, "Gather", axis, samples, prt_tfl_shift_down(op, APPLY(op, "Add", positions, one - 1), shift));
    prt_value_id weights = APPLY(op, "BitwiseAnd", positions, one - 1);

    for (size_t i = 0; i < later_axes; i++)
        weights = prt_tfl_unsqueeze(op, weights, -1);

    const prt_value_id rise = EMIT(op, "Mul", EMIT(op, "Sub", after, before), weights);
    return EMIT(op, "Add", prt_tfl_shift_left(op, before, shift), rise);
}
