/* Softmax, LogSoftmax and Hardmax. */
#include "kernels/ops/normalization/softmax.h"

#include <math.h>

static prt_status parse_softmax(prt_parse *parse)
{
    prt_softmax_params *params = parse->params;

    params->kind = (prt_softmax_kind)parse->node->op->subtype;
    params->flattens_tail = parse->opset < 13;
    params->axis = prt_attribute_int(parse, "axis", params->flattens_tail ? 1 : -1);
    return PRT_OK;
}

static prt_status infer_softmax(prt_call *call)
{
    const prt_softmax_params *params = PRT_PARAMS(call, prt_softmax_params);
    const prt_tensor *input = call->inputs[0];
    size_t axis;

    PRT_TRY(prt_resolve_axis(call, params->axis, input->shape.rank, &axis));
    *PRT_GEOMETRY(call, prt_axis_split) =
        prt_split_axes(&input->shape, axis, params->flattens_tail ? input->shape.rank : axis + 1);
    return prt_set_output(call, 0, input->type, &input->shape);
}

/* The first of the largest values, or the first NaN. */
static size_t find_largest(const double *values, size_t count)
{
    size_t argmax = 0;

    for (size_t i = 1; i < count && !isnan(values[argmax]); i++)
        if (!(values[i] <= values[argmax]))
            argmax = i;
    return argmax;
}

void prt_softmax_doubles(double *values, size_t count, bool logarithm)
{
    const size_t argmax = find_largest(values, count);
    const double largest = count > 0 ? values[argmax] : 0;
    double excess = 0; /* the sum less the largest value's 1, which would swamp a small remainder */

    for (size_t i = 0; i < count; i++) {
        const double shifted = values[i] - largest, weight = exp(shifted);

        values[i] = logarithm ? shifted : weight;
        excess += i == argmax ? weight - 1 : weight;
    }

    const double log_sum = log1p(excess);
    for (size_t i = 0; i < count; i++)
        values[i] = logarithm ? values[i] - log_sum : values[i] / (1 + excess);
}

static void softmax_fiber(const prt_call *call, size_t fiber, double *values, size_t count)
{
    const prt_softmax_kind kind = PRT_PARAMS(call, prt_softmax_params)->kind;

    (void)fiber;
    if (kind != PRT_HARDMAX) {
        prt_softmax_doubles(values, count, kind == PRT_LOG_SOFTMAX);
        return;
    }

    const size_t argmax = find_largest(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = i == argmax;
}

static prt_status run_softmax(prt_call *call)
{
    return prt_transform_fibers(call, PRT_GEOMETRY(call, prt_axis_split), softmax_fiber);
}

#define SOFTMAX(kind)                                                                                       \
    .since = 1, .family = PRT_FAMILY_SOFTMAX, .subtype = (kind), .types = PRT_FLOAT_TYPES, .min_inputs = 1, \
    .max_inputs = 1, .params_size = sizeof(prt_softmax_params), .geometry_size = sizeof(prt_axis_split),    \
    .parse = parse_softmax, .infer = infer_softmax, .run = run_softmax

PRT_OPERATOR(onnx, Softmax, SOFTMAX(PRT_SOFTMAX));
PRT_OPERATOR(onnx, LogSoftmax, SOFTMAX(PRT_LOG_SOFTMAX));
PRT_OPERATOR(onnx, Hardmax, SOFTMAX(PRT_HARDMAX), .flags = PRT_EXACT | PRT_DISCONTINUOUS);
