/* A conv block: a depthwise convolution and its neighbours, a few lines at a time. The wide tensors between them exist
 * only as a ring of lines that the depthwise window slides over, and a band of its results, so they never leave the
 * core's cache. */
#include "kernels/ops/conv/conv_block.h"
#include "backends/simd/conv/conv.h"

enum { MAX_KERNEL_HEIGHT = 7 };

typedef struct conv_block_args {
    const prt_step *step;
    size_t count;
    prt_convolution layers[PRT_MAX_CONV_BLOCK_LAYERS];
    prt_convolution *before, *depthwise, *after; /* the first and the last may be NULL */
    size_t pixel_stride;                         /* in the ring and the band: whole vectors */
    size_t band_lines, ring_lines;
    size_t ring_size, band_size, before_size;
    float *output;
    size_t output_stride; /* from pixel to pixel */
} conv_block_args;

static size_t aligned(size_t floats)
{
    return prt_saturating_add(floats, PRT_MAX_LANES - 1) / PRT_MAX_LANES * PRT_MAX_LANES;
}

static void describe(const prt_step *step, conv_block_args *args)
{
    const prt_conv_block_params *params = PRT_PARAMS(&step->call, prt_conv_block_params);
    const prt_conv_block_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_block_geometry);

    args->step = step;
    args->count = params->count;
    for (size_t layer = 0; layer < args->count; layer++)
        prt_convolution_begin(&args->layers[layer], prt_simd_processor(step), &geometry->layers[layer]);
    args->depthwise = &args->layers[params->depthwise];
    args->before = params->depthwise > 0 ? args->depthwise - 1 : NULL;
    args->after = params->depthwise + 1 < args->count ? args->depthwise + 1 : NULL;

    const prt_window_axis *height = &args->depthwise->window.height, *width = &args->depthwise->window.width;

    args->pixel_stride = prt_round_up(args->depthwise->groups, prt_simd_processor(step)->lanes);
    args->band_lines = PRT_MIN(prt_divide_up(PRT_CONV_BLOCK_PIXELS, (size_t)width->output), (size_t)height->output);
    args->ring_lines = PRT_MIN((args->band_lines - 1) * (size_t)height->stride + (size_t)prt_window_extent(height),
                               (size_t)height->input);
    args->ring_size =
        args->before ? aligned(prt_saturating_multiply(args->ring_lines * (size_t)width->input, args->pixel_stride))
                     : 0;
    args->band_size =
        args->after ? aligned(prt_saturating_multiply(args->band_lines * (size_t)width->output, args->pixel_stride))
                    : 0;
    args->before_size = args->before ? aligned(prt_conv_gemm_scratch_size(args->before)) : 0;
}

static size_t all_panels(const prt_convolution *conv)
{
    const prt_panels panels = prt_conv_gemm_panels(conv);

    return prt_panel_count(&panels);
}

/* Computes lines [first, end) of an image's first layer into their places in the ring. */
static void fill_ring(const conv_block_args *args, size_t image, size_t first, size_t end, float *ring)
{
    const size_t height = (size_t)args->depthwise->window.height.input,
                 width = (size_t)args->depthwise->window.width.input;

    for (size_t count; first < end; first += count) {
        const size_t place = first % args->ring_lines, pixel = (image * height + first) * width;

        count = PRT_MIN(end - first, args->ring_lines - place);

        const prt_cells cells = {
            .first_row = pixel, .end_row = pixel + count * width, .end_panel = all_panels(args->before)};

        prt_conv_gemm_compute(args->before, cells, ring + place * width * args->pixel_stride,
                              (ptrdiff_t)args->pixel_stride, ring + args->ring_size + args->band_size);
    }
}

