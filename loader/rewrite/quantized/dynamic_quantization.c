/* Dynamic quantization writes Cast(MatMulInteger or ConvInteger) * (the input's scale * the weights' scale) + bias.
 * Fused, the sums go straight to float. */
#include <string.h>

#include "kernels/ops/elementwise/cast.h"
#include "kernels/ops/quantized/integer_gemm.h"
#include "kernels/ops/recurrent/recurrent.h"
#include "loader/rewrite/quantized/qdq.h"
#include "loader/rewrite/rewrites.h"

/* In the file the scales broadcast as Mul's operands do, along the last axis. */
static bool scales_keep_meaning(const prt_call *call)
{
    const prt_tensor *a_scale = prt_qgemm_input(call, PRT_QGEMM_A_SCALE);
    const prt_tensor *b_scale = prt_qgemm_input(call, PRT_QGEMM_B_SCALE);

    return (!a_scale || (prt_tensor_count(a_scale) == 1 && a_scale->shape.rank <= call->outputs[0]->shape.rank)) &&
           (!b_scale || prt_tensor_count(b_scale) == 1 || call->node->op->family == PRT_FAMILY_INTEGER_MATMUL);
}

/* The private MatMulInteger or ConvInteger whose sums, cast to float, are the value. */
static const prt_node *match_sums(prt_match *match, prt_value_id value)
{
    const prt_node *cast = prt_private_producer(match->editor, value);

    if (!prt_node_is(cast, "Cast") || ((const prt_cast_params *)cast->params)->to != PRT_FLOAT32)
        return NULL;

    const prt_node *product = prt_private_producer(match->editor, cast->inputs[0]);

    if (!prt_node_is(product, "MatMulInteger") && !prt_node_is(product, "ConvInteger"))
        return NULL;
    prt_match_node(match, cast);
    prt_match_node(match, product);
    return product;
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

static prt_status fuse_scaling(prt_editor *editor, const prt_node *anchor, size_t side)
{
    prt_match match = {editor, {anchor}, 1, 0};
    const prt_node *product = match_sums(&match, anchor->inputs[side]);

    if (!product || anchor->inputs[0] == anchor->inputs[1])
        return PRT_OK;

    const prt_node *scales = prt_match_function(&match, anchor->inputs[1 - side], PRT_MUL);
    prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT] = {product->inputs[0], PRT_NO_VALUE, prt_input_id(product, 2),
                                                    product->inputs[1], PRT_NO_VALUE, prt_input_id(product, 3),
                                                    PRT_NO_VALUE,       PRT_NO_VALUE, PRT_NO_VALUE};
    prt_node proposal = {.op = prt_node_is(product, "ConvInteger") ? &prt_operator_internal_QuantizedConv
                                                                   : &prt_operator_internal_QuantizedMatMul,
                         .params = product->params,
                         .inputs = inputs,
                         .input_count = PRT_COUNT(inputs),
                         .rewrite = "dynamic quantization",
                         .guard = scales_keep_meaning};

    if (scales ? !place_scale(&match, scales->inputs[0], inputs) || !place_scale(&match, scales->inputs[1], inputs)
               : !place_scale(&match, anchor->inputs[1 - side], inputs))
        return PRT_OK;
    return prt_replace_match(editor, &match, &proposal);
}

/* For any matrix product that rewrites have left with a float result and without a bias. */
static prt_status fuse_bias(prt_editor *editor, const prt_node *anchor, size_t side)
{
    const prt_node *product = prt_private_producer(editor, anchor->inputs[side]);
    const prt_tensor *bias = prt_constant(editor, anchor->inputs[1 - side]);
    prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT];

    if (!product || product->op != &prt_operator_internal_QuantizedMatMul || !bias || bias->type != PRT_FLOAT32 ||
        bias->shape.rank != 1 || product->inputs[PRT_QGEMM_Y_SCALE] != PRT_NO_VALUE ||
        product->inputs[PRT_QGEMM_BIAS] != PRT_NO_VALUE)
        return PRT_OK;
    for (size_t role = 0; role < PRT_QGEMM_OPERAND_COUNT; role++)
        inputs[role] = role == PRT_QGEMM_BIAS ? anchor->inputs[1 - side] : product->inputs[role];

    prt_node proposal = *product;

    proposal.inputs = inputs;
    return prt_replace(editor, &proposal, (const prt_node *[]){product, anchor}, 2);
}

