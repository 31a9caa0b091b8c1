/* The numbers behind the backend's choices. Those for CPUs are for PoCL. Those for GPUs follow from how such devices
 * are built; where they suit one badly, tuning times the other tiles of the GEMM. */
#include "backends/opencl/cost_model.h"

#include <string.h>

/* ---- Device profiles ---- */

enum {
    GPU_WIDTH = 4,            /* floats: the 16 bytes that a GPU's work-item loads at once */
    GPU_GROUP_SIZE = 64,      /* work-items: a whole number of warps or wavefronts on every vendor's GPU */
    CPU_CHUNK_ITEMS = 256,    /* scalar items: enough to outweigh starting a work-item */
    FLUSH_INTERVAL = 64,      /* launches: the device starts on a long model while the rest is enqueued */
    MOBILE_FLUSH_INTERVAL = 8 /* launches: a phone's GPU starts nothing until a flush, and also draws the screen */
};

static prt_device_variant detect_variant(const prt_cl_device *device)
{
    static const char *const mobile_names[] = {"Mali",    "Immortalis", "Adreno", "PowerVR",
                                               "Vivante", "VideoCore",  "V3D"};

    if (device->limits.is_cpu)
        return PRT_VARIANT_CPU;
    for (size_t i = 0; i < PRT_COUNT(mobile_names); i++)
        if (strcasestr(device->info.name, mobile_names[i]) != NULL)
            return PRT_VARIANT_MOBILE;
    return PRT_VARIANT_DESKTOP;
}

/* The widest of the kernels' vectors that fits a register. */
static unsigned cpu_width(const prt_cl_limits *limits)
{
    if (limits->vector_width >= 16)
        return 16;
    return limits->vector_width >= 8 ? 8 : 4;
}

prt_cl_profile prt_cl_choose_profile(const prt_cl_device *device)
{
    const prt_cl_limits *limits = &device->limits;
    const prt_device_variant wanted = device->options->device_variant;
    const bool is_forced = wanted >= PRT_VARIANT_CPU && wanted <= PRT_VARIANT_MOBILE;
    prt_cl_profile profile = {.variant = is_forced ? wanted : detect_variant(device),
                              .width = GPU_WIDTH,
                              .group_size = GPU_GROUP_SIZE,
                              .chunk_items = 1,
                              .flush_interval = FLUSH_INTERVAL,
                              .has_half_arithmetic = device->options->half_arithmetic && limits->has_half_arithmetic};

    while (profile.group_size > limits->group_size && profile.group_size > 1)
        profile.group_size /= 2;

    /* A core gains nothing from a work-group, so each work-item is a group of its own with a long, vectorised task. */
    if (profile.variant == PRT_VARIANT_CPU) {
        profile.width = cpu_width(limits);
        profile.group_size = 1;
        profile.chunk_items = CPU_CHUNK_ITEMS;
    }
    if (profile.variant == PRT_VARIANT_MOBILE) {
        profile.flush_interval = MOBILE_FLUSH_INTERVAL;
        profile.maps_buffers = limits->has_unified_memory;
    }
    return profile;
}

static bool is_on_cpu(const prt_step *step)
{
    return prt_cl_profile_of(step)->variant == PRT_VARIANT_CPU;
}

/* ---- Vectors and patches. A GPU's patch is always one vector. ---- */

enum {
    MIN_WIDTH = 4,            /* elements: the narrowest vector, which a shorter run would leave part empty */
    MAX_WIDTH = 16,           /* elements: OpenCL's widest vector */
    CPU_PATCH_VECTORS = 256,  /* vectors: outweighs starting a work-item, and still shares a small tensor among cores */
    CPU_PATCH_SCALARS = 2048, /* elements: as much data as that, with vectors of 8 */
    TRANSPOSED_SIDE = 48, /* elements: a square of floats, read and written, takes 18 KiB of the first-level cache */
    SHORT_ROW = 8,        /* elements: the loop over a shorter row costs more than its body */
    SWAPPED_SPAN = 384    /* elements: with SHORT_ROW rows, about as many as a transposed patch has */
};

bool prt_cl_suits_vectors(size_t length)
{
    return length >= MIN_WIDTH;
}

