/* 3x3 convolution by Winograd's F(4x4, 3x3). The weights are transformed in each run, a cached piece at a time. Stored
 * transformed they would be four times the size, and fetching those from memory takes longer than making them. */
#include "backends/simd/conv/conv.h"
#include "kernels/simd/winograd.h"

#include <stdatomic.h>
#include <string.h>

enum { SIDE = PRT_WINOGRAD_OUTPUTS, POSITIONS = PRT_WINOGRAD_POSITIONS, TAPS = 9, GEMMS_PER_TAP = POSITIONS / TAPS };
enum { BUNDLE_STRIDE = PRT_BUNDLE_TILES * PRT_BUNDLE_KC, BUNDLE_ROWS = POSITIONS * PRT_BUNDLE_TILES };

/* A cache block of MC tiles passes through three buffers, each with a matrix for every position. The strides from
 * position to position are an odd number of cache lines, so that the 36 do not crowd into a few cache sets. */
typedef struct winograd_sizes {
    size_t across, down, tiles; /* in a line, in an image's column, and in all */
    size_t mc, kc;              /* the tiles, and the input channels of the weights, that are transformed at once */
    size_t channel_stride;
    size_t input_stride, weight_stride, sum_stride;
    prt_panels panels;
    bool keeps_weights; /* they are transformed whole, and so only for the first block */
    bool is_bundled;    /* the inputs are then laid out as bundles, and no weights are stored */
} winograd_sizes;

typedef struct winograd_args {
    const prt_step *step;
    const prt_convolution *conv;
    winograd_sizes sizes;
    float *output;
    atomic_bool met_non_finite;
} winograd_args;

typedef struct buffers {
    float *zeros, *inputs, *weights, *sums;
    float *taps; /* a piece of weights that are halves, widened */
} buffers;

/* Rounds up to an odd number of cache lines. */
static size_t odd_lines(size_t floats)
{
    return (prt_divide_up(floats, PRT_MAX_LANES) | 1) * PRT_MAX_LANES;
}

static winograd_sizes sizes_of(const prt_convolution *conv)
{
    winograd_sizes sizes = {.across = prt_divide_up((size_t)conv->window.width.output, SIDE),
                            .down = prt_divide_up((size_t)conv->window.height.output, SIDE),
                            .channel_stride = prt_round_up(conv->input_channels, conv->processor->lanes),
                            .panels = prt_conv_gemm_panels(conv)};

    sizes.tiles = conv->batch * sizes.down * sizes.across;
    sizes.keeps_weights =
        prt_winograd_keeps_weights(conv->processor, conv->input_channels, conv->output_channels, sizes.panels.nr);
    sizes.mc = prt_even_part(
        sizes.tiles, sizes.keeps_weights ? PRT_KEPT_WINOGRAD_MC
                                         : prt_winograd_mc(conv->processor, sizes.channel_stride, sizes.panels.nr));
    sizes.kc = sizes.keeps_weights
                   ? conv->input_channels
                   : prt_even_part(conv->input_channels, prt_winograd_kc(conv->processor, sizes.panels.nr));
    sizes.input_stride = odd_lines(sizes.mc * sizes.channel_stride);
    sizes.weight_stride = odd_lines(sizes.kc * sizes.panels.nr);
    sizes.is_bundled = prt_winograd_kernels_for(conv->processor->isa)->gemm_bundle && sizes.tiles <= PRT_BUNDLE_TILES;
    if (sizes.is_bundled) {
        sizes.mc = PRT_BUNDLE_TILES;
        sizes.input_stride = sizes.mc * prt_round_up(conv->input_channels, PRT_BUNDLE_KC);
        sizes.weight_stride = 0;
    }
    sizes.sum_stride = odd_lines(sizes.mc * sizes.panels.nr);
    return sizes;
}

static bool is_dense_3_taps(const prt_window_axis *axis)
{
    return axis->kernel == 3 && axis->stride == 1 && axis->dilation == 1;
}

static prt_winograd_work work_of(const prt_convolution *conv, const winograd_sizes *sizes)
{
    return (prt_winograd_work){.pixels = prt_convolution_pixels(conv),
                               .tiles = sizes->tiles,
                               .input_channels = conv->input_channels,
                               .output_channels = conv->output_channels,
                               .mc = sizes->keeps_weights ? sizes->tiles : sizes->mc,
                               .nr = sizes->panels.nr,
                               .is_bundled = sizes->is_bundled};
}

