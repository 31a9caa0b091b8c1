/* DFT and STFT. */
#include <inttypes.h>

#include "kernels/ops/common/axis_split.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/signal/fft.h"

/* The last axis of a signal holds a sample's real part, and perhaps its imaginary part. */
static size_t parts_of(const prt_tensor *signal)
{
    return (size_t)signal->shape.dims[signal->shape.rank - 1];
}

static prt_complex load_sample(const prt_tensor *signal, size_t parts, size_t index)
{
    return (prt_complex){prt_get_double(signal, index * parts), parts == 2 ? prt_get_double(signal, 2 * index + 1) : 0};
}

static void store_sample(prt_tensor *signal, size_t index, prt_complex value, double divisor)
{
    const size_t parts = parts_of(signal);

    prt_set_double(signal, index * parts, value.real / divisor);
    if (parts == 2)
        prt_set_double(signal, 2 * index + 1, value.imaginary / divisor);
}

static prt_status check_parts(prt_call *call, size_t parts, bool must_be_real)
{
    if (parts != 1 && parts != 2)
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "the input has shape %s, but its last axis must have length 1 or 2",
                        prt_shape_text(&call->inputs[0]->shape).text);
    if (parts == 2 && must_be_real)
        return prt_fail(call->error, PRT_INVALID_MODEL, "a onesided transform needs a real input");
    return PRT_OK;
}

/* Leaves `value` as it is if the input is omitted. */
static prt_status read_scalar(prt_call *call, size_t index, const char *what, int64_t *value)
{
    PRT_TRY(prt_expect_type(call, index, what, PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, index, what));
    if (prt_input(call, index))
        *value = prt_get_integer(call->inputs[index], 0);
    return PRT_OK;
}

static prt_status read_length(prt_call *call, size_t index, const char *what, int64_t *value)
{
    PRT_TRY(read_scalar(call, index, what, value));
    if (*value < 1)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%s is %" PRId64 ", but must be positive", what, *value);
    return PRT_OK;
}

typedef struct fourier_params {
    int64_t axis;
    bool is_inverse, is_onesided;
} fourier_params;

typedef struct fourier_geometry {
    size_t length;
    size_t axis; /* DFT */
    size_t step; /* STFT */
} fourier_geometry;

/* ---- DFT ---- */

enum { DFT_LENGTH = 1, DFT_AXIS };

static prt_status parse_dft(prt_parse *parse)
{
    fourier_params *params = parse->params;

    params->axis = parse->opset < 20 ? prt_attribute_int(parse, "axis", 1) : -2;
    params->is_inverse = prt_attribute_flag(parse, "inverse", false);
    params->is_onesided = prt_attribute_flag(parse, "onesided", false);
    if (parse->opset < 20 && parse->node->input_count > DFT_AXIS)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "the axis is an input only from opset 20");
    return PRT_OK;
}

