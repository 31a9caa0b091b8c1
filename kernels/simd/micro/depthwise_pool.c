/* Depthwise convolutions and pools over one output line. f32_dwconv_3s2_7p is for a kernel 3 wide at stride 2, and
 * computes 7 pixels. Other windows go a pixel at a time, through one loop that the pools share. */
#include "kernels/simd/depthwise_pool.h"
#include "kernels/simd/micro/activation.h"

#include <math.h>

/* ---- Any window, one pixel at a time ---- */

typedef enum window_op { CONVOLVE, MAXIMUM, AVERAGE } window_op;

enum { PIXEL_VECTORS = 4 };

/* The taps of one pixel's window that are inside the input. */
typedef struct inside_taps {
    ptrdiff_t skipped, count, offset;
    float divisor;
} inside_taps;

INLINE vector neutral(window_op op)
{
    return vector_splat(op == MAXIMUM ? -INFINITY : 0);
}

INLINE void combine_channels(const prt_line_args *args, const inside_taps *taps, size_t channel, float *output,
                             size_t vectors, window_op op)
{
    const ptrdiff_t step = args->dilation * args->input_stride;
    vector results[PIXEL_VECTORS];

    UNROLL
    for (size_t part = 0; part < vectors; part++)
        results[part] = op == CONVOLVE && args->bias ? vector_load(args->bias + channel + part * LANES) : neutral(op);
    for (size_t line = 0; line < args->line_count; line++) {
        ptrdiff_t source = taps->offset + (ptrdiff_t)channel;
        size_t weight = channel / LANES * args->group_floats + (line * args->kernel + taps->skipped) * LANES;
        vector line_sums[PIXEL_VECTORS] = {0}; /* summing line by line keeps a large average accurate */

        for (ptrdiff_t tap = 0; tap < taps->count; tap++, source += step, weight += LANES) {
            UNROLL
            for (size_t part = 0; part < vectors; part++) {
                const vector value = vector_load(args->lines[line] + source + part * LANES);

                if (op == CONVOLVE)
                    results[part] = vector_fma(value, vector_load(args->weights + weight + part * args->group_floats),
                                               results[part]);
                else if (op == MAXIMUM)
                    results[part] = vector_max(value, results[part]);
                else
                    line_sums[part] += value;
            }
        }
        if (op == AVERAGE) {
            UNROLL
            for (size_t part = 0; part < vectors; part++)
                results[part] += line_sums[part];
        }
    }
    if (op == CONVOLVE)
        activate(&args->activation, results, vectors);
    UNROLL
    for (size_t part = 0; part < vectors; part++) {
        if (op == AVERAGE)
            results[part] *= 1 / taps->divisor;
        if (vectors == 1)
            vector_store_part(output + channel, results[part], PRT_MIN(args->channels - channel, LANES));
        else
            vector_store(output + channel + part * LANES, results[part]);
    }
}

INLINE void combine_pixels(const prt_line_args *restrict args, window_op op)
{
    for (ptrdiff_t x = 0; x < args->output_width; x++) {
        const ptrdiff_t start = x * args->stride - args->pad;
        float *output = args->output + x * args->output_stride;
        inside_taps taps = {.skipped = prt_taps_before(start, 0, args->kernel, args->dilation)};
        size_t channel = 0;

        taps.count = prt_taps_before(start, args->input_width, args->kernel, args->dilation) - taps.skipped;
        taps.offset = taps.count > 0 ? (start + taps.skipped * args->dilation) * args->input_stride : 0;
        if (op == AVERAGE) {
            const ptrdiff_t counted = prt_taps_before(start, args->counted_end, args->kernel, args->dilation) -
                                      prt_taps_before(start, args->counted_begin, args->kernel, args->dilation);

            taps.divisor = PRT_MAX((float)args->counted_lines * (float)counted, 1.0F);
        }
        for (; channel + PIXEL_VECTORS * LANES <= args->channels; channel += PIXEL_VECTORS * LANES)
            combine_channels(args, &taps, channel, output, PIXEL_VECTORS, op);
        for (; channel < args->channels; channel += LANES)
            combine_channels(args, &taps, channel, output, 1, op);
    }
}

static void f32_dwconv_any_1p(const prt_line_args *args)
{
    combine_pixels(args, CONVOLVE);
}

static void f32_maxpool(const prt_line_args *args)
{
    combine_pixels(args, MAXIMUM);
}

static void f32_avgpool(const prt_line_args *args)
{
    combine_pixels(args, AVERAGE);
}

/* ---- The usual convolutions, a run of pixels at a time, so that each input is loaded once for a line ---- */

enum { LONG_RUN = 7, SHORT_RUN = PRT_SHORT_RUN, MAX_UNROLLED_KERNEL = 7 };

