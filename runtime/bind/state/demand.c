/* One pass from a graph's last node to its first finds what is needed of each value: nothing, its last position, or
 * all of it.
 *
 * A node that treats each position alone, such as a MatMul by weights, passes the need for the last position on to its
 * inputs. Where that ends, the binder narrows the value with a view (last_position.c). All later nodes then see only
 * the view, so a node is narrowed only if no later one needs all of its inputs. */
#include "runtime/bind/state/demand.h"

#include "runtime/bind/state/in_place.h"

typedef enum need { NEEDS_NOTHING = 0, NEEDS_LAST_POSITION, NEEDS_ALL } need;

static bool is_wanted(const prt_frame_output *output)
{
    return !output->is_skipped || output->state;
}

static void need_inputs(const prt_node *node, uint32_t narrowed, uint8_t *needs)
{
    for (size_t i = 0; i < node->input_count + node->extra_count; i++) {
        const need wanted = i < 32 && (narrowed & PRT_INPUT(i)) ? NEEDS_LAST_POSITION : NEEDS_ALL;

        if (node->inputs[i] != PRT_NO_VALUE)
            needs[node->inputs[i]] = PRT_MAX(needs[node->inputs[i]], wanted);
    }
}

/* Parts may read values that their fused node does not, such as the bounds of a Slice. */
static void need_inputs_of_parts(const prt_node *node, uint8_t *needs)
{
    for (size_t number = 0; number < node->part_count; number++) {
        const prt_node *part = node->parts[number];

        for (size_t i = 0; i < part->input_count + part->extra_count; i++)
            if (part->inputs[i] != PRT_NO_VALUE && needs[part->inputs[i]] == NEEDS_NOTHING)
                needs[part->inputs[i]] = NEEDS_ALL;
        need_inputs_of_parts(part, needs);
    }
}

static bool can_narrow(const prt_node *node, uint32_t inputs, const uint8_t *needs)
{
    for (size_t i = 0; i < PRT_MIN(node->input_count + node->extra_count, 32); i++)
        if ((inputs & PRT_INPUT(i)) && needs[node->inputs[i]] == NEEDS_ALL)
            return false;
    return true;
}

static void follow_node(prt_frame *frame, const prt_node *node, uint8_t *needs)
{
    const uint32_t positional_inputs = frame->graph->cache->nodes[node->id].positional_inputs;
    prt_node_state *own = &frame->nodes[node->id];
    need wanted = NEEDS_NOTHING;

    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            wanted = PRT_MAX(wanted, needs[node->outputs[i]]);
    own->is_skipped = wanted == NEEDS_NOTHING;
    own->narrowed_inputs =
        wanted == NEEDS_LAST_POSITION && can_narrow(node, positional_inputs, needs) ? positional_inputs : 0;
    for (size_t i = 0; i < PRT_MAX_UPDATED_OUTPUTS; i++)
        own->updated[i] = NULL;
    if (own->is_skipped)
        return;
    need_inputs(node, own->narrowed_inputs, needs);
    need_inputs_of_parts(node, needs);
}

/* The output that the value is, if it is one and nothing else reads it. */
static prt_frame_output *only_output(const prt_frame *frame, prt_value_id value)
{
    const prt_graph *graph = frame->graph;
    prt_frame_output *found = NULL;

    if (value == PRT_NO_VALUE || graph->cache->values[value].is_read)
        return NULL;
    for (size_t i = 0; i < graph->output_count; i++) {
        if (graph->outputs[i] == value && found)
            return NULL;
        if (graph->outputs[i] == value)
            found = &frame->outputs[i];
    }
    return found;
}

prt_status prt_body_follow_demand(prt_frame *body, const prt_node *node)
{
    const prt_frame *parent = body->parent;
    const prt_graph *graph = body->graph;

    if (!(node->op->flags & PRT_BRANCHES) || !parent->has_demands)
        return PRT_OK;
    for (size_t i = 0; i < graph->capture_count; i++)
        body->inputs[i].state = prt_state_of_input(parent, node->inputs[graph->captures[i].input]);
    for (size_t i = 0; i < graph->output_count; i++) {
        const prt_frame_output *outer = i < node->output_count ? only_output(parent, node->outputs[i]) : NULL;

        body->outputs[i].state = outer ? outer->state : NULL;
        body->outputs[i].is_skipped = outer && outer->is_skipped;
        body->outputs[i].keeps_last_position = outer && outer->keeps_last_position;
    }
    return prt_frame_follow_demand(body);
}

static prt_status follow_in_bodies(prt_frame *frame, const prt_node *node)
{
    for (size_t i = 0; i < node->output_count && (node->op->flags & PRT_BRANCHES); i++) {
        prt_frame_output *output = only_output(frame, node->outputs[i]);

        if (output)
            output->is_left_to_branch = true;
    }
    for (size_t i = 0; i < prt_body_frame_count(frame, node->id); i++)
        if (frame->nodes[node->id].bodies[i])
            PRT_TRY(prt_body_follow_demand(frame->nodes[node->id].bodies[i], node));
    return PRT_OK;
}

prt_status prt_frame_follow_demand(prt_frame *frame)
{
    const prt_graph *graph = frame->graph;
    prt_region scratch = {.allocator = prt_frame_allocator(frame)};
    uint8_t *needs = prt_region_allocate(&scratch, graph->value_count, sizeof *needs);

    PRT_ASSERT(frame->bound_count == 0);
    if (!needs)
        return prt_out_of_memory(&frame->instance->error);
    frame->has_demands = true;
    for (size_t i = 0; i < graph->output_count; i++) {
        const need wanted = frame->outputs[i].keeps_last_position ? NEEDS_LAST_POSITION : NEEDS_ALL;

        if (is_wanted(&frame->outputs[i]))
            needs[graph->outputs[i]] = PRT_MAX(needs[graph->outputs[i]], wanted);
    }
    for (size_t i = graph->node_count; i-- > 0;)
        follow_node(frame, graph->nodes[i], needs);
    prt_region_release(&scratch);
    if (!PRT_BUILDS_STATE)
        return PRT_OK;
    prt_frame_find_updaters(frame);
    for (size_t i = 0; i < graph->node_count; i++)
        PRT_TRY(follow_in_bodies(frame, graph->nodes[i]));
    return PRT_OK;
}
