/* Fusing Conv, Gemm and MatMul with the DequantizeLinear nodes before them. */
#include "kernels/ops/quantized/integer_gemm.h"
#include "loader/rewrite/quantized/qdq.h"

typedef struct gemm_match {
    prt_match match;
    const prt_node *node;
    prt_qdq_node a, b;
    bool transposes_weights; /* a Transpose lies between their DequantizeLinear and a MatMul */
    prt_value_id bias;
} gemm_match;

/* MatMul has no bias of its own, so exporters add a constant vector. */
static const prt_node *look_through_bias(const prt_editor *editor, const prt_node *sum, gemm_match *found)
{
    for (size_t side = 0; side < 2; side++) {
        const prt_node *matmul = prt_private_producer(editor, sum->inputs[side]);
        const prt_node *dequantize = prt_producer(editor, sum->inputs[1 - side]);
        const bool is_dequantized = prt_node_in_family(dequantize, PRT_FAMILY_DEQUANTIZE);
        const prt_tensor *bias =
            prt_constant(editor, is_dequantized ? dequantize->inputs[PRT_QDQ_VALUES] : sum->inputs[1 - side]);

        if (prt_node_is(matmul, "MatMul") && bias && bias->shape.rank == 1 &&
            (is_dequantized || bias->type == PRT_FLOAT32)) {
            found->bias = sum->inputs[1 - side];
            prt_match_node(&found->match, sum);
            return matmul;
        }
    }
    return NULL;
}

static bool scales_follow_channels(const gemm_match *found, const prt_tensor *weights)
{
    const int64_t axis = PRT_NODE_PARAMS(found->b.node, prt_quantize_params)->axis;
    const int64_t rank = (int64_t)weights->shape.rank;
    const bool channels_first = found->node->op->family == PRT_FAMILY_CONV || found->transposes_weights ||
                                PRT_NODE_PARAMS(found->node, prt_matmul_params)->transpose_b;
    const int64_t scale_axis = axis < 0 ? axis + rank : axis;
    const int64_t channel_axis = channels_first ? 0 : rank - 1;

    return rank >= 2 && found->b.scales->shape.rank == 1 && scale_axis == channel_axis;
}

static const char *read_weights(const prt_editor *editor, gemm_match *found)
{
    prt_value_id value = found->node->inputs[1];
    const prt_node *transpose = prt_producer(editor, value);

    found->transposes_weights =
        prt_node_is(found->node, "MatMul") && prt_node_is(transpose, "Transpose") && prt_transposes_matrix(transpose);
    if (found->transposes_weights) {
        prt_match_node(&found->match, transpose);
        value = transpose->inputs[0];
    }

    const char *reason = prt_read_dequantized_channels(editor, value, &found->b);

    if (reason)
        return reason;

    const prt_tensor *weights = prt_constant(editor, found->b.values);

    if (found->transposes_weights && (!weights || weights->shape.rank != 2 || weights->type != found->b.type))
        return PRT_STAYS_IN_FLOAT "an input is transposed after it is dequantized";
    if (prt_tensor_count(found->b.scales) > 1 && (!weights || !scales_follow_channels(found, weights)))
        return PRT_STAYS_IN_FLOAT "the weights' scales vary along another axis than the output's channels";
    return NULL;
}

static prt_status transpose_weights(prt_editor *editor, prt_value_id *value)
{
    const prt_tensor *weights = prt_constant(editor, *value);
    const size_t rows = (size_t)weights->shape.dims[0], columns = (size_t)weights->shape.dims[1];
    const prt_shape transposed = {.rank = 2, .dims = {(int64_t)columns, (int64_t)rows}};
    const uint8_t *source = weights->data;
    void *elements;

    PRT_ASSERT(weights->shape.rank == 2 && prt_type_size(weights->type) == 1);
    PRT_TRY(prt_add_constant(editor, weights->type, &transposed, value, &elements));

    uint8_t *target = elements;
    for (size_t row = 0; row < rows && columns > 0; row++)
        for (size_t column = 0; column < columns; column++)
            target[column * rows + row] = source[row * columns + column];
    return PRT_OK;
}

/* A tensor of one element has the same entry for all channels. */
static double channel_entry(const prt_tensor *tensor, size_t index)
{
    return prt_get_double(tensor, prt_tensor_count(tensor) == 1 ? 0 : index);
}

/* An int32 bias can be added to the accumulators if it has their scale, which is A's times B's, and no zero point. Any
 * other bias is added in float. */
