/* How the 8-bit GEMM multiplies and its tiles, and the lines of the 8-bit depthwise kernel. */
#include "backends/opencl/cost_model.h"

enum {
    GPU_TILE_ROWS = 4,     /* rows: with one vector of sums each, they leave Mali-G52 registers for a run of A */
    FLOAT_WINDOW_ROWS = 3, /* rows: each has sums in float and in integers, and a place in its window */
    CPU_TILE_ROWS = 4,     /* rows: with their operands, they fill 16 vector registers */
    WIDE_TILE_ROWS = 8,    /* rows: for AVX-512, which has 32 registers */
    TILE_VECTORS = 2,      /* vectors: they share each load of A, where there are registers for them */
    CPU_SHARED_TILES = 8,  /* tiles: converting A then costs little beside their products, and their sums stay cached */

    SPLIT_TILES = 4,           /* tiles: a work-group that splits K reads at least a cache line of each row of B */
    MIN_SPLIT_K = 256,         /* elements: each of a work-group's 16 parts gets a run of 16 */
    BUSY_ITEMS_PER_UNIT = 256, /* work-items: enough for a compute unit to hide the memory's latency */
    MAX_GATHERED_CHANNELS = 4, /* channels: one quad, which is cheaper to gather than the image is to reorder */

    LINE_PIXELS = 4,         /* pixels: they share each weight, and most of their samples */
    MAX_UNROLLED_TAPS = 5,   /* taps: their weights stay in registers */
    MAX_UNROLLED_STRIDE = 2, /* pixels: beyond it, neighbours share few samples */
    MIN_SPLIT_TAPS = 128,    /* taps: two for each of a work-group's items */
    CPU_LINE_VECTORS = 512   /* vectors: outweighs starting a work-item */
};

static bool leaves_device_idle(const prt_cl_device *device, size_t work_items)
{
    return device->profile.variant != PRT_VARIANT_CPU &&
           work_items < (size_t)BUSY_ITEMS_PER_UNIT * device->info.compute_units;
}

/* Without dot products, a phone's GPU multiplies floats several times faster than integers. A desktop's multiplies
 * small integers as fast, and converts to floats slowly. */
static prt_cl_int8_products choose_products(const prt_cl_device *device, bool uses_extensions)
{
    if (device->profile.variant == PRT_VARIANT_CPU)
        return PRT_CL_FLOAT_PRODUCTS;
    if (uses_extensions && prt_cl_has(device, PRT_CL_ARM_DOT_PRODUCT))
        return PRT_CL_ARM_DOT_PRODUCTS;
    if (uses_extensions && prt_cl_has(device, PRT_CL_KHR_DOT_PRODUCT))
        return PRT_CL_KHR_DOT_PRODUCTS;
    if (uses_extensions && prt_cl_has(device, PRT_CL_PTX_DOT_PRODUCT))
        return PRT_CL_PTX_DOT_PRODUCTS;
    return prt_cl_is_mobile(&device->profile) ? PRT_CL_FLOAT_PRODUCTS : PRT_CL_INTEGER_PRODUCTS;
}

size_t prt_cl_int8_panel_columns(const prt_cl_profile *profile)
{
    return (size_t)profile->width * (prt_cl_is_mobile(profile) ? 1 : TILE_VECTORS);
}

prt_cl_int8_tile prt_cl_choose_int8_tile(const prt_cl_device *device, const prt_cl_problem *problem, bool has_windows,
                                         bool is_ambitious)
{
    const prt_cl_profile *profile = &device->profile;
    const size_t columns = prt_cl_int8_panel_columns(profile);
    prt_cl_int8_tile tile = {.products = choose_products(device, is_ambitious),
                             .rows = GPU_TILE_ROWS,
                             .vectors = columns / profile->width,
                             .shared_tiles = 1};

    if (profile->variant == PRT_VARIANT_CPU) {
        tile.rows = profile->width == 16 ? WIDE_TILE_ROWS : CPU_TILE_ROWS;
        tile.shared_tiles = CPU_SHARED_TILES;
    }
    if (profile->variant != PRT_VARIANT_CPU && tile.products == PRT_CL_FLOAT_PRODUCTS && has_windows)
        tile.rows = FLOAT_WINDOW_ROWS;
    if (problem->m == 1)
        tile.rows = 1;

    const size_t tiles = problem->batch * prt_divide_up(problem->m, tile.rows) * prt_divide_up(problem->n, columns);

    if (is_ambitious && problem->k >= MIN_SPLIT_K && profile->group_size > SPLIT_TILES &&
        leaves_device_idle(device, tiles)) {
        tile.splits_k = true;
        tile.shared_tiles = SPLIT_TILES;
    }
    return tile;
}

/* Without dot products a quad's work hides its load, and its unpacked bytes need the registers. */
bool prt_cl_int8_takes_long_runs(prt_cl_int8_products products)
{
    return products != PRT_CL_FLOAT_PRODUCTS && products != PRT_CL_INTEGER_PRODUCTS;
}

bool prt_cl_int8_gathers_channels(size_t channels)
{
    return channels <= MAX_GATHERED_CHANNELS;
}

prt_cl_int8_line prt_cl_choose_int8_line(const prt_step *step, const prt_cl_window_axis *axis, size_t lines)
{
    const prt_cl_device *device = prt_cl_device_of(step);
    const size_t work_items = lines / device->profile.width * (size_t)axis->output;

    if (axis->taps >= MIN_SPLIT_TAPS && leaves_device_idle(device, work_items))
        return (prt_cl_int8_line){.pixels = 1, .splits_taps = true};
    if (axis->output == 1)
        return (prt_cl_int8_line){.pixels = 1};
    return (prt_cl_int8_line){.pixels = LINE_PIXELS,
                              .is_unrolled = axis->taps > 1 && axis->taps <= MAX_UNROLLED_TAPS &&
                                             axis->stride <= MAX_UNROLLED_STRIDE && axis->dilation == 1};
}

size_t prt_cl_cut_int8_line(const prt_step *step, size_t width, size_t channels, size_t length, size_t pixels,
                            prt_cl_patches *patches)
{
    const size_t budget = prt_cl_is_on_cpu(step) ? CPU_LINE_VECTORS / LINE_PIXELS : 1;
    const size_t vectors = PRT_MIN(PRT_MAX(prt_divide_up(channels, width), 1), budget);

    return prt_cl_cut_into(channels, length, vectors * width, budget / vectors * pixels, patches);
}
