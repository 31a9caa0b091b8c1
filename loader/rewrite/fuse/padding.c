/* Folding a Pad into the window of the convolution or pool after it. */
#include <math.h>

#include "kernels/ops/conv/conv.h"
#include "kernels/ops/conv/pool.h"
#include "kernels/ops/quantized/integer_gemm.h"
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

static bool fills_with(const prt_editor *editor, const prt_node *pad, double value)
{
    const prt_pad_params *params = PRT_NODE_PARAMS(pad, prt_pad_params);
    const prt_tensor *fill = prt_constant(editor, prt_input_id(pad, PAD_FILL));

    if (params->mode != PRT_PAD_CONSTANT)
        return false;
    if (prt_input_id(pad, PAD_FILL) == PRT_NO_VALUE)
        return params->value == value;
    return fill && fill->type == PRT_FLOAT32 && prt_tensor_count(fill) == 1 && prt_get_double(fill, 0) == value;
}

/* NULL unless that input is a constant list of int64. */
static const prt_tensor *constant_list(const prt_editor *editor, const prt_node *pad, size_t input)
{
    const prt_tensor *list = prt_constant(editor, prt_input_id(pad, input));

    return list && list->type == PRT_INT64 && list->shape.rank == 1 ? list : NULL;
}

/* Fills the zeroed `pads` as a window has them: the beginnings of the spatial axes, and then their ends. False unless
 * the node only enlarges the spatial axes of a tensor of that rank, by constant amounts. */
static bool read_spatial_pads(const prt_editor *editor, const prt_node *pad, size_t rank, int64_t *pads)
{
    const prt_ints attribute = PRT_NODE_PARAMS(pad, prt_pad_params)->pads;
    const prt_tensor *amounts = constant_list(editor, pad, PAD_AMOUNTS), *axes = constant_list(editor, pad, PAD_AXES);
    const size_t count = axes ? prt_tensor_count(axes) : rank;
    unsigned seen = 0;

    if ((pad->input_count > PAD_AMOUNTS && !amounts) || (prt_input_id(pad, PAD_AXES) != PRT_NO_VALUE && !axes) ||
        (amounts ? prt_tensor_count(amounts) : attribute.count) != 2 * count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const int64_t written = axes ? prt_get_integer(axes, i) : (int64_t)i;
        const size_t axis = (size_t)(written < 0 ? written + (int64_t)rank : written);

        if (axis >= rank || (seen >> axis & 1))
            return false;
        seen |= 1U << axis;
        for (size_t end = 0; end < 2; end++) {
            const int64_t amount =
                amounts ? prt_get_integer(amounts, end * count + i) : attribute.items[end * count + i];

            if (!is_foldable_amount(amount) || (axis < LEADING_AXES && amount != 0))
                return false;
            if (axis >= LEADING_AXES)
                pads[end * (rank - LEADING_AXES) + axis - LEADING_AXES] = amount;
        }
    }
    return true;
}

/* Adds the window's own pads to `count` others. False if its own depend on the input's shape, or are unsuitable. */
static bool add_own_pads(const prt_window_params *window, size_t count, int64_t *pads)
{
    const prt_ints own = window->pads;

    if (own.count == 0)
        return window->auto_pad == PRT_AUTO_PAD_NOTSET || window->auto_pad == PRT_AUTO_PAD_VALID;
    if (window->auto_pad != PRT_AUTO_PAD_NOTSET || own.count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!is_foldable_amount(own.items[i]))
            return false;
        pads[i] += own.items[i];
    }
    return true;
}

static prt_status keep_pads(prt_editor *editor, prt_window_params *window, const int64_t *pads, size_t count)
{
    window->auto_pad = PRT_AUTO_PAD_NOTSET;
    window->pads = (prt_ints){prt_keep(editor, pads, count * sizeof *pads), count};
    return window->pads.items ? PRT_OK : prt_out_of_memory(editor->error);
}

/* Of an empty input, a window sees nothing but the fill. */
static bool has_input_elements(const prt_call *call)
{
    return prt_tensor_count(call->inputs[0]) > 0;
}

/* Proposes the anchor, with other parameters, on the Pad's input. */
static prt_status propose(prt_editor *editor, const prt_node *pad, const prt_node *anchor, const void *params)
{
    prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT] = {pad->inputs[0]};
    prt_node proposal = *anchor;

    PRT_ASSERT(anchor->input_count <= PRT_COUNT(inputs) && anchor->extra_count == 0);
    for (size_t i = 1; i < anchor->input_count; i++) {
        inputs[i] = anchor->inputs[i];
        if (inputs[i] == anchor->inputs[0])
            return PRT_OK;
    }
    proposal.inputs = inputs;
    proposal.params = prt_keep(editor, params, anchor->op->params_size);
    proposal.rewrite = "padding";
    proposal.precondition = has_input_elements;
    if (!proposal.params)
        return prt_out_of_memory(editor->error);
    return prt_replace(editor, &proposal, (const prt_node *[]){pad, anchor}, 2);
}

