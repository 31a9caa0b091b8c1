/* Resize and Upsample, and TensorFlow's ResizeNearestNeighbor and ResizeBilinear. */
#include "kernels/ops/image/resize.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/image/resize_tables.h"

const char *const prt_resize_mode_names[] = {"nearest", "linear", "cubic", NULL};
const char *const prt_coordinate_mode_names[] = {
    "half_pixel",    "pytorch_half_pixel",   "half_pixel_symmetric", "asymmetric",
    "align_corners", "tf_half_pixel_for_nn", "tf_crop_and_resize",   NULL};
const char *const prt_nearest_mode_names[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};

enum { ROI = 1, SCALES, SIZES };

/* ---- From scales or sizes to the geometry ---- */

static void set_ratio(prt_axis_scale *axis_scale, int64_t numerator, int64_t denominator)
{
    axis_scale->numerator = (double)numerator;
    axis_scale->denominator = (double)denominator;
    axis_scale->is_ratio = true;
}

static prt_status begin_axis_scales(prt_call *call, prt_axis_scale *axis_scales, prt_axis_list *axes)
{
    const prt_resize_params *params = PRT_PARAMS(call, prt_resize_params);
    const prt_shape *input = &call->inputs[0]->shape;

    for (size_t axis = 0; axis < input->rank; axis++)
        axis_scales[axis] = (prt_axis_scale){.input_length = input->dims[axis],
                                             .output_length = input->dims[axis],
                                             .numerator = 1,
                                             .denominator = 1,
                                             .is_ratio = true,
                                             .crop_start = 0,
                                             .crop_end = 1};
    return prt_list_axes(call, params->axes, input->rank, input->rank, axes);
}

static prt_status expect_per_axis(prt_call *call, const char *what, size_t count, size_t needed)
{
    if (count == needed)
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "%s has %zu entries, but %zu are needed", what, count, needed);
}

static prt_status scale_axis(prt_call *call, float scale, prt_axis_scale *axis_scale)
{
    const prt_resize_params *params = PRT_PARAMS(call, prt_resize_params);
    const float length = floorf((float)axis_scale->input_length * scale);

    if (!(scale > 0 && length < 0x1p62F))
        return prt_fail(call->error, PRT_INVALID_MODEL, "a scale cannot be %g", scale);

    /* A whole-number scale is exact even where the length has more digits than a float32. */
    const bool is_whole = scale == floorf(scale) && axis_scale->input_length > 0;
    axis_scale->output_length = is_whole ? axis_scale->input_length * (int64_t)scale : (int64_t)length;
    axis_scale->numerator = scale;
    axis_scale->is_ratio = false;

    /* Opset 10 gives no formula. Its example of shrinking by nearest follows the lengths, not the scale. */
    const bool follows_lengths = call->node->opset == 10 && params->mode == PRT_RESIZE_NEAREST && scale < 1;
    if (follows_lengths ||
        (length > 0 && (float)((double)axis_scale->output_length / (double)axis_scale->input_length) == scale))
        set_ratio(axis_scale, axis_scale->output_length, axis_scale->input_length);
    return PRT_OK;
}

static prt_status read_scales(prt_call *call, size_t input, const prt_axis_list *axes, prt_axis_scale *axis_scales)
{
    const prt_resize_params *params = PRT_PARAMS(call, prt_resize_params);
    const prt_tensor *scales = prt_input(call, input);

    PRT_TRY(prt_expect_type(call, input, "scales", PRT_FLOAT_TYPES));
    PRT_TRY(expect_per_axis(call, "scales", scales ? prt_tensor_count(scales) : params->scales.count, axes->count));
    for (size_t i = 0; i < axes->count; i++)
        PRT_TRY(scale_axis(call, scales ? (float)prt_get_double(scales, i) : params->scales.items[i],
                           &axis_scales[axes->items[i]]));
    return PRT_OK;
}

