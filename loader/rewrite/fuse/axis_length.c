/* Exporters write x.size(i) as three or four nodes, and hundreds of times in a transformer. One Shape node with a range
 * gives the same, and binding takes time in proportion to the nodes. */
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

enum { FIRST_OPSET_WITH_RANGE = 15 };

/* A constant of one int64 with the given rank. */
static bool read_integer(const prt_editor *editor, prt_value_id value, size_t rank, int64_t *integer)
{
    const prt_tensor *constant = prt_constant(editor, value);

    if (!constant || constant->type != PRT_INT64 || constant->shape.rank != rank || prt_tensor_count(constant) != 1)
        return false;
    *integer = prt_get_integer(constant, 0);
    return true;
}

/* Whether that input is the constant list [expected]. */
static bool has_list_of(const prt_editor *editor, const prt_node *node, size_t input, int64_t expected)
{
    int64_t found;

    return read_integer(editor, prt_input_id(node, input), 1, &found) && found == expected;
}

/* The end of the range that holds just `index`. */
static int64_t end_after(int64_t index)
{
    return index == -1 ? INT64_MAX : index + 1;
}

/* Gather(lengths, index), whose only attribute is its axis. */
static bool gathers_element(const prt_editor *editor, const prt_node *gather, int64_t *index)
{
    const bool is_along_axis_0 = gather->attribute_count == 0 || gather->attributes[0].ints[0] == 0;

    return is_along_axis_0 && read_integer(editor, gather->inputs[1], 0, index);
}

/* Slice(lengths, [index], [index + 1]), perhaps with the axes [0], and without steps. */
static bool slices_element(const prt_editor *editor, const prt_node *slice, int64_t *index)
{
    enum { STARTS = 1, ENDS, AXES, STEPS };

    if (slice->input_count > STEPS || (slice->input_count > AXES && !has_list_of(editor, slice, AXES, 0)))
        return false;
    return read_integer(editor, prt_input_id(slice, STARTS), 1, index) && *index < PRT_MAX_RANK &&
           has_list_of(editor, slice, ENDS, end_after(*index));
}

/* Matches such a Gather, or a Squeeze of such a Slice. Gives the node that reads the lengths, or NULL. */
static const prt_node *match_element(prt_match *match, const prt_node *node, int64_t *index)
{
    const prt_editor *editor = match->editor;

    if (!prt_match_node(match, node))
        return NULL;
    if (prt_node_is(node, "Gather"))
        return gathers_element(editor, node, index) ? node : NULL;
    if (!prt_node_is(node, "Squeeze") || !has_list_of(editor, node, 1, 0))
        return NULL;

    const prt_node *slice = prt_producer(editor, node->inputs[0]);
    if (!prt_match_node(match, slice) || !prt_node_is(slice, "Slice"))
        return NULL;
    return slices_element(editor, slice, index) ? slice : NULL;
}

/* An index out of range gives no length, and is left to the parts to report. */
static bool gives_one_length(const prt_call *call)
{
    return prt_tensor_count(call->outputs[0]) == 1;
}

prt_status prt_fuse_axis_length(prt_editor *editor, const prt_node *anchor)
{
    prt_match match = prt_match_from(editor, anchor);
    int64_t index = 0;

    if (!prt_node_is(anchor, "Unsqueeze") || !has_list_of(editor, anchor, 1, 0))
        return PRT_OK;

    const prt_node *reader = match_element(&match, prt_producer(editor, anchor->inputs[0]), &index);
    const prt_node *shape = reader ? prt_producer(editor, reader->inputs[0]) : NULL;
    if (!prt_match_node(&match, shape) || !shape || !prt_node_is(shape, "Shape") || shape->attribute_count > 0 ||
        index >= PRT_MAX_RANK)
        return PRT_OK;

    const int64_t end = end_after(index);
    const prt_attribute range[] = {{.name = "start", .type = PRT_ATTRIBUTE_INT, .count = 1, .ints = &index},
                                   {.name = "end", .type = PRT_ATTRIBUTE_INT, .count = 1, .ints = &end}};
    prt_node proposal = *shape;
    proposal.opset = FIRST_OPSET_WITH_RANGE;
    proposal.attributes = range;
    proposal.attribute_count = PRT_COUNT(range);
    PRT_TRY(prt_parse_node(&proposal, &editor->plan->region, editor->error));
    proposal.attributes = NULL;
    proposal.attribute_count = 0;
    proposal.rewrite = "axis length";
    proposal.precondition = gives_one_length;
    return prt_replace_match(editor, &match, &proposal);
}
