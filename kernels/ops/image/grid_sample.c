/* GridSample: interpolates the input at the points of a grid. */
#include "kernels/ops/image/grid_sample.h"

#include <math.h>
#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/image/resize_tables.h"

enum { MAX_TAPS = 4 };

/* The taps along one axis that padding has not made zero. */
typedef struct axis_taps {
    size_t count;
    size_t positions[MAX_TAPS];
    double weights[MAX_TAPS];
} axis_taps;

static prt_status parse_grid_sample(prt_parse *parse)
{
    /* Opset 20 renamed the modes. Files with either spelling exist on both sides of it. */
    static const char *const modes[] = {"nearest", "linear", "cubic", "bilinear", "bicubic", NULL};
    static const prt_resize_mode meanings[] = {PRT_RESIZE_NEAREST, PRT_RESIZE_LINEAR, PRT_RESIZE_CUBIC,
                                               PRT_RESIZE_LINEAR, PRT_RESIZE_CUBIC};
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    const int mode = prt_attribute_choice(parse, "mode", modes, PRT_RESIZE_LINEAR);
    prt_grid_sample_params *params = parse->params;

    params->mode = meanings[mode];
    params->padding = (prt_grid_padding)prt_attribute_choice(parse, "padding_mode", paddings, PRT_GRID_ZEROS);
    params->align_corners = prt_attribute_flag(parse, "align_corners", false);
    return PRT_OK;
}