/* Gives every named axis the smallest or the largest of their scales. Lengths round half up. */
static void keep_aspect(prt_aspect_policy policy, const prt_axis_list *axes, prt_axis_scale *axis_scales)
{
    int64_t up = 0, down = 0;

    for (size_t i = 0; i < axes->count; i++) {
        const prt_axis_scale *axis_scale = &axis_scales[axes->items[i]];
        const bool is_smaller = axis_scale->output_length * down < up * axis_scale->input_length;

        if (axis_scale->input_length > 0 && (down == 0 || is_smaller == (policy == PRT_ASPECT_NOT_LARGER))) {
            up = axis_scale->output_length;
            down = axis_scale->input_length;
        }
    }
    for (size_t i = 0; i < axes->count && down > 0; i++) {
        prt_axis_scale *axis_scale = &axis_scales[axes->items[i]];

        axis_scale->output_length = (2 * axis_scale->input_length * up + down) / (2 * down);
        set_ratio(axis_scale, up, down);
    }
}

static prt_status read_sizes(prt_call *call, size_t input, const prt_axis_list *axes, prt_axis_scale *axis_scales)
{
    const prt_resize_params *params = PRT_PARAMS(call, prt_resize_params);
    prt_ints sizes;

    PRT_TRY(prt_input_ints(call, input, &sizes));
    PRT_TRY(expect_per_axis(call, "sizes", sizes.count, axes->count));
    for (size_t i = 0; i < axes->count; i++) {
        prt_axis_scale *axis_scale = &axis_scales[axes->items[i]];

        const int64_t min_length = params->as_tensorflow ? 1 : 0;

        if (sizes.items[i] < min_length || PRT_MAX(sizes.items[i], axis_scale->input_length) > INT32_MAX)
            return prt_fail(call->error, PRT_INVALID_MODEL, "a length of %" PRId64 " cannot be resized to %" PRId64,
                            axis_scale->input_length, sizes.items[i]);
        axis_scale->output_length = sizes.items[i];
        set_ratio(axis_scale, axis_scale->output_length, axis_scale->input_length);
    }
    if (params->aspect != PRT_ASPECT_STRETCH)
        keep_aspect(params->aspect, axes, axis_scales);
    return PRT_OK;
}

/* A scale a little above 1 leaves a length as it is. PyTorch and ONNX Runtime then both copy an axis that they would
 * antialias, and in the nearest and linear modes the whole input if no length changes. */
static void copy_unchanged_lengths(const prt_resize_params *params, size_t rank, prt_axis_scale *axis_scales)
{
    const bool antialiases = params->antialias && params->mode != PRT_RESIZE_NEAREST;
    bool copies_all = params->mode != PRT_RESIZE_CUBIC;

    if (params->coordinates == PRT_COORDINATES_TF_CROP_AND_RESIZE)
        return;
    for (size_t axis = 0; axis < rank; axis++)
        copies_all &= axis_scales[axis].output_length == axis_scales[axis].input_length;
    for (size_t axis = 0; axis < rank; axis++)
        if (copies_all || (antialiases && axis_scales[axis].output_length == axis_scales[axis].input_length))
            set_ratio(&axis_scales[axis], 1, 1);
}

static prt_status describe_resize(prt_call *call, prt_axis_scale *axis_scales, prt_type type)
{
    const prt_resize_params *params = PRT_PARAMS(call, prt_resize_params);
    prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    prt_shape shape = call->inputs[0]->shape;

    if (params->mode != PRT_RESIZE_NEAREST)
        PRT_TRY(prt_expect_type(call, 0, "an interpolated input", PRT_NUMERIC_TYPES));
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis_scales[axis].output_length;
    PRT_TRY(prt_set_output(call, 0, type, &shape));
    geometry->mode = params->mode;
    geometry->extrapolation_value = params->extrapolation_value;
    if (prt_type_in(type, PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL)))
        prt_store_double(geometry->fill, type, 0, params->extrapolation_value);
    if (prt_shape_count(&shape) == 0)
        return PRT_OK;
    if (prt_tensor_count(call->inputs[0]) == 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the empty shape %s cannot be resized to %s",
                        prt_shape_text(&call->inputs[0]->shape).text, prt_shape_text(&shape).text);
    PRT_TRY(prt_expect_table_lengths(call));
    copy_unchanged_lengths(params, shape.rank, axis_scales);
    for (size_t axis = 0; axis < shape.rank; axis++) {
        PRT_TRY(prt_tabulate_resize(call, &axis_scales[axis], &geometry->axes[axis]));
        geometry->extrapolates |= geometry->axes[axis].outside != NULL;
    }
    return PRT_OK;
}

