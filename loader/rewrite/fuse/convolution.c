/* Folding a Pad before a convolution into its window, and a BatchNormalization after it into its weights. */
#include <math.h>
#include <string.h>

#include "kernels/ops/conv/conv.h"
#include "kernels/ops/normalization/normalization.h"
#include "kernels/ops/shape/pad.h"
#include "loader/rewrite/rewrites.h"

/* Window pads must fit in 31 bits, even summed. */
enum { LARGEST_FOLDED_PAD = 1 << 20 };

/* Fills `pads`, all beginnings and then all ends, if the node adds zeros to a tensor of that rank. */
static bool read_zero_pads(const prt_editor *editor, const prt_node *pad, size_t rank, int64_t *pads)
{
    const prt_pad_params *params = pad->params;
    const prt_tensor *amounts = prt_constant(editor, prt_input_id(pad, 1));
    const prt_tensor *fill = prt_constant(editor, prt_input_id(pad, 2));

    if (params->mode != PRT_PAD_CONSTANT || params->value != 0 || pad->input_count > 3 ||
        (pad->input_count > 1 && (!amounts || amounts->type != PRT_INT64 || amounts->shape.rank != 1)) ||
        (pad->input_count > 2 &&
         (!fill || fill->type != PRT_FLOAT32 || prt_tensor_count(fill) != 1 || prt_get_double(fill, 0) != 0)) ||
        (amounts ? prt_tensor_count(amounts) : params->pads.count) != 2 * rank)
        return false;
    for (size_t i = 0; i < 2 * rank; i++) {
        pads[i] = amounts ? prt_get_integer(amounts, i) : params->pads.items[i];
        if (pads[i] < 0 || pads[i] > LARGEST_FOLDED_PAD || (i % rank < 2 && pads[i] != 0))
            return false;
    }
    return true;
}

prt_status prt_fold_padding(prt_editor *editor, const prt_node *anchor)
{
    if (!prt_node_is(anchor, "Conv"))
        return PRT_OK;

    const prt_node *pad = prt_private_producer(editor, anchor->inputs[PRT_CONV_INPUT]);
    const prt_tensor *weights = prt_constant(editor, anchor->inputs[PRT_CONV_WEIGHTS]);
    prt_conv_params params = *(const prt_conv_params *)anchor->params;
    const prt_ints own = params.window.pads;
    int64_t added[2 * PRT_MAX_RANK] = {0}, total[2 * PRT_MAX_RANK];

    if (!prt_node_is(pad, "Pad") || !weights || weights->shape.rank < 3 ||
        prt_input_id(anchor, PRT_CONV_BIAS) == anchor->inputs[PRT_CONV_INPUT] ||
        (params.window.auto_pad != PRT_AUTO_PAD_NOTSET && (params.window.auto_pad != PRT_AUTO_PAD_VALID || own.count)))
        return PRT_OK;

    const size_t rank = weights->shape.rank, spatial = rank - 2;
    if ((own.count != 0 && own.count != 2 * spatial) || !read_zero_pads(editor, pad, rank, added))
        return PRT_OK;
    for (size_t i = 0; i < 2 * spatial; i++) {
        if (own.count && (own.items[i] < 0 || own.items[i] > LARGEST_FOLDED_PAD))
            return PRT_OK;
        total[i] = added[i / spatial * rank + 2 + i % spatial] + (own.count ? own.items[i] : 0);
    }
    params.window.auto_pad = PRT_AUTO_PAD_NOTSET;
    params.window.pads = (prt_ints){prt_keep(editor, total, 2 * spatial * sizeof *total), 2 * spatial};

    const prt_value_id inputs[] = {pad->inputs[0], anchor->inputs[1], prt_input_id(anchor, PRT_CONV_BIAS)};
    prt_node proposal = *anchor;
    proposal.inputs = inputs;
    proposal.params = prt_keep(editor, &params, sizeof params);
    proposal.rewrite = "padding";
    if (!params.window.pads.items || !proposal.params)
        return prt_out_of_memory(editor->error);
    return prt_replace(editor, &proposal, (const prt_node *[]){pad, anchor}, 2);
}

