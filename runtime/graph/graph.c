/* Following fused nodes back to the file's, and finding ports by name. */
#include "runtime/graph/graph.h"

#include <string.h>

enum { MAX_LISTED_PORTS = 12 };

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

prt_status prt_find_port(const char *direction, const prt_port *ports, size_t count, const char *name, size_t *index,
                         prt_error *error)
{
    for (*index = 0; *index < count; ++*index)
        if (name ? strcmp(ports[*index].name, name) == 0 : count == 1)
            return PRT_OK;
    for (*index = 0; name && *index < count; ++*index)
        if (ports[*index].signature_name && strcmp(ports[*index].signature_name, name) == 0)
            return PRT_OK;
    if (name)
        prt_error_set(error, PRT_INVALID_INPUT, "there is no %s \"%.200s\"; the model has", direction, name);
    else
        prt_error_set(error, PRT_INVALID_INPUT, "an %s needs its name; the model has", direction);
    for (size_t i = 0; i < PRT_MIN(count, MAX_LISTED_PORTS); i++) {
        prt_error_append(error, "%s \"%.60s\"", i > 0 ? "," : "", ports[i].name);
        if (ports[i].signature_name)
            prt_error_append(error, " or \"%.60s\"", ports[i].signature_name);
    }
    if (count == 0)
        prt_error_append(error, " none");
    if (count > MAX_LISTED_PORTS)
        prt_error_append(error, " and more");
    return PRT_INVALID_INPUT;
}
