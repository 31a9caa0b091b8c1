/* Model-local functions, which are inlined where they are called. */
#include "kernels/ops/registry.h"
#include "loader/onnx/reader.h"

static const char *key_of(prt_region *region, const char *domain, const char *name, const char *overload)
{
    const char *qualified = prt_region_join(region, prt_canonical_domain(domain), "\n", name);

    return qualified ? prt_region_join(region, qualified, "\n", overload) : NULL;
}

prt_status prt_index_functions(prt_onnx_reader *reader, const PrtOnnx__Model *model)
{
    prt_builder *builder = reader->builder;

    for (size_t i = 0; i < model->n_functions; i++) {
        const PrtOnnx__Function *message = model->functions[i];
        const char *key = key_of(&builder->scratch, message->domain, message->name, message->overload);
        prt_local_function *function = prt_region_allocate(&builder->scratch, 1, sizeof *function);

        if (!key || !function)
            return prt_out_of_memory(builder->error);
        if (prt_hash_table_find(&reader->functions, key))
            return prt_fail(builder->error, PRT_INVALID_MODEL, "the function \"%s\" is defined more than once",
                            message->name);
        if (message->n_defaults > PRT_MAX_ATTRIBUTES)
            return prt_fail(builder->error, PRT_LIMIT_EXCEEDED,
                            "the function \"%s\" has %zu attributes, and the limit is %d", message->name,
                            message->n_defaults, PRT_MAX_ATTRIBUTES);
        *function = (prt_local_function){.message = message, .opsets = reader->opsets};
        PRT_TRY(prt_read_imports(builder, message->imports, message->n_imports, &function->opsets));
        if (!prt_hash_table_add(&reader->functions, &builder->scratch, key, function))
            return prt_out_of_memory(builder->error);
    }
    return PRT_OK;
}

prt_status prt_find_function(prt_onnx_reader *reader, const PrtOnnx__Node *message, const prt_local_function **function)
{
    *function = NULL;
    if (reader->functions.count == 0)
        return PRT_OK;

    const char *key = key_of(&reader->builder->scratch, message->domain, message->type, message->overload);
    if (!key)
        return prt_out_of_memory(reader->builder->error);
    *function = prt_hash_table_find(&reader->functions, key);
    return PRT_OK;
}

/* A function may turn up inside itself through a body that its caller passed in; that is not recursion. */
static bool is_within(const prt_onnx_scope *scope, const prt_local_function *function)
{
    for (; scope; scope = scope->enclosing)
        if (scope->function == function)
            return true;
    return false;
}

static prt_status check_call(const prt_onnx_scope *caller, const prt_node *call, const prt_local_function *function)
{
    prt_onnx_reader *reader = caller->reader;
    prt_builder *builder = reader->builder;
    const PrtOnnx__Function *message = function->message;

    if (is_within(caller, function))
        return prt_fail(builder->error, PRT_INVALID_MODEL, "the function \"%s\" is recursive", message->name);
    PRT_TRY(prt_check_limit(builder->options, PRT_LIMIT_CALL_DEPTH, "function calls nest to", reader->call_depth + 1,
                            builder->error));
    if (call->input_count > message->n_inputs || call->output_count > message->n_outputs)
        return prt_fail(builder->error, PRT_INVALID_MODEL,
                        "it has %zu inputs and %zu outputs, but the function has only %zu and %zu", call->input_count,
                        call->output_count, message->n_inputs, message->n_outputs);

    reader->inlined_count += message->n_nodes;
    PRT_TRY(prt_check_limit(builder->options, PRT_LIMIT_INLINED_NODES, "functions expand to at least",
                            reader->inlined_count, builder->error));

    /* Each call costs as much work as a copy of the function. */
    if (!prt_budget_spend(&builder->budget, protobuf_c_message_get_packed_size(&message->base)))
        return prt_out_of_memory(builder->error);
    return PRT_OK;
}

