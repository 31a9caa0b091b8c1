#include "bench/rtcheck/reference.h"

#include "bench/common/console.h"

prt_status open_session(const prt_model *model, const prt_options *options, session *opened, prt_error *error)
{
    *opened = (session){0};
    PRT_TRY(prt_plan_create(model, options, &opened->plan, error));
    return prt_context_create(opened->plan, &opened->context, error);
}

void close_session(session *opened)
{
    prt_context_destroy(opened->context);
    prt_plan_destroy(opened->plan);
    *opened = (session){0};
}

prt_options plain_options(const prt_options *like, prt_backend_choice backend)
{
    prt_options options = *prt_options_or_defaults(NULL);

    options.backend = backend;
    options.threads = like->threads;
    return options;
}

/* The graph with `values` as its outputs, and only the nodes that they need. */
static prt_graph cut_graph(const prt_graph *graph, value_list values, prt_region *region)
{
    prt_value_id *outputs = TAKE(region, values.count, prt_value_id);
    prt_port *ports = TAKE(region, values.count, prt_port);
    bool *is_needed = TAKE(region, graph->value_count, bool);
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
    prt_tensor *outputs = TAKE(region, values.count, prt_tensor);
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
    size_t done;
} recorder;

static prt_status record_step(void *data, prt_frame *frame, prt_step *step)
{
    recorder *state = data;
    reference *run = state->run;
    const graph_map *graph =
        runs_nodes(step->kind) ? graph_holding(state->map, prt_node_first_origin(step->node)) : NULL;

    if (!graph)
        return PRT_OK;
    state->done += !graph->top_owner;
    show_progress("reference run", state->done, state->map->model->graph.node_count);
    for (size_t i = 0; i < step->node->output_count; i++) {
        const prt_value_id id = step->node->outputs[i];
        if (id >= graph->graph->value_count || !run->is_wanted[graph->first_slot + id] ||
            run->values[graph->first_slot + id])
            continue;
        prt_tensor *copy = TAKE(&run->memory, 1, prt_tensor);
        PRT_TRY(prt_frame_read(frame, step->call.outputs[i], &run->memory, copy, step->call.error));
        run->values[graph->first_slot + id] = copy;
    }
    return PRT_OK;
}

reference new_reference(const model_map *map, input_set inputs, prt_region *region)
{
    return (reference){.inputs = inputs, .memory = new_region(), .is_wanted = TAKE(region, map->slot_count, bool)};
}

prt_status record_reference(reference *run, const model_map *map, const prt_options *like, prt_error *error)
{
    const prt_options options = plain_options(like, PRT_BACKEND_REF);
    recorder state = {run, map, 0};
    session opened;

    forget_reference(run);
    run->values = TAKE(&run->memory, map->slot_count, const prt_tensor *);
    prt_tensor *outputs = TAKE(&run->memory, map->model->graph.output_count, prt_tensor);
    prt_status status = open_session(map->model, &options, &opened, error);
    if (status == PRT_OK) {
        prt_context_set_observer(opened.context, &(prt_observer){.after = record_step, .data = &state});
        status = run_on_inputs(opened.context, &run->inputs, &run->memory, outputs, error);
    }
    close_session(&opened);
    run->outputs = status == PRT_OK ? outputs : NULL;
    return status;
}

void forget_reference(reference *run)
{
    prt_region_release(&run->memory);
    run->memory = new_region();
    run->values = NULL;
    run->outputs = NULL;
}
