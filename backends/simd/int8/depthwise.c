/* 8-bit depthwise convolution. The input rows under a kernel are stacked so that each 32-bit word holds one channel of
 * vertically adjacent pixels, and one multiply-add instruction then covers a column of the kernel. */
#include "backends/simd/int8/int8.h"

#include <string.h>

enum { MAX_KR = 4 };

/* Words in the shortest chunk of a line. It keeps every offset within 32 bits. */
enum { MAX_LINE_WORDS = 1 << 24 };

/* Before the requantization arrays and the weights. A weight less its zero point may not fit a byte, and is then split
 * over passes. */
typedef struct packed_header {
    _Alignas(PRT_ALIGNMENT) size_t passes;
} packed_header;

typedef struct depthwise_state {
    prt_window_2d window;
    size_t planes;       /* of stacked rows */
    size_t chunk_pixels; /* of output at a time, so that the words stay in the cache */
    size_t plane_words;
    uint64_t worker_words;
    uint32_t *tap_offsets;
    size_t tap_count;
} depthwise_state;

bool prt_suits_int8_depthwise(const prt_conv_geometry *geometry)
{
    prt_window_2d window;

    return geometry->groups > 1 && geometry->groups == geometry->input_channels &&
           geometry->groups == geometry->output_channels && prt_window_as_2d(&geometry->window, &window) &&
           (uint64_t)(PRT_INT8_MIN_DEPTHWISE_PIXELS * window.width.stride + prt_window_extent(&window.width)) <
               MAX_LINE_WORDS / geometry->groups;
}

/* ---- Packing ---- */

int32_t prt_weight_less_zero_point(const prt_call *call, size_t channel, size_t tap)
{
    const prt_tensor *zero_points = prt_qgemm_input(call, PRT_QGEMM_B_ZERO_POINT);
    const size_t taps = prt_window_taps(&PRT_GEOMETRY(call, prt_conv_geometry)->window);
    const int64_t zero_point = zero_points ? prt_get_integer(zero_points, channel % prt_tensor_count(zero_points)) : 0;

    return (int32_t)(prt_get_integer(prt_qgemm_input(call, PRT_QGEMM_B), channel * taps + tap) - zero_point);
}

static size_t count_passes(const prt_call *call)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    int32_t passes = 1;

    for (size_t channel = 0; channel < geometry->groups; channel++) {
        for (size_t tap = 0; tap < prt_window_taps(&geometry->window); tap++) {
            const int32_t weight = prt_weight_less_zero_point(call, channel, tap);

            while (weight > passes * INT8_MAX || weight < passes * INT8_MIN)
                passes++;
        }
    }
    return (size_t)passes;
}

/* `words` are this channel's, a vector apart: [pass, plane, kernel column]. Returns the weights' sum. */
static int32_t pack_channel(const prt_step *step, const prt_window_2d *window, size_t channel, uint32_t *words)
{
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    const size_t height = (size_t)window->height.kernel, width = (size_t)window->width.kernel;
    const size_t bits = 32 / kernels->kr, pass_taps = prt_divide_up(height, kernels->kr) * width;
    int32_t sum = 0;

    for (size_t tap = 0; tap < height * width; tap++) {
        const size_t row = tap / width, column = tap % width;
        /* A word holds one column's weights for kr neighbouring rows, which make a plane. */
        const size_t plane = row / kernels->kr, shift = row % kernels->kr * bits;
        int32_t rest = prt_weight_less_zero_point(&step->call, channel, tap);

        sum += rest;

        /* Each pass takes as much of the weight as fits its field. Passes that are not needed keep their zeros. */
        for (size_t pass = 0; rest != 0; pass++) {
            const size_t word = pass * pass_taps + plane * width + column;
            const int32_t part = bits == 8 ? PRT_MIN(PRT_MAX(rest, INT8_MIN), INT8_MAX) : rest;
            const uint32_t field = (uint32_t)part & (UINT32_MAX >> (32 - bits));

            words[word * kernels->lanes] |= field << shift;
            rest -= part;
        }
    }
    return sum;
}

