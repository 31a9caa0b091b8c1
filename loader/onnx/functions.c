/* Model-local functions, which are inlined where they are called. */
#include "loader/onnx/loader.h"

static const char *key_of(prt_region *region, const char *domain, const char *name, const char *overload)
{
    const char *qualified = prt_region_join(region, prt_canonical_domain(domain), "\n", name);

    return qualified ? prt_region_join(region, qualified, "\n", overload) : NULL;
}

prt_status prt_index_functions(prt_loader *loader, const PrtOnnx__Model *model)
{
    for (size_t i = 0; i < model->n_functions; i++) {
        const PrtOnnx__Function *message = model->functions[i];
        const char *key = key_of(&loader->scratch, message->domain, message->name, message->overload);
        prt_function *function = prt_region_allocate(&loader->scratch, 1, sizeof *function);

        if (!key || !function)
            return prt_out_of_memory(loader->error);
        if (prt_hash_table_find(&loader->functions, key))
            return prt_fail(loader->error, PRT_INVALID_MODEL, "the function \"%s\" is defined more than once",
                            message->name);
        if (message->n_defaults > PRT_MAX_ATTRIBUTES)
            return prt_fail(loader->error, PRT_LIMIT_EXCEEDED,
                            "the function \"%s\" has %zu attributes, and the limit is %d", message->name,
                            message->n_defaults, PRT_MAX_ATTRIBUTES);
        *function = (prt_function){.message = message, .opsets = loader->opsets};
        PRT_TRY(prt_read_imports(loader, message->imports, message->n_imports, &function->opsets));
        if (!prt_hash_table_add(&loader->functions, &loader->scratch, key, function))
            return prt_out_of_memory(loader->error);
    }
    return PRT_OK;
}

prt_status prt_find_function(prt_loader *loader, const PrtOnnx__Node *message, const prt_function **function)
{
    *function = NULL;
    if (loader->functions.count == 0)
        return PRT_OK;

    const char *key = key_of(&loader->scratch, message->domain, message->type, message->overload);
    if (!key)
        return prt_out_of_memory(loader->error);
    *function = prt_hash_table_find(&loader->functions, key);
    return PRT_OK;
}

/* A function may turn up inside itself through a body that its caller passed in; that is not recursion. */
static bool is_within(const prt_scope *scope, const prt_function *function)
{
    for (; scope; scope = scope->outer ? scope->outer : scope->caller)
        if (scope->function == function)
            return true;
    return false;
}

static prt_status check_call(prt_scope *caller, const prt_node *call, const prt_function *function)
{
    prt_loader *loader = caller->loader;
    const PrtOnnx__Function *message = function->message;

    if (is_within(caller, function))
        return prt_fail(loader->error, PRT_INVALID_MODEL, "the function \"%s\" is recursive", message->name);
    PRT_TRY(prt_check_limit(loader->options, PRT_LIMIT_CALL_DEPTH, "function calls nest to", loader->call_depth + 1,
                            loader->error));
    if (call->input_count > message->n_inputs || call->output_count > message->n_outputs)
        return prt_fail(loader->error, PRT_INVALID_MODEL,
                        "it has %zu inputs and %zu outputs, but the function has only %zu and %zu", call->input_count,
                        call->output_count, message->n_inputs, message->n_outputs);

    loader->inlined_count += message->n_nodes;
    PRT_TRY(prt_check_limit(loader->options, PRT_LIMIT_INLINED_NODES, "functions expand to at least",
                            loader->inlined_count, loader->error));
    if (!prt_budget_spend(&loader->budget, protobuf_c_message_get_packed_size(&message->base)))
        return prt_out_of_memory(loader->error);
    return PRT_OK;
}

static void add_defaults(prt_scope *scope, const PrtOnnx__Function *function)
{
    prt_arguments *arguments = &scope->arguments;

    for (size_t i = 0; i < function->n_defaults; i++)
        if (!prt_find_argument(arguments, function->defaults[i]->name))
            arguments->items[arguments->count++] =
                (prt_argument){function->defaults[i]->name, function->defaults[i], scope};
}

/* Has the nodes write straight to the call's outputs. */
static prt_status add_body(prt_scope *scope, const PrtOnnx__Function *function, const prt_node *call)
{
    prt_loader *loader = scope->loader;
    prt_hash_table results = {0};

    for (size_t i = 0; i < call->output_count; i++) {
        const char *name = function->outputs[i];

        if (*name && call->outputs[i] != PRT_NO_VALUE && !prt_hash_table_find(&results, name) &&
            !prt_hash_table_add(&results, &loader->scratch, name, (void *)&call->outputs[i]))
            return prt_out_of_memory(loader->error);
    }
    loader->call_depth++;
    const prt_status status = prt_add_nodes(scope, function->nodes, function->n_nodes, &results);
    loader->call_depth--;
    return status;
}

/* What no node has written: an input that is returned as it is, or a value that is returned twice. */
static prt_status forward_outputs(prt_scope *scope, const PrtOnnx__Function *function, const prt_node *call)
{
    for (size_t i = 0; i < call->output_count; i++) {
        prt_value_id source = PRT_NO_VALUE;

        if (call->outputs[i] == PRT_NO_VALUE)
            continue;
        PRT_TRY(prt_resolve_name(scope, "the function's output", function->outputs[i], &source));
        if (source == PRT_NO_VALUE)
            return prt_fail(scope->loader->error, PRT_INVALID_MODEL, "output %zu of the function names no value", i);
        if (source != call->outputs[i] || !prt_is_node_output(scope, function->outputs[i]))
            PRT_TRY(prt_add_identity(scope, call, source, call->outputs[i]));
    }
    return PRT_OK;
}

prt_status prt_inline_function(prt_scope *caller, const PrtOnnx__Node *message, const prt_node *call,
                               const prt_function *function)
{
    prt_loader *loader = caller->loader;
    const PrtOnnx__Function *definition = function->message;
    prt_scope scope = {
        .loader = loader, .draft = caller->draft, .function = function, .caller = caller, .opsets = &function->opsets};

    PRT_TRY(check_call(caller, call, function));
    scope.prefix = prt_region_join(&loader->scratch, call->name, "/", "");
    if (!scope.prefix)
        return prt_out_of_memory(loader->error);
    PRT_TRY(prt_gather_arguments(caller, message, definition->n_defaults, &scope.arguments));
    add_defaults(&scope, definition);
    for (size_t i = 0; i < definition->n_inputs; i++)
        PRT_TRY(
            prt_bind_name(&scope, definition->inputs[i], i < call->input_count ? call->inputs[i] : PRT_NO_VALUE, 0));

    PRT_TRY(add_body(&scope, definition, call));
    return forward_outputs(&scope, definition, call);
}
