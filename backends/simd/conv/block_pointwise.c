/* The conv blocks that have only pointwise layers: two of them in a row, and one whose input is scaled or normalized.
 */
#include "backends/simd/conv/conv_block.h"
#include "backends/simd/ops/normalization.h"
#include "kernels/simd/norm.h"

/* The input, which was requested channels-last, from a pixel on. */
static prt_matrix pixels_from(const prt_convolution *conv, size_t pixel)
{
    return prt_matrix_at((prt_matrix){conv->input.data, conv->input.pixel_stride, 1}, pixel, 0);
}

/* ---- A pair. The wide tensor between the layers exists only a few pixels at a time. ---- */

static size_t pair_rows(const prt_block_layers *block)
{
    return prt_pointwise_pair_rows(block->layers[0].processor, block->layers[0].output_channels);
}

static size_t wide_stride(const prt_block_layers *block)
{
    return prt_round_up(block->layers[0].output_channels, block->layers[0].processor->lanes);
}

static void multiply_twice(void *data, size_t worker, size_t first, size_t end)
{
    const prt_block_layers *block = data;
    const prt_convolution *expand = &block->layers[0], *project = &block->layers[1];
    const size_t most = pair_rows(block);
    prt_out_matrix wide = {.data = prt_simd_scratch(block->step, worker),
                           .row_stride = (ptrdiff_t)wide_stride(block),
                           .columns = expand->output_channels};

    for (; first < end; first += wide.rows) {
        wide.rows = end - first < 2 * most ? prt_even_part(end - first, most) : most;

        const prt_out_matrix result = prt_submatrix(block->output, first, wide.rows, 0, block->output.columns);
        const prt_gemm gemms[] = {prt_pointwise_gemm(expand, pixels_from(expand, first), first, wide),
                                  prt_pointwise_gemm(project, prt_as_input(wide), first, result)};

        for (size_t i = 0; i < PRT_COUNT(gemms); i++)
            prt_gemm_compute(&gemms[i], 0, prt_panel_count(&gemms[i].b));
    }
}

static prt_status bind_pair(prt_step *step)
{
    prt_block_layers block;

    prt_block_describe(step, &block);
    return prt_simd_reserve(step, prt_saturating_multiply(pair_rows(&block), wide_stride(&block)));
}

static prt_status run_pair(prt_step *step)
{
    prt_block_layers block;

    prt_block_describe(step, &block);
    prt_block_locate(&block);
    prt_simd_split_with_setup(step, block.output.rows, 1, prt_block_cycles(&block), prt_block_setup_cycles(&block),
                              multiply_twice, &block);
    return PRT_OK;
}

const char *prt_claim_pointwise_pair(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "conv_pointwise_pair", .pack = prt_block_pack, .bind = bind_pair, .run = run_pair};
    prt_block_layers block;

    prt_block_describe(step, &block);
    if (!prt_convolution_is_pointwise(&block.layers[0]) || !prt_convolution_is_pointwise(&block.layers[1]))
        return "these convolutions are faster one by one";
    claim->kernel = &kernel;
    claim->inputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_conv_block_drawback(
        prt_simd_processor(step), prt_worker_count(&step->call),
        &(prt_conv_block_work){.wide_floats = prt_convolution_pixels(&block.layers[0]) * wide_stride(&block),
                               .weight_floats = prt_block_packed_size(&block)});
}

/* ---- A scaled input, as after a squeeze-and-excitation. Each thread scales a copy of whichever it has less of: its
 * weights, or its pixels, a block at a time. ---- */

static size_t scaled_rows(const prt_convolution *conv)
{
    return prt_gemm_mc(conv->processor, prt_convolution_pixels(conv) / conv->batch, conv->input_channels,
                       prt_conv_gemm_packed_size(conv));
}

static void scale(const prt_convolution *conv, prt_matrix source, prt_matrix factors, prt_out_matrix target)
{
    prt_elementwise_kernels_for(conv->processor->isa)
        ->functions[PRT_MUL](&(prt_elementwise_args){.target = target, .x = source, .y = factors});
}

