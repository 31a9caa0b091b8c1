#include "kernels/simd/sliding.h"
#include "kernels/simd/micro/activation.h"

#include <math.h>

/* ---- Any window, one pixel at a time ---- */

typedef enum combination { CONVOLVE, MAXIMUM, AVERAGE } combination;

enum { PIXEL_VECTORS = 4 };

/* The taps of one pixel's window that lie inside the input. */
typedef struct reach {
    ptrdiff_t skipped, count, offset;
    float divisor;
} reach;

INLINE void combine_channels(const prt_line_job *job, const reach *taps, size_t channel, float *output, size_t vectors,
                             combination how)
{
    const ptrdiff_t step = job->dilation * job->input_stride;
    vector results[PIXEL_VECTORS];

    UNROLL
    for (size_t part = 0; part < vectors; part++)
        results[part] = how == CONVOLVE && job->bias ? vector_load(job->bias + channel + part * LANES)
                                                     : vector_splat(how == MAXIMUM ? -INFINITY : 0);
    for (size_t line = 0; line < job->line_count; line++) {
        ptrdiff_t source = taps->offset + (ptrdiff_t)channel;
        size_t weight = channel / LANES * job->group_floats + (line * job->kernel + taps->skipped) * LANES;
        vector line_sums[PIXEL_VECTORS] = {0}; /* summing line by line keeps a large average accurate */

        for (ptrdiff_t tap = 0; tap < taps->count; tap++, source += step, weight += LANES) {
            UNROLL
            for (size_t part = 0; part < vectors; part++) {
                const vector value = vector_load(job->lines[line] + source + part * LANES);

                if (how == CONVOLVE)
                    results[part] =
                        vector_fma(value, vector_load(job->weights + weight + part * job->group_floats), results[part]);
                else if (how == MAXIMUM)
                    results[part] = vector_max(value, results[part]);
                else
                    line_sums[part] += value;
            }
        }
        if (how == AVERAGE) {
            UNROLL
            for (size_t part = 0; part < vectors; part++)
                results[part] += line_sums[part];
        }
    }
    if (how == CONVOLVE)
        activate(&job->activation, results, vectors);
    UNROLL
    for (size_t part = 0; part < vectors; part++) {
        if (how == AVERAGE)
            results[part] *= 1 / taps->divisor;
        if (vectors == 1)
            vector_store_part(output + channel, results[part], PRT_MIN(job->channels - channel, LANES));
        else
            vector_store(output + channel + part * LANES, results[part]);
    }
}

INLINE void combine_pixels(const prt_line_job *restrict job, combination how)
{
    for (ptrdiff_t x = 0; x < job->output_width; x++) {
        const ptrdiff_t start = x * job->stride - job->pad;
        float *output = job->output + x * job->output_stride;
        reach taps = {.skipped = prt_taps_before(start, 0, job->kernel, job->dilation)};
        size_t channel = 0;

        taps.count = prt_taps_before(start, job->input_width, job->kernel, job->dilation) - taps.skipped;
        taps.offset = taps.count > 0 ? (start + taps.skipped * job->dilation) * job->input_stride : 0;
        if (how == AVERAGE) {
            const ptrdiff_t counted = prt_taps_before(start, job->counted_end, job->kernel, job->dilation) -
                                      prt_taps_before(start, job->counted_begin, job->kernel, job->dilation);

            taps.divisor = PRT_MAX((float)job->counted_lines * (float)counted, 1.0F);
        }
        for (; channel + PIXEL_VECTORS * LANES <= job->channels; channel += PIXEL_VECTORS * LANES)
            combine_channels(job, &taps, channel, output, PIXEL_VECTORS, how);
        for (; channel < job->channels; channel += LANES)
            combine_channels(job, &taps, channel, output, 1, how);
    }
}

static void convolve_pixels(const prt_line_job *job)
{
    combine_pixels(job, CONVOLVE);
}

static void maximum(const prt_line_job *job)
{
    combine_pixels(job, MAXIMUM);
}

static void average(const prt_line_job *job)
{
    combine_pixels(job, AVERAGE);
}

/* ---- The usual convolutions, a run of pixels at a time, so that each input is loaded once for a line ---- */

