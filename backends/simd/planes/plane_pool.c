/* Pools with vectors of pixels. A window's maximum or sum is separable, so a tile is first pooled down its columns,
 * into a band of padded lines, and the band is then pooled along its lines. 8-bit tiles are pooled as floats. */
#include "backends/simd/planes/planes.h"

#include <math.h>

#include "backends/simd/int8/int8.h"
#include "built_windows.h"
#include "kernels/ops/quantized/qlinear.h"
#include "kernels/simd/baseline/copy.h"
#include "kernels/simd/depthwise_pool.h"
#include "kernels/simd/reduce.h"

typedef struct plane_pool {
    const prt_step *step;
    const prt_pool_params *params;
    prt_window_axis axes[PRT_VOLUME_AXES];
    size_t planes;
    prt_tile largest;
    size_t pitch, band_floats; /* of a line of the band, and of all its lines with a vector to spare */
    size_t converted_floats;   /* of the input under a tile, if that is 8-bit */
    const float *scales;       /* of an average's sums: [the lines that count, less one; the output's pixel] */

    /* For 8 bits. */
    int32_t zero_point;
    prt_quantization result;
} plane_pool;

static const prt_pool_params *params_of(const prt_call *call)
{
    if (call->node->op->family == PRT_FAMILY_INTEGER_POOL)
        return &PRT_PARAMS(call, prt_integer_params)->pool;
    return PRT_PARAMS(call, prt_pool_params);
}

static size_t window_lines(const plane_pool *pool)
{
    return (size_t)(pool->axes[PRT_DEPTH].kernel * pool->axes[PRT_HEIGHT].kernel);
}

/* Where windows tile the height exactly, small planes are stacked into one, which saves the overhead of each. */
static void stack_planes(plane_pool *pool)
{
    prt_window_axis *height = &pool->axes[PRT_HEIGHT];

    if (pool->params->column_major_indices || pool->axes[PRT_DEPTH].input > 1 || pool->axes[PRT_DEPTH].output > 1 ||
        height->pad_begin != 0 || prt_window_extent(height) > height->stride ||
        height->output * height->stride != height->input)
        return;
    height->input *= (int64_t)pool->planes;
    height->output *= (int64_t)pool->planes;
    pool->planes = 1;
}

/* False if the pool is beyond this kernel. */
static bool describe(const prt_step *step, plane_pool *pool)
{
    const prt_pool_geometry *geometry = PRT_GEOMETRY(&step->call, prt_pool_geometry);
    const prt_window *window = &geometry->window;
    const int64_t size = (int64_t)prt_window_input_size(window);
    const prt_window whole = {1, {{.input = size, .output = 1, .kernel = size, .stride = size, .dilation = 1}}};
    const bool has_bytes = step->call.inputs[0]->type != PRT_FLOAT32;
    const prt_window_axis *axes = pool->axes;

    *pool = (plane_pool){.params = params_of(&step->call), .planes = geometry->batch * geometry->channels};
    if (!prt_window_as_volume(prt_window_covers_input(window) ? &whole : window, pool->axes))
        return false;
    stack_planes(pool);

    /* The band has a line for each line of the output, and so tiles share none. */
    prt_window_axis banded[PRT_VOLUME_AXES] = {axes[PRT_DEPTH], axes[PRT_HEIGHT], axes[PRT_WIDTH]};

    banded[PRT_HEIGHT].kernel = banded[PRT_HEIGHT].stride = 1;
    pool->largest = prt_largest_tile(prt_simd_processor(step), has_bytes ? axes : banded, 2);
    pool->pitch = prt_input_reach(&axes[PRT_WIDTH], pool->largest.pixels);
    if (pool->pitch > PRT_MAX_LANES / 2)
        pool->pitch = prt_round_up(pool->pitch, PRT_MAX_LANES);
    pool->band_floats = prt_saturating_add(prt_saturating_multiply(pool->pitch, pool->largest.lines), PRT_MAX_LANES);
    if (has_bytes)
        pool->converted_floats = prt_saturating_multiply(
            prt_saturating_multiply(pool->pitch, prt_input_reach(&axes[PRT_HEIGHT], pool->largest.lines)),
            (size_t)axes[PRT_DEPTH].kernel);
    return prt_saturating_add(pool->band_floats, pool->converted_floats) <= PRT_MAX_STAGED_FLOATS &&
           prt_saturating_multiply(window_lines(pool), (size_t)axes[PRT_WIDTH].output) <= PRT_MAX_STAGED_FLOATS;
}