static void multiply_by_scaled_weights(const prt_convolution *conv, prt_gemm *gemm, prt_cells cells,
                                       const float *factors, float *scratch)
{
    const prt_panels *b = &gemm->b;

    for (size_t column = cells.first_panel * b->nr; column < cells.end_panel * b->nr; column += b->nr) {
        const size_t width = prt_round_up(PRT_MIN(b->n - column, b->nr), conv->processor->lanes);

        scale(conv, (prt_matrix){b->data + column * b->k, (ptrdiff_t)width, 1}, (prt_matrix){factors, 1, 0},
              prt_contiguous_matrix(scratch + column * b->k, b->k, width));
    }
    gemm->b.data = scratch;
    prt_gemm_compute(gemm, cells.first_panel, cells.end_panel);
}

static void multiply_scaled_pixels(const prt_convolution *conv, const prt_gemm *whole, prt_cells cells,
                                   const float *factors, float *scratch)
{
    const size_t most = prt_even_part(whole->c.rows, scaled_rows(conv));

    for (size_t row = 0; row < whole->c.rows; row += most) {
        const prt_out_matrix scaled =
            prt_contiguous_matrix(scratch, PRT_MIN(whole->c.rows - row, most), conv->input_channels);
        const prt_gemm gemm = prt_pointwise_gemm(conv, prt_as_input(scaled), whole->row + row,
                                                 prt_submatrix(whole->c, row, scaled.rows, 0, whole->c.columns));

        scale(conv, pixels_from(conv, gemm.row), (prt_matrix){factors, 0, 1}, scaled);
        prt_gemm_compute(&gemm, cells.first_panel, cells.end_panel);
    }
}

static bool may_scale_weights(const prt_convolution *conv)
{
    return !prt_is_compact(conv->format) && conv->output_channels < prt_convolution_pixels(conv) / conv->batch;
}

static void multiply_scaled(void *data, size_t worker, prt_cells cells)
{
    const prt_block_layers *block = data;
    const prt_convolution *conv = &block->layers[0];
    const float *factors = block->step->call.inputs[PRT_CONV_BLOCK_SCALE]->data;
    const size_t area = block->output.rows / conv->batch;
    float *scratch = prt_simd_scratch(block->step, worker);

    for (size_t image = cells.first_row / area; image * area < cells.end_row; image++) {
        const prt_range own = prt_range_in_group(cells.first_row, cells.end_row, image, area);
        const size_t pixel = image * area + own.first, rows = own.end - own.first;
        prt_gemm gemm = prt_pointwise_gemm(conv, pixels_from(conv, pixel), pixel,
                                           prt_submatrix(block->output, pixel, rows, 0, block->output.columns));

        if (may_scale_weights(conv) && (cells.end_panel - cells.first_panel) * gemm.b.nr < rows)
            multiply_by_scaled_weights(conv, &gemm, cells, factors + image * conv->input_channels, scratch);
        else
            multiply_scaled_pixels(conv, &gemm, cells, factors + image * conv->input_channels, scratch);
    }
}

static prt_status bind_scaled(prt_step *step)
{
    prt_block_layers block;
    const prt_convolution *conv = &block.layers[0];

    prt_block_describe(step, &block);
    return prt_simd_reserve(step, PRT_MAX(may_scale_weights(conv) ? prt_conv_gemm_packed_size(conv) : 0,
                                          prt_saturating_multiply(scaled_rows(conv), conv->input_channels)));
}

static prt_status run_one_layer(prt_step *step, void (*multiply)(void *data, size_t worker, prt_cells cells))
{
    prt_block_layers block;
    const prt_convolution *conv = &block.layers[0];

    prt_block_describe(step, &block);
    prt_block_locate(&block);

    const prt_panels panels = prt_conv_gemm_panels(conv);
    const prt_grid grid = prt_gemm_grid(conv->processor, block.output.rows, conv->input_channels, &panels, 1);

    prt_split_grid(step, &grid, multiply, &block);
    return PRT_OK;
}

static prt_status run_scaled(prt_step *step)
{
    return run_one_layer(step, multiply_scaled);
}

