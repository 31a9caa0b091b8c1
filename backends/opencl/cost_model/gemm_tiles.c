/* The tiles of the float GEMM. Where the first choice suits a device badly, tuning times the others. */
#include "backends/opencl/cost_model.h"

/* ---- GEMM on CPUs: the accumulators fill the vector registers ---- */

enum {
    CPU_MAX_TILE_ROWS = 8,        /* rows: each needs a general register for its place in A */
    CPU_MIN_ROW_SPAN = 48,        /* rows: several tiles use a panel once it is in the cache */
    CPU_CACHED_FLOATS = 64 << 10, /* floats: 256 KiB, which stay in a core's second-level cache */
    CPU_ITEMS_PER_CORE = 2,       /* items: lets the driver even out the cores' work */
    CPU_SPAN_FACTOR = 4           /* tuning also tries row spans so many times as long and as short */
};

/* The time for one k of a panel that is so many vectors wide, where a vector of the widest takes 100. Narrow panels
 * waste fewer columns, but load more for each multiplication. */
static const size_t cpu_panel_costs[] = {[1] = 140, [2] = 224, [3] = 309, [4] = 400};

static size_t cpu_vector_registers(const prt_cl_profile *profile)
{
#ifdef __aarch64__
    (void)profile;
    return 32;
#else
    return profile->width == 16 ? 32 : 16;
#endif
}

static size_t cpu_columns_cost(const prt_cl_profile *profile, size_t n, size_t vectors)
{
    return prt_divide_up(n, vectors * profile->width) * cpu_panel_costs[vectors];
}

static size_t cpu_panel_vectors(const prt_cl_profile *profile, size_t n)
{
    const size_t max_vectors = cpu_vector_registers(profile) == 32 ? 4 : 3;
    size_t best = 1;

    for (size_t vectors = 2; vectors <= max_vectors; vectors++)
        if (cpu_columns_cost(profile, n, vectors) <= cpu_columns_cost(profile, n, best))
            best = vectors;
    return best;
}

/* An item is a cache block of rows by one panel. A B that outgrows the cache wants tall blocks, so that it is read few
 * times. Otherwise, short ones keep their rows of A near while the panels go by. */
static uint32_t cpu_row_span(const prt_cl_device *device, const prt_cl_problem *problem, size_t tile_rows,
                             size_t panels)
{
    const size_t k = PRT_MAX(problem->k, 1), m = PRT_MAX(problem->m, 1);
    const size_t cached_rows = k * problem->n > CPU_CACHED_FLOATS ? CPU_CACHED_FLOATS / k : 0;
    const size_t min_items = CPU_ITEMS_PER_CORE * device->info.compute_units;
    const size_t min_blocks = prt_divide_up(min_items, PRT_MAX(panels * problem->batch, 1));
    const size_t cache_blocks = PRT_MAX(m / PRT_MAX(cached_rows, CPU_MIN_ROW_SPAN), min_blocks);

    return prt_round_up(prt_divide_up(m, cache_blocks), tile_rows);
}

static size_t list_cpu_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    const size_t vectors = problem->panel_width / device->profile.width;
    const size_t panels = prt_divide_up(problem->n, vectors * device->profile.width);

    /* One register holds the element of A, and one row of them holds B. */
    const size_t tall = PRT_MIN((cpu_vector_registers(&device->profile) - 1) / vectors - 1, CPU_MAX_TILE_ROWS);
    const size_t heights[] = {tall, tall - 1, tall / 2};
    size_t count = 0;

    for (size_t i = 0; i < PRT_COUNT(heights); i++) {
        const uint32_t span = cpu_row_span(device, problem, heights[i], panels);
        const uint32_t spans[] = {span, CPU_SPAN_FACTOR * span,
                                  prt_round_up(prt_divide_up(span, CPU_SPAN_FACTOR), heights[i])};

        for (size_t j = 0; j < PRT_COUNT(spans); j++)
            tiles[count++] =
                (prt_cl_tile){.rows = heights[i], .vectors = vectors, .group_size = 1, .row_span = spans[j]};
    }
    return count;
}

