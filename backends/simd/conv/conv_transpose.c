/* ConvTranspose, one line of the output at a time. Each input line that lands on it is multiplied with a whole line of
 * taps, and each tap's part of the result is added to every stride-th pixel. */
#include "backends/simd/conv/conv.h"

#include <string.h>

#include "backends/simd/planes/planes.h"

/* The weights are a matrix for each line of taps and group, with a column for each tap and output channel. If every
 * group is one channel, they are a row of channels for each tap. */
typedef struct transposed_args {
    const prt_step *step;
    prt_convolution conv;
    bool is_depthwise;
    size_t groups, channels; /* a depthwise layer is one group; the channels are a group's outputs */
    prt_panels panels;
    float *output;
} transposed_args;

static bool is_depthwise(const prt_conv_geometry *geometry)
{
    return geometry->groups == geometry->input_channels && geometry->groups == geometry->output_channels &&
           geometry->groups > 1;
}

static void describe(const prt_step *step, transposed_args *args)
{
    prt_convolution *conv = &args->conv;

    args->step = step;
    prt_convolution_begin(conv, prt_simd_processor(step), PRT_GEOMETRY(&step->call, prt_conv_geometry));
    args->is_depthwise = is_depthwise(PRT_GEOMETRY(&step->call, prt_conv_geometry));
    args->groups = args->is_depthwise ? 1 : conv->groups;
    args->channels = conv->output_channels / args->groups;
    args->panels = prt_panels_for(conv->processor, conv->input_channels / conv->groups,
                                  args->channels * (size_t)conv->window.width.kernel);
}

static size_t packed_size(const transposed_args *args)
{
    return prt_saturating_multiply(args->groups * (size_t)(args->conv.slices.kernel * args->conv.window.height.kernel),
                                   prt_panels_size(args->conv.processor, &args->panels));
}

/* In whole vectors, since weights that are packed in the run follow it. */
static size_t scratch_size(const transposed_args *args)
{
    return prt_saturating_multiply((size_t)PRT_MIN(args->conv.window.width.input, PRT_CONV_TRANSPOSE_PIXELS),
                                   prt_round_up(args->panels.n, PRT_MAX_LANES));
}

/* `source` is the first tap of the line, for the group's first channels. */
static void pack_line(const transposed_args *args, const char *source, float *target)
{
    const prt_panels *panels = &args->panels;
    const size_t taps = prt_convolution_taps(&args->conv), lanes = args->conv.processor->lanes;

    memset(target, 0, prt_panels_size(args->conv.processor, panels) * sizeof *target);
    for (size_t first = 0; first < panels->n; first += panels->nr) {
        const size_t count = PRT_MIN(panels->n - first, panels->nr);
        size_t offsets[PRT_GEMM_MAX_NR];

        for (size_t column = 0; column < count; column++) {
            const size_t tap = (first + column) / args->channels, channel = (first + column) % args->channels;

            offsets[column] = channel * taps + tap;
        }
        for (size_t row = 0; row < panels->k; row++, target += prt_round_up(count, lanes))
            for (size_t column = 0; column < count; column++)
                memcpy(target + column, source + (row * args->channels * taps + offsets[column]) * sizeof *target,
                       sizeof *target);
    }
}

static void pack_weights(const transposed_args *args, float *target)
{
    const char *weights = args->step->call.inputs[PRT_CONV_WEIGHTS]->data;
    const size_t taps = prt_convolution_taps(&args->conv), group_floats = args->panels.k * args->channels * taps;

    for (size_t tap = 0; tap < taps; tap += (size_t)args->conv.window.width.kernel)
        for (size_t group = 0; group < args->groups;
             group++, target += prt_panels_size(args->conv.processor, &args->panels))
            pack_line(args, weights + (group * group_floats + tap) * sizeof *target, target);
}

/* Multiplies some input pixels by one matrix. */
static void multiply_piece(const transposed_args *args, prt_matrix pixels, const float *weights,
                           prt_out_matrix products)
{
    prt_gemm gemm = {.processor = args->conv.processor,
                     .a = pixels.data,
                     .a_stride = pixels.row_stride,
                     .b = args->panels,
                     .c = products};

    gemm.b.data = weights;
    if (!args->is_depthwise) {
        prt_gemm_compute(&gemm, 0, prt_panel_count(&args->panels));
        return;
    }
    for (size_t column = 0; column < products.columns; column += args->channels)
        prt_elementwise_kernels_for(args->conv.processor->isa)
            ->functions[PRT_MUL](
                &(prt_elementwise_args){.target = prt_submatrix(products, 0, products.rows, column, args->channels),
                                        .x = pixels,
                                        .y = {weights + column, 0, 1}});
}

