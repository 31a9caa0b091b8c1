/* Inputs that have a default. A plan folds and packs them like any constant, since old files list all their weights as
 * inputs. A context that sets some moves to a graph that is planned with just those as data, which the plan keeps. */
#include "runtime/exec/context.h"

static bool is_planned_for(const prt_graph *graph, const prt_frame *frame)
{
    for (size_t i = graph->input_count; i < graph->input_count + graph->default_count; i++) {
        const bool is_data = !graph->values[graph->inputs[i]].constant;

        if (is_data != frame->inputs[i].is_set)
            return false;
    }
    return true;
}

/* The caller holds the plan's lock. */
static prt_status find_or_plan_graph(prt_plan *plan, prt_frame *frame, const prt_graph **graph, prt_error *error)
{
    *graph = &plan->graph;
    if (is_planned_for(*graph, frame))
        return PRT_OK;
    for (const prt_fed_graph *known = plan->fed_graphs; known; known = known->next) {
        *graph = &known->graph;
        if (is_planned_for(*graph, frame))
            return PRT_OK;
    }

    prt_fed_graph *made = prt_region_allocate(&plan->region, 1, sizeof *made);
    bool *is_fed = prt_region_allocate(&frame->scratch, plan->graph.default_count, sizeof *is_fed);
    if (!made || !is_fed)
        return prt_out_of_memory(error);
    for (size_t i = 0; i < plan->graph.default_count; i++)
        is_fed[i] = frame->inputs[plan->graph.input_count + i].is_set;
    PRT_TRY(plan->plan_graphs(plan, is_fed, &made->graph, error));
    made->next = plan->fed_graphs;
    plan->fed_graphs = made;
    *graph = &made->graph;
    return PRT_OK;
}

/* Hands over what the application has set and bound. */
static void move_ports(prt_frame *from, prt_frame *to)
{
    for (size_t i = 0; i < from->graph->input_count + from->graph->default_count; i++) {
        const prt_region empty = to->inputs[i].memory;

        to->inputs[i].version.tensor = from->inputs[i].version.tensor;
        to->inputs[i].version.allocation = from->inputs[i].version.allocation;
        to->inputs[i].state = from->inputs[i].state;
        to->inputs[i].is_set = from->inputs[i].is_set;
        to->inputs[i].is_copy = from->inputs[i].is_copy;
        to->inputs[i].memory = from->inputs[i].memory;
        from->inputs[i].memory = empty;
    }
    for (size_t i = 0; i < from->graph->output_count; i++) {
        to->outputs[i].buffer = from->outputs[i].buffer;
        to->outputs[i].device_buffer = from->outputs[i].device_buffer;
        to->outputs[i].state = from->outputs[i].state;
        to->outputs[i].is_skipped = from->outputs[i].is_skipped;
        to->outputs[i].keeps_last_position = from->outputs[i].keeps_last_position;
        to->outputs[i].capacity = from->outputs[i].capacity;
    }
}

static prt_status change_graph(prt_context *context)
{
    prt_plan *plan = context->instance.plan;
    const prt_graph *graph = NULL;
    prt_frame *frame = NULL;

    prt_mutex_lock(&plan->lock);
    const prt_status status = find_or_plan_graph(plan, context->frame, &graph, &context->instance.error);
    prt_mutex_unlock(&plan->lock);
    PRT_TRY(status);

    PRT_TRY(prt_frame_create(&context->instance, NULL, graph, &frame));
    move_ports(context->frame, frame);
    prt_move_observations(context, graph);
    context->has_new_demands |= context->frame->has_demands;
    prt_frame_destroy(context->frame);
    context->frame = frame;
    return PRT_OK;
}

prt_status prt_context_follow_defaults(prt_context *context)
{
    if (context->has_new_defaults && !is_planned_for(context->frame->graph, context->frame))
        PRT_TRY(change_graph(context));
    context->has_new_defaults = false;
    return PRT_OK;
}