/* What the taps along one axis contribute to an average's divisor. */
static size_t counted_taps(const plane_pool *pool, const prt_window_axis *axis, size_t output)
{
    const prt_range inside = prt_taps_inside(axis, output);
    const ptrdiff_t with_padding =
        prt_taps_before(prt_input_start(axis, output), axis->input + axis->pad_end, axis->kernel, axis->dilation);

    return PRT_MAX(pool->params->count_padding ? (size_t)with_padding : inside.end - inside.first, 1);
}

static prt_status list_scales(prt_call *call, plane_pool *pool, float input_scale, float output_scale)
{
    const prt_window_axis *width = &pool->axes[PRT_WIDTH];
    const size_t pixels = (size_t)width->output, lines = window_lines(pool);
    float *scales = prt_bind_memory(call, lines * pixels + PRT_MAX_LANES, sizeof *scales);

    if (!scales)
        return prt_out_of_memory(call->error);
    for (size_t x = 0; x < pixels; x++)
        for (size_t line = 0, taps = counted_taps(pool, width, x); line < lines; line++)
            scales[line * pixels + x] = input_scale / (output_scale * (float)((line + 1) * taps));
    pool->scales = scales;
    return PRT_OK;
}

static prt_status bind_plane_pool(prt_step *step)
{
    prt_call *call = &step->call;
    plane_pool *pool = PRT_STATE(step, plane_pool);
    const bool is_quantized = call->node->op->family == PRT_FAMILY_INTEGER_POOL;
    const prt_quantization whole_numbers = prt_read_quantization(call->inputs[0]->type, NULL, NULL);
    const prt_quantization source = is_quantized ? prt_operand_quantization(call, 0) : whole_numbers;

    describe(step, pool);
    pool->zero_point = source.zero_point;
    pool->result = is_quantized ? prt_result_quantization(call) : whole_numbers;
    if (pool->params->kind == PRT_POOL_AVERAGE)
        PRT_TRY(list_scales(call, pool, source.scale, pool->result.scale));
    pool->result.scale = 1;
    return prt_simd_reserve(step, 2 * pool->band_floats + pool->converted_floats);
}

/* ---- Down the columns ---- */

/* The input lines under a tile, without their padding. */
typedef struct input_lines {
    const float *data;
    int64_t top; /* the number of the first */
    ptrdiff_t line_stride, slice_step;
    size_t slices;
} input_lines;

static input_lines find_lines(const plane_pool *pool, const prt_tile *tile, prt_range across, float *converted)
{
    const prt_window_axis *depth = &pool->axes[PRT_DEPTH], *height = &pool->axes[PRT_HEIGHT];
    const int64_t width = pool->axes[PRT_WIDTH].input, top = prt_input_start(height, tile->y);
    const prt_range deep = prt_taps_inside(depth, tile->slice);
    const prt_range down = prt_inside_input(height, top, prt_input_reach(height, tile->lines), 1);
    const int64_t front = prt_input_start(depth, tile->slice) + (int64_t)deep.first * depth->dilation;
    const bool is_empty = deep.first == deep.end || down.first == down.end || across.first == across.end;
    input_lines lines = {.data = pool->step->call.inputs[0]->data,
                         .top = top + (int64_t)down.first,
                         .line_stride = width,
                         .slice_step = height->input * width * depth->dilation,
                         .slices = is_empty ? 0 : deep.end - deep.first};

    if (is_empty)
        return lines;

    const int64_t corner = (((int64_t)tile->plane * depth->input + front) * height->input + lines.top) * width +
                           prt_input_start(&pool->axes[PRT_WIDTH], tile->x) + (int64_t)across.first;
    const size_t rows = down.end - down.first, columns = across.end - across.first;
    const size_t joined = columns == (size_t)width ? rows : 1;
    const prt_int8_source input = prt_int8_source_of(pool->step->call.inputs[0], pool->zero_point);
    prt_int8_source bytes = input;

    if (pool->converted_floats == 0) {
        lines.data += corner;
        return lines;
    }
    for (size_t slice = 0; slice < lines.slices; slice++)
        for (size_t row = 0; row < rows; row += joined) {
            bytes.data = input.data + corner + (ptrdiff_t)slice * lines.slice_step + (int64_t)row * width;
            prt_int8_kernels_of(pool->step)
                ->dequantize(&bytes, joined * columns, 1, converted + (slice * rows + row) * columns);
        }
    lines.data = converted;
    lines.line_stride = (ptrdiff_t)columns;
    lines.slice_step = (ptrdiff_t)(rows * columns);
    return lines;
}

