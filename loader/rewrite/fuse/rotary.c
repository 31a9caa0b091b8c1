/* The rotary embedding as Llama writes it out: x * cos + Concat(-Slice(x), Slice(x)) * sin. The fused node's shape rule
 * checks that the Slices are x's two halves. */
#include "kernels/ops/registry.h"
#include "kernels/ops/shape/concat.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

enum { X, COSINES, SINES, OPERANDS, MAX_SLICE_INPUTS = 5 };

typedef struct rotary {
    prt_match match;
    prt_value_id inputs[OPERANDS + 2 * (MAX_SLICE_INPUTS - 1)];
    size_t input_count;
    prt_value_id halves[2];
} rotary;

static bool match_half(rotary *found, size_t half)
{
    const prt_editor *editor = found->match.editor;
    const prt_node *slice = prt_private_producer(editor, found->halves[half]);

    if (!prt_node_is(slice, "Slice") || slice->part_count > 0 || (half > 0 && slice->inputs[0] != found->inputs[X]))
        return false;
    found->inputs[X] = slice->inputs[0];
    for (size_t i = 1; i < slice->input_count; i++) {
        if (prt_is_data(editor, slice->inputs[i]))
            return false;
        found->inputs[found->input_count++] = slice->inputs[i];
    }
    return prt_match_node(&found->match, slice);
}

static bool match_swapped_halves(rotary *found, prt_value_id value)
{
    const prt_node *concat = prt_private_producer(found->match.editor, value);

    if (!prt_node_is(concat, "Concat") || concat->input_count != 2 || concat->inputs[0] == concat->inputs[1] ||
        !prt_match_node(&found->match, concat))
        return false;

    const prt_node *negation = prt_match_function(&found->match, concat->inputs[0], PRT_NEG);
    if (!negation)
        return false;
    found->halves[0] = concat->inputs[1];
    found->halves[1] = negation->inputs[0];
    return match_half(found, 0) && match_half(found, 1);
}

/* The sum's input `term` is the product with the sines, and that one's input `side` is the Concat. */
static bool match_rotary(rotary *found, const prt_node *sum, size_t term, size_t side)
{
    const prt_node *turned = prt_match_function(&found->match, sum->inputs[term], PRT_MUL);
    const prt_node *straight = prt_match_function(&found->match, sum->inputs[1 - term], PRT_MUL);

    if (!turned || !straight || turned == straight || turned->inputs[0] == turned->inputs[1] ||
        !match_swapped_halves(found, turned->inputs[side]))
        return false;
    found->inputs[SINES] = turned->inputs[1 - side];
    found->inputs[COSINES] = straight->inputs[straight->inputs[0] == found->inputs[X] ? 1 : 0];
    return straight->inputs[0] == found->inputs[X] || straight->inputs[1] == found->inputs[X];
}

static bool joins_last_axis(const prt_call *call)
{
    const prt_node *const *part = call->node->parts;

    while (!((*part)->op->flags & PRT_CONCATENATES))
        part++;

    const int64_t axis = *PRT_NODE_PARAMS(*part, int64_t);
    return axis == -1 || axis == (int64_t)call->outputs[0]->shape.rank - 1;
}

prt_status prt_fuse_rotary(prt_editor *editor, const prt_node *anchor)
{
    for (size_t way = 0; way < 4 && prt_node_applies(anchor, PRT_ADD); way++) {
        rotary found = {.match = prt_match_from(editor, anchor), .input_count = OPERANDS};

        if (!match_rotary(&found, anchor, way / 2, way % 2))
            continue;

        prt_node proposal = {.op = prt_find_operator(PRT_DOMAIN_internal, "RotateHalves"),
                             .params = prt_keep(editor, found.halves, sizeof found.halves),
                             .inputs = found.inputs,
                             .input_count = found.input_count,
                             .rewrite = "rotary embedding",
                             .precondition = joins_last_axis};
        return proposal.op ? prt_replace_match(editor, &found.match, &proposal) : PRT_OK;
    }
    return PRT_OK;
}
