/* Folding what the declared input shapes settle. Exporters route constants through Shape and CastLike of an activation,
 * which hides them from every rewrite that needs a constant. Where inputs have no open axis, the shape rules tell those
 * activations' shapes and types now. */
#include "loader/rewrite/rewrites.h"
#include "runtime/interface/environment.h"

typedef struct survey {
    prt_editor *editor;
    prt_region memory;          /* lasts for the survey */
    prt_region tables;          /* lasts for one node */
    const prt_tensor **settled; /* for each value that is no constant: its type and shape without elements, or NULL */
} survey;

static prt_status settle(survey *state, prt_value_id value, const prt_tensor *tensor)
{
    prt_tensor *kept = prt_region_allocate(&state->memory, 1, sizeof *kept);

    if (!kept)
        return prt_out_of_memory(state->editor->error);
    *kept = *tensor;
    state->settled[value] = kept;
    return PRT_OK;
}

static prt_status settle_input(survey *state, prt_value_id value, const prt_port *port)
{
    prt_shape shape = {.rank = port->rank};
    size_t bytes;

    if (port->kind != PRT_TENSOR || port->is_optional || port->type == PRT_UNDEFINED || !port->has_shape)
        return PRT_OK;
    for (size_t axis = 0; axis < port->rank; axis++)
        shape.dims[axis] = port->dims[axis].length;

    /* An open axis has the length -1, which this refuses. */
    if (prt_shape_bytes(&shape, port->type, &bytes, NULL) != PRT_OK)
        return PRT_OK;

    const prt_tensor tensor = prt_tensor_wrap(port->type, &shape, NULL);
    return settle(state, value, &tensor);
}

/* What is known of a node's inputs: enough for its shape rule, or enough to run it. */
typedef enum knowledge { KNOWS_TOO_LITTLE, KNOWS_SHAPES, KNOWS_ELEMENTS } knowledge;

static knowledge gather_inputs(const survey *state, const prt_node *node, const prt_tensor **inputs)
{
    knowledge known = prt_node_is_foldable(node) ? KNOWS_ELEMENTS : KNOWS_SHAPES;

    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == PRT_NO_VALUE)
            continue;
        inputs[i] = prt_constant(state->editor, node->inputs[i]);
        if (inputs[i])
            continue;
        inputs[i] = state->settled[node->inputs[i]];
        if (!inputs[i] || prt_node_infers_from(node, i))
            return KNOWS_TOO_LITTLE;
        if (prt_node_reads_elements(node, i))
            known = KNOWS_SHAPES;
    }
    return known;
}

/* A shape rule that fails is left for binding to report. */
static prt_status settle_outputs(survey *state, const prt_node *node, const prt_tensor **inputs)
{
    prt_tensor *outputs = prt_region_allocate(&state->tables, node->output_count, sizeof *outputs);
    prt_status status =
        outputs ? prt_describe_outputs(state->editor->plan, node, inputs, &state->tables, outputs) : PRT_OUT_OF_MEMORY;

    if (status == PRT_OUT_OF_MEMORY)
        return prt_out_of_memory(state->editor->error);
    for (size_t i = 0; i < node->output_count && status == PRT_OK; i++)
        if (node->outputs[i] != PRT_NO_VALUE && outputs[i].type != PRT_UNDEFINED)
            PRT_TRY(settle(state, node->outputs[i], &outputs[i]));
    return PRT_OK;
}

static prt_status survey_node(survey *state, const prt_node *node)
{
    prt_region_reset(&state->tables);

    const prt_tensor **inputs = prt_region_allocate(&state->tables, node->input_count, sizeof *inputs);
    if (!inputs)
        return prt_out_of_memory(state->editor->error);
    if (node->body_count > 0 || node->op->domain == PRT_DOMAIN_custom)
        return PRT_OK;

    const knowledge known = gather_inputs(state, node, inputs);
    if (known == KNOWS_ELEMENTS && node->op->family != PRT_FAMILY_DEQUANTIZE)
        return prt_fold_node(state->editor, node, inputs);
    return known == KNOWS_TOO_LITTLE ? PRT_OK : settle_outputs(state, node, inputs);
}

static bool reads_shape_or_type_alone(const prt_node *node)
{
    return (node->op->flags & PRT_READS_SHAPES) || node->op->type_inputs != 0;
}

/* The survey can stop after the last node that gains from it. */
static size_t count_entries_of_interest(const prt_editor *editor)
{
    size_t count = editor->entry_count;

    while (count > 0 && !reads_shape_or_type_alone(editor->entries[count - 1].node))
        count--;
    return count;
}

static prt_status survey_graph(survey *state, size_t entries)
{
    prt_editor *editor = state->editor;
    const prt_graph *graph = editor->graph;

    state->settled = prt_region_allocate(&state->memory, editor->value_count, sizeof *state->settled);
    if (!state->settled)
        return prt_out_of_memory(editor->error);
    for (size_t i = 0; i < graph->input_count; i++)
        PRT_TRY(settle_input(state, graph->inputs[i], &graph->input_ports[i]));
    for (size_t i = 0; i < entries; i++) {
        const prt_node *node = editor->entries[i].node;
        const prt_status status = survey_node(state, node);

        if (status != PRT_OK) {
            prt_error_at_node(editor->error, node);
            return status;
        }
    }
    return PRT_OK;
}

prt_status prt_fold_declared_shapes(prt_editor *editor)
{
    const prt_options *options = &editor->plan->options;
    const size_t entries = count_entries_of_interest(editor);
    survey state = {.editor = editor, .memory.allocator = &options->allocator, .tables.allocator = &options->allocator};

    for (size_t i = 0; i < editor->graph->input_count; i++)
        if (editor->graph->input_ports[i].kind == PRT_TENSOR)
            editor->values[editor->graph->inputs[i]].type = editor->graph->input_ports[i].type;
    if (entries == 0 || !prt_may_fuse(options))
        return PRT_OK;

    const prt_status status = survey_graph(&state, entries);
    prt_region_release(&state.memory);
    prt_region_release(&state.tables);
    return status;
}
