/* 8-bit depthwise convolution for NEON, whose micro-kernel reads each tap in place through a table of offsets. All
 * tiles inside the image share one table. A tile that touches the padding gets its own, which leads there to a pixel of
 * zero points. */
#include "backends/simd/int8/int8.h"

#include <math.h>
#include <string.h>

enum { PIXELS = PRT_TAPS_PIXELS, CHANNELS = PRT_TAPS_CHANNELS };

/* Before the requantization arrays and the weights. */
typedef struct packed_header {
    _Alignas(PRT_ALIGNMENT) prt_tap_format format;
    size_t tap_count; /* with those that fill the last group */
} packed_header;

/* The workspace holds the columns, the pixel of zero points, and each worker's table. */
typedef struct taps_state {
    prt_window_2d window;
    uintptr_t *shared_table;
    size_t zeros_start, tables_start, table_bytes;
} taps_state;

/* ---- Packing ---- */

static prt_tap_format choose_format(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const bool has_dot_product = prt_simd_processor(step)->has_dot_product;

    for (size_t channel = 0; channel < geometry->groups; channel++)
        for (size_t tap = 0; tap < prt_window_taps(&geometry->window); tap++) {
            const int32_t weight = prt_weight_less_zero_point(&step->call, channel, tap);

            if (weight > INT8_MAX || weight < (has_dot_product ? INT8_MIN : -INT8_MAX))
                return PRT_TAP_HALFWORDS;
        }
    return has_dot_product ? PRT_TAP_QUADS : PRT_TAP_PAIRS;
}

static void put_weight(const packed_header *header, void *weights, size_t channel, size_t tap, int32_t weight)
{
    const size_t lane = channel % CHANNELS, first = (channel - lane) * header->tap_count;

    if (header->format == PRT_TAP_HALFWORDS) {
        ((int16_t *)weights)[first + tap * CHANNELS + lane] = (int16_t)weight;
    } else if (header->format == PRT_TAP_PAIRS || tap == 0) {
        ((int8_t *)weights)[first + tap * CHANNELS + lane] = (int8_t)weight;
    } else {
        const size_t field = (tap - 1) % PRT_TAP_QUADS;

        ((int8_t *)weights)[first + (tap - field) * CHANNELS + lane * PRT_TAP_QUADS + field] = (int8_t)weight;
    }
}

static prt_status pack_taps(prt_step *step, void **packed)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t channels = prt_round_up(geometry->groups, CHANNELS), taps = prt_window_taps(&geometry->window);
    const prt_tap_format format = choose_format(step);
    const size_t tap_count = 1 + prt_round_up(PRT_MAX(taps - 1, 1), format);
    const size_t weight_bytes = format == PRT_TAP_HALFWORDS ? sizeof(int16_t) : 1;
    const size_t bytes = sizeof(packed_header) + channels * (PRT_REQUANTIZATION_BYTES + tap_count * weight_bytes);
    packed_header *header = *packed = prt_allocate_buffer(step->allocator, bytes);

    if (!header)
        return prt_out_of_memory(step->call.error);
    memset(header, 0, bytes);
    *header = (packed_header){format, tap_count};

    const prt_requantization requantization = prt_requantization_at(header + 1, channels, 0);

    for (size_t channel = 0; channel < geometry->groups; channel++) {
        prt_set_requantization(step, &requantization, channel, channel);
        for (size_t tap = 0; tap < taps; tap++) {
            const int32_t weight = prt_weight_less_zero_point(&step->call, channel, tap);

            put_weight(header, requantization.addends + channels, channel, tap, weight);
            requantization.weight_sums[channel] += weight;
        }
    }
    return PRT_OK;
}

/* ---- Running ---- */

/* The offsets of a tile from the first tap of its first pixel. They may wrap, where no tile is inside the image.
 * Those of the taps that fill the last group stay 0. */
