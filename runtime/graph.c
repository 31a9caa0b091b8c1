#include "runtime/graph.h"

#include "runtime/operator.h"

void prt_node_visit_origins(const prt_node *node, void (*visit)(void *data, const prt_node *origin), void *data)
{
    if (node->origin)
        visit(data, node->origin);
    for (size_t i = 0; i < node->part_count; i++)
        prt_node_visit_origins(node->parts[i], visit, data);
}

const prt_node *prt_node_first_origin(const prt_node *node)
{
    while (node->part_count > 0)
        node = node->parts[0];
    return node->origin ? node->origin : node;
}

void prt_error_at_node(prt_error *error, const prt_node *node)
{
    const prt_node *origin = prt_node_first_origin(node);

    prt_error_prefix(error, "node \"%.200s\" (%s)", origin->name, origin->op->name);
}
