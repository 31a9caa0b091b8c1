/* SiLU, HardSwish and GELU, which exporters write out as x times a gate of x. */
#include <math.h>

#include "kernels/ops/registry.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

/* Whether coefficient * x * gate is the function. */
typedef bool gate_matcher(prt_match *match, double coefficient, prt_value_id x, prt_value_id gate,
                          prt_elementwise_params *function);

/* A file in float16 has its constants rounded to that type. */
static bool is_constant(const prt_match *match, prt_value_id x, double value, double exact)
{
    const bool is_half = match->editor->values[x].value.type_in_file == PRT_FLOAT16;

    return prt_is_nearly(value, exact) || (is_half && fabs(value - exact) <= 0x1p-11 * fabs(exact));
}

static bool is_power(const prt_match *match, const prt_factors *product, double coefficient, prt_value_id x,
                     size_t power)
{
    return is_constant(match, x, product->coefficient, coefficient) &&
           prt_is_power(product, product->coefficient, x, power);
}

/* x * Sigmoid(alpha * x) */
static bool match_swish(prt_match *match, double coefficient, prt_value_id x, prt_value_id gate,
                        prt_elementwise_params *function)
{
    const prt_node *sigmoid = prt_match_function(match, gate, PRT_SIGMOID);
    prt_factors argument;

    if (coefficient != 1 || !sigmoid || !prt_match_product(match, sigmoid->inputs[0], &argument))
        return false;
    *function = (prt_elementwise_params){.function = PRT_SWISH, .alpha = (float)argument.coefficient};
    return prt_is_power(&argument, argument.coefficient, x, 1);
}

/* x * HardSigmoid(x) */
static bool match_hard_sigmoid(prt_match *match, double coefficient, prt_value_id x, prt_value_id gate,
                               prt_elementwise_params *function)
{
    const prt_node *sigmoid = prt_match_function(match, gate, PRT_HARD_SIGMOID);

    if (coefficient != 1 || !sigmoid || sigmoid->inputs[0] != x)
        return false;
    *function = *PRT_NODE_PARAMS(sigmoid, prt_elementwise_params);
    function->function = PRT_HARD_SWISH;
    return true;
}

/* x * Clip(x + 3, 0, 6) / 6 */
static bool match_shifted_clip(prt_match *match, double coefficient, prt_value_id x, prt_value_id gate,
                               prt_elementwise_params *function)
{
    const prt_node *clip = prt_match_function(match, gate, PRT_CLIP);
    prt_value_id shifted;
    float low, high;
    double offset;

    *function = (prt_elementwise_params){.function = PRT_HARD_SWISH, .alpha = 1.0F / 6, .beta = 0.5F};
    if (!is_constant(match, x, coefficient, 1.0 / 6) || !clip)
        return false;
    if (!prt_match_clip_bounds(match, clip, &low, &high) || low != 0 || high != 6)
        return false;
    return prt_match_offset(match, clip->inputs[0], &offset, &shifted) && offset == 3 && shifted == x;
}

/* Matches coefficient * (1 + curve(argument)) with a coefficient of one half. */
static bool match_half_curve(prt_match *match, double coefficient, prt_value_id gate, prt_elementwise_function curve,
                             prt_factors *argument)
{
    prt_value_id curved;
    double offset;

    if (coefficient != 0.5 || !prt_match_offset(match, gate, &offset, &curved) || offset != 1)
        return false;

    const prt_node *node = prt_match_function(match, curved, curve);
    return node && prt_match_product(match, node->inputs[0], argument);
}

/* x * (1 + Erf(x / sqrt(2))) / 2 */
static bool match_gelu(prt_match *match, double coefficient, prt_value_id x, prt_value_id gate,
                       prt_elementwise_params *function)
{
    prt_factors argument;

    *function = (prt_elementwise_params){.function = PRT_GELU};
    return match_half_curve(match, coefficient, gate, PRT_ERF, &argument) &&
           is_power(match, &argument, M_SQRT1_2, x, 1);
}

/* x * (1 + Tanh(sqrt(2 / pi) * (x + 0.044715 * x ^ 3))) / 2 */
static bool match_gelu_tanh(prt_match *match, double coefficient, prt_value_id x, prt_value_id gate,
                            prt_elementwise_params *function)
{
    prt_factors argument, cube;

    *function = (prt_elementwise_params){.function = PRT_GELU_TANH};
    if (!match_half_curve(match, coefficient, gate, PRT_TANH, &argument) || argument.count != 1 ||
        !is_constant(match, x, argument.coefficient, M_2_SQRTPI * M_SQRT1_2))
        return false;

    const prt_node *sum = prt_match_function(match, argument.factors[0], PRT_ADD);
    if (!sum || (sum->inputs[0] != x && sum->inputs[1] != x))
        return false;

    const prt_value_id cubic_term = sum->inputs[0] == x ? sum->inputs[1] : sum->inputs[0];
    return prt_match_product(match, cubic_term, &cube) && is_power(match, &cube, 0.044715, x, 3);
}

static bool is_float32(const prt_call *call)
{
    return call->inputs[0]->type == PRT_FLOAT32;
}

prt_status prt_fuse_activation(prt_editor *editor, const prt_node *anchor)
{
    static const struct {
        gate_matcher *matches;
        const char *operator_name;
    } forms[] = {{match_swish, "Swish"},
                 {match_hard_sigmoid, "HardSwish"},
                 {match_shifted_clip, "HardSwish"},
                 {match_gelu, "Gelu"},
                 {match_gelu_tanh, "Gelu"}};
    prt_match outer = {.editor = editor};
    prt_factors product;

    if (!prt_match_product_at(&outer, anchor, &product) || product.count != 2)
        return PRT_OK;
    for (size_t form = 0; form < PRT_COUNT(forms); form++) {
        const prt_operator *op = prt_find_operator(PRT_DOMAIN_onnx, forms[form].operator_name);

        for (size_t side = 0; op && side < 2; side++) {
            const prt_value_id x = product.factors[side], gate = product.factors[1 - side];
            prt_elementwise_params function;
            prt_match match = outer;

            if (!forms[form].matches(&match, product.coefficient, x, gate, &function))
                continue;

            prt_node proposal = {.op = op,
                                 .params = prt_keep(editor, &function, sizeof function),
                                 .inputs = &x,
                                 .input_count = 1,
                                 .rewrite = "activation",
                                 .precondition = is_float32};
            return prt_replace_match(editor, &match, &proposal);
        }
    }
    return PRT_OK;
}