/* Adds one input line to a run of pixels. Columns [begin, end) of it exist, and only the outer kernel / 2 on each side
 * can be padding. In a grouped convolution, `sources` permutes the lanes of each input vector. */
INLINE void add_line(const float *input, ptrdiff_t input_stride, ptrdiff_t begin, ptrdiff_t end, const float *weights,
                     const vector_int *sources, vector *acc, int kernel, int stride, int pixels)
{
    const int span = (pixels - 1) * stride + kernel;
    vector taps[MAX_UNROLLED_KERNEL];

    UNROLL
    for (int tap = 0; tap < kernel; tap++)
        taps[tap] = vector_load(weights + tap * LANES);
    UNROLL
    for (int column = 0; column < span; column++) {
        if (column < kernel / 2 && column < begin)
            continue;
        if (column >= span - kernel / 2 && column >= end)
            break;

        vector value = vector_load(input);

        input += input_stride;
        if (sources)
            value = vector_permute(value, *sources);
        IN_REGISTER(value);
        UNROLL
        for (int tap = 0; tap < kernel; tap++)
            if (column >= tap && (column - tap) % stride == 0 && (column - tap) / stride < pixels)
                acc[(column - tap) / stride] = vector_fma(value, taps[tap], acc[(column - tap) / stride]);
    }
}

INLINE void convolve_run(const prt_line_args *restrict args, ptrdiff_t x, int kernel, int stride, int pixels,
                         bool is_grouped)
{
    const ptrdiff_t start = x * stride - args->pad, end = args->input_width - start;
    const ptrdiff_t input_stride = args->input_stride, offset = PRT_MAX(start, 0) * input_stride;
    const size_t sets = is_grouped ? args->group_size : 1;
    const float *group = args->weights;

    for (size_t channel = 0; channel < args->channels; channel += LANES, group += args->group_floats) {
        const size_t count = PRT_MIN(args->channels - channel, LANES);
        const vector bias = args->bias ? vector_load(args->bias + channel) : vector_zero();
        float *output = args->output + x * args->output_stride + channel;
        vector acc[LONG_RUN];

        UNROLL
        for (int pixel = 0; pixel < pixels; pixel++)
            acc[pixel] = bias;
        for (size_t line = 0; line < args->line_count; line++)
            for (size_t set = 0; set < sets; set++) {
                const vector_int sources = vector_lane_numbers() ^ (int32_t)set;

                add_line(args->lines[line] + offset + channel, input_stride, -start, end,
                         group + (line * sets + set) * kernel * LANES, is_grouped ? &sources : NULL, acc, kernel,
                         stride, pixels);
            }
        activate(&args->activation, acc, pixels);
        vector_store_column(output, args->output_stride, acc, pixels, count);
    }
}

/* One tap of any window. `source` is the input pixel under the run's first. */
INLINE void add_tap(const prt_line_args *args, const float *line, ptrdiff_t source, vector weight, vector *acc,
                    int pixels)
{
    const ptrdiff_t last = source + (pixels - 1) * args->stride;

    if (source >= 0 && last < args->input_width) {
        UNROLL
        for (int pixel = 0; pixel < pixels; pixel++)
            acc[pixel] = vector_fma(vector_load(line + (source + pixel * args->stride) * args->input_stride), weight,
                                    acc[pixel]);
    } else if (last >= 0 && source < args->input_width) {
        UNROLL
        for (int pixel = 0; pixel < pixels; pixel++, source += args->stride)
            if ((size_t)source < (size_t)args->input_width)
                acc[pixel] = vector_fma(vector_load(line + source * args->input_stride), weight, acc[pixel]);
    }
}

/* Every run of the line for one vector of channels before the next, because a large window's weights fill the cache. */
static void f32_dwconv_any_7p(const prt_line_args *restrict args)
{
    for (size_t channel = 0; channel < args->channels; channel += LANES)
        for (ptrdiff_t next = 0; next < args->output_width; next += LONG_RUN) {
            const ptrdiff_t x = PRT_MIN(next, args->output_width - LONG_RUN);
            const float *weight = args->weights + channel / LANES * args->group_floats;
            vector acc[LONG_RUN];

            UNROLL
            for (int pixel = 0; pixel < LONG_RUN; pixel++)
                acc[pixel] = args->bias ? vector_load(args->bias + channel) : vector_zero();
            for (size_t line = 0; line < args->line_count; line++)
                for (ptrdiff_t tap = 0; tap < args->kernel; tap++, weight += LANES)
                    add_tap(args, args->lines[line] + channel, x * args->stride - args->pad + tap * args->dilation,
                            vector_load(weight), acc, LONG_RUN);
            activate(&args->activation, acc, LONG_RUN);
            vector_store_column(args->output + x * args->output_stride + channel, args->output_stride, acc, LONG_RUN,
                                PRT_MIN(args->channels - channel, LANES));
        }
}

