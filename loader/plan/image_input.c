/* Camera frames become a model's input through ordinary nodes, which are placed and fused like the file's own. */
#include <string.h>

#include "kernels/ops/registry.h"
#include "loader/plan/planner.h"
#include "runtime/base/hash_table.h"

enum { MAX_NODES = 6, MAX_VALUES = 16, OPSET = 21 };

typedef struct conversion {
    prt_region *region;
    prt_error *error;
    const char *prefix;
    prt_value *values;
    size_t value_count;
    const prt_node **nodes;
    size_t node_count;
    prt_value_id latest;
} conversion;

static void *enlarged(prt_region *region, const void *items, size_t count, size_t spare, size_t size)
{
    void *copy = prt_region_allocate(region, count + spare, size);

    return copy && count > 0 ? memcpy(copy, items, count * size) : copy;
}

static prt_status add_value(conversion *state, const char *name, const prt_tensor *constant, prt_value_id *id)
{
    *id = (prt_value_id)state->value_count++;
    state->values[*id] = (prt_value){prt_region_join(state->region, state->prefix, "/frame/", name), constant};
    return state->values[*id].name ? PRT_OK : prt_out_of_memory(state->error);
}

static prt_status add_constant(conversion *state, const char *name, prt_tensor tensor, prt_value_id *id)
{
    prt_tensor *copy = prt_region_allocate(state->region, 1, sizeof *copy);

    if (!copy)
        return prt_out_of_memory(state->error);
    PRT_TRY(prt_tensor_clone(&tensor, state->region, copy, state->error));
    copy->constness = PRT_CONSTANT;
    return add_value(state, name, copy, id);
}

/* Input 0, which `inputs` leaves open, is the latest value. The attribute may be NULL, and is copied. */
static prt_status add_node(conversion *state, const char *type, const char *name, const prt_value_id *inputs,
                           size_t input_count, const prt_attribute *attribute)
{
    prt_node *node = prt_region_allocate(state->region, 1, sizeof *node);
    prt_value_id *ids = enlarged(state->region, inputs, input_count, 1, sizeof *ids);
    prt_attribute *kept = enlarged(state->region, attribute, attribute != NULL, 0, sizeof *kept);

    if (!node || !ids || !kept)
        return prt_out_of_memory(state->error);
    if (attribute && !(kept->ints = enlarged(state->region, kept->ints, kept->count, 0, sizeof *kept->ints)))
        return prt_out_of_memory(state->error);
    ids[0] = state->latest;
    PRT_TRY(add_value(state, name, NULL, &state->latest));
    ids[input_count] = state->latest;
    *node = (prt_node){.name = state->values[state->latest].name,
                       .op = prt_find_operator(PRT_DOMAIN_onnx, type),
                       .opset = OPSET,
                       .inputs = ids,
                       .input_count = input_count,
                       .outputs = ids + input_count,
                       .output_count = 1,
                       .attributes = kept,
                       .attribute_count = attribute != NULL,
                       .origin = node};
    if (!node->op)
        return prt_fail(state->error, PRT_UNSUPPORTED, "converting frames needs %s, which this build lacks", type);
    state->nodes[state->node_count++] = node;
    return prt_parse_node(node, state->region, state->error);
}

static prt_status add_cast(conversion *state, const char *name, int64_t type)
{
    return add_node(state, "Cast", name, (prt_value_id[1]){0}, 1,
                    &(prt_attribute){"to", PRT_ATTRIBUTE_INT, 1, {.ints = &type}});
}

static prt_status select_colors(conversion *state, const prt_image_input *image)
{
    const bool is_reversed = (image->pixel_format == PRT_PIXELS_BGR || image->pixel_format == PRT_PIXELS_BGRA) !=
                             (image->model_order == PRT_PIXELS_BGR);
    static const char *const names[] = {"start", "end", "axis", "step"};
    int64_t numbers[] = {is_reversed ? 2 : 0, is_reversed ? INT32_MIN : 3, 3, is_reversed ? -1 : 1};
    prt_value_id inputs[5] = {0};

    for (size_t i = 0; i < PRT_COUNT(numbers); i++)
        PRT_TRY(add_constant(state, names[i], prt_tensor_wrap(PRT_INT64, &(prt_shape){1, {1}}, &numbers[i]),
                             &inputs[1 + i]));
    return add_node(state, "Slice", "colors", inputs, PRT_COUNT(inputs), NULL);
}

