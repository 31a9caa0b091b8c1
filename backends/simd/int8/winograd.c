/* 8-bit 3x3 convolution by Winograd's method, where the processor has no dot product of bytes. It reads the same padded
 * image and packed weights as the direct kernel, and gives the same bits. */
#include "backends/simd/int8/int8.h"

/* Four times a sum of 9 * channels products of up to 255 * 255 must fit 31 bits. */
enum { MAX_CHANNELS = INT32_MAX / (4 * 9 * UINT8_MAX * UINT8_MAX) };

bool prt_suits_int8_winograd(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    const size_t channels = geometry->input_channels;

    for (size_t index = 0; index < geometry->window.rank; index++) {
        const prt_window_axis *axis = &geometry->window.axes[index];

        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1)
            return false;
    }
    return kernels->winograd && geometry->window.rank == 2 && geometry->groups == 1 && channels % kernels->kr == 0 &&
           channels >= PRT_INT8_MIN_WINOGRAD_CHANNELS && channels <= MAX_CHANNELS &&
           geometry->output_channels % kernels->nr == 0 && prt_type_in(step->call.outputs[0]->type, PRT_BYTE_TYPES);
}

typedef struct winograd_args {
    const prt_step *step;
    const prt_int8_gemm_kernels *kernels;
    const prt_weight_layout *layout;
    const uint8_t *image;
    uint8_t *scratch;
    prt_int8_output output;
    size_t height, width, tiles_down, tiles_across, tile_count, mc, panels;
    size_t pixel_bytes, line_bytes, worker_bytes;
    bool splits_panels;
} winograd_args;

static winograd_args describe(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t tile_bytes = prt_winograd_tile_bytes(geometry->input_channels);
    winograd_args args = {.step = step,
                          .kernels = prt_int8_gemm_kernels_of(step),
                          .height = (size_t)geometry->window.axes[0].output,
                          .width = (size_t)geometry->window.axes[1].output};
    const size_t rows = args.kernels->mr;

    args.tiles_down = prt_divide_up(args.height, 2);
    args.tiles_across = prt_divide_up(args.width, 2);
    args.tile_count = geometry->batch * args.tiles_down * args.tiles_across;
    args.mc = prt_int8_winograd_mc(prt_simd_processor(step), tile_bytes, rows);
    args.mc = PRT_MIN(args.mc, prt_round_up(args.tile_count, rows));
    args.panels = geometry->output_channels / args.kernels->nr;
    args.splits_panels = args.tile_count < prt_worker_count(&step->call) * PRT_INT8_MIN_WINOGRAD_MC;
    args.pixel_bytes = geometry->input_channels * args.kernels->element_bytes;
    args.line_bytes = (args.width + 2) * args.pixel_bytes;
    args.worker_bytes =
        args.mc * tile_bytes + PRT_INT8_WINOGRAD_POSITIONS * (args.pixel_bytes * args.kernels->nr + PRT_ALIGNMENT);
    return args;
}

/* The last tiles of an odd image read up to a line and a pixel past its end. */
static size_t gap_after_image(const winograd_args *args)
{
    return prt_round_up(args->line_bytes + args->pixel_bytes + PRT_SLACK, PRT_ALIGNMENT);
}

size_t prt_int8_winograd_bytes(const prt_step *step)
{
    const winograd_args args = describe(step);

    return gap_after_image(&args) + prt_worker_count(&step->call) * args.worker_bytes;
}

static void transform_tile(const winograd_args *args, size_t tile, uint8_t *target, uint32_t *pixels)
{
    const size_t x = 2 * (tile % args->tiles_across), y = 2 * (tile / args->tiles_across % args->tiles_down);
    const size_t image = tile / args->tiles_across / args->tiles_down;

    args->kernels->transform_tile(args->image + (image * (args->height + 2) + y) * args->line_bytes +
                                      x * args->pixel_bytes,
                                  args->line_bytes, args->pixel_bytes, target);
    for (size_t index = 0; index < 4; index++) {
        const size_t row = y + index / 2, column = x + index % 2;
        const bool is_inside = row < args->height && column < args->width;

        pixels[index] = is_inside ? (uint32_t)((image * args->height + row) * args->width + column) : PRT_NO_PIXEL;
    }
}

/* The range counts tiles, or panels. */
static void convolve_range(void *data, size_t worker, size_t first, size_t end)
{
    const winograd_args *args = data;
    const size_t tile_bytes = prt_winograd_tile_bytes(args->layout->channels);
    const size_t last_tile = args->splits_panels ? args->tile_count : end,
                 last_panel = args->splits_panels ? end : args->panels;
    uint8_t *tiles = args->scratch + worker * args->worker_bytes;
    uint32_t pixels[4 * PRT_INT8_MAX_WINOGRAD_MC];
    prt_int8_winograd_args panel = {.tiles = tiles,
                                    .pixels = pixels,
                                    .channels = args->layout->channels,
                                    .scratch = tiles + args->mc * tile_bytes,
                                    .output = args->output};

    for (size_t tile = args->splits_panels ? 0 : first; tile < last_tile; tile += args->mc) {
        panel.tile_count = PRT_MIN(last_tile - tile, args->mc);
        for (size_t index = 0; index < panel.tile_count; index++)
            transform_tile(args, tile + index, tiles + index * tile_bytes, pixels + 4 * index);
        for (size_t index = args->splits_panels ? first : 0; index < last_panel; index++) {
            const size_t column = index * args->kernels->nr;

            panel.weights = prt_packed_panel(args->step, args->layout, column, &panel.output.requantization);
            panel.output.data = (uint8_t *)args->output.data + column;
            args->kernels->winograd(&panel);
        }
    }
}

void prt_run_int8_winograd(const prt_step *step, const prt_weight_layout *layout, const uint8_t *image,
                           uint8_t *scratch)
{
    winograd_args args = describe(step);
    const size_t cycles =
        args.tile_count * layout->channels * layout->columns * PRT_INT8_WINOGRAD_POSITIONS / PRT_INT8_MACS_PER_CYCLE;
    /* Each range transforms all the tiles, or all the weights, into 16 bits for every position. */
    const size_t setup_cycles = (args.splits_panels ? args.tile_count : layout->columns) * layout->channels *
                                PRT_INT8_WINOGRAD_POSITIONS / PRT_INT8_CONVERT_PER_CYCLE;

    args.layout = layout;
    args.image = image;
    args.scratch = scratch + gap_after_image(&args);
    args.output = prt_int8_output_of(step);
    args.output.stride = layout->columns;
    prt_simd_split_with_setup(step, args.splits_panels ? args.panels : args.tile_count,
                              args.splits_panels ? 1 : args.kernels->mr, cycles, setup_cycles, convolve_range, &args);
}
