/* Convolution as a GEMM, with a row of A for each output pixel. A is never built, and is read in one of three ways:
 *
 *   - A pointwise layer's input is A as it stands.
 *   - Other layers reach each tap through an indirection buffer, which is filled for MC pixels at a time.
 *   - A layer with few input channels uses a compact im2col. It copies a band of its input, padded and interleaved, so
 *     that a whole line of taps is one run. Overlapping windows share the copy, through an indirection buffer.
 *     With a dilation of d, a copied line is d phases of every d-th pixel. A volume has a band for each slice of taps.
 */
#include "backends/simd/conv/conv.h"
#include "kernels/simd/pack.h"

#include <string.h>

prt_panels prt_conv_gemm_panels(const prt_convolution *conv)
{
    prt_panels panels =
        prt_panels_for(conv->processor, conv->input_channels / conv->groups * prt_convolution_taps(conv),
                       conv->output_channels / conv->groups);

    panels.format = conv->format;
    return panels;
}

size_t prt_conv_gemm_packed_size(const prt_convolution *conv)
{
    const prt_panels panels = prt_conv_gemm_panels(conv);

    return prt_saturating_multiply(conv->groups, prt_panels_size(conv->processor, &panels));
}

void prt_conv_gemm_pack(const prt_step *step, const prt_convolution *conv, const prt_tensor *weights, float *target)
{
    const prt_panels panels = prt_conv_gemm_panels(conv);
    prt_compact_weights halves;

    if (prt_is_compact(conv->format) && prt_find_half_filters(weights, &halves)) {
        const prt_compact_panels layout = prt_lay_out_compact(&halves, panels.nr, conv->processor->lanes);

        prt_pack_compact(&halves, &layout, prt_convolution_taps(conv), target);
        return;
    }
    prt_pack_matrices(step, &panels, (prt_matrix){weights->data, 1, (ptrdiff_t)panels.k}, prt_convolution_taps(conv),
                      conv->groups, (ptrdiff_t)(panels.k * panels.n), target);
}

static bool is_unit(const prt_window_axis *axis)
{
    return axis->kernel == 1 && axis->stride == 1 && axis->pad_begin == 0 && axis->output == axis->input;
}

bool prt_convolution_is_pointwise(const prt_convolution *conv)
{
    return is_unit(&conv->slices) && is_unit(&conv->window.height) && is_unit(&conv->window.width);
}

bool prt_conv_uses_im2col(const prt_convolution *conv)
{
    const prt_window_axis *height = &conv->window.height, *width = &conv->window.width;

    return conv->groups == 1 && conv->input_channels <= PRT_MAX_IM2COL_CHANNELS && width->kernel > 1 &&
           PRT_MAX(width->dilation, height->dilation) <= PRT_MAX_IM2COL_DILATION && width->stride <= width->kernel &&
           height->stride <= height->kernel;
}

/* Runs the GEMM for the cells' panels, group by group. */
static void multiply_groups(const prt_convolution *conv, prt_gemm *gemm, prt_cells cells)
{
    const prt_panels panels = prt_conv_gemm_panels(conv);
    const size_t each = prt_panel_count(&panels), size = prt_panels_size(conv->processor, &panels);
    const prt_out_matrix target = gemm->c;

    gemm->processor = conv->processor;
    gemm->epilogue = &conv->epilogue;
    gemm->b = panels;
    for (size_t group = cells.first_panel / each; group * each < cells.end_panel; group++) {
        const prt_range own = prt_range_in_group(cells.first_panel, cells.end_panel, group, each);
        const bool prefetches = each == 1 && group + 1 < conv->groups;

        gemm->a_offset = group * (conv->input_channels / conv->groups);
        gemm->b.data = conv->weights + group * size;
        gemm->ahead =
            (prt_stretch){(uintptr_t)gemm->b.data + size * sizeof(float), prefetches ? size * sizeof(float) : 0};
        gemm->column = group * panels.n;
        gemm->c = prt_submatrix(target, 0, target.rows, gemm->column, panels.n);
        prt_gemm_compute(gemm, own.first, own.end);
    }
}

/* ---- Through an indirection buffer ---- */