static void depthwise_line(const conv_block_args *args, size_t line, const float *ring, float *target,
                           size_t pixel_stride)
{
    const prt_convolution *conv = args->depthwise;
    const prt_window_axis *height = &conv->window.height;
    const prt_line_span span = prt_line_span_of(height, line);
    const float *image =
        args->before ? ring : conv->input.data + (ptrdiff_t)(line / (size_t)height->output) * conv->input.image_stride;
    const float *lines[MAX_KERNEL_HEIGHT];

    PRT_ASSERT(span.count <= MAX_KERNEL_HEIGHT);
    for (ptrdiff_t index = 0; index < span.count; index++) {
        const ptrdiff_t source = span.first + index * height->dilation;

        lines[index] = image + (args->before ? source % (ptrdiff_t)args->ring_lines : source) * conv->input.line_stride;
    }
    prt_depthwise_line(conv, line, span, lines, target, (ptrdiff_t)pixel_stride);
}

/* Lines are counted over the batch. The ring holds what they read. */
static void compute_band(const conv_block_args *args, size_t first, size_t count, float *ring)
{
    const size_t width = (size_t)args->depthwise->window.width.output;
    const size_t channels = args->layers[args->count - 1].output_channels;
    const size_t pixel_stride = args->after ? args->pixel_stride : args->output_stride;
    float *output = args->output + first * width * args->output_stride,
          *band = args->after ? ring + args->ring_size : output;

    for (size_t line = 0; line < count; line++)
        depthwise_line(args, first + line, ring, band + line * width * pixel_stride, pixel_stride);
    if (!args->after)
        return;

    prt_gemm gemm = {
        .processor = args->after->processor,
        .a = band,
        .a_stride = (ptrdiff_t)pixel_stride,
        .b = prt_conv_gemm_panels(args->after),
        .c = {.data = output, .row_stride = (ptrdiff_t)args->output_stride, .rows = count * width, .columns = channels},
        .epilogue = &args->after->epilogue,
        .row = first * width};

    gemm.b.data = args->after->weights;
    prt_gemm_compute(&gemm, 0, prt_panel_count(&gemm.b));
}

/* The input line that a tap of an output line reads, or the nearest edge. */
static size_t line_under(const prt_window_axis *height, size_t line, int64_t offset)
{
    const int64_t source = (int64_t)line * height->stride - height->pad_begin + offset;

    return (size_t)PRT_MIN(PRT_MAX(source, 0), height->input);
}

static void convolve_lines(void *data, size_t worker, size_t first, size_t end)
{
    const conv_block_args *args = data;
    const prt_window_axis *height = &args->depthwise->window.height;
    float *ring = prt_simd_scratch(args->step, worker);
    size_t ready = 0; /* the image's lines before this one have been in the ring */

    if (args->before)
        prt_conv_gemm_prepare(args->before, ring + args->ring_size + args->band_size);
    for (size_t count; first < end; first += count) {
        const size_t line = first % (size_t)height->output;

        count = PRT_MIN(PRT_MIN(end - first, (size_t)height->output - line), args->band_lines);
        if (args->before) {
            const size_t begin = PRT_MAX(line == 0 ? 0 : ready, line_under(height, line, 0));

            ready = line_under(height, line + count - 1, prt_window_extent(height));
            fill_ring(args, first / (size_t)height->output, begin, ready, ring);
        }
        compute_band(args, first, count, ring);
    }
}

/* Of the first `layers` layers. */
static size_t packed_size(const conv_block_args *args, size_t layers)
{
    size_t floats = 0;

    for (size_t layer = 0; layer < layers; layer++)
        floats = prt_saturating_add(floats, aligned(prt_convolution_packed_size(&args->layers[layer])));
    return floats;
}

