/* Keeps each value's producer and count of readers up to date as nodes are folded and fused, so that looking back
 * from a node takes constant time. */
#include "loader/rewrite/editor.h"

#include <string.h>

/* Parts are walked by recursion, so a file must not choose how deeply they nest. */
enum { MAX_FUSION_DEPTH = 32 };

static size_t position_of(const prt_editor *editor, const prt_node *node)
{
    const size_t position = editor->values[node->outputs[0]].producer;

    PRT_ASSERT(position < editor->entry_count);
    return position;
}

static void set_producer(prt_editor *editor, const prt_node *node, size_t position)
{
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            editor->values[node->outputs[i]].producer = position;
}

/* Adds those of `values` that lack the present mark to the entry's reads, and marks them. */
static void add_reads(prt_editor *editor, prt_editor_entry *entry, const prt_value_id *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] == PRT_NO_VALUE || editor->values[values[i]].mark == editor->mark)
            continue;
        editor->values[values[i]].mark = editor->mark;
        editor->values[values[i]].readers++;
        entry->reads[entry->read_count++] = values[i];
    }
}

static prt_status fill_entry(prt_editor *editor, size_t position, const prt_node *node)
{
    const size_t count = node->input_count + node->extra_count;
    prt_editor_entry *entry = &editor->entries[position];

    *entry =
        (prt_editor_entry){.node = node, .reads = prt_region_allocate(&editor->scratch, count, sizeof *entry->reads)};
    if (!entry->reads)
        return prt_out_of_memory(editor->error);
    editor->mark++;
    add_reads(editor, entry, node->inputs, count);
    set_producer(editor, node, position);
    return PRT_OK;
}

prt_status prt_editor_begin(prt_editor *editor, prt_plan *plan, const prt_graph *graph, prt_error *error)
{
    *editor =
        (prt_editor){.plan = plan, .graph = graph, .error = error, .scratch = {.allocator = &plan->options.allocator}};
    editor->entries = prt_region_allocate(&editor->scratch, graph->node_count, sizeof *editor->entries);
    if (!editor->entries || !prt_reserve(&plan->options.allocator, &editor->values, &editor->value_capacity,
                                         graph->value_count, sizeof *editor->values))
        return prt_out_of_memory(error);
    for (; editor->value_count < graph->value_count; editor->value_count++)
        editor->values[editor->value_count] =
            (prt_editor_value){.value = graph->values[editor->value_count], .producer = PRT_NO_PRODUCER};
    for (size_t i = 0; i < graph->output_count; i++) {
        editor->values[graph->outputs[i]].readers += PRT_READERS_PER_OUTPUT;
        editor->values[graph->outputs[i]].is_graph_output = true;
    }
    for (size_t i = 0; i < graph->node_count; i++)
        PRT_TRY(fill_entry(editor, editor->entry_count++, graph->nodes[i]));
    return PRT_OK;
}

void prt_editor_end(prt_editor *editor)
{
    prt_release(editor->scratch.allocator, editor->values);
    prt_region_release(&editor->scratch);
}

const prt_tensor *prt_constant(const prt_editor *editor, prt_value_id value)
{
    const prt_tensor *constant = value == PRT_NO_VALUE ? NULL : editor->values[value].value.constant;

    return constant && constant->kind == PRT_TENSOR ? constant : NULL;
}

const prt_node *prt_producer(const prt_editor *editor, prt_value_id value)
{
    if (value == PRT_NO_VALUE || editor->values[value].producer == PRT_NO_PRODUCER)
        return NULL;

    const prt_node *node = editor->entries[editor->values[value].producer].node;
    return node->outputs[0] == value ? node : NULL;
}

/* Whether anything reads one of the outputs from `first_output` on. */
static bool is_read_from(const prt_editor *editor, const prt_node *node, size_t first_output)
{
    for (size_t i = first_output; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE && editor->values[node->outputs[i]].readers > 0)
            return true;
    return false;
}

const prt_node *prt_private_producer(const prt_editor *editor, prt_value_id value)
{
    const prt_node *node = prt_producer(editor, value);

    return node && editor->values[value].readers == 1 && !is_read_from(editor, node, 1) ? node : NULL;
}

bool prt_node_is(const prt_node *node, const char *name)
{
    return node && !node->epilogue && node->op->domain == PRT_DOMAIN_onnx && strcmp(node->op->name, name) == 0;
}

