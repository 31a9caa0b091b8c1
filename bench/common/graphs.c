/* Looks up nodes, values and attributes, and names them for messages. */
#include "bench/common/graphs.h"

#include "bench/common/text.h"
#include <string.h>

typedef struct origin_collector {
    prt_region *region;
    node_list nodes;
} origin_collector;

bool has_node(node_list nodes, const prt_node *node)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i] == node)
            return true;
    return false;
}

node_list copy_nodes(node_list nodes, prt_region *region)
{
    node_list kept = {0};

    for (size_t i = 0; i < nodes.count; i++)
        *APPEND(region, kept.items, kept.count) = nodes.items[i];
    return kept;
}

static void collect_origin(void *data, const prt_node *origin)
{
    origin_collector *state = data;

    if (!has_node(state->nodes, origin))
        *APPEND(state->region, state->nodes.items, state->nodes.count) = origin;
}

node_list origins_of(const prt_node *node, prt_region *region)
{
    origin_collector state = {.region = region};

    if (node)
        prt_node_visit_origins(node, collect_origin, &state);
    return state.nodes;
}

/* Whether the node was lowered from the same node of the file as the one before it. */
static bool continues_node(node_list nodes, size_t index)
{
    return index > 0 && nodes.items[index]->lowered_from &&
           nodes.items[index]->lowered_from == nodes.items[index - 1]->lowered_from;
}

text_list names_of(node_list nodes, prt_region *region)
{
    text_list names = {0};

    for (size_t i = 0; i < nodes.count; i++)
        if (!continues_node(nodes, i))
            *APPEND(region, names.items, names.count) = nodes.items[i]->name;
    return names;
}

const char *operators_of(node_list nodes, prt_region *region)
{
    text_list names = {0};

    for (size_t i = 0; i < nodes.count; i++)
        if (!continues_node(nodes, i))
            *APPEND(region, names.items, names.count) = prt_operator_in_file(nodes.items[i])->name;
    return join_texts(region, names, "+");
}

const char *quote_names(text_list names, size_t max_shown, prt_region *region)
{
    const size_t shown = PRT_MIN(names.count, max_shown);
    const char *joined = join_texts(region, (text_list){names.items, shown}, "\", \"");

    if (names.count == 0)
        return "none";
    if (shown < names.count)
        return format_text(region, "\"%s\" and %zu more", joined, names.count - shown);
    return format_text(region, "\"%s\"", joined);
}

bool has_moved_channels(const prt_graph *graph, const prt_node *node)
{
    const prt_node *in_file = node->lowered_from;
    const prt_value_id result = in_file && in_file->output_count > 0 ? in_file->outputs[0] : PRT_NO_VALUE;

    if (result >= graph->value_count)
        return false;

    /* An output of the model is moved back by the operator's last node. */
    const prt_node *last = producer_of(graph, result);
    if (last && last->lowered_from == in_file && strcmp(last->op->name, "Transpose") == 0 &&
        text_ends_with(graph->values[last->inputs[0]].name, "/channels_first"))
        return true;
    return graph->values[result].has_channels_last_in_file;
}

const prt_node *producer_of(const prt_graph *graph, prt_value_id value)
{
    for (size_t i = 0; i < graph->node_count; i++)
        for (size_t j = 0; j < graph->nodes[i]->output_count; j++)
            if (graph->nodes[i]->outputs[j] == value)
                return graph->nodes[i];
    return NULL;
}

const prt_tensor *constant_of(const prt_graph *graph, prt_value_id value)
{
    if (graph->values[value].constant)
        return graph->values[value].constant;
    const prt_node *producer = producer_of(graph, value);
    const prt_attribute *held = producer && operand_count(producer) == 0 ? attribute_named(producer, "value") : NULL;
    return held && held->type == PRT_ATTRIBUTE_TENSOR ? held->tensor : NULL;
}

prt_value_id value_named(const prt_graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->value_count; i++)
        if (strcmp(graph->values[i].name, name) == 0)
            return (prt_value_id)i;
    return PRT_NO_VALUE;
}

const prt_attribute *attribute_named(const prt_node *node, const char *name)
{
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

const char *kernel_name(const prt_step *step)
{
    static const char *const names[] = {[PRT_STEP_VIEW] = "view",
                                        [PRT_STEP_REORDER] = "reorder",
                                        [PRT_STEP_UPLOAD] = "upload",
                                        [PRT_STEP_DOWNLOAD] = "download"};

    return step->kind == PRT_STEP_KERNEL ? step->kernel->name : names[step->kind];
}

const char *backend_name(const prt_step *step)
{
    return step->backend ? step->backend->name : "none";
}
