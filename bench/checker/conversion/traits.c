/* Follows scales and zero points through a graph, and estimates the noise of narrow weights. */
#include "bench/checker/conversion/traits.h"

#include "kernels/ops/blocks/matmul_nbits.h"
#include "kernels/ops/quantized/quantize.h"
#include "runtime/interface/environment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A result's relative error may be this many times that of an operand. A layer's may be more, since its sums cancel. */
#define MARGIN 3.0
#define LAYER_MARGIN 8.0

/* Typical relative errors of one rounded number. */
#define HALF_ERROR 5e-4
#define BFLOAT16_ERROR 4e-3
#define EIGHT_BIT_ERROR 0.012
#define FOUR_BIT_ERROR 0.1

enum { SAMPLED_WEIGHTS = 1024, MIN_WEIGHTS = 16 };

bool is_operator(const prt_node *node, const char *name)
{
    return strcmp(node->op->name, name) == 0;
}

bool has_text_value(const prt_attribute *attribute, const char *text)
{
    return attribute->strings[0].length == strlen(text) && memcmp(attribute->strings[0].text, text, strlen(text)) == 0;
}

bool is_same_operator(const prt_node *a, const prt_node *b)
{
    return a == b || (a && b && a->lowered_from && a->lowered_from == b->lowered_from);
}

bool only_rearranges(const prt_node *node)
{
    return (node->op->flags & PRT_KEEPS_ORDER) || is_operator(node, "Transpose") ||
           node->op->family == PRT_FAMILY_DEQUANTIZE;
}

bool only_recodes(const prt_node *node)
{
    return only_rearranges(node) || node->op->family == PRT_FAMILY_QUANTIZE;
}

const prt_node *computing_node(const graph_map *map, prt_value_id value)
{
    const prt_node *node = value == PRT_NO_VALUE ? NULL : map->producers[value];

    while (node && only_recodes(node) && map->producers[node->inputs[0]])
        node = map->producers[node->inputs[0]];
    return node;
}

bool is_layer(const prt_node *node)
{
    const prt_family family = node->op->family;
    return prt_sums_products(family) || family == PRT_FAMILY_INTEGER_CONV || family == PRT_FAMILY_INTEGER_MATMUL;
}

bool reads_data(const graph_map *map, const prt_node *node, size_t position)
{
    const prt_value_id value = node->inputs[position];
    return value != PRT_NO_VALUE && !map->is_known[value] && prt_node_reads_elements(node, position);
}

/* ---- Grids ---- */

static const prt_tensor *constant_input(const graph_map *map, const prt_node *node, size_t position)
{
    const prt_value_id value = position < node->input_count ? node->inputs[position] : PRT_NO_VALUE;

    if (value == PRT_NO_VALUE)
        return NULL;
    const prt_node *producer = map->producers[value];
    const prt_attribute *held =
        producer && is_operator(producer, "Constant") ? attribute_named(producer, "value") : NULL;
    return held && held->type == PRT_ATTRIBUTE_TENSOR ? held->tensor : map->graph->values[value].constant;
}

static grid grid_between(double step, double zero_point, int64_t low, int64_t high)
{
    return (grid){step, zero_point, ((double)low - zero_point) * step, ((double)high - zero_point) * step};
}

/* Of a constant scale at `position` with its zero point after it. `type` holds if there is no zero point. */
static grid read_grid(const graph_map *map, const prt_node *node, size_t position, prt_type type)
{
    const prt_tensor *scale = constant_input(map, node, position), *zero = constant_input(map, node, position + 1);
    int64_t low = 0, high = 0;

    type = zero ? zero->type : type;
    if (!scale || !scale->data || prt_tensor_count(scale) != 1 || !holds_numbers(scale) ||
        (zero && prt_tensor_count(zero) != 1) || prt_get_double(scale, 0) <= 0 ||
        !prt_type_in(type, PRT_INTEGER_TYPES | PRT_SMALL_INTEGER_TYPES) || prt_type_size(type) > 2)
        return (grid){0};
    prt_integer_range(type, &low, &high);
    return grid_between(prt_get_double(scale, 0), zero ? prt_get_double(zero, 0) : 0, low, high);
}

