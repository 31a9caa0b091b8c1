/* Topological order, by a depth-first search that keeps its own stack, since a chain can be very long. */
#include "loader/graph/draft.h"

typedef struct visit {
    const prt_node *node;
    struct visit *waiting; /* the consumer that the search came from */
    size_t next_input;
    enum { UNVISITED, OPEN, PLACED } state; /* OPEN: on the stack, waiting for its producers */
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

static prt_status report_cycle(prt_builder *builder, const visit *current)
{
    const prt_node *node = current->node;
    const prt_value *input = &builder->draft->values[node->inputs[current->next_input]].value;

    builder->error_names_node = true;
    return prt_fail(builder->error, PRT_INVALID_MODEL,
                    "node \"%s\" (%s): the graph has a cycle: input \"%s\" depends on this node's own output",
                    node->name, node->op->name, input->name);
}

prt_status prt_draft_sort_nodes(prt_builder *builder)
{
    const prt_draft *draft = builder->draft;
    prt_graph *graph = draft->graph;
    const prt_node **order = prt_region_allocate(builder->region, draft->node_count, sizeof *order);
    visit *visits = prt_region_allocate(&builder->scratch, draft->node_count, sizeof *visits);
    visit **producers = prt_region_allocate(&builder->scratch, draft->value_count, sizeof *producers);

    if (!order || !visits || !producers)
        return prt_out_of_memory(builder->error);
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
                return report_cycle(builder, current);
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
    PRT_ASSERT(graph->node_count == draft->node_count);
    return PRT_OK;
}
