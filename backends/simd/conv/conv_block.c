/* A depthwise convolution and its neighbours, a few lines at a time. The wide tensors between them exist only as a ring
 * of lines that the depthwise window slides over, and a band of its results, so they never leave the core's cache. */
#include "kernels/ops/conv/conv_block.h"
#include "backends/simd/conv/conv.h"

/* A band has enough pixels to repay a pass over the pointwise weights. */
enum { BAND_PIXELS = 48, TALLEST_WINDOW = 7 };

typedef struct block {
    const prt_step *step;
    size_t count;
    prt_convolution layers[PRT_MAX_CONV_BLOCK_LAYERS];
    prt_convolution *before, *depthwise, *after; /* the first and the last may be NULL */
    size_t pixel_stride;                         /* in the ring and the band: whole vectors */
    size_t band_lines, ring_lines;
    size_t ring_size, band_size, before_size;
    float *output;
} block;

static size_t aligned(size_t floats)
{
    return prt_saturating_add(floats, PRT_MAX_LANES - 1) / PRT_MAX_LANES * PRT_MAX_LANES;
}

static void describe(const prt_step *step, block *job)
{
    const prt_conv_block_params *params = step->call.params;
    const prt_conv_block_geometry *geometry = step->call.geometry;

    job->step = step;
    job->count = params->count;
    for (size_t layer = 0; layer < job->count; layer++)
        prt_convolution_begin(&job->layers[layer], prt_simd_processor(step), &geometry->layers[layer]);
    job->depthwise = &job->layers[params->depthwise];
    job->before = params->depthwise > 0 ? job->depthwise - 1 : NULL;
    job->after = params->depthwise + 1 < job->count ? job->depthwise + 1 : NULL;

    const prt_window_axis *height = &job->depthwise->window.height, *width = &job->depthwise->window.width;

    job->pixel_stride = prt_round_up(job->depthwise->groups, prt_simd_processor(step)->lanes);
    job->band_lines = PRT_MIN(prt_divide_up(BAND_PIXELS, (size_t)width->output), (size_t)height->output);
    job->ring_lines = PRT_MIN((job->band_lines - 1) * (size_t)height->stride + (size_t)prt_window_extent(height),
                              (size_t)height->input);
    job->ring_size =
        job->before ? aligned(prt_saturating_multiply(job->ring_lines * (size_t)width->input, job->pixel_stride)) : 0;
    job->band_size =
        job->after ? aligned(prt_saturating_multiply(job->band_lines * (size_t)width->output, job->pixel_stride)) : 0;
    job->before_size = job->before ? aligned(prt_dense_scratch_size(job->before)) : 0;
}

static size_t all_panels(const prt_convolution *conv)
{
    const prt_panels panels = prt_dense_panels(conv);

    return prt_panel_count(&panels);
}

/* Computes lines [first, end) of an image's first layer into their places in the ring. */
static void fill_ring(const block *job, size_t image, size_t first, size_t end, float *ring)
{
    const size_t height = (size_t)job->depthwise->window.height.input,
                 width = (size_t)job->depthwise->window.width.input;

    for (size_t count; first < end; first += count) {
        const size_t place = first % job->ring_lines, pixel = (image * height + first) * width;

        count = PRT_MIN(end - first, job->ring_lines - place);
        prt_dense_convolve(job->before, (prt_cells){pixel, pixel + count * width, 0, all_panels(job->before)},
                           ring + place * width * job->pixel_stride, (ptrdiff_t)job->pixel_stride,
                           ring + job->ring_size + job->band_size);
    }
}

static void slide_over_line(const block *job, size_t line, const float *ring, float *target, size_t pixel_stride)
{
    const prt_convolution *conv = job->depthwise;
    const prt_window_axis *height = &conv->window.height;
    const prt_line_span span = prt_line_span_of(height, line);
    const float *image =
        job->before ? ring : conv->input.data + (ptrdiff_t)(line / (size_t)height->output) * conv->input.image_stride;
    const float *lines[TALLEST_WINDOW];

    for (ptrdiff_t index = 0; index < span.count; index++) {
        const ptrdiff_t source = span.first + index * height->dilation;

        lines[index] = image + (job->before ? source % (ptrdiff_t)job->ring_lines : source) * conv->input.line_stride;
    }
    prt_depthwise_line(conv, line, span, lines, target, (ptrdiff_t)pixel_stride);
}

/* Lines are counted over the batch. The ring holds what they read. */
static void finish_band(const block *job, size_t first, size_t count, float *ring)
{
    const size_t width = (size_t)job->depthwise->window.width.output;
    const size_t channels = job->layers[job->count - 1].output_channels;
    const size_t pixel_stride = job->after ? job->pixel_stride : channels;
    float *output = job->output + first * width * channels, *band = job->after ? ring + job->ring_size : output;

    for (size_t line = 0; line < count; line++)
        slide_over_line(job, first + line, ring, band + line * width * pixel_stride, pixel_stride);
    if (!job->after)
        return;

    prt_product product = {.processor = job->after->processor,
                           .a = band,
                           .a_stride = (ptrdiff_t)pixel_stride,
                           .b = prt_dense_panels(job->after),
                           .c = {output, (ptrdiff_t)channels, count * width, channels},
                           .finish = &job->after->finish,
                           .row = first * width};

    product.b.data = job->after->weights;
    prt_multiply(&product, 0, prt_panel_count(&product.b));
}

/* The input line that a tap of an output line reads, or the nearest edge. */
static size_t line_under(const prt_window_axis *height, size_t line, int64_t offset)
{
    const int64_t source = (int64_t)line * height->stride - height->pad_begin + offset;

    return (size_t)PRT_MIN(PRT_MAX(source, 0), height->input);
}

