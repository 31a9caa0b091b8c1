/* Folding a Pad of zeros into the window of the Conv after it. */
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/shape/pad.h"
#include "loader/rewrite/rewrites.h"

/* A window's pads must fit in 31 bits, even summed. */
enum { MAX_FOLDED_PAD = 1 << 20 };

/* Pad's inputs. Before opset 11, the amounts and the fill are attributes. */
enum { PAD_AMOUNTS = 1, PAD_FILL, PAD_AXES };

/* The batch and the channels come before the spatial axes. */
enum { LEADING_AXES = 2 };

static bool is_foldable_amount(int64_t amount)
{
    return amount >= 0 && amount <= MAX_FOLDED_PAD;
}

static bool fills_with_zeros(const prt_editor *editor, const prt_node *pad)
{
    const prt_pad_params *params = PRT_NODE_PARAMS(pad, prt_pad_params);
    const prt_tensor *fill = prt_constant(editor, prt_input_id(pad, PAD_FILL));

    if (params->mode != PRT_PAD_CONSTANT || params->value != 0)
        return false;
    if (pad->input_count <= PAD_FILL)
        return true;
    return fill && fill->type == PRT_FLOAT32 && prt_tensor_count(fill) == 1 && prt_get_double(fill, 0) == 0;
}

/* Fills `pads` as a window has them: the beginnings of the spatial axes, and then their ends. False unless the node
 * only enlarges the spatial axes of a tensor of that rank, by constant amounts. */
static bool read_spatial_pads(const prt_editor *editor, const prt_node *pad, size_t rank, int64_t *pads)
{
    const prt_ints attribute = PRT_NODE_PARAMS(pad, prt_pad_params)->pads;
    const prt_tensor *amounts = prt_constant(editor, prt_input_id(pad, PAD_AMOUNTS));

    if (pad->input_count > PAD_AXES)
        return false;
    if (pad->input_count > PAD_AMOUNTS && (!amounts || amounts->type != PRT_INT64 || amounts->shape.rank != 1))
        return false;
    if ((amounts ? prt_tensor_count(amounts) : attribute.count) != 2 * rank)
        return false;
    for (size_t i = 0; i < 2 * rank; i++) {
        const int64_t amount = amounts ? prt_get_integer(amounts, i) : attribute.items[i];
        const bool is_spatial = i % rank >= LEADING_AXES;

        if (!is_foldable_amount(amount) || (!is_spatial && amount != 0))
            return false;
        if (is_spatial)
            *pads++ = amount;
    }
    return true;
}

/* Adds the convolution's own pads to `count` others. False if its own depend on the input's shape, or are unsuitable.
 */
static bool add_own_pads(const prt_conv_params *params, size_t count, int64_t *pads)
{
    const prt_ints own = params->window.pads;

    if (own.count == 0)
        return params->window.auto_pad == PRT_AUTO_PAD_NOTSET || params->window.auto_pad == PRT_AUTO_PAD_VALID;
    if (params->window.auto_pad != PRT_AUTO_PAD_NOTSET || own.count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!is_foldable_amount(own.items[i]))
            return false;
        pads[i] += own.items[i];
    }
    return true;
}

prt_status prt_fold_padding(prt_editor *editor, const prt_node *anchor)
{
    if (!prt_node_is(anchor, "Conv"))
        return PRT_OK;

    const prt_node *pad = prt_private_producer(editor, anchor->inputs[PRT_CONV_INPUT]);
    const prt_tensor *weights = prt_constant(editor, anchor->inputs[PRT_CONV_WEIGHTS]);
    const prt_value_id bias = prt_input_id(anchor, PRT_CONV_BIAS);

    if (!prt_node_is(pad, "Pad") || !weights || weights->shape.rank <= LEADING_AXES ||
        bias == anchor->inputs[PRT_CONV_INPUT])
        return PRT_OK;

    const size_t count = 2 * (weights->shape.rank - LEADING_AXES);
    prt_conv_params params = *PRT_NODE_PARAMS(anchor, prt_conv_params);
    int64_t pads[2 * PRT_MAX_RANK] = {0};

    if (!fills_with_zeros(editor, pad) || !read_spatial_pads(editor, pad, weights->shape.rank, pads) ||
        !add_own_pads(&params, count, pads))
        return PRT_OK;
    params.window.auto_pad = PRT_AUTO_PAD_NOTSET;
    params.window.pads = (prt_ints){prt_keep(editor, pads, count * sizeof *pads), count};

    const prt_value_id inputs[] = {pad->inputs[0], anchor->inputs[PRT_CONV_WEIGHTS], bias};
    prt_node proposal = *anchor;
    proposal.inputs = inputs;
    proposal.params = prt_keep(editor, &params, sizeof params);
    proposal.rewrite = "padding";
    if (!params.window.pads.items || !proposal.params)
        return prt_out_of_memory(editor->error);
    return prt_replace(editor, &proposal, (const prt_node *[]){pad, anchor}, 2);
}
