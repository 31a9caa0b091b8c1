/* DFT and STFT. */
#include <inttypes.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/signal/fft.h"
#include "kernels/ops/signal/fourier.h"

/* The last axis of a signal holds a sample's real part, and perhaps its imaginary part. */
static size_t parts_of(const prt_tensor *signal)
{
    return (size_t)signal->shape.dims[signal->shape.rank - 1];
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

static prt_complex load_sample(const prt_call *call, size_t frame, size_t index)
{
    const prt_fourier_geometry *geometry = PRT_GEOMETRY(call, prt_fourier_geometry);
    const prt_frames *frames = &geometry->input;

    if (geometry->is_mirrored && index > geometry->length / 2)
        return prt_conjugate(load_sample(call, frame, geometry->length - index));
    if (index >= frames->samples)
        return (prt_complex){0, 0};

    const size_t place = (prt_frame_start(geometry, frames, frame) + index * frames->sample_step) * frames->parts;
    const double weight = geometry->has_window ? prt_get_double(call->inputs[PRT_FOURIER_WINDOW], index) : 1;

    return (prt_complex){prt_get_double(call->inputs[0], place) * weight,
                         frames->parts == 2 ? prt_get_double(call->inputs[0], place + 1) * weight : 0};
}

static prt_status run_fourier(prt_call *call)
{
    const prt_fourier_geometry *geometry = PRT_GEOMETRY(call, prt_fourier_geometry);
    const prt_frames *frames = &geometry->output;
    const double divisor = geometry->is_inverse ? (double)geometry->length : 1;
    prt_fft plan;

    PRT_TRY(prt_fft_begin(call, geometry->length, geometry->is_inverse, &plan));
    for (size_t frame = 0; frame < geometry->outer * geometry->inner; frame++) {
        for (size_t index = 0; index < geometry->length; index++)
            plan.signal[index] = load_sample(call, frame, index);
        prt_fft_run(&plan);
        for (size_t bin = 0; bin < frames->samples; bin++) {
            const size_t place = (prt_frame_start(geometry, frames, frame) + bin * frames->sample_step) * frames->parts;

            prt_set_double(call->outputs[0], place, plan.spectrum[bin].real / divisor);
            if (frames->parts == 2)
                prt_set_double(call->outputs[0], place + 1, plan.spectrum[bin].imaginary / divisor);
        }
    }
    return PRT_OK;
}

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

/* The frames of a signal that lie along one axis. */
static prt_frames frames_along(const prt_shape *signal, size_t axis)
{
    const size_t samples = (size_t)signal->dims[axis], inner = prt_shape_product(signal, axis + 1, signal->rank - 1);

    return (prt_frames){.parts = (size_t)signal->dims[signal->rank - 1],
                        .samples = samples,
                        .outer_step = samples * inner,
                        .inner_step = 1,
                        .sample_step = inner};
}

static prt_status infer_dft(prt_call *call)
{
    const fourier_params *params = PRT_PARAMS(call, fourier_params);
    const bool gives_real = params->is_onesided && params->is_inverse;
    prt_shape shape = call->inputs[0]->shape;
    int64_t given_axis = params->axis;
    size_t axis;

    PRT_TRY(prt_expect_rank(call, 0, "the input", 2, PRT_MAX_RANK));
    PRT_TRY(check_parts(call, parts_of(call->inputs[0]), params->is_onesided && !params->is_inverse));
    PRT_TRY(read_scalar(call, DFT_AXIS, "axis", &given_axis));
    PRT_TRY(prt_resolve_axis(call, given_axis, shape.rank, &axis));
    if (axis == shape.rank - 1)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the last axis holds complex parts, and cannot be transformed");

    int64_t length = gives_real ? 2 * (shape.dims[axis] - 1) : shape.dims[axis];

    PRT_TRY(read_length(call, DFT_LENGTH, "dft_length", &length));
    shape.dims[axis] = params->is_onesided && !gives_real ? length / 2 + 1 : length;
    shape.dims[shape.rank - 1] = gives_real ? 1 : 2;
    PRT_TRY(prt_set_output(call, 0, call->inputs[0]->type, &shape));
    *PRT_GEOMETRY(call, prt_fourier_geometry) =
        (prt_fourier_geometry){.length = (size_t)length,
                               .outer = prt_shape_product(&shape, 0, axis),
                               .inner = prt_shape_product(&shape, axis + 1, shape.rank - 1),
                               .is_inverse = params->is_inverse,
                               .is_mirrored = gives_real,
                               .input = frames_along(&call->inputs[0]->shape, axis),
                               .output = frames_along(&shape, axis)};
    return PRT_OK;
}

#define FOURIER                                                                                                 \
    .since = 17, .family = PRT_FAMILY_FOURIER, .types = PRT_FLOAT_TYPES, .params_size = sizeof(fourier_params), \
    .geometry_size = sizeof(prt_fourier_geometry), .run = run_fourier

PRT_OPERATOR(onnx, DFT, FOURIER, .min_inputs = 1, .max_inputs = 3,
             .shape_inputs = PRT_INPUT(DFT_LENGTH) | PRT_INPUT(DFT_AXIS), .parse = parse_dft, .infer = infer_dft);

/* ---- STFT ---- */

enum { HOP_LENGTH = 1, WINDOW = PRT_FOURIER_WINDOW, WINDOW_LENGTH };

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

    const int64_t windows = (samples - length) / step + 1, bins = params->is_onesided ? length / 2 + 1 : length;

    PRT_TRY(prt_set_output(call, 0, signal->type, &(prt_shape){4, {signal->shape.dims[0], windows, bins, 2}}));
    *PRT_GEOMETRY(call, prt_fourier_geometry) =
        (prt_fourier_geometry){.length = (size_t)length,
                               .outer = (size_t)signal->shape.dims[0],
                               .inner = (size_t)windows,
                               .has_window = window != NULL,
                               .input = {.parts = stft_parts(signal),
                                         .samples = (size_t)length,
                                         .outer_step = (size_t)samples,
                                         .inner_step = (size_t)step,
                                         .sample_step = 1},
                               .output = {.parts = 2,
                                          .samples = (size_t)bins,
                                          .outer_step = (size_t)(windows * bins),
                                          .inner_step = (size_t)bins,
                                          .sample_step = 1}};
    return PRT_OK;
}

PRT_OPERATOR(onnx, STFT, FOURIER, .min_inputs = 2, .max_inputs = 4,
             .shape_inputs = PRT_INPUT(HOP_LENGTH) | PRT_INPUT(WINDOW_LENGTH), .parse = parse_stft,
             .infer = infer_stft);