bool prt_winograd_pays(const prt_convolution *conv)
{
    if (conv->groups != 1 || conv->is_volume || !is_dense_3_taps(&conv->window.height) ||
        !is_dense_3_taps(&conv->window.width) || prt_conv_uses_im2col(conv))
        return false;

    const winograd_sizes sizes = sizes_of(conv);
    const prt_winograd_work work = work_of(conv, &sizes);

    return prt_winograd_beats_direct(&work);
}

size_t prt_winograd_scratch_size(const prt_convolution *conv)
{
    const winograd_sizes sizes = sizes_of(conv);

    const size_t widened = TAPS * (sizes.is_bundled ? PRT_BUNDLE_KC : sizes.kc) * sizes.panels.nr;

    return odd_lines(sizes.channel_stride) + POSITIONS * (sizes.input_stride + sizes.weight_stride + sizes.sum_stride) +
           (prt_is_compact(conv->format) ? widened : 0);
}

/* Where a tile's output begins. */
typedef struct corner {
    size_t image, y, x;
} corner;

static corner corner_of(const winograd_sizes *sizes, size_t tile)
{
    const size_t line = tile / sizes->across;

    return (corner){line / sizes->down, line % sizes->down * SIDE, tile % sizes->across * SIDE};
}

static void transform_tile(const winograd_args *args, const float *const *pixels, size_t tile, float *inputs)
{
    const prt_winograd_kernels *kernels = prt_winograd_kernels_for(args->conv->processor->isa);
    const winograd_sizes *sizes = &args->sizes;
    const size_t channels = args->conv->input_channels;

    if (!sizes->is_bundled) {
        kernels->transform_input(pixels, 0, channels, inputs + tile * sizes->channel_stride, sizes->input_stride);
        return;
    }
    for (size_t channel = 0; channel < channels; channel += PRT_BUNDLE_KC)
        kernels->transform_input(pixels, channel, PRT_MIN(channels - channel, PRT_BUNDLE_KC),
                                 inputs + channel * BUNDLE_ROWS + tile * PRT_BUNDLE_KC, BUNDLE_STRIDE);
}

static void transform_inputs(const winograd_args *args, size_t first, size_t count, const buffers *memory)
{
    const prt_convolution *conv = args->conv;
    const prt_window_axis *height = &conv->window.height, *width = &conv->window.width;

    for (size_t tile = 0; tile < count; tile++) {
        const corner at = corner_of(&args->sizes, first + tile);
        const float *image = conv->input.data + (ptrdiff_t)at.image * conv->input.image_stride;
        const int64_t top = (int64_t)at.y - height->pad_begin, left = (int64_t)at.x - width->pad_begin;
        const float *pixels[POSITIONS], **pixel = pixels;

        for (int64_t y = top; y < top + PRT_WINOGRAD_INPUTS; y++) {
            const uint64_t limit = y >= 0 && y < height->input ? (uint64_t)width->input : 0;

            for (int64_t x = left; x < left + PRT_WINOGRAD_INPUTS; x++)
                *pixel++ = (uint64_t)x < limit ? image + y * conv->input.line_stride + x * conv->input.pixel_stride
                                               : memory->zeros;
        }
        transform_tile(args, pixels, tile, memory->inputs);
    }
}

/* The offset of the panel after the one at `column`, or 0 for the last: prefetching unmapped pages is slow. */
static size_t next_panel_offset(const winograd_args *args, size_t column)
{
    const prt_panels *panels = &args->sizes.panels;

    return column + panels->nr < panels->n ? panels->nr * panels->k : 0;
}

static size_t weight_bytes(const prt_convolution *conv)
{
    return prt_is_compact(conv->format) ? sizeof(uint16_t) : sizeof(float);
}

