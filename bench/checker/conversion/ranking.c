/* Ranks by names where the converter kept them, and otherwise by the distances of the values that match. */
#include "bench/checker/conversion/ranking.h"

#include <math.h>

static double decibels_of(double relative_error)
{
    return fmax(-MAX_DECIBELS, fmin(-20 * log10(relative_error), MAX_DECIBELS));
}

/* Adds the nodes from the last shared values to this one. Returns the largest of those values' own errors. */
static double collect_layer(const trace *source, prt_value_id value, const double *errors, node_list *nodes,
                            prt_region *region)
{
    const prt_node *node = source->map->producers[value];
    double before = 0;

    if (!node || has_node(*nodes, node))
        return 0;
    for (size_t i = 0; i < operand_count(node); i++) {
        if (!reads_data(source->map, node, i))
            continue;
        const prt_value_id input = node->inputs[i];
        const bool is_boundary = source->values[input].is_shared || !is_near_a_match(&source->values[input]);
        before = fmax(before, is_boundary ? errors[input] : collect_layer(source, input, errors, nodes, region));
    }
    *APPEND(region, nodes->items, nodes->count) = node;
    return before;
}

static void rank_matched_layers(const trace *source, const double *errors, ranking *ranks, prt_region *region)
{
    prt_region scratch = new_region();

    for (prt_value_id id = 0; id < source->map->graph->value_count; id++) {
        ranked_layer layer = {.own = decibels_of(source->values[id].error), .cumulative = decibels_of(errors[id])};
        node_list nodes = {0};
        if (!source->values[id].is_shared || layer.own >= NOISELESS_DECIBELS || !source->map->producers[id])
            continue;

        const double before = decibels_of(collect_layer(source, id, errors, &nodes, &scratch));
        const text_list names = names_of(nodes, &scratch);
        for (size_t i = 0; i < names.count; i++)
            *APPEND(region, layer.nodes.items, layer.nodes.count) = format_text(region, "%s", names.items[i]);
        layer.operators = operators_of(nodes, region);
        layer.value = format_text(region, "%s", source->map->graph->values[id].name);
        layer.lost = before < NOISELESS_DECIBELS ? before - layer.cumulative : 0;
        *APPEND(region, ranks->layers, ranks->count) = layer;
    }
    sort_layers(ranks);
    prt_region_release(&scratch);
}

/* Whether at least half of the values that match have their name in the converted model too. */
static bool keeps_names(const matching *values)
{
    const prt_graph *own = values->converted.map->graph, *source = values->source.map->graph;
    prt_region region = new_region();
    size_t matched = 0, named = 0;

    for (size_t i = 0; i < source->value_count; i++) {
        const char *name = source->values[i].name;
        if (!is_matched(&values->source.values[i]))
            continue;
        matched++;
        named += value_named(own, name) != PRT_NO_VALUE ||
                 value_named(own, format_text(&region, "%s_quantized", name)) != PRT_NO_VALUE;
    }
    prt_region_release(&region);
    return 2 * named >= matched;
}

static bool is_lossy(const trace *run)
{
    for (size_t i = 0; i < run->map->graph->output_count; i++)
        if (run->side->traits[run->map->graph->outputs[i]].is_lossy)
            return true;
    return false;
}

prt_status rank_noise(const matching *values, const double *errors, conversion *found, prt_region *region,
                      prt_error *error)
{
    ranking *ranks = &found->ranks;

    if ((is_lossy(&values->converted) || is_lossy(&values->source)) && keeps_names(values))
        PRT_TRY(rank_layers(values->converted.map, &values->converted.inputs, values->source.map,
                            &values->source.inputs, &values->options, ranks, region, error));
    if (ranks->count == 0)
        rank_matched_layers(&values->source, errors, ranks, region);
    if (ranks->output_names.count > 0)
        return PRT_OK;

    ranks->output_ratios = ALLOCATE(region, found->output_count, double);
    for (size_t i = 0; i < found->output_count; i++) {
        const comparison *compared = &found->outputs[i].verdict.result;
        if (!compared->is_comparable)
            continue;
        ranks->output_ratios[ranks->output_names.count] =
            decibels_of(compared->noise > 0 ? sqrt(compared->noise / compared->signal) : 0);
        *APPEND(region, ranks->output_names.items, ranks->output_names.count) = found->outputs[i].source_name;
    }
    return PRT_OK;
}
