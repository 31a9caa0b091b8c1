/* Average pools and bilinear resizing. */
#include "loader/tflite/int16/forms.h"
#include "loader/tflite/ops/operators.h"

enum { IMAGE_RANK = 4 };

/* A float32 average of bytes is near enough to give back the exact sum, in windows of up to 2^13 elements. */
static prt_value_id sum_windows(prt_tfl_op *op, prt_value_id bytes)
{
    const float size =
        (float)prt_fb_int(op->options, PRT_TFL_WINDOW_WIDTH) * (float)prt_fb_int(op->options, PRT_TFL_WINDOW_HEIGHT);
    const prt_value_id floats = prt_tfl_cast(op, bytes, PRT_FLOAT32);

    prt_tfl_set_int(op, "count_include_pad", 1);

    const prt_value_id means = prt_tfl_emit_pool(op, "AveragePool", floats);
    return prt_tfl_cast(op, EMIT(op, "Round", EMIT(op, "Mul", means, prt_tfl_float(op, size))), PRT_INT64);
}

/* The padding does not count, and ties are rounded away from zero. */
prt_value_id prt_tfl_int16_average_pool(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    (void)which;
    op->image_rank = IMAGE_RANK;

    const prt_value_id x = prt_tfl_input(op, 0);
    const prt_value_id plane = prt_tfl_range_of(op, EMIT(op, "Shape", x), 0, 2, IMAGE_RANK);
    const prt_value_id shape = EMIT_ALONG(op, "Concat", 0, INTS(op, 1, 1), plane);
    const prt_value_id counts = sum_windows(op, EMIT(op, "Expand", prt_tfl_integer(op, 1), shape));
    const prt_value_id high = sum_windows(op, prt_tfl_shift_down(op, x, prt_tfl_integer(op, 8)));
    const prt_value_id sums = prt_tfl_join_bytes(op, high, sum_windows(op, prt_tfl_cast(op, x, PRT_UINT8)));
    const prt_value_id signs = prt_tfl_clamp(op, sums, -1, 1);
    const prt_value_id halves = EMIT(op, "Mul", signs, APPLY(op, "Div", counts, 2));

    return prt_tfl_activate(op, PRT_TFL_POOL_ACTIVATION, EMIT(op, "Div", EMIT(op, "Add", sums, halves), counts));
}

enum { POSITION_BITS = 10, PIXEL = 1 << POSITION_BITS };

/* The distance between positions is rounded first, so its error grows along the axis. */
static prt_value_id resize_axis(prt_tfl_op *op, prt_value_id x, int64_t axis, prt_value_id wanted)
{
    const prt_value_id length = prt_tfl_length(op, x, axis);
    prt_value_id source = length, target = wanted;

    if (prt_fb_byte(op->options, PRT_TFL_ALIGN_CORNERS)) {
        source = APPLY(op, "Sub", source, 1);
        target = APPLY(op, "Max", APPLY(op, "Sub", target, 1), 1);
    }

    const prt_value_id span = APPLY(op, "Mul", source, PIXEL);
    const prt_value_id distance = EMIT(op, "Div", EMIT(op, "Add", span, APPLY(op, "Div", target, 2)), target);
    prt_value_id positions = EMIT(op, "Mul", prt_tfl_count_to(op, wanted), distance);

    if (prt_fb_byte(op->options, PRT_TFL_HALF_PIXEL_CENTERS))
        positions =
            APPLY(op, "Max", EMIT(op, "Add", positions, APPLY(op, "Sub", APPLY(op, "Div", distance, 2), PIXEL / 2)), 0);
    positions = EMIT(op, "Min", positions, APPLY(op, "Mul", APPLY(op, "Sub", length, 1), PIXEL));
    return prt_tfl_interpolate(op, x, (size_t)(-1 - axis), positions, POSITION_BITS);
}

prt_value_id prt_tfl_int16_resize(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    const prt_value_id size = prt_tfl_list(op, prt_tfl_stored(op, 1));
    prt_value_id x = prt_tfl_input(op, 0);

    (void)which;
    if (prt_fb_byte(op->options, PRT_TFL_ALIGN_CORNERS) && prt_fb_byte(op->options, PRT_TFL_HALF_PIXEL_CENTERS))
        return prt_tfl_resize_bilinear(op); /* which refuses that */
    for (int64_t i = 0; i < 2; i++)
        x = resize_axis(op, x, i + 1 - IMAGE_RANK, EMIT(op, "Gather", size, prt_tfl_int(op, i)));
    return prt_tfl_shift_away(op, x, prt_tfl_integer(op, POSITION_BITS + POSITION_BITS));
}
