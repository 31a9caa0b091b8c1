/* Dynamic quantization writes Cast(MatMulInteger or ConvInteger) * (the input's scale * the weights' scale) + bias.
 * Fused, the int32 accumulators go straight to float. */
#include "kernels/ops/elementwise/cast.h"
#include "kernels/ops/quantized/integer_gemm.h"
#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

/* In the file, the scales broadcast along the last axis, as Mul's operands do. That axis is the channels of a MatMul,
 * but not of a Conv. */
static bool scales_keep_meaning(const prt_call *call)
{
    const prt_tensor *a_scale = prt_qgemm_input(call, PRT_QGEMM_A_SCALE);
    const prt_tensor *b_scale = prt_qgemm_input(call, PRT_QGEMM_B_SCALE);

    if (a_scale && (prt_tensor_count(a_scale) != 1 || a_scale->shape.rank > call->outputs[0]->shape.rank))
        return false;
    return !b_scale || prt_tensor_count(b_scale) == 1 || call->node->op->family == PRT_FAMILY_INTEGER_MATMUL;
}

/* The private MatMulInteger or ConvInteger whose result, cast to float, is the value. */
static const prt_node *match_accumulators(prt_match *match, prt_value_id value)
{
    const prt_node *cast = prt_private_producer(match->editor, value);

    if (!prt_node_is(cast, "Cast") || PRT_NODE_PARAMS(cast, prt_cast_params)->to != PRT_FLOAT32)
        return NULL;

    const prt_node *gemm = prt_private_producer(match->editor, cast->inputs[0]);

    if (!prt_node_is(gemm, "MatMulInteger") && !prt_node_is(gemm, "ConvInteger"))
        return NULL;
    prt_match_node(match, cast);
    prt_match_node(match, gemm);
    return gemm;
}

/* A constant is the weights' scale, and data is the input's. False if that place is taken. */
static bool place_scale(prt_match *match, prt_value_id value, prt_value_id *inputs)
{
    const prt_tensor *constant = prt_constant(match->editor, value);
    prt_value_id *place = &inputs[constant ? PRT_QGEMM_B_SCALE : PRT_QGEMM_A_SCALE];

    if (*place != PRT_NO_VALUE || (constant && constant->shape.rank > 1 && prt_tensor_count(constant) != 1))
        return false;
    match->min_rank = PRT_MAX(match->min_rank, constant ? constant->shape.rank : 0);
    *place = value;
    return true;
}

/* The value is one scale, or the Mul of both. */
static bool place_scales(prt_match *match, prt_value_id value, prt_value_id *inputs)
{
    const prt_node *both = prt_match_function(match, value, PRT_MUL);

    if (!both)
        return place_scale(match, value, inputs);
    return place_scale(match, both->inputs[0], inputs) && place_scale(match, both->inputs[1], inputs);
}

/* The anchor is a Mul, whose input number `side` may be the Cast. */
static prt_status fuse_scaling(prt_editor *editor, const prt_node *anchor, size_t side)
{
    enum { A, B, A_ZERO_POINT, B_ZERO_POINT }; /* the inputs of both integer operators */
    prt_match match = prt_match_from(editor, anchor);
    const prt_node *gemm = match_accumulators(&match, anchor->inputs[side]);

    if (!gemm || anchor->inputs[0] == anchor->inputs[1])
        return PRT_OK;

    prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT] = {
        [PRT_QGEMM_A] = gemm->inputs[A],
        [PRT_QGEMM_A_SCALE] = PRT_NO_VALUE,
        [PRT_QGEMM_A_ZERO_POINT] = prt_input_id(gemm, A_ZERO_POINT),
        [PRT_QGEMM_B] = gemm->inputs[B],
        [PRT_QGEMM_B_SCALE] = PRT_NO_VALUE,
        [PRT_QGEMM_B_ZERO_POINT] = prt_input_id(gemm, B_ZERO_POINT),
        [PRT_QGEMM_Y_SCALE] = PRT_NO_VALUE,
        [PRT_QGEMM_Y_ZERO_POINT] = PRT_NO_VALUE,
        [PRT_QGEMM_BIAS] = PRT_NO_VALUE,
    };
    prt_node proposal = {.op = prt_node_is(gemm, "ConvInteger") ? &prt_operator_internal_QuantizedConv
                                                                : &prt_operator_internal_QuantizedMatMul,
                         .params = gemm->params,
                         .inputs = inputs,
                         .input_count = PRT_COUNT(inputs),
                         .rewrite = "dynamic quantization",
                         .precondition = scales_keep_meaning};

    if (!place_scales(&match, anchor->inputs[1 - side], inputs))
        return PRT_OK;
    return prt_replace_match(editor, &match, &proposal);
}

/* For any integer MatMul that rewrites have left with a float result and without a bias. */
static prt_status fuse_bias(prt_editor *editor, const prt_node *anchor, size_t side)
{
    const prt_node *gemm = prt_private_producer(editor, anchor->inputs[side]);
    const prt_tensor *bias = prt_constant(editor, anchor->inputs[1 - side]);
    prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT];

    if (!gemm || gemm->op != &prt_operator_internal_QuantizedMatMul)
        return PRT_OK;
    if (gemm->inputs[PRT_QGEMM_Y_SCALE] != PRT_NO_VALUE || gemm->inputs[PRT_QGEMM_BIAS] != PRT_NO_VALUE)
        return PRT_OK;
    if (!bias || bias->type != PRT_FLOAT32 || bias->shape.rank != 1)
        return PRT_OK;
    for (size_t operand = 0; operand < PRT_QGEMM_OPERAND_COUNT; operand++)
        inputs[operand] = operand == PRT_QGEMM_BIAS ? anchor->inputs[1 - side] : gemm->inputs[operand];

    prt_node proposal = *gemm;

    proposal.inputs = inputs;
    return prt_replace(editor, &proposal, (const prt_node *[]){gemm, anchor}, 2);
}

prt_status prt_fuse_dynamic_gemm(prt_editor *editor, const prt_node *anchor)
{
    if (prt_node_applies(anchor, PRT_MUL))
        return fuse_scaling(editor, anchor, prt_node_is(prt_producer(editor, anchor->inputs[0]), "Cast") ? 0 : 1);
    if (prt_node_applies(anchor, PRT_ADD))
        return fuse_bias(editor, anchor, prt_constant(editor, anchor->inputs[0]) ? 1 : 0);
    return PRT_OK;
}
