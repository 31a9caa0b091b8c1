/* An ImageScaler runs as a BatchNormalization with mean 0 and variance 1, which every backend has a kernel for. */
#include "kernels/ops/normalization/normalization.h"
#include "loader/rewrite/rewrites.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE, INPUT_COUNT };

/* ImageScaler refuses any other rank, and says so when it runs by itself. */
static bool takes_images(const prt_call *call)
{
    return call->inputs[X]->shape.rank == 4;
}

prt_status prt_lower_image_scaler(prt_editor *editor, const prt_node *anchor)
{
    static const prt_batch_normalization_params without_epsilon = {.epsilon = 0};

    if (!prt_node_is(anchor, "ImageScaler"))
        return PRT_OK;

    const prt_image_scaler_params *params = PRT_NODE_PARAMS(anchor, prt_image_scaler_params);
    if (params->bias.count == 0)
        return PRT_OK;

    const prt_shape channels = {.rank = 1, .dims = {(int64_t)params->bias.count}};
    const float shared[INPUT_COUNT] = {[SCALE] = params->scale, [MEAN] = 0, [VARIANCE] = 1};
    prt_value_id inputs[INPUT_COUNT] = {anchor->inputs[X]};

    for (size_t input = SCALE; input < INPUT_COUNT; input++) {
        void *elements;

        PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &channels, &inputs[input], &elements));
        for (size_t channel = 0; channel < params->bias.count; channel++)
            ((float *)elements)[channel] = input == BIAS ? params->bias.items[channel] : shared[input];
    }

    const prt_node proposal = {.op = &prt_operator_onnx_BatchNormalization,
                               .params = &without_epsilon,
                               .inputs = inputs,
                               .input_count = INPUT_COUNT,
                               .precondition = takes_images,
                               .rewrite = "image scaler"};

    return prt_replace(editor, &proposal, &anchor, 1);
}
