/* Makes an application's operator look like one of the library's, and answers the prt_operation_* calls of its
 * functions. */
#include "kernels/ops/common/custom.h"

#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/deferred.h"
#include "kernels/ops/common/dictionary.h"

typedef struct custom_operator {
    prt_operator descriptor;
    prt_custom_definition definition;
} custom_operator;

struct prt_operation {
    prt_call *call;
    bool is_running;
    prt_status failure; /* the first that has left a message */
};

static const prt_custom_definition *definition_of(const prt_node *node)
{
    PRT_ASSERT(node->op->domain == PRT_DOMAIN_custom);
    return &((const custom_operator *)node->op)->definition;
}

/* The parameters are the node's attributes as tensors, aligned. */
static prt_status parse_custom(prt_parse *parse)
{
    const prt_node *node = parse->node;
    prt_tensor *values = prt_region_allocate(parse->region, node->attribute_count, sizeof *values);

    if (!values)
        return prt_out_of_memory(parse->error);
    *(prt_tensor **)parse->params = values;
    for (size_t i = 0; i < node->attribute_count; i++) {
        const prt_attribute *attribute = &node->attributes[i];

        if (!prt_custom_takes(definition_of(node), attribute->name))
            continue;
        if (attribute->type == PRT_ATTRIBUTE_GRAPH || attribute->type == PRT_ATTRIBUTE_TYPE)
            return prt_fail(parse->error, PRT_UNSUPPORTED,
                            "attribute \"%s\" is a graph or a type, which a custom operator cannot take",
                            attribute->name);

        prt_tensor value = prt_attribute_as_tensor(parse, attribute->name, attribute->type);
        const bool is_scalar = attribute->type <= PRT_ATTRIBUTE_STRING;
        if (is_scalar)
            value.shape.rank = 0;
        PRT_TRY(prt_tensor_clone(&value, parse->region, &values[i], parse->error));
    }
    return PRT_OK;
}

static prt_status invoke(prt_call *call, prt_operation_function *function, bool is_running)
{
    prt_operation operation = {.call = call, .is_running = is_running};
    const prt_status status = function(definition_of(call->node)->user_data, &operation);

    PRT_TRY(operation.failure);
    if (status != PRT_OK)
        return prt_fail(call->error, status, "the custom operator failed");
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i] && call->outputs[i]->type == PRT_UNDEFINED)
            return prt_fail(call->error, PRT_INVALID_ARGUMENT, "the custom operator did not set output %zu", i);
    return PRT_OK;
}

static prt_status infer_custom(prt_call *call)
{
    prt_operation_function *describe = definition_of(call->node)->describe;

    return describe ? invoke(call, describe, false) : prt_infer_deferred(call);
}

static prt_status run_custom(prt_call *call)
{
    const prt_custom_definition *definition = definition_of(call->node);

    for (size_t i = 0; i < call->output_count; i++) {
        prt_tensor *output = call->outputs[i];

        if (output && !definition->describe)
            output->type = PRT_UNDEFINED;
        else if (output && output->type == PRT_STRING && prt_tensor_count(output) > 0)
            memset(output->data, 0, prt_tensor_bytes(output));
    }
    PRT_TRY(invoke(call, definition->run, true));
    for (size_t i = 0; i < call->output_count; i++)
        if (call->outputs[i])
            PRT_TRY(prt_keep_text(call, call->outputs[i]));
    return PRT_OK;
}

const prt_operator *prt_describe_custom(const prt_custom_definition *definition, prt_region *region)
{
    custom_operator *made = prt_region_allocate(region, 1, sizeof *made);

    if (!made || !prt_custom_copy(definition, region, &made->definition))
        return NULL;
    made->descriptor = (prt_operator){.name = made->definition.name,
                                      .domain = PRT_DOMAIN_custom,
                                      .flags = PRT_NEVER_FOLDED,
                                      .max_inputs = PRT_VARIADIC,
                                      .max_outputs = PRT_VARIADIC,
                                      .params_size = sizeof(prt_tensor *),
                                      .parse = parse_custom,
                                      .infer = infer_custom,
                                      .run = run_custom};
    return &made->descriptor;
}

const char *const *prt_custom_attributes(const prt_operator *op)
{
    return definition_of(&(prt_node){.op = op})->attributes;
}

/* ---- What the application's functions may ask ---- */

static bool borrow_array(const prt_tensor *tensor, bool with_data, prt_array *value)
{
    *value = (prt_array){.kind = PRT_NONE};
    if (tensor)
        *value = (prt_array){.type = tensor->type,
                             .rank = tensor->shape.rank,
                             .dims = tensor->shape.dims,
                             .data = with_data ? tensor->data : NULL};
    return tensor != NULL;
}

size_t prt_operation_input_count(const prt_operation *operation)
{
    return operation->call->input_count;
}

size_t prt_operation_output_count(const prt_operation *operation)
{
    return operation->call->output_count;
}

bool prt_operation_input(const prt_operation *operation, size_t index, prt_array *value)
{
    return borrow_array(prt_input(operation->call, index), operation->is_running, value);
}

bool prt_operation_attribute(const prt_operation *operation, const char *name, prt_array *value)
{
    const prt_node *node = operation->call->node;
    const prt_tensor *values = *PRT_PARAMS(operation->call, prt_tensor *);

    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return borrow_array(&values[i], true, value);
    return borrow_array(NULL, false, value);
}

static prt_status set_output(const prt_operation *operation, size_t index, prt_type type, prt_ints lengths)
{
    prt_call *call = operation->call;
    prt_shape shape;

    if (operation->is_running && definition_of(call->node)->describe)
        return prt_fail(call->error, PRT_INVALID_ARGUMENT, "only describe may set the outputs of this custom operator");
    if (!prt_type_in(type, PRT_ALL_TYPES) || (lengths.count > 0 && !lengths.items))
        return prt_fail(call->error, PRT_INVALID_ARGUMENT, "output %zu needs an element type and its lengths", index);
    PRT_TRY(prt_shape_from_ints(call, lengths, &shape));
    if (!operation->is_running || !prt_output(call, index))
        return prt_set_output(call, index, type, &shape);
    PRT_TRY(prt_make_output(call, index, type, &shape));
    if (type == PRT_STRING && prt_shape_count(&shape) > 0)
        memset(call->outputs[index]->data, 0, prt_tensor_bytes(call->outputs[index]));
    return PRT_OK;
}

prt_status prt_operation_set_output(prt_operation *operation, size_t index, prt_type type, size_t rank,
                                    const int64_t *dims)
{
    if (operation->failure == PRT_OK)
        operation->failure = set_output(operation, index, type, (prt_ints){dims, rank});
    return operation->failure;
}

void *prt_operation_output(prt_operation *operation, size_t index)
{
    const prt_tensor *output = prt_output(operation->call, index);

    return operation->is_running && output && output->type != PRT_UNDEFINED ? output->data : NULL;
}

void *prt_operation_scratch(prt_operation *operation, size_t bytes)
{
    prt_call *call = operation->call;

    return operation->is_running ? prt_scratch(call, bytes, 1) : prt_bind_memory(call, bytes, 1);
}

prt_status prt_operation_fail(prt_operation *operation, prt_status status, const char *message)
{
    if (operation->failure == PRT_OK && status != PRT_OK)
        operation->failure = prt_fail(operation->call->error, status, "%s", message ? message : "it failed");
    return operation->failure;
}