static size_t indirect_mc(const prt_convolution *conv)
{
    const size_t stride_area = (size_t)(conv->window.height.stride * conv->window.width.stride);
    const size_t reach = prt_new_pixels_per_output(prt_convolution_taps(conv), stride_area);

    return prt_gemm_mc(conv->processor, prt_convolution_pixels(conv),
                       prt_saturating_multiply(conv->input_channels, reach), prt_conv_gemm_packed_size(conv));
}

/* Fills the entries of `count` pixels of one output line. */
static void fill_indirection(const prt_convolution *conv, size_t line, size_t x, size_t count, const float *zeros,
                             const float **indirection, size_t indirection_stride)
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
        const bool is_inside = z >= 0 && z < slices->input && y >= 0 && y < height->input;
        const uint64_t limit =
            is_inside ? (uint64_t)width->input : 0; /* unsigned, so a negative column is past it too */
        const float *pixels = limit ? image + z * conv->input.slice_stride + y * conv->input.line_stride : NULL;

        for (int64_t across = 0; across < width->kernel; across++, indirection += indirection_stride) {
            int64_t source = (int64_t)x * width->stride - width->pad_begin + across * width->dilation;

            for (size_t index = 0; index < count; index++, source += width->stride)
                indirection[index] = (uint64_t)source < limit ? pixels + source * conv->input.pixel_stride : zeros;
        }
    }
}

/* A wide dilation leaves whole lines of taps in the padding, for all MC pixels. The GEMM skips those. */
static void skip_padded_lines(const prt_convolution *conv, prt_gemm *gemm)
{
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output, first = gemm->row / width,
                 last = (gemm->row + gemm->c.rows - 1) / width;
    const prt_line_span top = prt_line_span_of(height, first), bottom = prt_line_span_of(height, last);

    if (conv->is_volume || first / (size_t)height->output != last / (size_t)height->output || top.count == 0 ||
        bottom.count == 0)
        return;
    gemm->skipped_before = (size_t)(bottom.skipped * conv->window.width.kernel);
    gemm->skipped_after = (size_t)((height->kernel - top.skipped - top.count) * conv->window.width.kernel);
}

static void convolve_indirect(const prt_convolution *conv, prt_cells cells, prt_out_matrix target, float *scratch)
{
    const size_t width = (size_t)conv->window.width.output;
    const size_t mc = prt_even_part(target.rows, indirect_mc(conv));
    const float **indirection = (const float **)(scratch + prt_round_up(conv->input_channels, PRT_MAX_LANES));

    for (size_t row = 0; row < target.rows; row += mc) {
        prt_gemm gemm = {.indirection = indirection,
                         .indirection_stride = mc,
                         .ks = prt_convolution_taps(conv),
                         .c = prt_submatrix(target, row, PRT_MIN(target.rows - row, mc), 0, target.columns),
                         .row = cells.first_row + row};

        for (size_t done = 0, count; done < gemm.c.rows; done += count) {
            const size_t pixel = gemm.row + done;

            count = PRT_MIN(width - pixel % width, gemm.c.rows - done);
            fill_indirection(conv, pixel / width, pixel % width, count, scratch, indirection + done, mc);
        }
        skip_padded_lines(conv, &gemm);
        multiply_groups(conv, &gemm, cells);
    }
}

/* ---- By im2col, a band at a time: some whole lines of the output, or a piece of one ---- */

typedef struct band {
    size_t lines, pixels;       /* of the output, at most */
    size_t phase, pitch, slice; /* the floats in a phase of a copied line, in the line, and in all lines of a slice */
} band;

/* The input positions under that many outputs. */
static size_t input_length(const prt_window_axis *axis, size_t outputs)
{
    return (outputs - 1) * (size_t)axis->stride + (size_t)((axis->kernel - 1) * axis->dilation + 1);
}

static band band_of(const prt_convolution *conv)
{
    const size_t width = (size_t)conv->window.width.output, pixels = PRT_MIN(width, PRT_MAX_IM2COL_PIXELS);
    const size_t dilation = (size_t)conv->window.width.dilation;
    /* Dilated bands overlap more, so they are taller. */
    const size_t lines = prt_divide_up(PRT_IM2COL_PIXELS, width) * (size_t)(2 * conv->window.height.dilation - 1);
    band largest = {.lines = PRT_MIN(lines, (size_t)conv->window.height.output),
                    .pixels = pixels,
                    .phase = prt_divide_up(input_length(&conv->window.width, pixels), dilation) * conv->input_channels};

    largest.pitch = largest.phase * dilation;
    largest.slice = prt_saturating_multiply(input_length(&conv->window.height, largest.lines), largest.pitch);
    return largest;
}

