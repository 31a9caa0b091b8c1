/* 3x3 convolution by Winograd's F(4x4, 3x3). The weights are transformed in each run, a cached piece at a time. Stored
 * transformed they would be four times the size, and fetching those from memory takes longer than making them. */
#include "backends/simd/conv/conv.h"
#include "kernels/simd/winograd.h"

#include <stdatomic.h>
#include <string.h>

enum { SIDE = PRT_WINOGRAD_OUTPUTS, POSITIONS = PRT_WINOGRAD_POSITIONS, TAPS = 9 };
enum { BUNDLE_STRIDE = PRT_BUNDLE_TILES * PRT_BUNDLE_DEPTH, BUNDLE_ROWS = POSITIONS * PRT_BUNDLE_TILES };

/* A block of tiles passes through three buffers, each with a matrix for every position. The strides from position to
 * position are an odd number of cache lines, so that the 36 do not crowd into a few cache sets. */
typedef struct blocking {
    size_t across, down, tiles; /* in a line, in an image's column, and in all */
    size_t block, depth;        /* the tiles, and the input channels of the weights, that are transformed at once */
    size_t channel_stride;
    size_t input_stride, weight_stride, sum_stride;
    prt_panels panels;
    bool is_bundled; /* the inputs then lie as bundles, and no weights are stored */
} blocking;

typedef struct winograd_job {
    const prt_step *step;
    const prt_convolution *conv;
    blocking sizes;
    float *output;
    atomic_bool is_spoilt;
} winograd_job;

typedef struct buffers {
    float *zeros, *inputs, *weights, *sums;
} buffers;

static size_t odd_lines(size_t floats)
{
    return (prt_divide_up(floats, PRT_MAX_LANES) | 1) * PRT_MAX_LANES;
}

static blocking blocking_of(const prt_convolution *conv)
{
    const size_t cached = conv->processor->l2_bytes / sizeof(float) / POSITIONS;
    blocking sizes = {.across = prt_divide_up((size_t)conv->window.width.output, SIDE),
                      .down = prt_divide_up((size_t)conv->window.height.output, SIDE),
                      .channel_stride = prt_round_up(conv->input_channels, conv->processor->lanes),
                      .panels = prt_dense_panels(conv)};
    const size_t most = PRT_MAX(cached / (sizes.channel_stride + 2 * sizes.panels.width) * 2 / 3, 54);
    const size_t deepest = PRT_MAX(cached / 3 / sizes.panels.width / 16, 2) * 16;

    sizes.tiles = conv->batch * sizes.down * sizes.across;
    sizes.block = prt_divide_up(sizes.tiles, prt_divide_up(sizes.tiles, most));
    sizes.depth = prt_divide_up(conv->input_channels, prt_divide_up(conv->input_channels, deepest));
    sizes.input_stride = odd_lines(sizes.block * sizes.channel_stride);
    sizes.weight_stride = odd_lines(sizes.depth * sizes.panels.width);
    sizes.is_bundled =
        prt_winograd_kernels_for(conv->processor->isa)->multiply_bundle && sizes.tiles <= PRT_BUNDLE_TILES;
    if (sizes.is_bundled) {
        sizes.block = PRT_BUNDLE_TILES;
        sizes.input_stride = sizes.block * prt_round_up(conv->input_channels, PRT_BUNDLE_DEPTH);
        sizes.weight_stride = 0;
    }
    sizes.sum_stride = odd_lines(sizes.block * sizes.panels.width);
    return sizes;
}

static bool is_plain_three(const prt_window_axis *axis)
{
    return axis->kernel == 3 && axis->stride == 1 && axis->dilation == 1;
}

/* Compares cycles for each vector of output channels. */
bool prt_winograd_pays(const prt_convolution *conv)
{
    if (conv->groups != 1 || conv->is_volume || !is_plain_three(&conv->window.height) ||
        !is_plain_three(&conv->window.width) || prt_dense_stages_input(conv))
        return false;

    const blocking sizes = blocking_of(conv);
    const double tiles = (double)sizes.tiles, inputs = (double)conv->input_channels;
    const double direct = (double)prt_convolution_pixels(conv) * inputs * TAPS / 2;
    const double transforms = (sizes.is_bundled ? 60 : 110) * inputs * (double)prt_divide_up(sizes.tiles, sizes.block) +
                              120 * tiles * (1 + inputs / (double)conv->output_channels);

    return (double)PRT_MAX(sizes.tiles, PRT_BUNDLE_TILES) * inputs * POSITIONS / 2 + transforms < direct * 0.9;
}

size_t prt_winograd_scratch_size(const prt_convolution *conv)
{
    const blocking sizes = blocking_of(conv);

    return odd_lines(sizes.channel_stride) + POSITIONS * (sizes.input_stride + sizes.weight_stride + sizes.sum_stride);
}

