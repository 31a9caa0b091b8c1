/* 8-bit convolution as a GEMM whose rows of A are read in place from a channels-last image. The image is first copied
 * if it needs padding, or if the instruction set needs its bytes in another form. */
#include "backends/simd/int8/int8.h"

#include <string.h>

enum { COLOUR_CHANNELS = 3 };

typedef struct conv_state {
    prt_int8_gemm gemm;
    size_t copy_bytes; /* 0 if the input is read where it is */
    prt_shape padded;  /* [batch, spatial axes] */
    size_t pixel_bytes;
} conv_state;

static prt_weight_layout layout_of(const prt_conv_geometry *geometry)
{
    const prt_window_axis *last = &geometry->window.axes[geometry->window.rank - 1];
    const size_t taps = prt_window_taps(&geometry->window), channels = geometry->input_channels / geometry->groups;
    const size_t filters = geometry->output_channels / geometry->groups;
    const size_t adjacent_taps = geometry->groups == 1 && last->dilation == 1 ? (size_t)last->kernel : 1;

    return (prt_weight_layout){.groups = {1, {(int64_t)geometry->groups}},
                               .strides = {.batch = {(int64_t)(filters * channels * taps)},
                                           .row = (int64_t)taps,
                                           .column = (int64_t)(channels * taps)},
                               .columns = filters,
                               .ks = taps / adjacent_taps,
                               .run_taps = adjacent_taps,
                               .channels = channels};
}

static prt_status pack_conv(prt_step *step, void **packed)
{
    const prt_weight_layout layout = layout_of(PRT_GEOMETRY(&step->call, prt_conv_geometry));

    return prt_make_packed_weights(step, &layout, packed);
}

static prt_status bind_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_weight_layout layout = layout_of(geometry);
    const size_t element_bytes = prt_int8_gemm_kernels_of(step)->element_bytes;
    const size_t output_size = prt_type_size(step->call.outputs[0]->type);
    const prt_padded_image image = {&geometry->window, geometry->batch, geometry->input_channels * element_bytes};
    const prt_tensor *input = step->call.inputs[0];
    conv_state *state = PRT_STATE(step, conv_state);
    prt_int8_gemm *gemm = &state->gemm;
    size_t bytes;

    if (!prt_padded_image_size(&image, &state->padded, &bytes))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the padded input takes more than 2 GiB");
    state->pixel_bytes = image.pixel_size;

    const bool needs_copy =
        bytes != prt_tensor_count(input) || prt_activation_flip(step) || !prt_tensor_is_channels_last(input);

    step->workspace_bytes = state->copy_bytes = needs_copy ? prt_round_up(bytes, PRT_ALIGNMENT) : 0;
    PRT_TRY(prt_begin_int8_gemm(step, &layout, geometry->batch * prt_window_output_size(&geometry->window), gemm));
    prt_list_window_offsets(&image, layout.run_taps > 1, gemm->row_offsets, gemm->run_offsets);
    gemm->row_bytes = PRT_MIN(bytes / gemm->rows, image.pixel_size * prt_window_taps(&geometry->window));
    gemm->input_groups.batch[0] = (int64_t)(layout.channels * element_bytes);
    gemm->output_group_step = layout.columns * output_size;
    gemm->output_row_step = geometry->output_channels * output_size;
    return PRT_OK;
}

/* ---- The padded copy, a line of pixels at a time ---- */

typedef struct copy_args {
    const prt_step *step;
    const prt_int8_gemm_kernels *kernels;
    uint8_t flip, zero;
} copy_args;

static uint8_t *fill_with_zero_point(const copy_args *copy, uint8_t *target, size_t bytes)
{
    const uint16_t element = copy->zero ^ copy->flip;

    if (copy->kernels->element_bytes == 1 || element == 0)
        return (uint8_t *)memset(target, element, bytes) + bytes;
    for (size_t done = 0; done < bytes; done += sizeof element)
        memcpy(target + done, &element, sizeof element);
    return target + bytes;
}

static void copy_pixels(const copy_args *copy, const uint8_t *source, size_t pixels, uint8_t *target)
{
    const prt_tensor *input = copy->step->call.inputs[0];
    const size_t channels = (size_t)input->shape.dims[1];
    const int64_t channel_stride = input->strides[1], pixel_stride = input->strides[input->shape.rank - 1];
    uint8_t gathered[PRT_INT8_INTERLEAVED_PIXELS * PRT_INT8_MAX_INTERLEAVED_CHANNELS + PRT_SLACK];

    if (channels > PRT_INT8_MAX_INTERLEAVED_CHANNELS ||
        (pixel_stride == (int64_t)channels && (channel_stride == 1 || channels == 1))) {
        copy->kernels->convert(source, pixels * channels, copy->flip, target);
        return;
    }
    for (size_t first = 0; first < pixels; first += PRT_INT8_INTERLEAVED_PIXELS) {
        const size_t count = PRT_MIN(pixels - first, PRT_INT8_INTERLEAVED_PIXELS);
        const uint8_t *start = source + (int64_t)first * pixel_stride;

        if (channels == COLOUR_CHANNELS && pixel_stride == 1)
            prt_int8_kernels_of(copy->step)->interleave_colours(start, channel_stride, count, gathered);
        else
            for (size_t channel = 0; channel < channels; channel++)
                for (size_t pixel = 0; pixel < count; pixel++)
                    gathered[pixel * channels + channel] =
                        start[(int64_t)channel * channel_stride + (int64_t)pixel * pixel_stride];
        copy->kernels->convert(gathered, count * channels, copy->flip,
                               target + first * channels * copy->kernels->element_bytes);
    }
}

