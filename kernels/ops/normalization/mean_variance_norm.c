/* MeanVarianceNormalization, over any set of axes. */
#include <math.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/normalization/normalization.h"
#include "kernels/ops/reduce/reduce.h"

/* The attributes before opset 9 are those of the experimental operator, as ONNX Runtime reads them. */
static prt_status parse_mean_variance(prt_parse *parse)
{
    static const int64_t all_but_channels[] = {0, 2, 3}, with_channels[] = {0, 1, 2, 3};
    prt_mean_variance_params *params = parse->params;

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
    const prt_mean_variance_params *params = PRT_PARAMS(call, prt_mean_variance_params);
    prt_ints axes = params->axes;
    const prt_tensor *x = call->inputs[0];
    prt_reduce_geometry *geometry = PRT_GEOMETRY(call, prt_reduce_geometry);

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
    const prt_mean_variance_params *params = PRT_PARAMS(call, prt_mean_variance_params);
    const prt_reduce_geometry *geometry = PRT_GEOMETRY(call, prt_reduce_geometry);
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
    /* The same copy, reversed, puts every element back. */
    for (prt_copy_axis *axis = copy.axes; axis < copy.axes + copy.rank; axis++)
        *axis = (prt_copy_axis){
            .length = axis->length, .source_stride = axis->target_stride, .target_stride = axis->source_stride};
    prt_copy_run(&copy, rows, values, sizeof *rows);
    prt_store_doubles(call->outputs[0]->data, x->type, 0, count, values);
    return PRT_OK;
}

PRT_OPERATOR(onnx, MeanVarianceNormalization, .since = 1, .family = PRT_FAMILY_MEAN_VARIANCE, .types = PRT_FLOAT_TYPES,
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(prt_mean_variance_params),
             .geometry_size = sizeof(prt_reduce_geometry), .parse = parse_mean_variance, .infer = infer_mean_variance,
             .run = run_mean_variance);
