/* A depthwise convolution and its neighbours, in pieces that never leave the core's cache.
 *
 * By lines. The wide tensors between the layers exist only as a ring of lines that the depthwise window slides over,
 * and a band of its results. Threads divide the lines.
 *
 * By panels, for small images with many channels. One panel of the first layer's weights gives some channels of a whole
 * image, and the depthwise layer needs no others. Threads divide the panels, so none reads all the weights, and no line
 * is computed twice. A third layer would need all the channels, so it runs as a step of its own. */
#include "backends/simd/conv/conv_block.h"
#include "built_windows.h"

typedef struct block_args {
    prt_block_layers block;
    const prt_convolution *before, *depthwise, *after; /* the first and the last may be NULL */
    prt_panels panels;                                 /* of `before` */
    bool goes_by_panels;
    size_t pixel_stride; /* in the ring and the band */
    size_t band_lines, ring_lines;
    size_t ring_size, band_size, depthwise_size, before_size; /* the parts of a worker's scratch memory, in order */
} block_args;

static void size_buffers(block_args *args, size_t band_lines)
{
    const prt_window_axis *height = &args->depthwise->window.height, *width = &args->depthwise->window.width;
    const size_t ring_line = args->before ? (size_t)width->input * args->pixel_stride : 0;
    const size_t band_line = args->after ? (size_t)width->output * args->pixel_stride : 0;

    args->band_lines = PRT_MIN(band_lines, (size_t)height->output);
    args->ring_lines = PRT_MIN((args->band_lines - 1) * (size_t)height->stride + (size_t)prt_window_extent(height),
                               (size_t)height->input);
    args->ring_size = prt_aligned_floats(prt_saturating_multiply(args->ring_lines, ring_line));
    args->band_size = prt_aligned_floats(prt_saturating_multiply(args->band_lines, band_line));
}

static bool panels_pay(const block_args *args)
{
    const prt_window_2d *window = &args->depthwise->window;

    return args->before && prt_convolution_is_pointwise(args->before) &&
           prt_conv_block_suits_panels(args->before->processor, prt_worker_count(&args->block.step->call),
                                       (size_t)(window->height.input * window->width.input), args->panels.nr,
                                       args->depthwise->batch * prt_panel_count(&args->panels));
}

static void describe(const prt_step *step, block_args *args)
{
    const size_t middle = PRT_PARAMS(&step->call, prt_conv_block_params)->depthwise;
    const prt_processor *processor = prt_simd_processor(step);

    prt_block_describe(step, &args->block);
    args->depthwise = &args->block.layers[middle];
    args->before = middle > 0 ? args->depthwise - 1 : NULL;
    args->after = middle + 1 < args->block.count ? args->depthwise + 1 : NULL;
    args->panels = args->before ? prt_conv_gemm_panels(args->before) : (prt_panels){.nr = 1};
    args->goes_by_panels = !args->after && panels_pay(args);
    args->depthwise_size = prt_aligned_floats(prt_depthwise_scratch_size(args->depthwise));
    args->before_size = args->before ? prt_aligned_floats(prt_conv_gemm_scratch_size(args->before)) : 0;
    if (args->goes_by_panels) {
        /* A panel's channels keep their places in a pixel, and so the later panels' images begin further on. */
        args->pixel_stride = args->panels.nr;
        size_buffers(args, SIZE_MAX);
        args->ring_size += prt_aligned_floats(args->panels.n);
        return;
    }
    args->pixel_stride = prt_conv_block_pixel_stride(processor, args->depthwise->output_channels);
    size_buffers(args, PRT_MAX_DEPTHWISE_LINES);
    while (prt_conv_block_band_is_too_high(processor, args->band_lines, (size_t)args->depthwise->window.width.output,
                                           prt_saturating_add(args->ring_size, args->band_size)))
        size_buffers(args, args->band_lines / 2);
}

