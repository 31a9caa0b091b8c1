/* Add, Sub, Mul, average pools, Softmax and Concat between DequantizeLinear and QuantizeLinear. Their integer operators
 * take each operand with its own scale and zero point, and requantize the result. */
#include <string.h>

#include "kernels/ops/normalization/softmax.h"
#include "kernels/ops/quantized/qlinear.h"
#include "kernels/ops/reduce/reduce.h"
#include "loader/rewrite/quantized/qdq.h"

/* An operand is three inputs: its values, scale and zero point. The result has only the last two. */
enum { OPERAND_INPUTS = 3, RESULT_INPUTS = 2 };

/* The axes that is_mean_of_planes accepts are the spatial ones only at rank 4, which binding is the first to know. */
static bool averages_whole_planes(const prt_call *call)
{
    return call->inputs[0]->shape.rank == 4;
}

static bool is_mean_of_planes(const prt_editor *editor, const prt_node *node)
{
    const prt_reduce_params *params = PRT_NODE_PARAMS(node, prt_reduce_params);
    const prt_tensor *axes = prt_constant(editor, prt_input_id(node, 1));
    bool has_height = false, has_width = false;

    if (!params->keep_dims || (axes && axes->type != PRT_INT64))
        return false;
    if ((axes ? prt_tensor_count(axes) : params->axes.count) != 2)
        return false;
    for (size_t index = 0; index < 2; index++) {
        const int64_t axis = axes ? prt_get_integer(axes, index) : params->axes.items[index];

        has_height |= axis == 2 || axis == -2;
        has_width |= axis == 3 || axis == -1;
    }
    return has_height && has_width;
}

static bool choose_binary_function(const prt_node *node, prt_integer_params *params)
{
    if (prt_node_applies(node, PRT_ADD))
        params->function = PRT_INTEGER_ADD;
    else if (prt_node_applies(node, PRT_SUB))
        params->function = PRT_INTEGER_SUBTRACT;
    else if (prt_node_applies(node, PRT_MUL))
        params->function = PRT_INTEGER_MULTIPLY;
    else
        return false;
    return true;
}

/* Sets the proposal's operator and its parameters, and returns what prt_count_integer_operands does. */
static size_t choose_integer_operator(const prt_editor *editor, const prt_node *node, prt_integer_params *params,
                                      prt_node *proposal)
{
    if (choose_binary_function(node, params)) {
        proposal->op = &prt_operator_internal_QuantizedBinary;
        return 2;
    }
    if (prt_node_is(node, "AveragePool") || prt_node_is(node, "GlobalAveragePool")) {
        proposal->op = &prt_operator_microsoft_QLinearAveragePool;
        params->pool = *PRT_NODE_PARAMS(node, prt_pool_params);
        return 1;
    }
    if (prt_node_is(node, "ReduceMean") && is_mean_of_planes(editor, node)) {
        proposal->op = &prt_operator_microsoft_QLinearAveragePool;
        proposal->precondition = averages_whole_planes;
        params->pool = (prt_pool_params){.kind = PRT_POOL_AVERAGE, .is_global = true};
        return 1;
    }
    if (prt_node_is(node, "Softmax")) {
        proposal->op = &prt_operator_microsoft_QLinearSoftmax;
        params->axis = PRT_NODE_PARAMS(node, prt_softmax_params)->axis;
        params->flattens = PRT_NODE_PARAMS(node, prt_softmax_params)->flattens_tail;
        return 1;
    }
    if (prt_node_is(node, "Concat")) {
        proposal->op = &prt_operator_microsoft_QLinearConcat;
        params->axis = *PRT_NODE_PARAMS(node, int64_t);
        return node->input_count;
    }
    return 0;
}

size_t prt_count_integer_operands(const prt_editor *editor, const prt_node *node)
{
    return choose_integer_operator(editor, node, &(prt_integer_params){0}, &(prt_node){0});
}

/* Where no operand of a Concat needs requantizing, the file's own Concat can copy the bytes. */
static void simplify_concat(const prt_node *node, prt_type type, prt_value_id *inputs, prt_node *proposal)
{
    for (size_t operand = 0; operand < node->input_count; operand++)
        inputs[operand] = inputs[RESULT_INPUTS + OPERAND_INPUTS * operand];
    proposal->op = node->op;
    proposal->params = node->params;
    proposal->input_count = node->input_count;
    proposal->precondition = prt_input_type_precondition(type);
}

prt_status prt_fuse_qdq_requantizing(prt_editor *editor, const prt_node *node, const prt_quantized_result *result)
{
    prt_integer_params params = {.result = result->params};
    prt_node proposal = {.rewrite = "quantized"};
    const size_t count = choose_integer_operator(editor, node, &params, &proposal);

    if (count == 0)
        return PRT_OK;

    const size_t input_count = OPERAND_INPUTS * count + RESULT_INPUTS;
    const size_t part_count = count + 1 + result->match.part_count;
    prt_value_id *inputs = prt_region_allocate(&editor->scratch, input_count, sizeof *inputs);
    const prt_node **parts = prt_region_allocate(&editor->scratch, part_count, sizeof *parts);
    if (!inputs || !parts)
        return prt_out_of_memory(editor->error);

    /* QLinearConcat has the result's inputs before the operands, and the others have them after. */
    const bool is_concat = prt_node_is(node, "Concat");
    prt_value_id *next = is_concat ? inputs + RESULT_INPUTS : inputs;
    prt_value_id *result_inputs = is_concat ? inputs : inputs + OPERAND_INPUTS * count;
    bool only_copies = is_concat && !params.result.is_clamped;

    for (size_t operand = 0; operand < count; operand++) {
        prt_qdq_node source;

        if (prt_read_dequantized(editor, node->inputs[operand], &source))
            return PRT_OK;
        *next++ = source.values;
        *next++ = source.scale;
        *next++ = source.zero_point;
        parts[operand] = source.node;
        only_copies &= prt_is_quantized_alike(&source, &result->quantize);
    }
    result_inputs[0] = result->quantize.scale;
    result_inputs[1] = result->quantize.zero_point;
    parts[count] = node;
    memcpy(parts + count + 1, result->match.parts, result->match.part_count * sizeof *parts);
    proposal.inputs = inputs;
    proposal.input_count = input_count;
    proposal.params = prt_keep(editor, &params, sizeof params);
    if (!proposal.params)
        return prt_out_of_memory(editor->error);
    if (only_copies)
        simplify_concat(node, result->quantize.type, inputs, &proposal);
    return prt_replace(editor, &proposal, parts, part_count);
}
