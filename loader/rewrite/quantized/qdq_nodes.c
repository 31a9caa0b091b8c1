/* Reading the QuantizeLinear and DequantizeLinear nodes around an operator. */
#include "loader/rewrite/quantized/qdq.h"

#include "runtime/graph/compact_weights.h"

/* PRT_UNDEFINED if only binding will tell. */
static prt_type integer_type(const prt_editor *editor, const prt_node *node)
{
    const prt_quantize_params *params = PRT_NODE_PARAMS(node, prt_quantize_params);
    const prt_tensor *zero_point = prt_constant(editor, prt_input_id(node, PRT_QDQ_ZERO_POINT));
    const prt_tensor *constant = prt_constant(editor, node->inputs[PRT_QDQ_VALUES]);
    const prt_node *maker = prt_producer(editor, node->inputs[PRT_QDQ_VALUES]);

    if (prt_input_id(node, PRT_QDQ_ZERO_POINT) != PRT_NO_VALUE)
        return zero_point ? zero_point->type : PRT_UNDEFINED;
    if (prt_node_in_family(node, PRT_FAMILY_QUANTIZE))
        return params->output_type ? params->output_type : PRT_UINT8;
    if (constant)
        return constant->type;
    if (maker && maker->part_count > 0)
        maker = maker->parts[maker->part_count - 1];
    return prt_node_in_family(maker, PRT_FAMILY_QUANTIZE) ? integer_type(editor, maker) : PRT_UNDEFINED;
}

const char *prt_read_qdq_node(const prt_editor *editor, const prt_node *node, prt_qdq_node *qdq)
{
    PRT_ASSERT(node->op->family == PRT_FAMILY_QUANTIZE || node->op->family == PRT_FAMILY_DEQUANTIZE);

    const prt_quantize_params *params = PRT_NODE_PARAMS(node, prt_quantize_params);
    const prt_tensor *scales = prt_constant(editor, node->inputs[PRT_QDQ_SCALE]);
    const prt_tensor *zero_points = prt_constant(editor, prt_input_id(node, PRT_QDQ_ZERO_POINT));
    const prt_type type = integer_type(editor, node);
    const prt_type output_type = prt_node_in_family(node, PRT_FAMILY_QUANTIZE) ? type : PRT_FLOAT32;

    *qdq = (prt_qdq_node){.node = node,
                          .values = node->inputs[PRT_QDQ_VALUES],
                          .scale = node->inputs[PRT_QDQ_SCALE],
                          .zero_point = prt_input_id(node, PRT_QDQ_ZERO_POINT),
                          .scales = scales,
                          .type = type};
    if (!scales || (qdq->zero_point != PRT_NO_VALUE && !zero_points))
        return PRT_STAYS_IN_FLOAT "a scale or a zero point is not constant";
    if (type != PRT_UNDEFINED && !prt_type_in(type, PRT_BYTE_TYPES))
        return PRT_STAYS_IN_FLOAT "an input is quantized to another type than int8 or uint8";
    if (scales->type != PRT_FLOAT32 || (params->output_type && params->output_type != output_type) ||
        (params->precision && params->precision != PRT_FLOAT32))
        return PRT_STAYS_IN_FLOAT "an input is dequantized to another type than float32";
    if (params->block_size != 0)
        return PRT_STAYS_IN_FLOAT "an input is quantized in blocks";
    if (prt_check_scales(&(prt_call){0}, scales, "") != PRT_OK || prt_tensor_count(scales) == 0 ||
        (zero_points && prt_tensor_count(zero_points) != prt_tensor_count(scales)))
        return PRT_STAYS_IN_FLOAT "a scale or a zero point is invalid";
    qdq->quantization = prt_read_quantization(type, scales, zero_points);
    return NULL;
}

const char *prt_read_dequantized_channels(const prt_editor *editor, prt_value_id value, prt_qdq_node *qdq)
{
    const prt_node *node = prt_producer(editor, value);
    const prt_tensor *folded = prt_constant(editor, value);

    if (folded && folded->lazy && folded->lazy->compact && prt_format_has_blocks(folded->lazy->compact->format))
        return PRT_STAYS_IN_FLOAT "an input is quantized in blocks";
    if (!prt_node_in_family(node, PRT_FAMILY_DEQUANTIZE))
        return PRT_STAYS_IN_FLOAT "an input is not quantized";
    return prt_read_qdq_node(editor, node, qdq);
}

const char *prt_read_dequantized(const prt_editor *editor, prt_value_id value, prt_qdq_node *qdq)
{
    const char *reason = prt_read_dequantized_channels(editor, value, qdq);

    if (!reason && prt_tensor_count(qdq->scales) != 1)
        return PRT_STAYS_IN_FLOAT "an activation has more than one scale";
    return reason;
}

static bool has_unsigned_input(const prt_call *call)
{
    return call->inputs[0]->type == PRT_UINT8;
}

static bool has_signed_input(const prt_call *call)
{
    return call->inputs[0]->type == PRT_INT8;
}

prt_guard *prt_input_type_precondition(prt_type type)
{
    PRT_ASSERT(prt_type_in(type, PRT_BYTE_TYPES));
    return type == PRT_INT8 ? has_signed_input : has_unsigned_input;
}

bool prt_is_quantized_alike(const prt_qdq_node *a, const prt_qdq_node *b)
{
    return a->type == b->type && a->quantization.scale == b->quantization.scale &&
           a->quantization.zero_point == b->quantization.zero_point;
}
