/* Finds what each input's consumers accept, and draws values within that. */
#include "bench/inputs/random_inputs.h"

#include "bench/common/graphs.h"
#include "bench/common/random.h"
#include "kernels/ops/quantized/quantize.h"
#include "runtime/graph/model.h"

#include <math.h>
#include <string.h>

enum { MAX_SEARCH_DEPTH = 6, USUAL_INTEGER_LIMIT = 8 };

/* What an input's consumers demand of it. */
typedef struct constraints {
    int64_t limit; /* it indexes an axis this long; 0 if it is not known to */
    bool is_index, is_positive, is_fixed, is_quantized;
    double fixed;
} constraints;

static const prt_tensor *tensor_before_running(const input_set *inputs, prt_value_id value)
{
    const prt_graph *graph = &inputs->model->graph;

    for (size_t i = 0; i < graph->input_count; i++)
        if (graph->inputs[i] == value)
            return &inputs->values[i];
    return constant_of(graph, value);
}

/* The length of the axis that a gather or scatter indexes, or else of its shortest; 0 if that is not known. */
static int64_t indexed_length(const input_set *inputs, const prt_node *node)
{
    const prt_tensor *table = tensor_before_running(inputs, node->inputs[0]);
    if (!table || table->shape.rank == 0)
        return 0;

    const int64_t rank = (int64_t)table->shape.rank;
    const prt_family family = node->op->family;
    if (node->op->domain == PRT_DOMAIN_onnx && family != PRT_FAMILY_GATHER_ND && family != PRT_FAMILY_SCATTER_ND) {
        const prt_attribute *given = attribute_named(node, "axis");
        const int64_t axis = given && given->type == PRT_ATTRIBUTE_INT ? given->ints[0] : 0;
        return axis >= -rank && axis < rank ? table->shape.dims[(axis + rank) % rank] : 0;
    }
    int64_t shortest = INT64_MAX;
    for (int64_t axis = 0; axis < rank; axis++)
        shortest = PRT_MIN(shortest, table->shape.dims[axis]);
    return shortest;
}

static void constrain_by_use(const input_set *inputs, const prt_node *node, size_t position, constraints *found)
{
    const prt_operator *op = node->op;

    if (position == 1 && op->family >= PRT_FAMILY_GATHER && op->family <= PRT_FAMILY_SCATTER_ELEMENTS) {
        const int64_t length = indexed_length(inputs, node);
        found->is_index = true;
        if (length > 0 && (found->limit == 0 || length < found->limit))
            found->limit = length;
    } else if (position < 32 && (op->shape_inputs & PRT_INPUT(position))) {
        found->is_fixed = true;
        found->fixed = 1;
    } else if (strcmp(op->name, "Equal") == 0 && position < 2) {
        /* A setting such as a sample rate, which the model compares with the values that it supports. */
        const prt_tensor *own = tensor_before_running(inputs, node->inputs[position]);
        const prt_tensor *other = constant_of(&inputs->model->graph, node->inputs[1 - position]);
        if (own && other && prt_tensor_count(own) == 1 && prt_tensor_count(other) == 1 &&
            prt_type_in(other->type, PRT_INTEGER_TYPES)) {
            found->is_fixed = true;
            found->fixed = prt_get_double(other, 0);
        }
    } else if (strcmp(op->name, "Log") == 0 || strcmp(op->name, "Sqrt") == 0) {
        found->is_positive = true;
    } else if (position == 0 && strcmp(op->name, "DequantizeLinear") == 0) {
        found->is_quantized = true;
    }
}

static void find_constraints(const input_set *inputs, prt_value_id value, int depth, constraints *found)
{
    const prt_graph *graph = &inputs->model->graph;

    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        const bool passes_on = node->op->view || node->op->describe_copy || node->op->family == PRT_FAMILY_CAST;
        for (size_t position = 0; position < node->input_count; position++) {
            if (node->inputs[position] != value)
                continue;
            if (position > 0 || !passes_on)
                constrain_by_use(inputs, node, position, found);
            else if (depth < MAX_SEARCH_DEPTH && node->outputs[0] != PRT_NO_VALUE)
                find_constraints(inputs, node->outputs[0], depth + 1, found);
        }
    }
}

static double draw_integer(prt_type type, const constraints *found, value_range range, uint64_t *state)
{
    int64_t limit = found->limit > 0 ? found->limit : USUAL_INTEGER_LIMIT;

    if (range == RANGE_ZEROS)
        return 0;
    if (found->is_fixed)
        return found->fixed;
    if (range == RANGE_ONES)
        return 1;
    if (type == PRT_BOOL || (range == RANGE_SMALL && found->limit == 0))
        limit = 2;
    else if (prt_type_size(type) == 1 && !found->is_index)
        return (double)(draw_bits(state) % 256) - (type == PRT_INT8 ? 128 : 0);
    else if (prt_type_size(type) == 2 && found->is_quantized)
        return (double)(draw_bits(state) % 65536) - (type == PRT_INT16 ? 32768 : 0);
    return (double)(draw_bits(state) % (uint64_t)limit);
}