/* Of `count` outputs from `first` on, how many can go together: one, or all whose windows lie wholly in the input. */
static size_t count_alike(const prt_window_axis *axis, size_t first, size_t count)
{
    const int64_t start = prt_input_start(axis, first);

    if (start < 0)
        return 1;
    return PRT_MAX(prt_inside_input(axis, start + prt_window_extent(axis) - 1, count, axis->stride).end, 1);
}

static void pool_columns(const plane_pool *pool, const prt_tile *tile, const input_lines *lines, prt_out_matrix band)
{
    const prt_plane_kernels *kernels = prt_plane_kernels_of(pool->step);
    prt_plane_pool_kernel *const by_kind[] = {
        [PRT_POOL_MAX] = kernels->max, [PRT_POOL_AVERAGE] = kernels->sum, [PRT_POOL_LP] = kernels->powers};
    const prt_window_axis *height = &pool->axes[PRT_HEIGHT];
    prt_plane_pool_args args = {.source_line = lines->line_stride * height->stride,
                                .slice_step = lines->slice_step,
                                .tap_step = lines->line_stride * height->dilation,
                                .slices = lines->slices,
                                .power = (unsigned)pool->params->power};

    for (size_t line = 0, count; line < tile->lines; line += count) {
        const int64_t top = prt_input_start(height, tile->y + line);
        const prt_range taps = prt_taps_inside(height, tile->y + line);

        args.taps = taps.end - taps.first;
        args.source = lines->data;
        if (args.taps > 0 && args.slices > 0)
            args.source += (top + (int64_t)taps.first * height->dilation - lines->top) * lines->line_stride;
        count = count_alike(height, tile->y + line, tile->lines - line);
        args.target = prt_submatrix(band, line, count, 0, band.columns);
        if (args.source_line == band.row_stride && band.row_stride == (ptrdiff_t)band.columns)
            args.target = prt_contiguous_matrix(args.target.data, 1, count * band.columns);
        by_kind[pool->params->kind](&args);
    }
}

/* ---- Along the lines ---- */

/* Gives a window to each position of the target, whose lines are those of the band. */
static void slide_window(const plane_pool *pool, const float *band, prt_out_matrix target)
{
    const prt_plane_kernels *kernels = prt_plane_kernels_of(pool->step);
    const prt_plane_pool_args args = {.source = band,
                                      .source_line = (ptrdiff_t)pool->pitch,
                                      .tap_step = pool->axes[PRT_WIDTH].dilation,
                                      .slices = 1,
                                      .taps = (size_t)pool->axes[PRT_WIDTH].kernel,
                                      .target = target};

    (pool->params->kind == PRT_POOL_MAX ? kernels->max : kernels->sum)(&args);
}

/* Windows that are far apart are reduced one by one. Otherwise every position of the band gets a window, and most of
 * those may go unused. Returns where the tile's results are in `pooled`. */
