/* Follows an excerpt's float32 weights back to the constants that the file has. */
#include "bench/checker/remedies/stored_weights.h"

#include "kernels/ops/registry.h"

#include <string.h>

static const prt_tensor *no_value(void *data, prt_value_id value)
{
    (void)data;
    (void)value;
    return NULL;
}

static bool dequantizes_bits(const prt_node *node)
{
    return node && strcmp(node->op->name, "DequantizeNBits") == 0;
}

static bool is_widened_weight(const graph_map *graph, const graph_value *input, prt_region *region)
{
    const prt_node *node = graph->producers[input->id];
    subgraph trial = {.graph = graph};

    if (!graph->is_known[input->id] || input->tensor->type != PRT_FLOAT32 || input->tensor->shape.rank < 2)
        return false;
    while (node && node->op->view)
        node = graph->producers[node->inputs[0]];
    if (!node ||
        (node->op->family != PRT_FAMILY_CAST && node->op->family != PRT_FAMILY_DEQUANTIZE && !dequantizes_bits(node)))
        return false;
    return extend_subgraph(&trial, input->id, no_value, NULL, region);
}

/* Undoes the lowering of a MatMulNBits. Its bias stays an Add. */
static const prt_node *join_product(const prt_node *product, const prt_node *weights, prt_region *region)
{
    static const int64_t int8_accuracy = 4;
    prt_node *node = ALLOCATE(region, 1, prt_node);
    prt_value_id *inputs = ALLOCATE(region, 1 + weights->input_count, prt_value_id);
    prt_attribute *attributes = ALLOCATE(region, weights->attribute_count + 1, prt_attribute);

    *node = *product;
    node->op = prt_find_operator(PRT_DOMAIN_microsoft, "MatMulNBits");
    node->opset = 1;
    inputs[0] = product->inputs[0];
    memcpy(inputs + 1, weights->inputs, weights->input_count * sizeof *inputs);
    node->inputs = inputs;
    node->input_count = 1 + weights->input_count;
    node->attributes = memcpy(attributes, weights->attributes, weights->attribute_count * sizeof *attributes);
    node->attribute_count = weights->attribute_count;
    if (int8_block_of(product) > 0)
        attributes[node->attribute_count++] =
            (prt_attribute){.name = "accuracy_level", .type = PRT_ATTRIBUTE_INT, .count = 1, .ints = &int8_accuracy};
    return node;
}

subgraph with_stored_weights(const subgraph *part, prt_region *region)
{
    const graph_map *graph = part->graph;
    const graph_value *end = part->inputs.items + part->inputs.count;
    subgraph whole = {.graph = graph};
    node_list nodes = {0};

    for (const graph_value *input = part->inputs.items; input != end; input++)
        if (!is_widened_weight(graph, input, region))
            *APPEND(region, whole.inputs.items, whole.inputs.count) = *input;
    for (const graph_value *input = part->inputs.items; input != end; input++)
        extend_subgraph(&whole, input->id, no_value, NULL, region);
    for (size_t i = 0; i < part->nodes.count; i++)
        if (!has_node(whole.nodes, part->nodes.items[i]))
            *APPEND(region, whole.nodes.items, whole.nodes.count) = part->nodes.items[i];
    for (size_t i = 0; i < whole.nodes.count; i++) {
        const prt_node *node = whole.nodes.items[i];
        const prt_node *weights = node->op->family == PRT_FAMILY_MATMUL ? graph->producers[node->inputs[1]] : NULL;

        if (!dequantizes_bits(node))
            *APPEND(region, nodes.items, nodes.count) = dequantizes_bits(weights) && has_node(whole.nodes, weights)
                                                            ? join_product(node, weights, region)
                                                            : node;
    }
    whole.nodes = nodes;
    return whole;
}
