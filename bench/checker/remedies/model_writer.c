/* Turns the loader's nodes, attributes and bodies back into ONNX's messages. */
#include "bench/checker/remedies/model_writer.h"

#include "bench/checker/remedies/stored_weights.h"
#include "bench/tensors/onnx_messages.h"
#include "kernels/ops/quantized/integer_gemm.h"

#include <string.h>

/* For a model that has no node of the default domain, which it must import all the same. */
enum { DEFAULT_OPSET = 13 };

static const char *const domain_names[PRT_DOMAIN_internal] = {
    [PRT_DOMAIN_onnx] = "",
    [PRT_DOMAIN_ml] = "ai.onnx.ml",
    [PRT_DOMAIN_preview] = "ai.onnx.preview",
    [PRT_DOMAIN_tensorflow] = "ai.onnx.converters.tensorflow",
    [PRT_DOMAIN_microsoft] = "com.microsoft",
};

typedef struct writer {
    prt_region *region;
    int opsets[PRT_DOMAIN_internal]; /* by domain: the newest that a node so far needs, or 0 */
} writer;

static PrtOnnx__Graph *body_message(writer *state, const prt_graph *body, const char *name);

/* Where a file omits a node's first output, the loader adds a value with the node's name. One of the file's values
 * may have that name already, which ONNX forbids, so the added one is then given a new name. */
static const char *value_name(const prt_graph *graph, prt_value_id value, prt_region *region)
{
    if (value == PRT_NO_VALUE)
        return "";

    const char *name = graph->values[value].name;
    if (value_named(graph, name) != value && producer_of(graph, value))
        return format_text(region, "%s_omitted_%zu", name, (size_t)value);
    return name;
}

static void set_attribute_value(writer *state, const prt_node *node, const prt_attribute *attribute,
                                PrtOnnx__Attribute *message)
{
    prt_region *region = state->region;

    switch (attribute->type) {
    case PRT_ATTRIBUTE_FLOAT:
        message->has_real = true;
        message->real = attribute->floats[0];
        break;
    case PRT_ATTRIBUTE_INT:
        message->has_integer = true;
        message->integer = attribute->ints[0];
        break;
    case PRT_ATTRIBUTE_STRING:
        message->has_text = true;
        message->text = bytes_field(attribute->strings[0].text, attribute->strings[0].length);
        break;
    case PRT_ATTRIBUTE_TENSOR:
        message->tensor = tensor_message("", attribute->tensor, region);
        break;
    case PRT_ATTRIBUTE_GRAPH:
        message->graph = body_message(state, &node->bodies[attribute->body], attribute->name);
        break;
    case PRT_ATTRIBUTE_FLOATS:
        message->n_reals = attribute->count;
        message->reals = (float *)attribute->floats;
        break;
    case PRT_ATTRIBUTE_INTS:
        message->n_integers = attribute->count;
        message->integers = (int64_t *)attribute->ints;
        break;
    case PRT_ATTRIBUTE_STRINGS:
        for (size_t i = 0; i < attribute->count; i++)
            *APPEND(region, message->texts, message->n_texts) =
                bytes_field(attribute->strings[i].text, attribute->strings[i].length);
        break;
    case PRT_ATTRIBUTE_TYPE:
        message->declared_type = type_message(attribute->declared_type, region);
        break;
    }
}

static PrtOnnx__Attribute *attribute_message(writer *state, const prt_node *node, const prt_attribute *attribute)
{
    PrtOnnx__Attribute *message = new_message(&prt_onnx__attribute__descriptor, state->region);

    /* The loader has made a Constant's sparse tensor dense. */
    message->name = strcmp(attribute->name, "sparse_value") == 0 ? "value" : (char *)attribute->name;
    message->has_type = true;
    message->type = (int32_t)attribute->type;
    set_attribute_value(state, node, attribute, message);
    return message;
}

