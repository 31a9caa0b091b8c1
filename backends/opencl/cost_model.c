#include "backends/opencl/cost_model.h"

enum { MOBILE_PANEL = 32, DESKTOP_PANEL = 64, STAGED_GROUP = 128, STAGED_LOCAL_BYTES = 16 << 10 };

/* ---- CPUs: the sums fill the vector registers ---- */

enum { CPU_MAX_ROWS = 8, CPU_MIN_SPAN = 48, CPU_CACHED_FLOATS = 64 << 10 };

static size_t cpu_registers(const prt_cl_style *style)
{
#ifdef __aarch64__
    return (void)style, 32;
#else
    return style->width == 16 ? 32 : 16;
#endif
}

/* Narrow panels waste fewer columns, but load more for each multiplication. */
static size_t cpu_vectors(const prt_cl_style *style, size_t columns)
{
    static const size_t costs[] = {0, 140, 224, 309, 400};
    size_t best = 1;

    for (size_t vectors = 2; vectors <= (cpu_registers(style) == 32 ? 4 : 3); vectors++)
        if (prt_divide_up(columns, vectors * style->width) * costs[vectors] <=
            prt_divide_up(columns, best * style->width) * costs[best])
            best = vectors;
    return best;
}

/* An item is a block of rows by one panel. Weights that outgrow the cache want tall blocks, so that they are read
 * few times; otherwise short ones keep the rows near while the panels go by. */
static uint32_t cpu_row_span(const prt_cl_device *device, const prt_cl_problem *problem, size_t tile_rows,
                             size_t panels)
{
    const size_t depth = PRT_MAX(problem->depth, 1), rows = PRT_MAX(problem->rows, 1);
    const size_t wanted = depth * problem->columns > CPU_CACHED_FLOATS ? CPU_CACHED_FLOATS / depth : 0;
    const size_t least_blocks = prt_divide_up(2 * device->info.compute_units, PRT_MAX(panels * problem->batch, 1));
    const size_t blocks = PRT_MAX(rows / PRT_MAX(wanted, CPU_MIN_SPAN), least_blocks);

    return prt_round_up(prt_divide_up(rows, blocks), tile_rows);
}

static size_t list_cpu_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    const size_t vectors = cpu_vectors(&device->style, problem->columns);
    const size_t panels = prt_divide_up(problem->columns, vectors * device->style.width);
    const size_t most = PRT_MIN((cpu_registers(&device->style) - 1) / vectors - 1, CPU_MAX_ROWS);
    const bool fewer_fit = 21 * prt_round_up(problem->rows, most - 1) < 20 * prt_round_up(problem->rows, most);
    const size_t heights[] = {problem->rows <= 2 ? 1 : most - fewer_fit, most - !fewer_fit, most / 2};
    size_t count = 0;

    for (size_t i = 0; i < PRT_COUNT(heights); i++) {
        const uint32_t span = cpu_row_span(device, problem, heights[i], panels);
        const uint32_t spans[] = {span, 4 * span, prt_round_up(prt_divide_up(span, 4), heights[i])};

        for (size_t j = 0; j < PRT_COUNT(spans); j++)
            tiles[count++] = (prt_cl_tile){false, heights[i], vectors, 1, spans[j], 1};
    }
    return count;
}

/* ---- GPUs: the largest tile that still leaves enough work-items to hide the memory's latency ---- */

enum { ITEMS_FOR_EACH_UNIT = 256, DEPTH_PARTS = 8, MIN_PARTED_DEPTH = 256 };

static bool is_busy(const prt_cl_device *device, const prt_cl_problem *problem, const prt_cl_tile *tile)
{
    const uint64_t items = (uint64_t)problem->batch * prt_divide_up(problem->rows, tile->rows) *
                           prt_divide_up(problem->columns, 4 * tile->vectors) * tile->parts;

    return problem->rows >= tile->row_span && items >= ITEMS_FOR_EACH_UNIT * device->info.compute_units;
}

static size_t list_staged_tiles(prt_cl_tile *tiles)
{
    static const uint32_t shapes[][2] = {{8, 2}, {8, 1}, {4, 1}};

    for (size_t i = 0; i < PRT_COUNT(shapes); i++) {
        const uint32_t down = STAGED_GROUP / (DESKTOP_PANEL / (4 * shapes[i][1]));

        tiles[i] = (prt_cl_tile){true, shapes[i][0], shapes[i][1], STAGED_GROUP, down * shapes[i][0], 1};
    }
    return PRT_COUNT(shapes);
}

static size_t list_direct_tiles(uint32_t group, uint32_t parts, prt_cl_tile *tiles)
{
    static const uint32_t shapes[][2] = {{4, 2}, {4, 1}, {2, 1}, {1, 1}};

    for (size_t i = 0; i < PRT_COUNT(shapes); i++)
        tiles[i] = (prt_cl_tile){false, shapes[i][0], shapes[i][1], group, shapes[i][0], parts};
    return PRT_COUNT(shapes);
}

static size_t list_gpu_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    const bool shares = device->style.variant == PRT_VARIANT_DESKTOP && device->limits.group_size >= STAGED_GROUP &&
                        device->limits.local_bytes >= STAGED_LOCAL_BYTES;
    const bool divides = shares && problem->depth >= MIN_PARTED_DEPTH;
    const uint32_t group = device->style.group;
    size_t count = shares && problem->columns > MOBILE_PANEL ? list_staged_tiles(tiles) : 0, best = 0;

    count += list_direct_tiles(divides ? STAGED_GROUP : group, divides ? DEPTH_PARTS : 1, tiles + count);
    while (best + 1 < count && !is_busy(device, problem, &tiles[best]))
        best++;

    /* Only tuning takes these. */
    count += list_direct_tiles(divides || 2 * group > device->limits.group_size ? group : 2 * group, 1, tiles + count);

    const prt_cl_tile first = tiles[0];

    tiles[0] = tiles[best];
    tiles[best] = first;
    return count;
}

size_t prt_cl_panel_width(const prt_cl_style *style, size_t columns)
{
    if (style->variant == PRT_VARIANT_CPU)
        return cpu_vectors(style, columns) * style->width;
    if (columns <= MOBILE_PANEL)
        return columns <= 8 ? 8 : MOBILE_PANEL;
    return style->variant == PRT_VARIANT_MOBILE ? MOBILE_PANEL : DESKTOP_PANEL;
}

size_t prt_cl_list_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    return device->style.variant == PRT_VARIANT_CPU ? list_cpu_tiles(device, problem, tiles)
                                                    : list_gpu_tiles(device, problem, tiles);
}
