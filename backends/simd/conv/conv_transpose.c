/* ConvTranspose, one line of the output at a time. Each input line that lands on it is multiplied with a whole line of
 * taps, and each tap's share of the result is added to every stride-th pixel. */
#include "backends/simd/conv/conv.h"

#include <string.h>

enum { PIECE_PIXELS = 96, MAX_SCALAR_CHANNELS = 6 };

/* The weights are a matrix for each line of taps and group, with a column for each tap and output channel. If every
 * group is one channel, they are a row of channels for each tap. */
typedef struct spreading {
    const prt_step *step;
    prt_convolution conv;
    bool is_depthwise;
    size_t groups, channels; /* a depthwise layer is one group; the channels are a group's outputs */
    prt_panels panels;
    float *output;
} spreading;

static void describe(const prt_step *step, spreading *job)
{
    prt_convolution *conv = &job->conv;

    job->step = step;
    prt_convolution_begin(conv, prt_simd_processor(step), step->call.geometry);
    job->is_depthwise =
        conv->groups == conv->input_channels && conv->groups == conv->output_channels && conv->groups > 1;
    job->groups = job->is_depthwise ? 1 : conv->groups;
    job->channels = conv->output_channels / job->groups;
    job->panels = prt_panels_for(conv->processor, conv->input_channels / conv->groups,
                                 job->channels * (size_t)conv->window.width.kernel);
}

static size_t packed_size(const spreading *job)
{
    return prt_saturating_multiply(job->groups * (size_t)job->conv.window.height.kernel,
                                   prt_panels_size(job->conv.processor, &job->panels));
}

/* In whole vectors, since weights that are packed in the run follow it. */
static size_t scratch_size(const spreading *job)
{
    return prt_saturating_multiply((size_t)PRT_MIN(job->conv.window.width.input, PIECE_PIXELS),
                                   prt_round_up(job->panels.columns, PRT_MAX_LANES));
}

/* `source` is the first tap of the line, for the group's first channels. */
static void pack_line(const spreading *job, const char *source, float *target)
{
    const prt_panels *panels = &job->panels;
    const size_t taps = prt_convolution_taps(&job->conv), lanes = job->conv.processor->lanes;

    memset(target, 0, prt_panels_size(job->conv.processor, panels) * sizeof *target);
    for (size_t first = 0; first < panels->columns; first += panels->width) {
        const size_t count = PRT_MIN(panels->columns - first, panels->width);
        size_t offsets[PRT_MAX_PANEL_WIDTH];

        for (size_t column = 0; column < count; column++)
            offsets[column] = (first + column) % job->channels * taps + (first + column) / job->channels;
        for (size_t row = 0; row < panels->depth; row++, target += prt_round_up(count, lanes))
            for (size_t column = 0; column < count; column++)
                memcpy(target + column, source + (row * job->channels * taps + offsets[column]) * sizeof *target,
                       sizeof *target);
    }
}

static void pack_weights(const spreading *job, float *target)
{
    const char *weights = job->step->call.inputs[PRT_CONV_WEIGHTS]->data;
    const size_t taps = prt_convolution_taps(&job->conv), group_floats = job->panels.depth * job->channels * taps;

    for (size_t tap = 0; tap < taps; tap += (size_t)job->conv.window.width.kernel)
        for (size_t group = 0; group < job->groups;
             group++, target += prt_panels_size(job->conv.processor, &job->panels))
            pack_line(job, weights + (group * group_floats + tap) * sizeof *target, target);
}

/* `shares` receives the products of some input pixels with one matrix. */
static void multiply_piece(const spreading *job, prt_matrix pixels, const float *weights, prt_block shares)
{
    prt_product product = {.processor = job->conv.processor,
                           .a = pixels.data,
                           .a_stride = pixels.row_stride,
                           .b = job->panels,
                           .c = shares};

    product.b.data = weights;
    if (!job->is_depthwise) {
        prt_multiply(&product, 0, prt_panel_count(&job->panels));
        return;
    }
    for (size_t column = 0; column < shares.columns; column += job->channels)
        prt_map_kernels_for(job->conv.processor->isa)
            ->functions[PRT_MUL](&(prt_map_job){.target = prt_block_part(shares, 0, shares.rows, column, job->channels),
                                                .x = pixels,
                                                .y = {weights + column, 0, 1}});
}

/* With a few channels, each partial vector would wait for the store of the one before it. */
static void add_block(const spreading *job, prt_block target, prt_matrix addend)
{
    if (target.columns > MAX_SCALAR_CHANNELS) {
        prt_map_kernels_for(job->conv.processor->isa)
            ->functions[PRT_ADD](&(prt_map_job){.target = target, .x = prt_block_matrix(target), .y = addend});
        return;
    }
    for (size_t column = 0; column < target.columns; column++)
        for (ptrdiff_t row = 0; row < (ptrdiff_t)target.rows; row++)
            target.data[row * target.row_stride + column] += addend.data[row * addend.row_stride + column];
}

/* `x` is the input pixel of the first row of shares, and `line` is the group's part of the output line. */
static void add_shares(const spreading *job, prt_block shares, int64_t x, prt_block line)
{
    const prt_window_axis *width = &job->conv.window.width;

    for (int64_t tap = 0; tap < width->kernel; tap++) {
        const int64_t start = x * width->stride + tap * width->dilation - width->pad_begin;
        const ptrdiff_t first = prt_taps_before(start, 0, (ptrdiff_t)shares.rows, width->stride);
        const ptrdiff_t end = prt_taps_before(start, width->output, (ptrdiff_t)shares.rows, width->stride);

        if (first >= end)
            continue;

        prt_block target =
            prt_block_part(line, (size_t)(start + first * width->stride), (size_t)(end - first), 0, line.columns);

        target.row_stride *= width->stride;
        add_block(job, target, prt_matrix_from(prt_block_matrix(shares), (size_t)first, (size_t)tap * job->channels));
    }
}