enum { LONG_RUN = 7, SHORT_RUN = PRT_SHORT_RUN, WIDEST_KERNEL = 7 };

/* Input pixels [begin, end) of the run exist. Only the outer kernel / 2 on each side can be missing. */
INLINE void add_line(const float *input, ptrdiff_t input_stride, ptrdiff_t begin, ptrdiff_t end, const float *weights,
                     const vector_int *sources, vector *sums, int kernel, int stride, int pixels)
{
    const int span = (pixels - 1) * stride + kernel;
    vector taps[WIDEST_KERNEL];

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
                sums[(column - tap) / stride] = vector_fma(value, taps[tap], sums[(column - tap) / stride]);
    }
}

INLINE void convolve_run(const prt_line_job *restrict job, ptrdiff_t x, int kernel, int stride, int pixels, bool mixes)
{
    const ptrdiff_t start = x * stride - job->pad, end = job->input_width - start;
    const ptrdiff_t input_stride = job->input_stride, offset = PRT_MAX(start, 0) * input_stride;
    const size_t sets = mixes ? job->group_size : 1;
    const float *group = job->weights;

    for (size_t channel = 0; channel < job->channels; channel += LANES, group += job->group_floats) {
        const size_t count = PRT_MIN(job->channels - channel, LANES);
        const vector bias = job->bias ? vector_load(job->bias + channel) : vector_zero();
        float *output = job->output + x * job->output_stride + channel;
        vector sums[LONG_RUN];

        UNROLL
        for (int pixel = 0; pixel < pixels; pixel++)
            sums[pixel] = bias;
        for (size_t line = 0; line < job->line_count; line++)
            for (size_t set = 0; set < sets; set++) {
                const vector_int sources = vector_lane_numbers() ^ (int32_t)set;

                add_line(job->lines[line] + offset + channel, input_stride, -start, end,
                         group + (line * sets + set) * kernel * LANES, mixes ? &sources : NULL, sums, kernel, stride,
                         pixels);
            }
        activate(&job->activation, sums, pixels);
        vector_store_column(output, job->output_stride, sums, pixels, count);
    }
}

/* One tap of any window. `source` is the input pixel under the run's first. */
INLINE void add_tap(const prt_line_job *job, const float *line, ptrdiff_t source, vector weight, vector *sums,
                    int pixels)
{
    const ptrdiff_t last = source + (pixels - 1) * job->stride;

    if (source >= 0 && last < job->input_width) {
        UNROLL
        for (int pixel = 0; pixel < pixels; pixel++)
            sums[pixel] =
                vector_fma(vector_load(line + (source + pixel * job->stride) * job->input_stride), weight, sums[pixel]);
    } else if (last >= 0 && source < job->input_width) {
        UNROLL
        for (int pixel = 0; pixel < pixels; pixel++, source += job->stride)
            if ((size_t)source < (size_t)job->input_width)
                sums[pixel] = vector_fma(vector_load(line + source * job->input_stride), weight, sums[pixel]);
    }
}

/* Every run of the line for one vector of channels before the next, because a large window's weights fill the cache. */
static void convolve_any_runs(const prt_line_job *restrict job)
{
    for (size_t channel = 0; channel < job->channels; channel += LANES)
        for (ptrdiff_t next = 0; next < job->output_width; next += LONG_RUN) {
            const ptrdiff_t x = PRT_MIN(next, job->output_width - LONG_RUN);
            const float *weight = job->weights + channel / LANES * job->group_floats;
            vector sums[LONG_RUN];

            UNROLL
            for (int pixel = 0; pixel < LONG_RUN; pixel++)
                sums[pixel] = job->bias ? vector_load(job->bias + channel) : vector_zero();
            for (size_t line = 0; line < job->line_count; line++)
                for (ptrdiff_t tap = 0; tap < job->kernel; tap++, weight += LANES)
                    add_tap(job, job->lines[line] + channel, x * job->stride - job->pad + tap * job->dilation,
                            vector_load(weight), sums, LONG_RUN);
            activate(&job->activation, sums, LONG_RUN);
            vector_store_column(job->output + x * job->output_stride + channel, job->output_stride, sums, LONG_RUN,
                                PRT_MIN(job->channels - channel, LANES));
        }
}