static size_t lines_of_taps(const prt_convolution *conv)
{
    return (size_t)(conv->slices.kernel * conv->window.height.kernel);
}

static size_t band_indirection_size(const prt_convolution *conv, const band *largest)
{
    return largest->lines * largest->pixels * lines_of_taps(conv) * PRT_FLOATS_PER_POINTER;
}

/* Copies one phase of the lines from `top` on. `slice` is NULL in the padding. */
static void copy_phase(const prt_convolution *conv, const float *slice, int64_t top, int64_t left, const band *piece,
                       float *copied)
{
    const prt_window_axis *height = &conv->window.height, *width = &conv->window.width;
    const prt_images *input = &conv->input;
    const ptrdiff_t length = (ptrdiff_t)prt_divide_up(input_length(width, piece->pixels), (size_t)width->dilation);
    const size_t begin = (size_t)prt_taps_before(left, 0, length, width->dilation), channels = conv->input_channels;
    const size_t end = (size_t)prt_taps_before(left, width->input, length, width->dilation);
    const int64_t first = left + (int64_t)begin * width->dilation;

    for (int64_t y = top; y < top + (int64_t)input_length(height, piece->lines); y++, copied += piece->pitch) {
        if (!slice || y < 0 || y >= height->input || begin == end) {
            memset(copied, 0, (size_t)length * channels * sizeof *copied);
            continue;
        }
        memset(copied, 0, begin * channels * sizeof *copied);
        prt_pack_kernels_for(conv->processor->isa)
            ->interleave((prt_matrix){slice + y * input->line_stride + first * input->pixel_stride,
                                      input->pixel_stride * width->dilation, input->channel_stride},
                         end - begin, channels, copied + begin * channels);
        memset(copied + end * channels, 0, ((size_t)length - end) * channels * sizeof *copied);
    }
}

static void im2col(const prt_convolution *conv, size_t line, size_t x, const band *piece, float *copied)
{
    const prt_window_axis *slices = &conv->slices, *height = &conv->window.height, *width = &conv->window.width;
    const int64_t slice = (int64_t)line / height->output;
    const float *image = conv->input.data + slice / slices->output * conv->input.image_stride;
    const int64_t top = (int64_t)line % height->output * height->stride - height->pad_begin;
    const int64_t left = (int64_t)x * width->stride - width->pad_begin;
    int64_t z = slice % slices->output * slices->stride - slices->pad_begin;

    for (int64_t tap = 0; tap < slices->kernel; tap++, z += slices->dilation, copied += piece->slice)
        for (int64_t phase = 0; phase < width->dilation; phase++)
            copy_phase(conv, z >= 0 && z < slices->input ? image + z * conv->input.slice_stride : NULL, top,
                       left + phase, piece, copied + (size_t)phase * piece->phase);
}

static void convolve_im2col(const prt_convolution *conv, prt_cells cells, prt_out_matrix target, float *scratch)
{
    const prt_window_axis *height = &conv->window.height;
    const size_t width = (size_t)conv->window.width.output;

    const band largest = band_of(conv);
    const float **indirection = (const float **)scratch;
    float *copied = scratch + band_indirection_size(conv, &largest);

    for (size_t pixel = cells.first_row; pixel < cells.end_row;) {
        const size_t line = pixel / width, x = pixel % width, left = cells.end_row - pixel;
        band piece = largest;

        piece.lines = 1;
        piece.pixels = PRT_MIN(PRT_MIN(width - x, left), largest.pixels);
        if (piece.pixels == width)
            piece.lines = PRT_MIN(PRT_MIN(left / width, largest.lines), height->output - line % (size_t)height->output);

        prt_gemm gemm = {
            .indirection = indirection,
            .indirection_stride = largest.lines * largest.pixels,
            .ks = lines_of_taps(conv),
            .c = prt_submatrix(target, pixel - cells.first_row, piece.lines * piece.pixels, 0, target.columns),
            .row = pixel};

        im2col(conv, line, x, &piece, copied);
        pixel += gemm.c.rows;
        multiply_groups(conv, &gemm, cells);
    }
}