static void add_defaults(prt_onnx_scope *scope, const PrtOnnx__Function *function)
{
    prt_arguments *arguments = &scope->arguments;

    for (size_t i = 0; i < function->n_defaults; i++) {
        const PrtOnnx__Attribute *value = function->defaults[i];

        if (!prt_find_argument(arguments, value->name))
            arguments->items[arguments->count++] = (prt_argument){.name = value->name, .value = value, .scope = scope};
    }
}

/* Has the function's nodes write straight to the call's outputs. */
static prt_status read_body(prt_onnx_scope *scope, const PrtOnnx__Function *function, const prt_node *call)
{
    prt_onnx_reader *reader = scope->reader;
    prt_hash_table results = {0};

    for (size_t i = 0; i < call->output_count; i++) {
        const char *name = function->outputs[i];

        if (!*name || call->outputs[i] == PRT_NO_VALUE || prt_hash_table_find(&results, name))
            continue;
        if (!prt_hash_table_add(&results, &reader->builder->scratch, name, (void *)&call->outputs[i]))
            return prt_out_of_memory(reader->builder->error);
    }
    reader->call_depth++;
    const prt_status status = prt_read_nodes(scope, function->nodes, function->n_nodes, &results);
    reader->call_depth--;
    return status;
}

/* The node takes the call's name. */
static prt_status add_identity(const prt_onnx_scope *scope, const prt_node *call, prt_value_id from, prt_value_id to)
{
    prt_builder *builder = scope->reader->builder;
    const prt_node identity = {.name = call->name,
                               .op = prt_find_operator(PRT_DOMAIN_onnx, "Identity"),
                               .opset = PRT_MAX(scope->opsets->versions[PRT_DOMAIN_onnx], 1),
                               .inputs = &from,
                               .input_count = 1,
                               .outputs = &to,
                               .output_count = 1};

    if (!identity.op)
        return prt_fail(builder->error, PRT_UNSUPPORTED, "it returns a value unchanged, and this build lacks Identity");

    prt_node *node = prt_node_copy(&identity, builder->region);
    return node ? prt_builder_add_node(builder, node) : prt_out_of_memory(builder->error);
}

/* Fills the call's outputs that no node has written: an input that is returned as it is, or a value returned twice. */
static prt_status forward_outputs(prt_onnx_scope *scope, const PrtOnnx__Function *function, const prt_node *call)
{
    prt_scope *names = &scope->names;

    for (size_t i = 0; i < call->output_count; i++) {
        prt_value_id source = PRT_NO_VALUE;

        if (call->outputs[i] == PRT_NO_VALUE)
            continue;
        PRT_TRY(prt_scope_resolve(names, "the function's output", function->outputs[i], &source));
        if (source == PRT_NO_VALUE)
            return prt_fail(names->builder->error, PRT_INVALID_MODEL, "output %zu of the function names no value", i);
        if (source != call->outputs[i] || !prt_scope_is_node_output(names, function->outputs[i]))
            PRT_TRY(add_identity(scope, call, source, call->outputs[i]));
    }
    return PRT_OK;
}

prt_status prt_inline_function(const prt_onnx_scope *caller, const PrtOnnx__Node *message, const prt_node *call,
                               const prt_local_function *function)
{
    prt_builder *builder = caller->reader->builder;
    const PrtOnnx__Function *definition = function->message;

    PRT_TRY(check_call(caller, call, function));

    const char *prefix = prt_region_join(&builder->scratch, call->name, "/", "");
    if (!prefix)
        return prt_out_of_memory(builder->error);

    prt_onnx_scope scope = {.names = prt_scope_open(builder, NULL, prefix),
                            .reader = caller->reader,
                            .function = function,
                            .enclosing = caller,
                            .opsets = &function->opsets};
    PRT_TRY(prt_gather_arguments(caller, message, definition->n_defaults, &scope.arguments));
    add_defaults(&scope, definition);
    for (size_t i = 0; i < definition->n_inputs; i++) {
        const prt_value_id input = i < call->input_count ? call->inputs[i] : PRT_NO_VALUE;

        PRT_TRY(prt_scope_alias(&scope.names, definition->inputs[i], input, 0));
    }
    PRT_TRY(read_body(&scope, definition, call));
    return forward_outputs(&scope, definition, call);
}