typedef void run_kernel(const prt_line_job *job, ptrdiff_t x);

#define RUN_KERNELS(name, kernel, stride, mixes)                                         \
    static void name##_##kernel##s##stride##_long(const prt_line_job *job, ptrdiff_t x)  \
    {                                                                                    \
        convolve_run(job, x, kernel, stride, LONG_RUN, mixes);                           \
    }                                                                                    \
    static void name##_##kernel##s##stride##_short(const prt_line_job *job, ptrdiff_t x) \
    {                                                                                    \
        convolve_run(job, x, kernel, stride, SHORT_RUN, mixes);                          \
    }
#define DEPTHWISE_KERNELS(kernel, stride) RUN_KERNELS(depthwise, kernel, stride, false)
#define DEPTHWISE_ENTRY(kernel, stride) \
    [(kernel) / 2][(stride)-1] = {depthwise_##kernel##s##stride##_long, depthwise_##kernel##s##stride##_short},
#define EACH_DEPTHWISE(f) f(3, 1) f(3, 2) f(5, 1) f(5, 2) f(7, 1)

EACH_DEPTHWISE(DEPTHWISE_KERNELS)
RUN_KERNELS(grouped, 3, 1, true)
RUN_KERNELS(grouped, 3, 2, true)

/* `kernels` are the long and the short one. The last run is moved back to end with the line, and so computes some
 * pixels again. */
static void cover_with_runs(const prt_line_job *job, run_kernel *const *kernels)
{
    for (ptrdiff_t x = 0; x < job->output_width;) {
        const ptrdiff_t left = job->output_width - x;
        const bool is_short = left <= SHORT_RUN || left == 2 * SHORT_RUN || job->output_width < LONG_RUN;
        const ptrdiff_t pixels = is_short ? SHORT_RUN : LONG_RUN;

        kernels[is_short](job, PRT_MIN(x, job->output_width - pixels));
        x += pixels;
    }
}

static void convolve_runs(const prt_line_job *job)
{
    static run_kernel *const kernels[WIDEST_KERNEL / 2 + 1][2][2] = {EACH_DEPTHWISE(DEPTHWISE_ENTRY)};

    if (job->kernel <= WIDEST_KERNEL && prt_line_has_runs(job) && kernels[job->kernel / 2][job->stride - 1][0])
        cover_with_runs(job, kernels[job->kernel / 2][job->stride - 1]);
    else if (job->output_width >= LONG_RUN)
        convolve_any_runs(job);
    else
        convolve_pixels(job);
}

static void convolve_groups(const prt_line_job *job)
{
    static run_kernel *const kernels[2][2] = {{grouped_3s1_long, grouped_3s1_short},
                                              {grouped_3s2_long, grouped_3s2_short}};

    cover_with_runs(job, kernels[job->stride - 1]);
}

/* A dilated convolution is several ordinary ones, each over every `dilation`-th pixel. */
static void convolve(const prt_line_job *job)
{
    const ptrdiff_t dilation = job->dilation;

    if (dilation == 1 || job->stride != 1 || job->pad % dilation != 0 || job->line_count > WIDEST_KERNEL ||
        job->output_width < SHORT_RUN * dilation || job->input_width < dilation) {
        convolve_runs(job);
        return;
    }
    for (ptrdiff_t phase = 0; phase < dilation; phase++) {
        const float *lines[WIDEST_KERNEL];
        prt_line_job part = *job;

        for (size_t line = 0; line < job->line_count; line++)
            lines[line] = job->lines[line] + phase * job->input_stride;
        part.lines = lines;
        part.input_width = (job->input_width - phase + dilation - 1) / dilation;
        part.input_stride *= dilation;
        part.dilation = 1;
        part.pad /= dilation;
        part.output += phase * job->output_stride;
        part.output_width = (job->output_width - phase + dilation - 1) / dilation;
        part.output_stride *= dilation;
        convolve_runs(&part);
    }
}

const prt_sliding_kernels PRT_SIMD_TABLE(prt_sliding_kernels_for) = {convolve, maximum, average, convolve_groups};