static prt_status pack_depthwise(prt_step *step, void **packed)
{
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t channels = prt_round_up(geometry->groups, kernels->lanes);
    const size_t passes = kernels->kr == MAX_KR ? count_passes(&step->call) : 1;
    prt_window_2d window;

    prt_window_as_2d(&geometry->window, &window);

    const size_t taps = passes * prt_divide_up((size_t)window.height.kernel, kernels->kr) * (size_t)window.width.kernel;
    const size_t bytes = sizeof(packed_header) + channels * (PRT_REQUANTIZATION_BYTES + taps * sizeof(uint32_t));
    packed_header *header = *packed = prt_allocate_buffer(step->allocator, bytes);

    if (!header)
        return prt_out_of_memory(step->call.error);
    memset(header, 0, bytes);
    header->passes = passes;

    const prt_requantization requantization = prt_requantization_at(header + 1, channels, 0);
    uint32_t *weights = (uint32_t *)(requantization.addends + channels);

    for (size_t channel = 0; channel < geometry->groups; channel++) {
        const size_t lane = channel % kernels->lanes;

        prt_set_requantization(step, &requantization, channel, channel);
        requantization.weight_sums[channel] =
            pack_channel(step, &window, channel, weights + (channel - lane) * taps + lane);
    }
    return PRT_OK;
}

/* ---- Running ---- */

static size_t input_pixels(const prt_window_axis *width, size_t output_pixels)
{
    return (output_pixels - 1) * (size_t)width->stride + (size_t)prt_window_extent(width);
}

/* Returns the words of a worker: its planes, and then a line of bytes that stand for zero. */
static uint64_t size_chunk(depthwise_state *state, size_t channels)
{
    state->plane_words =
        prt_round_up(input_pixels(&state->window.width, state->chunk_pixels) * channels, PRT_ALIGNMENT) +
        PRT_SPARE_WORDS;
    return (uint64_t)state->planes * state->plane_words + state->plane_words / sizeof(uint32_t);
}

static prt_status bind_depthwise(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t channels = geometry->groups;
    depthwise_state *state = PRT_STATE(step, depthwise_state);
    const prt_window_axis *width = &state->window.width;

    prt_window_as_2d(&geometry->window, &state->window);
    state->planes = prt_divide_up((size_t)state->window.height.kernel, prt_int8_gemm_kernels_of(step)->kr);

    const size_t pixel_bytes = state->planes * channels * sizeof(uint32_t) * (size_t)width->stride;
    const size_t fitting = prt_int8_depthwise_pixels(prt_simd_processor(step), pixel_bytes);
    const size_t even = prt_divide_up((size_t)width->output, PRT_MAX((size_t)width->output / fitting, 1));

    state->chunk_pixels = prt_round_up(even, PRT_DEPTHWISE_PIXELS);
    while (state->chunk_pixels > PRT_DEPTHWISE_PIXELS && size_chunk(state, channels) > PRT_INT8_DEPTHWISE_STACK_WORDS)
        state->chunk_pixels -= PRT_DEPTHWISE_PIXELS;
    state->worker_words = size_chunk(state, channels);
    if (state->worker_words > INT32_MAX / sizeof(uint32_t))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the rows under the kernel take more than 2 GiB");
    state->tap_count = ((const packed_header *)step->packed)->passes * state->planes * (size_t)width->kernel;
    state->tap_offsets = prt_bind_memory(&step->call, state->tap_count, sizeof *state->tap_offsets);
    if (!state->tap_offsets)
        return prt_out_of_memory(step->call.error);
    for (size_t tap = 0; tap < state->tap_count; tap++) {
        const size_t plane = tap / (size_t)width->kernel % state->planes, column = tap % (size_t)width->kernel;

        state->tap_offsets[tap] = (uint32_t)(plane * state->plane_words + column * (size_t)width->dilation * channels);
    }
    step->workspace_bytes = state->worker_words > PRT_INT8_DEPTHWISE_STACK_WORDS
                                ? prt_worker_count(&step->call) * state->worker_words * sizeof(uint32_t)
                                : 0;
    return PRT_OK;
}

typedef struct depthwise_args {
    const depthwise_state *state;
    const prt_int8_gemm_kernels *kernels;
    const uint8_t *input;
    uint32_t *workspace; /* or NULL */
    const uint8_t *zero_line;
    uint8_t flip, zero;
    prt_int8_depthwise_args row;
} depthwise_args;

