/* Folding a BatchNormalization into the weights and bias of the Conv or ConvTranspose before it. */
#include <math.h>

#include "kernels/ops/conv/conv.h"
#include "kernels/ops/elementwise/epilogue.h"
#include "kernels/ops/linalg/compact_panels.h"
#include "kernels/ops/normalization/normalization.h"
#include "kernels/ops/registry.h"
#include "loader/rewrite/rewrites.h"

/* BatchNormalization's inputs after the first. */
enum { SCALE, SHIFT, MEAN, VARIANCE, STATISTIC_COUNT };

typedef struct fold_args {
    const prt_tensor *weights, *bias, *statistics[STATISTIC_COUNT];
    double epsilon;
    size_t channels, groups;
    bool is_transposed;
} fold_args;

/* Those of the operator that scales the weights. They are compared as bytes, so they have no padding. */
typedef struct scaling_params {
    double epsilon;
    uint64_t groups, is_transposed;
} scaling_params;

enum { SCALED_WEIGHTS, SCALING_SCALE, SCALING_VARIANCE, SCALING_INPUT_COUNT };

static bool is_channel_vector(const prt_tensor *tensor, size_t channels)
{
    return tensor && tensor->type == PRT_FLOAT32 && tensor->shape.rank == 1 && prt_tensor_count(tensor) == channels;
}

static double channel_factor(const fold_args *fold, size_t channel)
{
    return prt_get_double(fold->statistics[SCALE], channel) /
           sqrt(prt_get_double(fold->statistics[VARIANCE], channel) + fold->epsilon);
}

static bool has_usable_weights(const fold_args *fold)
{
    const prt_tensor *weights = fold->weights;

    if (!weights || weights->type != PRT_FLOAT32 || weights->shape.rank < 3 || prt_tensor_count(weights) == 0)
        return false;
    return fold->groups > 0 && (size_t)weights->shape.dims[0] % fold->groups == 0;
}

static bool gather_args(const prt_editor *editor, const prt_node *conv, const prt_node *normalization, fold_args *fold)
{
    const prt_batch_normalization_params *params = PRT_NODE_PARAMS(normalization, prt_batch_normalization_params);

    *fold = (fold_args){.weights = prt_constant(editor, conv->inputs[PRT_CONV_WEIGHTS]),
                        .bias = prt_constant(editor, prt_input_id(conv, PRT_CONV_BIAS)),
                        .epsilon = params->epsilon,
                        .groups = (size_t)PRT_NODE_PARAMS(conv, prt_conv_params)->groups,
                        .is_transposed = conv->op->family == PRT_FAMILY_CONV_TRANSPOSE};
    if (params->is_training || params->per_activation || normalization->output_count != 1 || !has_usable_weights(fold))
        return false;

    const int64_t *dims = fold->weights->shape.dims;
    fold->channels = fold->is_transposed ? (size_t)dims[1] * fold->groups : (size_t)dims[0];
    if (prt_input_id(conv, PRT_CONV_BIAS) != PRT_NO_VALUE && !is_channel_vector(fold->bias, fold->channels))
        return false;
    for (size_t i = 0; i < STATISTIC_COUNT; i++) {
        fold->statistics[i] = prt_constant(editor, prt_input_id(normalization, 1 + i));
        if (!is_channel_vector(fold->statistics[i], fold->channels))
            return false;
    }
    for (size_t channel = 0; channel < fold->channels; channel++)
        if (!isfinite((float)channel_factor(fold, channel)))
            return false;
    return true;
}

/* A run is consecutive weights of one output channel. Conv's weights are [outputs, group inputs, taps], with a run for
 * each output. ConvTranspose's are [inputs, group outputs, taps], with a run for each input and output of its group. */
static size_t channel_of_run(const fold_args *fold, size_t run, size_t run_count)
{
    const size_t group_outputs = fold->channels / fold->groups;
    const size_t group = run / (run_count / fold->groups);

    return group * group_outputs + run % group_outputs;
}

static prt_status infer_scaling(prt_call *call)
{
    return prt_set_output(call, 0, PRT_FLOAT32, &call->inputs[SCALED_WEIGHTS]->shape);
}

static prt_status run_scaling(prt_call *call)
{
    const scaling_params *params = PRT_PARAMS(call, scaling_params);
    const fold_args fold = {
        .statistics = {[SCALE] = call->inputs[SCALING_SCALE], [VARIANCE] = call->inputs[SCALING_VARIANCE]},
        .epsilon = params->epsilon,
        .channels = prt_tensor_count(call->inputs[SCALING_SCALE]),
        .groups = (size_t)params->groups};
    const prt_shape *shape = &call->outputs[0]->shape;
    const size_t run_length = prt_shape_product(shape, params->is_transposed ? 2 : 1, shape->rank);
    const size_t run_count = prt_shape_count(shape) / run_length;
    const float *weights = call->inputs[SCALED_WEIGHTS]->data;
    float *scaled = call->outputs[0]->data;

    for (size_t run = 0; run < run_count; run++) {
        const double factor = channel_factor(&fold, channel_of_run(&fold, run, run_count));

        for (size_t i = run * run_length; i < (run + 1) * run_length; i++)
            scaled[i] = (float)(weights[i] * factor);
    }
    return PRT_OK;
}

