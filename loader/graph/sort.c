/* Topological order, by a depth-first search that keeps its own stack, since a chain can be very long. */
#include "loader/onnx/loader.h"

typedef struct visit {
    const prt_node *node;
    struct visit *waiting; /* the consumer that the search came from */
    size_t next_input;
    enum { UNVISITED, OPEN, PLACED } state;
} visit;

/* The next producer of an input that has not been placed, or NULL. */
static visit *next_dependency(visit *current, visit *const *producers)
{
    const prt_node *node = current->node;

    for (; current->next_input < node->input_count + node->extra_count; current->next_input++) {
        const prt_value_id input = node->inputs[current->next_input];
        visit *producer = input == PRT_NO_VALUE ? NULL : producers[input];

        if (producer && producer->state != PLACED)
            return producer;
    }
    return NULL;
}

static prt_status report_cycle(prt_loader *loader, const prt_draft *draft, const visit *current)
{
    const prt_node *node = current->node;

    loader->error_names_node = true;
    return prt_fail(loader->error, PRT_INVALID_MODEL,
                    "node \"%s\" (%s): the graph has a cycle: input \"%s\" depends on this node's own output",
                    node->name, node->op->name, draft->values[node->inputs[current->next_input]].value.name);
}

prt_status prt_sort_nodes(prt_loader *loader, const prt_draft *draft, prt_graph *graph)
{
    const prt_node **order = prt_region_allocate(loader->region, draft->node_count, sizeof *order);
    visit *visits = prt_region_allocate(&loader->scratch, draft->node_count, sizeof *visits);
    visit **producers = prt_region_allocate(&loader->scratch, draft->value_count, sizeof *producers);

    if (!order || !visits || !producers)
        return prt_out_of_memory(loader->error);
    for (size_t i = 0; i < draft->node_count; i++) {
        const prt_node *node = visits[i].node = draft->nodes[i];

        for (size_t output = 0; output < node->output_count; output++)
            if (node->outputs[output] != PRT_NO_VALUE)
                producers[node->outputs[output]] = &visits[i];
    }

    graph->nodes = order;
    for (size_t i = 0; i < draft->node_count; i++) {
        for (visit *current = &visits[i]; current && current->state != PLACED;) {
            current->state = OPEN;

            visit *dependency = next_dependency(current, producers);
            if (dependency && dependency->state == OPEN)
                return report_cycle(loader, draft, current);
            if (dependency) {
                dependency->waiting = current;
                current = dependency;
            } else {
                current->state = PLACED;
                order[graph->node_count++] = current->node;
                current = current->waiting;
            }
        }
    }
    return PRT_OK;
}