static void list_offsets(const prt_window_2d *window, size_t channels, uintptr_t *table)
{
    const prt_window_axis *height = &window->height, *width = &window->width;
    const uintptr_t line_step = (uintptr_t)height->dilation * (uintptr_t)width->input;

    for (uintptr_t row = 0; row < (uintptr_t)height->kernel; row++)
        for (uintptr_t column = 0; column < (uintptr_t)width->kernel; column++) {
            const uintptr_t first = row * line_step + column * (uintptr_t)width->dilation;

            for (size_t pixel = 0; pixel < PIXELS; pixel++)
                *table++ = (first + pixel * (uintptr_t)width->stride) * channels;
        }
}

static prt_status bind_taps(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t entries = ((const packed_header *)step->packed)->tap_count * PIXELS;
    taps_state *state = PRT_STATE(step, taps_state);

    prt_window_as_2d(&geometry->window, &state->window);

    /* An image of one column has the same bytes as one of one line, which fills the tiles. */
    if (state->window.width.input == 1 && state->window.width.output == 1 && state->window.width.kernel == 1)
        state->window = (prt_window_2d){.height = state->window.width, .width = state->window.height};
    state->zeros_start = prt_divide_up(geometry->groups, CHANNELS) * sizeof(prt_taps_columns);
    state->tables_start = prt_round_up(state->zeros_start + geometry->groups, PRT_ALIGNMENT);
    state->table_bytes = prt_round_up(entries * sizeof(uintptr_t), PRT_ALIGNMENT);
    step->workspace_bytes = state->tables_start + prt_worker_count(&step->call) * state->table_bytes;
    state->shared_table = prt_bind_memory(&step->call, entries, sizeof *state->shared_table);
    if (!state->shared_table)
        return prt_out_of_memory(step->call.error);
    list_offsets(&state->window, geometry->groups, state->shared_table);
    return PRT_OK;
}

typedef struct taps_args {
    const taps_state *state;
    const prt_int8_gemm_kernels *kernels;
    uint8_t *workspace;
    prt_int8_taps_args tiles; /* at the first pixel of the input and of the output, with the shared table */
} taps_args;

/* Returns whether the scales are plain. */
static bool fill_columns(const prt_int8_output *output, size_t channels, prt_taps_columns *restrict columns)
{
    const prt_requantization *from = &output->requantization;
    int are_plain = true;

    for (size_t first = 0; first < channels; first += CHANNELS, columns++) {
        for (size_t lane = 0; lane < CHANNELS; lane++) {
            columns->starts[lane] = (uint32_t)from->biases[first + lane] -
                                    (uint32_t)from->weight_sums[first + lane] * (uint32_t)output->a_zero_point;
            columns->multipliers[lane] = from->multipliers[first + lane] * output->a_scale;
            columns->addends[lane] = from->addends[first + lane];
            are_plain &= (columns->addends[lane] == 0) & (fabsf(columns->multipliers[lane]) < INFINITY);
        }
    }
    return are_plain;
}

/* The offsets of the tile at `top` and `left`, with `to_zeros` for what is outside the input. */
static void list_edge_offsets(const taps_args *args, int64_t top, int64_t left, uintptr_t to_zeros,
                              uintptr_t *restrict table)
{
    const prt_window_axis height = args->state->window.height, width = args->state->window.width;
    const uintptr_t *shared = args->tiles.offsets, *const end = table + args->tiles.tap_count * PIXELS;

    for (int64_t row = 0; row < height.kernel; row++, top += height.dilation) {
        const uint64_t limit = top >= 0 && top < height.input ? (uint64_t)width.input : 0;

        for (int64_t column = 0, x = left; column < width.kernel; column++, x += width.dilation) {
#pragma GCC unroll 4
            for (int64_t pixel = 0; pixel < PIXELS; pixel++, shared++)
                *table++ = (uint64_t)(x + pixel * width.stride) < limit ? *shared : to_zeros;
        }
    }
    while (table != end)
        *table++ = to_zeros;
}

