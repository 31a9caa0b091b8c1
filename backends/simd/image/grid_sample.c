/* GridSample, over images and volumes. */
#include "kernels/ops/image/grid_sample.h"

#include <math.h>

#include "backends/simd/image/pixel_blend.h"
#include "kernels/ops/image/resize_tables.h"

enum { MAX_TAPS = 4 };

static const uint8_t tap_counts[] = {[PRT_RESIZE_NEAREST] = 1, [PRT_RESIZE_LINEAR] = 2, [PRT_RESIZE_CUBIC] = MAX_TAPS};

/* The taps along one axis that padding has not made zero. */
typedef struct axis_taps {
    size_t count, positions[MAX_TAPS];
    float weights[MAX_TAPS];
} axis_taps;

static inline int64_t pad_position(const prt_grid_sample_params *params, int64_t position, int64_t length)
{
    if (params->padding == PRT_GRID_ZEROS || (position >= 0 && position < length))
        return position;
    if (params->padding == PRT_GRID_BORDER || length == 1)
        return position < 0 ? 0 : length - 1;

    /* Reflection, about 0 or -0.5 first. */
    const int64_t repeats_edge = !params->align_corners, period = 2 * (length - 1 + repeats_edge);
    const int64_t mirrored = position < 0 ? -position - repeats_edge : position;
    const int64_t phase = mirrored < period ? mirrored : mirrored % period;
    return phase < length ? phase : period - phase - repeats_edge;
}

static void find_taps(const prt_grid_sample_params *params, float value, int64_t length, axis_taps *taps)
{
    const float exact = prt_grid_coordinate(params, value, length);
    const int64_t count = tap_counts[params->mode];

    taps->count = 0;
    if (isnan(exact) || (isinf(exact) && params->padding == PRT_GRID_REFLECTION))
        return;

    const float coordinate = PRT_MIN(PRT_MAX(count == 1 ? rintf(exact) : exact, -0x1p48F), 0x1p48F);
    /* Rounds down without a call of floorf. */
    const int64_t truncated = (int64_t)coordinate, low = truncated - ((float)truncated > coordinate);
    const float fraction = coordinate - (float)low;

    for (int64_t tap = -(count - 1) / 2; tap <= count / 2; tap++) {
        const int64_t position = pad_position(params, low + tap, length);
        const float distance = (float)tap - fraction;

        taps->positions[taps->count] = (size_t)position;
        taps->weights[taps->count] = tap ? fraction : 1 - fraction;
        if (count == MAX_TAPS)
            taps->weights[taps->count] = (float)prt_cubic_weight(distance, -0.75);
        taps->count += position >= 0 && position < length;
    }
}

static void sample_point(const prt_grid_sample_params *params, const prt_shape *shape, const float *point,
                         prt_pixel_blend *blend)
{
    const int64_t width = shape->dims[shape->rank - 1], height = shape->dims[shape->rank - 2];
    axis_taps x, y, z;

    z.count = 1;
    z.positions[0] = 0;
    z.weights[0] = 1;
    find_taps(params, point[0], width, &x);
    find_taps(params, point[1], height, &y);
    if (shape->rank > 4)
        find_taps(params, point[2], shape->dims[2], &z);
    for (size_t i = 0; i < z.count; i++)
        for (size_t j = 0; j < y.count; j++) {
            const size_t line = (z.positions[i] * (size_t)height + y.positions[j]) * (size_t)width;

            for (size_t k = 0; k < x.count; k++)
                prt_add_tap(blend, line + x.positions[k], z.weights[i] * y.weights[j] * x.weights[k]);
        }
    prt_finish_pixel(blend);
}

/* The usual case: linear, with all four taps inside. Returns how many of the points in a row it served. */
static size_t sample_inside(prt_grid_sample_params params, const prt_shape *shape, const float *points, size_t count,
                            prt_pixel_blend *blend)
{
    const int64_t width = shape->dims[3], height = shape->dims[2];
    const float right = (float)(width - 1), bottom = (float)(height - 1);
    size_t done = 0;

    for (; done < count; done++) {
        const float x = prt_grid_coordinate(&params, points[2 * done], width);
        const float y = prt_grid_coordinate(&params, points[2 * done + 1], height);

        if (!(x >= 0 && x < right && y >= 0 && y < bottom))
            break;

        const int64_t column = (int64_t)x, row = (int64_t)y;
        const float across = x - (float)column, down = y - (float)row;
        const float weights[] = {(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across};
        const int64_t pixel = (int64_t)blend->pixel_stride;
        const float *corner = blend->image + (row * width + column) * pixel;

        if (pixel > 1) {
            const float *corners[] = {corner, corner + pixel, corner + width * pixel, corner + (width + 1) * pixel};

            blend->kernels->blend(corners, weights, 4, blend->channels, blend->target + done * blend->channels);
            continue;
        }
        for (size_t channel = 0; channel < blend->channels; channel++, corner += blend->channel_stride)
            blend->target[channel * blend->target_channel_stride + done] =
                weights[0] * corner[0] + weights[1] * corner[1] + weights[2] * corner[width] +
                weights[3] * corner[width + 1];
    }
    blend->target += done * blend->target_pixel_stride;
    return done;
}

static void sample_points(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_grid_sample_geometry *geometry = PRT_GEOMETRY(&step->call, prt_grid_sample_geometry);
    const prt_grid_sample_params *params = PRT_PARAMS(&step->call, prt_grid_sample_params);
    const prt_shape *shape = &step->call.inputs[0]->shape;
    const size_t points = geometry->output_points, rank = geometry->spatial_rank;
    prt_pixel_blend blend;

    (void)worker;
    prt_begin_pixel_blend(step, &blend);

    const bool is_usual =
        params->mode == PRT_RESIZE_LINEAR && rank == 2 && blend.pixel_stride == blend.target_pixel_stride;

    for (size_t image = first / points; image * points < end; image++) {
        const prt_range own = prt_range_in_group(first, end, image, points);
        const float *grid = (const float *)step->call.inputs[1]->data + image * points * rank;

        prt_seek_pixel(step, &blend, image, image, own.first);
        for (size_t point = own.first; point < own.end; point++) {
            if (is_usual)
                point += sample_inside(*params, shape, grid + point * rank, own.end - point, &blend);
            if (point < own.end)
                sample_point(params, shape, grid + point * rank, &blend);
        }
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
    const size_t rank = PRT_GEOMETRY(&step->call, prt_grid_sample_geometry)->spatial_rank;
    const size_t taps = tap_counts[PRT_PARAMS(&step->call, prt_grid_sample_params)->mode];

    if (rank != 2 && rank != 3)
        return "the simd kernel is for two or three spatial axes";
    claim->kernel = &kernel;
    return prt_claim_pixel_blend(step, taps * taps * (rank == 3 ? taps : 1), claim);
}

PRT_CLAIM(GRID_SAMPLE, prt_simd_claim_grid_sample);
