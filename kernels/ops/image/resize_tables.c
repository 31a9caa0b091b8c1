/* Builds Resize's table for one axis: where each output position falls in the input, and its taps and weights. */
#include "kernels/ops/image/resize_tables.h"

#include <math.h>

/* One division of two exactly computed numbers, so a coordinate that lies on a rounding boundary comes out on it. */
static double exact_coordinate(const prt_resize_params *params, const prt_axis_scale *axis_scale, double position)
{
    const double last = (double)axis_scale->input_length - 1, outputs = (double)axis_scale->output_length;
    const double up = axis_scale->numerator, down = axis_scale->denominator;

    switch (params->coordinates) {
    case PRT_COORDINATES_ASYMMETRIC:
        return position * down / up;
    case PRT_COORDINATES_TF_HALF_PIXEL_FOR_NN:
        return (position + 0.5) * down / up;
    case PRT_COORDINATES_HALF_PIXEL_SYMMETRIC:
        return ((2 * position + 1 - outputs) * down + last * up) / (2 * up);
    case PRT_COORDINATES_ALIGN_CORNERS:
        return position == 0 ? 0 : position * last / (outputs - 1);
    case PRT_COORDINATES_TF_CROP_AND_RESIZE:
        if (outputs == 1)
            return last * (axis_scale->crop_start + axis_scale->crop_end) / 2;
        return last * (axis_scale->crop_start * (outputs - 1 - position) + axis_scale->crop_end * position) /
               (outputs - 1);
    default:
        return ((2 * position + 1) * down - up) / (2 * up);
    }
}

/* A scale that is no ratio of the lengths has been rounded already, and its exporter went on in float32. */
static double float_coordinate(const prt_resize_params *params, const prt_axis_scale *axis_scale, float position)
{
    const float scale = (float)axis_scale->numerator;

    switch (params->coordinates) {
    case PRT_COORDINATES_HALF_PIXEL:
    case PRT_COORDINATES_PYTORCH_HALF_PIXEL:
        return (position + 0.5F) / scale - 0.5F;
    case PRT_COORDINATES_HALF_PIXEL_SYMMETRIC:
        return (position + 0.5F - (float)axis_scale->output_length / 2) / scale + (float)axis_scale->input_length / 2 -
               0.5F;
    case PRT_COORDINATES_ASYMMETRIC:
        return position / scale;
    case PRT_COORDINATES_TF_HALF_PIXEL_FOR_NN:
        return (position + 0.5F) / scale;
    default:
        return exact_coordinate(params, axis_scale, position);
    }
}

static double tensorflow_coordinate(const prt_resize_params *params, const prt_axis_scale *axis_scale, float position)
{
    const int64_t corner = params->coordinates == PRT_COORDINATES_ALIGN_CORNERS && axis_scale->output_length > 1;
    const float ratio = (float)(axis_scale->input_length - corner) / (float)(axis_scale->output_length - corner);

    switch (params->coordinates) {
    case PRT_COORDINATES_ASYMMETRIC:
    case PRT_COORDINATES_ALIGN_CORNERS:
        return position * ratio;
    case PRT_COORDINATES_TF_HALF_PIXEL_FOR_NN:
        return (position + 0.5F) * ratio;
    default:
        return (position + 0.5F) * ratio - 0.5F;
    }
}

static double source_coordinate(const prt_resize_params *params, const prt_axis_scale *axis_scale, int64_t position)
{
    if (params->coordinates == PRT_COORDINATES_PYTORCH_HALF_PIXEL && axis_scale->output_length == 1)
        return 0;
    if (params->as_tensorflow)
        return tensorflow_coordinate(params, axis_scale, (float)position);
    if (!axis_scale->is_ratio) {
        const double rounded = float_coordinate(params, axis_scale, (float)position);

        /* Where float32 lands on an element, the error in the scale must not bring in the one before it. */
        if (params->mode == PRT_RESIZE_NEAREST || rounded == floor(rounded))
            return rounded;
    }
    return exact_coordinate(params, axis_scale, (double)position);
}

static double round_coordinate(prt_nearest_mode mode, double coordinate)
{
    const double whole = floor(coordinate), fraction = coordinate - whole;

    switch (mode) {
    case PRT_NEAREST_ROUND_PREFER_FLOOR:
        return whole + (fraction > 0.5);
    case PRT_NEAREST_ROUND_PREFER_CEIL:
        return whole + (fraction >= 0.5);
    case PRT_NEAREST_CEIL:
        return whole + (fraction > 0);
    default:
        return whole;
    }
}

static int32_t clamp_to_input(const prt_axis_scale *axis_scale, double position)
{
    return (int32_t)fmin(fmax(position, 0), (double)axis_scale->input_length - 1);
}

double prt_cubic_weight(double distance, double coefficient)
{
    const double d = fabs(distance);

    if (d <= 1)
        return ((coefficient + 2) * d - (coefficient + 3)) * d * d + 1;
    return d < 2 ? coefficient * (d - 1) * (d - 2) * (d - 2) : 0;
}

/* Antialiasing widens the filter by as much as the axis shrinks. */
static double filter_scale(const prt_resize_params *params, const prt_axis_scale *axis_scale)
{
    return params->antialias ? fmin(axis_scale->numerator / axis_scale->denominator, 1) : 1;
}

static size_t count_taps(const prt_resize_params *params, const prt_axis_scale *axis_scale)
{
    if (params->mode == PRT_RESIZE_NEAREST)
        return 1;
    return 2 * (size_t)ceil((params->mode == PRT_RESIZE_CUBIC ? 2 : 1) / filter_scale(params, axis_scale));
}

