/* Joining convolutions into a ConvBlock, so that a backend may run them together while their data is in the cache: a
 * depthwise one with its neighbours, two pointwise ones, or a pointwise one with the scaling or the
 * normalization of its input. */
#include "kernels/ops/conv/conv_block.h"

#include <math.h>
#include <string.h>

#include "kernels/ops/normalization/normalization.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

/* Channels. A group of no more than these counts as depthwise, since some backend may fit several in a vector. */
enum { MAX_NARROW_GROUP = 8 };

typedef enum layer_kind { NO_LAYER, DENSE, POINTWISE, DEPTHWISE } layer_kind;

typedef struct layers {
    prt_conv_block_params params;
    prt_value_id inputs[1 + 2 * PRT_MAX_CONV_BLOCK_LAYERS + PRT_MAX_STAGES];
} layers;

static layer_kind kind_of(const prt_editor *editor, const prt_node *node)
{
    if (!prt_node_in_family(node, PRT_FAMILY_CONV))
        return NO_LAYER;

    const prt_tensor *weights = prt_constant(editor, node->inputs[PRT_CONV_WEIGHTS]);
    const int64_t groups = PRT_NODE_PARAMS(node, prt_conv_params)->groups;

    if (!weights || weights->type != PRT_FLOAT32 || weights->shape.rank != 4 || !prt_is_data(editor, node->outputs[0]))
        return NO_LAYER;
    if (groups == 1)
        return weights->shape.dims[2] == 1 && weights->shape.dims[3] == 1 ? POINTWISE : DENSE;

    const int64_t group_size = weights->shape.dims[1];
    return group_size <= MAX_NARROW_GROUP && weights->shape.dims[0] / groups == group_size ? DEPTHWISE : NO_LAYER;
}

static void add_layer(layers *found, const prt_node *conv)
{
    const size_t layer = found->params.count++;

    PRT_ASSERT(layer < PRT_MAX_CONV_BLOCK_LAYERS);
    if (layer == 0)
        found->inputs[0] = conv->inputs[PRT_CONV_INPUT];
    found->params.layers[layer] = PRT_NODE_PARAMS(conv, prt_conv_params);
    found->params.epilogues[layer] = conv->epilogue;
    found->inputs[prt_conv_block_input(layer, PRT_CONV_WEIGHTS)] = conv->inputs[PRT_CONV_WEIGHTS];
    found->inputs[prt_conv_block_input(layer, PRT_CONV_BIAS)] = prt_input_id(conv, PRT_CONV_BIAS);
}

/* A depthwise layer follows a dense or pointwise one, and a pointwise layer follows a depthwise one. */
static bool can_follow(layer_kind earlier, layer_kind later)
{
    if (later == DEPTHWISE)
        return earlier == DENSE || earlier == POINTWISE;
    return later == POINTWISE && earlier == DEPTHWISE;
}

/* Whether a pointwise layer with these neighbours is the wide middle of a perceptron. A narrow one is better left to
 * begin a depthwise block. */
static bool narrows_again(const prt_editor *editor, const prt_node *earlier, const prt_node *later)
{
    const int64_t *widening = prt_constant(editor, earlier->inputs[PRT_CONV_WEIGHTS])->shape.dims;
    const int64_t *narrowing = prt_constant(editor, later->inputs[PRT_CONV_WEIGHTS])->shape.dims;

    return widening[0] > widening[1] && narrowing[0] < narrowing[1];
}

/* Fills in the layers before the anchor, which is of the kind `last`. */
static bool match_earlier(const prt_editor *editor, const prt_node *earlier, const prt_node *anchor, layer_kind last,
                          layers *found)
{
    const layer_kind kind = kind_of(editor, earlier);

    if (last == POINTWISE && earlier->op == &prt_operator_internal_ConvBlock) {
        found->params = *PRT_NODE_PARAMS(earlier, prt_conv_block_params);
        memcpy(found->inputs, earlier->inputs, earlier->input_count * sizeof *found->inputs);
        return found->params.depthwise == found->params.count - 1;
    }
    if (last == POINTWISE && kind == POINTWISE && narrows_again(editor, earlier, anchor))
        found->params.depthwise = PRT_NO_DEPTHWISE_LAYER;
    else if (can_follow(kind, last))
        found->params.depthwise = last == DEPTHWISE ? 1 : 0;
    else
        return false;
    add_layer(found, earlier);
    return true;
}

