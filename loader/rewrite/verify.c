/* Verifying the editor's graph, and the counts that the editor keeps about it. A release build links none of this. */
#include "loader/graph/verify.h"

#include "loader/rewrite/editor.h"

/* The editor's present values and nodes, in a graph of the usual form. */
static prt_status take_snapshot(const prt_editor *editor, prt_region *region, prt_graph *graph, prt_error *error)
{
    prt_value *values = prt_region_allocate(region, editor->value_count, sizeof *values);
    const prt_node **nodes = prt_region_allocate(region, editor->entry_count, sizeof *nodes);

    if (!values || !nodes)
        return prt_out_of_memory(error);
    *graph = *editor->graph;
    graph->values = values;
    graph->value_count = editor->value_count;
    graph->nodes = nodes;
    graph->node_count = 0;
    for (size_t i = 0; i < editor->value_count; i++)
        values[i] = editor->values[i].value;
    for (size_t i = 0; i < editor->entry_count; i++)
        if (editor->entries[i].node)
            nodes[graph->node_count++] = editor->entries[i].node;
    return PRT_OK;
}

/* Works out each value's producer and readers again, into `expected`. */
static void recount(const prt_editor *editor, prt_editor_value *expected)
{
    for (size_t i = 0; i < editor->value_count; i++)
        expected[i].producer = PRT_NO_PRODUCER;
    for (size_t i = 0; i < editor->graph->output_count; i++)
        expected[editor->graph->outputs[i]].readers += PRT_READERS_PER_OUTPUT;
    for (size_t position = 0; position < editor->entry_count; position++) {
        const prt_editor_entry *entry = &editor->entries[position];

        if (!entry->node)
            continue;
        for (size_t i = 0; i < entry->read_count; i++)
            expected[entry->reads[i]].readers++;
        for (size_t i = 0; i < entry->node->output_count; i++)
            if (entry->node->outputs[i] != PRT_NO_VALUE)
                expected[entry->node->outputs[i]].producer = position;
    }
}

static prt_status check_counts(const prt_editor *editor, prt_region *region, prt_error *error)
{
    prt_editor_value *expected = prt_region_allocate(region, editor->value_count, sizeof *expected);

    if (!expected)
        return prt_out_of_memory(error);
    recount(editor, expected);
    for (size_t i = 0; i < editor->value_count; i++) {
        const prt_editor_value *found = &editor->values[i];

        if (found->producer != expected[i].producer)
            return prt_fail(error, PRT_INVALID_MODEL, "the editor has the wrong producer for \"%s\"",
                            found->value.name);
        if (found->readers != expected[i].readers)
            return prt_fail(error, PRT_INVALID_MODEL, "the editor counts %zu readers of \"%s\", but there are %zu",
                            found->readers, found->value.name, expected[i].readers);
    }
    return PRT_OK;
}

prt_status prt_verify_editor(const prt_editor *editor, prt_error *error)
{
    prt_region region = {.allocator = prt_default_allocator()};
    prt_graph graph;
    prt_status status = take_snapshot(editor, &region, &graph, error);

    if (status == PRT_OK)
        status = prt_verify_graph(&graph, error);
    if (status == PRT_OK)
        status = check_counts(editor, &region, error);
    prt_region_release(&region);
    return status;
}