/* Transpose's only attribute is its order, which is the reverse by default. */
bool prt_transposes_matrix(const prt_node *transpose)
{
    for (size_t index = 0; index < transpose->attribute_count; index++) {
        const prt_attribute *order = &transpose->attributes[index];

        if (order->type != PRT_ATTRIBUTE_INTS || order->count != 2 || order->ints[0] != 1 || order->ints[1] != 0)
            return false;
    }
    return true;
}

bool prt_is_data(const prt_editor *editor, prt_value_id value)
{
    return value != PRT_NO_VALUE && !editor->values[value].value.constant && !editor->values[value].is_shape_derived;
}

void *prt_keep(prt_editor *editor, const void *object, size_t size)
{
    return prt_region_copy(&editor->plan->region, object, size, 1);
}

prt_status prt_add_value(prt_editor *editor, const prt_tensor *constant, prt_value_id *value)
{
    const prt_tensor *kept = prt_keep(editor, constant, sizeof *constant);

    if (!kept || !prt_reserve(&editor->plan->options.allocator, &editor->values, &editor->value_capacity,
                              editor->value_count + 1, sizeof *editor->values))
        return prt_out_of_memory(editor->error);
    *value = (prt_value_id)editor->value_count++;
    editor->values[*value] = (prt_editor_value){.value = {.name = "", .constant = kept}, .producer = PRT_NO_PRODUCER};
    return PRT_OK;
}

prt_status prt_add_constant(prt_editor *editor, prt_type type, const prt_shape *shape, prt_value_id *value,
                            void **elements)
{
    prt_tensor tensor = prt_tensor_wrap(type, shape, NULL);

    PRT_TRY(prt_charge_folded(editor->plan, prt_tensor_bytes(&tensor), editor->error));
    tensor.constness = PRT_CONSTANT;
    tensor.data = *elements = prt_region_buffer(&editor->plan->region, prt_tensor_bytes(&tensor));
    return tensor.data ? prt_add_value(editor, &tensor, value) : prt_out_of_memory(editor->error);
}

void prt_remove_node(prt_editor *editor, const prt_node *node)
{
    prt_editor_entry *entry = &editor->entries[position_of(editor, node)];

    PRT_ASSERT(entry->node == node);
    for (size_t i = 0; i < entry->read_count; i++) {
        PRT_ASSERT(editor->values[entry->reads[i]].readers > 0);
        editor->values[entry->reads[i]].readers--;
    }
    set_producer(editor, node, PRT_NO_PRODUCER);
    entry->node = NULL;
}

prt_status prt_bypass(prt_editor *editor, const prt_node *node)
{
    if (editor->values[node->outputs[0]].is_graph_output || is_read_from(editor, node, 1))
        return PRT_OK;

    const prt_node *kept = prt_keep(editor, node, sizeof *node);
    if (!kept)
        return prt_out_of_memory(editor->error);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            editor->values[node->outputs[i]].bypassed = kept;
    prt_remove_node(editor, node);
    return PRT_OK;
}

prt_status prt_redirect_inputs(prt_editor *editor, const prt_node **node)
{
    const prt_node *old = *node;
    const size_t count = old->input_count + old->extra_count, position = position_of(editor, old);
    prt_value_id *inputs = NULL;

    PRT_ASSERT(old->part_count == 0);
    for (size_t i = 0; i < count; i++) {
        const prt_node *bypassed = old->inputs[i] == PRT_NO_VALUE ? NULL : editor->values[old->inputs[i]].bypassed;

        if (!bypassed)
            continue;
        if (!inputs)
            inputs = prt_keep(editor, old->inputs, count * sizeof *inputs);
        if (!inputs)
            return prt_out_of_memory(editor->error);
        inputs[i] = bypassed->inputs[0];
    }
    if (!inputs)
        return PRT_OK;

    prt_node *copy = prt_region_copy(&editor->scratch, old, 1, sizeof *copy);
    if (!copy)
        return prt_out_of_memory(editor->error);
    copy->inputs = inputs;
    *node = copy;
    prt_remove_node(editor, old);
    return fill_entry(editor, position, copy);
}

/* Fills `sorted` with the distinct parts in the order in which they run, and returns how many there are. */
static size_t sort_parts(const prt_editor *editor, const prt_node *const *parts, size_t count, const prt_node **sorted)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        size_t place = 0;

        if (!parts[i])
            continue;
        while (place < kept && position_of(editor, sorted[place]) < position_of(editor, parts[i]))
            place++;
        if (place < kept && sorted[place] == parts[i])
            continue;
        memmove(sorted + place + 1, sorted + place, (kept - place) * sizeof *sorted);
        kept++;
        sorted[place] = parts[i];
    }
    return kept;
}