static bool has_scale_of_accumulators(const prt_editor *editor, const gemm_match *found, const prt_node *dequantize)
{
    const prt_quantize_params *params = PRT_NODE_PARAMS(dequantize, prt_quantize_params);
    const prt_tensor *bias = prt_constant(editor, dequantize->inputs[PRT_QDQ_VALUES]);
    const prt_tensor *scales = prt_constant(editor, dequantize->inputs[PRT_QDQ_SCALE]);
    const prt_tensor *zero_points = prt_constant(editor, prt_input_id(dequantize, PRT_QDQ_ZERO_POINT));

    if (!bias || bias->type != PRT_INT32 || bias->shape.rank != 1 || !scales || scales->type != PRT_FLOAT32)
        return false;
    if (params->block_size || params->output_type ||
        (prt_input_id(dequantize, PRT_QDQ_ZERO_POINT) != PRT_NO_VALUE && !zero_points))
        return false;

    const size_t count = prt_tensor_count(bias), scale_count = prt_tensor_count(scales);

    if (scale_count != 1 && !prt_shape_equal(&scales->shape, &bias->shape))
        return false;
    if (prt_tensor_count(found->b.scales) != 1 && prt_tensor_count(found->b.scales) != count)
        return false;
    if (zero_points && (zero_points->type != PRT_INT32 || prt_tensor_count(zero_points) != scale_count))
        return false;
    for (size_t index = 0; index < count; index++)
        if ((zero_points && channel_entry(zero_points, index) != 0) ||
            !prt_is_nearly(channel_entry(scales, index),
                           found->a.quantization.scale * channel_entry(found->b.scales, index)))
            return false;
    return true;
}

static const char *match_gemm(const prt_editor *editor, gemm_match *found, prt_qgemm_params *params)
{
    const prt_node *node = found->node;

    if (prt_node_is(node, "Conv")) {
        params->conv = *PRT_NODE_PARAMS(node, prt_conv_params);
    } else if (prt_node_is(node, "Gemm")) {
        const prt_matmul_params *gemm = PRT_NODE_PARAMS(node, prt_matmul_params);

        if (gemm->alpha != 1 || (gemm->beta != 1 && prt_input_id(node, PRT_MATMUL_C) != PRT_NO_VALUE))
            return PRT_STAYS_IN_FLOAT "alpha or beta is not 1";
        params->is_gemm = true;
        params->transpose_a = gemm->transpose_a;
        params->transpose_b = gemm->transpose_b;
        params->allows_any_rank = gemm->allows_any_rank;
    } else if (!prt_node_is(node, "MatMul")) {
        return PRT_STAYS_IN_FLOAT "this operator has no integer kernel";
    }

    const char *reason = prt_read_dequantized(editor, node->inputs[0], &found->a);

    if (!reason)
        reason = read_weights(editor, found);
    if (reason)
        return reason;
    if (node->input_count > PRT_CONV_BIAS)
        found->bias = node->inputs[PRT_CONV_BIAS];
    if (found->bias == node->inputs[0] || found->bias == node->inputs[1])
        return PRT_STAYS_IN_FLOAT "an operand is also the bias";
    prt_match_node(&found->match, node);
    prt_match_node(&found->match, found->a.node);
    prt_match_node(&found->match, found->b.node);
    return NULL;
}

prt_status prt_fuse_qdq_gemm(prt_editor *editor, const prt_node *node, const prt_quantized_result *result,
                             const char **reason)
{
    gemm_match found = {.match = result ? result->match : (prt_match){.editor = editor}, .bias = PRT_NO_VALUE};
    prt_qgemm_params params = {.result = result ? result->params : (prt_result_params){0}, .alpha = 1};

    found.node = prt_node_applies(node, PRT_ADD) ? look_through_bias(editor, node, &found) : node;
    *reason = match_gemm(editor, &found, &params);
    if (*reason)
        return PRT_OK;

    const prt_node *dequantize = prt_producer(editor, found.bias);

    if (prt_node_in_family(dequantize, PRT_FAMILY_DEQUANTIZE) &&
        has_scale_of_accumulators(editor, &found, dequantize)) {
        prt_match_node(&found.match, dequantize);
        found.bias = dequantize->inputs[PRT_QDQ_VALUES];
    }
    if (found.transposes_weights)
        PRT_TRY(transpose_weights(editor, &found.b.values));

    const prt_value_id inputs[PRT_QGEMM_OPERAND_COUNT] = {
        [PRT_QGEMM_A] = found.a.values,
        [PRT_QGEMM_A_SCALE] = found.a.scale,
        [PRT_QGEMM_A_ZERO_POINT] = found.a.zero_point,
        [PRT_QGEMM_B] = found.b.values,
        [PRT_QGEMM_B_SCALE] = found.b.scale,
        [PRT_QGEMM_B_ZERO_POINT] = found.b.zero_point,
        [PRT_QGEMM_Y_SCALE] = result ? result->quantize.scale : PRT_NO_VALUE,
        [PRT_QGEMM_Y_ZERO_POINT] = result ? result->quantize.zero_point : PRT_NO_VALUE,
        [PRT_QGEMM_BIAS] = found.bias,
    };
    prt_node proposal = {.op = prt_node_is(found.node, "Conv") ? &prt_operator_internal_QuantizedConv
                                                               : &prt_operator_internal_QuantizedMatMul,
                         .params = prt_keep(editor, &params, sizeof params),
                         .inputs = inputs,
                         .input_count = PRT_COUNT(inputs),
                         .rewrite = "quantized"};

    return prt_replace_match(editor, &found.match, &proposal);
}