static void add_dequantization(PrtOnnx__Graph *owner, char **operands, char *output, prt_region *region)
{
    enum { OPERANDS = 3 };
    PrtOnnx__Node *message = new_message(&prt_onnx__node__descriptor, region);
    PrtOnnx__Attribute *axis = new_message(&prt_onnx__attribute__descriptor, region);

    axis->name = "axis";
    axis->has_type = axis->has_integer = true;
    axis->type = PRT_ATTRIBUTE_INT;
    message->name = output;
    message->type = "DequantizeLinear";
    for (size_t i = 0; i < OPERANDS; i++)
        *APPEND(region, message->inputs, message->n_inputs) = operands[i];
    *APPEND(region, message->outputs, message->n_outputs) = output;
    *APPEND(region, message->attributes, message->n_attributes) = axis;
    *APPEND(region, owner->nodes, owner->n_nodes) = message;
}

/* ONNX has no operator for a .tflite file's dynamic-range convolution, which gives floats from two 8-bit operands. */
static void dequantize_operands(PrtOnnx__Graph *owner, PrtOnnx__Node *conv, prt_region *region)
{
    char **operands = conv->inputs, **reals = ALLOCATE(region, 3, char *);
    const bool has_bias = conv->n_inputs > PRT_QGEMM_BIAS && *operands[PRT_QGEMM_BIAS];

    PRT_ASSERT(conv->n_inputs > PRT_QGEMM_B_ZERO_POINT);
    reals[0] = (char *)format_text(region, "%s/image", conv->outputs[0]);
    reals[1] = (char *)format_text(region, "%s/weights", conv->outputs[0]);
    reals[2] = has_bias ? operands[PRT_QGEMM_BIAS] : "";
    add_dequantization(owner, &operands[PRT_QGEMM_A], reals[0], region);
    add_dequantization(owner, &operands[PRT_QGEMM_B], reals[1], region);
    conv->type = "Conv";
    conv->inputs = reals;
    conv->n_inputs = has_bias ? 3 : 2;
}

static void add_node(writer *state, PrtOnnx__Graph *owner, const prt_graph *graph, const prt_node *node)
{
    const prt_domain domain = node->op->domain < PRT_DOMAIN_internal ? node->op->domain : PRT_DOMAIN_onnx;
    prt_region *region = state->region;
    PrtOnnx__Node *message = new_message(&prt_onnx__node__descriptor, region);

    message->name = (char *)node->name;
    message->type = (char *)node->op->name;
    if (domain != PRT_DOMAIN_onnx)
        message->domain = (char *)domain_names[domain];
    for (size_t i = 0; i < node->input_count; i++)
        *APPEND(region, message->inputs, message->n_inputs) = (char *)value_name(graph, node->inputs[i], region);
    for (size_t i = 0; i < node->output_count; i++)
        *APPEND(region, message->outputs, message->n_outputs) = (char *)value_name(graph, node->outputs[i], region);
    for (size_t i = 0; i < node->attribute_count; i++)
        *APPEND(region, message->attributes, message->n_attributes) =
            attribute_message(state, node, &node->attributes[i]);
    if (strcmp(node->op->name, "QuantizedConv") == 0)
        dequantize_operands(owner, message, region);

    *APPEND(region, owner->nodes, owner->n_nodes) = message;
    state->opsets[domain] = PRT_MAX(state->opsets[domain], node->opset);
}

static void add_initializer(PrtOnnx__Graph *owner, const char *name, const prt_tensor *tensor, prt_region *region)
{
    *APPEND(region, owner->initializers, owner->n_initializers) = tensor_message(name, tensor, region);
}

/* A body's port, as the original file declares it. */
static PrtOnnx__Port *declared_port(const char *name, const prt_port *port, prt_region *region)
{
    return port_message(name, port->type == PRT_UNDEFINED ? NULL : type_message(port, region), region);
}

