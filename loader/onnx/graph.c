/* One graph message: its initializers, inputs, nodes and outputs. */
#include <string.h>

#include "loader/onnx/loader.h"

/* Takes either a dense or a sparse message. */
static prt_status add_initializer(prt_scope *scope, const PrtOnnx__Tensor *dense, const PrtOnnx__SparseTensor *sparse)
{
    prt_loader *loader = scope->loader;
    const PrtOnnx__Tensor *named = sparse ? sparse->values : dense;
    prt_value_id id = PRT_NO_VALUE;

    if (!named || !*named->name)
        return prt_fail(loader->error, PRT_INVALID_MODEL, "an initializer has no name");

    prt_tensor *tensor = prt_region_allocate(loader->region, 1, sizeof *tensor);
    if (!tensor)
        return prt_out_of_memory(loader->error);
    const prt_status status = sparse ? prt_read_sparse_tensor(&loader->tensors, sparse, tensor)
                                     : prt_read_tensor(&loader->tensors, dense, tensor);
    if (status != PRT_OK) {
        prt_error_prefix(loader->error, "initializer \"%s\"", named->name);
        return status;
    }
    tensor->constness = PRT_CONSTANT;
    if (prt_hash_table_find(&scope->names, named->name))
        return prt_expect_same_constant(scope, named->name, tensor);
    PRT_TRY(prt_define_name(scope, named->name, 0, &id));
    scope->draft->values[id].value.constant = tensor;
    return PRT_OK;
}

static prt_status read_port(prt_loader *loader, const char *role, const PrtOnnx__Port *message, prt_port *port)
{
    port->name = prt_region_text(loader->region, message->name, strlen(message->name));
    if (!port->name)
        return prt_out_of_memory(loader->error);

    const prt_status status = prt_read_type(loader, message->type, port);
    if (status != PRT_OK)
        prt_error_prefix(loader->error, "%s \"%s\"", role, message->name);
    return status;
}

static prt_status add_inputs(prt_scope *scope, const PrtOnnx__Graph *message, prt_graph *graph)
{
    prt_loader *loader = scope->loader;
    prt_value_id *ids = prt_region_allocate(loader->region, message->n_inputs, sizeof *ids);
    prt_port *ports = prt_region_allocate(loader->region, message->n_inputs, sizeof *ports);

    if (!ids || !ports)
        return prt_out_of_memory(loader->error);
    graph->inputs = ids;
    graph->input_ports = ports;
    for (size_t i = 0; i < message->n_inputs; i++) {
        const PrtOnnx__Port *input = message->inputs[i];

        if (!*input->name)
            return prt_fail(loader->error, PRT_INVALID_MODEL, "input %zu of the graph has no name", i);
        if (prt_find_constant(scope, input->name) != PRT_NO_VALUE)
            continue;
        PRT_TRY(prt_define_name(scope, input->name, 0, &ids[graph->input_count]));
        PRT_TRY(read_port(loader, "input", input, &ports[graph->input_count++]));
    }

    /* Only the application can replace a default, so in a body it is a plain constant. */
    for (size_t i = 0; i < message->n_inputs && !scope->draft->parent; i++) {
        const prt_value_id id = prt_find_constant(scope, message->inputs[i]->name);

        if (id == PRT_NO_VALUE || scope->draft->values[id].is_default)
            continue;

        const size_t index = graph->input_count + graph->default_count++;
        scope->draft->values[id].is_default = true;
        ids[index] = id;
        PRT_TRY(read_port(loader, "input", message->inputs[i], &ports[index]));
    }
    return PRT_OK;
}

static prt_status add_outputs(prt_scope *scope, const PrtOnnx__Graph *message, prt_graph *graph)
{
    prt_loader *loader = scope->loader;
    prt_value_id *ids = prt_region_allocate(loader->region, message->n_outputs, sizeof *ids);
    prt_port *ports = prt_region_allocate(loader->region, message->n_outputs, sizeof *ports);

    if (!ids || !ports)
        return prt_out_of_memory(loader->error);
    if (message->n_outputs == 0)
        return prt_fail(loader->error, PRT_INVALID_MODEL, "the graph has no outputs");
    graph->outputs = ids;
    graph->output_ports = ports;
    graph->output_count = message->n_outputs;
    for (size_t i = 0; i < message->n_outputs; i++) {
        PRT_TRY(prt_resolve_name(scope, "output", message->outputs[i]->name, &ids[i]));
        if (ids[i] == PRT_NO_VALUE)
            return prt_fail(loader->error, PRT_INVALID_MODEL, "output %zu of the graph names no value", i);
        PRT_TRY(read_port(loader, "output", message->outputs[i], &ports[i]));
    }
    return PRT_OK;
}

static prt_status finish(prt_loader *loader, const prt_draft *draft, prt_graph *graph)
{
    prt_value *values = prt_region_allocate(loader->region, draft->value_count, sizeof *values);

    graph->captures = prt_duplicate(loader->region, draft->captures, draft->capture_count, sizeof *draft->captures);
    if (!values || !graph->captures)
        return prt_out_of_memory(loader->error);
    for (size_t i = 0; i < draft->value_count; i++)
        values[i] = draft->values[i].value;
    graph->values = values;
    graph->value_count = draft->value_count;
    graph->capture_count = draft->capture_count;
    return prt_sort_nodes(loader, draft, graph);
}

static prt_status fill(prt_scope *scope, const PrtOnnx__Graph *message, prt_graph *graph)
{
    for (size_t i = 0; i < message->n_initializers; i++)
        PRT_TRY(add_initializer(scope, message->initializers[i], NULL));
    for (size_t i = 0; i < message->n_sparse_initializers; i++)
        PRT_TRY(add_initializer(scope, NULL, message->sparse_initializers[i]));
    PRT_TRY(add_inputs(scope, message, graph));
    PRT_TRY(prt_add_nodes(scope, message->nodes, message->n_nodes, NULL));

    /* Before the outputs, whose types may be unsupported only because their operators are. */
    if (!scope->draft->parent)
        PRT_TRY(prt_report_unsupported(scope->loader));
    PRT_TRY(add_outputs(scope, message, graph));
    return finish(scope->loader, scope->draft, graph);
}

prt_status prt_build_graph(prt_loader *loader, const PrtOnnx__Graph *message, prt_scope *outer, prt_draft *parent,
                           prt_graph *graph)
{
    PRT_TRY(
        prt_check_limit(loader->options, PRT_LIMIT_GRAPH_DEPTH, "graphs nest to", loader->graph_depth, loader->error));

    /* Not on the stack: captures tell drafts apart by their addresses. */
    prt_draft *draft = prt_duplicate(&loader->scratch, &(prt_draft){.parent = parent}, 1, sizeof *draft);
    if (!draft)
        return prt_out_of_memory(loader->error);
    prt_scope scope = {.loader = loader,
                       .draft = draft,
                       .outer = outer,
                       .opsets = outer ? outer->opsets : &loader->opsets,
                       .prefix = outer ? outer->prefix : "",
                       .arguments = outer ? outer->arguments : (prt_arguments){0}};

    loader->graph_depth++;
    const prt_status status = fill(&scope, message, graph);
    loader->graph_depth--;

    prt_release(&loader->budget.allocator, draft->values);
    prt_release(&loader->budget.allocator, draft->nodes);
    prt_release(&loader->budget.allocator, draft->captures);
    prt_release(&loader->budget.allocator, draft->node_inputs);
    return status;
}
