/* Pairs a quantized model's values with the float model's, and measures the noise that each layer adds. */
#include "bench/checker/quantization_noise.h"

#include "bench/common/console.h"
#include "bench/tensors/compare.h"
#include "kernels/ops/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A value of the quantized model that stands for one of the float model's. */
typedef struct counterpart {
    prt_value_id value, scale, zero_point; /* the last two are PRT_NO_VALUE for a float */
    const prt_node *quantizer;
    const prt_tensor *dequantized;
    double cumulative;
} counterpart;

typedef struct model_pair {
    const graph_map *quantized, *original;
    counterpart *by_original; /* `value` is PRT_NO_VALUE where there is none */
    prt_value_id replayed;
    prt_region *region;
} model_pair;

/* Quantizers keep a value's name, or add one of these to it. */
static prt_value_id original_named(const model_pair *state, const char *name)
{
    static const char *const endings[] = {"", "_quantized", "_QuantizeLinear_Input", "_QuantizeLinear_Output"};

    for (size_t i = 0; i < PRT_COUNT(endings); i++) {
        const size_t length = strlen(name), ending = strlen(endings[i]);
        if (length < ending || strcmp(name + length - ending, endings[i]) != 0)
            continue;
        const prt_value_id found =
            value_named(state->original->graph, format_text(state->region, "%.*s", (int)(length - ending), name));
        if (found != PRT_NO_VALUE)
            return state->original->is_known[found] ? PRT_NO_VALUE : found;
    }
    return PRT_NO_VALUE;
}

/* A quantized form wins over the float before it, since that is what the next layer reads. */
static void pair_value(model_pair *state, const prt_node *node, prt_value_id value)
{
    const prt_value *values = state->quantized->graph->values;
    const size_t position = node ? output_scale_position(node) : SIZE_MAX;
    const bool is_quantize_linear = node && node->op->family == PRT_FAMILY_QUANTIZE;
    prt_value_id original = original_named(state, values[is_quantize_linear ? node->inputs[0] : value].name);

    if (original == PRT_NO_VALUE && is_quantize_linear)
        original = original_named(state, values[value].name);
    if (original == PRT_NO_VALUE || state->quantized->is_known[value])
        return;
    counterpart *pair = &state->by_original[original];
    if (position != SIZE_MAX && pair->scale == PRT_NO_VALUE)
        *pair =
            (counterpart){.value = value,
                          .scale = node->inputs[position],
                          .zero_point = position + 1 < node->input_count ? node->inputs[position + 1] : PRT_NO_VALUE,
                          .quantizer = node};
    else if (pair->value == PRT_NO_VALUE)
        pair->value = value;
}

/* A quantizer drops a Relu or a Clip that the quantized range does the work of. The value before it may keep its name,
 * but it then stands for the activation's output. */
static void skip_dropped_activations(model_pair *state)
{
    const prt_graph *graph = state->original->graph;

    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];
        if (strcmp(node->op->name, "Relu") != 0 && strcmp(node->op->name, "Clip") != 0)
            continue;
        counterpart *before = &state->by_original[node->inputs[0]], *after = &state->by_original[node->outputs[0]];
        const counterpart absent = *after;
        if (before->quantizer && after->value == PRT_NO_VALUE) {
            *after = *before;
            *before = absent;
        }
    }
}

static void pair_values(model_pair *state)
{
    const prt_graph *graph = state->quantized->graph;

    for (size_t i = 0; i < state->original->graph->value_count; i++)
        state->by_original[i] = (counterpart){
            .value = PRT_NO_VALUE, .scale = PRT_NO_VALUE, .zero_point = PRT_NO_VALUE, .cumulative = MAX_DECIBELS};
    for (size_t i = 0; i < graph->input_count; i++)
        pair_value(state, NULL, graph->inputs[i]);
    for (size_t i = 0; i < graph->node_count; i++)
        for (size_t j = 0; j < graph->nodes[i]->output_count; j++)
            if (graph->nodes[i]->outputs[j] != PRT_NO_VALUE)
                pair_value(state, graph->nodes[i], graph->nodes[i]->outputs[j]);
}

static void add_wanted(value_list *values, prt_value_id id, prt_region *region)
{
    if (id != PRT_NO_VALUE)
        *APPEND(region, values->items, values->count) = (graph_value){id, NULL};
}

static const prt_tensor *dequantize(const counterpart *pair, value_list values, prt_region *region)
{
    static const prt_value_id ids[3] = {0, 1, 2};
    const prt_tensor *inputs[] = {find_tensor(values, pair->value), find_tensor(values, pair->scale),
                                  find_tensor(values, pair->zero_point)};
    const prt_attribute *axis =
        pair->quantizer->op->family == PRT_FAMILY_QUANTIZE ? attribute_named(pair->quantizer, "axis") : NULL;
    prt_node node = {.name = "",
                     .op = prt_find_operator(PRT_DOMAIN_onnx, "DequantizeLinear"),
                     .opset = 21,
                     .inputs = ids,
                     .input_count = inputs[2] ? 3 : 2,
                     .outputs = ids,
                     .output_count = 1,
                     .attributes = axis,
                     .attribute_count = axis != NULL};
    prt_tensor *dequantized = ALLOCATE(region, 1, prt_tensor);

    if (prt_parse_node(&node, region, NULL) != PRT_OK ||
        prt_evaluate(&node, inputs, region, dequantized, NULL) != PRT_OK)
        return NULL;
    return dequantized;
}

