/* Fusing attention: MatMul(Softmax(MatMul(Q, K) * scale + mask), V), where the scale and the mask are optional. */
#include "kernels/ops/attention/scaled_attention.h"

#include "kernels/ops/normalization/softmax.h"
#include "kernels/ops/registry.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

typedef struct attention {
    prt_match match;
    prt_value_id inputs[PRT_ATTENTION_MASK + 1];
    prt_attention_params params;
} attention;

static bool match_scores(attention *found, prt_value_id value)
{
    const prt_node *matmul = prt_private_producer(found->match.editor, value);

    if (!prt_node_is(matmul, "MatMul"))
        return false;
    found->inputs[PRT_ATTENTION_QUERY] = matmul->inputs[0];
    found->inputs[PRT_ATTENTION_KEY] = matmul->inputs[1];
    return prt_match_node(&found->match, matmul);
}

/* Matches function(inner, operand), or either way round if it commutes, and makes the operand input `input`. */
static bool match_around(attention *found, prt_value_id value, prt_elementwise_function function, size_t input,
                         bool (*match_inner)(attention *, prt_value_id))
{
    const size_t sides = function == PRT_DIV ? 1 : 2;

    for (size_t side = 0; side < sides; side++) {
        attention trial = *found;
        const prt_node *node = prt_match_function(&trial.match, value, function);

        if (!node || node->inputs[0] == node->inputs[1] || !match_inner(&trial, node->inputs[side]))
            continue;
        trial.inputs[input] = node->inputs[1 - side];
        *found = trial;
        return true;
    }
    return false;
}

static bool match_scaled_scores(attention *found, prt_value_id value)
{
    found->params.scale_divides = match_around(found, value, PRT_DIV, PRT_ATTENTION_SCALE, match_scores);
    return found->params.scale_divides || match_around(found, value, PRT_MUL, PRT_ATTENTION_SCALE, match_scores) ||
           match_scores(found, value);
}

static const prt_node *find_softmax(const prt_node *fused)
{
    const prt_node *const *part = fused->parts;

    while ((*part)->op->family != PRT_FAMILY_SOFTMAX)
        part++;
    PRT_ASSERT(part < fused->parts + fused->part_count);
    return *part;
}

static bool is_along_last_axis(const prt_call *call)
{
    const prt_node *softmax = find_softmax(call->node);
    const int64_t axis = PRT_NODE_PARAMS(softmax, prt_softmax_params)->axis;
    const prt_tensor *scale = prt_input(call, PRT_ATTENTION_SCALE);
    const size_t rank = call->outputs[0]->shape.rank;

    return (axis == -1 || axis == (int64_t)rank - 1) && (!scale || scale->shape.rank <= rank);
}

prt_status prt_fuse_attention(prt_editor *editor, const prt_node *anchor)
{
    const prt_node *softmax = prt_node_is(anchor, "MatMul") ? prt_private_producer(editor, anchor->inputs[0]) : NULL;

    if (!softmax || !prt_node_is(softmax, "Softmax") || anchor->inputs[0] == anchor->inputs[1])
        return PRT_OK;

    attention found = {.match = prt_match_from(editor, anchor),
                       .inputs = {[PRT_ATTENTION_QUERY] = PRT_NO_VALUE,
                                  [PRT_ATTENTION_KEY] = PRT_NO_VALUE,
                                  [PRT_ATTENTION_VALUE] = anchor->inputs[1],
                                  [PRT_ATTENTION_SCALE] = PRT_NO_VALUE,
                                  [PRT_ATTENTION_MASK] = PRT_NO_VALUE}};
    prt_match_node(&found.match, softmax);
    if (!match_around(&found, softmax->inputs[0], PRT_ADD, PRT_ATTENTION_MASK, match_scaled_scores) &&
        !match_scaled_scores(&found, softmax->inputs[0]))
        return PRT_OK;

    prt_node proposal = {.op = prt_find_operator(PRT_DOMAIN_internal, "ScaledAttention"),
                         .params = prt_keep(editor, &found.params, sizeof found.params),
                         .inputs = found.inputs,
                         .input_count = PRT_COUNT(found.inputs),
                         .rewrite = "attention",
                         .precondition = is_along_last_axis};
    return proposal.op ? prt_replace_match(editor, &found.match, &proposal) : PRT_OK;
}
