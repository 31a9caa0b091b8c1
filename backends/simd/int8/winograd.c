/* 3 by 3 integer convolution by Winograd's method, where the processor has no dot product of bytes. It reads the same
 * padded image and packed weights as the direct kernel, and gives the same bits. */
#include "backends/simd/int8/int8.h"

/* Four times a sum of 9 * channels products of up to 255 * 255 must fit 31 bits. */
enum { MIN_CHANNELS = 16, MAX_CHANNELS = INT32_MAX / (4 * 9 * UINT8_MAX * UINT8_MAX) };
enum { MIN_BLOCK_TILES = 54, MAX_BLOCK_TILES = 120, PRODUCTS_PER_CYCLE = 32 };

bool prt_suits_integer_winograd(const prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_product_kernels *kernels = prt_step_product_kernels(step);
    const size_t channels = geometry->input_channels;

    for (size_t index = 0; index < geometry->window.rank; index++) {
        const prt_window_axis *axis = &geometry->window.axes[index];

        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1)
            return false;
    }
    return kernels->winograd && geometry->window.rank == 2 && geometry->groups == 1 && channels % kernels->group == 0 &&
           channels >= MIN_CHANNELS && channels <= MAX_CHANNELS &&
           geometry->output_channels % kernels->panel_columns == 0 &&
           prt_type_in(step->call.outputs[0]->type, PRT_BYTE_TYPES);
}

typedef struct winograd_job {
    const prt_step *step;
    const prt_product_kernels *kernels;
    const prt_weight_layout *layout;
    const uint8_t *image;
    uint8_t *scratch;
    prt_product_output output;
    size_t height, width, tiles_down, tiles_across, tile_count, block_tiles, panels;
    size_t pixel_bytes, line_bytes, worker_bytes;
    bool splits_panels;
} winograd_job;

static winograd_job describe_job(const prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const size_t tile_bytes = prt_winograd_tile_bytes(geometry->input_channels);
    const size_t fitting = prt_simd_processor(step)->l2_bytes / 4 / tile_bytes;
    winograd_job job = {.step = step,
                        .kernels = prt_step_product_kernels(step),
                        .height = (size_t)geometry->window.axes[0].output,
                        .width = (size_t)geometry->window.axes[1].output};
    const size_t rows = job.kernels->tile_rows;

    job.tiles_down = prt_divide_up(job.height, 2);
    job.tiles_across = prt_divide_up(job.width, 2);
    job.tile_count = geometry->batch * job.tiles_down * job.tiles_across;
    job.block_tiles = PRT_MIN(PRT_MAX(fitting / rows * rows, MIN_BLOCK_TILES), MAX_BLOCK_TILES);
    job.block_tiles = PRT_MIN(job.block_tiles, prt_round_up(job.tile_count, rows));
    job.panels = geometry->output_channels / job.kernels->panel_columns;
    job.splits_panels = job.tile_count < prt_worker_count(&step->call) * MIN_BLOCK_TILES;
    job.pixel_bytes = geometry->input_channels * job.kernels->element_bytes;
    job.line_bytes = (job.width + 2) * job.pixel_bytes;
    job.worker_bytes = job.block_tiles * tile_bytes +
                       PRT_WINOGRAD_POSITIONS * (job.pixel_bytes * job.kernels->panel_columns + PRT_ALIGNMENT);
    return job;
}

/* The last tiles of an odd image read up to a line and a pixel past its end. */
static size_t gap_after_image(const winograd_job *job)
{
    return prt_round_up(job->line_bytes + job->pixel_bytes + PRT_SLACK, PRT_ALIGNMENT);
}

size_t prt_integer_winograd_bytes(const prt_step *step)
{
    const winograd_job job = describe_job(step);

    return gap_after_image(&job) + prt_worker_count(&step->call) * job.worker_bytes;
}

static void transform_tile(const winograd_job *job, size_t tile, uint8_t *target, uint32_t *pixels)
{
    const size_t x = 2 * (tile % job->tiles_across), y = 2 * (tile / job->tiles_across % job->tiles_down);
    const size_t image = tile / job->tiles_across / job->tiles_down;

    job->kernels->transform_tile(job->image + (image * (job->height + 2) + y) * job->line_bytes + x * job->pixel_bytes,
                                 job->line_bytes, job->pixel_bytes, target);
    for (size_t index = 0; index < 4; index++)
        pixels[index] = y + index / 2 < job->height && x + index % 2 < job->width
                            ? (uint32_t)((image * job->height + y + index / 2) * job->width + x + index % 2)
                            : PRT_NO_PIXEL;
}

/* The range counts tiles, or panels. */
static void convolve_range(void *data, size_t worker, size_t first, size_t end)
{
    const winograd_job *job = data;
    const size_t tile_bytes = prt_winograd_tile_bytes(job->layout->channels);
    const size_t last_tile = job->splits_panels ? job->tile_count : end,
                 last_panel = job->splits_panels ? end : job->panels;
    uint8_t *tiles = job->scratch + worker * job->worker_bytes;
    uint32_t pixels[4 * MAX_BLOCK_TILES];
    prt_winograd_panel panel = {.tiles = tiles,
                                .pixels = pixels,
                                .channels = job->layout->channels,
                                .scratch = tiles + job->block_tiles * tile_bytes,
                                .output = job->output};

    for (size_t tile = job->splits_panels ? 0 : first; tile < last_tile; tile += job->block_tiles) {
        panel.tile_count = PRT_MIN(last_tile - tile, job->block_tiles);
        for (size_t index = 0; index < panel.tile_count; index++)
            transform_tile(job, tile + index, tiles + index * tile_bytes, pixels + 4 * index);
        for (size_t index = job->splits_panels ? first : 0; index < last_panel; index++) {
            const size_t column = index * job->kernels->panel_columns;

            panel.weights = prt_packed_panel(job->step, job->layout, column, &panel.output.terms);
            panel.output.data = (uint8_t *)job->output.data + column;
            job->kernels->winograd(&panel);
        }
    }
}

void prt_run_integer_winograd(const prt_step *step, const prt_weight_layout *layout, const uint8_t *image,
                              uint8_t *scratch)
{
    winograd_job job = describe_job(step);
    const size_t cost =
        job.tile_count * layout->channels * layout->columns * PRT_WINOGRAD_POSITIONS / PRODUCTS_PER_CYCLE;

    job.layout = layout;
    job.image = image;
    job.scratch = scratch + gap_after_image(&job);
    job.output = prt_describe_product_output(step);
    job.output.stride = layout->columns;
    prt_simd_split(step, job.splits_panels ? job.panels : job.tile_count,
                   job.splits_panels ? 1 : job.kernels->tile_rows, cost, convolve_range, &job);
}