unsigned prt_cl_move_width(const prt_step *step, prt_type stored, size_t length)
{
    /* As many bytes as a vector of floats has, which the slack after a tensor covers. */
    const size_t width = prt_cl_profile_of(step)->width * sizeof(float) / prt_type_size(stored);

    /* Complex numbers are moved as vectors already. */
    if (!prt_cl_suits_vectors(length) || stored == PRT_COMPLEX64 || stored == PRT_COMPLEX128)
        return 1;
    return PRT_MIN(PRT_MAX(width, MIN_WIDTH), MAX_WIDTH);
}

bool prt_cl_unrolls_row(const prt_step *step, size_t length)
{
    return is_on_cpu(step) && !prt_cl_suits_vectors(length);
}

size_t prt_cl_cut(const prt_step *step, size_t width, size_t columns, size_t rows, prt_cl_patches *patches)
{
    const size_t cpu_budget = width == 1 ? CPU_PATCH_SCALARS : CPU_PATCH_VECTORS;
    const size_t budget = is_on_cpu(step) ? cpu_budget : 1;
    const size_t vectors_across = PRT_MIN(PRT_MAX(prt_divide_up(columns, width), 1), budget);

    return prt_cl_cut_into(columns, rows, vectors_across * width, budget / vectors_across, patches);
}

size_t prt_cl_cut_transposed(const prt_step *step, size_t width, size_t columns, size_t rows, prt_cl_patches *patches)
{
    if (is_on_cpu(step))
        return prt_cl_cut_into(columns, rows, TRANSPOSED_SIDE, TRANSPOSED_SIDE, patches);
    return prt_cl_cut(step, width, columns, rows, patches);
}

bool prt_cl_swaps_axes(const prt_step *step, size_t width, size_t columns, size_t rows)
{
    return is_on_cpu(step) && width == 1 && columns < SHORT_ROW && rows > columns;
}

size_t prt_cl_cut_swapped(size_t columns, size_t rows, prt_cl_patches *patches)
{
    return prt_cl_cut_into(columns, rows, SWAPPED_SPAN, SHORT_ROW, patches);
}

/* ---- Reductions ---- */

enum {
    BUSY_GROUPS_PER_UNIT = 4,  /* work-groups: enough for a compute unit to hide the memory's latency */
    MIN_REDUCTION_SPAN = 4096, /* elements: enough to outweigh a work-group's barriers */
    MAX_REDUCTION_GROUPS = 256 /* work-groups: enough to fill a device, and few enough for one to combine */
};

prt_cl_grain prt_cl_scalar_fiber_grain(const prt_step *step, size_t length)
{
    return length >= prt_cl_profile_of(step)->group_size ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM;
}

prt_cl_grain prt_cl_fiber_grain(const prt_step *step, prt_cl_fibers fibers, size_t items)
{
    const prt_cl_device *device = prt_cl_device_of(step);
    const size_t group_size = device->profile.group_size, length = (size_t)fibers.length;

    if (fibers.inner == 1)
        return prt_cl_scalar_fiber_grain(step, length);

    /* Work-items that take fibers side by side coalesce already. Sharing then pays only if the device would be idle. */
    const bool is_idle = items < BUSY_GROUPS_PER_UNIT * group_size * device->info.compute_units;

    return is_idle && length >= group_size / 2 ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM;
}

size_t prt_cl_reduction_groups(size_t count)
{
    return PRT_MIN(count / MIN_REDUCTION_SPAN + 1, MAX_REDUCTION_GROUPS);
}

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
                           prt_divide_up(problem->n, GPU_WIDTH * tile->vectors);

    return problem->m >= tile->row_span && tiles * tile->k_splits >= BUSY_ITEMS_PER_UNIT * device->info.compute_units;
}

