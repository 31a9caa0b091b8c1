/* Winograd's method mixes a tile's pixels, so a sum that is exactly 0, or exactly whole, comes out a rounding error to
 * either side. This walks a planned graph backwards from the operators to which that makes a large difference, and
 * forbids the method to the convolutions that reach them. */
#include <math.h>
#include <string.h>

#include "kernels/ops/conv/conv.h"
#include "kernels/ops/elementwise/cast.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/reduce/reduce.h"
#include "loader/plan/planner.h"
#include "runtime/interface/environment.h"

/* NULL unless the node has that input, and it is a constant of floats or integers. */
static const prt_tensor *constant_input(const prt_graph *graph, const prt_node *node, size_t index)
{
    if (index >= node->input_count || node->inputs[index] == PRT_NO_VALUE)
        return NULL;

    const prt_tensor *constant = graph->values[node->inputs[index]].constant;
    return constant && prt_type_in(constant->type, PRT_NUMERIC_TYPES) ? constant : NULL;
}

static bool has_nonzero_input(const prt_graph *graph, const prt_node *node, size_t index)
{
    const prt_tensor *constant = constant_input(graph, node, index);

    for (size_t i = 0; constant && i < prt_tensor_count(constant); i++)
        if (prt_get_double(constant, i) != 0)
            return true;
    return false;
}

/* Whether a Pow has constant exponents that are whole and not negative. */
static bool is_polynomial(const prt_graph *graph, const prt_node *power)
{
    const prt_tensor *exponents = constant_input(graph, power, 1);

    for (size_t i = 0; exponents && i < prt_tensor_count(exponents); i++) {
        const double exponent = prt_get_double(exponents, i);

        if (exponent < 0 || exponent != floor(exponent))
            return false;
    }
    return exponents != NULL;
}

static bool function_is_sensitive(const prt_graph *graph, const prt_node *node, size_t input)
{
    PRT_ASSERT(node->op->family == PRT_FAMILY_ELEMENTWISE);
    switch (((const prt_elementwise_params *)node->params)->function) {
    case PRT_SQRT:
    case PRT_LOG:
    case PRT_RECIPROCAL:
    case PRT_ASIN:
    case PRT_ACOS:
    case PRT_ACOSH:
    case PRT_ATANH:
        return true;
    case PRT_DIV:
        return input == 1;
    case PRT_POW:
        return !is_polynomial(graph, node);
    default:
        return node->op->flags & PRT_DISCONTINUOUS;
    }
}

/* Whether the node has a step, a pole or the edge of its domain at a round value of that input. Quantizing has its
 * steps between such values, and in a ranking either side of a tie is as good as the other. */
static bool is_sensitive(const prt_graph *graph, const prt_node *node, size_t input)
{
    switch (node->op->family) {
    case PRT_FAMILY_ELEMENTWISE:
        return function_is_sensitive(graph, node, input);
    case PRT_FAMILY_CAST:
        return !prt_type_is_float(((const prt_cast_params *)node->params)->to);
    case PRT_FAMILY_REDUCE:
        return ((const prt_reduce_params *)node->params)->reduction == PRT_REDUCE_LOG_SUM;
    case PRT_FAMILY_QUANTIZE:
    case PRT_FAMILY_DYNAMIC_QUANTIZE:
    case PRT_FAMILY_INTEGER_CONV:
    case PRT_FAMILY_INTEGER_MATMUL:
    case PRT_FAMILY_ARG_REDUCE:
    case PRT_FAMILY_TOP_K:
    case PRT_FAMILY_SOFTMAX:
    case PRT_FAMILY_NON_MAX_SUPPRESSION:
        return false;
    default:
        return (node->op->flags & PRT_DISCONTINUOUS) || strcmp(node->op->name, "LpNormalization") == 0 ||
               strcmp(node->op->name, "MeanVarianceNormalization") == 0;
    }
}

/* Some exporters write a layer's bias, or a frozen batch normalization's, as a node of its own. */
static bool adds_bias(const prt_graph *graph, const prt_node *node)
{
    PRT_ASSERT(node->op->family == PRT_FAMILY_ELEMENTWISE);

    const prt_elementwise_function function = ((const prt_elementwise_params *)node->params)->function;

    if (function != PRT_ADD && function != PRT_SUB)
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (has_nonzero_input(graph, node, i) && prt_tensor_count(constant_input(graph, node, i)) > 1)
            return true;
    return false;
}

/* The need that a node passes back to its inputs, if its outputs have `need`. After a layer with a bias or statistics
 * no zeros are exact anyway, so the need ends at that layer's own convolution. */