/* `window` lies in `params`, which are a copy of the convolution's. */
static prt_status fold_into_window(prt_editor *editor, const prt_node *pad, const prt_node *conv, size_t weights_input,
                                   prt_window_params *window, const void *params)
{
    const prt_tensor *weights = prt_constant(editor, conv->inputs[weights_input]);

    if (!weights || weights->shape.rank <= LEADING_AXES)
        return PRT_OK;

    const size_t count = 2 * (weights->shape.rank - LEADING_AXES);
    int64_t pads[2 * PRT_MAX_RANK] = {0};

    if (!read_spatial_pads(editor, pad, weights->shape.rank, pads) || !add_own_pads(window, count, pads))
        return PRT_OK;
    PRT_TRY(keep_pads(editor, window, pads, count));
    return propose(editor, pad, conv, params);
}

static prt_status fold_into_conv(prt_editor *editor, const prt_node *pad, const prt_node *conv)
{
    prt_conv_params params = *PRT_NODE_PARAMS(conv, prt_conv_params);

    if (!fills_with(editor, pad, 0))
        return PRT_OK;
    return fold_into_window(editor, pad, conv, PRT_CONV_WEIGHTS, &params.window, &params);
}

/* An integer convolution pads with its input's zero point. */
static prt_status fold_into_integer_conv(prt_editor *editor, const prt_node *pad, const prt_node *conv)
{
    const prt_tensor *fill = prt_constant(editor, prt_input_id(pad, PAD_FILL));
    const prt_tensor *zero_point = prt_constant(editor, prt_input_id(conv, PRT_QGEMM_A_ZERO_POINT));
    prt_qgemm_params params = *PRT_NODE_PARAMS(conv, prt_qgemm_params);

    if (PRT_NODE_PARAMS(pad, prt_pad_params)->mode != PRT_PAD_CONSTANT || !fill || !zero_point ||
        fill->type != zero_point->type || prt_tensor_count(fill) != 1 || prt_tensor_count(zero_point) != 1 ||
        prt_get_double(fill, 0) != prt_get_double(zero_point, 0) || conv->precondition)
        return PRT_OK;
    return fold_into_window(editor, pad, conv, PRT_QGEMM_B, &params.conv.window, &params);
}

/* Whether the pool treats the fill as it does its own padding. A maximum ignores a fill that no element is below. An
 * average counts zeros, so it must count its own padding too if it has any. */
static bool acts_as_padding(const prt_editor *editor, const prt_node *pad, const prt_pool_params *params)
{
    if (params->kind == PRT_POOL_MAX)
        return fills_with(editor, pad, -INFINITY) ||
               (fills_with(editor, pad, 0) && prt_node_is(prt_producer(editor, pad->inputs[0]), "Relu"));
    for (size_t i = 0; i < params->window.pads.count; i++)
        if (params->window.pads.items[i] != 0 && !params->count_padding)
            return false;
    return fills_with(editor, pad, 0);
}

/* Whether every window takes in at least one element of an input that has some. */
static bool always_meets_input(const prt_window_params *window, const int64_t *pads)
{
    for (size_t i = 0; i < window->dilations.count; i++)
        if (window->dilations.items[i] != 1)
            return false;
    for (size_t i = 0; i < 2 * window->kernel.count; i++)
        if (pads[i] >= window->kernel.items[i % window->kernel.count])
            return false;
    return !window->ceil_mode;
}

static prt_status fold_into_pool(prt_editor *editor, const prt_node *pad, const prt_node *pool)
{
    prt_pool_params params = *PRT_NODE_PARAMS(pool, prt_pool_params);
    const size_t rank = params.window.kernel.count + LEADING_AXES, count = 2 * params.window.kernel.count;
    int64_t pads[2 * PRT_MAX_RANK] = {0};

    if (count == 0 || rank > PRT_MAX_RANK || pool->output_count > 1 || !acts_as_padding(editor, pad, &params) ||
        !read_spatial_pads(editor, pad, rank, pads) || !add_own_pads(&params.window, count, pads) ||
        !always_meets_input(&params.window, pads))
        return PRT_OK;
    params.count_padding = params.kind == PRT_POOL_AVERAGE;
    PRT_TRY(keep_pads(editor, &params.window, pads, count));
    return propose(editor, pad, pool, &params);
}

prt_status prt_fold_padding(prt_editor *editor, const prt_node *anchor)
{
    const bool is_conv = prt_node_is(anchor, "Conv");
    const bool is_integer_conv =
        anchor->op->family == PRT_FAMILY_INTEGER_CONV && anchor->op->subtype == PRT_SIGNATURE_QLINEAR;

    if (!is_conv && !is_integer_conv && !prt_node_is(anchor, "MaxPool") && !prt_node_is(anchor, "AveragePool"))
        return PRT_OK;

    const prt_node *pad = prt_private_producer(editor, anchor->inputs[0]);
    if (!prt_node_is(pad, "Pad"))
        return PRT_OK;
    if (is_integer_conv)
        return fold_into_integer_conv(editor, pad, anchor);
    return is_conv ? fold_into_conv(editor, pad, anchor) : fold_into_pool(editor, pad, anchor);
}
