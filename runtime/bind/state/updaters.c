/* Finding, in a graph, how an output follows from an input. */
#include "runtime/bind/state/in_place.h"

#include <string.h>

static const prt_node *producer_of(const prt_graph *graph, prt_value_id value)
{
    return value == PRT_NO_VALUE ? NULL : graph->cache->values[value].producer;
}

/* Goes back through the Casts that loading puts around a node of halves, and through Identity. */
static prt_value_id before_casts(const prt_graph *graph, prt_value_id value)
{
    for (const prt_node *node; (node = producer_of(graph, value)) != NULL; value = node->inputs[0])
        if (node->part_count > 0 || (node->op->family != PRT_FAMILY_CAST && strcmp(node->op->name, "Identity") != 0))
            break;
    return value;
}

static size_t output_number(const prt_node *node, prt_value_id value)
{
    size_t number = 0;

    while (node->outputs[number] != value)
        number++;
    return number;
}

/* The node that makes `output` by updating `input`, or NULL. `*number` is which of its outputs that is. */
static const prt_node *find_updater(const prt_graph *graph, prt_value_id input, prt_value_id output, size_t *number)
{
    const prt_value_id updated = before_casts(graph, output);
    const prt_node *node = producer_of(graph, updated);

    if (!node || !node->op->describe_update || node->part_count > 0)
        return NULL;
    *number = output_number(node, updated);

    const prt_update update = node->op->describe_update(node, *number);
    if (update.kind == PRT_UPDATE_NONE || update.kind == PRT_UPDATE_SLIDES || *number >= PRT_MAX_UPDATED_OUTPUTS ||
        update.input >= node->input_count)
        return NULL;
    return before_casts(graph, node->inputs[update.input]) == input ? node : NULL;
}

static prt_status relate_by_data(const prt_graph *graph, prt_value_id input, prt_value_id output, prt_region *scratch,
                                 prt_relation *relation, prt_error *error)
{
    bool *follows = prt_region_allocate(scratch, graph->value_count, sizeof *follows);

    if (!follows)
        return prt_out_of_memory(error);
    follows[input] = true;
    for (size_t number = 0; number < graph->node_count; number++) {
        const prt_node *node = graph->nodes[number];
        bool reads_it = false;

        for (size_t i = 0; i < node->input_count + node->extra_count; i++)
            reads_it |= node->inputs[i] != PRT_NO_VALUE && follows[node->inputs[i]] && prt_node_reads_elements(node, i);
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] != PRT_NO_VALUE)
                follows[node->outputs[i]] = reads_it;
    }
    *relation = follows[output] ? PRT_COMPUTED : PRT_UNRELATED;
    return PRT_OK;
}

/* What some reader does with the input, although its result is not the output. A window's keys and values are kept
 * alike, but only the keys have a reader that says so. */
static prt_update describe_readers(const prt_graph *graph, prt_value_id input, const prt_node *producer)
{
    const prt_node *origin = producer ? prt_node_first_origin(producer)->lowered_from : NULL;

    for (size_t number = 0; number < graph->node_count; number++) {
        const prt_node *node = graph->nodes[number];
        const prt_update update = node->op->describe_update ? node->op->describe_update(node, 0) : (prt_update){0};

        if (update.kind == PRT_UPDATE_SLIDES && origin && prt_node_first_origin(node)->lowered_from == origin)
            return update;
        for (size_t i = 0; update.kind == PRT_UPDATE_APPENDS && i < node->input_count; i++)
            if (before_casts(graph, node->inputs[i]) == input)
                return update;
    }
    return (prt_update){0};
}

static prt_status relate_in_branches(const prt_node *node, prt_value_id input, size_t number, prt_region *scratch,
                                     prt_relation *relation, prt_update *update, prt_error *error)
{
    *relation = PRT_UNRELATED;
    for (const prt_graph *body = node->bodies; body < node->bodies + node->body_count; body++) {
        for (size_t i = 0; i < body->capture_count; i++) {
            prt_relation found = PRT_UNRELATED;

            if (node->inputs[body->captures[i].input] == input)
                PRT_TRY(
                    prt_relate(body, body->captures[i].value, body->outputs[number], scratch, &found, update, error));
            *relation = PRT_MAX(*relation, found);
        }
    }
    return PRT_OK;
}

prt_status prt_relate(const prt_graph *graph, prt_value_id input, prt_value_id output, prt_region *scratch,
                      prt_relation *relation, prt_update *update, prt_error *error)
{
    size_t number = 0;
    const prt_node *producer = producer_of(graph, output), *updater = find_updater(graph, input, output, &number);

    if (updater)
        *update = updater->op->describe_update(updater, number);
    *relation = updater ? PRT_UPDATED : PRT_PASSED_ON;
    if (updater || before_casts(graph, output) == input)
        return PRT_OK;
    if (producer && (producer->op->flags & PRT_BRANCHES))
        return relate_in_branches(producer, input, output_number(producer, output), scratch, relation, update, error);
    if (update->kind == PRT_UPDATE_NONE)
        *update = describe_readers(graph, input, producer_of(graph, before_casts(graph, output)));
    return relate_by_data(graph, input, output, scratch, relation, error);
}

void prt_frame_find_updaters(prt_frame *frame)
{
    const prt_graph *graph = frame->graph;

    for (size_t output = 0; output < graph->output_count; output++) {
        prt_state *state = frame->outputs[output].state;

        for (size_t input = 0; state && input < prt_frame_input_count(frame); input++) {
            size_t number = 0;
            const prt_node *updater =
                frame->inputs[input].state == state
                    ? find_updater(graph, frame->inputs[input].version.value, graph->outputs[output], &number)
                    : NULL;

            if (updater)
                frame->nodes[updater->id].updated[number] = state;
        }
    }
}