/* ---- The reference kernel ---- */

void prt_resize_table_copy(const prt_resize_geometry *geometry, prt_table_copy *copy)
{
    copy->fill = geometry->fill;
    for (size_t axis = 0; axis < PRT_MAX_RANK; axis++)
        copy->axes[axis] = (prt_index_table){geometry->axes[axis].indices, geometry->axes[axis].outside};
}

/* Resizes one axis of `values`, whose shape is updated. NULL when memory is exhausted. */
static double *interpolate_axis(prt_call *call, size_t index, prt_shape *shape, const double *values)
{
    const prt_resize_axis *axis = &PRT_GEOMETRY(call, prt_resize_geometry)->axes[index];
    const size_t outer = prt_shape_product(shape, 0, index), inner = prt_shape_product(shape, index + 1, shape->rank);
    const size_t before = (size_t)shape->dims[index], after = (size_t)call->outputs[0]->shape.dims[index];
    double *result = prt_scratch(call, outer * after * inner, sizeof *result);

    shape->dims[index] = (int64_t)after;
    for (size_t block = 0; result && block < outer; block++)
        for (size_t position = 0; position < after; position++) {
            double *target = result + (block * after + position) * inner;

            for (size_t entry = position * axis->taps; entry < (position + 1) * axis->taps; entry++) {
                const double *source = values + (block * before + (size_t)axis->indices[entry]) * inner;
                const double weight = axis->precise_weights[entry];

                for (size_t i = 0; i < inner; i++)
                    target[i] += weight * source[i];
            }
        }
    return result;
}

static void store_interpolated(prt_call *call, double *values)
{
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    prt_tensor *output = call->outputs[0];
    const size_t count = prt_tensor_count(output);
    const bool rounds = !prt_type_is_float(output->type);
    int64_t index[PRT_MAX_RANK] = {0};

    for (size_t element = 0; rounds && element < count; element++)
        values[element] = rint(values[element]);
    for (size_t element = 0; geometry->extrapolates && element < count; element++) {
        for (size_t axis = 0; axis < output->shape.rank; axis++)
            if (geometry->axes[axis].outside && geometry->axes[axis].outside[index[axis]])
                values[element] = geometry->extrapolation_value;
        prt_next_index(&output->shape, index);
    }
    prt_store_doubles(output->data, output->type, 0, count, values);
}

static prt_status run_resize(prt_call *call)
{
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    const prt_tensor *input = call->inputs[0];
    prt_shape shape = input->shape;
    prt_table_copy copy;

    if (geometry->mode == PRT_RESIZE_NEAREST) {
        prt_resize_table_copy(geometry, &copy);
        prt_run_table_copy(call, &copy);
        return PRT_OK;
    }

    double *values = prt_scratch(call, prt_tensor_count(input), sizeof *values);
    if (values)
        prt_load_doubles(input->data, input->type, 0, prt_tensor_count(input), values);

    /* Axes that shrink go first, so that nothing in between is larger than both the input and the output. */
    for (int growing = 0; growing < 2; growing++)
        for (size_t axis = 0; values && axis < shape.rank; axis++)
            if (!geometry->axes[axis].is_identity &&
                (call->outputs[0]->shape.dims[axis] > input->shape.dims[axis]) == growing)
                values = interpolate_axis(call, axis, &shape, values);
    if (!values)
        return prt_out_of_memory(call->error);
    store_interpolated(call, values);
    return PRT_OK;
}

#define RESIZE_FIELDS                                                      \
    .family = PRT_FAMILY_RESIZE, .params_size = sizeof(prt_resize_params), \
    .geometry_size = sizeof(prt_resize_geometry), .run = run_resize

/* ---- Upsample, and Resize in opset 10 ---- */

