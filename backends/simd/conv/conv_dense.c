/* Convolution as a matrix product whose left side is never built. A pointwise layer reads the input as it is. Others
 * reach each tap through a small table of pointers, made for one block of pixels at a time. A layer with few input
 * channels first copies a band of its input, padded and interleaved, so that a whole line of taps is one run. */
#include "backends/simd/conv/conv.h"

#include <string.h>

enum { MAX_STAGED_CHANNELS = 12, BAND_PIXELS = 240 };

prt_panels prt_dense_panels(const prt_convolution *conv)
{
    return prt_panels_for(conv->processor, conv->input_channels / conv->groups * prt_convolution_taps(conv),
                          conv->output_channels / conv->groups);
}

size_t prt_dense_packed_size(const prt_convolution *conv)
{
    const prt_panels panels = prt_dense_panels(conv);

    return prt_saturating_multiply(conv->groups, prt_panels_size(conv->processor, &panels));
}

void prt_dense_pack(const prt_step *step, const prt_convolution *conv, const void *weights, float *target)
{
    const prt_panels panels = prt_dense_panels(conv);

    prt_pack_matrices(step, &panels, (prt_matrix){weights, 1, (ptrdiff_t)panels.depth}, prt_convolution_taps(conv),
                      conv->groups, (ptrdiff_t)(panels.depth * panels.columns), target);
}

static bool is_unit(const prt_window_axis *axis)
{
    return axis->kernel == 1 && axis->stride == 1 && axis->pad_begin == 0 && axis->output == axis->input;
}

bool prt_convolution_is_pointwise(const prt_convolution *conv)
{
    return is_unit(&conv->slices) && is_unit(&conv->window.height) && is_unit(&conv->window.width);
}

bool prt_dense_stages_input(const prt_convolution *conv)
{
    const prt_window_axis *height = &conv->window.height, *width = &conv->window.width;

    return conv->groups == 1 && !conv->is_volume && conv->input_channels <= MAX_STAGED_CHANNELS && width->kernel > 1 &&
           width->dilation == 1 && height->dilation == 1 && width->stride <= width->kernel &&
           height->stride <= height->kernel;
}

/* Runs the product for the cells' panels, group by group. */
static void multiply_groups(const prt_convolution *conv, prt_product *product, prt_cells cells)
{
    const prt_panels panels = prt_dense_panels(conv);
    const size_t each = prt_panel_count(&panels);
    const prt_block target = product->c;

    product->processor = conv->processor;
    product->finish = &conv->finish;
    product->b = panels;
    for (size_t group = cells.first_panel / each; group * each < cells.end_panel; group++) {
        product->a_offset = group * (conv->input_channels / conv->groups);
        product->b.data = conv->weights + group * prt_panels_size(conv->processor, &panels);
        product->column = group * panels.columns;
        product->c = prt_block_part(target, 0, target.rows, product->column, panels.columns);
        prt_multiply(product, PRT_MAX(cells.first_panel, group * each) - group * each,
                     PRT_MIN(cells.end_panel - group * each, each));
    }
}

/* ---- Through a table ---- */

static size_t table_rows(const prt_convolution *conv)
{
    const size_t reach =
        PRT_MIN(prt_convolution_taps(conv), (size_t)(2 * conv->window.height.stride * conv->window.width.stride));

    return prt_block_rows(conv->processor, prt_convolution_pixels(conv),
                          prt_saturating_multiply(conv->input_channels, reach), prt_dense_packed_size(conv));
}

/* Fills the entries of `count` pixels of one output line. */
static void point_at_line(const prt_convolution *conv, size_t line, size_t x, size_t count, const float *zeros,
                          const float **table, size_t table_stride)
{
    const prt_window_axis *height = &conv->window.height, *width = &conv->window.width;
    const prt_window_axis *slices = &conv->slices;
    const int64_t slice = (int64_t)line / height->output,
                  front = slice % slices->output * slices->stride - slices->pad_begin;
    const float *image = conv->input.data + slice / slices->output * conv->input.image_stride;
    const int64_t top = (int64_t)(line % (size_t)height->output) * height->stride - height->pad_begin;

    for (int64_t tap_line = 0; tap_line < slices->kernel * height->kernel; tap_line++) {
        const int64_t z = front + tap_line / height->kernel * slices->dilation,
                      y = top + tap_line % height->kernel * height->dilation;
        const uint64_t limit = z >= 0 && z < slices->input && y >= 0 && y < height->input ? (uint64_t)width->input : 0;
        const float *pixels = limit ? image + z * conv->input.slice_stride + y * conv->input.line_stride : NULL;

        for (int64_t across = 0; across < width->kernel; across++, table += table_stride) {
            int64_t source = (int64_t)x * width->stride - width->pad_begin + across * width->dilation;

            for (size_t index = 0; index < count; index++, source += width->stride)
                table[index] = (uint64_t)source < limit ? pixels + source * conv->input.pixel_stride : zeros;
        }
    }
}

