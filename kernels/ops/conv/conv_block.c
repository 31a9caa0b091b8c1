/* The shape rule of the internal ConvBlock: Conv's rule, for each layer in turn. */
#include "kernels/ops/conv/conv_block.h"

#include "kernels/ops/common/expect.h"
#include "kernels/ops/conv/window.h"

/* For an input that has passed as a convolution's. */
static prt_status check_scale(prt_call *call)
{
    const int64_t *dims = call->inputs[0]->shape.dims;
    const prt_shape expected = {.rank = 4, .dims = {dims[0], dims[1], 1, 1}};

    if (!prt_shape_equal(&call->inputs[PRT_CONV_BLOCK_SCALE]->shape, &expected))
        return prt_fail(call->error, PRT_INVALID_INPUT, "the scale is not one for each image and channel");
    return prt_expect_like_first(call, PRT_CONV_BLOCK_SCALE, "the scale");
}

/* Likewise. */
static prt_status check_statistics(prt_call *call)
{
    for (size_t i = PRT_CONV_BLOCK_SCALE; i <= PRT_CONV_BLOCK_VARIANCE; i++) {
        if (prt_tensor_count(call->inputs[i]) != (size_t)call->inputs[0]->shape.dims[1])
            return prt_fail(call->error, PRT_INVALID_INPUT, "the statistics are not one for each channel");
        PRT_TRY(prt_expect_like_first(call, i, "a statistic"));
    }
    return PRT_OK;
}

static prt_status infer_conv_block(prt_call *call)
{
    const prt_conv_block_params *params = PRT_PARAMS(call, prt_conv_block_params);
    prt_conv_block_geometry *geometry = PRT_GEOMETRY(call, prt_conv_block_geometry);
    prt_tensor input = *call->inputs[0];
    prt_call layer_call = *call;

    PRT_ASSERT(params->count <= PRT_MAX_CONV_BLOCK_LAYERS);

    for (size_t layer = 0; layer < params->count; layer++) {
        const size_t weights = prt_conv_block_input(layer, PRT_CONV_WEIGHTS);
        const size_t bias = prt_conv_block_input(layer, PRT_CONV_BIAS);

        PRT_TRY(prt_expect_like_first(call, weights, "W"));
        PRT_TRY(prt_expect_like_first(call, bias, "B"));
        layer_call.geometry = &geometry->layers[layer];
        PRT_TRY(prt_infer_conv(&layer_call, params->layers[layer], &input, call->inputs[weights], prt_input(call, bias),
                               input.type));
        input.shape = call->outputs[0]->shape;
    }
    if (params->is_normalized)
        return check_statistics(call);
    return params->is_scaled ? check_scale(call) : PRT_OK;
}

/* The multiply-adds of all the layers, for each element of the output. */
static size_t conv_block_reduction_length(const prt_call *call)
{
    const prt_conv_block_params *params = PRT_PARAMS(call, prt_conv_block_params);
    const prt_conv_block_geometry *geometry = PRT_GEOMETRY(call, prt_conv_block_geometry);
    const size_t outputs = prt_tensor_count(call->outputs[0]);
    double multiply_adds = 0;

    for (size_t layer = 0; layer < params->count; layer++)
        multiply_adds +=
            (double)prt_tensor_count(call->inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)]) *
            (double)(geometry->layers[layer].batch * prt_window_output_size(&geometry->layers[layer].window));
    return outputs ? (size_t)(multiply_adds / (double)outputs + 0.5) : 0;
}

PRT_OPERATOR(internal, ConvBlock, .since = 1, .family = PRT_FAMILY_CONV_BLOCK, .types = PRT_TYPE(PRT_FLOAT32),
             .min_inputs = 2, .max_inputs = 1 + 2 * PRT_MAX_CONV_BLOCK_LAYERS,
             .params_size = sizeof(prt_conv_block_params), .geometry_size = sizeof(prt_conv_block_geometry),
             .infer = infer_conv_block, .reduction_length = conv_block_reduction_length);