static void add_matrix(const transposed_args *args, prt_out_matrix target, prt_matrix addend)
{
    if (target.columns > PRT_MAX_SCALAR_CHANNELS) {
        prt_elementwise_kernels_for(args->conv.processor->isa)
            ->functions[PRT_ADD](&(prt_elementwise_args){.target = target, .x = prt_as_input(target), .y = addend});
        return;
    }
    for (size_t column = 0; column < target.columns; column++)
        for (ptrdiff_t row = 0; row < (ptrdiff_t)target.rows; row++)
            target.data[row * target.row_stride + column] += addend.data[row * addend.row_stride + column];
}

/* Adds the products of `taps` neighbouring taps for `rows` input pixels. The first lands on output pixel `start`. */
static void add_taps(const transposed_args *args, prt_matrix products, int64_t start, size_t rows, size_t taps,
                     prt_out_matrix line)
{
    prt_out_matrix target = prt_submatrix(line, (size_t)start, rows, 0, taps * line.columns);

    target.row_stride *= args->conv.window.width.stride;
    add_matrix(args, target, products);
}

/* `x` is the input pixel of the first row of products, and `line` is the group's part of the output line. Where
 * neighbouring taps land side by side, up to `stride` of them are added together. */
static void col2im(const transposed_args *args, prt_out_matrix products, int64_t x, prt_out_matrix line)
{
    const prt_window_axis *width = &args->conv.window.width;
    const int64_t joined = width->dilation == 1 && line.row_stride == (ptrdiff_t)line.columns ? width->stride : 1;
    const ptrdiff_t rows = (ptrdiff_t)products.rows;

    for (int64_t tap = 0; tap < width->kernel; tap += joined) {
        const int64_t start = x * width->stride + tap * width->dilation - width->pad_begin;
        const int64_t taps = PRT_MIN(joined, width->kernel - tap);
        const ptrdiff_t whole_end = prt_taps_before(start + taps - 1, width->output, rows, width->stride);
        const ptrdiff_t end = prt_taps_before(start, width->output, rows, width->stride);

        /* The first and the last row may land partly outside the line, and go by themselves. */
        for (ptrdiff_t row = prt_taps_before(start + taps - 1, 0, rows, width->stride), count; row < end;
             row += count) {
            const int64_t left = start + row * width->stride, skipped = PRT_MAX(-left, 0);

            count = skipped == 0 && row < whole_end ? whole_end - row : 1;
            add_taps(args, prt_matrix_at(prt_as_input(products), (size_t)row, (size_t)(tap + skipped) * args->channels),
                     left + skipped, (size_t)count, (size_t)(PRT_MIN(taps, width->output - left) - skipped), line);
        }
    }
}

static void add_input_line(const transposed_args *args, const float *source, size_t down, prt_out_matrix line,
                           float *scratch)
{
    const prt_convolution *conv = &args->conv;
    const size_t width = (size_t)conv->window.width.input, size = prt_panels_size(conv->processor, &args->panels);
    const prt_matrix pixels = {source, conv->input.pixel_stride, 1};

    for (size_t x = 0; x < width; x += PRT_CONV_TRANSPOSE_PIXELS)
        for (size_t group = 0; group < args->groups; group++) {
            const prt_out_matrix products = {.data = scratch,
                                             .row_stride = (ptrdiff_t)prt_round_up(args->panels.n, PRT_MAX_LANES),
                                             .rows = PRT_MIN(width - x, PRT_CONV_TRANSPOSE_PIXELS),
                                             .columns = args->panels.n};

            multiply_piece(args, prt_matrix_at(pixels, x, group * args->panels.k),
                           conv->weights + (down * args->groups + group) * size, products);
            col2im(args, products, (int64_t)x,
                   prt_submatrix(line, 0, line.rows, group * args->channels, args->channels));
        }
}

/* The input position that lands on an output position at a tap, or -1. */
static int64_t source_of(const prt_window_axis *axis, int64_t output, int64_t tap)
{
    const int64_t reach = output % axis->output + axis->pad_begin - tap * axis->dilation;

    return reach >= 0 && reach % axis->stride == 0 && reach / axis->stride < axis->input ? reach / axis->stride : -1;
}

