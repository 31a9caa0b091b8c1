/* Depthwise convolutions and pools over one output line. f32_dwconv_3s2_7p is for a kernel 3 wide at stride 2, and
 * computes 7 pixels. Other windows go a pixel at a time, through one loop that the pools share. */
#include "kernels/simd/depthwise_pool.h"
#include "built_windows.h"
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

/* The largest of each vector down three lines. Repeating the input's edge changes no maximum. */
INLINE void take_column_maxima(const prt_line_args *args, const float *const *lines, ptrdiff_t column, vector *maxima)
{
    const ptrdiff_t offset = PRT_MIN(PRT_MAX(column, 0), args->input_width - 1) * args->input_stride;
    vector rows[3][PIXEL_VECTORS];

    UNROLL
    for (size_t line = 0; line < 3; line++)
        UNROLL
    for (size_t part = 0; part < PIXEL_VECTORS; part++)
        rows[line][part] = vector_load(lines[line] + offset + part * LANES);
    UNROLL
    for (size_t part = 0; part < PIXEL_VECTORS; part++)
        maxima[part] = vector_max(vector_max(rows[0][part], rows[1][part]), rows[2][part]);
}

/* The usual pool, whose neighbouring windows share a column. NEON's vectors are too narrow to repay loops over taps. */
static void f32_maxpool_3s2(const prt_line_args *restrict args)
{
    for (size_t channel = 0; channel < args->channels; channel += PIXEL_VECTORS * LANES) {
        const size_t first = PRT_MIN(channel, args->channels - PIXEL_VECTORS * LANES);
        const float *const lines[] = {args->lines[0] + first, args->lines[args->line_count / 2] + first,
                                      args->lines[args->line_count - 1] + first};
        vector shared[PIXEL_VECTORS], results[PIXEL_VECTORS];

        take_column_maxima(args, lines, -args->pad, shared);
        for (ptrdiff_t x = 0; x < args->output_width; x++) {
            take_column_maxima(args, lines, 2 * x - args->pad + 1, results);
            UNROLL
            for (size_t part = 0; part < PIXEL_VECTORS; part++)
                results[part] = vector_max(shared[part], results[part]);
            take_column_maxima(args, lines, 2 * x - args->pad + 2, shared);
            UNROLL
            for (size_t part = 0; part < PIXEL_VECTORS; part++)
                results[part] = vector_max(shared[part], results[part]);
            vector_store_row(args->output + x * args->output_stride + first, results, PIXEL_VECTORS);
        }
    }
}

/* Every window must meet the input, for repeating its edge to be right. */
static bool is_usual_pool(const prt_line_args *args)
{
    const ptrdiff_t last_start = 2 * (args->output_width - 1) - args->pad;

    if (args->kernel != 3 || args->stride != 2 || args->dilation != 1 || args->line_count > 3)
        return false;
    return args->line_count > 0 && args->input_width > 0 && args->pad < 3 && last_start < args->input_width;
}

static void f32_maxpool(const prt_line_args *args)
{
    if (HAS_NEON && is_usual_pool(args) && args->channels >= PIXEL_VECTORS * LANES)
        f32_maxpool_3s2(args);
    else
        combine_pixels(args, MAXIMUM);
}

static void f32_avgpool(const prt_line_args *args)
{
    combine_pixels(args, AVERAGE);
}

/* ---- The usual convolutions, a run of pixels at a time, so that each input is loaded once for a line ---- */

enum { LONG_RUN = 7, SHORT_RUN = PRT_SHORT_RUN, MAX_UNROLLED_KERNEL = 7 };

/* With enough registers, two output lines share each input line that they load. */
enum { PAIR = REGISTERS >= 32 ? 2 : 1 };

typedef struct run_shape {
    int kernel, stride, pixels;
    bool is_grouped;
} run_shape;

/* Where a run reads each input line. Its columns [begin, end) exist, and only the outer kernel / 2 on each side can be
 * padding. */
typedef struct run_columns {
    ptrdiff_t offset, stride, begin, end;
} run_columns;

/* Adds one input line to the runs of `rows` output lines. Each later one weighs it with the line of weights before. In
 * a grouped convolution, `sources` permutes the lanes of each input vector. */
INLINE void add_line(const float *input, run_columns columns, const float *weights, const vector_int *sources,
                     vector (*acc)[LONG_RUN], int rows, run_shape shape)
{
    const int kernel = shape.kernel, stride = shape.stride, span = (shape.pixels - 1) * stride + kernel;
    vector taps[2][MAX_UNROLLED_KERNEL];

    UNROLL
    for (int tap = 0; tap < rows * kernel; tap++)
        taps[tap / kernel][tap % kernel] = vector_load(weights + (tap % kernel - tap / kernel * kernel) * LANES);
    input += columns.offset;
    UNROLL
    for (int column = 0; column < span; column++) {
        if (column < kernel / 2 && column < columns.begin)
            continue;
        if (column >= span - kernel / 2 && column >= columns.end)
            break;

        vector value = vector_load(input);

        input += columns.stride;
        if (sources)
            value = vector_permute(value, *sources);
        IN_REGISTER(value);
        UNROLL
        for (int index = 0; index < rows * kernel; index++) {
            const int row = index / kernel, tap = index % kernel, pixel = (column - tap) / stride;

            if (column >= tap && (column - tap) % stride == 0 && pixel < shape.pixels)
                acc[row][pixel] = vector_fma(value, taps[row][tap], acc[row][pixel]);
        }
    }
}