/* NULL for a line in the padding. */
static const uint8_t *source_line(const prt_step *step, size_t line)
{
    const prt_window *window = &PRT_GEOMETRY(&step->call, prt_conv_geometry)->window;
    const conv_state *state = PRT_STATE(step, conv_state);
    const prt_tensor *input = step->call.inputs[0];
    int64_t offset = 0;

    for (size_t axis = window->rank - 1; axis-- > 0;) {
        const size_t length = (size_t)state->padded.dims[axis + 1];
        const int64_t position = (int64_t)(line % length) - window->axes[axis].pad_begin;

        if (position < 0 || position >= window->axes[axis].input)
            return NULL;
        offset += position * input->strides[axis + 2];
        line /= length;
    }
    return prt_tensor_count(input) ? (const uint8_t *)input->data + offset + (int64_t)line * input->strides[0] : NULL;
}

static void copy_lines(void *data, size_t worker, size_t first, size_t end)
{
    const copy_args *copy = data;
    const prt_window *window = &PRT_GEOMETRY(&copy->step->call, prt_conv_geometry)->window;
    const prt_window_axis *last = &window->axes[window->rank - 1];
    const conv_state *state = PRT_STATE(copy->step, conv_state);
    const size_t line_bytes = (size_t)state->padded.dims[window->rank] * state->pixel_bytes;

    (void)worker;
    for (size_t line = first; line < end; line++) {
        const uint8_t *source = source_line(copy->step, line);
        uint8_t *target = (uint8_t *)copy->step->workspace->data + line * line_bytes;

        if (!source) {
            fill_with_zero_point(copy, target, line_bytes);
            continue;
        }
        target = fill_with_zero_point(copy, target, (size_t)last->pad_begin * state->pixel_bytes);
        copy_pixels(copy, source, (size_t)last->input, target);
        fill_with_zero_point(copy, target + (size_t)last->input * state->pixel_bytes,
                             (size_t)last->pad_end * state->pixel_bytes);
    }
}

static const uint8_t *prepare_image(const prt_step *step)
{
    const conv_state *state = PRT_STATE(step, conv_state);
    copy_args copy = {.step = step,
                      .kernels = prt_int8_gemm_kernels_of(step),
                      .flip = prt_activation_flip(step),
                      .zero = prt_zero_byte(&step->call)};

    if (state->copy_bytes == 0)
        return step->call.inputs[0]->data;
    prt_simd_split(step, prt_shape_product(&state->padded, 0, state->padded.rank - 1), 1,
                   state->copy_bytes / PRT_INT8_CONVERT_PER_CYCLE, copy_lines, &copy);
    return step->workspace->data;
}

static prt_status run_conv(prt_step *step)
{
    const conv_state *state = PRT_STATE(step, conv_state);

    prt_run_int8_gemm(step, &state->gemm, step->packed, prepare_image(step));
    return PRT_OK;
}

static prt_status bind_winograd(prt_step *step)
{
    PRT_TRY(bind_conv(step));
    step->workspace_bytes += prt_int8_winograd_bytes(step);
    return PRT_OK;
}

static prt_status run_winograd(prt_step *step)
{
    const conv_state *state = PRT_STATE(step, conv_state);

    prt_run_int8_winograd(step, &state->gemm.weights, prepare_image(step),
                          (uint8_t *)step->workspace->data + state->copy_bytes);
    return PRT_OK;
}

static const prt_kernel conv_kernel = {.name = "int8_conv",
                                       .state_size = sizeof(conv_state),
                                       .pack = pack_conv,
                                       .unpack = PRT_UNPACK_WEIGHTS,
                                       .bind = bind_conv,
                                       .run = run_conv};
static const prt_kernel winograd_kernel = {.name = "int8_winograd",
                                           .state_size = sizeof(conv_state),
                                           .pack = pack_conv,
                                           .unpack = PRT_UNPACK_WEIGHTS,
                                           .bind = bind_winograd,
                                           .run = run_winograd};

const char *prt_simd_claim_integer_conv(const prt_step *step, prt_claim *claim)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t weights = prt_qgemm_position(&step->call, PRT_QGEMM_B);
    const char *refusal = prt_claim_int8_gemm(step, claim);

    if (refusal)
        return refusal;
    if (step->call.inputs[weights]->constness != PRT_CONSTANT)
        return "the weights are not constant";
    if (prt_suits_int8_depthwise(geometry))
        claim->kernel = PRT_BUILT_neon && prt_int8_gemm_kernels_of(step)->depthwise_taps ? &prt_int8_depthwise_taps
                                                                                         : &prt_int8_depthwise;
    else
        claim->kernel = prt_suits_int8_winograd(step) ? &winograd_kernel : &conv_kernel;
    claim->inputs[weights].layout = PRT_LAYOUT_UNREAD;
    claim->inputs[0].layout =
        claim->kernel == &conv_kernel && geometry->input_channels <= PRT_INT8_MAX_INTERLEAVED_CHANNELS
            ? PRT_LAYOUT_ANY
            : PRT_LAYOUT_CHANNELS_LAST;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return NULL;
}

PRT_CLAIM(INTEGER_CONV, prt_simd_claim_integer_conv);
