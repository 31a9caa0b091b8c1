/* The normalisations that take their statistics from each row or group of the input. */
#include "kernels/ops/normalization/normalization.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/ops/common/broadcast.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/double_gemm.h"
#include "kernels/ops/reduce/reduce.h"

#define DEFAULT_EPSILON 1e-5F

prt_moments prt_find_moments(const double *values, size_t count, bool about_zero)
{
    double sum = 0, squares = 0;

    for (size_t i = 0; i < count && !about_zero; i++)
        sum += values[i];

    const double mean = about_zero ? 0 : sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return (prt_moments){mean, squares / (double)count};
}

/* ---- LayerNormalization and RMSNormalization ---- */

static prt_status parse_layer(prt_parse *parse)
{
    prt_layer_normalization_params *params = parse->params;

    params->is_rms = parse->node->op->subtype;
    params->axis = prt_attribute_int(parse, "axis", -1);
    params->epsilon = prt_attribute_float(parse, "epsilon", DEFAULT_EPSILON);
    params->statistics_type = prt_attribute_element_type(parse, "stash_type", PRT_FLOAT32);
    if (!prt_type_in(params->statistics_type, PRT_FLOAT_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "stash_type is %s, but must be a float type",
                        prt_type_name(params->statistics_type));
    return PRT_OK;
}

/* `operand` broadcasts to X. */
static bool is_per_column(const prt_tensor *operand, const prt_shape *x, const prt_axis_split *split)
{
    if (!operand)
        return true;

    const size_t rank = operand->shape.rank, own_axes = PRT_MIN(rank, x->rank - split->axis);
    return prt_shape_product(&operand->shape, 0, rank - own_axes) == 1 && prt_tensor_count(operand) == split->length;
}

static prt_status infer_layer(prt_call *call)
{
    const prt_layer_normalization_params *params = call->params;
    prt_layer_normalization_geometry *geometry = call->geometry;
    const prt_tensor *x = call->inputs[0], *scale = call->inputs[1], *bias = prt_input(call, 2);
    prt_shape statistics = x->shape;
    size_t axis;

    PRT_TRY(prt_resolve_axis(call, params->axis, x->shape.rank, &axis));
    PRT_TRY(prt_expect_type(call, 1, "scale", params->is_rms ? PRT_FLOAT_TYPES : PRT_TYPE(x->type)));
    PRT_TRY(prt_expect_like_first(call, 2, "B"));
    PRT_TRY(prt_expect_broadcast(call, scale, "scale", &x->shape));
    PRT_TRY(prt_expect_broadcast(call, bias, "B", &x->shape));
    geometry->split = prt_split_axes(&x->shape, axis, x->shape.rank);
    geometry->per_column =
        is_per_column(scale, &x->shape, &geometry->split) && is_per_column(bias, &x->shape, &geometry->split);
    for (; axis < statistics.rank; axis++)
        statistics.dims[axis] = 1;
    PRT_TRY(prt_set_output(call, 0, scale->type, &x->shape));
    PRT_TRY(prt_set_output(call, 1, params->statistics_type, &statistics));
    return prt_set_output(call, 2, params->statistics_type, &statistics);
}

/* Multiplies elements of X, from `first` on, by the scale (input 1), or adds the bias (input 2) to them. */
static void apply_operand(const prt_call *call, size_t input, size_t first, double *values, size_t count)
{
    const prt_shape *shape = &call->inputs[0]->shape;
    int64_t strides[PRT_MAX_RANK];
    double operand[PRT_CHUNK];

    prt_broadcast_strides(call->inputs[input], shape, strides);
    for (size_t done = 0; done < count; done += PRT_CHUNK) {
        const size_t length = PRT_MIN(count - done, PRT_CHUNK);

        prt_chunk_doubles(call->inputs[input], shape, strides, first + done, length, operand);
        for (size_t i = 0; i < length; i++)
            values[done + i] = input == 1 ? values[done + i] * operand[i] : values[done + i] + operand[i];
    }
}

static void normalize_row(const prt_call *call, size_t row, double *values, size_t count)
{
    const prt_layer_normalization_params *params = call->params;
    const prt_moments moments = prt_find_moments(values, count, params->is_rms);
    const double inverse_deviation = 1 / sqrt(moments.variance + params->epsilon);

    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - moments.mean) * inverse_deviation;
    apply_operand(call, 1, row * count, values, count);
    if (prt_input(call, 2))
        apply_operand(call, 2, row * count, values, count);
    if (prt_output(call, 1))
        prt_set_double(call->outputs[1], row, moments.mean);
    if (prt_output(call, 2))
        prt_set_double(call->outputs[2], row, inverse_deviation);
}

static prt_status run_layer(prt_call *call)
{
    const prt_layer_normalization_geometry *geometry = call->geometry;

    return prt_transform_fibers(call, &geometry->split, normalize_row);
}