static void convolve_line(const taps_args *args, size_t line, uintptr_t *own_table)
{
    const prt_window_axis *height = &args->state->window.height, *width = &args->state->window.width;
    const size_t image = line / (size_t)height->output, pixels = (size_t)width->output;
    const int64_t top = (int64_t)(line % (size_t)height->output) * height->stride - height->pad_begin;
    const uintptr_t first_pixel = (image * (uintptr_t)height->input + (uintptr_t)top) * (uintptr_t)width->input;
    const int64_t span = (PIXELS - 1) * width->stride + prt_window_extent(width), step = PIXELS * width->stride;
    const bool has_all_rows = top >= 0 && top + prt_window_extent(height) <= height->input;
    prt_int8_taps_args call = args->tiles;

    for (size_t x = 0; x < pixels; x += call.tiles * PIXELS) {
        const int64_t left = (int64_t)x * width->stride - width->pad_begin;

        call.input = args->tiles.input + (first_pixel + (uintptr_t)left) * call.channels;
        call.output.data = (uint8_t *)args->tiles.output.data + (line * pixels + x) * call.output.stride;
        call.pixels = PRT_MIN(pixels - x, PIXELS);
        if (has_all_rows && left >= 0 && left + span <= width->input) {
            call.offsets = args->tiles.offsets;
            call.tiles = 1 + (size_t)((width->input - span - left) / step);
        } else {
            list_edge_offsets(args, top, left, (uintptr_t)args->workspace + args->state->zeros_start - call.input,
                              own_table);
            call.offsets = own_table;
            call.tiles = 1;
        }
        PRT_ASSERT(x + (call.tiles - 1) * PIXELS + call.pixels <= pixels);
        args->kernels->depthwise_taps(&call);
    }
}

static void convolve_lines(void *data, size_t worker, size_t first, size_t end)
{
    const taps_args *args = data;
    uint8_t *own_table = args->workspace + args->state->tables_start + worker * args->state->table_bytes;

    for (size_t line = first; line < end; line++)
        convolve_line(args, line, (uintptr_t *)own_table);
}

static prt_status run_taps(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const taps_state *state = PRT_STATE(step, taps_state);
    const packed_header *header = step->packed;
    const size_t channels = geometry->groups, padded_channels = prt_round_up(channels, CHANNELS);
    const prt_requantization requantization = prt_requantization_at(header + 1, padded_channels, 0);
    uint8_t *workspace = step->workspace->data;
    taps_args args = {.state = state,
                      .kernels = prt_int8_gemm_kernels_of(step),
                      .workspace = workspace,
                      .tiles = {.input = (uintptr_t)step->call.inputs[0]->data,
                                .offsets = state->shared_table,
                                .tap_count = header->tap_count,
                                .channels = channels,
                                .tile_step = PIXELS * (size_t)state->window.width.stride * channels,
                                .flip = prt_activation_flip(step),
                                .format = header->format,
                                .weights = requantization.addends + padded_channels,
                                .columns = (const prt_taps_columns *)workspace,
                                .output = prt_int8_output_of(step)}};

    args.tiles.output.requantization = requantization;
    args.tiles.output.stride = channels * prt_type_size(args.tiles.output.type);
    args.tiles.has_plain_scales = fill_columns(&args.tiles.output, channels, (prt_taps_columns *)workspace);
    memset(workspace + state->zeros_start, prt_zero_byte(&step->call), channels);
    prt_simd_split(step, geometry->batch * (size_t)state->window.height.output, 1,
                   prt_tensor_count(step->call.outputs[0]) / PRT_INT8_DEPTHWISE_PER_CYCLE, convolve_lines, &args);
    return PRT_OK;
}

const prt_kernel prt_int8_depthwise_taps = {
    .name = "int8_depthwise", .state_size = sizeof(taps_state), .pack = pack_taps, .bind = bind_taps, .run = run_taps};