typedef void run_kernel(const prt_line_args *args, ptrdiff_t x);

#define RUN_KERNELS(name, kernel, stride, is_grouped)                                   \
    static void name##_##kernel##s##stride##_7p(const prt_line_args *args, ptrdiff_t x) \
    {                                                                                   \
        convolve_run(args, x, kernel, stride, LONG_RUN, is_grouped);                    \
    }                                                                                   \
    static void name##_##kernel##s##stride##_4p(const prt_line_args *args, ptrdiff_t x) \
    {                                                                                   \
        convolve_run(args, x, kernel, stride, SHORT_RUN, is_grouped);                   \
    }
#define DEPTHWISE_KERNELS(kernel, stride) RUN_KERNELS(f32_dwconv, kernel, stride, false)
#define DEPTHWISE_ENTRY(kernel, stride) \
    [(kernel) / 2][(stride)-1] = {f32_dwconv_##kernel##s##stride##_7p, f32_dwconv_##kernel##s##stride##_4p},
#define EACH_DEPTHWISE(f) f(3, 1) f(3, 2) f(5, 1) f(5, 2) f(7, 1)

EACH_DEPTHWISE(DEPTHWISE_KERNELS)
RUN_KERNELS(f32_gconv, 3, 1, true)
RUN_KERNELS(f32_gconv, 3, 2, true)

/* `kernels` are the long and the short one. The last run is moved back to end with the line, and so computes some
 * pixels again. */
static void cover_with_runs(const prt_line_args *args, run_kernel *const *kernels)
{
    for (ptrdiff_t x = 0; x < args->output_width;) {
        const ptrdiff_t left = args->output_width - x;
        const bool is_short = left <= SHORT_RUN || left == 2 * SHORT_RUN || args->output_width < LONG_RUN;
        const ptrdiff_t pixels = is_short ? SHORT_RUN : LONG_RUN;

        kernels[is_short](args, PRT_MIN(x, args->output_width - pixels));
        x += pixels;
    }
}

static void convolve_runs(const prt_line_args *args)
{
    static run_kernel *const kernels[MAX_UNROLLED_KERNEL / 2 + 1][2][2] = {EACH_DEPTHWISE(DEPTHWISE_ENTRY)};

    if (args->kernel <= MAX_UNROLLED_KERNEL && prt_line_has_runs(args) &&
        kernels[args->kernel / 2][args->stride - 1][0])
        cover_with_runs(args, kernels[args->kernel / 2][args->stride - 1]);
    else if (args->output_width >= LONG_RUN)
        f32_dwconv_any_7p(args);
    else
        f32_dwconv_any_1p(args);
}

static void f32_gconv(const prt_line_args *args)
{
    static run_kernel *const kernels[2][2] = {{f32_gconv_3s1_7p, f32_gconv_3s1_4p},
                                              {f32_gconv_3s2_7p, f32_gconv_3s2_4p}};

    PRT_ASSERT(args->kernel == 3 && prt_line_has_runs(args));
    cover_with_runs(args, kernels[args->stride - 1]);
}

/* A dilated convolution is several ordinary ones, each over every `dilation`-th pixel. */
static void f32_dwconv(const prt_line_args *args)
{
    const ptrdiff_t dilation = args->dilation;

    if (dilation == 1 || args->stride != 1 || args->pad % dilation != 0 || args->line_count > MAX_UNROLLED_KERNEL ||
        args->output_width < SHORT_RUN * dilation || args->input_width < dilation) {
        convolve_runs(args);
        return;
    }
    for (ptrdiff_t phase = 0; phase < dilation; phase++) {
        const float *lines[MAX_UNROLLED_KERNEL];
        prt_line_args part = *args;

        for (size_t line = 0; line < args->line_count; line++)
            lines[line] = args->lines[line] + phase * args->input_stride;
        part.lines = lines;
        part.input_width = (args->input_width - phase + dilation - 1) / dilation;
        part.input_stride *= dilation;
        part.dilation = 1;
        part.pad /= dilation;
        part.output += phase * args->output_stride;
        part.output_width = (args->output_width - phase + dilation - 1) / dilation;
        part.output_stride *= dilation;
        convolve_runs(&part);
    }
}

const prt_depthwise_pool_kernels PRT_SIMD_TABLE(prt_depthwise_pool_kernels_for) = {
    .depthwise = f32_dwconv, .max_pool = f32_maxpool, .average_pool = f32_avgpool, .grouped = f32_gconv};
