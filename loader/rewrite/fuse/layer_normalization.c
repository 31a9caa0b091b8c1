/* Fusing layer and RMS normalisation over the last axis, where they are written out. The division is fused first, with
 * a scale of 1. A Mul by a constant then becomes its scale, and an Add of a constant after that its bias. */
#include "kernels/ops/normalization/normalization.h"
#include "kernels/ops/reduce/reduce.h"
#include "kernels/ops/registry.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

/* LayerNormalization's inputs. */
enum { X, SCALE, BIAS, INPUT_COUNT };

/* The names of the first two stages, which tell by their addresses how far a fused node has come. */
static const char unscaled[] = "normalization", scaled[] = "normalization and scale";
static const char complete[] = "normalization, scale and bias";

/* A ReduceMean that keeps one axis, with length 1. */
static bool match_mean(prt_match *match, const prt_node *node, int64_t *axis)
{
    if (!node || !prt_node_is(node, "ReduceMean") || !prt_match_node(match, node))
        return false;

    const prt_reduce_params *params = PRT_NODE_PARAMS(node, prt_reduce_params);
    const prt_tensor *axes = prt_constant(match->editor, prt_input_id(node, 1));
    if (node->input_count == 1 && params->axes.count == 1)
        *axis = params->axes.items[0];
    else if (axes && axes->type == PRT_INT64 && prt_tensor_count(axes) == 1)
        *axis = prt_get_integer(axes, 0);
    else
        return false;
    return params->keep_dims;
}

/* The argument of a square. */
static bool match_square(prt_match *match, prt_value_id value, prt_value_id *base)
{
    prt_factors square = {0};
    const bool is_product = prt_match_product(match, value, &square);

    *base = square.factors[0];
    return is_product && prt_is_power(&square, 1, *base, 2);
}

/* Sqrt(mean(x ^ 2) + epsilon) */
static bool match_deviation(prt_match *match, prt_value_id value, prt_value_id *x,
                            prt_layer_normalization_params *params)
{
    const prt_node *root = prt_match_function(match, value, PRT_SQRT);
    prt_value_id variance;
    double epsilon;

    if (!root || !prt_match_offset(match, root->inputs[0], &epsilon, &variance))
        return false;

    const prt_node *mean = prt_private_producer(match->editor, variance);
    params->epsilon = (float)epsilon;
    return match_mean(match, mean, &params->axis) && match_square(match, mean->inputs[0], x);
}

/* Reciprocal(*divisor) or 1 / *divisor */
static bool match_reciprocal(prt_match *match, prt_value_id value, prt_value_id *divisor)
{
    const prt_node *node = prt_private_producer(match->editor, value);
    double one = 0;

    if (!prt_node_applies(node, PRT_RECIPROCAL) &&
        !(prt_node_applies(node, PRT_DIV) && prt_match_scalar(match, node->inputs[0], &one) && one == 1))
        return false;
    *divisor = node->inputs[node->input_count - 1];
    return prt_match_node(match, node);
}

/* *dividend / *divisor, or *dividend times the reciprocal of *divisor */
static bool match_quotient(prt_match *match, const prt_node *node, prt_value_id *dividend, prt_value_id *divisor)
{
    if (prt_node_applies(node, PRT_DIV)) {
        *dividend = node->inputs[0];
        *divisor = node->inputs[1];
        return prt_match_node(match, node);
    }
    for (size_t side = 0; side < 2 && prt_node_applies(node, PRT_MUL); side++) {
        *dividend = node->inputs[1 - side];
        if (match_reciprocal(match, node->inputs[side], divisor))
            return prt_match_node(match, node);
    }
    return false;
}

/* *x - mean(*x). Its nodes have two readers each in most files, so they need not be private. */
static bool match_centred(prt_match *match, prt_value_id value, int64_t axis, prt_value_id *x)
{
    const prt_node *difference = prt_producer(match->editor, value);
    int64_t mean_axis;

    if (!prt_node_applies(difference, PRT_SUB) || !prt_match_node(match, difference))
        return false;

    const prt_node *mean = prt_producer(match->editor, difference->inputs[1]);
    *x = difference->inputs[0];
    return match_mean(match, mean, &mean_axis) && mean_axis == axis && mean->inputs[0] == *x;
}