prt_status prt_fuse_dynamic_product(prt_editor *editor, const prt_node *anchor)
{
    if (prt_node_applies(anchor, PRT_MUL))
        return fuse_scaling(editor, anchor, !prt_node_is(prt_producer(editor, anchor->inputs[0]), "Cast"));
    if (prt_node_applies(anchor, PRT_ADD))
        return fuse_bias(editor, anchor, prt_constant(editor, anchor->inputs[0]) != NULL);
    return PRT_OK;
}

/* ---- DynamicQuantizeLSTM becomes LSTM, which every backend has ---- */

static bool has_sound_weights(const prt_editor *editor, const prt_node *lstm, size_t position, size_t scale)
{
    const prt_tensor *weights = prt_constant(editor, lstm->inputs[position]);
    const prt_tensor *scales = prt_constant(editor, prt_input_id(lstm, scale));
    const prt_tensor *zero_points = prt_constant(editor, prt_input_id(lstm, scale + 1));

    if (!weights || !scales || !zero_points || weights->shape.rank != 3)
        return false;

    const prt_shape spread = {scales->shape.rank == 2 ? 2 : 1, {weights->shape.dims[0], weights->shape.dims[2]}};

    return prt_type_in(weights->type, PRT_BYTE_TYPES) && zero_points->type == weights->type &&
           scales->type == PRT_FLOAT32 && prt_shape_equal(&scales->shape, &spread) &&
           prt_shape_equal(&zero_points->shape, &spread) && prt_check_scales(&(prt_call){0}, scales, "") == PRT_OK;
}

static prt_status dequantize_weights(prt_editor *editor, const prt_node *lstm, size_t scale, prt_value_id *value)
{
    const prt_tensor *weights = prt_constant(editor, *value);
    const int64_t *dims = weights->shape.dims;
    void *elements;

    PRT_TRY(prt_add_constant(editor, PRT_FLOAT32, &(prt_shape){3, {dims[0], dims[2], dims[1]}}, value, &elements));
    prt_dequantize_gate_weights(weights, prt_constant(editor, lstm->inputs[scale]),
                                prt_constant(editor, lstm->inputs[scale + 1]), PRT_FLOAT32, elements);
    return PRT_OK;
}

prt_status prt_dequantize_lstm(prt_editor *editor, const prt_node *anchor)
{
    prt_value_id inputs[PRT_RECURRENT_PEEPHOLES + 1];
    prt_node proposal = *anchor;

    if (anchor->op->domain != PRT_DOMAIN_microsoft || strcmp(anchor->op->name, "DynamicQuantizeLSTM") != 0 ||
        !has_sound_weights(editor, anchor, PRT_RECURRENT_W, PRT_RECURRENT_W_SCALE) ||
        !has_sound_weights(editor, anchor, PRT_RECURRENT_R, PRT_RECURRENT_R_SCALE))
        return PRT_OK;
    memcpy(inputs, anchor->inputs, sizeof inputs);
    PRT_TRY(dequantize_weights(editor, anchor, PRT_RECURRENT_W_SCALE, &inputs[PRT_RECURRENT_W]));
    PRT_TRY(dequantize_weights(editor, anchor, PRT_RECURRENT_R_SCALE, &inputs[PRT_RECURRENT_R]));
    proposal.op = &prt_operator_onnx_LSTM;
    proposal.inputs = inputs;
    proposal.input_count = PRT_COUNT(inputs);
    proposal.rewrite = "dequantized weights";
    proposal.note = PRT_STAYS_IN_FLOAT "LSTM has no integer kernel";
    return prt_replace(editor, &proposal, &anchor, 1);
}