/* Some input channels of the panel at `column`, as floats, with a row for each tap. */
static prt_matrix find_taps(const winograd_args *args, size_t column, prt_range channels, const buffers *memory)
{
    const prt_convolution *conv = args->conv;
    prt_panels panels = args->sizes.panels;
    const size_t width = prt_round_up(PRT_MIN(panels.n - column, panels.nr), conv->processor->lanes);
    const size_t count = channels.end - channels.first;

    if (!prt_is_compact(conv->format))
        return (prt_matrix){conv->weights + column * panels.k + channels.first * width,
                            (ptrdiff_t)(conv->input_channels * width), 1};
    panels.data = conv->weights;

    const prt_compact_panel panel = prt_compact_panel_at(conv->processor, &panels, column);

    for (size_t tap = 0; tap < TAPS; tap++)
        prt_compact_kernels_for(conv->processor->isa)
            ->widen(&panel, tap * conv->input_channels + channels.first, count, width,
                    memory->taps + tap * count * width);
    return (prt_matrix){memory->taps, (ptrdiff_t)(count * width), 1};
}

/* The 36 GEMMs of `count` tiles with the panel that begins at `column`. Meanwhile they prefetch the next KC channels of
 * the weights, or the next panel: four GEMMs share each of the nine taps. */
static void multiply_positions(const winograd_args *args, size_t count, size_t column, const buffers *memory,
                               bool has_weights)
{
    const prt_convolution *conv = args->conv;
    const winograd_sizes *sizes = &args->sizes;
    prt_gemm_kernel *gemm = prt_gemm_kernel_for(conv->processor);
    const size_t width =
        prt_round_up(PRT_MIN(conv->output_channels - column, sizes->panels.nr), conv->processor->lanes);
    const size_t channels = conv->input_channels, tap_floats = channels * width;
    const uintptr_t panel = (uintptr_t)conv->weights + column * sizes->panels.k * weight_bytes(conv);
    prt_gemm_args call = {.m = count,
                          .n = width,
                          .ks = 1,
                          .a_stride = (ptrdiff_t)sizes->channel_stride,
                          .b_stride = (ptrdiff_t)width,
                          .initial_stride = (ptrdiff_t)width,
                          .c_stride = (ptrdiff_t)width};

    for (size_t channel = 0; channel < channels; channel += sizes->kc) {
        const size_t next =
            channel + sizes->kc < channels ? (channel + sizes->kc) * width : next_panel_offset(args, column);

        call.kc = PRT_MIN(channels - channel, sizes->kc);
        call.prefetch_bytes = sizes->keeps_weights ? 0 : sizes->kc * width * weight_bytes(conv) * TAPS / POSITIONS;
        if (!has_weights) {
            const prt_matrix taps = find_taps(args, column, (prt_range){channel, channel + call.kc}, memory);

            prt_winograd_kernels_for(conv->processor->isa)
                ->transform_weights(taps.data, (size_t)taps.row_stride, call.kc * width, memory->weights,
                                    sizes->weight_stride);
        }
        for (size_t position = 0; position < POSITIONS; position++) {
            call.a = memory->inputs + position * sizes->input_stride + channel;
            call.b = memory->weights + position * sizes->weight_stride;
            call.c = memory->sums + position * sizes->sum_stride;
            call.initial = channel ? call.c : NULL;
            call.prefetch = panel + (next + position / GEMMS_PER_TAP * tap_floats) * weight_bytes(conv) +
                            position % GEMMS_PER_TAP * call.prefetch_bytes;
            gemm(&call);
        }
    }
}

/* The same for a bundle. The sums of any tiles that it lacks are never read. */
static void multiply_bundle(const winograd_args *args, size_t column, const buffers *memory)
{
    const prt_convolution *conv = args->conv;
    const winograd_sizes *sizes = &args->sizes;
    const size_t width =
        prt_round_up(PRT_MIN(conv->output_channels - column, sizes->panels.nr), conv->processor->lanes);
    const size_t channels = conv->input_channels;
    const uintptr_t panel = (uintptr_t)conv->weights + column * sizes->panels.k * weight_bytes(conv);
    prt_bundle_args call = {.prefetch_stride = channels * width * weight_bytes(conv),
                            .weight_bytes = weight_bytes(conv),
                            .nr = width,
                            .sums = memory->sums,
                            .position_stride = sizes->sum_stride};

    for (size_t channel = 0; channel < channels; channel += PRT_BUNDLE_KC) {
        const size_t next =
            channel + PRT_BUNDLE_KC < channels ? (channel + PRT_BUNDLE_KC) * width : next_panel_offset(args, column);

        call.kc = PRT_MIN(channels - channel, PRT_BUNDLE_KC);

        const prt_matrix taps = find_taps(args, column, (prt_range){channel, channel + call.kc}, memory);

        call.taps = taps.data;
        call.tap_stride = (size_t)taps.row_stride;
        call.accumulates = channel > 0;
        call.inputs = memory->inputs + channel * BUNDLE_ROWS;
        call.prefetch = panel + next * weight_bytes(conv);
        prt_winograd_kernels_for(conv->processor->isa)->gemm_bundle(&call);
    }
}

