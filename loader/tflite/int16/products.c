/* Convolutions and matrix products. A 16-bit integer is 256 times its signed high byte, plus its unsigned low byte. So
 * the 8-bit kernels give exact sums, in one product for each pair of bytes. */
#include <math.h>

#include "loader/tflite/int16/forms.h"

/* Gives the bytes of a value of that type, the high one first, and returns their number. */
static size_t split(prt_tfl_op *op, prt_value_id x, prt_type type, prt_value_id bytes[2])
{
    if (type != PRT_INT16) {
        bytes[0] = type == PRT_INT8 ? x : prt_tfl_cast(op, x, PRT_INT8);
        return 1;
    }
    bytes[0] = prt_tfl_cast(op, prt_tfl_shift_down(op, x, prt_tfl_scalar(op, type, 8)), PRT_INT8);
    bytes[1] = prt_tfl_cast(op, x, PRT_UINT8);
    return 2;
}

/* A transposed convolution has no integer kernel, but float32 holds its sums of bytes exactly up to 2^24. */
static prt_value_id multiply_bytes(prt_tfl_op *op, const prt_tfl_layer *layer, prt_value_id x, prt_value_id w)
{
    const char *type = "MatMulInteger";

    if (op->image_rank > 0) {
        if (!layer->is_convolution)
            x = prt_tfl_cast(op, x, PRT_FLOAT32);
        type = layer->describe(op, layer);
    }
    return prt_tfl_cast(op, EMIT(op, layer->is_convolution ? "ConvInteger" : type, x, w), PRT_INT64);
}

static prt_value_id multiply(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_value_id weights = layer->is_matrix ? TRANSPOSE(op, layer->w, 1, 0) : layer->w;
    prt_value_id x[2], w[2], total = PRT_NO_VALUE;
    const size_t count = split(op, weights, op->inputs[layer->weights]->type, w);

    split(op, layer->x, PRT_INT16, x);
    if (op->image_rank > 0 && !layer->is_convolution)
        w[0] = prt_tfl_cast(op, w[0], PRT_FLOAT32);
    for (size_t i = 0; i < count; i++) {
        const prt_value_id high = multiply_bytes(op, layer, x[0], w[i]);
        const prt_value_id part = prt_tfl_join_bytes(op, high, multiply_bytes(op, layer, x[1], w[i]));

        total = i == 0 ? part : prt_tfl_join_bytes(op, total, part);
    }
    return total;
}

/* Lines a list up with the result's channels. */
static prt_value_id along_channels(prt_tfl_op *op, prt_value_id list)
{
    return op->image_rank > 0 ? EMIT(op, "Reshape", list, INTS(op, -1, 1, 1)) : list;
}

prt_value_id prt_tfl_sum_layer(prt_tfl_op *op, const prt_tfl_layer *layer)
{
    const prt_value_id sums = multiply(op, layer);

    if (!prt_tfl_operand(op, layer->bias))
        return sums;
    return EMIT(op, "Add", sums, along_channels(op, prt_tfl_real_bias(op, layer)));
}

/* ---- From sums to steps of the result ---- */

/* A precise multiplier has two parts, so that neither product overflows. */
enum { PRECISE_BITS = 22, EXTRA_BITS = 24 };
enum { MAX_FACTOR = 1 << 12 }; /* which leaves every shift at least one bit */
enum { FRACTIONS, EXTRAS, SHIFTS, LIST_COUNT };

/* LiteRT's multiplier is a double for a fully connected layer with 8-bit weights. Otherwise it has 15 bits, unless the
 * options ask for sums of 32 bits. */
static int multiplier_bits(const prt_tfl_op *op, prt_tfl_int16_operator which)
{
    enum { TRANSPOSED_BIAS_TYPE = 4, CONV_BIAS_TYPE = 6 };
    const unsigned field = which == TFL_CONV_2D ? CONV_BIAS_TYPE : TRANSPOSED_BIAS_TYPE;

    if (which == TFL_FULLY_CONNECTED && op->inputs[1]->type != PRT_INT16)
        return PRECISE_BITS;
    if ((which == TFL_CONV_2D || which == TFL_TRANSPOSE_CONV) &&
        prt_tfl_type(prt_fb_byte(op->options, field)) == PRT_INT32)
        return PRT_TFL_LONG_BITS;
    return PRT_TFL_SHORT_BITS;
}

/* Fills in one entry of each list. */
static void describe_factor(double factor, int bits, int64_t *entry, size_t list_length)
{
    enum { DROPPED_BITS = PRT_TFL_LONG_BITS - PRT_TFL_SHORT_BITS };
    const prt_tfl_multiplier multiplier = prt_tfl_long_multiplier(factor);
    int64_t fraction = multiplier.fraction;

    if (bits == PRT_TFL_SHORT_BITS) {
        fraction = PRT_MIN((fraction + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS, INT16_MAX);
    } else if (bits == PRECISE_BITS) {
        fraction = (int64_t)ldexp(factor, PRECISE_BITS + EXTRA_BITS - multiplier.exponent);
        entry[EXTRAS * list_length] = fraction & ((1 << EXTRA_BITS) - 1);
        fraction >>= EXTRA_BITS;
    }
    entry[FRACTIONS * list_length] = fraction;
    entry[SHIFTS * list_length] = (bits == PRT_TFL_LONG_BITS ? 0 : bits) - multiplier.exponent;
}

prt_value_id prt_tfl_int16_product(prt_tfl_op *op, prt_tfl_int16_operator which)
{
    const prt_fb_vector scales = op->inputs[1]->quantization.scales;
    const double input_scale = prt_tfl_input_scale(op, prt_tfl_int16_input(which));
    const int bits = multiplier_bits(op, which);
    const prt_value_id sums = op->kind->lower(op);
    int64_t *entries = prt_tfl_scratch(op, scales.count, LIST_COUNT * sizeof *entries);
    prt_value_id lists[LIST_COUNT];

    if (!entries)
        return PRT_NO_VALUE;
    for (size_t i = 0; i < scales.count; i++) {
        const double factor = input_scale * prt_fb_float_at(scales, i) / prt_tfl_result_scale(op);

        describe_factor(fmax(fmin(factor, MAX_FACTOR), -MAX_FACTOR), bits, entries + i, scales.count);
    }
    for (size_t i = 0; i < LIST_COUNT; i++)
        if (i != EXTRAS || bits == PRECISE_BITS)
            lists[i] = along_channels(op, prt_emit_ints(&op->lowering, entries + i * scales.count, scales.count));

    if (bits == PRT_TFL_LONG_BITS)
        return prt_tfl_rescale_by(op, sums, lists[FRACTIONS], lists[SHIFTS]);

    const prt_value_id product = EMIT(op, "Mul", sums, lists[FRACTIONS]);
    if (bits == PRT_TFL_SHORT_BITS)
        return prt_tfl_shift_to_nearest(op, product, lists[SHIFTS]);

    const prt_value_id extra =
        prt_tfl_shift_down(op, EMIT(op, "Mul", sums, lists[EXTRAS]), prt_tfl_integer(op, EXTRA_BITS));
    return prt_tfl_shift_away(op, EMIT(op, "Add", product, extra), lists[SHIFTS]);
}
