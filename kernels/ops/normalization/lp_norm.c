/* LpNormalization: divides each fiber by its L1 or L2 norm. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ops/normalization/normalization.h"

static prt_status parse_lp(prt_parse *parse)
{
    prt_lp_normalization_params *params = parse->params;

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

    PRT_TRY(prt_resolve_axis(call, PRT_PARAMS(call, prt_lp_normalization_params)->axis, x->shape.rank, &axis));
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(&x->shape, axis, axis + 1);
    return prt_set_output(call, 0, x->type, &x->shape);
}

static void divide_by_norm(const prt_call *call, size_t fiber, double *values, size_t count)
{
    const bool squares = PRT_PARAMS(call, prt_lp_normalization_params)->p == 2;
    double sum = 0;

    (void)fiber;
    for (size_t i = 0; i < count; i++)
        sum += squares ? values[i] * values[i] : fabs(values[i]);

    const double norm = squares ? sqrt(sum) : sum;
    for (size_t i = 0; i < count; i++)
        values[i] = norm == 0 ? 0 : values[i] / norm;
}

static prt_status run_lp(prt_call *call)
{
    return prt_transform_fibers(call, PRT_GEOMETRY(call, prt_axis_split), divide_by_norm);
}

PRT_OPERATOR(onnx, LpNormalization, .since = 1, .family = PRT_FAMILY_LP_NORMALIZATION, .types = PRT_FLOAT_TYPES,
             .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(prt_lp_normalization_params),
             .geometry_size = sizeof(prt_axis_split), .parse = parse_lp, .infer = infer_lp, .run = run_lp);