static bool transform_outputs(const winograd_args *args, size_t first, size_t count, size_t column, const float *sums)
{
    const prt_convolution *conv = args->conv;
    const prt_simd_epilogue *epilogue = &conv->epilogue;
    const size_t height = (size_t)conv->window.height.output, width = (size_t)conv->window.width.output;
    prt_winograd_tile tile = {.channels = PRT_MIN(conv->output_channels - column, args->sizes.panels.nr),
                              .line_stride = (ptrdiff_t)(width * conv->output_stride),
                              .pixel_stride = (ptrdiff_t)conv->output_stride,
                              .bias = epilogue->bias ? epilogue->bias + column : NULL,
                              .addend_line_stride = (ptrdiff_t)width * epilogue->addend.row_stride,
                              .addend_pixel_stride = epilogue->addend.row_stride,
                              .activation = epilogue->activation};

    for (size_t index = 0; index < count; index++, sums += prt_round_up(tile.channels, conv->processor->lanes)) {
        const corner at = corner_of(&args->sizes, first + index);
        const size_t pixel = (at.image * height + at.y) * width + at.x;

        tile.height = PRT_MIN(height - at.y, SIDE);
        tile.width = PRT_MIN(width - at.x, SIDE);
        tile.output = args->output + pixel * conv->output_stride + column;
        tile.addend = epilogue->addend.data ? prt_matrix_at(epilogue->addend, pixel, column).data : NULL;
        if (!prt_winograd_kernels_for(conv->processor->isa)->transform_output(sums, args->sizes.sum_stride, &tile))
            return false;
        for (size_t y = 0; y < tile.height && epilogue->in_register_count < epilogue->count; y++)
            prt_simd_epilogue_apply(epilogue, epilogue->in_register_count,
                                    (prt_out_matrix){.data = tile.output + y * tile.line_stride,
                                                     .row_stride = tile.pixel_stride,
                                                     .rows = tile.width,
                                                     .columns = tile.channels},
                                    pixel + y * width, column);
    }
    return true;
}

static void convolve_tiles(void *data, size_t worker, prt_cells cells)
{
    winograd_args *args = data;
    const winograd_sizes *sizes = &args->sizes;
    const size_t tiles = cells.end_row - cells.first_row, mc = prt_even_part(tiles, sizes->mc);
    buffers memory = {.zeros = prt_simd_scratch(args->step, worker)};

    memory.inputs = memory.zeros + odd_lines(sizes->channel_stride);
    memory.weights = memory.inputs + POSITIONS * sizes->input_stride;
    memory.sums = memory.weights + POSITIONS * sizes->weight_stride;
    memory.taps = memory.sums + POSITIONS * sizes->sum_stride;
    memset(memory.zeros, 0, sizes->channel_stride * sizeof(float));
    for (size_t first = cells.first_row; first < cells.end_row; first += mc) {
        const size_t count = PRT_MIN(cells.end_row - first, mc);

        transform_inputs(args, first, count, &memory);
        for (size_t panel = cells.first_panel; panel < cells.end_panel; panel++) {
            if (sizes->is_bundled)
                multiply_bundle(args, panel * sizes->panels.nr, &memory);
            else
                multiply_positions(args, count, panel * sizes->panels.nr, &memory,
                                   sizes->keeps_weights && first != cells.first_row);
            if (!transform_outputs(args, first, count, panel * sizes->panels.nr, memory.sums)) {
                atomic_store_explicit(&args->met_non_finite, true, memory_order_relaxed);
                return;
            }
        }
    }
}

bool prt_winograd_run(const prt_step *step, const prt_convolution *conv, float *output)
{
    winograd_args args = {.step = step, .conv = conv, .sizes = sizes_of(conv), .output = output};
    const prt_winograd_work work = work_of(conv, &args.sizes);
    const prt_grid grid = prt_winograd_cost(conv->processor, &work);

    prt_split_grid(step, &grid, convolve_tiles, &args);
    return !atomic_load_explicit(&args.met_non_finite, memory_order_relaxed);
}
