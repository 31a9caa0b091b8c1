/* MaxPool's indices, which are searched for once the maxima are known. */
#include "backends/simd/planes/planes.h"

#include <math.h>

#include "kernels/ops/conv/pool.h"

typedef struct output_line {
    const float *maxima;
    int64_t *indices;
    size_t x, pixels;
} output_line;

/* As search_line, for windows that are long beside their number. */
static void search_windows(const prt_window_axis *width, const float *source, int64_t first, int64_t step,
                           const output_line *line)
{
    for (size_t x = 0; x < line->pixels; x++) {
        const prt_range taps = prt_taps_inside(width, line->x + x);
        const int64_t left = prt_input_start(width, line->x + x), dilation = width->dilation;
        const int64_t end = left + (int64_t)taps.end * dilation;
        const float maximum = line->maxima[x];
        int64_t position = left + (int64_t)taps.first * dilation;

        while (position < end && (isnan(maximum) ? !isnan(source[position]) : source[position] < maximum))
            position += dilation;
        if (position < end)
            line->indices[x] = first + position * step;
    }
}

/* Gives each output the index of the first tap in one input line that holds its maximum, if any does. The line's pixels
 * have the indices `first + step * x`. */
static void search_line(const prt_window_axis *width, const float *source, int64_t first, int64_t step,
                        const output_line *line)
{
    const int64_t stride = width->stride;
    const float *maxima = line->maxima;
    int64_t *indices = line->indices;

    for (int64_t tap = width->kernel; tap-- > 0;) {
        const int64_t left = prt_input_start(width, line->x) + tap * width->dilation;
        const prt_range inside = prt_inside_input(width, left, line->pixels, stride);

        /* A mask, since a branch on the data would often be mispredicted. A NaN is always its window's maximum. */
        for (int64_t x = (int64_t)inside.first; x < (int64_t)inside.end; x++) {
            const int64_t position = left + x * stride, misses = -(int64_t)isless(source[position], maxima[x]);
            const bool has_nan = isnan(maxima[x]), is_number = !isnan(source[position]);
            const int64_t hidden = -(int64_t)(has_nan & is_number);
            const int64_t index = first + position * step;

            indices[x] = index ^ ((index ^ indices[x]) & (misses | hidden));
        }
    }
}

void prt_find_maxima(const prt_step *step, const prt_window_axis *axes, const prt_tile *tile)
{
    const prt_window_axis *depth = &axes[PRT_DEPTH], *height = &axes[PRT_HEIGHT], *width = &axes[PRT_WIDTH];
    const bool is_reversed = PRT_PARAMS(&step->call, prt_pool_params)->column_major_indices;
    const int64_t plane = (int64_t)tile->plane * depth->input * height->input * width->input;
    const int64_t pixel_step = is_reversed ? depth->input * height->input : 1;
    const bool has_long_windows = (size_t)width->kernel > tile->pixels;
    const prt_range deep = prt_taps_inside(depth, tile->slice);

    for (size_t y = tile->y; y < tile->y + tile->lines; y++) {
        const size_t offset = prt_tile_offset(axes, tile) + (y - tile->y) * (size_t)width->output;
        const prt_range down = prt_taps_inside(height, y);
        const output_line line = {.maxima = (const float *)step->call.outputs[0]->data + offset,
                                  .indices = (int64_t *)step->call.outputs[1]->data + offset,
                                  .x = tile->x,
                                  .pixels = tile->pixels};

        for (size_t x = 0; x < tile->pixels; x++)
            line.indices[x] = -1;
        for (size_t slice_tap = deep.end; slice_tap-- > deep.first;)
            for (size_t line_tap = down.end; line_tap-- > down.first;) {
                const int64_t slice = prt_input_start(depth, tile->slice) + (int64_t)slice_tap * depth->dilation;
                const int64_t row = prt_input_start(height, y) + (int64_t)line_tap * height->dilation;
                const int64_t start = plane + (slice * height->input + row) * width->input;

                (has_long_windows ? search_windows : search_line)(
                    width, (const float *)step->call.inputs[0]->data + start,
                    is_reversed ? plane + row * depth->input + slice : start, pixel_step, &line);
            }
    }
}