static prt_status infer_dft(prt_call *call)
{
    const fourier_params *params = PRT_PARAMS(call, fourier_params);
    const bool gives_real = params->is_onesided && params->is_inverse;
    fourier_geometry *geometry = PRT_GEOMETRY(call, fourier_geometry);
    prt_shape shape = call->inputs[0]->shape;
    int64_t axis = params->axis;

    PRT_TRY(prt_expect_rank(call, 0, "the input", 2, PRT_MAX_RANK));
    PRT_TRY(check_parts(call, parts_of(call->inputs[0]), params->is_onesided && !params->is_inverse));
    PRT_TRY(read_scalar(call, DFT_AXIS, "axis", &axis));
    PRT_TRY(prt_resolve_axis(call, axis, shape.rank, &geometry->axis));
    if (geometry->axis == shape.rank - 1)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the last axis holds complex parts, and cannot be transformed");

    int64_t length = gives_real ? 2 * (shape.dims[geometry->axis] - 1) : shape.dims[geometry->axis];

    PRT_TRY(read_length(call, DFT_LENGTH, "dft_length", &length));
    geometry->length = (size_t)length;
    shape.dims[geometry->axis] = params->is_onesided && !gives_real ? length / 2 + 1 : length;
    shape.dims[shape.rank - 1] = gives_real ? 1 : 2;
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static prt_axis_split split_samples(const prt_tensor *signal, size_t axis)
{
    prt_shape samples = signal->shape;

    samples.rank--;
    return prt_split_axes(&samples, axis, axis + 1);
}

static prt_status run_dft(prt_call *call)
{
    const fourier_params *params = PRT_PARAMS(call, fourier_params);
    const fourier_geometry *geometry = PRT_GEOMETRY(call, fourier_geometry);
    const prt_tensor *input = call->inputs[0];
    const prt_axis_split from = split_samples(input, geometry->axis);
    const prt_axis_split to = split_samples(call->outputs[0], geometry->axis);
    const size_t length = geometry->length;
    prt_fft plan;

    PRT_TRY(prt_fft_begin(call, length, params->is_inverse, &plan));
    for (size_t fiber = 0; fiber < prt_fiber_count(&to); fiber++) {
        for (size_t index = 0; index < length; index++) {
            const bool is_mirrored = params->is_onesided && params->is_inverse && index > length / 2;
            const size_t source = is_mirrored ? length - index : index;
            prt_complex sample = {0, 0};

            if (source < from.length)
                sample = load_sample(input, parts_of(input), prt_fiber_start(&from, fiber) + source * from.inner);
            plan.signal[index] = (prt_complex){sample.real, is_mirrored ? -sample.imaginary : sample.imaginary};
        }
        prt_fft_run(&plan);
        for (size_t index = 0; index < to.length; index++)
            store_sample(call->outputs[0], prt_fiber_start(&to, fiber) + index * to.inner, plan.spectrum[index],
                         params->is_inverse ? (double)length : 1);
    }
    return PRT_OK;
}

#define FOURIER                                                                   \
    .since = 17, .types = PRT_FLOAT_TYPES, .params_size = sizeof(fourier_params), \
    .geometry_size = sizeof(fourier_geometry)

PRT_OPERATOR(onnx, DFT, FOURIER, .min_inputs = 1, .max_inputs = 3,
             .shape_inputs = PRT_INPUT(DFT_LENGTH) | PRT_INPUT(DFT_AXIS), .parse = parse_dft, .infer = infer_dft,
             .run = run_dft);

/* ---- STFT ---- */

enum { HOP_LENGTH = 1, WINDOW, WINDOW_LENGTH };

static prt_status parse_stft(prt_parse *parse)
{
    fourier_params *params = parse->params;

    params->is_onesided = prt_attribute_flag(parse, "onesided", true);
    return PRT_OK;
}

/* PyTorch leaves out the last axis of a real signal. */
static size_t stft_parts(const prt_tensor *signal)
{
    return signal->shape.rank == 2 ? 1 : parts_of(signal);
}

static prt_status infer_stft(prt_call *call)
{
    const fourier_params *params = PRT_PARAMS(call, fourier_params);
    const prt_tensor *signal = call->inputs[0], *window = prt_input(call, WINDOW);
    fourier_geometry *geometry = PRT_GEOMETRY(call, fourier_geometry);

    PRT_TRY(prt_expect_rank(call, 0, "signal", 2, 3));
    PRT_TRY(check_parts(call, stft_parts(signal), params->is_onesided));

    const int64_t samples = signal->shape.dims[1];
    int64_t step = 0, length = window ? (int64_t)prt_tensor_count(window) : samples;

    PRT_TRY(read_length(call, HOP_LENGTH, "frame_step", &step));
    PRT_TRY(read_length(call, WINDOW_LENGTH, "frame_length", &length));
    PRT_TRY(prt_expect_operand(call, WINDOW, "window", &(prt_shape){1, {length}}));
    if (length > samples)
        return prt_fail(call->error, PRT_INVALID_MODEL, "a frame has %" PRId64 " samples, but the signal only %" PRId64,
                        length, samples);
    geometry->length = (size_t)length;
    geometry->step = (size_t)step;

    const int64_t windows = (samples - length) / step + 1, bins = params->is_onesided ? length / 2 + 1 : length;

    return prt_set_output(call, 0, signal->type, &(prt_shape){4, {signal->shape.dims[0], windows, bins, 2}});
}

static prt_status run_stft(prt_call *call)
{
    const fourier_geometry *geometry = PRT_GEOMETRY(call, fourier_geometry);
    const prt_tensor *signal = call->inputs[0], *window = prt_input(call, WINDOW);
    prt_tensor *output = call->outputs[0];
    const size_t windows = (size_t)output->shape.dims[1], bins = (size_t)output->shape.dims[2];
    prt_fft plan;

    PRT_TRY(prt_fft_begin(call, geometry->length, false, &plan));
    for (size_t row = 0; row < (size_t)output->shape.dims[0] * windows; row++) {
        const size_t item = row / windows, hops = row % windows;
        const size_t first = item * (size_t)signal->shape.dims[1] + hops * geometry->step;

        for (size_t index = 0; index < geometry->length; index++) {
            const prt_complex sample = load_sample(signal, stft_parts(signal), first + index);
            const double weight = window ? prt_get_double(window, index) : 1;

            plan.signal[index] = (prt_complex){sample.real * weight, sample.imaginary * weight};
        }
        prt_fft_run(&plan);
        for (size_t bin = 0; bin < bins; bin++)
            store_sample(output, row * bins + bin, plan.spectrum[bin], 1);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, STFT, FOURIER, .min_inputs = 2, .max_inputs = 4,
             .shape_inputs = PRT_INPUT(HOP_LENGTH) | PRT_INPUT(WINDOW_LENGTH), .parse = parse_stft, .infer = infer_stft,
             .run = run_stft);
