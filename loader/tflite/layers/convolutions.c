/* Convolutions, and their transposes. */
#include "loader/tflite/layers/dynamic_range.h"
#include "loader/tflite/layers/weighted.h"
#include "loader/tflite/ops/operators.h"

enum { MAX_SPATIAL_RANK = 3, OTHER_AXES = 2 };
enum { PADDING_FIELD, FIRST_STRIDE_FIELD };
enum { SAME_PADDING, VALID_PADDING };

typedef struct window {
    size_t rank; /* spatial */
    bool is_same;
    int64_t strides[MAX_SPATIAL_RANK], dilations[MAX_SPATIAL_RANK], groups;
    int64_t output[MAX_SPATIAL_RANK]; /* of a transposed one, or zeros */
    bool is_transposed;
} window;

/* The options list the depth, if there is one, and then the width before the height. */
static void read_axes(prt_fb_table options, unsigned first_field, size_t rank, int32_t default_value, int64_t *values)
{
    for (size_t i = 0; i < rank; i++) {
        const size_t axis = i + 2 < rank ? i : 2 * rank - 3 - i;

        values[axis] = (int32_t)prt_fb_unsigned(options, first_field + i, sizeof(int32_t), (uint64_t)default_value);
    }
}

bool prt_tfl_pads_to_same(prt_tfl_op *op)
{
    const unsigned padding = prt_fb_byte(op->options, PADDING_FIELD);

    if (padding > VALID_PADDING)
        prt_tfl_fail(op, PRT_INVALID_MODEL, "padding %u is unknown", padding);
    return padding == SAME_PADDING;
}

/* `dilation_field` is 0 if there are none. */
static window read_window(prt_tfl_op *op, size_t rank, unsigned dilation_field)
{
    window result = {.rank = rank, .is_same = prt_tfl_pads_to_same(op), .dilations = {1, 1, 1}, .groups = 1};

    op->image_rank = rank + OTHER_AXES;
    read_axes(op->options, FIRST_STRIDE_FIELD, rank, 0, result.strides);
    if (dilation_field > 0)
        read_axes(op->options, dilation_field, rank, 1, result.dilations);
    return result;
}

static const char *describe_window(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const window *own = layer->attributes;

    prt_tfl_set_string(op, "auto_pad", own->is_same ? "SAME_UPPER" : "VALID");
    prt_set_ints(&op->lowering, "strides", own->strides, own->rank);
    prt_set_ints(&op->lowering, "dilations", own->dilations, own->rank);
    prt_tfl_set_int(op, "group", own->groups);
    if (own->output[0] > 0)
        prt_set_ints(&op->lowering, "output_shape", own->output, own->rank);
    return own->is_transposed ? "ConvTranspose" : "Conv";
}

/* Where only axes of length 1 move, a Reshape shares the file's elements. */
static prt_value_id arrange_weights(prt_tfl_op *op, size_t index, const int64_t *order)
{
    const prt_shape *shape = &op->inputs[index]->shape;
    const prt_value_id weights = prt_tfl_stored(op, index);
    int64_t lengths[PRT_MAX_RANK], latest = -1;
    bool keeps_order = shape->rank == op->image_rank;

    for (size_t axis = 0; keeps_order && axis < shape->rank; axis++) {
        lengths[axis] = shape->dims[order[axis]];
        keeps_order = lengths[axis] == 1 || (lengths[axis] > 1 && order[axis] > latest);
        latest = lengths[axis] == 1 ? latest : order[axis];
    }
    if (keeps_order)
        return EMIT(op, "Reshape", weights, prt_emit_ints(&op->lowering, lengths, shape->rank));
    return prt_tfl_transpose(op, weights, order, op->image_rank);
}

static const int64_t spatial_axes[MAX_SPATIAL_RANK] = {2, 3, 4};

static prt_value_id spatial_lengths(prt_tfl_op *op, prt_value_id x)
{
    return prt_tfl_range_of(op, EMIT(op, "Shape", x), 0, OTHER_AXES, PRT_MAX_RANK);
}

/* Adds the padding of SAME: what the last window reaches past the image, with the larger half at the end. */
static prt_value_id pad_to_same(prt_tfl_op *op, const window *own, prt_value_id x, prt_value_id w)
{
    const prt_value_id one = prt_tfl_int(op, 1), strides = prt_emit_ints(&op->lowering, own->strides, own->rank);
    const prt_value_id dilations = prt_emit_ints(&op->lowering, own->dilations, own->rank);
    const prt_value_id reach = EMIT(op, "Mul", EMIT(op, "Sub", spatial_lengths(op, w), one), dilations);
    const prt_value_id spare = EMIT(op, "Mod", EMIT(op, "Sub", spatial_lengths(op, x), one), strides);
    const prt_value_id total = EMIT(op, "Max", EMIT(op, "Sub", reach, spare), prt_tfl_int(op, 0));
    const prt_value_id before = EMIT(op, "Div", total, prt_tfl_int(op, 2));
    const prt_value_id pads = EMIT_ALONG(op, "Concat", 0, before, EMIT(op, "Sub", total, before));

    return PRT_EMIT(&op->lowering, "Pad", x, pads, PRT_NO_VALUE, prt_emit_ints(&op->lowering, spatial_axes, own->rank));
}