#define LAYER(is_rms)                                                                                                 \
    .family = PRT_FAMILY_LAYER_NORMALIZATION, .subtype = (is_rms), .types = PRT_FLOAT_TYPES, .min_inputs = 2,         \
    .params_size = sizeof(prt_layer_normalization_params), .geometry_size = sizeof(prt_layer_normalization_geometry), \
    .parse = parse_layer, .infer = infer_layer, .run = run_layer

PRT_OPERATOR(onnx, LayerNormalization, LAYER(false), .since = 17, .max_inputs = 3, .max_outputs = 3);
PRT_OPERATOR(onnx, RMSNormalization, LAYER(true), .since = 23, .max_inputs = 2);

/* ---- GroupNormalization and InstanceNormalization ---- */

static prt_status parse_instance(prt_parse *parse)
{
    prt_group_normalization_params *params = parse->params;

    params->epsilon = prt_attribute_float(parse, "epsilon", DEFAULT_EPSILON);
    return PRT_OK;
}

static prt_status parse_group(prt_parse *parse)
{
    prt_group_normalization_params *params = parse->params;

    PRT_TRY(prt_require_attribute(parse, "num_groups"));
    params->groups = prt_attribute_int(parse, "num_groups", 1);
    if (params->groups < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "num_groups is %" PRId64 ", but must be positive",
                        params->groups);
    if (parse->opset >= 21)
        prt_attribute_element_type(parse, "stash_type", PRT_FLOAT32);
    return parse_instance(parse);
}

static prt_status infer_group(prt_call *call)
{
    const prt_group_normalization_params *params = call->params;
    prt_group_normalization_geometry *geometry = call->geometry;
    const prt_tensor *x = call->inputs[0];

    PRT_TRY(prt_expect_rank(call, 0, "X", 2, PRT_MAX_RANK));

    const int64_t channels = x->shape.dims[1];
    if (params->groups > 0 && channels % params->groups != 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%" PRId64 " channels do not divide into %" PRId64 " groups",
                        channels, params->groups);
    geometry->batch = (size_t)x->shape.dims[0];
    geometry->groups = (size_t)(params->groups > 0 ? params->groups : channels);
    geometry->group_channels = (size_t)(params->groups > 0 ? channels / params->groups : 1);
    geometry->spatial = prt_shape_product(&x->shape, 2, x->shape.rank);
    geometry->per_group = params->groups > 0 && call->node->opset < 21;

    const prt_shape operand = {1, {geometry->per_group ? params->groups : channels}};
    PRT_TRY(prt_expect_operand(call, 1, "scale", &operand));
    PRT_TRY(prt_expect_operand(call, 2, "bias", &operand));
    return prt_set_output(call, 0, x->type, &x->shape);
}

static void normalize_group(const prt_call *call, size_t lane, double *values, size_t count)
{
    const prt_group_normalization_params *params = call->params;
    const prt_group_normalization_geometry *geometry = call->geometry;
    const prt_moments moments = prt_find_moments(values, count, false);
    const double deviation = sqrt(moments.variance + params->epsilon);
    const size_t group = lane % geometry->groups;

    for (size_t channel = 0; channel < geometry->group_channels; channel++, values += geometry->spatial) {
        const size_t operand = geometry->per_group ? group : group * geometry->group_channels + channel;
        const double scale = prt_get_double(call->inputs[1], operand) / deviation;
        const double bias = prt_get_double(call->inputs[2], operand);

        for (size_t i = 0; i < geometry->spatial; i++)
            values[i] = (values[i] - moments.mean) * scale + bias;
    }
}

static prt_status run_group(prt_call *call)
{
    const prt_group_normalization_geometry *geometry = call->geometry;
    const prt_axis_split groups = {.outer = geometry->batch * geometry->groups,
                                   .length = geometry->group_channels * geometry->spatial,
                                   .inner = 1};

    return prt_transform_fibers(call, &groups, normalize_group);
}

#define GROUP                                                                                                         \
    .family = PRT_FAMILY_GROUP_NORMALIZATION, .types = PRT_FLOAT_TYPES, .min_inputs = 3, .max_inputs = 3,             \
    .params_size = sizeof(prt_group_normalization_params), .geometry_size = sizeof(prt_group_normalization_geometry), \
    .infer = infer_group, .run = run_group

PRT_OPERATOR(onnx, InstanceNormalization, GROUP, .since = 1, .parse = parse_instance);
PRT_OPERATOR(onnx, GroupNormalization, GROUP, .since = 18, .parse = parse_group);

/* ---- LpNormalization ---- */

typedef struct lp_params {
    int64_t axis, p;
} lp_params;

static prt_status parse_lp(prt_parse *parse)
{
    lp_params *params = parse->params;

    params->axis = prt_attribute_int(parse, "axis", -1);
    params->p = prt_attribute_int(parse, "p", 2);
    if (params->p != 1 && params->p != 2)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "p is %" PRId64 ", but must be 1 or 2", params->p);
    return PRT_OK;
}

