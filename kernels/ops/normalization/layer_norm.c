/* LayerNormalization and RMSNormalization. */
#include <math.h>

#include "kernels/ops/common/broadcast.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/normalization/normalization.h"

static prt_status parse_layer(prt_parse *parse)
{
    prt_layer_normalization_params *params = parse->params;

    params->is_rms = parse->node->op->subtype;
    params->axis = prt_attribute_int(parse, "axis", -1);
    params->epsilon = prt_attribute_float(parse, "epsilon", PRT_DEFAULT_EPSILON);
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
    const prt_layer_normalization_params *params = PRT_PARAMS(call, prt_layer_normalization_params);
    prt_layer_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_layer_normalization_geometry);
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
    const prt_layer_normalization_params *params = PRT_PARAMS(call, prt_layer_normalization_params);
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
    const prt_layer_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_layer_normalization_geometry);

    return prt_transform_fibers(call, &geometry->split, normalize_row);
}

#define LAYER(is_rms)                                                                                                 \
    .family = PRT_FAMILY_LAYER_NORMALIZATION, .subtype = (is_rms), .types = PRT_FLOAT_TYPES, .min_inputs = 2,         \
    .params_size = sizeof(prt_layer_normalization_params), .geometry_size = sizeof(prt_layer_normalization_geometry), \
    .parse = parse_layer, .infer = infer_layer, .run = run_layer

PRT_OPERATOR(onnx, LayerNormalization, LAYER(false), .since = 17, .max_inputs = 3, .max_outputs = 3);
PRT_OPERATOR(onnx, RMSNormalization, LAYER(true), .since = 23, .max_inputs = 2);
