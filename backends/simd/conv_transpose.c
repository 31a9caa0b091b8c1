/* ConvTranspose, one line of the output at a time: each tap that lands on the line adds the product of an input line
 * with its own weights to every stride-th pixel. */
#include "backends/simd/conv.h"

typedef struct spreading {
    const prt_step *step;
    prt_convolution conv;
    prt_panels panels; /* of one group and tap */
    float *output;
} spreading;

static void describe(const prt_step *step, spreading *job)
{
    prt_convolution *conv = &job->conv;

    job->step = step;
    prt_convolution_begin(conv, prt_simd_processor(step), step->call.geometry);
    job->panels =
        prt_panels_for(conv->processor, conv->input_channels / conv->groups, conv->output_channels / conv->groups);
}

static size_t packed_size(const spreading *job)
{
    return prt_saturating_multiply(job->conv.groups * prt_convolution_taps(&job->conv),
                                   prt_panels_size(job->conv.processor, &job->panels));
}

static void pack_weights(const spreading *job, float *target)
{
    const size_t taps = prt_convolution_taps(&job->conv), depth = job->panels.depth;
    const prt_matrix weights = {job->step->call.inputs[PRT_CONV_WEIGHTS]->data, (ptrdiff_t)(job->panels.columns * taps),
                                (ptrdiff_t)taps};

    for (size_t group = 0; group < job->conv.groups; group++)
        prt_pack_matrices(job->step, &job->panels, prt_matrix_from(weights, group * depth, 0), 1, taps, 1,
                          target + group * taps * prt_panels_size(job->conv.processor, &job->panels));
}

static void spread_line(const spreading *job, const float *source, size_t down, prt_block line)
{
    const prt_convolution *conv = &job->conv;
    const prt_window_axis *width = &conv->window.width;

    for (int64_t across = 0; across < width->kernel; across++) {
        const int64_t start = across * width->dilation - width->pad_begin;
        const ptrdiff_t first = prt_taps_before(start, 0, width->input, width->stride);
        const ptrdiff_t end = prt_taps_before(start, width->output, width->input, width->stride);

        for (size_t group = 0; group < conv->groups && first < end; group++) {
            const size_t matrix = group * prt_convolution_taps(conv) + down * (size_t)width->kernel + (size_t)across;
            prt_product product = {.processor = conv->processor,
                                   .a = source + first * conv->input.pixel_stride + group * job->panels.depth,
                                   .a_stride = conv->input.pixel_stride,
                                   .b = job->panels,
                                   .c = prt_block_part(line, (size_t)(start + first * width->stride),
                                                       (size_t)(end - first), group * job->panels.columns,
                                                       job->panels.columns),
                                   .accumulates = true};

            product.b.data = conv->weights + matrix * prt_panels_size(conv->processor, &job->panels);
            product.c.row_stride *= width->stride;
            prt_multiply(&product, 0, prt_panel_count(&job->panels));
        }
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

    (void)worker;
    for (size_t line = first; line < end; line++) {
        const float *image = conv->input.data + (ptrdiff_t)(line / (size_t)height->output) * conv->input.image_stride;
        const prt_block target = {job->output + line * width * channels, (ptrdiff_t)channels, width, channels};

        prt_map_kernels_for(conv->processor->isa)->functions[PRT_IDENTITY](&(prt_map_job){.target = target, .x = bias});
        for (int64_t down = 0; down < height->kernel; down++) {
            const int64_t reach =
                (int64_t)(line % (size_t)height->output) + height->pad_begin - down * height->dilation;

            if (reach >= 0 && reach % height->stride == 0 && reach / height->stride < height->input)
                spread_line(job, image + reach / height->stride * conv->input.line_stride, (size_t)down, target);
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

static prt_status bind_unpacked(prt_step *step)
{
    spreading job;

    describe(step, &job);
    return prt_simd_reserve(step, packed_size(&job));
}

static prt_status run_conv_transpose(prt_step *step)
{
    const prt_call *call = &step->call;
    spreading job;
    prt_convolution *conv = &job.conv;

    describe(step, &job);
    job.output = call->outputs[0]->data;
    conv->input = prt_images_of(call->inputs[PRT_CONV_INPUT]);
    conv->weights = step->packed ? step->packed : prt_simd_scratch(step, 0);
    if (!step->packed)
        pack_weights(&job, prt_simd_scratch(step, 0));
    prt_finish_begin(&conv->finish, prt_input(call, PRT_CONV_BIAS));
    prt_finish_add_epilogue(&conv->finish, step, call->node->epilogue, PRT_CHANNEL_AXIS);

    const size_t pixels = prt_tensor_count(call->inputs[PRT_CONV_INPUT]) / conv->input_channels;

    prt_simd_split(step, conv->batch * (size_t)conv->window.height.output, 1,
                   pixels * packed_size(&job) / conv->processor->lanes, spread_lines, &job);
    return PRT_OK;
}

const char *prt_simd_claim_conv_transpose(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel packed = {.name = "conv_transpose", .pack = pack_conv_transpose, .run = run_conv_transpose};
    static const prt_kernel unpacked = {.name = "conv_transpose", .bind = bind_unpacked, .run = run_conv_transpose};
    const prt_call *call = &step->call;
    const prt_conv_geometry *geometry = call->geometry;
    const bool is_constant = call->inputs[PRT_CONV_WEIGHTS]->role == PRT_CONSTANT;
    const char *reason = prt_simd_refuse_unless_floats(step);

    if (reason)
        return reason;
    if (geometry->window.rank > 2)
        return "the simd kernel is for one or two spatial axes";
    if (is_constant && prt_simd_defer_to_xnnpack(step))
        return prt_simd_defer_to_xnnpack(step);
    claim->kernel = is_constant ? &packed : &unpacked;
    claim->inputs[PRT_CONV_INPUT].layout = prt_images_layout(call->inputs[PRT_CONV_INPUT]);
    claim->inputs[PRT_CONV_WEIGHTS].layout = is_constant ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_PLAIN;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_finish_claim(step, claim, PRT_CHANNEL_AXIS, PRT_LAYOUT_CHANNELS_LAST);
}