static prt_status scale_weights(prt_editor *editor, const fold_args *fold, prt_value_id *scaled)
{
    static const prt_operator scaling = {.name = "ScaleWeights",
                                         .domain = PRT_DOMAIN_internal,
                                         .min_inputs = SCALING_INPUT_COUNT,
                                         .params_size = sizeof(scaling_params),
                                         .infer = infer_scaling,
                                         .run = run_scaling};
    const scaling_params params = {
        .epsilon = fold->epsilon, .groups = fold->groups, .is_transposed = fold->is_transposed};
    const prt_tensor *inputs[] = {fold->weights, fold->statistics[SCALE], fold->statistics[VARIANCE]};

    return prt_add_folded(editor, &scaling, &params, inputs, scaled);
}

static void write_bias(const fold_args *fold, float *bias)
{
    for (size_t channel = 0; channel < fold->channels; channel++) {
        const double centred =
            (fold->bias ? prt_get_double(fold->bias, channel) : 0) - prt_get_double(fold->statistics[MEAN], channel);

        bias[channel] =
            (float)(centred * channel_factor(fold, channel) + prt_get_double(fold->statistics[SHIFT], channel));
    }
}

/* With fewer, an epilogue costs more time than the memory is worth. */
static bool has_many_halves(const fold_args *fold)
{
    enum { MIN_WEIGHTS = 1 << 18 };
    prt_compact_weights halves;

    return !fold->is_transposed && fold->groups == 1 && prt_tensor_count(fold->weights) >= MIN_WEIGHTS &&
           prt_find_half_filters(fold->weights, &halves);
}

/* Scaled halves would need float32, and so twice the memory. These stay as they are, and an epilogue scales the sums.
 */
static prt_status scale_in_epilogue(prt_editor *editor, const fold_args *fold, const prt_node *conv,
                                    const prt_node *normalization)
{
    static const prt_epilogue epilogue = {2,
                                          {{.function = PRT_MUL, .source = PRT_OPERAND_INPUT, .input = 0},
                                           {.function = PRT_ADD, .source = PRT_OPERAND_INPUT, .input = 1}}};
    enum { FACTORS = PRT_CONV_BIAS, ADDENDS, INPUT_COUNT };
    prt_value_id inputs[INPUT_COUNT] = {conv->inputs[PRT_CONV_INPUT], conv->inputs[PRT_CONV_WEIGHTS]};
    prt_shape shape = {fold->weights->shape.rank - 1, {(int64_t)fold->channels}};
    void *factors, *addends;

    for (size_t axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = 1;
    PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &shape, &inputs[FACTORS], &factors));
    PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &shape, &inputs[ADDENDS], &addends));
    for (size_t channel = 0; channel < fold->channels; channel++)
        ((float *)factors)[channel] = (float)channel_factor(fold, channel);
    write_bias(fold, addends);

    prt_node proposal = *conv;
    proposal.inputs = inputs;
    proposal.input_count = FACTORS;
    proposal.extra_count = epilogue.count;
    proposal.epilogue = &epilogue;
    proposal.rewrite = "batch normalization";
    return prt_replace(editor, &proposal, (const prt_node *[]){conv, normalization}, 2);
}

prt_status prt_fold_batch_normalization(prt_editor *editor, const prt_node *anchor)
{
    const prt_node *conv =
        prt_node_is(anchor, "BatchNormalization") ? prt_private_producer(editor, anchor->inputs[0]) : NULL;
    fold_args fold;

    if (!conv || !(prt_node_is(conv, "Conv") || prt_node_is(conv, "ConvTranspose")) ||
        !gather_args(editor, conv, anchor, &fold))
        return PRT_OK;
    if (PRT_BUILDS_COMPACT_WEIGHTS && has_many_halves(&fold))
        return scale_in_epilogue(editor, &fold, conv, anchor);

    prt_value_id inputs[3] = {conv->inputs[PRT_CONV_INPUT]};
    void *bias;
    PRT_TRY(scale_weights(editor, &fold, &inputs[PRT_CONV_WEIGHTS]));
    PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &fold.statistics[SCALE]->shape, &inputs[PRT_CONV_BIAS], &bias));
    write_bias(&fold, bias);

    prt_node proposal = *conv;
    proposal.inputs = inputs;
    proposal.input_count = PRT_COUNT(inputs);
    proposal.rewrite = "batch normalization";
    return prt_replace(editor, &proposal, (const prt_node *[]){conv, anchor}, 2);
}