/* ---- GEMM on GPUs ---- */

enum {
    NARROW_PANEL = 8, /* columns: two tiles, for a B that has no more */
    MOBILE_PANEL = PRT_CL_GROUP_TILES_ACROSS * PRT_CL_GPU_WIDTH,
    DESKTOP_PANEL = 64,             /* columns: the width of gemm_local.cl's block of B */
    SHARING_GROUP_SIZE = 128,       /* work-items: for a desktop's kernels that use local memory */
    SHARING_LOCAL_BYTES = 16 << 10, /* bytes: covers the blocks of the largest tile, which take 12.25 KiB */
    BUSY_ITEMS_PER_UNIT = 256,      /* work-items: enough for a desktop's compute unit to hide the memory's latency */
    MOBILE_BUSY_ITEMS = 512,        /* work-items: likewise for a Mali's core, which runs so many of 64 registers */
    MIN_SPLIT_LENGTH = 32,          /* products: outweighs adding up the splits */
    MIN_SPLIT_K = 128,              /* products: with fewer than four splits, the barrier costs what is gained */
    PLAIN_ROWS = 4 /* rows: with one vector, the most that leave a Mali's 64 registers room for A and B */
};

typedef struct tile_shape {
    uint32_t rows, vectors;
} tile_shape;

/* Largest first. A desktop's work-item has registers for 16 vectors of accumulators, unless it has few. */
static const tile_shape local_shapes[] = {{8, 2}, {8, 1}, {4, 1}};

/* What tuning tries beside the plain tile. The last spills on a Mali. */
static const tile_shape other_shapes[] = {{2, 2}, {2, 1}, {4, 2}};

static bool keeps_device_busy(const prt_cl_device *device, const prt_cl_problem *problem, const prt_cl_tile *tile)
{
    const size_t per_unit = prt_cl_is_mobile(&device->profile) ? MOBILE_BUSY_ITEMS : BUSY_ITEMS_PER_UNIT;
    const uint64_t tiles = (uint64_t)problem->batch * prt_divide_up(problem->m, tile->rows) *
                           prt_divide_up(problem->n, PRT_CL_GPU_WIDTH * tile->vectors);

    return problem->m >= tile->row_span && tiles * PRT_MAX(tile->k_splits, 1) >= per_unit * device->info.compute_units;
}

static prt_cl_tile direct_tile(tile_shape shape, uint32_t group_size)
{
    return (prt_cl_tile){
        .rows = shape.rows, .vectors = shape.vectors, .group_size = group_size, .row_span = shape.rows};
}

prt_cl_tile prt_cl_plain_tile(const prt_cl_profile *profile)
{
    return direct_tile((tile_shape){PLAIN_ROWS, 1}, profile->group_size);
}

bool prt_cl_prefers_short_sums(const prt_cl_profile *profile)
{
    return profile->variant == PRT_VARIANT_MOBILE;
}

/* A phone's local memory is often no faster than its cache. */
static bool suits_local_tiles(const prt_cl_device *device, const prt_cl_problem *problem)
{
    return problem->panel_width == DESKTOP_PANEL && device->limits.group_size >= SHARING_GROUP_SIZE &&
           device->limits.local_bytes >= SHARING_LOCAL_BYTES;
}

static prt_cl_tile local_tile(tile_shape shape)
{
    const uint32_t tiles_across = DESKTOP_PANEL / (PRT_CL_GPU_WIDTH * shape.vectors);

    return (prt_cl_tile){.uses_local_memory = true,
                         .rows = shape.rows,
                         .vectors = shape.vectors,
                         .group_size = SHARING_GROUP_SIZE,
                         .row_span = SHARING_GROUP_SIZE / tiles_across * shape.rows};
}

