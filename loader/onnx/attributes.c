/* From attribute messages to a node's attributes and bodies. */
#include <inttypes.h>
#include <string.h>

#include "loader/onnx/reader.h"

/* The other types have the same numbers in a file as in prt_attribute_type. */
enum { SPARSE_TENSOR_ATTRIBUTE = 11 };

const prt_argument *prt_find_argument(const prt_arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (strcmp(arguments->items[i].name, name) == 0)
            return &arguments->items[i];
    return NULL;
}

prt_status prt_gather_arguments(const prt_onnx_scope *scope, const PrtOnnx__Node *message, size_t spare,
                                prt_arguments *arguments)
{
    prt_builder *builder = scope->reader->builder;

    if (message->n_attributes > PRT_MAX_ATTRIBUTES)
        return prt_fail(builder->error, PRT_LIMIT_EXCEEDED, "it has %zu attributes, and the limit is %d",
                        message->n_attributes, PRT_MAX_ATTRIBUTES);
    arguments->count = 0;
    arguments->items = prt_region_allocate(&builder->scratch, message->n_attributes + spare, sizeof *arguments->items);
    if (!arguments->items)
        return prt_out_of_memory(builder->error);

    for (size_t i = 0; i < message->n_attributes; i++) {
        const PrtOnnx__Attribute *attribute = message->attributes[i];
        prt_argument argument = {.name = attribute->name, .value = attribute, .scope = scope};

        if (prt_find_argument(arguments, attribute->name))
            return prt_fail(builder->error, PRT_INVALID_MODEL, "attribute \"%s\" is given twice", attribute->name);
        if (*attribute->reference) {
            if (!scope->arguments.items)
                return prt_fail(builder->error, PRT_INVALID_MODEL,
                                "attribute \"%s\" refers to \"%s\", but the node is not in a function", attribute->name,
                                attribute->reference);
            const prt_argument *target = prt_find_argument(&scope->arguments, attribute->reference);
            if (!target)
                continue;

            /* Each reference costs as much work as a copy of what it refers to. */
            if (!prt_budget_spend(&builder->budget, protobuf_c_message_get_packed_size(&target->value->base)))
                return prt_out_of_memory(builder->error);
            argument.value = target->value;
            argument.scope = target->scope;
        }
        arguments->items[arguments->count++] = argument;
    }
    return PRT_OK;
}

/* The earliest files do not state the type. */
static int32_t type_of(const PrtOnnx__Attribute *message)
{
    if (message->type != 0)
        return message->type;
    if (message->has_real)
        return PRT_ATTRIBUTE_FLOAT;
    if (message->has_integer)
        return PRT_ATTRIBUTE_INT;
    if (message->has_text)
        return PRT_ATTRIBUTE_STRING;
    if (message->tensor)
        return PRT_ATTRIBUTE_TENSOR;
    if (message->graph)
        return PRT_ATTRIBUTE_GRAPH;
    if (message->n_reals)
        return PRT_ATTRIBUTE_FLOATS;
    return message->n_texts ? PRT_ATTRIBUTE_STRINGS : PRT_ATTRIBUTE_INTS;
}

static prt_status read_floats(const prt_builder *builder, const float *items, size_t count, prt_attribute *attribute)
{
    attribute->count = count;
    attribute->floats = prt_region_copy(builder->region, items, count, sizeof *items);
    return attribute->floats ? PRT_OK : prt_out_of_memory(builder->error);
}

static prt_status read_ints(const prt_builder *builder, const int64_t *items, size_t count, prt_attribute *attribute)
{
    attribute->count = count;
    attribute->ints = prt_region_copy(builder->region, items, count, sizeof *items);
    return attribute->ints ? PRT_OK : prt_out_of_memory(builder->error);
}

static prt_status read_strings(const prt_builder *builder, const ProtobufCBinaryData *items, size_t count,
                               prt_attribute *attribute)
{
    prt_string *strings = prt_region_allocate(builder->region, count, sizeof *strings);

    if (!strings)
        return prt_out_of_memory(builder->error);
    attribute->count = count;
    attribute->strings = strings;
    return prt_read_strings(items, count, builder->region, strings, builder->error);
}

static prt_status read_tensor(const prt_tensor_reader *tensors, const PrtOnnx__Attribute *message,
                              prt_attribute *attribute)
{
    prt_tensor *tensor = prt_region_allocate(tensors->region, 1, sizeof *tensor);

    if (!tensor)
        return prt_out_of_memory(tensors->error);
    if (message->tensor)
        PRT_TRY(prt_read_tensor(tensors, message->tensor, tensor));
    else if (message->sparse_tensor)
        PRT_TRY(prt_read_sparse_tensor(tensors, message->sparse_tensor, tensor));
    else
        return prt_fail(tensors->error, PRT_INVALID_MODEL, "its tensor is missing");
    tensor->constness = PRT_CONSTANT;
    attribute->type = PRT_ATTRIBUTE_TENSOR;
    attribute->tensor = tensor;
    return PRT_OK;
}

