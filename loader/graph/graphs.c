/* Opening and closing graphs in the builder, and their values, inputs and outputs. */
#include <string.h>

#include "loader/graph/draft.h"
#include "loader/graph/verify.h"

prt_status prt_builder_begin_graph(prt_builder *builder, prt_node *owner, size_t max_inputs, size_t max_outputs,
                                   prt_graph *graph)
{
    prt_draft *parent = builder->draft;
    const size_t depth = parent ? parent->depth + 1 : 0;

    PRT_ASSERT((owner != NULL) == (parent != NULL));
    PRT_ASSERT(owner || graph == &builder->model->graph);
    PRT_TRY(prt_check_limit(builder->options, PRT_LIMIT_GRAPH_DEPTH, "graphs nest to", depth, builder->error));

    /* Its memory is not used again during the load, because captures tell drafts apart by their addresses. */
    prt_draft *draft = prt_region_allocate(&builder->scratch, 1, sizeof *draft);
    if (!draft)
        return prt_out_of_memory(builder->error);
    builder->draft = draft;
    draft->graph = graph;
    draft->parent = parent;
    draft->owner = owner;
    draft->depth = depth;
    draft->max_inputs = max_inputs;
    draft->max_outputs = max_outputs;
    graph->inputs = draft->inputs = prt_region_allocate(builder->region, max_inputs, sizeof *draft->inputs);
    graph->input_ports = draft->input_ports = prt_region_allocate(builder->region, max_inputs, sizeof(prt_port));
    graph->outputs = draft->outputs = prt_region_allocate(builder->region, max_outputs, sizeof *draft->outputs);
    graph->output_ports = draft->output_ports = prt_region_allocate(builder->region, max_outputs, sizeof(prt_port));
    if (!draft->inputs || !draft->input_ports || !draft->outputs || !draft->output_ports)
        return prt_out_of_memory(builder->error);
    return PRT_OK;
}

/* The arrays grow geometrically. False when memory is exhausted. */
static bool reserve_ports(prt_region *region, size_t count, size_t needed, size_t *capacity, prt_value_id **ids,
                          prt_port **ports)
{
    if (needed <= *capacity)
        return true;

    const size_t larger = PRT_MAX(needed, 2 * *capacity);
    prt_value_id *more_ids = prt_region_allocate(region, larger, sizeof *more_ids);
    prt_port *more_ports = prt_region_allocate(region, larger, sizeof *more_ports);
    if (!more_ids || !more_ports)
        return false;
    *ids = memcpy(more_ids, *ids, count * sizeof *more_ids);
    *ports = memcpy(more_ports, *ports, count * sizeof *more_ports);
    *capacity = larger;
    return true;
}

prt_status prt_builder_allow_more_ports(prt_builder *builder, size_t inputs, size_t outputs)
{
    prt_draft *draft = builder->draft;
    prt_graph *graph = draft->graph;
    const size_t input_count = graph->input_count + graph->default_count;

    if (!reserve_ports(builder->region, input_count, input_count + inputs, &draft->max_inputs, &draft->inputs,
                       &draft->input_ports) ||
        !reserve_ports(builder->region, graph->output_count, graph->output_count + outputs, &draft->max_outputs,
                       &draft->outputs, &draft->output_ports))
        return prt_out_of_memory(builder->error);
    graph->inputs = draft->inputs;
    graph->input_ports = draft->input_ports;
    graph->outputs = draft->outputs;
    graph->output_ports = draft->output_ports;
    return PRT_OK;
}

void prt_draft_close(prt_builder *builder)
{
    const prt_allocator *allocator = &builder->budget.allocator;
    const prt_draft *draft = builder->draft;

    prt_release(allocator, draft->values);
    prt_release(allocator, draft->nodes);
    prt_release(allocator, draft->captures);
    prt_release(allocator, draft->extra_inputs);
    builder->draft = draft->parent;
}

prt_status prt_builder_end_graph(prt_builder *builder)
{
    const prt_draft *draft = builder->draft;
    prt_graph *graph = draft->graph;

    if (!draft->parent)
        PRT_TRY(prt_builder_report_unsupported(builder));
    if (graph->output_count == 0)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "the graph has no outputs");

    prt_value *values = prt_region_allocate(builder->region, draft->value_count, sizeof *values);
    graph->captures = prt_region_copy(builder->region, draft->captures, draft->capture_count, sizeof *draft->captures);
    if (!values || !graph->captures)
        return prt_out_of_memory(builder->error);
    for (size_t i = 0; i < draft->value_count; i++)
        values[i] = draft->values[i].value;
    graph->values = values;
    graph->value_count = draft->value_count;
    graph->capture_count = draft->capture_count;
    PRT_TRY(prt_draft_sort_nodes(builder));

    /* A body lacks the nodes that came after an unsupported operator, and the load is going to fail. */
    if (!prt_builder_has_unsupported(builder))
        prt_assert_valid_graph(graph, "loading");
    prt_draft_close(builder);
    return PRT_OK;
}

prt_status prt_draft_add_value(prt_builder *builder, prt_draft *draft, prt_value value, prt_value_id *id)
{
    if (draft->value_count >= PRT_NO_VALUE)
        return prt_fail(builder->error, PRT_LIMIT_EXCEEDED, "a graph has more values than 32 bits can number");
    if (!prt_reserve(&builder->budget.allocator, &draft->values, &draft->value_capacity, draft->value_count + 1,
                     sizeof *draft->values))
        return prt_out_of_memory(builder->error);
    *id = (prt_value_id)draft->value_count++;
    draft->values[*id].value = value;
    return PRT_OK;
}

prt_status prt_builder_add_value(prt_builder *builder, const char *name, const prt_tensor *constant, prt_value_id *id)
{
    PRT_ASSERT(!constant || constant->constness == PRT_CONSTANT);
    return prt_draft_add_value(builder, builder->draft, (prt_value){.name = name, .constant = constant}, id);
}

prt_value_id prt_builder_next_value(const prt_builder *builder)
{
    return (prt_value_id)builder->draft->value_count;
}

prt_value *prt_builder_value(prt_builder *builder, prt_value_id id)
{
    PRT_ASSERT(id < builder->draft->value_count);
    return &builder->draft->values[id].value;
}

const prt_tensor *prt_builder_constant(const prt_builder *builder, prt_value_id id)
{
    PRT_ASSERT(id < builder->draft->value_count);
    return builder->draft->values[id].value.constant;
}

void prt_builder_add_input(prt_builder *builder, prt_value_id id, const prt_port *port)
{
    prt_draft *draft = builder->draft;
    prt_graph *graph = draft->graph;
    const size_t index = graph->input_count + graph->default_count;

    PRT_ASSERT(index < draft->max_inputs);
    draft->inputs[index] = id;
    draft->input_ports[index] = *port;
    if (prt_builder_constant(builder, id)) {
        PRT_ASSERT(!draft->parent);
        draft->values[id].is_default = true;
        graph->default_count++;
    } else {
        PRT_ASSERT(graph->default_count == 0);
        graph->input_count++;
    }
}

bool prt_builder_is_default_input(const prt_builder *builder, prt_value_id id)
{
    PRT_ASSERT(id < builder->draft->value_count);
    return builder->draft->values[id].is_default;
}

void prt_builder_add_output(prt_builder *builder, prt_value_id id, const prt_port *port)
{
    prt_draft *draft = builder->draft;
    const size_t index = draft->graph->output_count++;

    PRT_ASSERT(index < draft->max_outputs && id < draft->value_count);
    draft->outputs[index] = id;
    draft->output_ports[index] = *port;
}