/* A wide dilation leaves whole lines of taps in the padding, for all the pixels of a block. */
static void skip_padded_lines(const prt_convolution *conv, prt_product *product)
{
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output, first = product->row / width,
                 last = (product->row + product->c.rows - 1) / width;
    const prt_line_span top = prt_line_span_of(height, first), bottom = prt_line_span_of(height, last);

    if (conv->is_volume || first / (size_t)height->output != last / (size_t)height->output || top.count == 0 ||
        bottom.count == 0)
        return;
    product->skipped_before = (size_t)(bottom.skipped * conv->window.width.kernel);
    product->skipped_after = (size_t)((height->kernel - top.skipped - top.count) * conv->window.width.kernel);
}

static void convolve_through_table(const prt_convolution *conv, prt_cells cells, prt_block target, float *scratch)
{
    const size_t width = (size_t)conv->window.width.output, most = table_rows(conv);
    const size_t block = prt_divide_up(target.rows, prt_divide_up(target.rows, most));
    const float **table = (const float **)(scratch + prt_round_up(conv->input_channels, PRT_MAX_LANES));

    for (size_t row = 0; row < target.rows; row += block) {
        prt_product product = {.table = table,
                               .table_stride = block,
                               .segments = prt_convolution_taps(conv),
                               .c = prt_block_part(target, row, PRT_MIN(target.rows - row, block), 0, target.columns),
                               .row = cells.first_row + row};

        for (size_t done = 0, count; done < product.c.rows; done += count) {
            const size_t pixel = product.row + done;

            count = PRT_MIN(width - pixel % width, product.c.rows - done);
            point_at_line(conv, pixel / width, pixel % width, count, scratch, table + done, block);
        }
        skip_padded_lines(conv, &product);
        multiply_groups(conv, &product, cells);
    }
}

/* ---- From a staged band: some whole lines of the output, or a piece of one ---- */

typedef struct band {
    size_t lines, pixels; /* of the output, at most */
    size_t pitch;         /* the floats in a staged line */
} band;

static size_t staged_length(const prt_window_axis *axis, size_t outputs)
{
    return (outputs - 1) * (size_t)axis->stride + (size_t)axis->kernel;
}

static band band_of(const prt_convolution *conv)
{
    const size_t width = (size_t)conv->window.width.output, pixels = PRT_MIN(width, 4 * BAND_PIXELS);

    return (band){PRT_MIN(prt_divide_up(BAND_PIXELS, width), (size_t)conv->window.height.output), pixels,
                  staged_length(&conv->window.width, pixels) * conv->input_channels};
}

static size_t band_table_size(const prt_convolution *conv, const band *largest)
{
    return largest->lines * largest->pixels * (size_t)conv->window.height.kernel * PRT_FLOATS_PER_POINTER;
}

static void stage_band(const prt_convolution *conv, size_t line, size_t x, const band *piece, float *staged)
{
    const prt_window_axis *height = &conv->window.height, *width = &conv->window.width;
    const prt_images *input = &conv->input;
    const float *image = input->data + (ptrdiff_t)(line / (size_t)height->output) * input->image_stride;
    const int64_t top = (int64_t)(line % (size_t)height->output) * height->stride - height->pad_begin;
    const int64_t left = (int64_t)x * width->stride - width->pad_begin;
    const ptrdiff_t length = (ptrdiff_t)staged_length(width, piece->pixels);
    const size_t begin = (size_t)prt_taps_before(left, 0, length, 1), channels = conv->input_channels;
    const size_t end = (size_t)prt_taps_before(left, width->input, length, 1);

    for (int64_t y = top; y < top + (int64_t)staged_length(height, piece->lines); y++, staged += piece->pitch) {
        if (y < 0 || y >= height->input || begin == end) {
            memset(staged, 0, (size_t)length * channels * sizeof *staged);
            continue;
        }
        memset(staged, 0, begin * channels * sizeof *staged);
        prt_gemm_kernels_for(conv->processor->isa)
            ->interleave((prt_matrix){image + y * input->line_stride + (left + (int64_t)begin) * input->pixel_stride,
                                      input->pixel_stride, input->channel_stride},
                         end - begin, channels, staged + begin * channels);
        memset(staged + end * channels, 0, ((size_t)length - end) * channels * sizeof *staged);
    }
}

