/* Collects the nodes that compute a value, and replays them on the reference kernels. */
#include "bench/checker/subgraph.h"

#include "runtime/base/assertion.h"

const prt_tensor *find_tensor(value_list values, prt_value_id id)
{
    for (size_t i = values.count; i-- > 0;)
        if (values.items[i].id == id)
            return values.items[i].tensor;
    return NULL;
}

bool extend_subgraph(subgraph *part, prt_value_id value, value_source *source, void *data, prt_region *region)
{
    if (value == PRT_NO_VALUE || find_tensor(part->inputs, value))
        return true;
    PRT_ASSERT(value < part->graph->graph->value_count);
    const prt_node *producer = part->graph->producers[value];
    if (has_node(part->nodes, producer))
        return true;

    const prt_tensor *constant = part->graph->graph->values[value].constant;
    const prt_tensor *tensor = constant ? constant : source(data, value);
    if (tensor && tensor->lazy)
        tensor = clone_tensor(region, tensor);
    if (tensor) {
        *APPEND(region, part->inputs.items, part->inputs.count) = (graph_value){value, tensor};
        return true;
    }
    if (!producer || producer->body_count > 0)
        return false;
    for (size_t i = 0; i < producer->input_count; i++)
        if (!extend_subgraph(part, producer->inputs[i], source, data, region))
            return false;
    *APPEND(region, part->nodes.items, part->nodes.count) = producer;
    return true;
}

prt_status replay(const subgraph *part, output_editor *edit, void *data, prt_region *region, value_list *values,
                  prt_error *error)
{
    *values = (value_list){0};
    for (size_t i = 0; i < part->inputs.count; i++)
        *APPEND(region, values->items, values->count) = part->inputs.items[i];
    for (size_t position = 0; position < part->nodes.count; position++) {
        const prt_node *node = part->nodes.items[position];
        const prt_tensor **inputs = ALLOCATE(region, node->input_count, const prt_tensor *);
        prt_tensor *outputs = ALLOCATE(region, node->output_count, prt_tensor);

        for (size_t i = 0; i < node->input_count; i++)
            inputs[i] = find_tensor(*values, node->inputs[i]);
        PRT_TRY(prt_evaluate(node, inputs, region, outputs, error));
        for (size_t i = 0; i < node->output_count; i++) {
            if (node->outputs[i] == PRT_NO_VALUE)
                continue;
            if (edit)
                edit(data, position, inputs, &outputs[i]);
            *APPEND(region, values->items, values->count) = (graph_value){node->outputs[i], &outputs[i]};
        }
    }
    return PRT_OK;
}

value_list clone_values(const graph_map *graph, value_list values, prt_region *region)
{
    value_list kept = {0};

    for (size_t i = 0; i < values.count; i++) {
        graph_value value = values.items[i];
        if (value.tensor != graph->graph->values[value.id].constant)
            value.tensor = clone_tensor(region, value.tensor);
        *APPEND(region, kept.items, kept.count) = value;
    }
    return kept;
}

subgraph clone_subgraph(const subgraph *part, prt_region *region)
{
    return (subgraph){.graph = part->graph,
                      .nodes = copy_nodes(part->nodes, region),
                      .inputs = clone_values(part->graph, part->inputs, region)};
}