INLINE void add_window(const prt_line_args *args, const float *const *lines, run_columns columns, const float *weights,
                       vector (*acc)[LONG_RUN], run_shape shape)
{
    const size_t sets = shape.is_grouped ? args->group_size : 1;

    for (size_t line = 0; line < args->line_count; line++)
        for (size_t set = 0; set < sets; set++, weights += shape.kernel * LANES) {
            const vector_int sources = vector_lane_numbers() ^ (int32_t)set;

            if (lines[line])
                add_line(lines[line], columns, weights, shape.is_grouped ? &sources : NULL, acc, 1, shape);
        }
}

/* For two output lines whose windows have all but one line in common. */
INLINE void add_two_windows(const prt_line_args *args, const float *const *lines, run_columns columns,
                            const float *weights, vector (*acc)[LONG_RUN], run_shape shape)
{
    const float *last = lines[2 * args->line_count - 1];

    if (lines[0])
        add_line(lines[0], columns, weights, NULL, acc, 1, shape);
    for (size_t line = 1; line < args->line_count; line++) {
        weights += shape.kernel * LANES;
        if (lines[line])
            add_line(lines[line], columns, weights, NULL, acc, 2, shape);
    }
    if (last)
        add_line(last, columns, weights, NULL, acc + 1, 1, shape);
}

