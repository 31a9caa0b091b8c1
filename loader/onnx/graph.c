/* One graph message: its initializers, inputs, nodes and outputs. */
#include <string.h>

#include "loader/onnx/reader.h"

/* Takes either a dense or a sparse message. */
static prt_status read_initializer(prt_onnx_scope *scope, const PrtOnnx__Tensor *dense,
                                   const PrtOnnx__SparseTensor *sparse)
{
    const prt_tensor_reader *tensors = &scope->reader->tensors;
    const PrtOnnx__Tensor *named = sparse ? sparse->values : dense;

    if (!named || !*named->name)
        return prt_fail(tensors->error, PRT_INVALID_MODEL, "an initializer has no name");

    prt_tensor *tensor = prt_region_allocate(tensors->region, 1, sizeof *tensor);
    if (!tensor)
        return prt_out_of_memory(tensors->error);

    prt_tensor_reader in_place = *tensors;
    in_place.leaves_packed = true;

    const prt_status status =
        sparse ? prt_read_sparse_tensor(tensors, sparse, tensor) : prt_read_tensor(&in_place, dense, tensor);
    if (status != PRT_OK) {
        prt_error_prefix(tensors->error, "initializer \"%s\"", named->name);
        return status;
    }
    tensor->constness = PRT_CONSTANT;
    return prt_scope_define_constant(&scope->names, named->name, tensor);
}

static prt_status read_port(const prt_builder *builder, bool is_output, const PrtOnnx__Port *message, prt_port *port)
{
    *port = (prt_port){.name = prt_region_text(builder->region, message->name, strlen(message->name))};
    if (!port->name)
        return prt_out_of_memory(builder->error);

    const prt_status status =
        is_output ? prt_read_output_type(builder, message->type, port) : prt_read_type(builder, message->type, port);
    if (status != PRT_OK)
        prt_error_prefix(builder->error, "%s \"%s\"", is_output ? "output" : "input", message->name);
    return status;
}

/* The inputs that have no initializer. */
static prt_status read_inputs(prt_scope *names, const PrtOnnx__Graph *message)
{
    for (size_t i = 0; i < message->n_inputs; i++) {
        const PrtOnnx__Port *input = message->inputs[i];
        prt_value_id id = PRT_NO_VALUE;
        prt_port port;

        if (!*input->name)
            return prt_fail(names->builder->error, PRT_INVALID_MODEL, "input %zu of the graph has no name", i);
        if (prt_scope_find_constant(names, input->name) != PRT_NO_VALUE)
            continue;
        PRT_TRY(prt_scope_define(names, input->name, 0, &id));
        PRT_TRY(read_port(names->builder, false, input, &port));
        prt_builder_add_input(names->builder, id, &port);
    }
    return PRT_OK;
}

/* The inputs that have an initializer as their default. */
static prt_status read_default_inputs(prt_scope *names, const PrtOnnx__Graph *message)
{
    for (size_t i = 0; i < message->n_inputs; i++) {
        const prt_value_id id = prt_scope_find_constant(names, message->inputs[i]->name);
        prt_port port;

        if (id == PRT_NO_VALUE || prt_builder_is_default_input(names->builder, id))
            continue;
        PRT_TRY(read_port(names->builder, false, message->inputs[i], &port));
        prt_builder_add_input(names->builder, id, &port);
    }
    return PRT_OK;
}

static prt_status read_outputs(prt_scope *names, const PrtOnnx__Graph *message)
{
    for (size_t i = 0; i < message->n_outputs; i++) {
        prt_value_id id = PRT_NO_VALUE;
        prt_port port;

        PRT_TRY(prt_scope_resolve(names, "output", message->outputs[i]->name, &id));
        if (id == PRT_NO_VALUE)
            return prt_fail(names->builder->error, PRT_INVALID_MODEL, "output %zu of the graph names no value", i);
        PRT_TRY(read_port(names->builder, true, message->outputs[i], &port));
        prt_builder_add_output(names->builder, id, &port);
    }
    return PRT_OK;
}

static prt_onnx_scope open_scope(prt_onnx_reader *reader, const prt_onnx_scope *enclosing)
{
    if (!enclosing)
        return (prt_onnx_scope){
            .names = prt_scope_open(reader->builder, NULL, ""), .reader = reader, .opsets = &reader->opsets};
    return (prt_onnx_scope){.names = prt_scope_open(reader->builder, &enclosing->names, enclosing->names.prefix),
                            .reader = reader,
                            .enclosing = enclosing,
                            .opsets = enclosing->opsets,
                            .arguments = enclosing->arguments};
}

prt_status prt_read_graph(prt_onnx_reader *reader, const PrtOnnx__Graph *message, const prt_onnx_scope *enclosing,
                          prt_node *owner, prt_graph *graph)
{
    const bool is_main = owner == NULL;

    PRT_TRY(prt_builder_begin_graph(reader->builder, owner, message->n_inputs, message->n_outputs, graph));

    prt_onnx_scope scope = open_scope(reader, enclosing);
    for (size_t i = 0; i < message->n_initializers; i++)
        PRT_TRY(read_initializer(&scope, message->initializers[i], NULL));
    for (size_t i = 0; i < message->n_sparse_initializers; i++)
        PRT_TRY(read_initializer(&scope, NULL, message->sparse_initializers[i]));
    PRT_TRY(read_inputs(&scope.names, message));

    /* Only the application can replace a default, so in a body it is an ordinary constant. */
    if (is_main)
        PRT_TRY(read_default_inputs(&scope.names, message));
    PRT_TRY(prt_read_nodes(&scope, message->nodes, message->n_nodes, NULL));

    /* Before the outputs, whose types may be unsupported only because their operators are. */
    if (is_main)
        PRT_TRY(prt_builder_report_unsupported(reader->builder));
    PRT_TRY(read_outputs(&scope.names, message));
    return prt_builder_end_graph(reader->builder);
}