/* Where a tile's output begins. */
typedef struct corner {
    size_t image, y, x;
} corner;

static corner corner_of(const blocking *sizes, size_t tile)
{
    const size_t line = tile / sizes->across;

    return (corner){line / sizes->down, line % sizes->down * SIDE, tile % sizes->across * SIDE};
}

static void transform_tile(const winograd_job *job, const float *const *pixels, size_t tile, float *inputs)
{
    const prt_winograd_kernels *kernels = prt_winograd_kernels_for(job->conv->processor->isa);
    const blocking *sizes = &job->sizes;
    const size_t channels = job->conv->input_channels;

    if (!sizes->is_bundled) {
        kernels->transform_input(pixels, 0, channels, inputs + tile * sizes->channel_stride, sizes->input_stride);
        return;
    }
    for (size_t channel = 0; channel < channels; channel += PRT_BUNDLE_DEPTH)
        kernels->transform_input(pixels, channel, PRT_MIN(channels - channel, PRT_BUNDLE_DEPTH),
                                 inputs + channel * BUNDLE_ROWS + tile * PRT_BUNDLE_DEPTH, BUNDLE_STRIDE);
}

static void transform_inputs(const winograd_job *job, size_t first, size_t count, const buffers *memory)
{
    const prt_convolution *conv = job->conv;
    const prt_window_axis *height = &conv->window.height, *width = &conv->window.width;

    for (size_t tile = 0; tile < count; tile++) {
        const corner at = corner_of(&job->sizes, first + tile);
        const float *image = conv->input.data + (ptrdiff_t)at.image * conv->input.image_stride;
        const int64_t top = (int64_t)at.y - height->pad_begin, left = (int64_t)at.x - width->pad_begin;
        const float *pixels[POSITIONS], **pixel = pixels;

        for (int64_t y = top; y < top + PRT_WINOGRAD_INPUTS; y++) {
            const uint64_t limit = y >= 0 && y < height->input ? (uint64_t)width->input : 0;

            for (int64_t x = left; x < left + PRT_WINOGRAD_INPUTS; x++)
                *pixel++ = (uint64_t)x < limit ? image + y * conv->input.line_stride + x * conv->input.pixel_stride
                                               : memory->zeros;
        }
        transform_tile(job, pixels, tile, memory->inputs);
    }
}

/* The 36 products of `count` tiles with the panel that begins at `column`. Each of them fetches a quarter of a tap's
 * share of the next piece of weights. */
static void multiply_positions(const winograd_job *job, size_t count, size_t column, const buffers *memory)
{
    const prt_convolution *conv = job->conv;
    const blocking *sizes = &job->sizes;
    const prt_gemm_kernels *gemm = prt_gemm_kernels_for(conv->processor->isa);
    const size_t width =
        prt_round_up(PRT_MIN(conv->output_channels - column, sizes->panels.width), conv->processor->lanes);
    const size_t channels = conv->input_channels, tap_floats = channels * width;
    const float *panel = conv->weights + column * sizes->panels.depth;
    prt_panel_job product = {.rows = count,
                             .columns = width,
                             .segments = 1,
                             .a_stride = (ptrdiff_t)sizes->channel_stride,
                             .b_stride = (ptrdiff_t)width,
                             .start_stride = (ptrdiff_t)width,
                             .c_stride = (ptrdiff_t)width};

    for (size_t channel = 0; channel < channels; channel += sizes->depth) {
        const size_t next = channel + sizes->depth < channels ? (channel + sizes->depth) * width : TAPS * tap_floats;

        product.depth = PRT_MIN(channels - channel, sizes->depth);
        product.ahead_bytes = sizes->depth * width * sizeof(float) * TAPS / POSITIONS;
        prt_winograd_kernels_for(conv->processor->isa)
            ->transform_weights(panel + channel * width, tap_floats, product.depth * width, memory->weights,
                                sizes->weight_stride);
        for (size_t position = 0; position < POSITIONS; position++) {
            product.a = memory->inputs + position * sizes->input_stride + channel;
            product.b = memory->weights + position * sizes->weight_stride;
            product.c = memory->sums + position * sizes->sum_stride;
            product.start = channel ? product.c : NULL;
            product.ahead = (uintptr_t)panel + (next + position / 4 * tap_floats) * sizeof(float) +
                            position % 4 * product.ahead_bytes;
            gemm->multiply(&product);
        }
    }
}

