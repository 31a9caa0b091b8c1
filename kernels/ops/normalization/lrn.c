/* LRN: local response normalization across channels. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ops/normalization/normalization.h"

static prt_status parse_local_response(prt_parse *parse)
{
    prt_local_response_params *params = parse->params;

    PRT_TRY(prt_require_attribute(parse, "size"));
    params->size = prt_attribute_int(parse, "size", 1);
    params->alpha = prt_attribute_float(parse, "alpha", 1e-4F);
    params->beta = prt_attribute_float(parse, "beta", 0.75F);
    params->bias = prt_attribute_float(parse, "bias", 1);
    if (params->size < 1 || params->size > INT32_MAX)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "size is %" PRId64 ", but must be positive and fit in 31 bits",
                        params->size);
    return PRT_OK;
}

static prt_status infer_local_response(prt_call *call)
{
    const prt_tensor *x = call->inputs[0];

    PRT_TRY(prt_expect_rank(call, 0, "X", 2, PRT_MAX_RANK));
    *PRT_GEOMETRY(call, prt_axis_split) = prt_split_axes(&x->shape, 1, 2);
    return prt_set_output(call, 0, x->type, &x->shape);
}

static void divide_by_response(const prt_call *call, size_t fiber, double *values, size_t count)
{
    const prt_local_response_params *params = PRT_PARAMS(call, prt_local_response_params);
    const prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);
    const size_t start = prt_fiber_start(split, fiber);
    const size_t before = (size_t)(params->size - 1) / 2, after = (size_t)params->size / 2;

    for (size_t channel = 0; channel < count; channel++) {
        double squares = 0;

        for (size_t near = channel - PRT_MIN(channel, before); near < count && near <= channel + after; near++) {
            const double value = prt_get_double(call->inputs[0], start + near * split->inner);

            squares += value * value;
        }
        values[channel] /= pow(params->bias + params->alpha * squares / (double)params->size, params->beta);
    }
}

static prt_status run_local_response(prt_call *call)
{
    return prt_transform_fibers(call, PRT_GEOMETRY(call, prt_axis_split), divide_by_response);
}

PRT_OPERATOR(onnx, LRN, .since = 1, .family = PRT_FAMILY_LOCAL_RESPONSE, .types = PRT_FLOAT_TYPES, .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(prt_local_response_params), .geometry_size = sizeof(prt_axis_split),
             .parse = parse_local_response, .infer = infer_local_response, .run = run_local_response);
