#include "bench/checker/remedies/model_writer.h"

#include "bench/tensors/onnx_value.h"

#include <string.h>

/* Field numbers, by message. */
enum { MODEL_IR_VERSION = 1, MODEL_PRODUCER = 2, MODEL_GRAPH = 7, MODEL_IMPORT = 8 };
enum { IMPORT_DOMAIN = 1, IMPORT_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5, NODE_DOMAIN = 7 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_DECLARED_TYPE = 14, ATTRIBUTE_TYPE = 20 };
enum { PORT_NAME = 1, PORT_TYPE = 2 };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_OPTIONAL = 9, HOLDER_ITEM = 1, TENSOR_ELEMENT = 1, TENSOR_SHAPE = 2 };
enum { SHAPE_DIMENSION = 1, DIMENSION_LENGTH = 1 };

static const char *const domain_names[PRT_DOMAIN_internal] = {
    [PRT_DOMAIN_onnx] = "",
    [PRT_DOMAIN_ml] = "ai.onnx.ml",
    [PRT_DOMAIN_preview] = "ai.onnx.preview",
    [PRT_DOMAIN_tensorflow] = "ai.onnx.converters.tensorflow",
    [PRT_DOMAIN_microsoft] = "com.microsoft",
};

typedef struct writer {
    prt_region *region;
    int opsets[PRT_DOMAIN_internal];
} writer;

static proto wrapped(unsigned field, proto inner)
{
    proto outer = inner_proto(&inner);
    proto_message(&outer, field, &inner);
    return outer;
}

static proto encode_type(prt_region *region, const prt_port *port)
{
    proto tensor = {.region = region}, shape = {.region = region};

    for (size_t axis = 0; axis < port->rank; axis++) {
        proto dimension = {.region = region};
        if (port->dims[axis].length >= 0)
            proto_integer(&dimension, DIMENSION_LENGTH, port->dims[axis].length);
        proto_message(&shape, SHAPE_DIMENSION, &dimension);
    }
    proto_integer(&tensor, TENSOR_ELEMENT, port->type);
    if (port->has_shape)
        proto_message(&tensor, TENSOR_SHAPE, &shape);

    proto type = wrapped(TYPE_TENSOR, tensor);
    if (port->kind == PRT_SEQUENCE)
        type = wrapped(TYPE_SEQUENCE, wrapped(HOLDER_ITEM, type));
    return port->is_optional ? wrapped(TYPE_OPTIONAL, wrapped(HOLDER_ITEM, type)) : type;
}

static void put_port(proto *graph, unsigned field, const char *name, const prt_port *port)
{
    proto message = inner_proto(graph);

    proto_text(&message, PORT_NAME, name);
    if (port->type != PRT_UNDEFINED) {
        const proto type = encode_type(graph->region, port);
        proto_message(&message, PORT_TYPE, &type);
    }
    proto_message(graph, field, &message);
}

static void put_port_for_value(proto *graph, unsigned field, const char *name, const prt_tensor *value)
{
    prt_dimension dims[PRT_MAX_RANK];
    const bool is_tensor = value->kind == PRT_TENSOR;
    const prt_port port = {.type = value->type,
                           .kind = value->kind == PRT_NONE ? PRT_TENSOR : value->kind,
                           .is_optional = value->kind == PRT_NONE,
                           .has_shape = is_tensor,
                           .rank = is_tensor ? value->shape.rank : 0,
                           .dims = dims};

    for (size_t axis = 0; axis < port.rank; axis++)
        dims[axis] = (prt_dimension){value->shape.dims[axis], NULL};
    put_port(graph, field, name, &port);
}

static void put_initializer(proto *graph, const char *name, const prt_tensor *tensor)
{
    const proto message = encode_tensor(graph->region, name, tensor);
    proto_message(graph, GRAPH_INITIALIZER, &message);
}

static proto encode_body(writer *state, const prt_graph *body, const char *name);

/* Up to the lists of strings, an attribute's value has the field number after that of its type. */
static void put_attribute(writer *state, proto *owner, const prt_node *node, const prt_attribute *attribute)
{
    const prt_attribute_type type = attribute->type;
    const unsigned field = type == PRT_ATTRIBUTE_TYPE ? ATTRIBUTE_DECLARED_TYPE : type + 1;
    proto message = inner_proto(owner);

    proto_text(&message, ATTRIBUTE_NAME, strcmp(attribute->name, "sparse_value") == 0 ? "value" : attribute->name);
    if (type == PRT_ATTRIBUTE_TENSOR || type == PRT_ATTRIBUTE_GRAPH || type == PRT_ATTRIBUTE_TYPE) {
        const proto inner = type == PRT_ATTRIBUTE_TENSOR ? encode_tensor(state->region, "", attribute->tensor)
                            : type == PRT_ATTRIBUTE_GRAPH
                                ? encode_body(state, &node->bodies[attribute->body], attribute->name)
                                : encode_type(state->region, attribute->declared_type);
        proto_message(&message, field, &inner);
    }
    for (size_t i = 0; i < attribute->count; i++) {
        if (type == PRT_ATTRIBUTE_FLOAT || type == PRT_ATTRIBUTE_FLOATS)
            proto_float(&message, field, attribute->floats[i]);
        else if (type == PRT_ATTRIBUTE_INT || type == PRT_ATTRIBUTE_INTS)
            proto_integer(&message, field, attribute->ints[i]);
        else if (type == PRT_ATTRIBUTE_STRING || type == PRT_ATTRIBUTE_STRINGS)
            proto_bytes(&message, field, attribute->strings[i].text, attribute->strings[i].length);
    }
    proto_integer(&message, ATTRIBUTE_TYPE, type);
    proto_message(owner, NODE_ATTRIBUTE, &message);
}