static prt_status normalize(conversion *state, prt_image_input image, const prt_shape *shape)
{
    prt_value_id inputs[2] = {0};

    PRT_TRY(add_cast(state, "float", PRT_FLOAT32));
    PRT_TRY(add_constant(state, "mean", prt_tensor_wrap(PRT_FLOAT32, shape, image.mean), &inputs[1]));
    PRT_TRY(add_node(state, "Sub", "centred", inputs, 2, NULL));
    PRT_TRY(add_constant(state, "scale", prt_tensor_wrap(PRT_FLOAT32, shape, image.scale), &inputs[1]));
    return add_node(state, "Mul", "scaled", inputs, 2, NULL);
}

static bool changes_nothing(const prt_image_input *image)
{
    for (size_t channel = 0; channel < PRT_COUNT(image->mean); channel++)
        if (image->mean[channel] != 0 || image->scale[channel] != 1)
            return false;
    return true;
}

static prt_status add_nodes(conversion *state, const prt_image_input *image, const prt_port *port, int64_t channels,
                            bool is_channels_last)
{
    static const int64_t channels_first[] = {0, 3, 1, 2};

    PRT_TRY(select_colors(state, image));
    if (!is_channels_last)
        PRT_TRY(add_node(state, "Transpose", "planes", (prt_value_id[1]){0}, 1,
                         &(prt_attribute){"perm", PRT_ATTRIBUTE_INTS, 4, {.ints = channels_first}}));
    if (port->type == PRT_UINT8 && changes_nothing(image))
        return PRT_OK;
    if (!prt_type_in(port->type, PRT_FLOAT_TYPES))
        return prt_fail(state->error, PRT_INVALID_ARGUMENT, "it is %s, but a mean and a scale need floats",
                        prt_type_name(port->type));
    PRT_TRY(normalize(state, *image, &(prt_shape){is_channels_last ? 1 : 3, {channels, 1, 1}}));
    return port->type == PRT_FLOAT32 ? PRT_OK : add_cast(state, "converted", port->type);
}

static prt_status convert_input(prt_graph *graph, size_t index, const prt_image_input *image, conversion *state)
{
    static const int64_t pixel_bytes[] = {3, 3, 4, 4, 1};
    const prt_port *port = &graph->input_ports[index];
    const int64_t channels = image->model_order == PRT_PIXELS_GRAY ? 1 : 3;

    if (port->rank != 4 || (port->dims[1].length != channels && port->dims[3].length != channels))
        return prt_fail(state->error, PRT_INVALID_ARGUMENT, "it is not declared as a batch of %s images",
                        channels == 1 ? "gray" : "color");

    const bool is_channels_last = port->dims[1].length != channels;
    const prt_dimension frame_dims[] = {port->dims[0],
                                        port->dims[2 - is_channels_last],
                                        port->dims[3 - is_channels_last],
                                        {pixel_bytes[image->pixel_format], NULL}};
    const size_t port_count = graph->input_count + graph->default_count;
    prt_value_id *inputs = enlarged(state->region, graph->inputs, port_count, 0, sizeof *inputs);
    prt_port *ports = enlarged(state->region, graph->input_ports, port_count, 0, sizeof *ports);
    const prt_dimension *dims = enlarged(state->region, frame_dims, 4, 0, sizeof *dims);

    state->values = enlarged(state->region, graph->values, graph->value_count, MAX_VALUES, sizeof *state->values);
    state->nodes = prt_region_allocate(state->region, graph->node_count + MAX_NODES, sizeof *state->nodes);
    if (!inputs || !ports || !dims || !state->values || !state->nodes)
        return prt_out_of_memory(state->error);
    PRT_TRY(add_value(state, "pixels", NULL, &state->latest));
    inputs[index] = state->latest;
    ports[index].type = PRT_UINT8;
    ports[index].dims = dims;
    PRT_TRY(add_nodes(state, image, port, channels, is_channels_last));

    /* The last node makes the value that was the input. */
    *(prt_value_id *)state->nodes[state->node_count - 1]->outputs = graph->inputs[index];
    for (size_t i = 0; i < graph->node_count; i++)
        state->nodes[state->node_count++] = graph->nodes[i];
    graph->inputs = inputs;
    graph->input_ports = ports;
    graph->values = state->values;
    graph->value_count = state->value_count - 1;
    graph->nodes = state->nodes;
    graph->node_count = state->node_count;
    return PRT_OK;
}

prt_status prt_prepend_image_conversion(prt_graph *graph, const prt_image_input *image, prt_region *region,
                                        prt_error *error)
{
    size_t index;

    PRT_TRY(prt_find_port("input", graph->input_ports, graph->input_count, image->name, &index, error));

    conversion state = {
        .region = region, .error = error, .prefix = graph->input_ports[index].name, .value_count = graph->value_count};
    const prt_status status = convert_input(graph, index, image, &state);
    if (status != PRT_OK)
        prt_error_prefix(error, "input \"%.200s\"", state.prefix);
    return status;
}
