/* Bypassing nodes that give their input unchanged: Identity, Dropout outside training, and a cast to the same type.
 * Their readers read that input instead, so no other rewrite meets one in the middle of its pattern. */
#include "kernels/ops/elementwise/cast.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "loader/rewrite/rewrites.h"

enum { DROPOUT_RATIO = 1, DROPOUT_TRAINING_MODE };

static prt_type known_type(const prt_editor *editor, prt_value_id value)
{
    const prt_tensor *constant = prt_constant(editor, value);

    if (constant)
        return constant->type;
    return value == PRT_NO_VALUE ? PRT_UNDEFINED : editor->values[value].type;
}

/* For an operator whose first two inputs and result have one type. */
static prt_type common_type(const prt_editor *editor, const prt_node *node)
{
    const prt_type first = known_type(editor, node->inputs[0]);

    return first != PRT_UNDEFINED ? first : known_type(editor, prt_input_id(node, 1));
}

static prt_type elementwise_type(const prt_editor *editor, const prt_node *node)
{
    const prt_elementwise_function function = PRT_NODE_PARAMS(node, prt_elementwise_params)->function;

    if (function == PRT_WHERE)
        return known_type(editor, node->inputs[1]);
    if (function == PRT_IS_NAN || function == PRT_IS_INF || function >= PRT_AND)
        return PRT_BOOL;
    return function == PRT_POW ? known_type(editor, node->inputs[0]) : common_type(editor, node);
}

/* The type of output 0, or PRT_UNDEFINED. Shape rules cannot tell it yet, since they need shapes. */
static prt_type result_type(const prt_editor *editor, const prt_node *node)
{
    switch (node->op->family) {
    case PRT_FAMILY_CAST: {
        const prt_type to = PRT_NODE_PARAMS(node, prt_cast_params)->to;

        return to != PRT_UNDEFINED ? to : known_type(editor, node->inputs[1]);
    }
    case PRT_FAMILY_ELEMENTWISE:
        return elementwise_type(editor, node);
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
    case PRT_FAMILY_MATMUL:
        return common_type(editor, node);
    case PRT_FAMILY_BATCH_NORMALIZATION:
    case PRT_FAMILY_GATHER:
    case PRT_FAMILY_PAD:
    case PRT_FAMILY_POOL:
    case PRT_FAMILY_REDUCE:
    case PRT_FAMILY_RESIZE:
    case PRT_FAMILY_SOFTMAX:
        return known_type(editor, node->inputs[0]);
    default:
        return node->op->view || prt_node_is(node, "Concat") || prt_node_is(node, "LayerNormalization")
                   ? known_type(editor, node->inputs[0])
                   : PRT_UNDEFINED;
    }
}

static bool is_absent_or_scalar(const prt_editor *editor, prt_value_id value, prt_type_set types)
{
    const prt_tensor *constant = prt_constant(editor, value);

    return value == PRT_NO_VALUE || (constant && prt_type_in(constant->type, types) && prt_tensor_count(constant) == 1);
}

static bool drops_nothing(const prt_editor *editor, const prt_node *dropout)
{
    const prt_value_id mode = prt_input_id(dropout, DROPOUT_TRAINING_MODE);

    return is_absent_or_scalar(editor, prt_input_id(dropout, DROPOUT_RATIO), PRT_FLOAT_TYPES) &&
           is_absent_or_scalar(editor, mode, PRT_TYPE(PRT_BOOL)) &&
           (mode == PRT_NO_VALUE || !prt_get_integer(prt_constant(editor, mode), 0));
}

static bool is_no_op(const prt_editor *editor, const prt_node *node)
{
    if (prt_node_in_family(node, PRT_FAMILY_CAST)) {
        const prt_type from = known_type(editor, node->inputs[0]);

        return from == known_type(editor, node->outputs[0]) && prt_type_in(from, PRT_NUMERIC_TYPES);
    }
    return prt_node_is(node, "Identity") || (prt_node_is(node, "Dropout") && drops_nothing(editor, node));
}

prt_status prt_bypass_no_ops(prt_editor *editor, const prt_node *anchor)
{
    PRT_TRY(prt_redirect_inputs(editor, &anchor));
    editor->values[anchor->outputs[0]].type = result_type(editor, anchor);
    return is_no_op(editor, anchor) ? prt_bypass(editor, anchor) : PRT_OK;
}
