/* Fusing attention: MatMul(Softmax(MatMul(Q, K) * scale + mask), V). The scale and the mask are optional. So are a
 * soft cap, a Where that hides some scores, and the one with which PyTorch replaces the softmax's NaNs by zeros. */
#include "kernels/ops/attention/scaled_attention.h"

#include <string.h>

#include "kernels/ops/linalg/matmul.h"
#include "kernels/ops/normalization/softmax.h"
#include "kernels/ops/registry.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

/* The lowest float16. Any score up to this has no weight beside a real one, so PRT_ABSORBING_SCORE can stand in for it.
 */
#define HIDING_SCORE (-65504.0)

enum { CONDITION, WHERE_TRUE, WHERE_FALSE };

typedef struct attention {
    prt_match match;
    prt_value_id inputs[PRT_ATTENTION_INPUTS];
    prt_scaled_attention_params params;
    double highest_dropped; /* a mask that is added later could tell a stand-in from the real number */
} attention;

typedef bool matcher(attention *found, prt_value_id value);

static bool match_scores(attention *found, prt_value_id value)
{
    const prt_node *matmul = prt_private_producer(found->match.editor, value);

    if (!prt_node_is(matmul, "MatMul") &&
        !(matmul && strcmp(matmul->op->name, "FusedMatMul") == 0 && prt_node_in_family(matmul, PRT_FAMILY_MATMUL)))
        return false;

    const prt_matmul_params *params = PRT_NODE_PARAMS(matmul, prt_matmul_params);

    found->inputs[PRT_ATTENTION_QUERY] = matmul->inputs[PRT_MATMUL_A];
    found->inputs[PRT_ATTENTION_KEY] = matmul->inputs[PRT_MATMUL_B];
    found->params.factor = params->alpha;
    found->params.has_key_rows = params->transpose_b;
    return !params->transpose_a && prt_match_node(&found->match, matmul);
}

/* Matches function(inner, operand), or either way round if it commutes, and makes the operand input `input`. */
static bool match_around(attention *found, prt_value_id value, prt_elementwise_function function, size_t input,
                         matcher *match_inner)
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

/* cap * Tanh(scores * factor), with constants; or else just the scaled scores. */
static bool match_capped_scores(attention *found, prt_value_id value)
{
    attention trial = *found;
    prt_factors outer, inner;

    if (!prt_match_product(&trial.match, value, &outer) || outer.count != 1 || !(outer.coefficient > 0))
        return match_scaled_scores(found, value);

    const prt_node *curve = prt_match_function(&trial.match, outer.factors[0], PRT_TANH);
    if (!curve || !prt_match_product(&trial.match, curve->inputs[0], &inner) || inner.count != 1 ||
        !match_scores(&trial, inner.factors[0]))
        return match_scaled_scores(found, value);
    trial.params.softcap = (float)outer.coefficient;
    trial.params.factor *= (float)(inner.coefficient * outer.coefficient);
    *found = trial;
    return true;
}

/* Where(condition, scores, a hugely negative number), either way round; or else just the scores. */
static bool match_kept_scores(attention *found, prt_value_id value)
{
    for (size_t side = WHERE_TRUE; side <= WHERE_FALSE; side++) {
        attention trial = *found;
        const prt_node *where = prt_match_function(&trial.match, value, PRT_WHERE);
        double dropped;

        if (!where || !prt_match_scalar(&trial.match, where->inputs[WHERE_TRUE + WHERE_FALSE - side], &dropped) ||
            !(dropped <= found->highest_dropped) || !match_capped_scores(&trial, where->inputs[side]))
            continue;
        trial.inputs[PRT_ATTENTION_KEEP] = where->inputs[CONDITION];
        trial.params.keep_kind = side == WHERE_TRUE ? PRT_KEEP_NONZERO : PRT_KEEP_ZERO;
        trial.params.dropped_score = (float)PRT_MIN(dropped, PRT_ABSORBING_SCORE);
        *found = trial;
        return true;
    }
    return match_capped_scores(found, value);
}

/* Gives the Softmax of which the value is the result, perhaps through Where(IsNaN(p), 0, p); or NULL. */
static const prt_node *match_probabilities(attention *found, prt_value_id value)
{
    const prt_editor *editor = found->match.editor;
    const prt_node *guard = prt_match_function(&found->match, value, PRT_WHERE);
    double replacement;

    if (!guard)
        return prt_private_producer(editor, value);

    const prt_node *test = prt_match_function(&found->match, guard->inputs[CONDITION], PRT_IS_NAN);
    const prt_value_id probabilities = guard->inputs[WHERE_FALSE];

    if (!test || test->inputs[0] != probabilities || editor->values[probabilities].readers != 2 ||
        !prt_match_scalar(&found->match, guard->inputs[WHERE_TRUE], &replacement) || replacement != 0)
        return NULL;
    found->params.undefined_rows = PRT_NAN_ROWS_ARE_ZERO;
    return prt_producer(editor, probabilities);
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
    const int64_t axis = PRT_NODE_PARAMS(find_softmax(call->node), prt_softmax_params)->axis;

    return axis == -1 || axis == (int64_t)call->outputs[0]->shape.rank - 1;
}

prt_status prt_fuse_attention(prt_editor *editor, const prt_node *anchor)
{
    if (!prt_node_is(anchor, "MatMul") || anchor->inputs[0] == anchor->inputs[1])
        return PRT_OK;

    attention found = {.match = prt_match_from(editor, anchor), .highest_dropped = PRT_ABSORBING_SCORE};
    const prt_node *softmax = match_probabilities(&found, anchor->inputs[0]);

    if (!prt_node_is(softmax, "Softmax"))
        return PRT_OK;
    for (size_t i = 0; i < PRT_ATTENTION_INPUTS; i++)
        found.inputs[i] = i == PRT_ATTENTION_VALUE ? anchor->inputs[1] : PRT_NO_VALUE;
    prt_match_node(&found.match, softmax);
    if (!match_around(&found, softmax->inputs[0], PRT_ADD, PRT_ATTENTION_MASK, match_kept_scores)) {
        found.highest_dropped = HIDING_SCORE;
        if (!match_kept_scores(&found, softmax->inputs[0]))
            return PRT_OK;
    }

    prt_node proposal = {.op = prt_find_operator(PRT_DOMAIN_internal, "ScaledAttention"),
                         .params = prt_keep(editor, &found.params, sizeof found.params),
                         .inputs = found.inputs,
                         .input_count = PRT_ATTENTION_QUERY_FACTOR,
                         .rewrite = "attention",
                         .precondition = is_along_last_axis};
    return proposal.op ? prt_replace_match(editor, &found.match, &proposal) : PRT_OK;
}