/* The same for a bundle. The sums of any tiles that it lacks are never read. */
static void multiply_bundle(const winograd_job *job, size_t column, const buffers *memory)
{
    const prt_convolution *conv = job->conv;
    const blocking *sizes = &job->sizes;
    const size_t width =
        prt_round_up(PRT_MIN(conv->output_channels - column, sizes->panels.width), conv->processor->lanes);
    const size_t channels = conv->input_channels;
    const float *panel = conv->weights + column * sizes->panels.depth;
    prt_bundle_job product = {
        .tap_stride = channels * width, .width = width, .sums = memory->sums, .position_stride = sizes->sum_stride};

    for (size_t channel = 0; channel < channels; channel += PRT_BUNDLE_DEPTH) {
        const size_t next = channel + PRT_BUNDLE_DEPTH < channels ? channel + PRT_BUNDLE_DEPTH : TAPS * channels;

        product.depth = PRT_MIN(channels - channel, PRT_BUNDLE_DEPTH);
        product.taps = panel + channel * width;
        product.accumulates = channel > 0;
        product.inputs = memory->inputs + channel * BUNDLE_ROWS;
        product.ahead = (uintptr_t)(panel + next * width);
        prt_winograd_kernels_for(conv->processor->isa)->multiply_bundle(&product);
    }
}

static bool transform_outputs(const winograd_job *job, size_t first, size_t count, size_t column, const float *sums)
{
    const prt_convolution *conv = job->conv;
    const prt_finish *finish = &conv->finish;
    const size_t height = (size_t)conv->window.height.output, width = (size_t)conv->window.width.output;
    prt_winograd_tile tile = {.channels = PRT_MIN(conv->output_channels - column, job->sizes.panels.width),
                              .line_stride = (ptrdiff_t)(width * conv->output_channels),
                              .pixel_stride = (ptrdiff_t)conv->output_channels,
                              .bias = finish->bias ? finish->bias + column : NULL,
                              .addend_line_stride = (ptrdiff_t)width * finish->addend.row_stride,
                              .addend_pixel_stride = finish->addend.row_stride,
                              .activation = finish->activation};

    for (size_t index = 0; index < count; index++, sums += prt_round_up(tile.channels, conv->processor->lanes)) {
        const corner at = corner_of(&job->sizes, first + index);
        const size_t pixel = (at.image * height + at.y) * width + at.x;

        tile.height = PRT_MIN(height - at.y, SIDE);
        tile.width = PRT_MIN(width - at.x, SIDE);
        tile.output = job->output + pixel * conv->output_channels + column;
        tile.addend = finish->addend.data ? prt_matrix_from(finish->addend, pixel, column).data : NULL;
        if (!prt_winograd_kernels_for(conv->processor->isa)->transform_output(sums, job->sizes.sum_stride, &tile))
            return false;
        for (size_t y = 0; y < tile.height && finish->folded_count < finish->count; y++)
            prt_finish_apply(
                finish, finish->folded_count,
                (prt_block){tile.output + y * tile.line_stride, tile.pixel_stride, tile.width, tile.channels},
                pixel + y * width, column);
    }
    return true;
}

static void convolve_tiles(void *data, size_t worker, prt_cells cells)
{
    winograd_job *job = data;
    const blocking *sizes = &job->sizes;
    const size_t tiles = cells.end_row - cells.first_row,
                 block = prt_divide_up(tiles, prt_divide_up(tiles, sizes->block));
    buffers memory = {.zeros = prt_simd_scratch(job->step, worker)};

    memory.inputs = memory.zeros + odd_lines(sizes->channel_stride);
    memory.weights = memory.inputs + POSITIONS * sizes->input_stride;
    memory.sums = memory.weights + POSITIONS * sizes->weight_stride;
    memset(memory.zeros, 0, sizes->channel_stride * sizeof(float));
    for (size_t first = cells.first_row; first < cells.end_row; first += block) {
        const size_t count = PRT_MIN(cells.end_row - first, block);

        transform_inputs(job, first, count, &memory);
        for (size_t panel = cells.first_panel; panel < cells.end_panel; panel++) {
            if (sizes->is_bundled)
                multiply_bundle(job, panel * sizes->panels.width, &memory);
            else
                multiply_positions(job, count, panel * sizes->panels.width, &memory);
            if (!transform_outputs(job, first, count, panel * sizes->panels.width, memory.sums)) {
                atomic_store_explicit(&job->is_spoilt, true, memory_order_relaxed);
                return;
            }
        }
    }
}

bool prt_winograd_run(const prt_step *step, const prt_convolution *conv, float *output)
{
    winograd_job job = {.step = step, .conv = conv, .sizes = blocking_of(conv), .output = output};
    const double lanes = (double)conv->processor->lanes;
    const double vectors = (double)(conv->input_channels * job.sizes.panels.width) / lanes;
    const prt_grid grid = {job.sizes.tiles, prt_panel_count(&job.sizes.panels),
                           job.sizes.is_bundled ? 0 : vectors * POSITIONS / 2,
                           150 * (double)conv->input_channels / lanes, 120 * vectors};

    prt_split_grid(step, &grid, convolve_tiles, &job);
    return !atomic_load_explicit(&job.is_spoilt, memory_order_relaxed);
}