static bool is_pointwise(const prt_shape *weights, size_t rank, const int64_t *order)
{
    bool has_one_tap = weights->rank == OTHER_AXES + rank;

    for (size_t axis = 0; axis < rank; axis++)
        has_one_tap &= weights->dims[order[OTHER_AXES + axis]] == 1;
    return has_one_tap;
}

static prt_value_id convolve(prt_tfl_op *op, const window *own, size_t input, size_t bias, const int64_t *order)
{
    const prt_value_id x = prt_tfl_arranged(op, input);
    window attributes = *own;
    prt_tfl_layer layer = {.input = input,
                           .weights = 1,
                           .bias = bias,
                           .x = x,
                           .w = arrange_weights(op, 1, order),
                           .filter_axis = own->is_transposed,
                           .stored_filter_axis = (size_t)order[own->is_transposed],
                           .is_convolution = !own->is_transposed,
                           .describe = describe_window,
                           .attributes = &attributes};

    if (layer.is_convolution && own->is_same && prt_tfl_is_dynamic(op, input, 1) &&
        prt_tfl_needs_padded_images(op, input) && !is_pointwise(&op->inputs[1]->shape, own->rank, order)) {
        layer.x = pad_to_same(op, own, layer.x, layer.w);
        attributes.is_same = false;
    }
    return prt_tfl_emit_layer(op, &layer);
}

/* The length of an operand's last axis, or 0 if the file does not tell. */
static int64_t channels_of(const prt_tfl_op *op, size_t index)
{
    const prt_shape *shape = &op->inputs[index]->shape;

    return shape->rank == op->image_rank ? PRT_MAX(shape->dims[shape->rank - 1], 0) : 0;
}

/* Weights are [filters, height, width, channels of a group]. */
prt_value_id prt_tfl_conv_2d(prt_tfl_op *op)
{
    enum { ACTIVATION = 3, DILATIONS };
    static const int64_t order[] = {0, 3, 1, 2};
    window own = read_window(op, 2, DILATIONS);

    if (channels_of(op, 1) > 0)
        own.groups = PRT_MAX(channels_of(op, 0) / channels_of(op, 1), 1);

    /* With dynamic-range weights, LiteRT's XNNPACK then rounds each pixel by its own range. */
    if (prt_tfl_is_dynamic(op, 0, 1) && own.groups == 1 && own.strides[0] == 1 && own.strides[1] == 1 &&
        is_pointwise(&op->inputs[1]->shape, own.rank, order)) {
        op->image_rank = 0;
        return prt_tfl_activate(op, ACTIVATION, prt_tfl_multiply_pixels(op));
    }
    return prt_tfl_activate(op, ACTIVATION, convolve(op, &own, 0, 2, order));
}

/* Weights are [1, height, width, filters]. Some files have a wrong multiplier, so the input's channels come first. */
prt_value_id prt_tfl_depthwise_conv_2d(prt_tfl_op *op)
{
    enum { MULTIPLIER = 3, ACTIVATION, DILATIONS };
    window own = read_window(op, 2, DILATIONS);

    own.groups = channels_of(op, 0);
    if (own.groups == 0)
        own.groups = channels_of(op, 1) / PRT_MAX(prt_fb_int(op->options, MULTIPLIER), 1);
    return prt_tfl_activate(op, ACTIVATION, convolve(op, &own, 0, 2, (const int64_t[]){3, 0, 1, 2}));
}

enum { VOLUME_ACTIVATION = 4, VOLUME_DILATIONS };

/* Weights are [depth, height, width, channels, filters], and for the transpose have the last two swapped. */
static const int64_t volume_order[] = {4, 3, 0, 1, 2};

prt_value_id prt_tfl_conv_3d(prt_tfl_op *op)
{
    const window own = read_window(op, 3, VOLUME_DILATIONS);

    return prt_tfl_activate(op, VOLUME_ACTIVATION, convolve(op, &own, 0, 2, volume_order));
}

/* ---- Transposed ---- */

enum { OUTPUT_SHAPE, TRANSPOSED_INPUT = 2, TRANSPOSED_BIAS };

/* Weights are [filters, height, width, channels]. */
static const int64_t transposed_order[] = {3, 0, 1, 2};