/* Stacks `count` pixels from column `left` on, which are all inside the input or all outside. */
static void stack_run(const depthwise_args *args, size_t image, int64_t top, int64_t left, size_t count,
                      uint32_t *words)
{
    const prt_window_axis *height = &args->state->window.height, *width = &args->state->window.width;
    const size_t kr = args->kernels->kr, channels = args->row.channels;

    for (size_t plane = 0; count > 0 && plane < args->state->planes; plane++) {
        const uint8_t *rows[MAX_KR];

        for (size_t field = 0; field < kr; field++) {
            const int64_t tap = (int64_t)(plane * kr + field), y = top + tap * height->dilation;

            if (tap >= height->kernel && field == kr - 1)
                rows[field] = NULL;
            else if (y < 0 || y >= height->input || left < 0 || left >= width->input)
                rows[field] = args->zero_line;
            else
                rows[field] =
                    args->input + (size_t)(((int64_t)image * height->input + y) * width->input + left) * channels;
        }
        args->kernels->stack(rows, count * channels, args->flip, words + plane * args->state->plane_words);
    }
}

static void convolve_rows(const depthwise_args *args, size_t first, size_t end, uint32_t *words)
{
    const depthwise_state *state = args->state;
    const prt_window_axis *height = &state->window.height, *width = &state->window.width;
    prt_int8_depthwise_args row = args->row;

    row.words = words;
    for (size_t line = first; line < end; line++) {
        const size_t image = line / (size_t)height->output;
        const int64_t top = (int64_t)(line % (size_t)height->output) * height->stride - height->pad_begin;

        for (size_t pixel = 0; pixel < (size_t)width->output; pixel += state->chunk_pixels) {
            row.pixels = PRT_MIN((size_t)width->output - pixel, state->chunk_pixels);
            row.output.data =
                (uint8_t *)args->row.output.data + (line * (size_t)width->output + pixel) * row.output.stride;

            const int64_t left = (int64_t)pixel * width->stride - width->pad_begin;
            const int64_t right = left + (int64_t)input_pixels(width, row.pixels);
            const int64_t inside_left = PRT_MIN(PRT_MAX(left, 0), right);
            const int64_t inside_right = PRT_MIN(PRT_MAX(left, width->input), right);
            const int64_t edges[] = {left, inside_left, inside_right, right};

            for (size_t run = 0; run + 1 < PRT_COUNT(edges); run++)
                stack_run(args, image, top, edges[run], (size_t)(edges[run + 1] - edges[run]),
                          words + (size_t)(edges[run] - left) * row.channels);
            args->kernels->depthwise(&row);
        }
    }
}

static void convolve_range(void *data, size_t worker, size_t first, size_t end)
{
    _Alignas(PRT_ALIGNMENT) uint32_t stack[PRT_INT8_DEPTHWISE_STACK_WORDS];
    depthwise_args args = *(const depthwise_args *)data;
    uint32_t *words = args.workspace ? args.workspace + worker * args.state->worker_words : stack;

    args.zero_line = memset(words + args.state->planes * args.state->plane_words, args.zero, args.state->plane_words);
    convolve_rows(&args, first, end, words);
}

static prt_status run_depthwise(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const depthwise_state *state = PRT_STATE(step, depthwise_state);
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);
    const size_t channels = prt_round_up(geometry->groups, kernels->lanes);
    const prt_requantization requantization =
        prt_requantization_at((const packed_header *)step->packed + 1, channels, 0);
    depthwise_args args = {.state = state,
                           .kernels = kernels,
                           .input = step->call.inputs[0]->data,
                           .workspace = step->workspace_bytes ? step->workspace->data : NULL,
                           .flip = prt_activation_flip(step),
                           .zero = prt_zero_byte(&step->call),
                           .row = {.tap_offsets = state->tap_offsets,
                                   .tap_count = state->tap_count,
                                   .pixel_step = (size_t)state->window.width.stride * geometry->groups,
                                   .weights = (const uint32_t *)(requantization.addends + channels),
                                   .channels = geometry->groups,
                                   .output = prt_int8_output_of(step)}};

    args.row.output.requantization = requantization;
    args.row.output.stride = geometry->groups * prt_type_size(args.row.output.type);
    prt_simd_split(step, geometry->batch * (size_t)state->window.height.output, 1,
                   prt_tensor_count(step->call.outputs[0]) / PRT_INT8_DEPTHWISE_PER_CYCLE, convolve_range, &args);
    return PRT_OK;
}

const prt_kernel prt_int8_depthwise = {.name = "int8_depthwise",
                                       .state_size = sizeof(depthwise_state),
                                       .pack = pack_depthwise,
                                       .bind = bind_depthwise,
                                       .run = run_depthwise};