static prt_status infer_grid_sample(prt_call *call)
{
    const prt_grid_sample_params *params = PRT_PARAMS(call, prt_grid_sample_params);
    const prt_shape *input = &call->inputs[0]->shape, *grid = &call->inputs[1]->shape;
    const size_t rank = input->rank;
    prt_shape shape = {2, {input->dims[0], input->dims[1]}}, wanted = *grid;

    if (params->mode != PRT_RESIZE_NEAREST)
        PRT_TRY(prt_expect_type(call, 0, "an interpolated input", PRT_NUMERIC_TYPES));
    PRT_TRY(prt_expect_type(call, 1, "grid", PRT_FLOAT_TYPES));
    PRT_TRY(prt_expect_rank(call, 0, "X", 3, PRT_MAX_RANK));
    PRT_TRY(prt_expect_rank(call, 1, "grid", rank, rank));
    wanted.dims[0] = input->dims[0];
    wanted.dims[rank - 1] = (int64_t)rank - 2;
    PRT_TRY(prt_expect_shape(call, call->inputs[1], "grid", &wanted));
    prt_shape_extend(&shape, grid, 1, rank - 1);
    *PRT_GEOMETRY(call, prt_grid_sample_geometry) =
        (prt_grid_sample_geometry){.batch = (size_t)input->dims[0],
                                   .channels = (size_t)input->dims[1],
                                   .spatial_rank = rank - 2,
                                   .input_points = prt_shape_product(input, 2, rank),
                                   .output_points = prt_shape_product(&shape, 2, rank)};
    if (prt_shape_count(input) == 0 && prt_shape_count(&shape) > 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, with nothing to sample",
                        prt_shape_text(input).text);
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static double grid_coordinate(const prt_grid_sample_params *params, const prt_tensor *grid, size_t index, double length)
{
    const double value = prt_get_double(grid, index);

    if (grid->type == PRT_FLOAT64)
        return params->align_corners ? (value + 1) / 2 * (length - 1) : ((value + 1) * length - 1) / 2;
    return prt_grid_coordinate(params, (float)value, (int64_t)length);
}

/* Outside [0, length) for a tap that is zero. */
static double pad_position(const prt_grid_sample_params *params, double position, double length)
{
    if (params->padding == PRT_GRID_ZEROS)
        return position;
    if (params->padding == PRT_GRID_BORDER || length == 1)
        return fmin(fmax(position, 0), length - 1);

    const double edge = params->align_corners ? 0 : 0.5, period = 2 * (length - 1 + 2 * edge);
    const double phase = fmod(fabs(position + edge), period);
    return fmin(phase, period - phase) - edge;
}

static axis_taps find_taps(const prt_grid_sample_params *params, double coordinate, double length)
{
    static const uint8_t tap_counts[] = {
        [PRT_RESIZE_NEAREST] = 1, [PRT_RESIZE_LINEAR] = 2, [PRT_RESIZE_CUBIC] = MAX_TAPS};
    const size_t count = tap_counts[params->mode];
    axis_taps taps = {0};

    if (isnan(coordinate) || (isinf(coordinate) && params->padding == PRT_GRID_REFLECTION))
        return taps;
    coordinate = fmin(fmax(coordinate, -0x1p48), 0x1p48);

    const double first = count == 1 ? nearbyint(coordinate) : floor(coordinate) + 1 - (double)count / 2;
    for (size_t tap = 0; tap < count; tap++) {
        const double distance = first + (double)tap - coordinate;
        const double position = pad_position(params, first + (double)tap, length);

        if (position < 0 || position >= length)
            continue;
        taps.positions[taps.count] = (size_t)position;
        taps.weights[taps.count++] = count == MAX_TAPS ? prt_cubic_weight(distance, -0.75) : 1 - fabs(distance);
    }
    return taps;
}

/* Interpolates along the axes from `axis` on. `outer` is the row-major index over the axes before it. */
static double interpolate(const prt_tensor *input, const axis_taps *taps, size_t axis, size_t outer)
{
    double sum = 0;

    if (axis == input->shape.rank)
        return prt_get_double(input, outer);
    for (size_t tap = 0; tap < taps[axis].count; tap++)
        sum += taps[axis].weights[tap] *
               interpolate(input, taps, axis + 1, outer * (size_t)input->shape.dims[axis] + taps[axis].positions[tap]);
    return sum;
}

static void copy_nearest(const prt_tensor *input, const axis_taps *taps, size_t plane, char *target)
{
    const size_t size = prt_type_size(input->type);
    size_t element = plane;

    memset(target, 0, size);
    for (size_t axis = 2; axis < input->shape.rank; axis++) {
        if (taps[axis].count == 0)
            return;
        element = element * (size_t)input->shape.dims[axis] + taps[axis].positions[0];
    }
    memcpy(target, (const char *)input->data + element * size, size);
}

static void sample_point(void *data, size_t worker, size_t point)
{
    const prt_call *call = data;
    const prt_grid_sample_params *params = PRT_PARAMS(call, prt_grid_sample_params);
    const prt_grid_sample_geometry *geometry = PRT_GEOMETRY(call, prt_grid_sample_geometry);
    const prt_tensor *input = call->inputs[0];
    const size_t first_plane = point / geometry->output_points * geometry->channels;
    prt_tensor *output = call->outputs[0];
    axis_taps taps[PRT_MAX_RANK] = {{0}};

    (void)worker;
    for (size_t axis = 2; axis < input->shape.rank; axis++) {
        const double length = (double)input->shape.dims[axis];
        const size_t entry = point * geometry->spatial_rank + input->shape.rank - 1 - axis;

        taps[axis] = find_taps(params, grid_coordinate(params, call->inputs[1], entry, length), length);
    }
    for (size_t plane = first_plane; plane < first_plane + geometry->channels; plane++) {
        const size_t element = plane * geometry->output_points + point % geometry->output_points;

        if (params->mode == PRT_RESIZE_NEAREST)
            copy_nearest(input, taps, plane, (char *)output->data + element * prt_type_size(output->type));
        else
            prt_set_double(output, element, interpolate(input, taps, 2, plane));
    }
}

static prt_status run_grid_sample(prt_call *call)
{
    const prt_grid_sample_geometry *geometry = PRT_GEOMETRY(call, prt_grid_sample_geometry);

    prt_parallel_for(call, geometry->batch * geometry->output_points, sample_point, call);
    return PRT_OK;
}

PRT_OPERATOR(onnx, GridSample, .since = 16, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_GRID_SAMPLE, .min_inputs = 2,
             .max_inputs = 2, .params_size = sizeof(prt_grid_sample_params),
             .geometry_size = sizeof(prt_grid_sample_geometry), .parse = parse_grid_sample, .infer = infer_grid_sample,
             .run = run_grid_sample);
