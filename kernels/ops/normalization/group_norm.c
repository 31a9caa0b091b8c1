/* GroupNormalization and InstanceNormalization. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/normalization/normalization.h"

static prt_status parse_instance(prt_parse *parse)
{
    prt_group_normalization_params *params = parse->params;

    params->epsilon = prt_attribute_float(parse, "epsilon", PRT_DEFAULT_EPSILON);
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
    const prt_group_normalization_params *params = PRT_PARAMS(call, prt_group_normalization_params);
    prt_group_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_group_normalization_geometry);
    const prt_tensor *x = call->inputs[0];

    PRT_TRY(prt_expect_rank(call, 0, "X", 2, PRT_MAX_RANK));

    const int64_t channels = x->shape.dims[1];
    if (params->groups > 0 && channels % params->groups != 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "%" PRId64 " channels do not divide into %" PRId64 " groups",
                        channels, params->groups);
    geometry->batch = (size_t)x->shape.dims[0];
    geometry->groups = prt_clamp_count(params->groups > 0 ? params->groups : channels);
    geometry->group_channels = (size_t)(params->groups > 0 ? channels / params->groups : 1);
    geometry->spatial = prt_shape_product(&x->shape, 2, x->shape.rank);
    geometry->per_group = params->groups > 0 && call->node->opset < 21;

    const prt_shape operand = {1, {geometry->per_group ? params->groups : channels}};
    PRT_TRY(prt_expect_operand(call, 1, "scale", &operand));
    PRT_TRY(prt_expect_operand(call, 2, "bias", &operand));
    return prt_set_output(call, 0, x->type, &x->shape);
}

static void normalize_group(const prt_call *call, size_t fiber, double *values, size_t count)
{
    const prt_group_normalization_params *params = PRT_PARAMS(call, prt_group_normalization_params);
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_group_normalization_geometry);
    const prt_moments moments = prt_find_moments(values, count, false);
    const double deviation = sqrt(moments.variance + params->epsilon);
    const size_t group = fiber % geometry->groups;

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
    const prt_group_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_group_normalization_geometry);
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
