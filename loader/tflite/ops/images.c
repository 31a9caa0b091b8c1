/* Pools, resizing, and the other operators on images that have no weights. */
#include "loader/tflite/ops/operators.h"

enum { IMAGE_RANK = 4 };

static prt_value_id image_of(prt_tfl_op *op)
{
    op->image_rank = IMAGE_RANK;
    return prt_tfl_input(op, 0);
}

prt_value_id prt_tfl_emit_pool(prt_tfl_op *op, const char *type, prt_value_id x)
{
    const prt_fb_table options = op->options;

    prt_tfl_set_string(op, "auto_pad", prt_tfl_pads_to_same(op) ? "SAME_UPPER" : "VALID");
    PRT_SET_INTS(&op->lowering, "strides", prt_fb_int(options, PRT_TFL_STRIDE_DOWN),
                 prt_fb_int(options, PRT_TFL_STRIDE_ACROSS));
    PRT_SET_INTS(&op->lowering, "kernel_shape", prt_fb_int(options, PRT_TFL_WINDOW_HEIGHT),
                 prt_fb_int(options, PRT_TFL_WINDOW_WIDTH));
    return EMIT(op, type, x);
}

prt_value_id prt_tfl_pool(prt_tfl_op *op)
{
    return prt_tfl_activate(op, PRT_TFL_POOL_ACTIVATION, prt_tfl_emit_pool(op, op->kind->counterpart, image_of(op)));
}

prt_value_id prt_tfl_l2_pool(prt_tfl_op *op)
{
    const prt_value_id x = image_of(op);

    return prt_tfl_activate(op, PRT_TFL_POOL_ACTIVATION,
                            EMIT(op, "Sqrt", prt_tfl_emit_pool(op, "AveragePool", EMIT(op, "Mul", x, x))));
}

/* ONNX divides alpha by the window's size, and TensorFlow does not. */
prt_value_id prt_tfl_local_response(prt_tfl_op *op)
{
    enum { RADIUS, BIAS, ALPHA, BETA };
    const int64_t size = 2 * (int64_t)prt_fb_int(op->options, RADIUS) + 1;
    const prt_value_id x = image_of(op);

    prt_tfl_set_int(op, "size", size);
    prt_set_float(&op->lowering, "bias", prt_fb_float(op->options, BIAS));
    prt_set_float(&op->lowering, "alpha", prt_fb_float(op->options, ALPHA) * (float)size);
    prt_set_float(&op->lowering, "beta", prt_fb_float(op->options, BETA));
    return EMIT(op, "LRN", x);
}

prt_value_id prt_tfl_move_depth(prt_tfl_op *op)
{
    const prt_value_id x = image_of(op);

    prt_tfl_set_int(op, "blocksize", prt_fb_int(op->options, 0));
    return EMIT(op, op->kind->counterpart, x);
}

prt_value_id prt_tfl_resize_bilinear(prt_tfl_op *op)
{
    const bool aligns_corners = prt_fb_byte(op->options, PRT_TFL_ALIGN_CORNERS);
    const bool has_half_pixels = prt_fb_byte(op->options, PRT_TFL_HALF_PIXEL_CENTERS);
    const prt_value_id x = image_of(op);
    const prt_value_id size = prt_tfl_list(op, prt_tfl_stored(op, 1));
    const char *coordinates = aligns_corners ? "align_corners" : "asymmetric";

    if (aligns_corners && has_half_pixels)
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "align_corners and half_pixel_centers cannot both be set");
    prt_tfl_set_string(op, "mode", "linear");
    prt_tfl_set_string(op, "coordinate_transformation_mode", has_half_pixels ? "half_pixel" : coordinates);
    PRT_SET_INTS(&op->lowering, "axes", 2, 3);
    return prt_tfl_round_ties_up(op, PRT_EMIT(&op->lowering, "Resize", x, PRT_NO_VALUE, PRT_NO_VALUE, size));
}

/* TensorFlow's own operator picks the same pixels, even where float32 rounding decides. */
prt_value_id prt_tfl_resize_nearest(prt_tfl_op *op)
{
    enum { ALIGN_CORNERS, HALF_PIXEL_CENTERS };
    const prt_value_id x = prt_tfl_input(op, 0), size = prt_tfl_stored(op, 1);

    prt_tfl_set_int(op, "align_corners", prt_fb_byte(op->options, ALIGN_CORNERS) != 0);
    prt_tfl_set_int(op, "half_pixel_centers", prt_fb_byte(op->options, HALF_PIXEL_CENTERS) != 0);
    return prt_tfl_emit_node(op, PRT_DOMAIN_tensorflow, "ResizeNearestNeighbor", PRT_VALUES(x, size), 1, NULL);
}
