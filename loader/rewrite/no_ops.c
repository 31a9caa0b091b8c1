/* Bypassing nodes that give their input unchanged: Identity, Dropout outside training, and a cast to the same type.
 * Their readers read that input instead, so no other rewrite meets one in the middle of its pattern. */
#include "loader/graph/types.h"
#include "loader/rewrite/rewrites.h"

enum { DROPOUT_RATIO = 1, DROPOUT_TRAINING_MODE };

static prt_type known_type(const void *data, prt_value_id value)
{
    const prt_editor *editor = data;
    const prt_tensor *constant = prt_constant(editor, value);

    return constant ? constant->type : editor->values[value].type;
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
    for (size_t i = 0; i < anchor->output_count; i++)
        if (anchor->outputs[i] != PRT_NO_VALUE)
            editor->values[anchor->outputs[i]].type = prt_result_type(anchor, i, known_type, editor);
    return is_no_op(editor, anchor) ? prt_bypass(editor, anchor) : PRT_OK;
}
