/* Matching elementwise nodes, scalar constants and products of factors. */
#include "loader/rewrite/match.h"

#include <float.h>
#include <math.h>

prt_match prt_match_from(const prt_editor *editor, const prt_node *anchor)
{
    return (prt_match){.editor = editor, .parts = {anchor}, .part_count = 1};
}

bool prt_node_applies(const prt_node *node, prt_elementwise_function function)
{
    if (!prt_node_in_family(node, PRT_FAMILY_ELEMENTWISE) || node->epilogue)
        return false;

    const prt_elementwise_params *params = PRT_NODE_PARAMS(node, prt_elementwise_params);
    const size_t arity = prt_function_arity(function);

    /* Old opsets broadcast the second operand in a way of their own. */
    if (params->function != function || (params->is_legacy && arity > 1))
        return false;
    return node->input_count == arity || function == PRT_CLIP;
}

bool prt_match_node(prt_match *match, const prt_node *node)
{
    if (!node || match->part_count == PRT_MAX_MATCHED)
        return false;
    match->parts[match->part_count++] = node;
    return true;
}

const prt_node *prt_match_function(prt_match *match, prt_value_id value, prt_elementwise_function function)
{
    const prt_node *node = prt_private_producer(match->editor, value);

    return prt_node_applies(node, function) && prt_match_node(match, node) ? node : NULL;
}

bool prt_match_scalar(prt_match *match, prt_value_id value, double *scalar)
{
    const prt_tensor *constant = prt_constant(match->editor, value);

    if (!constant || constant->type != PRT_FLOAT32 || prt_tensor_count(constant) != 1)
        return false;
    *scalar = prt_get_double(constant, 0);
    match->min_rank = PRT_MAX(match->min_rank, constant->shape.rank);
    return true;
}

bool prt_match_offset(prt_match *match, prt_value_id value, double *scalar, prt_value_id *other)
{
    const prt_node *sum = prt_match_function(match, value, PRT_ADD);

    for (size_t side = 0; sum && side < 2; side++) {
        *other = sum->inputs[1 - side];
        if (prt_match_scalar(match, sum->inputs[side], scalar))
            return true;
    }
    return false;
}

/* 2 or 3 if the node is a Pow with that constant exponent, of any numeric type. Otherwise 0. */
static size_t small_exponent(const prt_editor *editor, const prt_node *node)
{
    const prt_tensor *exponent = prt_node_applies(node, PRT_POW) ? prt_constant(editor, node->inputs[1]) : NULL;

    if (!exponent || exponent->shape.rank > 1 || prt_tensor_count(exponent) != 1 ||
        !prt_type_in(exponent->type, PRT_NUMERIC_TYPES))
        return 0;

    const double power = prt_get_double(exponent, 0);
    return power == 2 || power == 3 ? (size_t)power : 0;
}

static bool is_product_node(const prt_match *match, const prt_node *node)
{
    prt_match trial = {.editor = match->editor};
    double divisor;

    return prt_node_applies(node, PRT_MUL) || small_exponent(match->editor, node) > 0 ||
           (prt_node_applies(node, PRT_DIV) && prt_match_scalar(&trial, node->inputs[1], &divisor));
}

static bool add_factor(prt_factors *product, prt_value_id value, size_t times)
{
    if (product->count + times > PRT_MAX_FACTORS)
        return false;
    while (times-- > 0)
        product->factors[product->count++] = value;
    return true;
}

static bool multiply_by_node(prt_match *match, const prt_node *node, prt_factors *product);

static bool multiply_by(prt_match *match, prt_value_id value, prt_factors *product)
{
    const prt_node *node = prt_private_producer(match->editor, value);
    double scalar;

    if (prt_match_scalar(match, value, &scalar)) {
        product->coefficient *= scalar;
        return true;
    }
    return is_product_node(match, node) ? multiply_by_node(match, node, product) : add_factor(product, value, 1);
}