/* Whether the node's results are some of its inputs' elements, or are interpolated between them. */
static bool keeps_grid(const prt_node *node)
{
    const prt_family family = node->op->family;

    return only_rearranges(node) || node->op->view || node->op->describe_copy || is_operator(node, "MaxPool") ||
           family == PRT_FAMILY_RESIZE || family == PRT_FAMILY_PAD ||
           (family >= PRT_FAMILY_GATHER && family <= PRT_FAMILY_GATHER_ELEMENTS);
}

static grid grid_of_output(const graph_map *map, const value_traits *traits, const prt_node *node, size_t output)
{
    const size_t position = output_scale_position(node);

    if (position != SIZE_MAX) {
        const prt_type declared = node->op->family == PRT_FAMILY_QUANTIZE
                                      ? ((const prt_quantize_params *)node->params)->output_type
                                      : PRT_UNDEFINED;
        return read_grid(map, node, position, declared == PRT_UNDEFINED ? PRT_UINT8 : declared);
    }
    if (!keeps_grid(node) || (output > 0 && !node->op->view) || node->input_count == 0 ||
        node->inputs[0] == PRT_NO_VALUE)
        return (grid){0};

    const grid first = traits[node->inputs[0]].grid;
    for (size_t i = 1; i < node->input_count && (node->op->flags & PRT_CONCATENATES); i++)
        if (reads_data(map, node, i) && (traits[node->inputs[i]].grid.step != first.step ||
                                         traits[node->inputs[i]].grid.zero_point != first.zero_point))
            return (grid){0};
    return first;
}

/* A .tflite file declares the scale of a port. */
static grid grid_of_declared(const prt_port *port)
{
    int64_t low = 0, high = 0;

    if (port->scale <= 0 || !prt_type_in(port->type, PRT_INTEGER_TYPES) || prt_type_size(port->type) > 2)
        return (grid){0};
    prt_integer_range(port->type, &low, &high);
    return grid_between(port->scale, (double)port->zero_point, low, high);
}

/* An input of the model has no quantizer, so its grid is the one that its readers dequantize it with. */
static grid grid_of_input(const graph_map *map, size_t index, prt_region *region)
{
    const prt_graph *graph = map->graph;
    bool *holds_it = ALLOCATE(region, graph->value_count, bool);

    holds_it[graph->inputs[index]] = true;
    for (size_t i = 0; i < graph->node_count && !prt_type_is_float(graph->input_ports[index].type); i++) {
        const prt_node *node = graph->nodes[i];
        if (node->input_count == 0 || node->inputs[0] == PRT_NO_VALUE || !holds_it[node->inputs[0]])
            continue;
        if (node->op->family == PRT_FAMILY_DEQUANTIZE || (quantizes(node) && output_scale_position(node) != SIZE_MAX))
            return read_grid(map, node, 1, graph->input_ports[index].type);
        if (keeps_grid(node) && node->outputs[0] != PRT_NO_VALUE)
            holds_it[node->outputs[0]] = true;
    }
    return (grid){0};
}

/* ---- Noise ---- */