static prt_status run_conv_block(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_conv_block_params *params = PRT_PARAMS(call, prt_conv_block_params);
    size_t cycles = 0;
    conv_block_args args;

    describe(step, &args);
    args.output = call->outputs[0]->data;
    args.output_stride = prt_pixel_stride(call->outputs[0]);
    args.depthwise->input =
        (prt_images){.line_stride = args.depthwise->window.width.input * (ptrdiff_t)args.pixel_stride,
                     .pixel_stride = (ptrdiff_t)args.pixel_stride};
    args.layers[0].input = prt_images_of(call->inputs[0]);
    for (size_t layer = 0; layer < args.count; layer++) {
        prt_convolution *conv = &args.layers[layer];

        conv->weights = (const float *)step->packed + packed_size(&args, layer);
        prt_simd_epilogue_begin(&conv->epilogue, prt_input(call, prt_conv_block_input(layer, PRT_CONV_BIAS)));
        prt_simd_epilogue_add_fused(&conv->epilogue, step, params->epilogues[layer], PRT_CHANNEL_AXIS);
        cycles += prt_convolution_pixels(conv) * prt_convolution_packed_size(conv) /
                  (PRT_FMAS_PER_CYCLE * conv->processor->lanes);
    }
    prt_simd_split(step, args.depthwise->batch * (size_t)args.depthwise->window.height.output, 1, cycles,
                   convolve_lines, &args);
    return PRT_OK;
}

static prt_status pack_conv_block(prt_step *step, void **packed)
{
    conv_block_args args;

    describe(step, &args);
    *packed = prt_allocate_packed(step, packed_size(&args, args.count));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    for (size_t layer = 0; layer < args.count; layer++)
        prt_convolution_pack(step, &args.layers[layer],
                             step->call.inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)]->data,
                             (float *)*packed + packed_size(&args, layer));
    return PRT_OK;
}

static prt_status bind_conv_block(prt_step *step)
{
    conv_block_args args;

    describe(step, &args);
    return prt_simd_reserve(step, prt_saturating_add(args.ring_size + args.band_size, args.before_size));
}

static const char *refuse_unless_faster(const conv_block_args *args)
{
    const prt_convolution *conv = args->depthwise;
    const prt_window_axis *height = &conv->window.height;
    const int64_t overlap = PRT_MAX(prt_window_extent(height) - height->stride, 0);
    const prt_conv_block_work work = {.wide_floats = conv->batch * (size_t)(height->input * conv->window.width.input) *
                                                     conv->groups,
                                      .weight_floats = packed_size(args, args->count),
                                      .buffer_floats = prt_saturating_add(args->ring_size, args->band_size),
                                      .input_lines = conv->batch * (size_t)height->input,
                                      .shared_lines = args->before ? (size_t)overlap : 0};

    if (height->kernel > MAX_KERNEL_HEIGHT || (args->after && !prt_convolution_is_pointwise(args->after)) ||
        (args->before && prt_winograd_pays(args->before)))
        return "these convolutions are faster one by one";
    return prt_conv_block_drawback(conv->processor, prt_worker_count(&args->step->call), &work);
}

const char *prt_simd_claim_conv_block(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "conv_block", .pack = pack_conv_block, .bind = bind_conv_block, .run = run_conv_block};
    const prt_conv_block_params *params = PRT_PARAMS(&step->call, prt_conv_block_params);
    const char *reason = prt_simd_refuse_unless_floats(step);
    prt_simd_stage prepared;
    conv_block_args args;

    if (reason)
        return reason;
    describe(step, &args);
    for (size_t layer = 0; layer < args.count; layer++) {
        for (size_t stage = 0; params->epilogues[layer] && stage < params->epilogues[layer]->count; stage++)
            if (!prt_simd_stage_for(prt_simd_isa(step), &params->epilogues[layer]->stages[stage], &prepared))
                return "an epilogue has a function that simd lacks";
        claim->inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)].layout = PRT_LAYOUT_UNREAD;
    }
    claim->kernel = &kernel;
    claim->inputs[0].layout = prt_convolution_layout(&args.layers[0], step->call.inputs[0]);
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    claim->output_gaps = PRT_GAPS_BETWEEN_ROWS;
    reason = refuse_unless_faster(&args);
    return reason ? reason : prt_simd_epilogue_claim(step, claim, PRT_CHANNEL_AXIS, PRT_LAYOUT_CHANNELS_LAST);
}

PRT_CLAIM(CONV_BLOCK, prt_simd_claim_conv_block);
