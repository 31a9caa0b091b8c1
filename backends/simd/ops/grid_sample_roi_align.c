/* GridSample and RoiAlign on channels-last images, where each output pixel blends a few whole input pixels. */
#include <math.h>
#include <string.h>

#include "backends/simd/simd.h"
#include "kernels/ops/detection/roi_align.h"
#include "kernels/ops/image/grid_sample.h"
#include "kernels/simd/interpolate.h"

enum { MAX_TAPS = 32 };

/* The input pixels and weights that have been collected for one output pixel. */
typedef struct tap_list {
    const prt_interpolate_kernels *kernels;
    size_t channels, width;
    const float *image;
    float *target;
    size_t taps;
    const float *pixels[MAX_TAPS];
    float weights[MAX_TAPS];
} tap_list;

static tap_list begin_taps(const prt_step *step, size_t first_pixel)
{
    const int64_t *dims = step->call.inputs[0]->shape.dims;

    return (tap_list){.kernels = prt_interpolate_kernels_for(prt_simd_isa(step)),
                      .channels = (size_t)dims[1],
                      .width = (size_t)dims[3],
                      .target = (float *)step->call.outputs[0]->data + first_pixel * (size_t)dims[1]};
}

static const float *image_at(const prt_step *step, size_t index)
{
    const prt_tensor *input = step->call.inputs[0];

    return (const float *)input->data + index * prt_shape_product(&input->shape, 1, 4);
}

/* When the list is full, the sum so far becomes its first entry. */
static inline void add_tap(tap_list *pixel, size_t row, size_t column, float weight)
{
    if (pixel->taps == MAX_TAPS) {
        pixel->kernels->blend(pixel->pixels, pixel->weights, pixel->taps, pixel->channels, pixel->target);
        pixel->pixels[0] = pixel->target;
        pixel->weights[0] = 1;
        pixel->taps = 1;
    }
    pixel->pixels[pixel->taps] = pixel->image + (row * pixel->width + column) * pixel->channels;
    pixel->weights[pixel->taps++] = weight;
}

static void finish_pixel(tap_list *pixel)
{
    if (pixel->taps > 0)
        pixel->kernels->blend(pixel->pixels, pixel->weights, pixel->taps, pixel->channels, pixel->target);
    else
        memset(pixel->target, 0, pixel->channels * sizeof *pixel->target);
    pixel->target += pixel->channels;
    pixel->taps = 0;
}

static const char *claim_images(const prt_step *step, const prt_kernel *kernel, prt_claim *claim)
{
    const prt_tensor *image = step->call.inputs[0];

    if (image->type != PRT_FLOAT32 || step->call.inputs[1]->type != PRT_FLOAT32 || image->shape.rank != 4)
        return "the simd kernel is for float32 images with two spatial axes";
    claim->kernel = kernel;
    claim->inputs[0].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return NULL;
}

/* ---- GridSample ---- */

/* The taps along one axis that padding has not made zero. */
typedef struct axis_taps {
    size_t count, positions[2];
    float weights[2];
} axis_taps;

static inline int64_t pad_position(const prt_grid_sample_params *params, int64_t position, int64_t length)
{
    if (params->padding == PRT_GRID_ZEROS || (position >= 0 && position < length))
        return position;
    if (params->padding == PRT_GRID_BORDER || length == 1)
        return position < 0 ? 0 : length - 1;

    /* Reflection. */
    const int64_t repeats_edge = !params->align_corners, period = 2 * (length - 1 + repeats_edge);
    const int64_t phase = (position % period + period) % period;
    return phase < length ? phase : period - phase - repeats_edge;
}

static inline axis_taps find_taps(const prt_grid_sample_params *params, float value, int64_t length)
{
    const float exact = prt_grid_coordinate(params, value, length);
    axis_taps taps = {0};

    if (isnan(exact) || (isinf(exact) && params->padding == PRT_GRID_REFLECTION))
        return taps;

    const bool is_nearest = params->mode == PRT_RESIZE_NEAREST;
    const float coordinate = PRT_MIN(PRT_MAX(is_nearest ? rintf(exact) : exact, -0x1p48F), 0x1p48F);
    /* Rounds down without a call of floorf. */
    const int64_t truncated = (int64_t)coordinate, low = truncated - ((float)truncated > coordinate);
    const float fraction = coordinate - (float)low;
    if (low >= 0 && low + 1 < length)
        return (axis_taps){2 - (size_t)is_nearest, {(size_t)low, (size_t)low + 1}, {1 - fraction, fraction}};
    for (int tap = 0; tap < 2 - is_nearest; tap++) {
        const int64_t position = pad_position(params, low + tap, length);

        taps.positions[taps.count] = (size_t)position;
        taps.weights[taps.count] = tap ? fraction : 1 - fraction;
        taps.count += position >= 0 && position < length;
    }
    return taps;
}