/* Usually close to a standard normal number, as in a standardised image. */
static double draw_float(const constraints *found, value_range range, uint64_t *state)
{
    if (found->is_fixed)
        return found->fixed;
    if (found->is_positive || range > RANGE_USUAL)
        return 0.1 + 0.9 * draw_uniform(state);
    return draw_normal(state);
}

/* What draw_integer gives for a whole byte's range, at the speed that a large image needs. */
static void fill_bytes(prt_tensor *tensor, uint64_t *state)
{
    const uint8_t flip = tensor->type == PRT_INT8 ? 0x80 : 0;
    uint8_t *bytes = tensor->data;
    uint64_t own = *state; /* bytes may alias the caller's */

    for (size_t i = 0, count = prt_tensor_count(tensor); i < count; i++)
        bytes[i] = (uint8_t)draw_bits(&own) ^ flip;
    *state = own;
}

static void fill_tensor(prt_tensor *tensor, const constraints *found, value_range range, uint64_t *state)
{
    static const prt_string words[] = {{"alpha", 5}, {"beta", 4}, {"gamma", 5}, {"", 0}};
    const size_t count = prt_tensor_count(tensor);

    if (tensor->type == PRT_COMPLEX64 || tensor->type == PRT_COMPLEX128) {
        for (size_t i = 0; i < 2 * count; i++)
            prt_store_double(tensor->data, tensor->type == PRT_COMPLEX64 ? PRT_FLOAT32 : PRT_FLOAT64, i,
                             draw_float(found, range, state));
        return;
    }
    if (prt_type_in(tensor->type, PRT_BYTE_TYPES) && range == RANGE_USUAL && !found->is_fixed && !found->is_index) {
        fill_bytes(tensor, state);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (tensor->type == PRT_FLOAT32 && !found->is_index)
            ((float *)tensor->data)[i] = (float)draw_float(found, range, state);
        else if (tensor->type == PRT_STRING)
            ((prt_string *)tensor->data)[i] = words[draw_bits(state) % PRT_COUNT(words)];
        else if (prt_type_is_float(tensor->type) && !found->is_index)
            prt_set_double(tensor, i, draw_float(found, range, state));
        else
            prt_set_double(tensor, i, draw_integer(tensor->type, found, range, state));
    }
}

/* Whether the input may hold any numbers, as an image or a signal may. */
static bool is_signal(const prt_tensor *tensor, const constraints *found)
{
    if (tensor->kind != PRT_TENSOR || found->is_fixed || found->is_index || found->is_positive)
        return false;
    if (prt_type_in(tensor->type, PRT_INTEGER_TYPES))
        return prt_type_size(tensor->type) <= (found->is_quantized ? 2 : 1);
    return prt_type_is_float(tensor->type);
}

/* Returns false, and draws nothing, if neither the set has a texture nor the input a calibrated range. */
static bool fill_signal(input_set *inputs, size_t index, uint64_t *state)
{
    static const texture whole_range = {.contrast = 1, .level = 0.5};
    const prt_graph *graph = &inputs->model->graph;
    const bool has_texture = inputs->texture.contrast > 0;
    prt_tensor *tensor = &inputs->values[index];
    interval range = {-3, 3}; /* that of draw_normal */
    bool is_calibrated = false;

    if (prt_type_is_float(tensor->type)) {
        is_calibrated = find_calibrated_range(graph, graph->inputs[index], &range);
    } else {
        int64_t low = 0, high = 0;
        prt_integer_range(tensor->type, &low, &high);
        range = (interval){(double)low, (double)high};
    }
    if (!has_texture && !is_calibrated)
        return false;
    fill_with_texture(tensor, has_texture ? inputs->texture : whole_range, range, state);
    return true;
}

bool has_random_inputs(const input_set *inputs)
{
    for (size_t i = 0; i < inputs->model->graph.input_count; i++)
        if (inputs->is_random[i])
            return true;
    return false;
}

void draw_inputs(input_set *inputs)
{
    const prt_graph *graph = &inputs->model->graph;

    for (size_t i = 0; i < graph->input_count; i++) {
        if (!inputs->is_random[i])
            continue;
        prt_tensor *value = &inputs->values[i];
        const char *name = graph->input_ports[i].name;
        uint64_t state = state_for_name(inputs->seed, name);
        constraints found = {.is_fixed = strcasestr(name, "mask") && !prt_type_is_float(value->type),
                             .fixed = 1,
                             .is_quantized = graph->input_ports[i].scale != 0};

        find_constraints(inputs, graph->inputs[i], 0, &found);
        if (inputs->range == RANGE_USUAL && is_signal(value, &found) && fill_signal(inputs, i, &state))
            continue;
        if (value->kind == PRT_TENSOR)
            fill_tensor(value, &found, inputs->range, &state);
        for (size_t item = 0; item < value->item_count; item++)
            fill_tensor(&value->items[item], &found, inputs->range, &state);
    }
}

bool draw_safer_inputs(input_set *inputs)
{
    value_range safest = RANGE_USUAL;

    for (size_t i = 0; i < inputs->model->graph.input_count; i++)
        if (inputs->is_random[i])
            safest = PRT_MAX(safest, prt_type_is_float(inputs->values[i].type) ? RANGE_SMALL : RANGE_ZEROS);
    if (inputs->range >= safest)
        return false;
    inputs->range++;
    draw_inputs(inputs);
    return true;
}