static bool normalizes_last_axis(const prt_call *call)
{
    const prt_layer_normalization_geometry *geometry = PRT_GEOMETRY(call, prt_layer_normalization_geometry);

    return call->inputs[0]->type == PRT_FLOAT32 && geometry->split.axis + 1 == call->inputs[0]->shape.rank &&
           prt_shape_equal(&call->inputs[0]->shape, &call->outputs[0]->shape);
}

static prt_status fuse_unscaled(prt_editor *editor, const prt_node *anchor)
{
    prt_layer_normalization_params params = {.statistics_type = PRT_FLOAT32};
    prt_match match = {.editor = editor};
    prt_value_id dividend, divisor, squared, x, other_x, inputs[2];
    void *one;

    if (!match_quotient(&match, anchor, &dividend, &divisor) || !match_deviation(&match, divisor, &squared, &params))
        return PRT_OK;

    /* It is a layer normalisation if both the dividend and what is squared are the same x less its mean. */
    prt_match centred = match;
    params.is_rms = !match_centred(&centred, dividend, params.axis, &x) ||
                    !match_centred(&centred, squared, params.axis, &other_x) || x != other_x;

    prt_node proposal = {.op = prt_find_operator(PRT_DOMAIN_onnx, "LayerNormalization"),
                         .inputs = inputs,
                         .input_count = 2,
                         .rewrite = unscaled,
                         .precondition = normalizes_last_axis};
    if (!proposal.op || (params.is_rms && dividend != squared))
        return PRT_OK;
    inputs[X] = params.is_rms ? dividend : x;
    PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &(prt_shape){0}, &inputs[SCALE], &one));
    *(float *)one = 1;
    proposal.params = prt_keep(editor, &params, sizeof params);
    return prt_replace_match(editor, params.is_rms ? &match : &centred, &proposal);
}

/* Makes the anchor's constant operand input `input` of a normalisation that has come as far as `stage`. */
static prt_status absorb_constant(prt_editor *editor, const prt_node *anchor, const char *stage, size_t input)
{
    for (size_t side = 0; side < 2; side++) {
        const prt_node *base = prt_private_producer(editor, anchor->inputs[side]);

        if (!base || base->rewrite != stage || !prt_constant(editor, anchor->inputs[1 - side]))
            continue;

        prt_value_id inputs[INPUT_COUNT] = {base->inputs[X], base->inputs[SCALE]};
        prt_node proposal = *base;
        inputs[input] = anchor->inputs[1 - side];
        proposal.inputs = inputs;
        proposal.input_count = input + 1;
        proposal.rewrite = stage == unscaled ? scaled : complete;
        return prt_replace(editor, &proposal, (const prt_node *[]){base, anchor}, 2);
    }
    return PRT_OK;
}

/* ---- TensorFlow's form: x * factor + (bias - mean(x) * factor), with factor = scale / deviation ---- */

static bool is_centred(prt_match *match, prt_value_id value, int64_t axis, prt_value_id x)
{
    prt_value_id source;

    return match_centred(match, value, axis, &source) && source == x;
}

/* mean((x - mean(x)) ^ 2). Newer versions take off mean(x - mean(x)) ^ 2, which is 0 but for rounding, and then
 * apply a Relu. */