static prt_status infer_lp(prt_call *call)
{
    const prt_tensor *x = call->inputs[0];
    size_t axis;

    PRT_TRY(prt_resolve_axis(call, ((const lp_params *)call->params)->axis, x->shape.rank, &axis));
    *(prt_axis_split *)call->geometry = prt_split_axes(&x->shape, axis, axis + 1);
    return prt_set_output(call, 0, x->type, &x->shape);
}

static void divide_by_norm(const prt_call *call, size_t lane, double *values, size_t count)
{
    const bool squares = ((const lp_params *)call->params)->p == 2;
    double sum = 0;

    (void)lane;
    for (size_t i = 0; i < count; i++)
        sum += squares ? values[i] * values[i] : fabs(values[i]);

    const double norm = squares ? sqrt(sum) : sum;
    for (size_t i = 0; i < count; i++)
        values[i] = norm == 0 ? 0 : values[i] / norm;
}

static prt_status run_lp(prt_call *call)
{
    return prt_transform_fibers(call, call->geometry, divide_by_norm);
}

PRT_OPERATOR(onnx, LpNormalization, .since = 1, .types = PRT_FLOAT_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(lp_params), .geometry_size = sizeof(prt_axis_split), .parse = parse_lp,
             .infer = infer_lp, .run = run_lp);

/* ---- MeanVarianceNormalization ---- */

typedef struct mean_variance_params {
    prt_ints axes;
    bool has_default_axes, divides;
    float epsilon; /* added to the deviation, not to the variance */
} mean_variance_params;

/* The attributes before opset 9 are those of the experimental operator, as ONNX Runtime reads them. */
static prt_status parse_mean_variance(prt_parse *parse)
{
    static const int64_t all_but_channels[] = {0, 2, 3}, with_channels[] = {0, 1, 2, 3};
    mean_variance_params *params = parse->params;

    params->epsilon = parse->opset >= 29 ? prt_attribute_float(parse, "epsilon", 1e-9F) : 1e-9F;
    params->divides = parse->opset >= 9 || prt_attribute_flag(parse, "normalize_variance", true);
    params->has_default_axes = parse->opset < 9 || !prt_has_attribute(parse, "axes");
    if (!params->has_default_axes)
        params->axes = prt_attribute_ints(parse, "axes");
    else if (parse->opset < 9 && prt_attribute_flag(parse, "across_channels", false))
        params->axes = (prt_ints){with_channels, PRT_COUNT(with_channels)};
    else
        params->axes = (prt_ints){all_but_channels, PRT_COUNT(all_but_channels)};
    return PRT_OK;
}

static prt_status infer_mean_variance(prt_call *call)
{
    const mean_variance_params *params = call->params;
    prt_ints axes = params->axes;
    const prt_tensor *x = call->inputs[0];
    prt_reduce_geometry *geometry = call->geometry;

    /* The defaults are written for images. An input of lower rank takes those that it has, as in ONNX Runtime. */
    while (params->has_default_axes && axes.count > 0 && axes.items[axes.count - 1] >= (int64_t)x->shape.rank)
        axes.count--;
    if (axes.count == 0)
        geometry->axes = (1U << x->shape.rank) - 1;
    PRT_TRY(prt_resolve_reduction(call, axes, &x->shape, geometry));
    return prt_set_output(call, 0, x->type, &x->shape);
}

static prt_status run_mean_variance(prt_call *call)
{
    const mean_variance_params *params = call->params;
    const prt_reduce_geometry *geometry = call->geometry;
    const prt_tensor *x = call->inputs[0];
    const size_t count = prt_tensor_count(x), length = geometry->length;
    double *values = prt_scratch_copy(call, x), *rows = prt_scratch_matrix(call, 1, count);
    prt_copy copy;

    if (!values || !rows)
        return prt_out_of_memory(call->error);
    prt_describe_reduced_rows(geometry, x, &copy);
    prt_copy_run(&copy, values, rows, sizeof *rows);
    for (double *row = rows; row < rows + count; row += length) {
        const prt_moments moments = prt_find_moments(row, length, false);
        const double divisor = params->divides ? sqrt(moments.variance) + params->epsilon : 1;

        for (size_t i = 0; i < length; i++)
            row[i] = (row[i] - moments.mean) / divisor;
    }
    for (prt_copy_axis *axis = copy.axes; axis < copy.axes + copy.rank; axis++)
        *axis = (prt_copy_axis){axis->length, axis->target_stride, axis->source_stride};
    prt_copy_run(&copy, rows, values, sizeof *rows);
    prt_store_doubles(call->outputs[0]->data, x->type, 0, count, values);
    return PRT_OK;
}

PRT_OPERATOR(onnx, MeanVarianceNormalization, .since = 1, .types = PRT_FLOAT_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(mean_variance_params), .geometry_size = sizeof(prt_reduce_geometry),
             .parse = parse_mean_variance, .infer = infer_mean_variance, .run = run_mean_variance);
