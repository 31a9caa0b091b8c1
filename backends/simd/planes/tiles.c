/* Cutting the planes of a window's output into tiles whose input stays in the cache. */
#include "backends/simd/planes/planes.h"

#include "kernels/simd/depthwise_pool.h"

static bool has_one_tap(const prt_window_axis *axis)
{
    return axis->kernel == 1 && axis->pad_begin == 0 && axis->output == axis->input &&
           (axis->stride == 1 || axis->input == 1);
}

bool prt_window_as_volume(const prt_window *window, prt_window_axis *axes)
{
    size_t place = PRT_VOLUME_AXES;

    for (size_t index = 0; index < PRT_VOLUME_AXES; index++)
        axes[index] = (prt_window_axis){.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    for (size_t index = window->rank; index-- > 0;) {
        const prt_window_axis *axis = &window->axes[index];

        if (has_one_tap(axis) && axis->input == 1)
            continue;
        if (has_one_tap(axis) && place < PRT_VOLUME_AXES && has_one_tap(&axes[place]))
            axes[place].input = axes[place].output *= axis->input;
        else if (place > 0)
            axes[--place] = *axis;
        else
            return false;
    }
    return true;
}

prt_range prt_inside_input(const prt_window_axis *axis, int64_t start, size_t count, int64_t step)
{
    return (prt_range){(size_t)prt_taps_before(start, 0, (ptrdiff_t)count, step),
                       (size_t)prt_taps_before(start, axis->input, (ptrdiff_t)count, step)};
}

prt_range prt_taps_inside(const prt_window_axis *axis, size_t output)
{
    return prt_inside_input(axis, prt_input_start(axis, output), (size_t)axis->kernel, axis->dilation);
}

static double floats_under(const prt_window_axis *axes, const prt_tile *tile, size_t depth)
{
    return (double)prt_input_reach(&axes[PRT_HEIGHT], tile->lines) *
           (double)prt_input_reach(&axes[PRT_WIDTH], tile->pixels) * (double)depth;
}

/* A tile is made to fit L1. If its lines would then be few beside those that it shares with the next, it fits L2. */
prt_tile prt_largest_tile(const prt_processor *processor, const prt_window_axis *axes, size_t depth)
{
    const prt_window_axis *height = &axes[PRT_HEIGHT];
    const size_t width = (size_t)axes[PRT_WIDTH].output, lines = (size_t)height->output;
    const size_t shared = (size_t)((prt_window_extent(height) - 1) / height->stride);
    const double l1_floats = (double)processor->l1_bytes / sizeof(float) / PRT_TILE_CACHE_SHARE;
    const double l2_floats = (double)processor->l2_bytes / sizeof(float) / PRT_TILE_CACHE_SHARE;
    prt_tile tile = {.lines = PRT_MIN(PRT_MAX(shared * PRT_TILE_LINES_PER_SHARED, 1), lines),
                     .pixels = PRT_MIN(width, PRT_MAX_TILE_PIXELS)};

    while (tile.lines < lines && 2 * floats_under(axes, &tile, depth) <= l1_floats)
        tile.lines *= 2;
    while (floats_under(axes, &tile, depth) > l2_floats && (tile.pixels > PRT_MIN_TILE_PIXELS || tile.lines > 1)) {
        if (tile.pixels > PRT_MIN_TILE_PIXELS * PRT_MIN(tile.lines, 2))
            tile.pixels = prt_divide_up(tile.pixels, 2);
        else
            tile.lines /= 2;
    }
    tile.lines = prt_even_part(lines, PRT_MAX(tile.lines, 1));
    tile.pixels = PRT_MIN(prt_round_up(prt_even_part(width, tile.pixels), PRT_MAX_LANES), width);
    return tile;
}

size_t prt_tiles_in_plane(const prt_window_axis *axes, const prt_tile *largest)
{
    return (size_t)axes[PRT_DEPTH].output * prt_divide_up((size_t)axes[PRT_HEIGHT].output, largest->lines) *
           prt_divide_up((size_t)axes[PRT_WIDTH].output, largest->pixels);
}

static void clip_tile(const prt_window_axis *axes, const prt_tile *largest, prt_tile *tile)
{
    tile->lines = PRT_MIN(largest->lines, (size_t)axes[PRT_HEIGHT].output - tile->y);
    tile->pixels = PRT_MIN(largest->pixels, (size_t)axes[PRT_WIDTH].output - tile->x);
}

prt_tile prt_tile_at(const prt_window_axis *axes, const prt_tile *largest, size_t index)
{
    const size_t across = prt_divide_up((size_t)axes[PRT_WIDTH].output, largest->pixels);
    const size_t down = prt_divide_up((size_t)axes[PRT_HEIGHT].output, largest->lines);
    const size_t slice = index / across / down, slices = (size_t)axes[PRT_DEPTH].output;
    prt_tile tile = {.plane = slice / slices,
                     .slice = slice % slices,
                     .y = index / across % down * largest->lines,
                     .x = index % across * largest->pixels};

    clip_tile(axes, largest, &tile);
    return tile;
}

size_t prt_tile_offset(const prt_window_axis *axes, const prt_tile *tile)
{
    const size_t slice = tile->plane * (size_t)axes[PRT_DEPTH].output + tile->slice;

    return (slice * (size_t)axes[PRT_HEIGHT].output + tile->y) * (size_t)axes[PRT_WIDTH].output + tile->x;
}

/* Moves on along one axis, and returns whether that wrapped round. */
static bool advance(size_t *position, size_t step, const prt_window_axis *axis)
{
    *position += step;
    if (*position < (size_t)axis->output)
        return false;
    *position = 0;
    return true;
}

void prt_next_tile(const prt_window_axis *axes, const prt_tile *largest, prt_tile *tile)
{
    if (advance(&tile->x, tile->pixels, &axes[PRT_WIDTH]) && advance(&tile->y, tile->lines, &axes[PRT_HEIGHT]) &&
        advance(&tile->slice, 1, &axes[PRT_DEPTH]))
        tile->plane++;
    clip_tile(axes, largest, tile);
}