static prt_matrix pool_lines(const plane_pool *pool, const prt_tile *tile, const float *band, float *pooled)
{
    const prt_window_axis *width = &pool->axes[PRT_WIDTH];
    const bool takes_max = pool->params->kind == PRT_POOL_MAX;
    const size_t spacing = pool->pitch / tile->pixels;

    if (width->dilation == 1 &&
        (size_t)width->kernel * spacing > PRT_REDUCED_WINDOW_VECTORS * prt_simd_processor(pool->step)->lanes &&
        spacing > 2) {
        for (size_t line = 0; line < tile->lines; line++)
            prt_reduce_kernels_for(prt_simd_isa(pool->step))
                ->rows[takes_max ? PRT_REDUCE_OP_MAX : PRT_REDUCE_OP_SUM](
                    &(prt_reduce_args){.source = band + line * pool->pitch,
                                       .row_stride = width->stride,
                                       .rows = tile->pixels,
                                       .columns = (size_t)width->kernel,
                                       .scale = 1,
                                       .results = pooled + line * pool->pitch});
        return (prt_matrix){pooled, (ptrdiff_t)pool->pitch, 1};
    }

    const size_t positions = (tile->lines - 1) * pool->pitch + (tile->pixels - 1) * (size_t)width->stride + 1;

    slide_window(pool, band, prt_contiguous_matrix(pooled, 1, positions));
    return (prt_matrix){pooled, (ptrdiff_t)pool->pitch, width->stride};
}

static void take_roots(double power, prt_out_matrix sums)
{
    for (size_t row = 0; row < sums.rows; row++, sums.data += sums.row_stride)
        for (size_t x = 0; x < sums.columns; x++)
            sums.data[x] = power == 2 ? sqrtf(sums.data[x]) : powf(sums.data[x], (float)(1 / power));
}

/* Multiplies an average's sums by their scales. The lines that have the same ones go together. */
static void scale_sums(const plane_pool *pool, const prt_tile *tile, prt_matrix sums, prt_out_matrix target)
{
    const prt_window_axis *height = &pool->axes[PRT_HEIGHT];
    const size_t slices = counted_taps(pool, &pool->axes[PRT_DEPTH], tile->slice);

    for (size_t line = 0, count; line < tile->lines; line += count) {
        const size_t lines = slices * counted_taps(pool, height, tile->y + line);

        count = count_alike(height, tile->y + line, tile->lines - line);
        prt_plane_kernels_of(pool->step)
            ->copy(prt_matrix_at(sums, line, 0),
                   pool->scales + (lines - 1) * (size_t)pool->axes[PRT_WIDTH].output + tile->x,
                   prt_submatrix(target, line, count, 0, target.columns));
    }
}

/* Of a float32 output. */
static prt_out_matrix output_tile(const plane_pool *pool, const prt_tile *tile)
{
    return (prt_out_matrix){.data = (float *)pool->step->call.outputs[0]->data + prt_tile_offset(pool->axes, tile),
                            .row_stride = pool->axes[PRT_WIDTH].output,
                            .rows = tile->lines,
                            .columns = tile->pixels};
}

/* 8-bit results pass through `spare`. */
static void store_tile(const plane_pool *pool, const prt_tile *tile, prt_matrix pooled, float *spare)
{
    const size_t width = (size_t)pool->axes[PRT_WIDTH].output, corner = prt_tile_offset(pool->axes, tile);
    const size_t joined = tile->pixels == width ? tile->lines : 1;
    void *output = pool->step->call.outputs[0]->data;
    const prt_out_matrix target =
        pool->converted_floats == 0 ? output_tile(pool, tile) : prt_contiguous_matrix(spare, tile->lines, tile->pixels);

    if (pool->scales)
        scale_sums(pool, tile, pooled, target);
    else
        prt_plane_kernels_of(pool->step)->copy(pooled, NULL, target);
    if (pool->params->kind == PRT_POOL_LP && pool->params->power != 1)
        take_roots(pool->params->power, target);
    for (size_t line = 0; line < tile->lines && pool->converted_floats > 0; line += joined)
        prt_int8_kernels_of(pool->step)
            ->quantize(spare + line * tile->pixels, joined * tile->pixels, &pool->result,
                       (uint8_t *)output + corner + line * width);
}

