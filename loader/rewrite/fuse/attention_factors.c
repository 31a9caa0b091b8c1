/* PyTorch writes attention's scale as a Mul on Q and another on K, each a pass over memory. This makes the two factors
 * inputs of the fused attention. */
#include <string.h>

#include "kernels/ops/attention/scaled_attention.h"
#include "kernels/ops/common/parts.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

/* The precondition of the attention without factors, which is the last part and has the same output. */
static bool attention_agrees(const prt_call *call)
{
    const prt_call inner = prt_call_last_part(call, call->inputs);

    PRT_ASSERT(inner.node->precondition);
    return inner.node->precondition(&inner);
}

/* If `*operand` is a view, a rotation or a Concat, times something that is not data, splits it into the two. Any other
 * Mul is left alone, because it can become its producer's epilogue. */
static void take_factor(prt_match *match, prt_value_id *operand, prt_value_id *factor)
{
    const prt_node *mul = prt_private_producer(match->editor, *operand);

    for (size_t side = 0; side < 2 && prt_node_applies(mul, PRT_MUL); side++) {
        const prt_node *source = prt_producer(match->editor, mul->inputs[side]);

        if (source &&
            (source->op->view || source->op->family == PRT_FAMILY_ROTARY || (source->op->flags & PRT_CONCATENATES)) &&
            prt_is_data(match->editor, mul->inputs[side]) && !prt_is_data(match->editor, mul->inputs[1 - side]) &&
            prt_match_node(match, mul)) {
            *operand = mul->inputs[side];
            *factor = mul->inputs[1 - side];
        }
    }
}

static size_t count_reads(const prt_node *node, prt_value_id value)
{
    size_t count = 0;

    for (size_t index = 0; index < node->input_count; index++)
        count += node->inputs[index] == value;
    return count;
}

prt_status prt_fuse_attention_factors(prt_editor *editor, const prt_node *anchor)
{
    /* Only what prt_fuse_attention has made. */
    if (anchor->op->family != PRT_FAMILY_ATTENTION || anchor->input_count != PRT_ATTENTION_QUERY_FACTOR ||
        !anchor->precondition)
        return PRT_OK;

    prt_value_id inputs[PRT_ATTENTION_INPUTS];
    prt_match match = prt_match_from(editor, anchor);
    prt_node proposal = *anchor;

    memcpy(inputs, anchor->inputs, anchor->input_count * sizeof *inputs);
    for (size_t input = PRT_ATTENTION_QUERY; input <= PRT_ATTENTION_KEY; input++) {
        inputs[PRT_ATTENTION_QUERY_FACTOR + input] = PRT_NO_VALUE;
        if (count_reads(anchor, inputs[input]) == 1)
            take_factor(&match, &inputs[input], &inputs[PRT_ATTENTION_QUERY_FACTOR + input]);
    }
    proposal.inputs = inputs;
    proposal.input_count = PRT_COUNT(inputs);
    proposal.precondition = attention_agrees;
    return match.part_count > 1 ? prt_replace_match(editor, &match, &proposal) : PRT_OK;
}