const char *prt_claim_scaled_pointwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "conv_scaled", .pack = prt_block_pack, .bind = bind_scaled, .run = run_scaled};
    prt_block_layers block;

    prt_block_describe(step, &block);
    if (!prt_convolution_is_pointwise(&block.layers[0]))
        return "a convolution with strides or padding takes no scale";
    claim->kernel = &kernel;
    claim->inputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return NULL;
}

/* ---- A normalized input, as in a dense block. Each thread normalizes a block of pixels at a time. ---- */

static size_t normalized_rows(const prt_convolution *conv)
{
    return prt_gemm_mc(conv->processor, prt_convolution_pixels(conv), conv->input_channels,
                       prt_conv_gemm_packed_size(conv));
}

/* The memory of some input pixels, with the gaps between them. */
static prt_stretch pixel_bytes(const prt_convolution *conv, size_t pixel, size_t count)
{
    if (count == 0 || conv->input.pixel_stride <= 0)
        return (prt_stretch){0};
    return (prt_stretch){(uintptr_t)pixels_from(conv, pixel).data,
                         count * (size_t)conv->input.pixel_stride * sizeof(float)};
}

static void multiply_normalized(void *data, size_t worker, prt_cells cells)
{
    const prt_block_layers *block = data;
    const prt_convolution *conv = &block->layers[0];
    const prt_call *call = &block->step->call;
    const prt_conv_block_params *params = PRT_PARAMS(call, prt_conv_block_params);
    const size_t channels = conv->input_channels;
    const size_t most = prt_even_part(cells.end_row - cells.first_row, normalized_rows(conv));
    const bool prefetches = prt_stays_in_l2(conv->processor, prt_conv_gemm_packed_size(conv));
    float *scales = prt_simd_scratch(block->step, worker), *pixels = scales + prt_aligned_floats(channels);
    prt_rescale_args args = {.shifts = call->inputs[PRT_CONV_BLOCK_MEAN]->data,
                             .scales = scales,
                             .biases = call->inputs[PRT_CONV_BLOCK_OFFSET]->data,
                             .low = params->low,
                             .high = params->high};

    prt_batch_scales(conv->processor->isa, call->inputs[PRT_CONV_BLOCK_SCALE]->data,
                     call->inputs[PRT_CONV_BLOCK_VARIANCE]->data, params->epsilon,
                     prt_contiguous_matrix(scales, 1, channels));
    for (size_t pixel = cells.first_row; pixel < cells.end_row; pixel += most) {
        const size_t rows = PRT_MIN(cells.end_row - pixel, most);

        args.source = pixels_from(conv, pixel);
        args.target = prt_contiguous_matrix(pixels, rows, channels);
        prt_norm_kernels_for(conv->processor->isa)->rescale(&args);

        prt_gemm gemm = prt_pointwise_gemm(conv, prt_as_input(args.target), pixel,
                                           prt_submatrix(block->output, pixel, rows, 0, block->output.columns));
        if (prefetches)
            gemm.ahead = pixel_bytes(conv, pixel + rows, PRT_MIN(cells.end_row - pixel - rows, most));
        prt_gemm_compute(&gemm, cells.first_panel, cells.end_panel);
    }
}

static prt_status bind_normalized(prt_step *step)
{
    prt_block_layers block;
    const prt_convolution *conv = &block.layers[0];

    prt_block_describe(step, &block);
    return prt_simd_reserve(
        step, prt_saturating_multiply(1 + normalized_rows(conv), prt_aligned_floats(conv->input_channels)));
}

static prt_status run_normalized(prt_step *step)
{
    return run_one_layer(step, multiply_normalized);
}

const char *prt_claim_normalized_pointwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "conv_normalized", .pack = prt_block_pack, .bind = bind_normalized, .run = run_normalized};
    const prt_tensor *input = step->call.inputs[0];
    prt_block_layers block;
    prt_matrix pixels;

    prt_block_describe(step, &block);
    if (!prt_convolution_is_pointwise(&block.layers[0]))
        return "a convolution with strides or padding takes no normalization";
    if (!prt_as_matrix(input, &input->shape, PRT_CHANNEL_AXIS, &pixels) || pixels.column_stride != 1)
        claim->inputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    else
        claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->kernel = &kernel;
    return NULL;
}