size_t prt_conv_gemm_scratch_size(const prt_convolution *conv)
{
    if (prt_conv_uses_im2col(conv)) {
        const band largest = band_of(conv);

        return prt_saturating_add(band_indirection_size(conv, &largest),
                                  prt_saturating_multiply((size_t)conv->slices.kernel, largest.slice));
    }
    return prt_saturating_add(
        conv->input_channels + PRT_MAX_LANES,
        prt_saturating_multiply(indirect_mc(conv) * PRT_FLOATS_PER_POINTER, prt_convolution_taps(conv)));
}

/* The padding's pointers need a pixel of zeros. With im2col, the indirection buffer is the same for every band. */
void prt_conv_gemm_prepare(const prt_convolution *conv, float *scratch)
{
    if (!prt_conv_uses_im2col(conv)) {
        if (!prt_convolution_is_pointwise(conv))
            memset(scratch, 0, conv->input_channels * sizeof *scratch);
        return;
    }

    const prt_window_axis *height = &conv->window.height;
    const size_t stride = (size_t)conv->window.width.stride, dilation = (size_t)conv->window.width.dilation;
    const band largest = band_of(conv);
    const float **entry = (const float **)scratch, *copied = scratch + band_indirection_size(conv, &largest);

    for (size_t x = 0; x < largest.pixels; x++)
        entry[x] = copied + x * stride % dilation * largest.phase + x * stride / dilation * conv->input_channels;

    const float *const *first_line = entry;

    for (int64_t tap = 0; tap < conv->slices.kernel; tap++)
        for (int64_t down = 0; down < height->kernel; down++)
            for (int64_t line = 0; line < (int64_t)largest.lines; line++) {
                const size_t offset = (size_t)tap * largest.slice +
                                      (size_t)(line * height->stride + down * height->dilation) * largest.pitch;

                for (size_t x = 0; x < largest.pixels; x++)
                    *entry++ = first_line[x] + offset;
            }
}

static bool has_evenly_spaced_pixels(const prt_convolution *conv)
{
    const prt_images *input = &conv->input;

    return input->line_stride == input->pixel_stride * conv->window.width.input &&
           input->slice_stride == input->line_stride * conv->window.height.input &&
           input->image_stride == input->slice_stride * conv->slices.input;
}

void prt_conv_gemm_compute(const prt_convolution *conv, prt_cells cells, float *target, ptrdiff_t pixel_stride,
                           float *scratch)
{
    const prt_images *input = &conv->input;
    const prt_out_matrix results = {.data = target,
                                    .row_stride = pixel_stride,
                                    .rows = cells.end_row - cells.first_row,
                                    .columns = conv->output_channels};

    if (prt_conv_uses_im2col(conv)) {
        convolve_im2col(conv, cells, results, scratch);
    } else if (prt_convolution_is_pointwise(conv) && has_evenly_spaced_pixels(conv)) {
        prt_gemm gemm = {.a = input->data + (ptrdiff_t)cells.first_row * input->pixel_stride,
                         .a_stride = input->pixel_stride,
                         .c = results,
                         .row = cells.first_row};

        multiply_groups(conv, &gemm, cells);
    } else {
        convolve_indirect(conv, cells, results, scratch);
    }
}

typedef struct conv_args {
    const prt_step *step;
    const prt_convolution *conv;
    float *output;
} conv_args;

static void convolve_cells(void *data, size_t worker, prt_cells cells)
{
    const conv_args *args = data;
    const size_t stride = args->conv->output_stride;
    float *scratch = prt_simd_scratch(args->step, worker);

    prt_conv_gemm_prepare(args->conv, scratch);
    prt_conv_gemm_compute(args->conv, cells, args->output + cells.first_row * stride, (ptrdiff_t)stride, scratch);
}

void prt_conv_gemm_run(const prt_step *step, const prt_convolution *conv, float *output)
{
    const prt_panels panels = prt_conv_gemm_panels(conv);
    prt_grid grid =
        prt_gemm_grid(conv->processor, prt_convolution_pixels(conv), conv->input_channels, &panels, conv->groups);

    /* With a single vector of filters, each multiply-add has an input to load, and takes a whole cycle. */
    grid.cell_cycles = PRT_MAX(grid.cell_cycles, (double)panels.k);
    prt_split_grid(step, &grid, convolve_cells, &(conv_args){step, conv, output});
}