/* A port of the new main graph, declared by the tensor that passes through it. */
static PrtOnnx__Port *port_for_value(const prt_graph *graph, const graph_value *value, prt_region *region)
{
    const prt_tensor *tensor = value->tensor;
    PrtOnnx__Type *type = tensor->type == PRT_UNDEFINED ? NULL : type_message_for_value(tensor, region);

    return port_message(value_name(graph, value->id, region), type, region);
}

/* A captured value keeps its name, and so finds its definition outside. A captured constant is repeated. */
static PrtOnnx__Graph *body_message(writer *state, const prt_graph *body, const char *name)
{
    prt_region *region = state->region;
    PrtOnnx__Graph *message = graph_message(name, region);

    for (size_t i = 0; i < body->node_count; i++)
        add_node(state, message, body, body->nodes[i]);
    for (size_t i = 0; i < body->value_count; i++)
        if (body->values[i].constant && !producer_of(body, (prt_value_id)i))
            add_initializer(message, body->values[i].name, body->values[i].constant, region);
    for (size_t i = 0; i < body->input_count; i++)
        *APPEND(region, message->inputs, message->n_inputs) =
            declared_port(value_name(body, body->inputs[i], region), &body->input_ports[i], region);
    for (size_t i = 0; i < body->output_count; i++)
        *APPEND(region, message->outputs, message->n_outputs) =
            declared_port(value_name(body, body->outputs[i], region), &body->output_ports[i], region);
    return message;
}

bool is_initializer(const subgraph *part, const graph_value *input)
{
    return part->graph->is_known[input->id] && input->tensor->kind == PRT_TENSOR;
}

static PrtOnnx__Graph *main_graph_message(writer *state, const subgraph *part, value_list outputs)
{
    const prt_graph *source = part->graph->graph;
    prt_region *region = state->region;
    PrtOnnx__Graph *message = graph_message("excerpt", region);

    for (size_t i = 0; i < part->nodes.count; i++)
        add_node(state, message, source, part->nodes.items[i]);
    for (size_t i = 0; i < part->inputs.count; i++) {
        const graph_value *input = &part->inputs.items[i];

        if (is_initializer(part, input))
            add_initializer(message, value_name(source, input->id, region), input->tensor, region);
        else
            *APPEND(region, message->inputs, message->n_inputs) = port_for_value(source, input, region);
    }
    for (size_t i = 0; i < outputs.count; i++)
        *APPEND(region, message->outputs, message->n_outputs) = port_for_value(source, &outputs.items[i], region);
    return message;
}

/* The oldest that has the opset's types, so that older runtimes read the file too. */
static int ir_version_for(int opset)
{
    static const struct {
        int first_opset, ir_version;
    } versions[] = {{25, 13}, {24, 12}, {23, 11}, {21, 10}, {19, 9}, {15, 8}};
    enum { OLDEST_IR_VERSION = 7 };

    for (size_t i = 0; i < PRT_COUNT(versions); i++)
        if (opset >= versions[i].first_opset)
            return versions[i].ir_version;
    return OLDEST_IR_VERSION;
}

file_contents encode_model(const subgraph *part, value_list outputs, prt_region *region)
{
    writer state = {.region = region};
    const subgraph stored = with_stored_weights(part, region);
    PrtOnnx__Graph *graph = main_graph_message(&state, &stored, outputs);

    if (state.opsets[PRT_DOMAIN_onnx] == 0)
        state.opsets[PRT_DOMAIN_onnx] = DEFAULT_OPSET;

    PrtOnnx__Model *model = model_message(graph, ir_version_for(state.opsets[PRT_DOMAIN_onnx]), "rtcheck", region);
    for (size_t domain = 0; domain < PRT_DOMAIN_internal; domain++)
        if (state.opsets[domain] > 0)
            *APPEND(region, model->imports, model->n_imports) =
                import_message(domain_names[domain], state.opsets[domain], region);
    return pack_message(model, region);
}