/* A fused node reads what its parts read, but for what they make. Marking their outputs first leaves those out. */
static prt_status gather_reads(prt_editor *editor, prt_editor_entry *entry)
{
    const prt_node *node = entry->node;
    size_t capacity = 0;

    editor->mark++;
    for (size_t i = 0; i < node->part_count; i++) {
        capacity += editor->entries[position_of(editor, node->parts[i])].read_count;
        for (size_t output = 0; output < node->parts[i]->output_count; output++)
            if (node->parts[i]->outputs[output] != PRT_NO_VALUE)
                editor->values[node->parts[i]->outputs[output]].mark = editor->mark;
    }
    entry->reads = prt_region_allocate(&editor->scratch, capacity, sizeof *entry->reads);
    if (!entry->reads)
        return prt_out_of_memory(editor->error);
    for (size_t i = 0; i < node->part_count; i++) {
        const prt_editor_entry *part = &editor->entries[position_of(editor, node->parts[i])];

        add_reads(editor, entry, part->reads, part->read_count);
    }
    return PRT_OK;
}

static void inherit_from_parts(prt_node *node)
{
    const prt_node *last = node->parts[node->part_count - 1];

    node->name = last->name;
    node->outputs = last->outputs;
    node->output_count = last->output_count;
    node->origin = NULL;
    if (node->opset == 0)
        node->opset = last->opset;
    for (size_t i = 0; i < node->part_count; i++) {
        node->min_rank = PRT_MAX(node->min_rank, node->parts[i]->min_rank);
        if (!node->note)
            node->note = node->parts[i]->note;
    }
}

prt_status prt_replace(prt_editor *editor, const prt_node *proposal, const prt_node *const *parts, size_t part_count)
{
    const size_t input_count = proposal->input_count + proposal->extra_count;
    const prt_node **sorted = prt_region_allocate(&editor->scratch, part_count, sizeof *sorted);
    prt_node *node = prt_region_allocate(&editor->scratch, 1, sizeof *node);
    const prt_value_id *inputs = prt_keep(editor, proposal->inputs, input_count * sizeof *inputs);

    PRT_ASSERT(proposal->op && proposal->rewrite);
    if (!sorted || !node || !inputs)
        return prt_out_of_memory(editor->error);
    *node = *proposal;
    node->inputs = inputs;
    node->parts = sorted;
    node->part_count = sort_parts(editor, parts, part_count, sorted);
    PRT_ASSERT(node->part_count > 0);
    inherit_from_parts(node);

    prt_editor_entry entry = {.node = node};
    const size_t position = position_of(editor, node);
    for (size_t i = 0; i < node->part_count; i++)
        entry.depth = PRT_MAX(entry.depth, editor->entries[position_of(editor, sorted[i])].depth + 1);
    if (entry.depth > MAX_FUSION_DEPTH)
        return PRT_OK;
    PRT_TRY(gather_reads(editor, &entry));

    /* From the last part back, because removing a part may leave an earlier one without readers. */
    for (size_t i = node->part_count; i-- > 0;)
        if (i + 1 == node->part_count || !is_read_from(editor, sorted[i], 0))
            prt_remove_node(editor, sorted[i]);
    editor->entries[position] = entry;
    set_producer(editor, node, position);
    return PRT_OK;
}

prt_status prt_keep_first_output(prt_editor *editor, const prt_node *node, const char *rewrite)
{
    prt_node proposal = *node;

    if (node->output_count == 1 || node->part_count > 0 || is_read_from(editor, node, 1))
        return PRT_OK;
    proposal.rewrite = rewrite;
    PRT_TRY(prt_replace(editor, &proposal, &node, 1));

    const size_t position = position_of(editor, node);
    prt_node *fused = (prt_node *)editor->entries[position].node;
    PRT_ASSERT(fused->part_count == 1);
    set_producer(editor, fused, PRT_NO_PRODUCER);
    fused->output_count = 1;
    set_producer(editor, fused, position);
    return PRT_OK;
}

prt_status prt_annotate(prt_editor *editor, const prt_node *node, const char *note)
{
    prt_node *copy = prt_region_allocate(&editor->scratch, 1, sizeof *copy);

    if (!copy)
        return prt_out_of_memory(editor->error);
    *copy = *node;
    copy->note = note;
    editor->entries[position_of(editor, node)].node = copy;
    return PRT_OK;
}
