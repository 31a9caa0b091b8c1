/* Depthwise and narrowly grouped convolution, a few lines of the output at a time. */
#include "backends/simd/conv/conv.h"
#include "built_windows.h"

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
           (size == 1 || (PRT_BUILDS_SMALL_GROUPS && conv->processor->lanes / 2 % size == 0 && line.kernel == 3 &&
                          prt_line_has_runs(&line)));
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

    if (PRT_BUILDS_SMALL_GROUPS && group_size(conv) > 1)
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

size_t prt_depthwise_scratch_size(const prt_convolution *conv)
{
    return prt_saturating_multiply((size_t)conv->window.height.kernel,
                                   PRT_MAX_DEPTHWISE_LINES * PRT_FLOATS_PER_POINTER);
}

/* Points to the input lines under `count` output lines, which are `step` apart, or to NULL for padding. */
static void locate_lines(const prt_convolution *conv, const prt_depthwise_band *band, size_t line, size_t count,
                         size_t step, const float **lines)
{
    const prt_window_axis *height = &conv->window.height;
    const float *image = band->ring ? band->ring : conv->input.data + (ptrdiff_t)band->image * conv->input.image_stride;
    const int64_t held = band->ring ? (int64_t)band->ring_lines : height->input;
    int64_t top = (int64_t)line * height->stride - height->pad_begin;
    const int64_t lap = PRT_MAX(top, 0) / held * held; /* the line at the start of the ring */

    for (size_t index = 0; index < count; index++, top += (int64_t)step * height->stride)
        for (int64_t tap = 0; tap < height->kernel; tap++) {
            const int64_t y = top + tap * height->dilation, place = y - lap < held ? y - lap : y - lap - held;

            *lines++ = y >= 0 && y < height->input ? image + place * conv->input.line_stride : NULL;
        }
}

/* For a window that no micro-kernel is unrolled for. `table` is the band's `lines`. */
static void convolve_line_by_line(const prt_processor *processor, const prt_band_args *band, const float **table)
{
    const size_t taps = band->first.line_count;

    PRT_ASSERT(band->first.group_size == 1);
    for (size_t line = 0; line < band->height; line++, table += taps) {
        prt_line_args args = band->first;
        size_t first = 0, end;

        while (first < taps && !table[first])
            first++;
        for (end = first; end < taps && table[end]; end++)
            table[end] += band->input_offset;
        args.lines = table + first;
        args.line_count = end - first;
        args.weights += first * (size_t)args.kernel * processor->lanes;
        args.output += (ptrdiff_t)line * band->output_line_stride;
        prt_depthwise_pool_kernels_for(processor->isa)->depthwise_line(&args);
    }
}

/* All but the lines and the output. */
static prt_band_args band_args_for(const prt_convolution *conv, const prt_depthwise_band *band)
{
    const prt_simd_epilogue *epilogue = &conv->epilogue;
    const size_t channel = band->channels.first, weights = prt_convolution_taps(conv) * group_size(conv);
    prt_band_args args = {
        .first = prt_line_args_for(&conv->window.width, band->channels.end - channel, conv->input.pixel_stride),
        .input_offset = (ptrdiff_t)channel,
        .slides_by_one = conv->window.height.stride == 1};

    PRT_ASSERT(channel % conv->processor->lanes == 0);
    args.first.line_count = (size_t)conv->window.height.kernel;
    args.first.output_stride = band->pixel_stride;
    args.first.group_size = group_size(conv);
    args.first.weights = conv->weights + channel * weights;
    args.first.group_floats = weights * conv->processor->lanes;
    args.first.bias = epilogue->bias ? epilogue->bias + channel : NULL;

    /* These micro-kernels have no addend, and the activation must come after it. */
    if (!epilogue->addend.data)
        args.first.activation = epilogue->activation;
    return args;
}

/* With a dilation, the output lines that share their inputs are that far apart, so those go together. */
void prt_depthwise_compute(const prt_convolution *conv, const prt_depthwise_band *band, float *scratch)
{
    const prt_depthwise_pool_kernels *kernels = prt_depthwise_pool_kernels_for(conv->processor->isa);
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output, count = band->lines.end - band->lines.first;
    const size_t step = height->stride == 1 ? PRT_MIN((size_t)height->dilation, count) : 1;
    const ptrdiff_t line_stride = (ptrdiff_t)width * band->pixel_stride;
    const float **table = (const float **)scratch;
    prt_band_args args = band_args_for(conv, band);
    const prt_out_matrix results = {.data = band->target + band->channels.first,
                                    .row_stride = band->pixel_stride,
                                    .rows = count * width,
                                    .columns = args.first.channels};

    args.first.lines = table;
    args.output_line_stride = (ptrdiff_t)step * line_stride;
    for (size_t phase = 0; phase < step; phase++)
        for (size_t line = phase; line < count; line += args.height * step) {
            args.height = PRT_MIN(prt_divide_up(count - line, step), PRT_MAX_DEPTHWISE_LINES);
            args.first.output = results.data + (ptrdiff_t)line * line_stride;
            locate_lines(conv, band, band->lines.first + line, args.height, step, table);
            if (!(args.first.group_size > 1 ? kernels->grouped_band : kernels->depthwise_band)(&args))
                convolve_line_by_line(conv->processor, &args, table);
        }
    prt_simd_epilogue_apply(&conv->epilogue, conv->epilogue.addend.data ? 0 : conv->epilogue.in_register_count, results,
                            (band->image * (size_t)height->output + band->lines.first) * width, band->channels.first);
}

typedef struct depthwise_args {
    const prt_step *step;
    const prt_convolution *conv;
    float *output;
} depthwise_args;

/* Lines are counted over the batch. */
static void convolve_lines(void *data, size_t worker, size_t first, size_t end)
{
    const depthwise_args *args = data;
    const prt_convolution *conv = args->conv;
    const size_t height = (size_t)conv->window.height.output;
    const size_t width = (size_t)conv->window.width.output, line_floats = width * conv->output_channels;
    const size_t stride = (size_t)PRT_MIN(conv->window.height.stride, conv->window.height.input + 1);
    const size_t most =
        prt_depthwise_band_lines(conv->processor, line_floats * stride) * (size_t)conv->window.height.dilation;

    for (size_t count; first < end; first += count) {
        const size_t line = first % height;

        count = PRT_MIN(PRT_MIN(end - first, height - line), most);
        prt_depthwise_compute(conv,
                              &(prt_depthwise_band){.image = first / height,
                                                    .lines = {line, line + count},
                                                    .channels = {0, conv->output_channels},
                                                    .target = args->output + first * width * conv->output_stride,
                                                    .pixel_stride = (ptrdiff_t)conv->output_stride},
                              prt_simd_scratch(args->step, worker));
    }
}

void prt_depthwise_run(const prt_step *step, const prt_convolution *conv, float *output)
{
    const size_t cycles = prt_convolution_pixels(conv) * prt_depthwise_packed_size(conv) / conv->processor->lanes;

    prt_simd_split(step, conv->batch * (size_t)conv->window.height.output, 1, cycles, convolve_lines,
                   &(depthwise_args){step, conv, output});
}
