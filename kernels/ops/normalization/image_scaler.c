/* ImageScaler: one scale, and a bias for each channel. */
#include "kernels/ops/normalization/normalization.h"

static prt_status parse_image_scaler(prt_parse *parse)
{
    prt_image_scaler_params *params = parse->params;

    params->scale = prt_attribute_float(parse, "scale", 1);
    params->bias = prt_attribute_floats(parse, "bias");
    return PRT_OK;
}

static prt_status infer_image_scaler(prt_call *call)
{
    const prt_image_scaler_params *params = PRT_PARAMS(call, prt_image_scaler_params);
    const prt_tensor *x = call->inputs[0];
    prt_axis_split *split = PRT_GEOMETRY(call, prt_axis_split);

    PRT_TRY(prt_expect_rank(call, 0, "the input", 4, 4));
    *split = prt_split_axes(&x->shape, 1, 2);
    if (params->bias.count != 0 && params->bias.count != split->length)
        return prt_fail(call->error, PRT_INVALID_MODEL, "bias has %zu entries, but the input has %zu channels",
                        params->bias.count, split->length);
    return prt_set_output(call, 0, x->type, &x->shape);
}

static void scale_pixel(const prt_call *call, size_t fiber, double *values, size_t count)
{
    const prt_image_scaler_params *params = PRT_PARAMS(call, prt_image_scaler_params);

    (void)fiber;
    for (size_t channel = 0; channel < count; channel++)
        values[channel] = params->scale * values[channel] + (params->bias.count ? params->bias.items[channel] : 0);
}

static prt_status run_image_scaler(prt_call *call)
{
    return prt_transform_fibers(call, PRT_GEOMETRY(call, prt_axis_split), scale_pixel);
}

/* Experimental until opset 10 removed it. */
PRT_OPERATOR(onnx, ImageScaler, .since = 1, .types = PRT_FLOAT_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(prt_image_scaler_params), .geometry_size = sizeof(prt_axis_split),
             .parse = parse_image_scaler, .infer = infer_image_scaler, .run = run_image_scaler);