/* Lists the plain tile with ever more splits, or none if K is too short. */
static size_t list_split_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    const uint32_t group_size = suits_local_tiles(device, problem) ? SHARING_GROUP_SIZE : device->profile.group_size;
    const uint32_t across = PRT_MIN(problem->panel_width, MOBILE_PANEL) / PRT_CL_GPU_WIDTH;
    const size_t local_bytes = (size_t)group_size * PLAIN_ROWS * PRT_CL_GPU_WIDTH * sizeof(float);
    size_t count = 0;

    if ((problem->k < MIN_SPLIT_K && !problem->has_open_k) || local_bytes > device->limits.local_bytes)
        return 0;
    for (uint32_t splits = 1; splits * across <= group_size; splits *= 2) {
        /* A work-group that does not split a single row further has nothing else to do. */
        if (splits > 1 && splits * MIN_SPLIT_LENGTH > problem->k && problem->m > 1)
            break;
        tiles[count++] = (prt_cl_tile){.rows = PLAIN_ROWS,
                                       .vectors = 1,
                                       .group_size = group_size,
                                       .row_span = group_size / across / splits * PLAIN_ROWS,
                                       .k_splits = splits};
    }
    return count;
}

/* The tiles among which the size chooses, from the most efficient to the most parallel. Where it is open they have at
 * most two programs. */
static size_t list_likely_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    size_t count = 0;

    for (size_t i = device->profile.has_few_registers;
         i < PRT_COUNT(local_shapes) && suits_local_tiles(device, problem); i++)
        if (!problem->has_open_m || i == 1)
            tiles[count++] = local_tile(local_shapes[i]);

    const size_t splits = list_split_tiles(device, problem, tiles + count);

    /* The plain tile does the work of a single split without a barrier, but in another program. */
    if (splits == 0 || !problem->has_open_m)
        tiles[count] = prt_cl_plain_tile(&device->profile);
    return count + PRT_MAX(splits, 1);
}

/* Swaps to the front the first tile that keeps the device busy, or failing that the last. */
static void put_best_first(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles, size_t count)
{
    const prt_cl_tile first = tiles[0];
    size_t best = 0;

    while (best + 1 < count && !keeps_device_busy(device, problem, &tiles[best]))
        best++;
    tiles[0] = tiles[best];
    tiles[best] = first;
}

static size_t list_gpu_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    const uint32_t group_size = device->profile.group_size;
    const size_t shapes = PRT_COUNT(other_shapes) - (device->profile.variant == PRT_VARIANT_MOBILE);
    size_t count = list_likely_tiles(device, problem, tiles);

    put_best_first(device, problem, tiles, count);
    for (size_t i = 0; i < shapes; i++)
        tiles[count++] = direct_tile(other_shapes[i], group_size);
    if (2 * group_size <= device->limits.group_size)
        tiles[count++] = direct_tile((tile_shape){PLAIN_ROWS, 1}, 2 * group_size);
    return count;
}

/* ---- GEMM on any device ---- */

size_t prt_cl_panel_width(const prt_cl_profile *profile, size_t n)
{
    if (profile->variant == PRT_VARIANT_CPU)
        return cpu_panel_vectors(profile, n) * profile->width;
    if (n <= NARROW_PANEL)
        return NARROW_PANEL;
    return n <= MOBILE_PANEL || prt_cl_is_mobile(profile) ? MOBILE_PANEL : DESKTOP_PANEL;
}

size_t prt_cl_list_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    const size_t count = device->profile.variant == PRT_VARIANT_CPU ? list_cpu_tiles(device, problem, tiles)
                                                                    : list_gpu_tiles(device, problem, tiles);

    PRT_ASSERT(count > 0 && count <= PRT_CL_MAX_TILES);
    return count;
}

size_t prt_cl_list_open_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles)
{
    if (!suits_local_tiles(device, problem) || device->profile.variant == PRT_VARIANT_CPU)
        return 0;

    /* The local tile comes first, and the others share a program. */
    return PRT_MIN(list_likely_tiles(device, problem, tiles), 2);
}

size_t prt_cl_column_span(const prt_cl_profile *profile, const prt_cl_tile *tile, size_t panel_width)
{
    if (tile->uses_local_memory)
        return panel_width;
    return tile->k_splits > 0 ? PRT_MIN(panel_width, MOBILE_PANEL) : tile->vectors * profile->width;
}
