/* A function of one 8-bit tensor has 256 values, so any elementwise expression between a DequantizeLinear and a
 * QuantizeLinear becomes a lookup table. */
#include "kernels/ops/elementwise/epilogue.h"
#include "kernels/ops/quantized/qlinear.h"
#include "kernels/ops/registry.h"
#include "loader/rewrite/quantized/qdq.h"

typedef struct tabulation {
    prt_match match;
    prt_qdq_node source; /* its node is NULL until it has been met */
} tabulation;

static void repeat(double value, double *values)
{
    for (size_t byte = 0; byte < PRT_LOOKUP_SIZE; byte++)
        values[byte] = value;
}

/* The dequantized tensor itself, or a dequantized constant of one element. */
static bool tabulate_dequantized(tabulation *work, const prt_qdq_node *qdq, double *values)
{
    const prt_tensor *constant = prt_constant(work->match.editor, qdq->values);
    const prt_quantization *from = &qdq->quantization;

    if (qdq->type == PRT_UNDEFINED || !prt_match_node(&work->match, qdq->node))
        return false;
    if (constant) {
        if (constant->type != qdq->type || prt_tensor_count(constant) != 1)
            return false;
        work->match.min_rank = PRT_MAX(work->match.min_rank, constant->shape.rank);
        repeat((float)(prt_get_integer(constant, 0) - from->zero_point) * from->scale, values);
        return true;
    }
    if (work->source.node && (work->source.values != qdq->values || work->source.type != qdq->type))
        return false;
    work->source = *qdq;
    for (int32_t value = from->low; value <= from->high; value++)
        values[(uint8_t)value] = (float)(value - from->zero_point) * from->scale;
    return true;
}

/* Fills in the value for each byte of the source. The match's capacity bounds the depth. */
static bool tabulate(tabulation *work, prt_value_id value, double *values)
{
    const prt_editor *editor = work->match.editor;
    const prt_node *node = prt_private_producer(editor, value);
    double scalar, operand[PRT_LOOKUP_SIZE];
    prt_qdq_node qdq;

    if (prt_match_scalar(&work->match, value, &scalar)) {
        repeat(scalar, values);
        return true;
    }
    if (!prt_read_dequantized(editor, value, &qdq))
        return tabulate_dequantized(work, &qdq, values);
    if (!prt_node_in_family(node, PRT_FAMILY_ELEMENTWISE))
        return false;

    const prt_elementwise_params *params = PRT_NODE_PARAMS(node, prt_elementwise_params);
    float alpha = params->alpha, beta = params->beta;

    if (!prt_function_is_stage(params->function) || !prt_node_applies(node, params->function))
        return false;
    if (!prt_match_node(&work->match, node) || !tabulate(work, node->inputs[0], values))
        return false;
    if (prt_function_arity(params->function) == 2 && !tabulate(work, node->inputs[1], operand))
        return false;
    if (params->function == PRT_CLIP && !prt_match_clip_bounds(&work->match, node, &alpha, &beta))
        return false;
    prt_apply_function(params->function, alpha, beta, PRT_LOOKUP_SIZE, values, operand);

    /* The nodes would round each result to float32. */
    for (size_t byte = 0; byte < PRT_LOOKUP_SIZE; byte++)
        values[byte] = (float)values[byte];
    return true;
}

prt_status prt_fuse_qdq_lookup(prt_editor *editor, const prt_qdq_node *quantize, bool *is_fused)
{
    const prt_quantization *to = &quantize->quantization;
    tabulation work = {.match = prt_match_from(editor, quantize->node)};
    double values[PRT_LOOKUP_SIZE] = {0};
    uint8_t table[PRT_LOOKUP_SIZE];

    *is_fused = tabulate(&work, quantize->values, values) && work.source.node;
    if (!*is_fused)
        return PRT_OK;

    bool changes = work.source.type != quantize->type;

    for (size_t byte = 0; byte < PRT_LOOKUP_SIZE; byte++) {
        table[byte] =
            (uint8_t)prt_quantize_quotient((float)values[byte] / to->scale, to->zero_point, to->low, to->high);
        changes |= table[byte] != byte;
    }

    const prt_integer_params params = {.result.type = quantize->type, .table = prt_keep(editor, table, sizeof table)};
    prt_node proposal = {.op = changes ? &prt_operator_internal_Lookup : prt_find_operator(PRT_DOMAIN_onnx, "Identity"),
                         .params = params.table ? prt_keep(editor, &params, sizeof params) : NULL,
                         .inputs = &work.source.values,
                         .input_count = 1,
                         .rewrite = "quantized",
                         .precondition = prt_input_type_precondition(work.source.type)};

    return prt_replace_match(editor, &work.match, &proposal);
}