static prt_status parse_image_scales(prt_parse *parse, prt_resize_params *params)
{
    float *scales = prt_region_allocate(parse->region, 4, sizeof *scales);

    if (!scales)
        return prt_out_of_memory(parse->error);
    PRT_TRY(prt_require_attribute(parse, "height_scale"));
    PRT_TRY(prt_require_attribute(parse, "width_scale"));
    scales[0] = scales[1] = 1;
    scales[2] = prt_attribute_float(parse, "height_scale", 1);
    scales[3] = prt_attribute_float(parse, "width_scale", 1);
    params->scales = (prt_floats){scales, 4};
    return PRT_OK;
}

static prt_status parse_upsample(prt_parse *parse)
{
    static const char *const modes[] = {"nearest", "linear", "bilinear", NULL};
    prt_resize_params *params = parse->params;

    params->mode = prt_attribute_choice(parse, "mode", modes, 0) ? PRT_RESIZE_LINEAR : PRT_RESIZE_NEAREST;
    params->coordinates = PRT_COORDINATES_ASYMMETRIC;
    params->nearest = PRT_NEAREST_FLOOR;
    if (parse->opset >= 9)
        return prt_expect_inputs(parse, 2, 2);
    PRT_TRY(prt_expect_inputs(parse, 1, 1));
    if (parse->opset < 7 && !prt_has_attribute(parse, "scales"))
        return parse_image_scales(parse, params);
    params->scales = prt_attribute_floats(parse, "scales");
    return prt_require_attribute(parse, "scales");
}

static prt_status infer_upsample(prt_call *call)
{
    prt_axis_scale axis_scales[PRT_MAX_RANK] = {{0}};
    prt_axis_list axes;

    PRT_TRY(begin_axis_scales(call, axis_scales, &axes));
    PRT_TRY(read_scales(call, 1, &axes, axis_scales));
    return describe_resize(call, axis_scales, call->inputs[0]->type);
}

PRT_OPERATOR(onnx, Upsample, .since = 1, .types = PRT_ALL_TYPES, RESIZE_FIELDS, .min_inputs = 1, .max_inputs = 2,
             .shape_inputs = PRT_INPUT(1), .parse = parse_upsample, .infer = infer_upsample);

/* ---- Resize ---- */

static prt_status parse_resize(prt_parse *parse)
{
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    prt_resize_params *params = parse->params;

    if (parse->opset == 10)
        return parse_upsample(parse);
    params->mode = (prt_resize_mode)prt_attribute_choice(parse, "mode", prt_resize_mode_names, 0);
    params->coordinates = (prt_coordinate_mode)prt_attribute_choice(parse, "coordinate_transformation_mode",
                                                                    prt_coordinate_mode_names, 0);
    params->nearest = (prt_nearest_mode)prt_attribute_choice(parse, "nearest_mode", prt_nearest_mode_names, 0);
    params->cubic_coefficient = prt_attribute_float(parse, "cubic_coeff_a", -0.75F);
    params->exclude_outside = prt_attribute_flag(parse, "exclude_outside", false);
    params->extrapolation_value = prt_attribute_float(parse, "extrapolation_value", 0);
    if (parse->opset < 18)
        return PRT_OK;
    params->antialias = prt_attribute_flag(parse, "antialias", false);
    params->axes = prt_attribute_ints(parse, "axes");
    params->aspect = (prt_aspect_policy)prt_attribute_choice(parse, "keep_aspect_ratio_policy", policies, 0);
    return PRT_OK;
}

/* Before opset 13, an empty tensor stands for an omitted input. */
static bool is_given(const prt_call *call, size_t index)
{
    return prt_input(call, index) && prt_tensor_count(call->inputs[index]) > 0;
}

static prt_status read_crop(prt_call *call, const prt_axis_list *axes, prt_axis_scale *axis_scales)
{
    const prt_tensor *roi = call->inputs[ROI];

    PRT_TRY(prt_expect_type(call, ROI, "roi", PRT_FLOAT_TYPES));
    PRT_TRY(expect_per_axis(call, "roi", prt_tensor_count(roi), 2 * axes->count));
    for (size_t i = 0; i < axes->count; i++) {
        prt_axis_scale *axis_scale = &axis_scales[axes->items[i]];

        axis_scale->crop_start = prt_get_double(roi, i);
        axis_scale->crop_end = prt_get_double(roi, axes->count + i);
        if (!isfinite(axis_scale->crop_start) || !isfinite(axis_scale->crop_end))
            return prt_fail(call->error, PRT_INVALID_INPUT, "roi is not finite along axis %zu", axes->items[i]);
    }
    return PRT_OK;
}