static bool multiply_by_node(prt_match *match, const prt_node *node, prt_factors *product)
{
    double divisor = 1;

    if (!prt_match_node(match, node))
        return false;
    if (prt_node_applies(node, PRT_POW)) {
        match->min_rank = PRT_MAX(match->min_rank, prt_constant(match->editor, node->inputs[1])->shape.rank);
        return add_factor(product, node->inputs[0], small_exponent(match->editor, node));
    }
    if (prt_node_applies(node, PRT_MUL)) {
        if (node->inputs[0] == node->inputs[1])
            return add_factor(product, node->inputs[0], 2);
        return multiply_by(match, node->inputs[0], product) && multiply_by(match, node->inputs[1], product);
    }
    PRT_ASSERT(prt_node_applies(node, PRT_DIV));
    prt_match_scalar(match, node->inputs[1], &divisor);
    product->coefficient /= divisor;
    return multiply_by(match, node->inputs[0], product);
}

bool prt_match_product_at(prt_match *match, const prt_node *node, prt_factors *product)
{
    *product = (prt_factors){.coefficient = 1};
    return is_product_node(match, node) && multiply_by_node(match, node, product);
}

bool prt_match_product(prt_match *match, prt_value_id value, prt_factors *product)
{
    *product = (prt_factors){.coefficient = 1};
    return multiply_by(match, value, product);
}

/* Whether the node computes its result from input 0 and constants. */
static bool follows_from_first_input(const prt_editor *editor, const prt_node *node)
{
    const size_t count = node->op->view ? 1 : node->input_count + node->extra_count;

    for (size_t i = 1; i < count; i++)
        if (prt_is_data(editor, node->inputs[i]))
            return false;
    return count > 0;
}

static bool comes_from_pool(const prt_editor *editor, prt_value_id value)
{
    enum { MAX_NODES = 12 }; /* two layers, their activations written out, and views around them */

    for (size_t passed = 0; passed < MAX_NODES; passed++) {
        const prt_node *node = prt_producer(editor, value);

        if (prt_node_is(node, "GlobalAveragePool") || prt_node_is(node, "ReduceMean"))
            return true;
        if (!node || !follows_from_first_input(editor, node))
            return false;
        value = node->inputs[0];
    }
    return false;
}

bool prt_scales_channels(const prt_editor *editor, const prt_node *node, size_t *side)
{
    if (!prt_node_applies(node, PRT_MUL) || !prt_is_data(editor, node->inputs[0]) ||
        !prt_is_data(editor, node->inputs[1]))
        return false;
    *side = comes_from_pool(editor, node->inputs[1]);
    return comes_from_pool(editor, node->inputs[0]) != (*side == 1);
}

bool prt_is_nearly(double value, double exact)
{
    return fabs(value - exact) <= 2 * FLT_EPSILON * fabs(exact);
}

bool prt_is_power(const prt_factors *product, double coefficient, prt_value_id x, size_t power)
{
    for (size_t i = 0; i < product->count; i++)
        if (product->factors[i] != x)
            return false;
    return product->count == power && prt_is_nearly(product->coefficient, coefficient);
}

prt_status prt_replace_match(prt_editor *editor, const prt_match *match, prt_node *proposal)
{
    if (!proposal->params)
        return prt_out_of_memory(editor->error);
    proposal->min_rank = PRT_MAX(proposal->min_rank, match->min_rank);
    return prt_replace(editor, proposal, match->parts, match->part_count);
}

bool prt_match_clip_bounds(prt_match *match, const prt_node *clip, float *low, float *high)
{
    PRT_ASSERT(prt_node_applies(clip, PRT_CLIP));

    const prt_elementwise_params *params = PRT_NODE_PARAMS(clip, prt_elementwise_params);
    prt_match bounds = {.editor = match->editor}; /* they do not broadcast, so their ranks do not count */
    double values[2] = {params->alpha, params->beta};

    for (size_t i = 0; i < 2; i++)
        if (prt_input_id(clip, i + 1) != PRT_NO_VALUE && !prt_match_scalar(&bounds, clip->inputs[i + 1], &values[i]))
            return false;
    *low = (float)values[0];
    *high = (float)values[1];
    return !isnan(*low) && !isnan(*high);
}