/* The value between two layers is never stored, so the later layer may read it only as its input 0. */
static bool reads_input_once(const prt_node *node)
{
    for (size_t index = 1; index < node->input_count + node->extra_count; index++)
        if (node->inputs[index] == node->inputs[0])
            return false;
    return true;
}

static size_t input_count(const prt_conv_block_params *params)
{
    return params->is_normalized ? PRT_CONV_BLOCK_VARIANCE + 1 : 1 + 2 * params->count + params->is_scaled;
}

static const char *rewrite_name(const prt_conv_block_params *params)
{
    if (params->is_normalized)
        return "pre-activation";
    return params->is_scaled ? "channel scaling" : "convolution block";
}

static prt_status propose(prt_editor *editor, layers *found, const prt_node *earlier, const prt_node *anchor)
{
    const prt_node proposal = {.op = &prt_operator_internal_ConvBlock,
                               .params = prt_keep(editor, &found->params, sizeof found->params),
                               .inputs = found->inputs,
                               .input_count = input_count(&found->params),
                               .extra_count = anchor->extra_count,
                               .rewrite = rewrite_name(&found->params),
                               .precondition = prt_epilogue_fits,
                               .epilogue = anchor->epilogue};

    if (!proposal.params)
        return prt_out_of_memory(editor->error);
    memcpy(found->inputs + proposal.input_count, anchor->inputs + anchor->input_count,
           anchor->extra_count * sizeof *found->inputs);
    return prt_replace(editor, &proposal, (const prt_node *[]){earlier, anchor}, 2);
}

prt_status prt_fuse_conv_block(prt_editor *editor, const prt_node *anchor)
{
    const layer_kind last = kind_of(editor, anchor);
    const prt_node *earlier = last == NO_LAYER ? NULL : prt_private_producer(editor, anchor->inputs[PRT_CONV_INPUT]);
    layers found = {0};
    size_t scale;

    if (!earlier || earlier->extra_count > 0 || !reads_input_once(anchor))
        return PRT_OK;
    if (last == POINTWISE && prt_scales_channels(editor, earlier, &scale)) {
        found.params = (prt_conv_block_params){.depthwise = PRT_NO_DEPTHWISE_LAYER, .is_scaled = true};
        add_layer(&found, anchor);
        found.inputs[0] = earlier->inputs[1 - scale];
        found.inputs[PRT_CONV_BLOCK_SCALE] = earlier->inputs[scale];
    } else if (match_earlier(editor, earlier, anchor, last, &found)) {
        add_layer(&found, anchor);
    } else {
        return PRT_OK;
    }
    return propose(editor, &found, earlier, anchor);
}

/* False unless the node is a BatchNormalization for inference, with at most a clamp after it. */
static bool read_normalization(const prt_node *node, prt_conv_block_params *block)
{
    if (!prt_node_in_family(node, PRT_FAMILY_BATCH_NORMALIZATION))
        return false;

    const prt_batch_normalization_params *params = PRT_NODE_PARAMS(node, prt_batch_normalization_params);
    const prt_epilogue *epilogue = node->epilogue;

    *block = (prt_conv_block_params){.depthwise = PRT_NO_DEPTHWISE_LAYER,
                                     .is_normalized = true,
                                     .epsilon = params->epsilon,
                                     .low = -INFINITY,
                                     .high = INFINITY};
    if (params->is_training || params->per_activation)
        return false;
    return !epilogue || (epilogue->count == 1 && prt_stage_is_clamp(&epilogue->stages[0], &block->low, &block->high));
}

prt_status prt_fuse_pre_activation(prt_editor *editor, const prt_node *anchor)
{
    if (kind_of(editor, anchor) != POINTWISE || !reads_input_once(anchor))
        return PRT_OK;

    const prt_node *earlier = prt_private_producer(editor, anchor->inputs[PRT_CONV_INPUT]);
    layers found = {0};

    if (!read_normalization(earlier, &found.params))
        return PRT_OK;
    add_layer(&found, anchor);
    found.inputs[0] = earlier->inputs[0];
    for (size_t i = 1; i < earlier->input_count; i++)
        found.inputs[PRT_CONV_BLOCK_SCALE + i - 1] = earlier->inputs[i];
    return propose(editor, &found, earlier, anchor);
}
