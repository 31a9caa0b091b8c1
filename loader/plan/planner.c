/* Makes a plan's graphs from a model's: rewrites each, copies its nodes into the plan with ids, and gives each node
 * its placement. */
#include "loader/plan/planner.h"

#include "built_families.h"
#include "loader/graph/verify.h"
#include "loader/plan/positions.h"
#include "loader/rewrite/rewrites.h"
#include "runtime/base/hash_table.h"

typedef struct planner {
    prt_plan *plan;
    prt_region scratch;
    prt_hash_table pins; /* from a node's name to its pin_use */
    prt_error *error;
} planner;

typedef struct pin_use {
    prt_placement placement;
    bool is_used;
} pin_use;

static prt_status plan_graph(planner *state, const prt_graph *source, const prt_graph *outer, const prt_node *owner,
                             prt_graph *graph);

static void mark_used_pins(const planner *state, const prt_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        pin_use *use = prt_hash_table_find(&state->pins, graph->nodes[i]->name);

        if (use)
            use->is_used = true;
        for (size_t body = 0; body < graph->nodes[i]->body_count; body++)
            mark_used_pins(state, &graph->nodes[i]->bodies[body]);
    }
}

static prt_status index_pins(planner *state)
{
    const prt_options *options = &state->plan->options;

    for (size_t i = 0; i < options->pin_count; i++) {
        pin_use *use = prt_hash_table_find(&state->pins, options->pins[i].name);

        if (!use) {
            use = prt_region_allocate(&state->scratch, 1, sizeof *use);
            if (!use || !prt_hash_table_add(&state->pins, &state->scratch, options->pins[i].name, use))
                return prt_out_of_memory(state->error);
        }
        use->placement = options->pins[i].placement;
    }
    if (options->pin_count > 0)
        mark_used_pins(state, &state->plan->model->graph);
    for (size_t i = 0; i < options->pin_count; i++)
        if (!((const pin_use *)prt_hash_table_find(&state->pins, options->pins[i].name))->is_used)
            return prt_fail(state->error, PRT_INVALID_ARGUMENT,
                            "the placement names node \"%.200s\", which is not among the model's computing nodes",
                            options->pins[i].name);
    return PRT_OK;
}

static size_t count_ids(const prt_node *node)
{
    size_t count = 1;

    for (size_t i = 0; i < node->part_count; i++)
        count += count_ids(node->parts[i]);
    return count;
}

/* A fused node is placed as its first part is. It must split if its parts differ, or one is pinned to ref. */
static void choose_placement(const planner *state, const prt_graph *graph, prt_node_info *info)
{
    const prt_options *options = &state->plan->options;
    const prt_node *node = info->node;
    const pin_use *use = node->part_count == 0 ? prt_hash_table_find(&state->pins, node->name) : NULL;

    info->is_pinned = use != NULL;
    info->placement = use ? use->placement : prt_default_placement(options);
    info->placement.forbid_winograd |= options->forbid_winograd;
    if (node->lowered_from && node->lowered_from->needs_float32)
        info->placement.precision = PRT_PRECISION_FP32;
    for (size_t i = 0; i < node->part_count; i++) {
        const prt_node_info *part = &graph->cache->nodes[node->parts[i]->id];

        if (i == 0)
            info->placement = part->placement;
        info->must_split |= part->must_split || (part->is_pinned && part->placement.backend == PRT_BACKEND_REF) ||
                            part->placement.backend != info->placement.backend ||
                            part->placement.precision != info->placement.precision;
    }
}

/* Bodies hold the constants that they capture, so the node no longer passes those in. */
static prt_status plan_bodies(planner *state, const prt_graph *graph, prt_node *node)
{
    const size_t input_count = node->input_count + node->extra_count;
    prt_graph *bodies = prt_region_allocate(&state->plan->region, node->body_count, sizeof *bodies);
    prt_value_id *inputs = prt_region_copy(&state->plan->region, node->inputs, input_count, sizeof *inputs);

    if (!bodies || !inputs)
        return prt_out_of_memory(state->error);
    for (size_t i = 0; i < node->body_count; i++)
        PRT_TRY(plan_graph(state, &node->bodies[i], graph, node, &bodies[i]));
    for (size_t i = node->input_count; i < input_count; i++)
        if (graph->values[inputs[i]].constant)
            inputs[i] = PRT_NO_VALUE;
    node->bodies = bodies;
    node->inputs = inputs;
    return PRT_OK;
}

static void note_uses(const prt_graph *graph, const prt_node *node)
{
    prt_value_info *values = graph->cache->values;

    for (size_t i = 0; i < node->input_count + node->extra_count; i++) {
        if (node->inputs[i] == PRT_NO_VALUE)
            continue;
        values[node->inputs[i]].last_use = PRT_MAX(values[node->inputs[i]].last_use, node->id);
        values[node->inputs[i]].is_read = true;
    }
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE && !values[node->outputs[i]].producer)
            values[node->outputs[i]].producer = node;
}

/* Copies a node and its parts into the plan, with the next ids. */
static prt_status number_node(planner *state, prt_graph *graph, const prt_node *source, const prt_node **copy)
{
    prt_node *node = prt_region_allocate(&state->plan->region, 1, sizeof *node);
    const prt_node **parts = prt_region_allocate(&state->plan->region, source->part_count, sizeof *parts);

    if (!node || !parts)
        return prt_out_of_memory(state->error);
    *node = *source;
    node->id = graph->id_count++;
    node->parts = parts;
    if (node->body_count > 0)
        PRT_TRY(plan_bodies(state, graph, node));
    note_uses(graph, node);
    for (size_t i = 0; i < node->part_count; i++)
        PRT_TRY(number_node(state, graph, source->parts[i], &parts[i]));

    prt_node_info *info = &graph->cache->nodes[node->id];
    info->node = *copy = node;
    info->after = graph->id_count;
    info->positional_inputs = PRT_BUILDS_STATE ? prt_positional_inputs(graph, node) : 0;
    choose_placement(state, graph, info);
    return PRT_OK;
}

