/* Runs a model, or the part of it that some values need, and records values for the checker. */
#include "bench/checker/reference.h"

#include "bench/common/console.h"

#include <string.h>

prt_status open_session(const prt_model *model, const prt_options *options, session *opened, prt_error *error)
{
    prt_options repeatable = *options;

    repeatable.fixed_draw = PRT_MAX(options->fixed_draw, 1U);
    *opened = (session){0};
    PRT_TRY(prt_plan_create(model, &repeatable, &opened->plan, error));
    return prt_context_create(opened->plan, &opened->context, error);
}

void close_session(session *opened)
{
    prt_context_destroy(opened->context);
    prt_plan_destroy(opened->plan);
    *opened = (session){0};
}

prt_options default_options_for(const prt_options *like, prt_backend_choice backend)
{
    prt_options options = *prt_options_or_defaults(NULL);

    options.backend = backend;
    options.skip_fusion = backend == PRT_BACKEND_REF;
    options.threads = like->threads;
    options.seed = like->seed;
    return options;
}

/* The graph with `values` as its outputs, and only the nodes that they need. */
static prt_graph cut_graph(const prt_graph *graph, value_list values, prt_region *region)
{
    prt_value_id *outputs = ALLOCATE(region, values.count, prt_value_id);
    prt_port *ports = ALLOCATE(region, values.count, prt_port);
    bool *is_needed = ALLOCATE(region, graph->value_count, bool);
    node_list nodes = {0};
    prt_graph cut = *graph;

    for (size_t i = 0; i < values.count; i++) {
        outputs[i] = values.items[i].id;
        ports[i].name = graph->values[outputs[i]].name;
        is_needed[outputs[i]] = true;
    }
    mark_ancestors(graph, is_needed);
    for (size_t i = 0; i < graph->node_count; i++)
        if (is_marked(graph->nodes[i], is_needed))
            *APPEND(region, nodes.items, nodes.count) = graph->nodes[i];
    cut.nodes = nodes.items;
    cut.node_count = nodes.count;
    cut.outputs = outputs;
    cut.output_ports = ports;
    cut.output_count = values.count;
    return cut;
}

prt_status compute_values(const prt_graph *graph, const input_set *inputs, const prt_options *options,
                          value_list values, prt_region *region, prt_error *error)
{
    prt_tensor *outputs = ALLOCATE(region, values.count, prt_tensor);
    prt_model model = *inputs->model;
    session run;

    if (values.count == 0)
        return PRT_OK;
    model.graph = cut_graph(graph, values, region);
    prt_status status = open_session(&model, options, &run, error);
    if (status == PRT_OK)
        status = run_on_inputs(run.context, inputs, region, outputs, error);
    close_session(&run);
    for (size_t i = 0; i < values.count; i++)
        values.items[i].tensor = &outputs[i];
    return status;
}

typedef struct recorder {
    reference *run;
    const model_map *map;
    const run_editor *editor;
    size_t done;
} recorder;

/* Other runtimes round its activations to 8 bits. */
static bool has_quantized_gates(const prt_node *node)
{
    return strcmp(node->op->name, "DynamicQuantizeLSTM") == 0;
}

static uint8_t traits_of(const prt_node *node, prt_type type)
{
    uint8_t traits = 0;

    if (type == PRT_FLOAT16)
        traits |= FOLLOWS_FLOAT16;
    if (type == PRT_BFLOAT16 || int8_block_of(node) > 0 || has_quantized_gates(node))
        traits |= FOLLOWS_8_BITS;
    if (selects_items(node))
        traits |= FOLLOWS_SELECTION;
    if (node->op->flags & PRT_NEVER_FOLDED)
        traits |= FOLLOWS_RANDOM;
    return traits;
}

static prt_status begin_step(void *data, prt_frame *frame, prt_step *step)
{
    const recorder *state = data;

    (void)frame;
    if (state->editor && runs_nodes(step->kind))
        state->editor->before(state->editor->data, step);
    return PRT_OK;
}

static prt_status record_step(void *data, prt_frame *frame, prt_step *step)
{
    recorder *state = data;
    reference *run = state->run;
    const graph_map *graph =
        runs_nodes(step->kind) ? graph_holding(state->map, prt_node_first_origin(step->node)) : NULL;

    if (!graph)
        return PRT_OK;
    if (!graph->top_owner)
        state->done++;
    if (!state->editor)
        show_progress("reference run", state->done, state->map->model->graph.node_count);
    for (size_t i = 0; i < step->node->output_count; i++) {
        if (step->node->outputs[i] >= graph->graph->value_count)
            continue;
        const size_t slot = graph->first_slot + step->node->outputs[i];
        run->follows[slot] |= traits_of(step->node, type_in_file(state->map, slot, step->call.outputs[i]->type));
        if (state->editor)
            state->editor->after(state->editor->data, step, slot, step->call.outputs[i]);
        if (!run->is_wanted[slot] || run->values[slot])
            continue;
        prt_tensor *copy = ALLOCATE(&run->memory, 1, prt_tensor);
        PRT_TRY(prt_frame_read(frame, step->call.outputs[i], &run->memory, copy, step->call.error));
        run->values[slot] = copy;
    }
    return PRT_OK;
}

reference new_reference(const model_map *map, input_set inputs, prt_region *region)
{
    return (reference){.inputs = inputs, .memory = new_region(), .is_wanted = ALLOCATE(region, map->slot_count, bool)};
}

prt_status record_run(reference *run, const model_map *map, prt_context *context, const run_editor *editor,
                      prt_error *error)
{
    recorder state = {.run = run, .map = map, .editor = editor};

    forget_reference(run);
    run->values = ALLOCATE(&run->memory, map->slot_count, const prt_tensor *);
    run->follows = ALLOCATE(&run->memory, map->slot_count, uint8_t);
    prt_tensor *outputs = ALLOCATE(&run->memory, map->model->graph.output_count, prt_tensor);
    prt_context_set_observer(context, &(prt_observer){.before = begin_step, .after = record_step, .data = &state});
    const prt_status status = run_on_inputs(context, &run->inputs, &run->memory, outputs, error);
    prt_context_set_observer(context, NULL);
    propagate_flags(map, run->follows);
    run->outputs = status == PRT_OK ? outputs : NULL;
    return status;
}

prt_status record_reference(reference *run, const model_map *map, const prt_options *like, prt_error *error)
{
    const prt_options options = default_options_for(like, PRT_BACKEND_REF);
    session opened;

    prt_status status = open_session(map->model, &options, &opened, error);
    if (status == PRT_OK)
        status = record_run(run, map, opened.context, NULL, error);
    close_session(&opened);
    return status;
}

void forget_reference(reference *run)
{
    prt_region_release(&run->memory);
    *run = (reference){.inputs = run->inputs, .memory = new_region(), .is_wanted = run->is_wanted};
}

prt_type coarsest_type(const reference *run, size_t slot, prt_type own)
{
    if (prt_type_in(own, PRT_SMALL_FLOAT_TYPES))
        return own;
    if (own == PRT_BFLOAT16 || (run->follows[slot] & FOLLOWS_8_BITS))
        return PRT_BFLOAT16;
    return run->follows[slot] & FOLLOWS_FLOAT16 ? PRT_FLOAT16 : own;
}
