/* From node messages to nodes, constants and inlined calls. */
#include <string.h>

#include "loader/onnx/reader.h"

static const char *name_in_file(const PrtOnnx__Node *message)
{
    if (*message->name)
        return message->name;
    for (size_t i = 0; i < message->n_outputs; i++)
        if (*message->outputs[i])
            return message->outputs[i];
    return *message->type ? message->type : "unnamed";
}

static bool is_constant_node(const PrtOnnx__Node *message)
{
    return strcmp(message->type, "Constant") == 0 && message->n_outputs == 1 && *message->outputs[0];
}

/* Names the node and defines its outputs. A Constant that repeats a name gets a value that nothing reads, and
 * check_repeated_constant compares the two. */
static prt_status declare_node(prt_scope *names, const PrtOnnx__Node *message, size_t index,
                               const prt_hash_table *results, prt_node *node)
{
    prt_builder *builder = names->builder;
    prt_value_id *outputs = prt_region_allocate(builder->region, message->n_outputs, sizeof *outputs);

    node->name = prt_region_join(builder->region, names->prefix, name_in_file(message), "");
    if (!outputs || !node->name)
        return prt_out_of_memory(builder->error);
    node->outputs = outputs;
    node->output_count = message->n_outputs;

    for (size_t i = 0; i < message->n_outputs; i++) {
        const char *name = message->outputs[i];
        const prt_value_id *result = results ? prt_hash_table_find(results, name) : NULL;

        outputs[i] = result ? *result : PRT_NO_VALUE;
        if (is_constant_node(message) && prt_scope_has(names, name))
            PRT_TRY(prt_builder_add_value(builder, node->name, NULL, &outputs[i]));
        else if (result)
            PRT_TRY(prt_scope_alias(names, name, *result, index + 1));
        else if (*name)
            PRT_TRY(prt_scope_define(names, name, index + 1, &outputs[i]));
    }
    return PRT_OK;
}

static prt_status resolve_inputs(prt_scope *names, const PrtOnnx__Node *message, prt_node *node)
{
    prt_value_id *inputs = prt_region_allocate(names->builder->region, message->n_inputs, sizeof *inputs);

    if (!inputs)
        return prt_out_of_memory(names->builder->error);
    for (size_t i = 0; i < message->n_inputs; i++)
        PRT_TRY(prt_scope_resolve(names, "input", message->inputs[i], &inputs[i]));
    prt_node_set_inputs(node, inputs, message->n_inputs);
    return PRT_OK;
}

static prt_status read_node(prt_onnx_scope *scope, const PrtOnnx__Node *message, prt_node *node)
{
    const prt_local_function *function = NULL;

    PRT_TRY(resolve_inputs(&scope->names, message, node));
    PRT_TRY(prt_find_function(scope->reader, message, &function));
    if (function)
        return prt_inline_function(scope, message, node, function);
    PRT_TRY(prt_read_operator(scope, message, node));
    PRT_TRY(prt_read_attributes(scope, message, node));
    return prt_builder_add_node(scope->reader->builder, node);
}

static prt_status check_repeated_constant(prt_scope *names, const PrtOnnx__Node *message, const prt_node *node)
{
    prt_value_id named = PRT_NO_VALUE;

    if (!is_constant_node(message) || prt_builder_has_unsupported(names->builder))
        return PRT_OK;
    PRT_TRY(prt_scope_resolve(names, "output", message->outputs[0], &named));
    if (named == node->outputs[0])
        return PRT_OK;
    return prt_scope_expect_same_constant(names, message->outputs[0],
                                          prt_builder_constant(names->builder, node->outputs[0]));
}

static prt_status blame(const prt_scope *names, const PrtOnnx__Node *message, prt_status status)
{
    if (status == PRT_OK)
        return PRT_OK;
    return prt_builder_blame_node(names->builder, names->prefix, name_in_file(message), message->type, status);
}

prt_status prt_read_nodes(prt_onnx_scope *scope, PrtOnnx__Node *const *messages, size_t count,
                          const prt_hash_table *results)
{
    prt_scope *names = &scope->names;

    PRT_TRY(prt_builder_count_nodes(names->builder, count));

    prt_node *nodes = prt_region_allocate(names->builder->region, count, sizeof *nodes);
    if (!nodes)
        return prt_out_of_memory(names->builder->error);

    /* All outputs first, because a node may read those of a later one. */
    for (size_t i = 0; i < count; i++)
        PRT_TRY(blame(names, messages[i], declare_node(names, messages[i], i, results, &nodes[i])));
    for (size_t i = 0; i < count; i++, names->position++)
        PRT_TRY(blame(names, messages[i], read_node(scope, messages[i], &nodes[i])));
    for (size_t i = 0; i < count; i++)
        PRT_TRY(blame(names, messages[i], check_repeated_constant(names, messages[i], &nodes[i])));
    return PRT_OK;
}