static prt_status create_cache(planner *state, prt_graph *graph, size_t id_count)
{
    prt_plan *plan = state->plan;
    prt_shared_cache *cache = graph->cache = prt_region_allocate(&plan->region, 1, sizeof *cache);

    if (!cache)
        return prt_out_of_memory(state->error);
    *cache = (prt_shared_cache){.nodes = prt_region_allocate(&plan->region, id_count, sizeof *cache->nodes),
                                .values = prt_region_allocate(&plan->region, graph->value_count, sizeof *cache->values),
                                .node_count = id_count,
                                .value_count = graph->value_count,
                                .next = plan->caches};
    if (!cache->nodes || !cache->values)
        return prt_out_of_memory(state->error);
    plan->caches = cache;
    for (size_t i = 0; i < graph->output_count; i++)
        cache->values[graph->outputs[i]].last_use = SIZE_MAX;
    return PRT_OK;
}

static prt_status finish_graph(planner *state, const prt_editor *editor, prt_graph *graph)
{
    prt_value *values = prt_region_allocate(&state->plan->region, editor->value_count, sizeof *values);
    const prt_node **nodes = prt_region_allocate(&state->plan->region, editor->entry_count, sizeof *nodes);
    size_t id_count = 0;

    if (!values || !nodes)
        return prt_out_of_memory(state->error);
    for (size_t i = 0; i < editor->value_count; i++)
        values[i] = editor->values[i].value;
    for (size_t i = 0; i < editor->entry_count; i++)
        id_count += editor->entries[i].node ? count_ids(editor->entries[i].node) : 0;
    graph->values = values;
    graph->value_count = editor->value_count;
    graph->nodes = nodes;
    graph->node_count = graph->id_count = 0;
    PRT_TRY(create_cache(state, graph, id_count));
    for (size_t i = 0; i < editor->value_count; i++)
        graph->cache->values[i].bypassed = editor->values[i].bypassed;
    for (size_t i = 0; i < editor->entry_count; i++)
        if (editor->entries[i].node)
            PRT_TRY(number_node(state, graph, editor->entries[i].node, &nodes[graph->node_count++]));
    PRT_ASSERT(graph->id_count == id_count);
    prt_assert_valid_graph(graph, "numbering its nodes");
    return PRT_OK;
}

/* What the outer graph has folded is a constant in the body too, and no longer a capture. */
static prt_status capture_constants(prt_editor *editor, const prt_graph *outer, const prt_node *owner, prt_graph *graph)
{
    prt_capture *kept = prt_region_allocate(&editor->plan->region, graph->capture_count, sizeof *kept);
    size_t count = 0;

    if (!kept)
        return prt_out_of_memory(editor->error);
    for (size_t i = 0; i < graph->capture_count; i++) {
        const prt_capture capture = graph->captures[i];
        const prt_tensor *constant = outer->values[owner->inputs[capture.input]].constant;

        editor->values[capture.value].value.constant = constant;
        if (!constant)
            kept[count++] = capture;
    }
    graph->captures = kept;
    graph->capture_count = count;
    return PRT_OK;
}

/* `outer` and `owner` are NULL for the main graph. */
static prt_status plan_graph(planner *state, const prt_graph *source, const prt_graph *outer, const prt_node *owner,
                             prt_graph *graph)
{
    prt_editor editor;

    *graph = *source;
    prt_status status = prt_editor_begin(&editor, state->plan, graph, state->error);
    if (status == PRT_OK)
        status = outer ? capture_constants(&editor, outer, owner, graph) : prt_fold_declared_shapes(&editor);
    if (status == PRT_OK)
        status = prt_rewrite_graph(&editor);
    if (status == PRT_OK)
        status = finish_graph(state, &editor, graph);
    prt_editor_end(&editor);
    return status;
}

static prt_status drop_fed_defaults(planner *state, const bool *is_fed, prt_graph *graph)
{
    prt_value *values = prt_region_copy(&state->scratch, graph->values, graph->value_count, sizeof *values);

    if (!values)
        return prt_out_of_memory(state->error);
    for (size_t i = 0; i < graph->default_count; i++)
        if (is_fed[i])
            values[graph->inputs[graph->input_count + i]].constant = NULL;
    graph->values = values;
    return PRT_OK;
}

prt_status prt_plan_graphs(prt_plan *plan, const bool *is_fed, prt_graph *graph, prt_error *error)
{
    planner state = {.plan = plan, .scratch = {.allocator = &plan->options.allocator}, .error = error};
    prt_graph source = plan->model->graph;

    plan->lazy_constants = prt_region_allocate(&state.scratch, PRT_WEIGHT_BUCKETS, sizeof *plan->lazy_constants);

    prt_status status = plan->lazy_constants ? index_pins(&state) : prt_out_of_memory(error);
    if (status == PRT_OK && is_fed)
        status = drop_fed_defaults(&state, is_fed, &source);
    for (size_t i = 0; i < plan->options.image_count && status == PRT_OK; i++)
        status = prt_prepend_image_conversion(&source, &plan->options.images[i], &plan->region, error);
    if (status == PRT_OK)
        status = plan_graph(&state, &source, NULL, NULL, graph);
    if (status == PRT_OK)
        prt_protect_exact_zeros(graph);
    plan->lazy_constants = NULL;
    prt_region_release(&state.scratch);
    return status;
}
