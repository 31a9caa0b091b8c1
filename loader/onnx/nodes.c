/* From node messages to parsed nodes, constants and inlined calls. */
#include <string.h>

#include "kernels/ops/registry.h"
#include "kernels/ops/shape/constant.h"
#include "loader/onnx/loader.h"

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

/* A Constant that repeats a name gets a value that nothing reads, and check_repeated_constant compares the two. */
static prt_status declare_outputs(prt_scope *scope, const PrtOnnx__Node *message, size_t index,
                                  const prt_hash_table *results, prt_node *node)
{
    prt_loader *loader = scope->loader;
    prt_value_id *outputs = prt_region_allocate(loader->region, message->n_outputs, sizeof *outputs);

    node->name = prt_region_join(loader->region, scope->prefix, name_in_file(message), "");
    if (!outputs || !node->name)
        return prt_out_of_memory(loader->error);
    node->outputs = outputs;
    node->output_count = message->n_outputs;
    node->origin = node;

    for (size_t i = 0; i < message->n_outputs; i++) {
        const char *name = message->outputs[i];
        const prt_value_id *result = results ? prt_hash_table_find(results, name) : NULL;

        outputs[i] = result ? *result : PRT_NO_VALUE;
        if (is_constant_node(message) && prt_hash_table_find(&scope->names, name))
            PRT_TRY(prt_add_value(loader, scope->draft, node->name, &outputs[i]));
        else if (result)
            PRT_TRY(prt_bind_name(scope, name, *result, index + 1));
        else if (*name)
            PRT_TRY(prt_define_name(scope, name, index + 1, &outputs[i]));
    }
    return PRT_OK;
}

/* Leaves the inputs in the draft, where bodies add to them. Omitted ones at the end are dropped. */
static prt_status resolve_inputs(prt_scope *scope, const PrtOnnx__Node *message, prt_node *node)
{
    prt_draft *draft = scope->draft;

    if (!prt_reserve(&scope->loader->budget.allocator, &draft->node_inputs, &draft->node_input_capacity,
                     message->n_inputs + 1, sizeof *draft->node_inputs))
        return prt_out_of_memory(scope->loader->error);
    draft->node = node;
    for (size_t i = 0; i < message->n_inputs; i++) {
        PRT_TRY(prt_resolve_name(scope, "input", message->inputs[i], &draft->node_inputs[i]));
        if (draft->node_inputs[i] != PRT_NO_VALUE)
            node->input_count = i + 1;
    }
    return PRT_OK;
}

static prt_status keep_inputs(prt_scope *scope, prt_node *node)
{
    node->inputs = prt_duplicate(scope->loader->region, scope->draft->node_inputs,
                                 node->input_count + node->extra_count, sizeof *node->inputs);
    return node->inputs ? PRT_OK : prt_out_of_memory(scope->loader->error);
}

static prt_status parse_and_append(prt_scope *scope, prt_node *node)
{
    prt_loader *loader = scope->loader;
    prt_draft *draft = scope->draft;

    if (node->output_count == 0)
        return prt_fail(loader->error, PRT_INVALID_MODEL, "it has no outputs");
    if (node->outputs[0] == PRT_NO_VALUE) /* kernels rely on output 0 */
        PRT_TRY(prt_add_value(loader, draft, node->name, (prt_value_id *)&node->outputs[0]));
    PRT_TRY(prt_parse_node(node, loader->region, loader->error));

    if (node->op == &prt_operator_onnx_Constant) {
        draft->values[node->outputs[0]].value.constant = node->params;
        return PRT_OK;
    }
    if (!prt_reserve(&loader->budget.allocator, &draft->nodes, &draft->node_capacity, draft->node_count + 1,
                     sizeof *draft->nodes))
        return prt_out_of_memory(loader->error);
    draft->nodes[draft->node_count++] = node;
    return PRT_OK;
}

static prt_status check_repeated_constant(prt_scope *scope, const PrtOnnx__Node *message, const prt_node *node)
{
    prt_value_id named = PRT_NO_VALUE;

    if (!is_constant_node(message) || scope->loader->first_unsupported)
        return PRT_OK;
    PRT_TRY(prt_resolve_name(scope, "output", message->outputs[0], &named));
    if (named == node->outputs[0])
        return PRT_OK;
    return prt_expect_same_constant(scope, message->outputs[0], scope->draft->values[node->outputs[0]].value.constant);
}

static prt_status add_node(prt_scope *scope, const PrtOnnx__Node *message, prt_node *node)
{
    const prt_function *function = NULL;

    PRT_TRY(resolve_inputs(scope, message, node));
    PRT_TRY(prt_find_function(scope->loader, message, &function));
    if (function) {
        PRT_TRY(keep_inputs(scope, node));
        return prt_inline_function(scope, message, node, function);
    }
    PRT_TRY(prt_choose_operator(scope, message, node));
    PRT_TRY(prt_read_attributes(scope, message, node));
    PRT_TRY(keep_inputs(scope, node));

    /* Once the model is lost, all that matters is to find the other unsupported operators. */
    return scope->loader->first_unsupported ? PRT_OK : parse_and_append(scope, node);
}

/* Names the innermost node only, so that deep nesting cannot push the cause out of the message. */
static prt_status blame(prt_scope *scope, const PrtOnnx__Node *message, prt_status status)
{
    if (status != PRT_OK && !scope->loader->error_names_node) {
        prt_error_prefix(scope->loader->error, "node \"%.200s%.200s\" (%.100s)", scope->prefix, name_in_file(message),
                         message->type);
        scope->loader->error_names_node = true;
    }
    return status;
}

prt_status prt_add_nodes(prt_scope *scope, PrtOnnx__Node *const *messages, size_t count, const prt_hash_table *results)
{
    prt_loader *loader = scope->loader;

    loader->node_count += count;
    PRT_TRY(
        prt_check_limit(loader->options, PRT_LIMIT_NODES, "the model has at least", loader->node_count, loader->error));

    prt_node *nodes = prt_region_allocate(loader->region, count, sizeof *nodes);
    if (!nodes)
        return prt_out_of_memory(loader->error);
    for (size_t i = 0; i < count; i++)
        PRT_TRY(blame(scope, messages[i], declare_outputs(scope, messages[i], i, results, &nodes[i])));
    for (size_t i = 0; i < count; i++, scope->position++)
        PRT_TRY(blame(scope, messages[i], add_node(scope, messages[i], &nodes[i])));
    for (size_t i = 0; i < count; i++)
        PRT_TRY(blame(scope, messages[i], check_repeated_constant(scope, messages[i], &nodes[i])));
    return PRT_OK;
}

prt_status prt_add_identity(prt_scope *scope, const prt_node *caller, prt_value_id from, prt_value_id to)
{
    prt_loader *loader = scope->loader;
    prt_node *node = prt_region_allocate(loader->region, 1, sizeof *node);
    const prt_value_id *ends = prt_duplicate(loader->region, (prt_value_id[]){from, to}, 2, sizeof from);

    if (!node || !ends)
        return prt_out_of_memory(loader->error);
    *node = (prt_node){.name = caller->name,
                       .op = prt_find_operator(PRT_DOMAIN_onnx, "Identity"),
                       .opset = PRT_MAX(scope->opsets->versions[PRT_DOMAIN_onnx], 1),
                       .inputs = ends,
                       .input_count = 1,
                       .outputs = ends + 1,
                       .output_count = 1,
                       .origin = node};
    if (!node->op)
        return prt_fail(loader->error, PRT_UNSUPPORTED, "it returns a value unchanged, and this build lacks Identity");
    return parse_and_append(scope, node);
}
