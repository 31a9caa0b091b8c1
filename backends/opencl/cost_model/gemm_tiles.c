/* The tiles of the float GEMM. Where the first choice suits a device badly, tuning times the others. */
#include "backends/opencl/cost_model.h"

/* ---- GEMM on CPUs: the accumulators fill the vector registers ---- */

enum {
    CPU_MAX_TILE_ROWS = 8,        /* rows: each needs a general register for its place in A */
    CPU_MIN_ROW_SPAN = 48,        /* rows: several tiles use a panel once it is in the cache */
    CPU_CACHED_FLOATS = 64 << 10, /* floats: 256 KiB, which stay in a core's second-level cache */
    CPU_ITEMS_PER_CORE = 2,       /* items: lets the driver even out the cores' work */
    CPU_ROW_SAVING_PERCENT = 5,   /* of the rows computed: what a tile must save to make up for having one row fewer */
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
    const size_t vectors = cpu_panel_vectors(&device->profile, problem->n);
    const size_t panels = prt_divide_up(problem->n, vectors * device->profile.width);

    /* One register holds the element of A, and one row of them holds B. */
    const size_t tall = PRT_MIN((cpu_vector_registers(&device->profile) - 1) / vectors - 1, CPU_MAX_TILE_ROWS);
    const size_t shorter = tall - 1;

    /* The last tile computes all its rows, even past M. */
    const bool shorter_wastes_less =
        (100 + CPU_ROW_SAVING_PERCENT) * prt_round_up(problem->m, shorter) < 100 * prt_round_up(problem->m, tall);
    const size_t preferred = shorter_wastes_less ? shorter : tall;
    const size_t other = shorter_wastes_less ? tall : shorter;
    const size_t heights[] = {problem->m <= 2 ? 1 : preferred, other, tall / 2};
    size_t count = 0;

    for (size_t i = 0; i < PRT_COUNT(heights); i++) {
        const uint32_t span = cpu_row_span(device, problem, heights[i], panels);
        const uint32_t spans[] = {span, CPU_SPAN_FACTOR * span,
                                  prt_round_up(prt_divide_up(span, CPU_SPAN_FACTOR), heights[i])};

        for (size_t j = 0; j < PRT_COUNT(spans); j++)
            tiles[count++] = (prt_cl_tile){
                .rows = heights[i], .vectors = vectors, .group_size = 1, .row_span = spans[j], .k_splits = 1};
    }
    return count;
}

/* ---- GEMM on GPUs: the largest tile that still leaves enough work-items to hide the memory's latency ---- */

enum {
    NARROW_PANEL = 8,               /* columns: one tile of two vectors, for a B that has no more */
    MOBILE_PANEL = 32,              /* columns: 8 neighbouring work-items read 128 consecutive bytes */
    DESKTOP_PANEL = 64,             /* columns: the width of gemm_local.cl's block of B */
    SHARING_GROUP_SIZE = 128,       /* work-items: for the kernels that use local memory */
    SHARING_LOCAL_BYTES = 16 << 10, /* bytes: covers the blocks of the largest tile, which take 12.25 KiB */
    BUSY_ITEMS_PER_UNIT = 256,      /* work-items: enough for a compute unit to hide the memory's latency */
    K_SPLITS = 8,     /* work-items for a tile: leaves a work-group 16 tiles, whose reads still coalesce */
    MIN_SPLIT_K = 256 /* products: gives each split 32, to outweigh adding up the splits */
};

typedef struct tile_shape {
    uint32_t rows, vectors;
} tile_shape;

/* Largest first. A phone's work-item has registers for about 8 vectors of accumulators, and a desktop's for 16. */
static const tile_shape local_shapes[] = {{8, 2}, {8, 1}, {4, 1}};
static const tile_shape direct_shapes[] = {{4, 2}, {4, 1}, {2, 1}, {1, 1}};

static bool keeps_device_busy(const prt_cl_device *device, const prt_cl_problem *problem, const prt_cl_tile *tile)
{
    const uint64_t tiles = (uint64_t)problem->batch * prt_divide_up(problem->m, tile->rows) *
                           prt_divide_up(problem->n, PRT_CL_GPU_WIDTH * tile->vectors);

    return problem->m >= tile->row_span && tiles * tile->k_splits >= BUSY_ITEMS_PER_UNIT * device->info.compute_units;
}

static size_t list_local_tiles(prt_cl_tile *tiles)
{
    for (size_t i = 0; i < PRT_COUNT(local_shapes); i++) {
        const tile_shape shape = local_shapes[i];
        const uint32_t tiles_across = DESKTOP_PANEL / (PRT_CL_GPU_WIDTH * shape.vectors);

        tiles[i] = (prt_cl_tile){.uses_local_memory = true,
                                 .rows = shape.rows,
                                 .vectors = shape.vectors,
                                 .group_size = SHARING_GROUP_SIZE,
                                 .row_span = SHARING_GROUP_SIZE / tiles_across * shape.rows,
                                 .k_splits = 1};
    }
    return PRT_COUNT(local_shapes);
}

static size_t list_direct_tiles(uint32_t group_size, uint32_t k_splits, prt_cl_tile *tiles)
{
    for (size_t i = 0; i < PRT_COUNT(direct_shapes); i++) {
        const tile_shape shape = direct_shapes[i];

        tiles[i] = (prt_cl_tile){.rows = shape.rows,
                                 .vectors = shape.vectors,
                                 .group_size = group_size,
                                 .row_span = shape.rows,
                                 .k_splits = k_splits};
    }
    return PRT_COUNT(direct_shapes);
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
    /* A phone's local memory is often no faster than its cache. */
    const bool has_local_memory = device->profile.variant == PRT_VARIANT_DESKTOP &&
                                  device->limits.group_size >= SHARING_GROUP_SIZE &&
                                  device->limits.local_bytes >= SHARING_LOCAL_BYTES;
    const bool splits_k = has_local_memory && problem->k >= MIN_SPLIT_K;
    const uint32_t group_size = device->profile.group_size;
    size_t count = 0;

    if (has_local_memory && prt_cl_panel_width(&device->profile, problem->n) == DESKTOP_PANEL)
        count += list_local_tiles(tiles);
    if (splits_k)
        count += list_direct_tiles(SHARING_GROUP_SIZE, K_SPLITS, tiles + count);
    else
        count += list_direct_tiles(group_size, 1, tiles + count);
    put_best_first(device, problem, tiles, count);

    /* Only tuning takes the rest: the direct tiles without the split, or else in work-groups twice as large. */
    const bool doubles_group = !splits_k && 2 * group_size <= device->limits.group_size;

    return count + list_direct_tiles(doubles_group ? 2 * group_size : group_size, 1, tiles + count);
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

/* It is small, because the larger tile's need for registers is what made the device refuse it. */
prt_cl_tile prt_cl_fallback_tile(const prt_cl_profile *profile)
{
    return (prt_cl_tile){.rows = 2, .vectors = 1, .group_size = profile->group_size, .row_span = 2, .k_splits = 1};
}