enum { SCALE, SHIFT, MEAN, VARIANCE, STATISTIC_COUNT };

typedef struct folding {
    const prt_tensor *weights, *bias, *statistics[STATISTIC_COUNT];
    double epsilon;
    size_t channels, groups;
    bool is_transposed;
} folding;

static bool is_channel_vector(const prt_tensor *tensor, size_t channels)
{
    return tensor && tensor->type == PRT_FLOAT32 && tensor->shape.rank == 1 && prt_tensor_count(tensor) == channels;
}

static double channel_factor(const folding *fold, size_t channel)
{
    return prt_get_double(fold->statistics[SCALE], channel) /
           sqrt(prt_get_double(fold->statistics[VARIANCE], channel) + fold->epsilon);
}

static bool describe_folding(const prt_editor *editor, const prt_node *conv, const prt_node *normalization,
                             folding *fold)
{
    const prt_batch_normalization_params *params = normalization->params;

    *fold = (folding){.weights = prt_constant(editor, conv->inputs[PRT_CONV_WEIGHTS]),
                      .bias = prt_constant(editor, prt_input_id(conv, PRT_CONV_BIAS)),
                      .epsilon = params->epsilon,
                      .groups = (size_t)((const prt_conv_params *)conv->params)->groups,
                      .is_transposed = conv->op->family == PRT_FAMILY_CONV_TRANSPOSE};
    if (params->is_training || params->per_activation || normalization->output_count != 1 || !fold->weights ||
        fold->weights->type != PRT_FLOAT32 || fold->weights->shape.rank < 3 || prt_tensor_count(fold->weights) == 0 ||
        fold->groups == 0 || (size_t)fold->weights->shape.dims[0] % fold->groups != 0)
        return false;
    fold->channels = fold->is_transposed ? (size_t)fold->weights->shape.dims[1] * fold->groups
                                         : (size_t)fold->weights->shape.dims[0];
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

static void scale_weights(const folding *fold, float *weights)
{
    const prt_shape *shape = &fold->weights->shape;
    const size_t run = prt_shape_product(shape, fold->is_transposed ? 2 : 1, shape->rank);
    const size_t runs = prt_shape_count(shape) / run, group_outputs = fold->channels / fold->groups;

    memcpy(weights, fold->weights->data, prt_tensor_bytes(fold->weights));
    for (size_t i = 0; i < runs; i++) {
        const size_t channel = i / (runs / fold->groups) * group_outputs + i % group_outputs;
        const double factor = channel_factor(fold, channel);

        for (size_t k = i * run; k < (i + 1) * run; k++)
            weights[k] = (float)(weights[k] * factor);
    }
}

prt_status prt_fold_batch_normalization(prt_editor *editor, const prt_node *anchor)
{
    const prt_node *conv =
        prt_node_is(anchor, "BatchNormalization") ? prt_private_producer(editor, anchor->inputs[0]) : NULL;
    folding fold;

    if (!conv || !(prt_node_is(conv, "Conv") || prt_node_is(conv, "ConvTranspose")) ||
        !describe_folding(editor, conv, anchor, &fold))
        return PRT_OK;

    prt_value_id inputs[3] = {conv->inputs[PRT_CONV_INPUT]};
    void *weights, *bias;
    PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &fold.weights->shape, &inputs[PRT_CONV_WEIGHTS], &weights));
    PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &fold.statistics[SCALE]->shape, &inputs[PRT_CONV_BIAS], &bias));
    scale_weights(&fold, weights);
    prt_release_file_pages(editor->plan, fold.weights);
    for (size_t channel = 0; channel < fold.channels; channel++) {
        const double centred =
            (fold.bias ? prt_get_double(fold.bias, channel) : 0) - prt_get_double(fold.statistics[MEAN], channel);

        ((float *)bias)[channel] =
            (float)(centred * channel_factor(&fold, channel) + prt_get_double(fold.statistics[SHIFT], channel));
    }

    prt_node proposal = *conv;
    proposal.inputs = inputs;
    proposal.input_count = PRT_COUNT(inputs);
    proposal.rewrite = "batch normalization";
    return prt_replace(editor, &proposal, (const prt_node *[]){conv, anchor}, 2);
}
