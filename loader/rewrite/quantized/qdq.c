/* The two passes over a QDQ graph. The first fuses DequantizeLinear, an operator and QuantizeLinear into an operator on
 * 8-bit tensors. The second takes what is left after a DequantizeLinear, and fuses it or notes why it stays in float.
 */
#include "loader/rewrite/quantized/qdq.h"

#include <math.h>

#include "loader/rewrite/rewrites.h"

/* Quantizing with a positive scale keeps the order, so a Relu or Clip before it only narrows the range. */
static void absorb_clamp(const prt_editor *editor, prt_quantized_result *result)
{
    const prt_node *clamp = prt_private_producer(editor, result->source);
    float low = 0, high = INFINITY;

    if (result->quantize.quantization.scale < 0)
        return;
    if (prt_node_applies(clamp, PRT_CLIP)) {
        if (!prt_match_clip_bounds(&result->match, clamp, &low, &high) || low > high)
            return;
    } else if (!prt_node_applies(clamp, PRT_RELU)) {
        return;
    }
    prt_match_node(&result->match, clamp);
    result->params = (prt_result_params){.type = result->params.type, .is_clamped = true, .low = low, .high = high};
    result->source = clamp->inputs[0];
}

/* The node that makes a value with one reader. Unlike for prt_private_producer, the value may be any of its outputs. */
static const prt_node *sole_source(const prt_editor *editor, prt_value_id value)
{
    const prt_editor_value *info = &editor->values[value];

    return info->readers == 1 && info->producer != PRT_NO_PRODUCER ? editor->entries[info->producer].node : NULL;
}

prt_status prt_fuse_quantized(prt_editor *editor, const prt_node *anchor)
{
    prt_quantized_result result = {.match = prt_match_from(editor, anchor)};
    const char *reason = NULL;
    bool is_fused = false;

    if (!prt_node_in_family(anchor, PRT_FAMILY_QUANTIZE) || !prt_is_data(editor, anchor->inputs[0]) ||
        prt_read_qdq_node(editor, anchor, &result.quantize) || prt_tensor_count(result.quantize.scales) != 1)
        return PRT_OK;

    /* Integer kernels divide by the output's scale in advance. With a scale of 0, that would lose the result's sign. */
    if (result.quantize.quantization.scale == 0)
        return PRT_OK;

    const prt_node *node = sole_source(editor, anchor->inputs[0]);

    if (node && node->part_count == 0 && prt_commutes_with_quantization(node))
        return prt_fuse_qdq_movement(editor, node, &result.quantize);
    PRT_TRY(prt_fuse_qdq_lookup(editor, &result.quantize, &is_fused));
    if (is_fused)
        return PRT_OK;
    result.params.type = result.quantize.type;
    result.source = anchor->inputs[0];
    absorb_clamp(editor, &result);
    node = prt_private_producer(editor, result.source);
    if (!node)
        return PRT_OK;
    PRT_TRY(prt_fuse_qdq_gemm(editor, node, &result, &reason));
    return reason ? prt_fuse_qdq_requantizing(editor, node, &result) : PRT_OK;
}

/* Why a node that reads a dequantized tensor has not been fused. */
static const char *explain(const prt_editor *editor, const prt_node *node)
{
    const bool moves = prt_commutes_with_quantization(node);
    const size_t operands = moves ? 1 : prt_count_integer_operands(editor, node);
    const char *reason = NULL;
    prt_qdq_node source = {0};

    for (size_t operand = 0; !reason && operand < operands; operand++)
        reason = prt_read_dequantized(editor, node->inputs[operand], &source);
    if (reason)
        return reason;
    if (prt_node_in_family(node, PRT_FAMILY_POOL) && moves && source.quantization.scale < 0)
        return PRT_STAYS_IN_FLOAT "its input's scale is negative";
    if (moves)
        return PRT_STAYS_IN_FLOAT "its result is not quantized at once, with the scale and zero point of its input";
    if (operands > 0 || (prt_node_in_family(node, PRT_FAMILY_ELEMENTWISE) && node->input_count == 1))
        return PRT_STAYS_IN_FLOAT "its result does not go to one 8-bit QuantizeLinear with a constant scale";
    return PRT_STAYS_IN_FLOAT "this operator has no integer kernel";
}

prt_status prt_fuse_dequantized(prt_editor *editor, const prt_node *anchor)
{
    const char *reason = NULL;
    bool reads_dequantized = false;

    for (size_t index = 0; index < anchor->input_count; index++)
        reads_dequantized |= prt_node_in_family(prt_producer(editor, anchor->inputs[index]), PRT_FAMILY_DEQUANTIZE);
    if (!reads_dequantized || anchor->part_count > 0 || prt_node_in_family(anchor, PRT_FAMILY_QUANTIZE) ||
        !prt_is_data(editor, anchor->outputs[0]))
        return PRT_OK;
    if (prt_node_in_family(anchor, PRT_FAMILY_CONV) || prt_node_in_family(anchor, PRT_FAMILY_MATMUL))
        PRT_TRY(prt_fuse_qdq_gemm(editor, anchor, NULL, &reason));
    else
        reason = explain(editor, anchor);
    return reason ? prt_annotate(editor, anchor, reason) : PRT_OK;
}