static void convolve_lines(void *data, size_t worker, size_t first, size_t end)
{
    const block *job = data;
    const prt_window_axis *height = &job->depthwise->window.height;
    float *ring = prt_simd_scratch(job->step, worker);
    size_t ready = 0; /* the image's lines before this one have been in the ring */

    if (job->before)
        prt_dense_prepare(job->before, ring + job->ring_size + job->band_size);
    for (size_t count; first < end; first += count) {
        const size_t line = first % (size_t)height->output;

        count = PRT_MIN(PRT_MIN(end - first, (size_t)height->output - line), job->band_lines);
        if (job->before) {
            const size_t begin = PRT_MAX(line == 0 ? 0 : ready, line_under(height, line, 0));

            ready = line_under(height, line + count - 1, prt_window_extent(height));
            fill_ring(job, first / (size_t)height->output, begin, ready, ring);
        }
        finish_band(job, first, count, ring);
    }
}

static size_t packed_size(const block *job, size_t layers)
{
    size_t floats = 0;

    for (size_t layer = 0; layer < layers; layer++)
        floats = prt_saturating_add(floats, aligned(prt_convolution_packed_size(&job->layers[layer])));
    return floats;
}

static prt_status run_block(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_conv_block_params *params = call->params;
    size_t cycles = 0;
    block job;

    describe(step, &job);
    job.output = call->outputs[0]->data;
    job.depthwise->input = (prt_images){.line_stride = job.depthwise->window.width.input * (ptrdiff_t)job.pixel_stride,
                                        .pixel_stride = (ptrdiff_t)job.pixel_stride};
    job.layers[0].input = prt_images_of(call->inputs[0]);
    for (size_t layer = 0; layer < job.count; layer++) {
        prt_convolution *conv = &job.layers[layer];

        conv->weights = (const float *)step->packed + packed_size(&job, layer);
        prt_finish_begin(&conv->finish, prt_input(call, prt_conv_block_input(layer, PRT_CONV_BIAS)));
        prt_finish_add_epilogue(&conv->finish, step, params->epilogues[layer], PRT_CHANNEL_AXIS);
        cycles += prt_convolution_pixels(conv) * prt_convolution_packed_size(conv) / (2 * conv->processor->lanes);
    }
    prt_simd_split(step, job.depthwise->batch * (size_t)job.depthwise->window.height.output, 1, cycles, convolve_lines,
                   &job);
    return PRT_OK;
}

static prt_status pack_block(prt_step *step, void **packed)
{
    block job;

    describe(step, &job);
    *packed = prt_allocate_packed(step, packed_size(&job, job.count));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    for (size_t layer = 0; layer < job.count; layer++)
        prt_convolution_pack(step, &job.layers[layer],
                             step->call.inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)]->data,
                             (float *)*packed + packed_size(&job, layer));
    return PRT_OK;
}

static prt_status bind_block(prt_step *step)
{
    block job;

    describe(step, &job);
    return prt_simd_reserve(step, prt_saturating_add(job.ring_size + job.band_size, job.before_size));
}

static const char *refuse_unless_faster(const block *job)
{
    const prt_convolution *conv = job->depthwise;
    const prt_window_axis *height = &conv->window.height;
    const size_t cached = conv->processor->l2_bytes / sizeof(float), workers = prt_worker_count(&job->step->call);
    const size_t wide = conv->batch * (size_t)(height->input * conv->window.width.input) * conv->groups;
    const size_t shared_lines = job->before ? (size_t)PRT_MAX(prt_window_extent(height) - height->stride, 0) : 0;

    if (height->kernel > TALLEST_WINDOW || (job->after && !prt_convolution_is_pointwise(job->after)) ||
        (job->before && prt_winograd_pays(job->before)))
        return "these convolutions are faster one by one";
    if (wide <= cached / 4 / workers)
        return "the tensors between these convolutions fit in the cache as they are";
    if (packed_size(job, job->count) > cached / 4)
        return "the weights of these convolutions do not fit in the cache together";
    if (prt_saturating_add(job->ring_size, job->band_size) > 4 * cached)
        return "the lines of these convolutions are too long for the cache";
    if ((workers - 1) * shared_lines * 6 > conv->batch * (size_t)height->input)
        return "the threads would compute too many lines twice";
    return NULL;
}

const char *prt_simd_claim_conv_block(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "conv_block", .pack = pack_block, .bind = bind_block, .run = run_block};
    const prt_conv_block_params *params = step->call.params;
    const char *reason = prt_simd_refuse_unless_floats(step);
    prt_map_stage mapped;
    block job;

    if (reason)
        return reason;
    describe(step, &job);
    for (size_t layer = 0; layer < job.count; layer++) {
        for (size_t stage = 0; params->epilogues[layer] && stage < params->epilogues[layer]->count; stage++)
            if (!prt_map_stage_for(prt_simd_isa(step), &params->epilogues[layer]->stages[stage], &mapped))
                return "an epilogue has a function that simd lacks";
        claim->inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)].layout = PRT_LAYOUT_UNREAD;
    }
    claim->kernel = &kernel;
    claim->inputs[0].layout = prt_convolution_layout(&job.layers[0], step->call.inputs[0]);
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    reason = refuse_unless_faster(&job);
    return reason ? reason : prt_finish_claim(step, claim, PRT_CHANNEL_AXIS, PRT_LAYOUT_CHANNELS_LAST);
}

PRT_CLAIM(CONV_BLOCK, prt_simd_claim_conv_block);