static void convolve_staged(const prt_convolution *conv, prt_cells cells, prt_block target, float *scratch)
{
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output;

    const band largest = band_of(conv);
    const float **table = (const float **)scratch;
    float *staged = scratch + band_table_size(conv, &largest);

    for (size_t pixel = cells.first_row; pixel < cells.end_row;) {
        const size_t line = pixel / width, x = pixel % width, left = cells.end_row - pixel;
        band piece = {1, PRT_MIN(PRT_MIN(width - x, left), largest.pixels), largest.pitch};

        if (piece.pixels == width)
            piece.lines = PRT_MIN(PRT_MIN(left / width, largest.lines), height->output - line % (size_t)height->output);

        prt_product product = {
            .table = table,
            .table_stride = largest.lines * largest.pixels,
            .segments = (size_t)height->kernel,
            .c = prt_block_part(target, pixel - cells.first_row, piece.lines * piece.pixels, 0, target.columns),
            .row = pixel};

        stage_band(conv, line, x, &piece, staged);
        pixel += product.c.rows;
        multiply_groups(conv, &product, cells);
    }
}

size_t prt_dense_scratch_size(const prt_convolution *conv)
{
    if (prt_dense_stages_input(conv)) {
        const band largest = band_of(conv);

        return prt_saturating_add(
            band_table_size(conv, &largest),
            prt_saturating_multiply(staged_length(&conv->window.height, largest.lines), largest.pitch));
    }
    return prt_saturating_add(
        conv->input_channels + PRT_MAX_LANES,
        prt_saturating_multiply(table_rows(conv) * PRT_FLOATS_PER_POINTER, prt_convolution_taps(conv)));
}

/* A table begins with a pixel of zeros for the padding to point at. A band's table is the same for every band. */
void prt_dense_prepare(const prt_convolution *conv, float *scratch)
{
    if (!prt_dense_stages_input(conv)) {
        if (!prt_convolution_is_pointwise(conv))
            memset(scratch, 0, conv->input_channels * sizeof *scratch);
        return;
    }

    const prt_window_axis *height = &conv->window.height;
    const size_t step = (size_t)conv->window.width.stride * conv->input_channels;
    const band largest = band_of(conv);
    const float **entry = (const float **)scratch, *staged = scratch + band_table_size(conv, &largest);

    for (size_t down = 0; down < (size_t)height->kernel; down++)
        for (size_t line = 0; line < largest.lines; line++)
            for (size_t x = 0; x < largest.pixels; x++)
                *entry++ = staged + (line * (size_t)height->stride + down) * largest.pitch + x * step;
}

void prt_dense_convolve(const prt_convolution *conv, prt_cells cells, float *target, ptrdiff_t pixel_stride,
                        float *scratch)
{
    const prt_images *input = &conv->input;
    const prt_block block = {target, pixel_stride, cells.end_row - cells.first_row, conv->output_channels};

    if (prt_dense_stages_input(conv)) {
        convolve_staged(conv, cells, block, scratch);
    } else if (prt_convolution_is_pointwise(conv) &&
               input->line_stride == input->pixel_stride * conv->window.width.input &&
               input->slice_stride == input->line_stride * conv->window.height.input &&
               input->image_stride == input->slice_stride * conv->slices.input) {
        prt_product product = {.a = input->data + (ptrdiff_t)cells.first_row * input->pixel_stride,
                               .a_stride = input->pixel_stride,
                               .c = block,
                               .row = cells.first_row};

        multiply_groups(conv, &product, cells);
    } else {
        convolve_through_table(conv, cells, block, scratch);
    }
}

typedef struct dense_job {
    const prt_step *step;
    const prt_convolution *conv;
    float *output;
} dense_job;

static void convolve_cells(void *data, size_t worker, prt_cells cells)
{
    const dense_job *job = data;
    const size_t channels = job->conv->output_channels;
    float *scratch = prt_simd_scratch(job->step, worker);

    prt_dense_prepare(job->conv, scratch);
    prt_dense_convolve(job->conv, cells, job->output + cells.first_row * channels, (ptrdiff_t)channels, scratch);
}

void prt_dense_run(const prt_step *step, const prt_convolution *conv, float *output)
{
    const prt_panels panels = prt_dense_panels(conv);
    const prt_grid grid =
        prt_product_grid(conv->processor, prt_convolution_pixels(conv), conv->input_channels, &panels, conv->groups);

    prt_split_grid(step, &grid, convolve_cells, &(dense_job){step, conv, output});
}
