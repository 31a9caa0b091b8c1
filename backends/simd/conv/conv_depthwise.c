/* Depthwise and narrowly grouped convolution, one line of the output at a time. */
#include "backends/simd/conv/conv.h"

#include <string.h>

static size_t group_size(const prt_convolution *conv)
{
    return conv->output_channels / conv->groups;
}

bool prt_depthwise_applies(const prt_convolution *conv)
{
    const prt_line_args line = prt_line_args_for(&conv->window.width, 0, 0);
    const size_t size = group_size(conv);

    return conv->groups > 1 && conv->input_channels == conv->output_channels && !conv->is_volume &&
           (size == 1 || (conv->processor->lanes / 2 % size == 0 && line.kernel == 3 && prt_line_has_runs(&line)));
}

size_t prt_depthwise_packed_size(const prt_convolution *conv)
{
    return prt_saturating_multiply(prt_round_up(conv->output_channels, conv->processor->lanes),
                                   prt_convolution_taps(conv) * group_size(conv));
}

/* Each vector of channels gets [line, set, tap, lane]. A weight is in set number input ^ output, both counted within
 * their group. */
static void pack_groups(const prt_convolution *conv, const char *weights, float *target)
{
    const size_t lanes = conv->processor->lanes, size = group_size(conv);
    const size_t taps = prt_convolution_taps(conv), width = (size_t)conv->window.width.kernel;

    memset(target, 0, prt_depthwise_packed_size(conv) * sizeof *target);
    for (size_t channel = 0; channel < conv->output_channels; channel++) {
        float *lane = target + channel / lanes * lanes * taps * size + channel % lanes;

        for (size_t input = 0; input < size; input++) {
            const size_t set = input ^ (channel % size);

            for (size_t line = 0; line < taps / width; line++)
                for (size_t tap = 0; tap < width; tap++, weights += sizeof *target)
                    memcpy(lane + ((line * size + set) * width + tap) * lanes, weights, sizeof *target);
        }
    }
}

void prt_depthwise_pack(const prt_convolution *conv, const void *weights, float *target)
{
    const size_t taps = prt_convolution_taps(conv);
    const prt_panels panels = {.k = taps, .n = conv->output_channels, .nr = conv->processor->lanes};

    if (group_size(conv) > 1)
        pack_groups(conv, weights, target);
    else
        prt_pack_panels(conv->processor, &panels, (prt_matrix){weights, 1, (ptrdiff_t)taps}, 1, 0,
                        prt_panel_count(&panels), target);
}

prt_line_span prt_line_span_of(const prt_window_axis *height, size_t output_line)
{
    const ptrdiff_t top = (ptrdiff_t)(output_line % (size_t)height->output) * height->stride - height->pad_begin;
    const ptrdiff_t skipped = prt_taps_before(top, 0, height->kernel, height->dilation);

    return (prt_line_span){skipped, prt_taps_before(top, height->input, height->kernel, height->dilation) - skipped,
                           top + skipped * height->dilation};
}

prt_line_args prt_line_args_for(const prt_window_axis *width, size_t channels, ptrdiff_t input_stride)
{
    return (prt_line_args){.input_width = width->input,
                           .input_stride = input_stride,
                           .kernel = width->kernel,
                           .stride = width->stride,
                           .dilation = width->dilation,
                           .pad = width->pad_begin,
                           .output_width = width->output,
                           .output_stride = (ptrdiff_t)channels,
                           .channels = channels};
}

void prt_depthwise_line(const prt_convolution *conv, size_t line, prt_line_span span, const float *const *lines,
                        float *target, ptrdiff_t pixel_stride)
{
    const prt_depthwise_pool_kernels *kernels = prt_depthwise_pool_kernels_for(conv->processor->isa);
    const prt_simd_epilogue *epilogue = &conv->epilogue;
    const size_t lanes = conv->processor->lanes, width = (size_t)conv->window.width.output;
    prt_line_args args = prt_line_args_for(&conv->window.width, conv->output_channels, conv->input.pixel_stride);

    args.lines = lines;
    args.line_count = (size_t)span.count;
    args.output = target;
    args.output_stride = pixel_stride;
    args.group_size = group_size(conv);
    args.weights = conv->weights + (size_t)(span.skipped * args.kernel) * args.group_size * lanes;
    args.group_floats = prt_convolution_taps(conv) * args.group_size * lanes;
    args.bias = epilogue->bias;

    /* These micro-kernels have no addend, and the activation must come after it. */
    if (!epilogue->addend.data)
        args.activation = epilogue->activation;
    (args.group_size > 1 ? kernels->grouped : kernels->depthwise)(&args);
    prt_simd_epilogue_apply(
        epilogue, epilogue->addend.data ? 0 : epilogue->in_register_count,
        (prt_out_matrix){.data = target, .row_stride = pixel_stride, .rows = width, .columns = conv->output_channels},
        line * width, 0);
}

size_t prt_depthwise_scratch_size(const prt_convolution *conv)
{
    return (size_t)conv->window.height.kernel * PRT_FLOATS_PER_POINTER;
}

typedef struct depthwise_args {
    const prt_step *step;
    const prt_convolution *conv;
    float *output;
} depthwise_args;

static void convolve_lines(void *data, size_t worker, size_t first, size_t end)
{
    const depthwise_args *args = data;
    const prt_convolution *conv = args->conv;
    const prt_window_axis *height = &conv->window.height;
    const float **lines = (const float **)prt_simd_scratch(args->step, worker);

    for (size_t line = first; line < end; line++) {
        const float *image = conv->input.data + (ptrdiff_t)(line / (size_t)height->output) * conv->input.image_stride;
        const prt_line_span span = prt_line_span_of(height, line);

        for (ptrdiff_t index = 0; index < span.count; index++)
            lines[index] = image + (span.first + index * height->dilation) * conv->input.line_stride;
        prt_depthwise_line(conv, line, span, lines,
                           args->output + line * (size_t)conv->window.width.output * conv->output_stride,
                           (ptrdiff_t)conv->output_stride);
    }
}

void prt_depthwise_run(const prt_step *step, const prt_convolution *conv, float *output)
{
    const size_t cycles = prt_convolution_pixels(conv) * prt_depthwise_packed_size(conv) / conv->processor->lanes;

    prt_simd_split(step, conv->batch * (size_t)conv->window.height.output, 1, cycles, convolve_lines,
                   &(depthwise_args){step, conv, output});
}
