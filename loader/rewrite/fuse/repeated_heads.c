/* Grouped-query attention is written out by repeating K and V: an Expand, and a Reshape that merges its new axis into
 * the heads. The Expand is a view, but the Reshape would copy the whole cache, several times over, for every token. So
 * the attention takes that in, with any views after it, and reads the Expand's result. */
#include "kernels/ops/attention/scaled_attention.h"
#include "kernels/ops/registry.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

enum { MAX_VIEWS = 4 };

static bool merges_repeats(const prt_editor *editor, const prt_node *node)
{
    return prt_node_is(node, "Reshape") && prt_node_is(prt_producer(editor, node->inputs[0]), "Expand");
}

/* Exporters ask for the shape of the repeated keys, which would keep the Reshape in the graph. */
prt_status prt_fuse_repeated_shape(prt_editor *editor, const prt_node *anchor)
{
    const prt_node *reshape = prt_node_is(anchor, "Shape") ? prt_producer(editor, anchor->inputs[0]) : NULL;
    const prt_operator *op = prt_find_operator(PRT_DOMAIN_internal, "ShapeOfView");

    if (!op || !reshape || !merges_repeats(editor, reshape) || !prt_is_data(editor, reshape->inputs[0]) ||
        prt_is_data(editor, prt_input_id(reshape, 1)))
        return PRT_OK;

    const prt_node proposal = {
        .op = op, .inputs = reshape->inputs, .input_count = reshape->input_count, .rewrite = "shape of a view"};
    return prt_replace(editor, &proposal, (const prt_node *[]){reshape, anchor}, 2);
}

typedef struct grouped {
    prt_match match;
    prt_value_id inputs[PRT_ATTENTION_INPUTS + 2 * MAX_VIEWS];
    size_t input_count;
} grouped;

/* Moves that input back through Reshapes and Transposes to an Expand's result. */
static bool match_repeats(grouped *found, size_t input)
{
    const prt_editor *editor = found->match.editor;

    for (size_t passed = 0; passed < MAX_VIEWS; passed++) {
        const prt_node *view = prt_private_producer(editor, found->inputs[input]);

        if ((!prt_node_is(view, "Reshape") && !prt_node_is(view, "Transpose")) || view->part_count > 0 ||
            prt_is_data(editor, prt_input_id(view, 1)) || !prt_match_node(&found->match, view))
            return false;
        found->inputs[input] = view->inputs[0];
        found->inputs[found->input_count++] = prt_input_id(view, 1);
        if (merges_repeats(editor, view))
            return true;
    }
    return false;
}

static bool is_read_once(const prt_node *node, size_t input)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (i != input && node->inputs[i] == node->inputs[input])
            return false;
    return true;
}

prt_status prt_fuse_repeated_heads(prt_editor *editor, const prt_node *anchor)
{
    if (anchor->op->family != PRT_FAMILY_ATTENTION || anchor->op->domain == PRT_DOMAIN_microsoft ||
        anchor->output_count != 1 || !is_read_once(anchor, PRT_ATTENTION_KEY) ||
        !is_read_once(anchor, PRT_ATTENTION_VALUE))
        return PRT_OK;

    grouped found = {.match = prt_match_from(editor, anchor), .input_count = PRT_ATTENTION_INPUTS};

    PRT_ASSERT(anchor->input_count <= PRT_ATTENTION_INPUTS);
    for (size_t i = 0; i < PRT_ATTENTION_INPUTS; i++)
        found.inputs[i] = prt_input_id(anchor, i);
    if (!match_repeats(&found, PRT_ATTENTION_KEY) || !match_repeats(&found, PRT_ATTENTION_VALUE))
        return PRT_OK;

    const prt_node proposal = {.op = prt_find_operator(PRT_DOMAIN_internal, "GroupedAttention"),
                               .inputs = found.inputs,
                               .input_count = found.input_count,
                               .rewrite = "repeated heads"};
    return proposal.op ? prt_replace(editor, &proposal, found.match.parts, found.match.part_count) : PRT_OK;
}