static void sample_points(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const size_t points = PRT_GEOMETRY(&step->call, prt_grid_sample_geometry)->output_points;
    const int64_t *dims = step->call.inputs[0]->shape.dims;
    const prt_grid_sample_params *params = PRT_PARAMS(&step->call, prt_grid_sample_params);
    const float *grid = step->call.inputs[1]->data;
    tap_list pixel = begin_taps(step, first);

    (void)worker;
    for (size_t point = first, image_end = first; point < end; point++) {
        const axis_taps x = find_taps(params, grid[2 * point], dims[3]);
        const axis_taps y = find_taps(params, grid[2 * point + 1], dims[2]);

        if (point == image_end) {
            pixel.image = image_at(step, point / points);
            image_end = (point / points + 1) * points;
        }
        for (size_t i = 0; i < y.count; i++)
            for (size_t j = 0; j < x.count; j++)
                add_tap(&pixel, y.positions[i], x.positions[j], y.weights[i] * x.weights[j]);
        finish_pixel(&pixel);
    }
}

static prt_status run_grid_sample(prt_step *step)
{
    const prt_grid_sample_geometry *geometry = PRT_GEOMETRY(&step->call, prt_grid_sample_geometry);
    const size_t points = geometry->batch * geometry->output_points;

    prt_simd_split(step, points, 1, prt_grid_sample_cycles(points, geometry->channels), sample_points, step);
    return PRT_OK;
}

const char *prt_simd_claim_grid_sample(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "grid_sample", .run = run_grid_sample};

    if (PRT_PARAMS(&step->call, prt_grid_sample_params)->mode == PRT_RESIZE_CUBIC)
        return "the simd kernel is linear or nearest";
    return claim_images(step, &kernel, claim);
}

PRT_CLAIM(GRID_SAMPLE, prt_simd_claim_grid_sample);

/* ---- RoiAlign ---- */

typedef struct measured_roi {
    int64_t image;
    prt_roi_side sides[2];
} measured_roi;

typedef struct roi_align_args {
    const prt_step *step;
    const measured_roi *rois;
} roi_align_args;

static void average_bin(const measured_roi *roi, int64_t row, int64_t column, tap_list *pixel)
{
    const prt_roi_side *down = &roi->sides[0], *across = &roi->sides[1];
    const double share = 1 / (double)PRT_MAX(down->samples * across->samples, 1);

    for (int64_t i = 0; i < down->samples; i++) {
        const prt_neighbours y = prt_find_neighbours(down, row, i);

        for (int64_t j = 0; j < across->samples; j++) {
            const prt_neighbours x = prt_find_neighbours(across, column, j);

            for (size_t corner = 0; corner < 4; corner++)
                add_tap(pixel, y.positions[corner / 2], x.positions[corner % 2],
                        (float)(share * y.weights[corner / 2] * x.weights[corner % 2]));
        }
    }
    finish_pixel(pixel);
}

static void align_rows(void *data, size_t worker, size_t first, size_t end)
{
    const roi_align_args *args = data;
    const int64_t *dims = args->step->call.outputs[0]->shape.dims;
    tap_list pixel = begin_taps(args->step, first * (size_t)dims[3]);

    (void)worker;
    for (int64_t row = (int64_t)first; row < (int64_t)end; row++) {
        const measured_roi *roi = &args->rois[row / dims[2]];

        pixel.image = image_at(args->step, (size_t)roi->image);
        for (int64_t column = 0; column < dims[3]; column++)
            average_bin(roi, row % dims[2], column, &pixel);
    }
}

static prt_status run_roi_align(prt_step *step)
{
    const prt_tensor *output = step->call.outputs[0];
    const size_t count = (size_t)output->shape.dims[0];
    measured_roi *rois = prt_scratch(&step->call, count, sizeof *rois);

    if (!rois)
        return prt_out_of_memory(step->call.error);
    for (size_t i = 0; i < count; i++)
        PRT_TRY(prt_measure_roi(&step->call, i, &rois[i].image, rois[i].sides));
    prt_simd_split(step, count * (size_t)output->shape.dims[2], 1, prt_tensor_count(output) * PRT_ROI_ALIGN_CYCLES,
                   align_rows, &(roi_align_args){step, rois});
    return PRT_OK;
}

const char *prt_simd_claim_roi_align(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "roi_align", .run = run_roi_align};

    if (PRT_PARAMS(&step->call, prt_roi_align_params)->takes_max)
        return "the simd kernel averages";
    return claim_images(step, &kernel, claim);
}

PRT_CLAIM(ROI_ALIGN, prt_simd_claim_roi_align);