static const char *value_name(const prt_graph *graph, prt_value_id value)
{
    return value == PRT_NO_VALUE ? "" : graph->values[value].name;
}

static void put_node(writer *state, proto *owner, const prt_graph *graph, const prt_node *node)
{
    const prt_domain domain = node->op->domain < PRT_DOMAIN_internal ? node->op->domain : PRT_DOMAIN_onnx;
    proto message = inner_proto(owner);

    for (size_t i = 0; i < node->input_count; i++)
        proto_text(&message, NODE_INPUT, value_name(graph, node->inputs[i]));
    for (size_t i = 0; i < node->output_count; i++)
        proto_text(&message, NODE_OUTPUT, value_name(graph, node->outputs[i]));
    proto_text(&message, NODE_NAME, node->name);
    proto_text(&message, NODE_TYPE, node->op->name);
    for (size_t i = 0; i < node->attribute_count; i++)
        put_attribute(state, &message, node, &node->attributes[i]);
    if (domain != PRT_DOMAIN_onnx)
        proto_text(&message, NODE_DOMAIN, domain_names[domain]);
    proto_message(owner, GRAPH_NODE, &message);
    state->opsets[domain] = PRT_MAX(state->opsets[domain], node->opset);
}

/* A captured value keeps its name, and so finds its definition outside. A captured constant is repeated. */
static proto encode_body(writer *state, const prt_graph *body, const char *name)
{
    proto message = {.region = state->region};

    for (size_t i = 0; i < body->node_count; i++)
        put_node(state, &message, body, body->nodes[i]);
    proto_text(&message, GRAPH_NAME, name);
    for (size_t i = 0; i < body->value_count; i++)
        if (body->values[i].constant && !producer_of(body, (prt_value_id)i))
            put_initializer(&message, body->values[i].name, body->values[i].constant);
    for (size_t i = 0; i < body->input_count; i++)
        put_port(&message, GRAPH_INPUT, value_name(body, body->inputs[i]), &body->input_ports[i]);
    for (size_t i = 0; i < body->output_count; i++)
        put_port(&message, GRAPH_OUTPUT, value_name(body, body->outputs[i]), &body->output_ports[i]);
    return message;
}

bool is_initializer(const excerpt *part, const held_value *input)
{
    return part->graph->is_known[input->id] && input->tensor->kind == PRT_TENSOR;
}

/* The oldest that has the opset's types, so that older runtimes read the file too. */
static int ir_version_for(int opset)
{
    return opset >= 25   ? 13
           : opset >= 24 ? 12
           : opset >= 23 ? 11
           : opset >= 21 ? 10
           : opset >= 19 ? 9
           : opset >= 15 ? 8
                         : 7;
}

proto encode_model(const excerpt *part, value_list outputs, prt_region *region)
{
    const prt_graph *source = part->graph->graph;
    writer state = {.region = region};
    proto graph = {.region = region}, model = {.region = region};

    for (size_t i = 0; i < part->nodes.count; i++)
        put_node(&state, &graph, source, part->nodes.items[i]);
    proto_text(&graph, GRAPH_NAME, "excerpt");
    for (size_t i = 0; i < part->inputs.count; i++) {
        const held_value *input = &part->inputs.items[i];
        if (is_initializer(part, input))
            put_initializer(&graph, value_name(source, input->id), input->tensor);
        else
            put_port_for_value(&graph, GRAPH_INPUT, value_name(source, input->id), input->tensor);
    }
    for (size_t i = 0; i < outputs.count; i++)
        put_port_for_value(&graph, GRAPH_OUTPUT, value_name(source, outputs.items[i].id), outputs.items[i].tensor);

    if (state.opsets[PRT_DOMAIN_onnx] == 0)
        state.opsets[PRT_DOMAIN_onnx] = 13;
    proto_integer(&model, MODEL_IR_VERSION, ir_version_for(state.opsets[PRT_DOMAIN_onnx]));
    proto_text(&model, MODEL_PRODUCER, "rtcheck");
    proto_message(&model, MODEL_GRAPH, &graph);
    for (size_t domain = 0; domain < PRT_DOMAIN_internal; domain++) {
        proto import = {.region = region};
        proto_text(&import, IMPORT_DOMAIN, domain_names[domain]);
        proto_integer(&import, IMPORT_VERSION, state.opsets[domain]);
        if (state.opsets[domain] > 0)
            proto_message(&model, MODEL_IMPORT, &import);
    }
    return model;
}
