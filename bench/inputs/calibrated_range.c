/* Follows a value to its quantizer, and maps that quantizer's bounds back through the nodes in between. */
#include "bench/inputs/calibrated_range.h"

#include "bench/tensors/compare.h"
#include "kernels/ops/quantized/quantize.h"

#include <math.h>
#include <string.h>

enum { MAX_SEARCH_DEPTH = 8 };

/* No data is this large. Such a bound comes from a fill or a mask that has gone into the scale. */
#define MAX_BOUND 1e9

/* NULL unless that input is a constant with some numbers. */
static const prt_tensor *constant_operand(const prt_graph *graph, const prt_node *node, size_t position)
{
    if (position >= node->input_count || node->inputs[position] == PRT_NO_VALUE)
        return NULL;
    const prt_tensor *tensor = constant_of(graph, node->inputs[position]);
    return tensor && tensor->data && holds_numbers(tensor) && prt_tensor_count(tensor) > 0 ? tensor : NULL;
}

static bool read_bounds(const prt_graph *graph, const prt_node *quantizer, interval *range)
{
    const prt_tensor *scale = constant_operand(graph, quantizer, 1), *zero = constant_operand(graph, quantizer, 2);
    const prt_type declared = ((const prt_quantize_params *)quantizer->params)->output_type;
    prt_type type = declared == PRT_UNDEFINED ? PRT_UINT8 : declared;
    int64_t low = 0, high = 0;

    if (zero)
        type = zero->type;
    if (!scale || prt_tensor_count(scale) != 1 || !prt_type_in(type, PRT_INTEGER_TYPES | PRT_SMALL_INTEGER_TYPES) ||
        prt_type_size(type) > 2)
        return false;
    prt_integer_range(type, &low, &high);

    const double step = prt_get_double(scale, 0), zero_point = zero ? prt_get_double(zero, 0) : 0;
    *range = (interval){((double)low - zero_point) * step, ((double)high - zero_point) * step};
    return true;
}

static double mean_of(const prt_tensor *tensor)
{
    const size_t count = prt_tensor_count(tensor);
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += prt_get_double(tensor, i);
    return sum / (double)count;
}

/* A node's result is `gain` times one of its inputs, plus `offset`. */
typedef struct affine_map {
    double gain, offset;
} affine_map;

/* The gain is 0 if the node is no such map of input `position`. A constant for each channel counts as its mean. */
static affine_map map_of_node(const prt_graph *graph, const prt_node *node, size_t position)
{
    const prt_operator *op = node->op;

    if (position == 0 && (op->view || op->describe_copy || op->family == PRT_FAMILY_CAST ||
                          op->family == PRT_FAMILY_PAD || op->family == PRT_FAMILY_RESIZE))
        return (affine_map){.gain = 1};

    const bool is_binary = op->family == PRT_FAMILY_ELEMENTWISE && node->input_count == 2;
    const prt_tensor *other = is_binary ? constant_operand(graph, node, 1 - position) : NULL;
    if (!other)
        return (affine_map){0};
    const double constant = mean_of(other);
    if (strcmp(op->name, "Add") == 0)
        return (affine_map){1, constant};
    if (strcmp(op->name, "Sub") == 0)
        return position == 0 ? (affine_map){1, -constant} : (affine_map){-1, constant};
    if (strcmp(op->name, "Mul") == 0)
        return (affine_map){.gain = constant};
    if (strcmp(op->name, "Div") == 0 && position == 0 && constant != 0)
        return (affine_map){.gain = 1 / constant};
    return (affine_map){0};
}

static bool search_readers(const prt_graph *graph, prt_value_id value, int depth, interval *range);

static bool search_through(const prt_graph *graph, const prt_node *node, size_t position, int depth, interval *range)
{
    if (position == 0 && strcmp(node->op->name, "QuantizeLinear") == 0)
        return read_bounds(graph, node, range);

    const affine_map map = map_of_node(graph, node, position);
    if (map.gain == 0 || depth == MAX_SEARCH_DEPTH || node->outputs[0] == PRT_NO_VALUE ||
        !search_readers(graph, node->outputs[0], depth + 1, range))
        return false;
    const double first = (range->low - map.offset) / map.gain, second = (range->high - map.offset) / map.gain;
    *range = (interval){fmin(first, second), fmax(first, second)};
    return true;
}

static bool search_readers(const prt_graph *graph, prt_value_id value, int depth, interval *range)
{
    for (size_t i = 0; i < graph->node_count; i++)
        for (size_t position = 0; position < graph->nodes[i]->input_count; position++)
            if (graph->nodes[i]->inputs[position] == value &&
                search_through(graph, graph->nodes[i], position, depth, range))
                return true;
    return false;
}

bool find_calibrated_range(const prt_graph *graph, prt_value_id value, interval *range)
{
    interval found;

    if (!search_readers(graph, value, 0, &found) ||
        !(-MAX_BOUND < found.low && found.low < found.high && found.high < MAX_BOUND))
        return false;
    *range = found;
    return true;
}