static int order_numbers(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Rounding moves an integer by 0.29 on average. The quartiles tell how large the integers are, without the few outliers
 * that set the scale. Without a zero point, the median is taken for it. */
static double error_of_integers(const prt_tensor *weights, const prt_tensor *zero_point)
{
    const size_t total = prt_tensor_count(weights), count = PRT_MIN(total, (size_t)SAMPLED_WEIGHTS);
    double sampled[SAMPLED_WEIGHTS];

    if (!weights->data || count == 0 || (!zero_point && count < MIN_WEIGHTS))
        return prt_type_size(weights->type) == 1 ? EIGHT_BIT_ERROR : HALF_ERROR;
    for (size_t i = 0; i < count; i++)
        sampled[i] = prt_get_double(weights, i * total / count + i % (total / count));
    qsort(sampled, count, sizeof *sampled, order_numbers);

    const bool has_one_zero = zero_point && zero_point->data && prt_tensor_count(zero_point) == 1;
    const double offset = has_one_zero ? fabs(sampled[count / 2] - prt_get_double(zero_point, 0)) : 0;
    return fmin(0.4 / fmax(sampled[3 * count / 4] - sampled[count / 4], offset), FOUR_BIT_ERROR);
}

static double error_of_type(prt_type type)
{
    if (type == PRT_FLOAT16)
        return HALF_ERROR;
    if (type == PRT_BFLOAT16)
        return BFLOAT16_ERROR;
    return prt_type_in(type, PRT_SMALL_FLOAT_TYPES | PRT_SMALL_INTEGER_TYPES) ? FOUR_BIT_ERROR : 0;
}

/* Loading may put weights into another order of axes. `producers` is by value, and may be NULL. */
static const prt_value *stored_operand(const prt_graph *graph, const prt_node *const *producers, prt_value_id id)
{
    if (id == PRT_NO_VALUE)
        return NULL;
    while (producers && producers[id] && only_rearranges(producers[id]) &&
           producers[id]->op->family != PRT_FAMILY_DEQUANTIZE)
        id = producers[id]->inputs[0];
    return &graph->values[id];
}

/* The relative error of the node's narrow weights, or of those in its bodies. */
static double error_of_weights(const prt_graph *graph, const prt_node *const *producers, const prt_node *node)
{
    const prt_type_set narrow = PRT_BYTE_TYPES | PRT_TYPE(PRT_INT16) | PRT_TYPE(PRT_UINT16);
    const prt_family family = node->op->family;
    const bool may_read_integers = family == PRT_FAMILY_DEQUANTIZE || family == PRT_FAMILY_GATHER || is_layer(node) ||
                                   family == PRT_FAMILY_INTEGER_BINARY;
    const prt_tensor *largest = NULL;
    double error = 0;

    if (is_operator(node, "DequantizeNBits"))
        return ((const prt_nbits_params *)node->params)->bits < 8 ? FOUR_BIT_ERROR : EIGHT_BIT_ERROR;
    if (family == PRT_FAMILY_GATHER_BLOCKS || is_operator(node, "DequantizeBnb4"))
        return FOUR_BIT_ERROR;
    for (size_t i = 0; i < (family == PRT_FAMILY_DEQUANTIZE ? 1 : node->input_count); i++) {
        const prt_value *value = stored_operand(graph, producers, node->inputs[i]);
        if (!value || !value->constant)
            continue;
        error = fmax(error, fmax(error_of_type(value->constant->type), error_of_type(value->type_in_file)));
        if (may_read_integers && prt_type_in(value->constant->type, narrow) &&
            (!largest || prt_tensor_count(value->constant) > prt_tensor_count(largest)))
            largest = value->constant;
    }
    for (size_t i = 0; i < node->body_count; i++)
        for (size_t j = 0; j < node->bodies[i].node_count; j++)
            error = fmax(error, error_of_weights(&node->bodies[i], NULL, node->bodies[i].nodes[j]));
    if (int8_block_of(node) > 0)
        error = fmax(error, EIGHT_BIT_ERROR);

    const bool has_zero_point =
        family == PRT_FAMILY_DEQUANTIZE && node->input_count > 2 && node->inputs[2] != PRT_NO_VALUE;
    const prt_tensor *zero_point = has_zero_point ? graph->values[node->inputs[2]].constant : NULL;
    return largest ? fmax(error, error_of_integers(largest, zero_point)) : error;
}

static void derive_outputs(const graph_map *map, value_traits *traits, const prt_node *node)
{
    double weight_noise = error_of_weights(map->graph, map->producers, node);
    bool is_lossy = quantizes(node);

    for (size_t i = 0; i < operand_count(node); i++) {
        const prt_value_id input = node->inputs[i];
        if (input == PRT_NO_VALUE || !prt_node_reads_elements(node, i))
            continue;
        is_lossy |= traits[input].is_lossy;
        if (map->is_known[input])
            weight_noise = fmax(weight_noise, fmax(traits[input].weight_noise, traits[input].rounding_noise));
    }
    if (!is_marked(node, map->is_known))
        weight_noise *= is_layer(node) || node->body_count > 0 ? LAYER_MARGIN : MARGIN;
    for (size_t i = 0; i < node->output_count; i++) {
        const prt_value_id output = node->outputs[i];
        if (output == PRT_NO_VALUE)
            continue;
        value_traits *made = &traits[output];
        made->grid = grid_of_output(map, traits, node, i);
        made->weight_noise = weight_noise;
        made->rounding_noise = MARGIN * error_of_type(map->graph->values[output].type_in_file);
        if ((node->op->family == PRT_FAMILY_QUANTIZE && (made->grid.step == 0 || map->is_known[output])) ||
            node->op->family == PRT_FAMILY_DYNAMIC_QUANTIZE)
            made->rounding_noise = (map->is_known[output] ? 1 : 2 * LAYER_MARGIN) * EIGHT_BIT_ERROR;
        made->is_lossy = is_lossy || made->weight_noise > 0 || made->rounding_noise > 0;
    }
}

/* ---- Readers ---- */

static bool scales_by_constants(const graph_map *map, const prt_node *node)
{
    size_t data = 0;

    for (size_t i = 0; i < node->input_count; i++)
        data += reads_data(map, node, i);
    return data == 1 && (node->op->family == PRT_FAMILY_BATCH_NORMALIZATION || is_operator(node, "Add") ||
                         is_operator(node, "Sub") || is_operator(node, "Mul") || is_operator(node, "Div"));
}

static void derive_from_readers(const graph_map *map, value_traits *traits, prt_region *region)
{
    const prt_graph *graph = map->graph;
    size_t *readers = ALLOCATE(region, graph->value_count, size_t);

    for (size_t i = 0; i < graph->output_count; i++)
        readers[graph->outputs[i]]++;
    for (size_t i = graph->node_count; i-- > 0;) {
        const prt_node *node = graph->nodes[i];
        const value_traits result = node->outputs[0] == PRT_NO_VALUE ? (value_traits){0} : traits[node->outputs[0]];
        const bool passes_on = only_rearranges(node) && node->op->family != PRT_FAMILY_DEQUANTIZE;
        const bool quantizes_it = node->op->family == PRT_FAMILY_QUANTIZE && result.grid.step > 0;

        for (size_t j = 0; j < operand_count(node); j++) {
            if (!reads_data(map, node, j))
                continue;
            value_traits *input = &traits[node->inputs[j]];
            const bool is_first_reader = readers[node->inputs[j]]++ == 0;
            input->is_transient = (is_first_reader || input->is_transient) && j == 0 &&
                                  (quantizes_it || (passes_on && result.is_transient));
            input->is_read_by_fold =
                is_first_reader && (scales_by_constants(map, node) || (passes_on && result.is_read_by_fold));
        }
    }
}

const value_traits *find_traits(const graph_map *map, prt_region *region)
{
    const prt_graph *graph = map->graph;
    value_traits *traits = ALLOCATE(region, graph->value_count, value_traits);

    for (size_t i = 0; i < graph->input_count; i++) {
        value_traits *input = &traits[graph->inputs[i]];
        input->grid = grid_of_declared(&graph->input_ports[i]);
        if (input->grid.step == 0)
            input->grid = grid_of_input(map, i, region);
        input->is_lossy = input->grid.step > 0 || error_of_type(graph->input_ports[i].type) > 0;
    }
    for (size_t i = 0; i < graph->node_count; i++)
        derive_outputs(map, traits, graph->nodes[i]);
    for (size_t i = 0; i < graph->output_count; i++) {
        value_traits *output = &traits[graph->outputs[i]];
        if (output->grid.step == 0)
            output->grid = grid_of_declared(&graph->output_ports[i]);
        output->is_lossy |= output->grid.step > 0;
    }
    derive_from_readers(map, traits, region);
    return traits;
}

bool is_quantized_activation(const graph_map *map, const value_traits *traits, prt_value_id value)
{
    const prt_node *node = map->producers[value];

    return node && !map->is_known[value] && traits[value].grid.step > 0 && quantizes(node);
}

bool is_calibrated(const graph_map *map, const value_traits *traits)
{
    for (prt_value_id id = 0; id < map->graph->value_count; id++)
        if (is_quantized_activation(map, traits, id))
            return true;
    return false;
}

bool hides_scales(const graph_map *map, const value_traits *traits)
{
    for (size_t i = 0; i < map->graph->value_count; i++) {
        const grid *numbers = &traits[i].grid;
        const prt_node *node = map->producers[i];
        if (node && prt_operator_in_file(node)->domain == PRT_DOMAIN_tflite && numbers->step > 0 &&
            numbers->high - numbers->low > 2 * UINT8_MAX * numbers->step)
            return true;
    }
    return false;
}