static void spread_line(const spreading *job, const float *source, size_t down, prt_block line, float *scratch)
{
    const prt_convolution *conv = &job->conv;
    const size_t width = (size_t)conv->window.width.input, size = prt_panels_size(conv->processor, &job->panels);
    const prt_matrix pixels = {source, conv->input.pixel_stride, 1};

    for (size_t x = 0; x < width; x += PIECE_PIXELS)
        for (size_t group = 0; group < job->groups; group++) {
            const prt_block shares = {scratch, (ptrdiff_t)prt_round_up(job->panels.columns, PRT_MAX_LANES),
                                      PRT_MIN(width - x, PIECE_PIXELS), job->panels.columns};

            multiply_piece(job, prt_matrix_from(pixels, x, group * job->panels.depth),
                           conv->weights + (down * job->groups + group) * size, shares);
            add_shares(job, shares, (int64_t)x,
                       prt_block_part(line, 0, line.rows, group * job->channels, job->channels));
        }
}

static void spread_lines(void *data, size_t worker, size_t first, size_t end)
{
    static const float zero = 0;
    const spreading *job = data;
    const prt_convolution *conv = &job->conv;
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output, channels = conv->output_channels;
    const prt_matrix bias = conv->finish.bias ? (prt_matrix){conv->finish.bias, 0, 1} : (prt_matrix){&zero, 0, 0};
    const prt_map_stage fill = {.kernel = prt_map_kernels_for(conv->processor->isa)->functions[PRT_IDENTITY]};

    for (size_t line = first; line < end; line++) {
        const float *image = conv->input.data + (ptrdiff_t)(line / (size_t)height->output) * conv->input.image_stride;
        const prt_block target = {job->output + line * width * channels, (ptrdiff_t)channels, width, channels};

        prt_map_stage_apply(&fill, bias, target, 0, 0);
        for (int64_t down = 0; down < height->kernel; down++) {
            const int64_t reach =
                (int64_t)(line % (size_t)height->output) + height->pad_begin - down * height->dilation;

            if (reach >= 0 && reach % height->stride == 0 && reach / height->stride < height->input)
                spread_line(job, image + reach / height->stride * conv->input.line_stride, (size_t)down, target,
                            prt_simd_scratch(job->step, worker));
        }
        prt_finish_apply(&conv->finish, 0, target, line * width, 0);
    }
}

static prt_status pack_conv_transpose(prt_step *step, void **packed)
{
    spreading job;

    describe(step, &job);
    *packed = prt_allocate_packed(step, packed_size(&job));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    pack_weights(&job, *packed);
    return PRT_OK;
}

static prt_status bind_conv_transpose(prt_step *step)
{
    spreading job;

    describe(step, &job);
    return prt_simd_reserve(step, prt_saturating_add(scratch_size(&job), step->packed ? 0 : packed_size(&job)));
}

static prt_status run_conv_transpose(prt_step *step)
{
    const prt_call *call = &step->call;
    spreading job;
    prt_convolution *conv = &job.conv;

    describe(step, &job);
    job.output = call->outputs[0]->data;
    conv->input = prt_images_of(call->inputs[PRT_CONV_INPUT]);
    conv->weights = step->packed ? step->packed : prt_simd_scratch(step, 0) + scratch_size(&job);
    if (!step->packed)
        pack_weights(&job, prt_simd_scratch(step, 0) + scratch_size(&job));
    prt_finish_begin(&conv->finish, prt_input(call, PRT_CONV_BIAS));
    prt_finish_add_epilogue(&conv->finish, step, call->node->epilogue, PRT_CHANNEL_AXIS);

    const size_t pixels = prt_tensor_count(call->inputs[PRT_CONV_INPUT]) / conv->input_channels;

    prt_simd_split(step, conv->batch * (size_t)conv->window.height.output, 1,
                   pixels * packed_size(&job) / conv->processor->lanes, spread_lines, &job);
    return PRT_OK;
}

const char *prt_simd_claim_conv_transpose(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel packed = {
        .name = "conv_transpose", .pack = pack_conv_transpose, .bind = bind_conv_transpose, .run = run_conv_transpose};
    static const prt_kernel unpacked = {
        .name = "conv_transpose", .bind = bind_conv_transpose, .run = run_conv_transpose};
    const prt_call *call = &step->call;
    const prt_conv_geometry *geometry = call->geometry;
    const bool is_constant = call->inputs[PRT_CONV_WEIGHTS]->constness == PRT_CONSTANT;
    const char *reason = prt_simd_refuse_unless_floats(step);

    if (reason)
        return reason;
    if (geometry->window.rank > 2)
        return "the simd kernel is for one or two spatial axes";
    claim->kernel = is_constant ? &packed : &unpacked;
    claim->inputs[PRT_CONV_INPUT].layout = prt_images_layout(call->inputs[PRT_CONV_INPUT]);
    claim->inputs[PRT_CONV_WEIGHTS].layout = is_constant ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_CONTIGUOUS;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_finish_claim(step, claim, PRT_CHANNEL_AXIS, PRT_LAYOUT_CHANNELS_LAST);
}

PRT_CLAIM(CONV_TRANSPOSE, prt_simd_claim_conv_transpose);
