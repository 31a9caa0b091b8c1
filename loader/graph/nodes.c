/* Completing a node, parsing it, and adding it to the builder's graph. */
#include "kernels/ops/shape/constant.h"
#include "loader/graph/draft.h"

prt_status prt_builder_count_nodes(prt_builder *builder, size_t count)
{
    builder->node_count += count;
    return prt_check_limit(builder->options, PRT_LIMIT_NODES, "the model has at least", builder->node_count,
                           builder->error);
}

void prt_node_set_inputs(prt_node *node, const prt_value_id *inputs, size_t count)
{
    PRT_ASSERT(node->extra_count == 0);
    while (count > 0 && inputs[count - 1] == PRT_NO_VALUE)
        count--;
    node->inputs = inputs;
    node->input_count = count;
}

/* False when memory is exhausted. */
static bool copy_numbers(prt_attribute *attribute, prt_region *region)
{
    switch (attribute->type) {
    case PRT_ATTRIBUTE_INT:
    case PRT_ATTRIBUTE_INTS:
        attribute->ints = prt_region_copy(region, attribute->ints, attribute->count, sizeof *attribute->ints);
        return attribute->ints != NULL;
    case PRT_ATTRIBUTE_FLOAT:
    case PRT_ATTRIBUTE_FLOATS:
        attribute->floats = prt_region_copy(region, attribute->floats, attribute->count, sizeof *attribute->floats);
        return attribute->floats != NULL;
    default:
        return true;
    }
}

prt_node *prt_node_copy(const prt_node *node, prt_region *region)
{
    prt_node *copy = prt_region_copy(region, node, 1, sizeof *copy);
    prt_attribute *attributes = prt_region_copy(region, node->attributes, node->attribute_count, sizeof *attributes);

    PRT_ASSERT(node->extra_count == 0);
    if (!copy || !attributes)
        return NULL;
    for (size_t i = 0; i < node->attribute_count; i++)
        if (!copy_numbers(&attributes[i], region))
            return NULL;
    copy->attributes = attributes;
    copy->inputs = prt_region_copy(region, node->inputs, node->input_count, sizeof *node->inputs);
    copy->outputs = prt_region_copy(region, node->outputs, node->output_count, sizeof *node->outputs);
    return copy->inputs && copy->outputs ? copy : NULL;
}

/* Puts what the node's bodies have captured after its own inputs. */
static prt_status append_extra_inputs(prt_builder *builder, prt_node *node)
{
    prt_value_id *inputs = prt_region_allocate(builder->region, node->input_count + node->extra_count, sizeof *inputs);

    if (!inputs)
        return prt_out_of_memory(builder->error);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i];
    for (size_t i = 0; i < node->extra_count; i++)
        inputs[node->input_count + i] = builder->draft->extra_inputs[i];
    node->inputs = inputs;
    return PRT_OK;
}

/* Kernels rely on output 0, so a node that omits it gets a value that nothing reads. */
static prt_status add_first_output(prt_builder *builder, prt_node *node)
{
    prt_value_id *outputs = prt_region_copy(builder->region, node->outputs, node->output_count, sizeof *outputs);

    if (!outputs)
        return prt_out_of_memory(builder->error);
    node->outputs = outputs;
    return prt_builder_add_value(builder, node->name, NULL, &outputs[0]);
}

prt_lowering prt_builder_begin_lowering(prt_builder *builder, const prt_node *node)
{
    return (prt_lowering){
        .parse = {.node = node, .opset = node->opset, .region = builder->region, .error = builder->error},
        .builder = builder,
        .add_value = prt_builder_add_value,
        .add_node = prt_builder_add_node};
}

prt_status prt_builder_add_node(prt_builder *builder, prt_node *node)
{
    prt_draft *draft = builder->draft;

    /* The load is going to fail, and goes on only to find the other unsupported operators. */
    if (prt_builder_has_unsupported(builder))
        return PRT_OK;

    PRT_ASSERT(node->name && node->op && node->attribute_count <= PRT_MAX_ATTRIBUTES);
    if (node->output_count == 0)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "it has no outputs");
    if (node->outputs[0] == PRT_NO_VALUE)
        PRT_TRY(add_first_output(builder, node));
    if (node->extra_count > 0)
        PRT_TRY(append_extra_inputs(builder, node));
    if (node->op->lower) {
        prt_lowering lowering = prt_builder_begin_lowering(builder, node);

        PRT_TRY(prt_lower_node(&lowering));
        if (lowering.node_count > 0)
            return PRT_OK;
    }
    node->origin = node;
    PRT_TRY(prt_parse_node(node, builder->region, builder->error));

    /* A Constant's parameters are its tensor. */
    if (node->op == &prt_operator_onnx_Constant) {
        draft->values[node->outputs[0]].value.constant = node->params;
        return PRT_OK;
    }
    if (!prt_reserve(&builder->budget.allocator, &draft->nodes, &draft->node_capacity, draft->node_count + 1,
                     sizeof *draft->nodes))
        return prt_out_of_memory(builder->error);
    draft->nodes[draft->node_count++] = node;
    return PRT_OK;
}

/* Names the innermost node only, so that deep nesting cannot push the cause out of the message. */
prt_status prt_builder_blame_node(prt_builder *builder, const char *prefix, const char *name, const char *type,
                                  prt_status status)
{
    if (status != PRT_OK && !builder->error_names_node) {
        prt_error_prefix(builder->error, "node \"%.200s%.200s\" (%.100s)", prefix, name, type);
        builder->error_names_node = true;
    }
    return status;
}