static void pool_tiles(void *data, size_t worker, size_t first, size_t end)
{
    const plane_pool *pool = data;
    const prt_window_axis *width = &pool->axes[PRT_WIDTH];
    const float padding = pool->params->kind == PRT_POOL_MAX ? -INFINITY : 0;
    float *band = prt_simd_scratch(pool->step, worker), *pooled = band + pool->band_floats;
    float *converted = pooled + pool->band_floats;
    const prt_out_matrix whole_band = prt_contiguous_matrix(band, pool->largest.lines, pool->pitch);
    prt_tile tile = prt_tile_at(pool->axes, &pool->largest, first);
    prt_range last = {SIZE_MAX, SIZE_MAX};

    for (; first < end; first++, prt_next_tile(pool->axes, &pool->largest, &tile)) {
        const prt_range across =
            prt_inside_input(width, prt_input_start(width, tile.x), prt_input_reach(width, tile.pixels), 1);
        const input_lines lines = find_lines(pool, &tile, across, converted);

        if (across.first != last.first || across.end != last.end)
            prt_repeat_item(&padding, pool->band_floats, sizeof padding, (char *)band);
        last = across;
        pool_columns(pool, &tile, &lines, prt_submatrix(whole_band, 0, 0, across.first, across.end - across.first));
        if (pool->params->kind == PRT_POOL_MAX && pool->converted_floats == 0 && width->stride == 1 &&
            tile.pixels >= PRT_MAX_LANES)
            slide_window(pool, band, output_tile(pool, &tile));
        else
            store_tile(pool, &tile, pool_lines(pool, &tile, band, pooled), converted);
        if (prt_output(&pool->step->call, 1))
            prt_find_maxima(pool->step, pool->axes, &tile);
    }
}

static prt_status run_plane_pool(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    plane_pool *pool = PRT_STATE(step, plane_pool);
    const size_t taps = window_lines(pool) + (size_t)pool->axes[PRT_WIDTH].kernel;
    size_t cycles = prt_tensor_count(call->inputs[0]) / PRT_ELEMENTWISE_PER_CYCLE +
                    prt_tensor_count(call->outputs[0]) * taps / prt_simd_processor(step)->lanes;

    pool->step = step;
    if (prt_output(call, 1))
        cycles += prt_tensor_count(call->outputs[0]) * prt_window_taps(&geometry->window);
    prt_simd_split(step, pool->planes * prt_tiles_in_plane(pool->axes, &pool->largest), 1, cycles, pool_tiles, pool);
    return PRT_OK;
}

/* Column-major indices count along the window's own axes, so none may have been joined. */
static bool can_find_indices(const plane_pool *pool, const prt_call *call)
{
    const prt_window *window = &PRT_GEOMETRY(call, prt_pool_geometry)->window;
    const bool keeps_axes = window->rank <= PRT_VOLUME_AXES &&
                            pool->axes[PRT_WIDTH].input == window->axes[window->rank - 1].input &&
                            (window->rank == 1 || pool->axes[PRT_HEIGHT].input == window->axes[window->rank - 2].input);

    return call->inputs[0]->type == PRT_FLOAT32 && (keeps_axes || !pool->params->column_major_indices);
}

bool prt_simd_claim_plane_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "pool_planes", .state_size = sizeof(plane_pool), .bind = bind_plane_pool, .run = run_plane_pool};
    const prt_call *call = &step->call;
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    const prt_pool_params *params = params_of(call);
    const bool is_lp = params->kind == PRT_POOL_LP;
    plane_pool pool;

    if (!PRT_BUILDS_PLANE_POOLS)
        return false;
    if (prt_tensor_count(call->inputs[0]) == 0 || prt_tensor_count(call->outputs[0]) == 0 || !describe(step, &pool))
        return false;
    if (is_lp && (params->power != floor(params->power) || params->power > PRT_MAX_POOL_POWER))
        return false;
    if (prt_output(call, 1) && !can_find_indices(&pool, call))
        return false;
    for (size_t index = 1; index < call->input_count; index++)
        if (call->inputs[index] && call->inputs[index]->constness == PRT_DATA)
            return false;

    const prt_plane_pool_work work = {.channels = geometry->channels,
                                      .line_pixels = (size_t)pool.axes[PRT_WIDTH].input,
                                      .has_planar_input = prt_tensor_is_contiguous(call->inputs[0])};

    if (!is_lp && !prt_output(call, 1) &&
        !prt_chooses_planes(step, !work.has_planar_input, prt_pool_prefers_planes(prt_simd_processor(step), &work)))
        return false;
    claim->kernel = &kernel;
    return true;
}