static prt_status read_declared_type(const prt_builder *builder, const PrtOnnx__Type *message, prt_attribute *attribute)
{
    prt_port *port = prt_region_allocate(builder->region, 1, sizeof *port);

    if (!port)
        return prt_out_of_memory(builder->error);
    port->name = attribute->name;
    attribute->declared_type = port;
    return prt_read_type(builder, message, port);
}

static prt_status read_value(const prt_onnx_reader *reader, const PrtOnnx__Attribute *message, prt_attribute *attribute)
{
    const prt_builder *builder = reader->builder;

    switch (type_of(message)) {
    case PRT_ATTRIBUTE_FLOAT:
        return read_floats(builder, &message->real, 1, attribute);
    case PRT_ATTRIBUTE_FLOATS:
        return read_floats(builder, message->reals, message->n_reals, attribute);
    case PRT_ATTRIBUTE_INT:
        return read_ints(builder, &message->integer, 1, attribute);
    case PRT_ATTRIBUTE_INTS:
        return read_ints(builder, message->integers, message->n_integers, attribute);
    case PRT_ATTRIBUTE_STRING:
        return read_strings(builder, &message->text, 1, attribute);
    case PRT_ATTRIBUTE_STRINGS:
        return read_strings(builder, message->texts, message->n_texts, attribute);
    case PRT_ATTRIBUTE_TENSOR:
    case SPARSE_TENSOR_ATTRIBUTE:
        return read_tensor(&reader->tensors, message, attribute);
    case PRT_ATTRIBUTE_TYPE:
        return read_declared_type(builder, message->declared_type, attribute);
    case PRT_ATTRIBUTE_GRAPH:
        return prt_fail(builder->error, PRT_INVALID_MODEL, "its graph is missing");
    default:
        return prt_fail(builder->error, PRT_UNSUPPORTED, "attribute type %" PRId32 " is not supported", message->type);
    }
}

static bool is_body(const prt_argument *argument)
{
    return type_of(argument->value) == PRT_ATTRIBUTE_GRAPH && argument->value->graph;
}

static void drop_private_attributes(prt_arguments *arguments)
{
    size_t kept = 0;

    for (size_t i = 0; i < arguments->count; i++)
        if (!prt_is_private_attribute(arguments->items[i].name))
            arguments->items[kept++] = arguments->items[i];
    arguments->count = kept;
}

prt_status prt_read_attributes(const prt_onnx_scope *scope, const PrtOnnx__Node *message, prt_node *node)
{
    prt_builder *builder = scope->reader->builder;
    prt_arguments arguments = {0};
    size_t body_count = 0;

    if (message->n_attributes == 0)
        return PRT_OK;
    PRT_TRY(prt_gather_arguments(scope, message, 0, &arguments));
    if (!node->op || node->op->domain != PRT_DOMAIN_custom)
        drop_private_attributes(&arguments);
    for (size_t i = 0; i < arguments.count; i++)
        body_count += is_body(&arguments.items[i]);

    prt_attribute *attributes = prt_region_allocate(builder->region, arguments.count, sizeof *attributes);
    prt_graph *bodies = prt_region_allocate(builder->region, body_count, sizeof *bodies);
    if (!attributes || !bodies)
        return prt_out_of_memory(builder->error);
    node->attributes = attributes;
    node->attribute_count = arguments.count;
    node->bodies = body_count ? bodies : NULL;

    for (size_t i = 0; i < arguments.count; i++) {
        const prt_argument *argument = &arguments.items[i];
        prt_attribute *attribute = &attributes[i];
        prt_status status = PRT_OK;

        attribute->name = prt_region_text(builder->region, argument->name, strlen(argument->name));
        attribute->type = (prt_attribute_type)type_of(argument->value);
        attribute->count = 1;
        if (!attribute->name)
            return prt_out_of_memory(builder->error);
        if (is_body(argument)) {
            attribute->body = node->body_count++;
            status =
                prt_read_graph(scope->reader, argument->value->graph, argument->scope, node, &bodies[attribute->body]);
        } else if (node->op) {
            status = read_value(scope->reader, argument->value, attribute);
        }
        if (status != PRT_OK && !builder->error_names_node)
            prt_error_prefix(builder->error, "attribute \"%s\"", argument->name);
        PRT_TRY(status);
    }
    return PRT_OK;
}