static prt_zero_need pass_need(const prt_graph *graph, const prt_node *node, prt_zero_need need)
{
    enum { NORMALIZATION_BIAS = 2, NORMALIZATION_MEAN };

    if (need == PRT_NEEDS_NO_ZEROS)
        return need;
    switch (node->op->family) {
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
    case PRT_FAMILY_MATMUL:
        if (need == PRT_NEEDS_OWN_ZEROS || has_nonzero_input(graph, node, PRT_CONV_BIAS))
            return PRT_NEEDS_NO_ZEROS;
        return need;
    case PRT_FAMILY_BATCH_NORMALIZATION:
        if (has_nonzero_input(graph, node, NORMALIZATION_BIAS) || has_nonzero_input(graph, node, NORMALIZATION_MEAN))
            return PRT_NEEDS_OWN_ZEROS;
        return need;
    case PRT_FAMILY_ELEMENTWISE:
        return adds_bias(graph, node) ? PRT_NEEDS_OWN_ZEROS : need;
    case PRT_FAMILY_LAYER_NORMALIZATION:
    case PRT_FAMILY_GROUP_NORMALIZATION:
    case PRT_FAMILY_SOFTMAX:
    case PRT_FAMILY_RECURRENT:
    case PRT_FAMILY_QUANTIZE:
    case PRT_FAMILY_DYNAMIC_QUANTIZE:
    case PRT_FAMILY_ARG_REDUCE:
    case PRT_FAMILY_NON_MAX_SUPPRESSION:
        return PRT_NEEDS_NO_ZEROS;
    default:
        return need;
    }
}

/* Returns whether any of them had a lesser need. */
static bool raise_need(const prt_graph *graph, const prt_value_id *values, size_t count, prt_zero_need need)
{
    bool is_raised = false;

    for (size_t i = 0; i < count; i++) {
        if (values[i] == PRT_NO_VALUE || graph->cache->values[values[i]].zero_need >= need)
            continue;
        graph->cache->values[values[i]].zero_need = need;
        is_raised = true;
    }
    return is_raised;
}

static prt_zero_need greatest_need(const prt_graph *graph, const prt_value_id *values, size_t count)
{
    prt_zero_need need = PRT_NEEDS_NO_ZEROS;

    for (size_t i = 0; i < count; i++)
        if (values[i] != PRT_NO_VALUE)
            need = PRT_MAX(need, graph->cache->values[values[i]].zero_need);
    return need;
}

/* A body's outputs may become the node's outputs, or the body's next inputs. */
static void visit_body(const prt_graph *graph, const prt_node *node, const prt_graph *body)
{
    raise_need(body, body->outputs, body->output_count, greatest_need(graph, node->outputs, node->output_count));
    do
        prt_protect_exact_zeros(body);
    while (raise_need(body, body->outputs, body->output_count, greatest_need(body, body->inputs, body->input_count)));
    raise_need(graph, node->inputs, node->input_count, greatest_need(body, body->inputs, body->input_count));
    for (size_t i = 0; i < body->capture_count; i++)
        raise_need(graph, &node->inputs[body->captures[i].input], 1, greatest_need(body, &body->captures[i].value, 1));
}

static void visit_node(const prt_graph *graph, prt_node_info *info)
{
    const prt_node *node = info->node;
    const bool gives_indices =
        node->op->family == PRT_FAMILY_TOP_K || node->op->family == PRT_FAMILY_POOL; /* as output 1 */
    const prt_zero_need need = greatest_need(graph, node->outputs, gives_indices ? 1 : node->output_count);
    const prt_zero_need passed = pass_need(graph, node, need);

    info->placement.forbid_winograd |= need != PRT_NEEDS_NO_ZEROS;
    for (size_t i = 0; i < node->input_count; i++)
        if (prt_node_reads_elements(node, i))
            raise_need(graph, &node->inputs[i], 1, is_sensitive(graph, node, i) ? PRT_NEEDS_ALL_ZEROS : passed);
}

/* Going down the ids meets a value's readers before its producer, and a fused node's parts before that node. */
void prt_protect_exact_zeros(const prt_graph *graph)
{
    for (size_t id = graph->id_count; id-- > 0;) {
        prt_node_info *info = &graph->cache->nodes[id];
        const prt_node *node = info->node;

        for (size_t i = 0; i < node->part_count; i++)
            info->placement.forbid_winograd |= graph->cache->nodes[node->parts[i]->id].placement.forbid_winograd;
        for (size_t i = 0; i < node->body_count; i++)
            visit_body(graph, node, &node->bodies[i]);
        if (node->part_count == 0 && node->body_count == 0)
            visit_node(graph, info);
    }
}