/* False if the output's size is known only when the model is bound. */
static bool find_output_size(prt_tfl_op *op, window *own)
{
    prt_shape shape = op->outputs[0]->shape;
    bool is_known = true;

    if (prt_tfl_has_constant_ints(op, OUTPUT_SHAPE, PRT_MAX_RANK))
        shape.rank = prt_tfl_constant_ints(op, OUTPUT_SHAPE, "output shape", shape.dims, PRT_MAX_RANK);
    for (size_t axis = 0; axis < own->rank; axis++)
        is_known &= shape.rank == op->image_rank && shape.dims[1 + axis] > 0;
    for (size_t axis = 0; is_known && axis < own->rank; axis++)
        own->output[axis] = shape.dims[1 + axis];
    return is_known;
}

/* Cuts the unpadded result down to the wanted size, more at the end than at the beginning, or lengthens its end with
 * what positions without any input get: the bias. */
static prt_value_id fit_to_output_shape(prt_tfl_op *op, const window *own, const int64_t *order)
{
    const prt_value_id whole = convolve(op, own, TRANSPOSED_INPUT, SIZE_MAX, order);
    const prt_value_id wanted = prt_tfl_range_of(op, prt_tfl_list(op, prt_tfl_stored(op, OUTPUT_SHAPE)), 0, 1, -1);
    const prt_value_id change = EMIT(op, "Sub", wanted, spatial_lengths(op, whole));
    const prt_value_id before = EMIT(op, "Div", EMIT(op, "Min", change, prt_tfl_int(op, 0)), prt_tfl_int(op, 2));
    const prt_value_id pads = EMIT_ALONG(op, "Concat", 0, before, EMIT(op, "Sub", change, before));
    const prt_value_id fitted = PRT_EMIT(&op->lowering, "Pad", whole, pads, PRT_NO_VALUE,
                                         prt_emit_ints(&op->lowering, spatial_axes, own->rank));

    if (!prt_tfl_operand(op, TRANSPOSED_BIAS))
        return fitted;

    const prt_value_id bias =
        prt_tfl_real_bias(op, &(prt_tfl_layer){.input = TRANSPOSED_INPUT, .weights = 1, .bias = TRANSPOSED_BIAS});
    const prt_value_id shape = prt_emit_ints(&op->lowering, (const int64_t[]){-1, 1, 1, 1}, own->rank + 1);
    return EMIT(op, "Add", fitted, EMIT(op, "Reshape", bias, shape));
}

static prt_value_id convolve_transposed(prt_tfl_op *op, window *own, const int64_t *order)
{
    own->is_transposed = true;
    own->is_same = find_output_size(op, own);
    if (!own->is_same)
        return fit_to_output_shape(op, own, order);
    return convolve(op, own, TRANSPOSED_INPUT, TRANSPOSED_BIAS, order);
}

prt_value_id prt_tfl_transpose_conv(prt_tfl_op *op)
{
    enum { ACTIVATION = 3 };
    window own = read_window(op, 2, 0);

    if (find_output_size(op, &own) && prt_tfl_has_phases(op, own.strides, own.output)) {
        prt_tfl_convolve_phases(op, own.strides[0], own.output, ACTIVATION);
        return PRT_NO_VALUE;
    }
    return prt_tfl_activate(op, ACTIVATION, convolve_transposed(op, &own, transposed_order));
}

prt_value_id prt_tfl_conv_3d_transpose(prt_tfl_op *op)
{
    window own = read_window(op, 3, VOLUME_DILATIONS);

    return prt_tfl_activate(op, VOLUME_ACTIVATION, convolve_transposed(op, &own, volume_order));
}

/* MediaPipe's. Its options are three int32: the padding, which is 1 for SAME, and the strides across and down. With
 * SAME the output has the input's size times the strides, as in XNNPACK, which runs it for LiteRT and MediaPipe. */
prt_value_id prt_tfl_transpose_conv_with_bias(prt_tfl_op *op)
{
    prt_fb_vector options = prt_tfl_custom_options(op);

    if (options.count < 3 * sizeof(int32_t))
        return prt_tfl_fail(op, PRT_INVALID_MODEL, "its options lack the padding and the strides");
    options = (prt_fb_vector){options.items, 3, sizeof(int32_t)};
    op->image_rank = 2 + OTHER_AXES;

    const window own = {.rank = 2,
                        .is_same = prt_fb_int_at(options, 0) == 1,
                        .strides = {prt_fb_int_at(options, 2), prt_fb_int_at(options, 1)},
                        .dilations = {1, 1},
                        .groups = 1,
                        .is_transposed = true};
    return convolve(op, &own, 0, 2, transposed_order);
}