static void compute_lines(void *data, size_t worker, size_t first, size_t end)
{
    static const float zero = 0;
    const transposed_args *args = data;
    const prt_convolution *conv = &args->conv;
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output, channels = conv->output_channels;
    const prt_matrix bias = conv->epilogue.bias ? (prt_matrix){conv->epilogue.bias, 0, 1} : (prt_matrix){&zero, 0, 0};
    const prt_simd_stage fill = {.kernel = prt_elementwise_kernels_for(conv->processor->isa)->functions[PRT_IDENTITY]};

    for (size_t line = first; line < end; line++) {
        const int64_t slice = (int64_t)line / height->output;
        const float *image = conv->input.data + slice / conv->slices.output * conv->input.image_stride;
        const prt_out_matrix target = {.data = args->output + line * width * conv->output_stride,
                                       .row_stride = (ptrdiff_t)conv->output_stride,
                                       .rows = width,
                                       .columns = channels};

        prt_simd_stage_apply(&fill, bias, target, 0, 0);
        for (int64_t deep = 0; deep < conv->slices.kernel; deep++) {
            const int64_t z = source_of(&conv->slices, slice, deep);

            for (int64_t down = 0; down < height->kernel && z >= 0; down++) {
                const int64_t y = source_of(height, (int64_t)line, down);

                if (y >= 0)
                    add_input_line(args, image + z * conv->input.slice_stride + y * conv->input.line_stride,
                                   (size_t)(deep * height->kernel + down), target,
                                   prt_simd_scratch(args->step, worker));
            }
        }
        prt_simd_epilogue_apply(&conv->epilogue, 0, target, line * width, 0);
    }
}

static prt_status pack_conv_transpose(prt_step *step, void **packed)
{
    transposed_args args;

    describe(step, &args);
    *packed = prt_allocate_packed(step, packed_size(&args));
    if (!*packed)
        return prt_out_of_memory(step->call.error);
    pack_weights(&args, *packed);
    return PRT_OK;
}

static prt_status bind_conv_transpose(prt_step *step)
{
    transposed_args args;

    describe(step, &args);
    return prt_simd_reserve(step, prt_saturating_add(scratch_size(&args), step->packed ? 0 : packed_size(&args)));
}

static prt_status run_conv_transpose(prt_step *step)
{
    const prt_call *call = &step->call;
    transposed_args args;
    prt_convolution *conv = &args.conv;

    describe(step, &args);
    args.output = call->outputs[0]->data;
    conv->input = prt_images_of(call->inputs[PRT_CONV_INPUT]);
    conv->output_stride = prt_pixel_stride(call->outputs[0]);
    conv->weights = step->packed ? step->packed : prt_simd_scratch(step, 0) + scratch_size(&args);
    if (!step->packed)
        pack_weights(&args, prt_simd_scratch(step, 0) + scratch_size(&args));
    prt_simd_epilogue_begin(&conv->epilogue, prt_input(call, PRT_CONV_BIAS));
    prt_simd_epilogue_add_fused(&conv->epilogue, step, call->node->epilogue, PRT_CHANNEL_AXIS);

    const size_t pixels = prt_tensor_count(call->inputs[PRT_CONV_INPUT]) / conv->input_channels;

    prt_simd_split(step, conv->batch * (size_t)(conv->slices.output * conv->window.height.output), 1,
                   pixels * packed_size(&args) / conv->processor->lanes, compute_lines, &args);
    return PRT_OK;
}

const char *prt_simd_claim_conv_transpose(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel packed = {
        .name = "conv_transpose", .pack = pack_conv_transpose, .bind = bind_conv_transpose, .run = run_conv_transpose};
    static const prt_kernel unpacked = {
        .name = "conv_transpose", .bind = bind_conv_transpose, .run = run_conv_transpose};
    const prt_call *call = &step->call;
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    const bool is_constant = call->inputs[PRT_CONV_WEIGHTS]->constness == PRT_CONSTANT;
    const char *reason = prt_simd_refuse_unless_floats(step);

    if (reason)
        return reason;
    if (prt_simd_claim_plane_conv(step, is_depthwise(geometry), claim))
        return NULL;
    if (geometry->window.rank > 3)
        return "the simd kernel is for at most three spatial axes";
    claim->kernel = is_constant ? &packed : &unpacked;
    claim->inputs[PRT_CONV_INPUT].layout = prt_images_layout(call->inputs[PRT_CONV_INPUT]);
    claim->inputs[PRT_CONV_WEIGHTS].layout = is_constant ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_CONTIGUOUS;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    claim->output_gaps = PRT_GAPS_BETWEEN_ROWS;
    return prt_simd_epilogue_claim(step, claim, PRT_CHANNEL_AXIS, PRT_LAYOUT_CHANNELS_LAST);
}

PRT_CLAIM(CONV_TRANSPOSE, prt_simd_claim_conv_transpose);
