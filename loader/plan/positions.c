/* The nodes at the end of a decoder: the last feed-forward layer, its normalization, and the projection to logits. */
#include "loader/plan/positions.h"

#include "kernels/ops/normalization/normalization.h"
#include "kernels/ops/quantized/integer_gemm.h"
#include "runtime/bind/plan.h"

static const prt_tensor *constant_input(const prt_graph *graph, const prt_node *node, size_t input)
{
    return node->inputs[input] == PRT_NO_VALUE ? NULL : graph->values[node->inputs[input]].constant;
}

/* Whether the inputs from `first` on are omitted, or are constants of at most one axis. */
static bool are_vectors(const prt_graph *graph, const prt_node *node, size_t first)
{
    for (size_t i = first; i < node->input_count; i++) {
        const prt_tensor *constant = constant_input(graph, node, i);

        if (node->inputs[i] != PRT_NO_VALUE && (!constant || constant->shape.rank > 1))
            return false;
    }
    return true;
}

static bool is_weight_matrix(const prt_graph *graph, const prt_node *node, size_t input)
{
    return constant_input(graph, node, input) && constant_input(graph, node, input)->shape.rank == 2;
}

static bool is_one_scale(const prt_graph *graph, const prt_node *node, size_t input)
{
    const prt_tensor *constant = constant_input(graph, node, input);
    const prt_node *producer =
        node->inputs[input] == PRT_NO_VALUE ? NULL : graph->cache->values[node->inputs[input]].producer;

    if (constant)
        return prt_tensor_count(constant) == 1;
    if (!producer)
        return node->inputs[input] == PRT_NO_VALUE;
    return producer->op->family == PRT_FAMILY_DYNAMIC_QUANTIZE && !prt_quantizes_by_rows(producer);
}

static bool multiplies_rows(const prt_graph *graph, const prt_node *node)
{
    if (node->op->family == PRT_FAMILY_MATMUL)
        return !((const prt_matmul_params *)node->params)->transpose_a && is_weight_matrix(graph, node, PRT_MATMUL_B) &&
               are_vectors(graph, node, PRT_MATMUL_C);
    return node->op->subtype == PRT_SIGNATURE_QLINEAR && !((const prt_qgemm_params *)node->params)->transpose_a &&
           is_weight_matrix(graph, node, PRT_QGEMM_B) && is_one_scale(graph, node, PRT_QGEMM_A_SCALE) &&
           is_one_scale(graph, node, PRT_QGEMM_A_ZERO_POINT) && are_vectors(graph, node, PRT_QGEMM_B + 1);
}

/* How many of the first inputs have positions. */
static size_t count_own_inputs(const prt_graph *graph, const prt_node *node)
{
    switch (node->op->family) {
    case PRT_FAMILY_ELEMENTWISE:
        return node->input_count;
    case PRT_FAMILY_CAST:
        return 1;
    case PRT_FAMILY_LAYER_NORMALIZATION:
        return ((const prt_layer_normalization_params *)node->params)->axis == -1 && are_vectors(graph, node, 1);
    case PRT_FAMILY_MATMUL:
    case PRT_FAMILY_INTEGER_MATMUL:
        return multiplies_rows(graph, node);
    default:
        return 0;
    }
}

/* An epilogue's operands broadcast to the output, like those of any elementwise node. */
uint32_t prt_positional_inputs(const prt_graph *graph, const prt_node *node)
{
    const size_t own_count = count_own_inputs(graph, node), count = node->input_count + node->extra_count;
    uint32_t inputs = 0;

    for (size_t i = 1; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            return 0;
    for (size_t i = 0; i < count && own_count > 0 && count <= 32; i++)
        if ((i < own_count || i >= node->input_count) && node->inputs[i] != PRT_NO_VALUE &&
            !graph->values[node->inputs[i]].constant)
            inputs |= PRT_INPUT(i);
    return inputs;
}