/* Computes some panels of lines [first, end) of an image's first layer into their places in the ring. */
static void fill_ring(const block_args *args, size_t image, prt_range lines, prt_range panels, float *ring)
{
    const size_t height = (size_t)args->depthwise->window.height.input,
                 width = (size_t)args->depthwise->window.width.input;
    float *scratch = ring + args->ring_size + args->band_size + args->depthwise_size;

    for (size_t first = lines.first, count; first < lines.end; first += count) {
        const size_t place = first % args->ring_lines, pixel = (image * height + first) * width;

        count = PRT_MIN(lines.end - first, args->ring_lines - place);

        const prt_cells cells = {
            .first_row = pixel, .end_row = pixel + count * width, .first_panel = panels.first, .end_panel = panels.end};

        prt_conv_gemm_compute(args->before, cells, ring + place * width * args->pixel_stride,
                              (ptrdiff_t)args->pixel_stride, scratch);
    }
}

/* The input line that a tap of an output line reads, or the nearest edge. */
static size_t line_under(const prt_window_axis *height, size_t line, int64_t offset)
{
    const int64_t source = (int64_t)line * height->stride - height->pad_begin + offset;

    return (size_t)PRT_MIN(PRT_MAX(source, 0), height->input);
}

/* Computes some panels' channels of an image's lines. The ring already holds the input lines before `*ready`. */
static void compute_band(const block_args *args, size_t image, prt_range lines, prt_range panels, size_t *ready,
                         float *ring)
{
    const prt_convolution *conv = args->depthwise;
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output, pixels = (lines.end - lines.first) * width;
    const size_t pixel = (image * (size_t)height->output + lines.first) * width;
    const prt_out_matrix output = prt_submatrix(args->block.output, pixel, pixels, 0, args->block.output.columns);
    prt_depthwise_band band = {.image = image,
                               .lines = lines,
                               .channels = {0, conv->output_channels},
                               .target = args->after ? ring + args->ring_size : output.data,
                               .pixel_stride = args->after ? (ptrdiff_t)args->pixel_stride : output.row_stride};

    if (args->before) {
        const size_t begin = PRT_MAX(*ready, line_under(height, lines.first, 0));

        *ready = line_under(height, lines.end - 1, prt_window_extent(height));
        fill_ring(args, image, (prt_range){begin, *ready}, panels, ring);
        band.channels.first = panels.first * args->panels.nr;
        band.channels.end = PRT_MIN(panels.end * args->panels.nr, args->panels.n);
        band.ring = ring;
        band.ring_lines = args->ring_lines;
    }
    prt_depthwise_compute(conv, &band, ring + args->ring_size + args->band_size);
    if (args->after) {
        const prt_gemm gemm =
            prt_pointwise_gemm(args->after, (prt_matrix){band.target, band.pixel_stride, 1}, pixel, output);

        prt_gemm_compute(&gemm, 0, prt_panel_count(&gemm.b));
    }
}

static float *prepare_scratch(const block_args *args, size_t worker)
{
    float *ring = prt_simd_scratch(args->block.step, worker);

    if (args->before)
        prt_conv_gemm_prepare(args->before, ring + args->ring_size + args->band_size + args->depthwise_size);
    return ring;
}

/* Where a worker's last range of lines ended. If its next one begins there, the ring still holds the shared lines. */
typedef struct progress {
    size_t line, ready;
} progress;

static size_t buffers_size(const block_args *args)
{
    return prt_saturating_add(prt_saturating_add(args->ring_size, args->band_size),
                              prt_saturating_add(args->depthwise_size, args->before_size));
}

static progress *progress_of(const block_args *args, size_t worker)
{
    return (progress *)(prt_simd_scratch(args->block.step, worker) + buffers_size(args));
}

