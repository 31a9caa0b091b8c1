/* CumSum, CumProd and LogCumSumExp. */
#include <math.h>

#include "kernels/ops/reduce/reduce.h"

/* ---- CumSum and CumProd ---- */

static prt_status parse_cumulative(prt_parse *parse)
{
    prt_cumulative_params *params = parse->params;

    params->is_product = parse->node->op->subtype;
    params->exclusive = prt_attribute_flag(parse, "exclusive", false);
    params->reverse = prt_attribute_flag(parse, "reverse", false);
    return PRT_OK;
}

static prt_status describe_fibers(prt_call *call, int64_t given_axis)
{
    const prt_tensor *input = call->inputs[0];
    size_t axis;

    PRT_TRY(prt_resolve_axis(call, given_axis, input->shape.rank, &axis));
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(&input->shape, axis, axis + 1);
    return prt_set_output(call, 0, input->type, &input->shape);
}

static prt_status infer_cumulative(prt_call *call)
{
    PRT_TRY(prt_expect_type(call, 1, "axis", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, 1, "axis"));
    return describe_fibers(call, prt_get_integer(call->inputs[1], 0));
}

static void accumulate_fiber(const prt_call *call, size_t fiber)
{
    const prt_cumulative_params *params = PRT_PARAMS(call, prt_cumulative_params);
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const prt_tensor *input = call->inputs[0];
    const size_t start = prt_fiber_start(split, fiber);
    double real = params->is_product ? 1 : 0;
    uint64_t whole = params->is_product ? 1 : 0;

    for (size_t i = 0; i < split->length; i++) {
        const size_t position = start + (params->reverse ? split->length - 1 - i : i) * split->inner;

        if (prt_type_is_float(input->type)) {
            const double before = real, value = prt_get_double(input, position);

            real = params->is_product ? real * value : real + value;
            prt_set_double(call->outputs[0], position, params->exclusive ? before : real);
        } else {
            const uint64_t before = whole, value = (uint64_t)prt_get_integer(input, position);

            whole = params->is_product ? whole * value : whole + value;
            prt_set_integer(call->outputs[0], position, (int64_t)(params->exclusive ? before : whole));
        }
    }
}

static prt_status run_cumulative(prt_call *call)
{
    for (size_t fiber = 0; fiber < prt_fiber_count(PRT_GEOMETRY(call, prt_axis_split)); fiber++)
        accumulate_fiber(call, fiber);
    return PRT_OK;
}

#define CUMULATIVE(opset, is_product)                                                                             \
    .since = (opset), .family = PRT_FAMILY_CUMULATIVE, .subtype = (is_product), .types = PRT_NUMERIC_TYPES,       \
    .min_inputs = 2, .max_inputs = 2, .shape_inputs = PRT_INPUT(1), .params_size = sizeof(prt_cumulative_params), \
    .geometry_size = sizeof(prt_axis_split), .parse = parse_cumulative, .infer = infer_cumulative,                \
    .run = run_cumulative, .reduction_length = prt_fiber_reduction_length

PRT_OPERATOR(onnx, CumSum, CUMULATIVE(11, false));
PRT_OPERATOR(onnx, CumProd, CUMULATIVE(26, true));

/* ---- LogCumSumExp ---- */

static prt_status parse_log_cumulative(prt_parse *parse)
{
    int64_t *axis = parse->params;

    *axis = prt_attribute_int(parse, "axis", 0);
    return PRT_OK;
}

static prt_status infer_log_cumulative(prt_call *call)
{
    return describe_fibers(call, *PRT_PARAMS(call, int64_t));
}

/* log(exp(a) + exp(b)). Equal infinities have no difference, and NaN passes through the difference. */
static double log_add_exp(double a, double b)
{
    return a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void accumulate_logarithms(const prt_call *call, size_t fiber, double *values, size_t count)
{
    (void)call, (void)fiber;
    for (size_t i = 1; i < count; i++)
        values[i] = log_add_exp(values[i - 1], values[i]);
}

static prt_status run_log_cumulative(prt_call *call)
{
    return prt_transform_fibers(call, PRT_GEOMETRY(call, prt_axis_split), accumulate_logarithms);
}

PRT_OPERATOR(onnx, LogCumSumExp, .since = 29, .types = PRT_FLOAT_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(int64_t), .geometry_size = sizeof(prt_axis_split), .parse = parse_log_cumulative,
             .infer = infer_log_cumulative, .run = run_log_cumulative, .reduction_length = prt_fiber_reduction_length);
