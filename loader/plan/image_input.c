/* A camera's pixels become a model's input through ordinary nodes, which are placed and fused like the file's own:
 * Slice for the colors, Transpose if channels come first, then Cast, Sub and Mul, and a Cast to the input's type. */
#include "built_families.h"
#include "kernels/ops/registry.h"
#include "loader/graph/builder.h"
#include "loader/plan/planner.h"

enum { MAX_NODES = 6, MAX_VALUES = 16, OPSET = 21 };

/* The axes of the pixels, and of an input with its channels last. */
enum { BATCH_AXIS, HEIGHT_AXIS, WIDTH_AXIS, CHANNEL_AXIS, IMAGE_RANK };

/* The graph's new arrays. The values begin with the graph's own, and the nodes will end with its own. */
typedef struct conversion {
    prt_region *region;
    prt_error *error;
    const char *prefix; /* of the new names */
    prt_value *values;
    size_t value_count, value_capacity;
    const prt_node **nodes;
    size_t node_count;
    prt_value_id latest; /* the image, as far as it has been converted */
} conversion;

static prt_status add_value(conversion *state, const char *name, const prt_tensor *constant, prt_value_id *id)
{
    PRT_ASSERT(state->value_count < state->value_capacity);
    *id = (prt_value_id)state->value_count++;
    state->values[*id] =
        (prt_value){.name = prt_region_join(state->region, state->prefix, "/frame/", name), .constant = constant};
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

static prt_status lacks(const char *type, prt_error *error)
{
    return prt_fail(error, PRT_UNSUPPORTED, "converting frames needs %s, which this build lacks", type);
}

/* Fills in input 0 with the latest value, and makes the node's output the latest. `attribute` may be NULL. */
static prt_status add_node(conversion *state, const char *type, const char *name, prt_value_id *inputs,
                           size_t input_count, const prt_attribute *attribute)
{
    inputs[0] = state->latest;
    PRT_TRY(add_value(state, name, NULL, &state->latest));

    const prt_node description = {.name = state->values[state->latest].name,
                                  .op = prt_find_operator(PRT_DOMAIN_onnx, type),
                                  .opset = OPSET,
                                  .inputs = inputs,
                                  .input_count = input_count,
                                  .outputs = &state->latest,
                                  .output_count = 1,
                                  .attributes = attribute,
                                  .attribute_count = attribute ? 1 : 0};
    if (!description.op)
        return lacks(type, state->error);

    prt_node *node = prt_node_copy(&description, state->region);
    if (!node)
        return prt_out_of_memory(state->error);
    node->origin = node;
    PRT_ASSERT(state->node_count < MAX_NODES);
    state->nodes[state->node_count++] = node;
    return prt_parse_node(node, state->region, state->error);
}

static prt_status add_cast(conversion *state, const char *name, int64_t type)
{
    const prt_attribute to = {.name = "to", .type = PRT_ATTRIBUTE_INT, .count = 1, .ints = &type};
    prt_value_id input;

    return add_node(state, "Cast", name, &input, 1, &to);
}

static prt_status move_channels_first(conversion *state)
{
    static const int64_t order[IMAGE_RANK] = {BATCH_AXIS, CHANNEL_AXIS, HEIGHT_AXIS, WIDTH_AXIS};
    const prt_attribute perm = {.name = "perm", .type = PRT_ATTRIBUTE_INTS, .count = IMAGE_RANK, .ints = order};
    prt_value_id input;

    return add_node(state, "Transpose", "planes", &input, 1, &perm);
}

/* Takes the first three bytes of each pixel, backwards if the model has its colors in the other order. */
static prt_status select_colors(conversion *state, const prt_image_input *image)
{
    enum { START, END, AXIS, STEP, OPERAND_COUNT };
    static const char *const names[] = {[START] = "start", [END] = "end", [AXIS] = "axis", [STEP] = "step"};
    static const int64_t forwards[] = {[START] = 0, [END] = 3, [AXIS] = CHANNEL_AXIS, [STEP] = 1};
    static const int64_t backwards[] = {[START] = 2, [END] = INT32_MIN, [AXIS] = CHANNEL_AXIS, [STEP] = -1};
    const bool pixels_are_bgr = image->pixel_format == PRT_PIXELS_BGR || image->pixel_format == PRT_PIXELS_BGRA;
    const bool model_is_bgr = image->model_order == PRT_PIXELS_BGR;
    const int64_t *numbers = pixels_are_bgr == model_is_bgr ? forwards : backwards;
    const prt_shape one = {.rank = 1, .dims = {1}};
    prt_value_id inputs[1 + OPERAND_COUNT];

    for (size_t i = 0; i < OPERAND_COUNT; i++)
        PRT_TRY(add_constant(state, names[i], prt_tensor_wrap(PRT_INT64, &one, (void *)&numbers[i]), &inputs[1 + i]));
    return add_node(state, "Slice", "colors", inputs, PRT_COUNT(inputs), NULL);
}

/* (image - mean) * scale, in float32. `shape` is that of the mean and the scale. */
static prt_status normalize(conversion *state, prt_image_input image, const prt_shape *shape)
{
    prt_value_id inputs[2];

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
    const prt_shape per_channel = {.rank = is_channels_last ? 1 : 3, .dims = {channels, 1, 1}};

    PRT_TRY(select_colors(state, image));
    if (!is_channels_last)
        PRT_TRY(move_channels_first(state));
    if (port->type == PRT_UINT8 && changes_nothing(image))
        return PRT_OK;
    if (!prt_type_in(port->type, PRT_FLOAT_TYPES))
        return prt_fail(state->error, PRT_INVALID_ARGUMENT, "it is %s, but a mean and a scale need floats",
                        prt_type_name(port->type));
    PRT_TRY(normalize(state, *image, &per_channel));
    return port->type == PRT_FLOAT32 ? PRT_OK : add_cast(state, "converted", port->type);
}

static prt_status convert_input(prt_graph *graph, size_t index, const prt_image_input *image, conversion *state)
{
    static const int64_t pixel_bytes[] = {[PRT_PIXELS_RGB] = 3,
                                          [PRT_PIXELS_BGR] = 3,
                                          [PRT_PIXELS_RGBA] = 4,
                                          [PRT_PIXELS_BGRA] = 4,
                                          [PRT_PIXELS_GRAY] = 1};
    const prt_port *port = &graph->input_ports[index];
    const int64_t channels = image->model_order == PRT_PIXELS_GRAY ? 1 : 3;

    if (port->rank != IMAGE_RANK || (port->dims[1].length != channels && port->dims[CHANNEL_AXIS].length != channels))
        return prt_fail(state->error, PRT_INVALID_ARGUMENT, "it is not declared as a batch of %s images",
                        channels == 1 ? "gray" : "color");

    const bool is_channels_last = port->dims[1].length != channels;
    const size_t height_axis = is_channels_last ? HEIGHT_AXIS : HEIGHT_AXIS + 1;
    const prt_dimension pixel_dims[IMAGE_RANK] = {[BATCH_AXIS] = port->dims[0],
                                                  [HEIGHT_AXIS] = port->dims[height_axis],
                                                  [WIDTH_AXIS] = port->dims[height_axis + 1],
                                                  [CHANNEL_AXIS] = {.length = pixel_bytes[image->pixel_format]}};
    const size_t port_count = graph->input_count + graph->default_count;
    prt_value_id *inputs = prt_region_copy(state->region, graph->inputs, port_count, sizeof *inputs);
    prt_port *ports = prt_region_copy(state->region, graph->input_ports, port_count, sizeof *ports);
    const prt_dimension *dims = prt_region_copy(state->region, pixel_dims, IMAGE_RANK, sizeof *dims);

    state->value_capacity = graph->value_count + MAX_VALUES;
    state->values = prt_region_allocate(state->region, state->value_capacity, sizeof *state->values);
    state->nodes = prt_region_allocate(state->region, graph->node_count + MAX_NODES, sizeof *state->nodes);
    if (!inputs || !ports || !dims || !state->values || !state->nodes)
        return prt_out_of_memory(state->error);
    for (; state->value_count < graph->value_count; state->value_count++)
        state->values[state->value_count] = graph->values[state->value_count];
    PRT_TRY(add_value(state, "pixels", NULL, &state->latest));
    inputs[index] = state->latest;
    ports[index].type = PRT_UINT8;
    ports[index].dims = dims;
    PRT_TRY(add_nodes(state, image, port, channels, is_channels_last));

    /* The last node makes the value that was the input, in place of its own, which is the last value. */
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

    conversion state = {.region = region, .error = error, .prefix = graph->input_ports[index].name};
    const prt_status status = PRT_BUILDS_FRAMES ? convert_input(graph, index, image, &state) : lacks("Slice", error);
    if (status != PRT_OK)
        prt_error_prefix(error, "input \"%.200s\"", state.prefix);
    return status;
}