static bool match_variance(prt_match *match, prt_value_id value, prt_value_id x, int64_t *axis)
{
    const prt_node *bound = prt_match_function(match, value, PRT_RELU);
    const prt_node *corrected = prt_match_function(match, bound ? bound->inputs[0] : value, PRT_SUB);
    const prt_node *mean = prt_private_producer(match->editor, corrected ? corrected->inputs[0] : value);
    prt_value_id base;
    int64_t other_axis;

    if (!match_mean(match, mean, axis) || !match_square(match, mean->inputs[0], &base) ||
        !is_centred(match, base, *axis, x))
        return false;
    if (!corrected)
        return true;
    if (!match_square(match, corrected->inputs[1], &base))
        return false;
    mean = prt_producer(match->editor, base);
    return match_mean(match, mean, &other_axis) && other_axis == *axis && is_centred(match, mean->inputs[0], *axis, x);
}

/* The operand of a Mul that is not `known`. */
static bool match_other_factor(prt_match *match, prt_value_id value, prt_value_id known, prt_value_id *other)
{
    const prt_node *product = prt_match_function(match, value, PRT_MUL);

    if (!product || (product->inputs[0] != known && product->inputs[1] != known))
        return false;
    *other = product->inputs[product->inputs[0] == known];
    return true;
}

/* Fills in the inputs, which follow from the Sub of the bias, and from the value that is added to it. */
static bool match_moments(prt_match *match, const prt_node *shift, prt_value_id scaled_x, prt_value_id *inputs,
                          prt_layer_normalization_params *params)
{
    const prt_editor *editor = match->editor;
    const prt_node *scaled_mean = prt_match_function(match, shift->inputs[1], PRT_MUL);
    const prt_node *mean = scaled_mean ? prt_producer(editor, scaled_mean->inputs[0]) : NULL;
    prt_value_id factor, deviation, variance;
    int64_t axis;
    double epsilon;

    if (!match_mean(match, mean, &axis) || !match_other_factor(match, scaled_x, mean->inputs[0], &factor) ||
        factor != scaled_mean->inputs[1])
        return false;

    const prt_node *scaling = prt_producer(editor, factor);
    if (!prt_node_applies(scaling, PRT_MUL) || !prt_match_node(match, scaling) ||
        !match_reciprocal(match, scaling->inputs[0], &deviation))
        return false;
    inputs[X] = mean->inputs[0];
    inputs[SCALE] = scaling->inputs[1];
    inputs[BIAS] = shift->inputs[0];

    const prt_node *root = prt_match_function(match, deviation, PRT_SQRT);
    if (!root || !prt_match_offset(match, root->inputs[0], &epsilon, &variance))
        return false;
    params->epsilon = (float)epsilon;
    return prt_constant(editor, inputs[SCALE]) && prt_constant(editor, inputs[BIAS]) &&
           match_variance(match, variance, inputs[X], &params->axis) && params->axis == axis;
}

static prt_status fuse_moments(prt_editor *editor, const prt_node *anchor)
{
    prt_layer_normalization_params params = {.statistics_type = PRT_FLOAT32};
    prt_match match = prt_match_from(editor, anchor);
    const prt_node *shift = prt_match_function(&match, anchor->inputs[1], PRT_SUB);
    prt_value_id inputs[INPUT_COUNT];
    prt_node proposal = {.op = prt_find_operator(PRT_DOMAIN_onnx, "LayerNormalization"),
                         .inputs = inputs,
                         .input_count = INPUT_COUNT,
                         .rewrite = complete,
                         .precondition = normalizes_last_axis};

    if (!proposal.op || !shift || !match_moments(&match, shift, anchor->inputs[0], inputs, &params))
        return absorb_constant(editor, anchor, scaled, BIAS);
    proposal.params = prt_keep(editor, &params, sizeof params);
    return prt_replace_match(editor, &match, &proposal);
}

prt_status prt_fuse_layer_normalization(prt_editor *editor, const prt_node *anchor)
{
    if (prt_node_applies(anchor, PRT_ADD))
        return fuse_moments(editor, anchor);
    if (prt_node_applies(anchor, PRT_MUL) &&
        (prt_constant(editor, anchor->inputs[0]) || prt_constant(editor, anchor->inputs[1])))
        return absorb_constant(editor, anchor, unscaled, SCALE);
    return fuse_unscaled(editor, anchor);
}