/* Every position has as many taps as the widest window needs, so some are unused. A weight of 0 would still bring in a
 * NaN or infinity from beyond the window. An unused tap therefore reads the heaviest tap's element, and takes half of
 * its weight. */
static void fold_unused_taps(const prt_resize_params *params, const prt_axis_scale *axis_scale, double coordinate,
                             size_t taps, int32_t *indices, double *weights)
{
    const double first = floor(coordinate) + 1 - (double)taps / 2;
    const double radius = (params->mode == PRT_RESIZE_CUBIC ? 2 : 1) / filter_scale(params, axis_scale);
    size_t heaviest = 0;

    for (size_t tap = 1; tap < taps; tap++)
        if (weights[tap] > weights[heaviest])
            heaviest = tap;
    for (size_t tap = 0; tap < taps; tap++) {
        const double position = first + (double)tap;
        const bool is_in_window = position > coordinate - radius && position <= coordinate + radius;

        if (weights[tap] == 0 && (!is_in_window || indices[tap] != position)) {
            indices[tap] = indices[heaviest];
            weights[heaviest] /= 2;
            weights[tap] = weights[heaviest];
        }
    }
}

static void weigh_taps(const prt_resize_params *params, const prt_axis_scale *axis_scale, double coordinate,
                       size_t taps, int32_t *indices, double *weights)
{
    const double first = floor(coordinate) + 1 - (double)taps / 2, scale = filter_scale(params, axis_scale);
    double sum = 0;

    for (size_t tap = 0; tap < taps; tap++) {
        const double position = first + (double)tap, distance = (position - coordinate) * scale;

        indices[tap] = clamp_to_input(axis_scale, position);
        if (params->exclude_outside && indices[tap] != position)
            weights[tap] = 0;
        else if (params->mode == PRT_RESIZE_CUBIC)
            weights[tap] = prt_cubic_weight(distance, params->cubic_coefficient);
        else
            weights[tap] = fmax(1 - fabs(distance), 0);
        sum += weights[tap];
    }
    for (size_t tap = 0; tap < taps && sum != 0; tap++)
        weights[tap] /= sum;
    if (params->antialias)
        fold_unused_taps(params, axis_scale, coordinate, taps, indices, weights);
}

/* Before the first element, PyTorch and ONNX Runtime interpolate at it, and so give the second a weight of 0. That
 * shows only where the second is not finite. */
static double filter_centre(const prt_resize_params *params, double coordinate)
{
    const bool is_simple_linear = params->mode == PRT_RESIZE_LINEAR && !params->antialias && !params->as_tensorflow;

    return is_simple_linear ? fmax(coordinate, 0) : coordinate;
}

static bool is_unchanged(const prt_resize_params *params, const prt_axis_scale *axis_scale)
{
    if (params->coordinates == PRT_COORDINATES_TF_CROP_AND_RESIZE &&
        (axis_scale->crop_start != 0 || axis_scale->crop_end != 1))
        return false;
    return axis_scale->numerator == axis_scale->denominator;
}

static prt_status mark_outside(prt_call *call, const prt_axis_scale *axis_scale, prt_resize_axis *axis)
{
    uint8_t *marks = prt_bind_memory(call, (size_t)axis_scale->output_length, 1);

    if (!marks)
        return prt_out_of_memory(call->error);
    for (int64_t position = 0; position < axis_scale->output_length; position++) {
        const double coordinate = source_coordinate(PRT_PARAMS(call, prt_resize_params), axis_scale, position);

        marks[position] = coordinate < 0 || coordinate > (double)axis_scale->input_length - 1;
        if (marks[position])
            axis->outside = marks;
    }
    return PRT_OK;
}

prt_status prt_tabulate_resize(prt_call *call, const prt_axis_scale *axis_scale, prt_resize_axis *axis)
{
    const prt_resize_params *params = PRT_PARAMS(call, prt_resize_params);
    const bool is_identity = is_unchanged(params, axis_scale), has_weights = params->mode != PRT_RESIZE_NEAREST;
    const size_t length = (size_t)axis_scale->output_length, taps = is_identity ? 1 : count_taps(params, axis_scale);
    int32_t *indices = prt_bind_memory(call, length, taps * sizeof *indices);
    float *weights = has_weights ? prt_bind_memory(call, length, taps * sizeof *weights) : NULL;
    double *precise = has_weights ? prt_bind_memory(call, length, taps * sizeof *precise) : NULL;

    PRT_ASSERT(axis_scale->input_length > 0 && axis_scale->input_length <= INT32_MAX);
    PRT_ASSERT(axis_scale->output_length > 0 && axis_scale->output_length <= INT32_MAX);
    if (!indices || (has_weights && (!weights || !precise)))
        return prt_out_of_memory(call->error);
    *axis = (prt_resize_axis){.is_identity = is_identity,
                              .taps = taps,
                              .indices = indices,
                              .weights = weights,
                              .precise_weights = precise,
                              .outside = NULL};
    for (size_t position = 0; position < length; position++) {
        const double coordinate =
            is_identity ? (double)position : source_coordinate(params, axis_scale, (int64_t)position);

        if (taps > 1) {
            weigh_taps(params, axis_scale, filter_centre(params, coordinate), taps, indices + position * taps,
                       precise + position * taps);
            continue;
        }
        indices[position] = clamp_to_input(axis_scale, round_coordinate(params->nearest, coordinate));
        if (has_weights)
            precise[position] = 1;
    }
    for (size_t entry = 0; has_weights && entry < length * taps; entry++)
        weights[entry] = (float)precise[entry];
    if (is_identity || params->coordinates != PRT_COORDINATES_TF_CROP_AND_RESIZE)
        return PRT_OK;
    return mark_outside(call, axis_scale, axis);
}