/* Lines are counted over the batch. */
static void convolve_lines(void *data, size_t worker, size_t first, size_t end)
{
    const block_args *args = data;
    const size_t height = (size_t)args->depthwise->window.height.output;
    const prt_range panels = {0, prt_panel_count(&args->panels)};
    progress *last = progress_of(args, worker);
    const bool continues = last->line == first;
    float *ring = continues ? prt_simd_scratch(args->block.step, worker) : prepare_scratch(args, worker);
    size_t ready = continues ? last->ready : 0;

    for (size_t image = first / height; image * height < end; image++) {
        const prt_range own = prt_range_in_group(first, end, image, height);

        if (own.first == 0)
            ready = 0;
        for (size_t line = own.first; line < own.end; line += args->band_lines)
            compute_band(args, image, (prt_range){line, PRT_MIN(line + args->band_lines, own.end)}, panels, &ready,
                         ring);
    }
    *last = (progress){.line = end, .ready = ready};
}

/* The range counts each panel's images in turn. */
static void convolve_panels(void *data, size_t worker, size_t first, size_t end)
{
    const block_args *args = data;
    const size_t batch = args->depthwise->batch;
    float *ring = prepare_scratch(args, worker);

    for (size_t index = first; index < end; index++) {
        size_t ready = 0;

        compute_band(args, index % batch, (prt_range){0, args->band_lines},
                     (prt_range){index / batch, index / batch + 1}, &ready, ring);
    }
}

/* A further task cuts a band in two, which costs about as much as another pass over the weights. */
static void split_lines(block_args *args, size_t cycles)
{
    const prt_step *step = args->block.step;

    for (size_t worker = 0; worker < prt_worker_count(&step->call); worker++)
        *progress_of(args, worker) = (progress){.line = SIZE_MAX};
    prt_simd_split_with_setup(step, args->depthwise->batch * (size_t)args->depthwise->window.height.output, 1, cycles,
                              prt_block_setup_cycles(&args->block), convolve_lines, args);
}

static prt_status run_block(prt_step *step)
{
    block_args args;

    describe(step, &args);
    prt_block_locate(&args.block);

    const size_t batch = args.depthwise->batch, cycles = prt_block_cycles(&args.block);

    if (args.before)
        args.block.layers[1].input =
            (prt_images){.line_stride = args.depthwise->window.width.input * (ptrdiff_t)args.pixel_stride,
                         .pixel_stride = (ptrdiff_t)args.pixel_stride};
    if (args.goes_by_panels)
        prt_simd_split(step, batch * prt_panel_count(&args.panels), 1, cycles, convolve_panels, &args);
    else
        split_lines(&args, cycles);
    return PRT_OK;
}

static prt_status bind_block(prt_step *step)
{
    block_args args;

    describe(step, &args);
    return prt_simd_reserve(step, prt_saturating_add(buffers_size(&args), sizeof(progress) / sizeof(float)));
}

static const char *refuse_unless_faster(const block_args *args)
{
    const prt_convolution *conv = args->depthwise;
    const prt_window_axis *height = &conv->window.height;
    const int64_t overlap = PRT_MAX(prt_window_extent(height) - height->stride, 0);
    const prt_conv_block_work work = {.wide_floats = conv->batch * (size_t)(height->input * conv->window.width.input) *
                                                     conv->output_channels,
                                      .weight_floats = prt_block_packed_size(&args->block),
                                      .buffer_floats = prt_saturating_add(args->ring_size, args->band_size),
                                      .input_lines = conv->batch * (size_t)height->input,
                                      .shared_lines = args->before ? (size_t)overlap : 0};

    if (!prt_depthwise_applies(conv) || (args->after && !prt_convolution_is_pointwise(args->after)) ||
        (PRT_BUILDS_WINOGRAD && args->before && prt_winograd_pays(args->before)))
        return "these convolutions are faster one by one";
    if (args->goes_by_panels)
        return NULL;
    return prt_conv_block_drawback(conv->processor, prt_worker_count(&args->block.step->call), &work);
}

const char *prt_claim_depthwise_block(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "conv_block", .pack = prt_block_pack, .bind = bind_block, .run = run_block};
    block_args args;

    describe(step, &args);
    claim->kernel = &kernel;
    claim->inputs[0].layout = prt_convolution_layout(&args.block.layers[0], step->call.inputs[0]);
    return refuse_unless_faster(&args);
}
