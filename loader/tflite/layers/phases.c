/* An 8-bit TRANSPOSE_CONV on the integer kernels, which have no transposed convolution.
 *
 * With a stride s, output s * q + r takes only the taps r, r + s, ..., from the inputs q, q - 1, ... So each *phase* r
 * is an ordinary convolution with a shorter, reversed kernel. One convolution computes all phases as further channels,
 * and DepthToSpace interleaves them. */
#include "kernels/ops/quantized/quantize.h"
#include "loader/tflite/layers/weighted.h"

enum { WEIGHTS = 1, INPUT, BIAS };
enum { HEIGHT = 1, WIDTH, CHANNELS, IMAGE_RANK };
enum { MAX_STRIDE = 8, MAX_LENGTH = 1 << 20 };

static bool has_fixed_planes(const prt_tfl_tensor *tensor)
{
    const prt_shape *shape = &tensor->shape;

    return tensor->is_quantized && prt_type_in(tensor->type, PRT_BYTE_TYPES) && shape->rank == IMAGE_RANK &&
           PRT_MIN(shape->dims[HEIGHT], shape->dims[WIDTH]) > 0 &&
           PRT_MAX(shape->dims[HEIGHT], shape->dims[WIDTH]) <= MAX_LENGTH;
}

bool prt_tfl_has_phases(const prt_tfl_op *op, const int64_t *strides, const int64_t *output)
{
    const prt_tfl_tensor *weights = op->inputs[WEIGHTS], *bias = prt_tfl_operand(op, BIAS);

    return strides[0] == strides[1] && strides[0] >= 1 && strides[0] <= MAX_STRIDE &&
           has_fixed_planes(op->inputs[INPUT]) && has_fixed_planes(op->outputs[0]) && has_fixed_planes(weights) &&
           weights->constant && !weights->constant->lazy &&
           (weights->quantization.scales.count == 1 ||
            (weights->type == PRT_INT8 && weights->quantization.axis == 0)) &&
           (!bias || bias->type == PRT_INT32) && PRT_MAX(output[0], output[1]) <= MAX_LENGTH;
}

/* Along one axis. */
typedef struct phase_axis {
    int64_t taps, spare_taps; /* of a phase, and how many the whole kernel lacks for that */
    int64_t pad_after;        /* of the convolution. Before, it has all taps but one */
    int64_t crop_before, crop_after;
} phase_axis;

/* Past what the input reaches, a longer output has just the bias. */
static phase_axis plan_axis(int64_t input, int64_t kernel, int64_t stride, int64_t output)
{
    const int64_t taps = (kernel + stride - 1) / stride;
    const int64_t crop_before = PRT_MAX((input - 1) * stride + kernel - output, 0) / 2;
    const int64_t positions = PRT_MAX((crop_before + output + stride - 1) / stride, input);

    return (phase_axis){.taps = taps,
                        .spare_taps = taps * stride - kernel,
                        .pad_after = positions - input,
                        .crop_before = crop_before,
                        .crop_after = positions * stride - crop_before - output};
}

/* A number for each filter, or one for all, as the phases' filters need it. */
static prt_value_id for_each_phase(prt_tfl_op *op, prt_value_id numbers, bool are_many, int64_t stride)
{
    return are_many ? EMIT(op, "Tile", numbers, prt_tfl_int(op, stride * stride)) : numbers;
}

/* From [filters, height, width, channels] to [phases * filters, channels, taps down, taps across]. */
static prt_value_id split_weights(prt_tfl_op *op, const phase_axis *down, const phase_axis *across, int64_t stride)
{
    const prt_tfl_tensor *weights = op->inputs[WEIGHTS];
    const int64_t channels = weights->shape.dims[CHANNELS];
    const prt_value_id back = INTS(op, -1, -1);
    prt_value_id w = prt_tfl_stored(op, WEIGHTS);

    if (down->spare_taps > 0 || across->spare_taps > 0)
        w = EMIT(op, "Pad", w, INTS(op, 0, 0, 0, 0, 0, down->spare_taps, across->spare_taps, 0),
                 prt_tfl_scalar(op, weights->type, (double)weights->quantization.zero_point));
    w = EMIT(op, "Reshape", w, INTS(op, -1, down->taps, stride, across->taps, stride, channels));
    w = prt_tfl_slice(op, w, back, INTS(op, INT64_MIN, INT64_MIN), INTS(op, 1, 3), back);
    return EMIT(op, "Reshape", TRANSPOSE(op, w, 2, 4, 0, 5, 1, 3), INTS(op, -1, channels, down->taps, across->taps));
}

void prt_tfl_convolve_phases(prt_tfl_op *op, int64_t stride, const int64_t *output, unsigned activation_field)
{
    const prt_tfl_tensor *input = op->inputs[INPUT], *weights = op->inputs[WEIGHTS];
    const phase_axis down = plan_axis(input->shape.dims[HEIGHT], weights->shape.dims[HEIGHT], stride, output[0]);
    const phase_axis across = plan_axis(input->shape.dims[WIDTH], weights->shape.dims[WIDTH], stride, output[1]);
    const bool has_many_scales = weights->quantization.scales.count > 1;
    const prt_value_id x = prt_tfl_input(op, INPUT), bytes = split_weights(op, &down, &across, stride);
    const prt_value_id scales = for_each_phase(op, prt_tfl_scales(op, weights, 1), has_many_scales, stride);
    const prt_value_id zero_points = for_each_phase(op, prt_tfl_zero_points(op, weights), has_many_scales, stride);
    prt_value_id bias = PRT_NO_VALUE;

    if (prt_tfl_operand(op, BIAS)) {
        const prt_value_id integers = for_each_phase(op, prt_tfl_stored(op, BIAS), true, stride);
        const prt_value_id bias_scales = EMIT(op, "Mul", scales, prt_tfl_float(op, input->quantization.scale));

        bias = EMIT_ALONG(op, "DequantizeLinear", 0, integers, bias_scales);
    }
    prt_tfl_set_int(op, "axis", 0);

    const prt_value_id w = EMIT(op, "DequantizeLinear", bytes, scales, zero_points);
    PRT_SET_INTS(&op->lowering, "pads", down.taps - 1, across.taps - 1, down.pad_after, across.pad_after);

    const prt_value_id real = prt_tfl_activate(op, activation_field, EMIT(op, "Conv", x, w, bias));
    prt_value_id result = prt_tfl_quantize(op, op->outputs[0], real);

    prt_tfl_set_int(op, "blocksize", stride);
    result = EMIT(op, "DepthToSpace", result);
    if ((down.crop_before | down.crop_after | across.crop_before | across.crop_after) != 0)
        result =
            EMIT(op, "Pad", result,
                 INTS(op, 0, 0, -down.crop_before, -across.crop_before, 0, 0, -down.crop_after, -across.crop_after));
    prt_tfl_set_stored_result(op, 0, result);
}