/* The run that begins at pixel `x` of output lines [first, end), `rows` lines at a time. */
INLINE void convolve_run(const prt_band_args *restrict band, ptrdiff_t x, size_t first, size_t end, int rows,
                         run_shape shape)
{
    const prt_line_args *args = &band->first;
    const ptrdiff_t start = x * shape.stride - args->pad;
    const float *weights = args->weights;
    run_columns columns = {.offset = band->input_offset + PRT_MAX(start, 0) * args->input_stride,
                           .stride = args->input_stride,
                           .begin = -start,
                           .end = args->input_width - start};

    for (size_t channel = 0; channel < args->channels; channel += LANES) {
        const size_t count = PRT_MIN(args->channels - channel, LANES);
        const vector bias = args->bias ? vector_load(args->bias + channel) : vector_zero();
        const float *const *lines = args->lines + first * args->line_count;
        float *output = args->output + (ptrdiff_t)first * band->output_line_stride + x * args->output_stride + channel;

        for (size_t line = first; line < end; line += rows, lines += rows * args->line_count) {
            vector acc[2][LONG_RUN];

            UNROLL
            for (int index = 0; index < rows * shape.pixels; index++)
                acc[index / shape.pixels][index % shape.pixels] = bias;
            if (rows == 2)
                add_two_windows(args, lines, columns, weights, acc, shape);
            else
                add_window(args, lines, columns, weights, acc, shape);
            UNROLL
            for (int row = 0; row < rows; row++, output += band->output_line_stride) {
                activate(&args->activation, acc[row], shape.pixels);
                vector_store_column(output, args->output_stride, acc[row], shape.pixels, count);
            }
        }
        weights += args->group_floats;
        columns.offset += LANES;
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

static void f32_dwconv_line(const prt_line_args *args)
{
    if (args->output_width >= LONG_RUN)
        f32_dwconv_any_7p(args);
    else
        f32_dwconv_any_1p(args);
}

typedef void run_kernel(const prt_band_args *band, ptrdiff_t x, size_t first, size_t end);

typedef struct run_kernels {
    run_kernel *long_run, *short_run;
    run_kernel *long_pair; /* or NULL */
} run_kernels;

#define RUN_KERNEL(name, rows, ...)                                                    \
    static void name(const prt_band_args *band, ptrdiff_t x, size_t first, size_t end) \
    {                                                                                  \
        convolve_run(band, x, first, end, rows, (run_shape){__VA_ARGS__});             \
    }
#define RUN_KERNELS(name, kernel, stride, is_grouped, pair)         \
    RUN_KERNEL(name##_7p, 1, kernel, stride, LONG_RUN, is_grouped)  \
    RUN_KERNEL(name##_4p, 1, kernel, stride, SHORT_RUN, is_grouped) \
    static const run_kernels name = {.long_run = name##_7p, .short_run = name##_4p, .long_pair = (pair)};

RUN_KERNEL(f32_dwconv_3s1_2x7p, 2, 3, 1, LONG_RUN, false)
RUN_KERNEL(f32_dwconv_5s1_2x7p, 2, 5, 1, LONG_RUN, false)
RUN_KERNEL(f32_dwconv_7s1_2x7p, 2, 7, 1, LONG_RUN, false)
RUN_KERNELS(f32_dwconv_3s1, 3, 1, false, PAIR == 2 ? f32_dwconv_3s1_2x7p : NULL)
RUN_KERNELS(f32_dwconv_3s2, 3, 2, false, NULL)
RUN_KERNELS(f32_dwconv_5s1, 5, 1, false, PAIR == 2 ? f32_dwconv_5s1_2x7p : NULL)
RUN_KERNELS(f32_dwconv_5s2, 5, 2, false, NULL)
RUN_KERNELS(f32_dwconv_7s1, 7, 1, false, PAIR == 2 ? f32_dwconv_7s1_2x7p : NULL)
RUN_KERNELS(f32_gconv_3s1, 3, 1, true, NULL)
RUN_KERNELS(f32_gconv_3s2, 3, 2, true, NULL)

/* The last run is moved back to end with the line, and so computes some pixels again. */
static void cover_with_runs(const prt_band_args *band, const run_kernels *kernels)
{
    const ptrdiff_t width = band->first.output_width;
    const size_t paired = kernels->long_pair && band->slides_by_one ? band->height / 2 * 2 : 0;

    for (ptrdiff_t x = 0; x < width;) {
        if (width - x <= SHORT_RUN || width - x == 2 * SHORT_RUN || width < LONG_RUN) {
            kernels->short_run(band, PRT_MIN(x, width - SHORT_RUN), 0, band->height);
            x += SHORT_RUN;
            continue;
        }
        if (paired > 0)
            kernels->long_pair(band, PRT_MIN(x, width - LONG_RUN), 0, paired);
        if (paired < band->height)
            kernels->long_run(band, PRT_MIN(x, width - LONG_RUN), paired, band->height);
        x += LONG_RUN;
    }
}

static bool f32_gconv_band(const prt_band_args *band)
{
    if (band->first.kernel != 3 || !prt_line_has_runs(&band->first))
        return false;
    cover_with_runs(band, band->first.stride == 1 ? &f32_gconv_3s1 : &f32_gconv_3s2);
    return true;
}

/* A dilated convolution is several ordinary ones, each over every `dilation`-th pixel. */
static prt_band_args phase_of(const prt_band_args *band, ptrdiff_t phase)
{
    const prt_line_args *whole = &band->first;
    const ptrdiff_t dilation = whole->dilation;
    prt_band_args part = *band;

    part.input_offset += phase * whole->input_stride;
    part.first.input_width = (whole->input_width - phase + dilation - 1) / dilation;
    part.first.input_stride *= dilation;
    part.first.dilation = 1;
    part.first.pad /= dilation;
    part.first.output += phase * whole->output_stride;
    part.first.output_width = (whole->output_width - phase + dilation - 1) / dilation;
    part.first.output_stride *= dilation;
    return part;
}

#define IF_WIDE(kernels) (PRT_BUILDS_WIDE_DEPTHWISE ? (kernels) : NULL)

static bool f32_dwconv_band(const prt_band_args *band)
{
    static const run_kernels *const unrolled[MAX_UNROLLED_KERNEL + 1][2] = {
        [3] = {&f32_dwconv_3s1, &f32_dwconv_3s2},
        [5] = {IF_WIDE(&f32_dwconv_5s1), IF_WIDE(&f32_dwconv_5s2)},
        [7] = {IF_WIDE(&f32_dwconv_7s1)}};
    const prt_line_args *args = &band->first;

    if (args->kernel > MAX_UNROLLED_KERNEL || args->stride > 2 || !unrolled[args->kernel][args->stride - 1])
        return false;

    const run_kernels *kernels = unrolled[args->kernel][args->stride - 1];
    if (prt_line_has_runs(args)) {
        cover_with_runs(band, kernels);
        return true;
    }
    if (args->stride != 1 || args->pad % args->dilation != 0 || args->input_width < args->dilation)
        return false;
    for (ptrdiff_t phase = 0; phase < args->dilation; phase++) {
        const prt_band_args part = phase_of(band, phase);

        if (!prt_line_has_runs(&part.first))
            return false;
    }
    for (ptrdiff_t phase = 0; phase < args->dilation; phase++) {
        const prt_band_args part = phase_of(band, phase);

        cover_with_runs(&part, kernels);
    }
    return true;
}

const prt_depthwise_pool_kernels PRT_SIMD_TABLE(prt_depthwise_pool_kernels_for) = {
    .max_pool = PRT_BUILDS_PLANE_POOLS ? f32_maxpool : NULL,
    .average_pool = PRT_BUILDS_PLANE_POOLS ? f32_avgpool : NULL,
    .depthwise_line = f32_dwconv_line,
    .depthwise_band = f32_dwconv_band,
    .grouped_band = PRT_BUILDS_SMALL_GROUPS ? f32_gconv_band : NULL};