static size_t list_local_tiles(prt_cl_tile *tiles)
{
    for (size_t i = 0; i < PRT_COUNT(local_shapes); i++) {
        const tile_shape shape = local_shapes[i];
        const uint32_t tiles_across = DESKTOP_PANEL / (GPU_WIDTH * shape.vectors);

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
    return n <= MOBILE_PANEL || profile->variant == PRT_VARIANT_MOBILE ? MOBILE_PANEL : DESKTOP_PANEL;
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

/* ---- 8-bit GEMM ---- */

enum {
    INT8_TILE_ROWS = 4,      /* rows: half a float tile's, as each accumulator also has a partial sum */
    INT8_WIDE_TILE_ROWS = 8, /* rows: for AVX-512, which has 32 registers */
    INT8_TILE_VECTORS = 2    /* vectors: they share each load of A, which a depthwise tile cannot */
};

prt_cl_tile prt_cl_int8_tile(const prt_cl_profile *profile, size_t m, bool is_depthwise)
{
    prt_cl_tile tile = {.rows = INT8_TILE_ROWS, .vectors = INT8_TILE_VECTORS};

    if (m == 1)
        tile.rows = 1;
    else if (profile->width == 16 && !is_depthwise)
        tile.rows = INT8_WIDE_TILE_ROWS;
    if (is_depthwise || profile->variant == PRT_VARIANT_MOBILE)
        tile.vectors = 1;
    return tile;
}

/* Halves save a GPU's bandwidth, and cost a CPU conversions. */
prt_type prt_cl_int8_activation_type(const prt_cl_profile *profile)
{
    return profile->variant == PRT_VARIANT_CPU ? PRT_FLOAT32 : PRT_FLOAT16;
}

/* ---- Depthwise convolution ---- */

enum {
    CPU_DEPTHWISE_PIXELS = 7, /* pixels: divides the widths that images of 224 are reduced to */
    GPU_DEPTHWISE_PIXELS = 2, /* pixels: a GPU has fewer registers for each work-item */
    CPU_DEPTHWISE_STEPS = 16, /* steps each way in a patch: a line of 112 pixels, by up to a few hundred channels */
    MAX_UNROLLED_TAPS = 7,    /* taps: the widest window of common networks; their weights stay in registers */
    MAX_UNROLLED_SPACING = 2  /* pixels of stride or dilation: beyond it, neighbouring windows share few loads */
};

size_t prt_cl_depthwise_pixels(const prt_step *step)
{
    return is_on_cpu(step) ? CPU_DEPTHWISE_PIXELS : GPU_DEPTHWISE_PIXELS;
}

bool prt_cl_unrolls_depthwise(const prt_cl_window_axis *line)
{
    return line->taps <= MAX_UNROLLED_TAPS && line->stride <= MAX_UNROLLED_SPACING &&
           line->dilation <= MAX_UNROLLED_SPACING;
}

size_t prt_cl_cut_depthwise(const prt_step *step, size_t channels, size_t pixels, prt_cl_patches *patches)
{
    const size_t steps = is_on_cpu(step) ? CPU_DEPTHWISE_STEPS : 1;

    return prt_cl_cut_into(channels, pixels, steps * prt_cl_profile_of(step)->width,
                           steps * prt_cl_depthwise_pixels(step), patches);
}

/* ---- Winograd ---- */

enum {
    WINOGRAD_MIN_CHANNELS =
        32,                /* channels: the saving grows with their square, and the transforms only with their number */
    WINOGRAD_MIN_SIDE = 8, /* output pixels: two tiles, so that little of them hangs over the edge */
    WINOGRAD_MIN_TILES = 16, /* tiles: with fewer, reading four times as many weights costs what is saved */
    CPU_WINOGRAD_TILES = 4   /* tiles in a patch, with all their channels: enough to outweigh starting a work-item */
};

bool prt_cl_prefers_winograd(const prt_step *step, const prt_cl_winograd_problem *problem)
{
    /* A phone lacks the bandwidth for the transformed tiles. */
    if (prt_cl_profile_of(step)->variant == PRT_VARIANT_MOBILE)
        return false;
    return problem->min_channels >= WINOGRAD_MIN_CHANNELS && problem->min_side >= WINOGRAD_MIN_SIDE &&
           problem->tiles >= WINOGRAD_MIN_TILES;
}

/* A tile's 36 vectors would not fit a GPU's registers, where neighbouring work-items coalesce anyway. */
unsigned prt_cl_winograd_width(const prt_step *step)
{
    return is_on_cpu(step) ? prt_cl_profile_of(step)->width : 1;
}

size_t prt_cl_cut_winograd(const prt_step *step, size_t channels, size_t tiles, prt_cl_patches *patches)
{
    if (is_on_cpu(step))
        return prt_cl_cut_into(channels, tiles, channels, CPU_WINOGRAD_TILES, patches);
    return prt_cl_cut_into(channels, tiles, 1, 1, patches);
}