static prt_status infer_resize(prt_call *call)
{
    const prt_resize_params *params = PRT_PARAMS(call, prt_resize_params);
    prt_axis_scale axis_scales[PRT_MAX_RANK] = {{0}};
    prt_axis_list axes;

    if (call->node->opset == 10)
        return infer_upsample(call);
    if (is_given(call, SCALES) == is_given(call, SIZES))
        return prt_fail(call->error, PRT_INVALID_MODEL, "exactly one of scales and sizes must be given");
    PRT_TRY(begin_axis_scales(call, axis_scales, &axes));
    PRT_TRY(is_given(call, SIZES) ? read_sizes(call, SIZES, &axes, axis_scales)
                                  : read_scales(call, SCALES, &axes, axis_scales));
    if (params->coordinates == PRT_COORDINATES_TF_CROP_AND_RESIZE && is_given(call, ROI))
        PRT_TRY(read_crop(call, &axes, axis_scales));
    return describe_resize(call, axis_scales, call->inputs[0]->type);
}

PRT_OPERATOR(onnx, Resize, .since = 10, .types = PRT_ALL_TYPES, RESIZE_FIELDS, .min_inputs = 1, .max_inputs = 4,
             .shape_inputs = PRT_INPUT(ROI) | PRT_INPUT(SCALES) | PRT_INPUT(SIZES), .parse = parse_resize,
             .infer = infer_resize);

/* ---- TensorFlow's ---- */

static prt_status parse_resize_images(prt_parse *parse)
{
    static const int64_t height_and_width[] = {1, 2};
    const bool align_corners = prt_attribute_flag(parse, "align_corners", false);
    const bool half_pixel = prt_attribute_flag(parse, "half_pixel_centers", false);
    prt_resize_params *params = parse->params;

    if (align_corners && half_pixel)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "align_corners and half_pixel_centers cannot both be set");
    params->mode = (prt_resize_mode)parse->node->op->subtype;
    params->as_tensorflow = true;
    params->axes = (prt_ints){height_and_width, PRT_COUNT(height_and_width)};
    params->nearest = align_corners ? PRT_NEAREST_ROUND_PREFER_CEIL : PRT_NEAREST_FLOOR;
    params->coordinates = align_corners ? PRT_COORDINATES_ALIGN_CORNERS : PRT_COORDINATES_ASYMMETRIC;
    if (half_pixel)
        params->coordinates =
            params->mode == PRT_RESIZE_NEAREST ? PRT_COORDINATES_TF_HALF_PIXEL_FOR_NN : PRT_COORDINATES_HALF_PIXEL;
    return PRT_OK;
}

static prt_status infer_resize_images(prt_call *call)
{
    const bool is_bilinear = call->node->op->subtype == PRT_RESIZE_LINEAR;
    prt_axis_scale axis_scales[PRT_MAX_RANK] = {{0}};
    prt_axis_list axes;

    PRT_TRY(prt_expect_rank(call, 0, "images", 4, 4));
    PRT_TRY(begin_axis_scales(call, axis_scales, &axes));
    PRT_TRY(read_sizes(call, 1, &axes, axis_scales));
    return describe_resize(call, axis_scales, is_bilinear ? PRT_FLOAT32 : call->inputs[0]->type);
}

#define TENSORFLOW_FIELDS                                                                      \
    RESIZE_FIELDS, .since = 1, .min_inputs = 2, .max_inputs = 2, .shape_inputs = PRT_INPUT(1), \
                   .parse = parse_resize_images, .infer = infer_resize_images

PRT_OPERATOR(tensorflow, ResizeNearestNeighbor, .subtype = PRT_RESIZE_NEAREST, .types = PRT_ALL_TYPES,
             .flags = PRT_EXACT, TENSORFLOW_FIELDS);
PRT_OPERATOR(tensorflow, ResizeBilinear, .subtype = PRT_RESIZE_LINEAR, .types = PRT_NUMERIC_TYPES, TENSORFLOW_FIELDS);