/* The signal-to-noise ratio. Negative infinity if the two cannot be compared. */
static double decibels(const prt_tensor *noisy, const prt_tensor *clean)
{
    if (!noisy || !clean || !holds_numbers(clean) || !compare_values(noisy, clean, (tolerance){0}).is_comparable)
        return -INFINITY;
    return fmax(-MAX_DECIBELS, fmin(-10 * log10(relative_noise(noisy, clean)), MAX_DECIBELS));
}

static prt_status run_both(model_pair *state, const input_set *inputs, const input_set *original_inputs,
                           const prt_options *like, prt_error *error)
{
    const prt_options options = default_options_for(like, PRT_BACKEND_CPU);
    value_list noisy = {0}, clean = {0};

    for (size_t i = 0; i < state->original->graph->value_count; i++) {
        const counterpart *pair = &state->by_original[i];
        add_wanted(&noisy, pair->value, state->region);
        add_wanted(&noisy, pair->scale, state->region);
        add_wanted(&noisy, pair->zero_point, state->region);
        add_wanted(&clean, pair->value == PRT_NO_VALUE ? PRT_NO_VALUE : (prt_value_id)i, state->region);
    }
    PRT_TRY(compute_values(state->quantized->graph, inputs, &options, noisy, state->region, error));
    PRT_TRY(compute_values(state->original->graph, original_inputs, &options, clean, state->region, error));
    for (size_t i = 0; i < clean.count; i++) {
        counterpart *pair = &state->by_original[clean.items[i].id];
        pair->dequantized = pair->quantizer ? dequantize(pair, noisy, state->region) : find_tensor(noisy, pair->value);
        pair->cumulative = decibels(pair->dequantized, clean.items[i].tensor);
        if (isinf(pair->cumulative))
            pair->dequantized = NULL;
    }
    return PRT_OK;
}

static const prt_tensor *quantized_counterpart(void *data, prt_value_id value)
{
    const model_pair *state = data;
    return value == state->replayed ? NULL : state->by_original[value].dequantized;
}

/* A layer is the float model's nodes between one paired value and the paired values before it. */
static void rank_layer(model_pair *state, prt_value_id value, ranking *result, prt_region *region)
{
    const counterpart *pair = &state->by_original[value];
    prt_region scratch = new_region();
    subgraph part = {.graph = state->original};
    value_list values;

    state->replayed = value;
    if (extend_subgraph(&part, value, quantized_counterpart, state, &scratch) &&
        replay(&part, NULL, NULL, &scratch, &values, NULL) == PRT_OK) {
        ranked_layer layer = {.own = decibels(pair->dequantized, find_tensor(values, value)),
                              .cumulative = pair->cumulative};
        node_list shown = {0};
        double before = MAX_DECIBELS;
        for (size_t i = 0; i < part.inputs.count; i++)
            before = fmin(before, state->by_original[part.inputs.items[i].id].cumulative);
        for (size_t i = 0; i < part.nodes.count; i++)
            if (!is_marked(part.nodes.items[i], state->original->is_known)) {
                *APPEND(&scratch, shown.items, shown.count) = part.nodes.items[i];
                *APPEND(region, layer.nodes.items, layer.nodes.count) =
                    format_text(region, "%s", part.nodes.items[i]->name);
            }
        layer.lost = before < NOISELESS_DECIBELS ? before - layer.cumulative : 0;
        layer.operators = operators_of(shown, region);
        layer.value = format_text(region, "%s", state->original->graph->values[value].name);
        if (layer.own < NOISELESS_DECIBELS && isfinite(layer.own))
            *APPEND(region, result->layers, result->count) = layer;
    }
    prt_region_release(&scratch);
}

static int order_noisiest_first(const void *a, const void *b)
{
    const double first = ((const ranked_layer *)a)->own, second = ((const ranked_layer *)b)->own;
    return (first > second) - (first < second);
}

void sort_layers(ranking *result)
{
    if (result->count > 0)
        qsort(result->layers, result->count, sizeof *result->layers, order_noisiest_first);
}

prt_status rank_layers(const graph_map *quantized, const input_set *inputs, const graph_map *original,
                       const input_set *original_inputs, const prt_options *like, ranking *result, prt_region *region,
                       prt_error *error)
{
    prt_region scratch = new_region();
    const prt_graph *graph = original->graph;
    model_pair state = {.quantized = quantized,
                        .original = original,
                        .by_original = ALLOCATE(&scratch, graph->value_count, counterpart),
                        .region = &scratch};

    pair_values(&state);
    skip_dropped_activations(&state);

    const prt_status status = run_both(&state, inputs, original_inputs, like, error);
    *result = (ranking){.output_ratios = ALLOCATE(region, graph->output_count, double)};
    for (size_t i = 0; i < graph->value_count; i++) {
        show_progress("ranking layers", i, graph->value_count);
        if (state.by_original[i].dequantized && prt_type_is_float(state.by_original[i].dequantized->type) &&
            original->producers[i])
            rank_layer(&state, (prt_value_id)i, result, region);
    }
    for (size_t i = 0; i < graph->output_count; i++)
        if (state.by_original[graph->outputs[i]].dequantized) {
            result->output_ratios[result->output_names.count] = state.by_original[graph->outputs[i]].cumulative;
            *APPEND(region, result->output_names.items, result->output_names.count) =
                format_text(region, "%s", graph->output_ports[i].name);
        }
    sort_layers(result);
    prt_region_release(&scratch);
    return status;
}
