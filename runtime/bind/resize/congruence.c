/* Finding the records that must have the same results as an earlier one at every length.
 *
 * Values that vary are put into groups, whose members have equal shapes and strides, and equal elements if those are
 * known. Inputs are grouped by how they look now, which each resize checks again. The rest follows by induction: if two
 * records do the same, and each pair of their operands is either in one group or is equal and does not vary, then their
 * outputs are in one group too. */
#include <string.h>

#include "runtime/bind/resize/resize.h"
#include "runtime/bind/state/state.h"

enum {
    MAX_JUDGED_ELEMENTS = 64, /* shape rules and claims read no larger operand, unless it is among the shape inputs */
    MAX_LEADER_SEARCH = 256
};

/* The stride along an axis of length 1 means nothing, as long as it stays so short. */
static bool lie_alike(const prt_tensor *a, const prt_tensor *b)
{
    return a->kind == PRT_TENSOR && b->kind == PRT_TENSOR && a->type == b->type && a->constness == b->constness &&
           prt_shape_equal(&a->shape, &b->shape) && prt_tensor_same_layout(a, b);
}

static bool look_alike(const prt_tensor *a, const prt_tensor *b)
{
    return lie_alike(a, b) && memcmp(a->strides, b->strides, a->shape.rank * sizeof *a->strides) == 0;
}

static const prt_value_version *group_of(const prt_tensor *tensor)
{
    const prt_value_version *version = prt_version_of(tensor);

    return version->variation->like ? version->variation->like : version;
}

/* ---- Inputs ---- */

static bool are_alike_states(const prt_tensor *a, const prt_tensor *b)
{
    return prt_state_of(a) && prt_state_of(b) && look_alike(a, b) &&
           prt_state_of(a)->capacity == prt_state_of(b)->capacity;
}

void prt_group_inputs(prt_frame *frame)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        const prt_value_version *input = &frame->inputs[i].version, *like = NULL;

        for (size_t j = 0; input->variation && j < i && !like; j++)
            if (frame->inputs[j].version.variation &&
                are_alike_states(&input->tensor, &frame->inputs[j].version.tensor))
                like = &frame->inputs[j].version;
        if (input->variation && input->variation->like != like) {
            input->variation->like = like;
            frame->variation_count++;
        }
    }
}

bool prt_inputs_stay_grouped(const prt_frame *frame)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        const prt_value_version *input = &frame->inputs[i].version;

        if (input->variation && input->variation->like &&
            !are_alike_states(&input->tensor, &input->variation->like->tensor))
            return false;
    }
    return true;
}

/* ---- Nodes ---- */

/* Numbers a value by its place in a fused node: as one of its inputs, or as the output of one of its parts. */
static size_t place_in(const prt_graph *graph, const prt_node *fused, prt_value_id value)
{
    const size_t input_count = fused->input_count + fused->extra_count;

    for (size_t i = 0; i < input_count; i++)
        if (fused->inputs[i] == value)
            return i;
    for (size_t id = fused->id + 1; id < graph->cache->nodes[fused->id].after; id++)
        if (graph->cache->nodes[id].node->outputs[0] == value)
            return input_count + id - fused->id;
    return SIZE_MAX;
}

static bool have_same_form(const prt_node *a, const prt_node *b)
{
    return prt_nodes_are_alike(a, b) && a->extra_count == b->extra_count && a->output_count == b->output_count &&
           a->part_count == b->part_count && a->precondition == b->precondition && a->min_rank == b->min_rank;
}

/* A fused node's shape rule may look at its parts, so those must be alike, and be connected alike. */
static bool do_the_same(const prt_graph *graph, const prt_node *a, const prt_node *b)
{
    const prt_node_info *nodes = graph->cache->nodes;

    if (!have_same_form(a, b))
        return false;
    for (size_t part = 1; a->part_count > 0 && a->id + part < nodes[a->id].after; part++) {
        const prt_node *x = nodes[a->id + part].node, *y = nodes[b->id + part].node;

        if (!have_same_form(x, y))
            return false;
        for (size_t i = 0; i < x->input_count + x->extra_count; i++)
            if (place_in(graph, a, x->inputs[i]) != place_in(graph, b, y->inputs[i]))
                return false;
    }
    return true;
}

/* ---- Records ---- */

static bool are_alike_operands(const prt_record *record, size_t input, const prt_tensor *a, const prt_tensor *b)
{
    const prt_node *node = record->call->node;

    if (!a || !b || a == b)
        return a == b;
    if (!prt_variation_of(a) != !prt_variation_of(b) || !(prt_variation_of(a) ? look_alike(a, b) : lie_alike(a, b)))
        return false;
    if (a->constness == PRT_DATA && prt_node_infers_from(node, input))
        return false;
    if (prt_variation_of(a))
        return group_of(a) == group_of(b);
    if (a->constness == PRT_DATA)
        return prt_version_of(a)->offset == prt_version_of(b)->offset;
    if (a->on_device)
        return prt_tensor_count(a) > MAX_JUDGED_ELEMENTS;
    if (record->kind == PRT_RECORD_STEP && prt_tensor_count(a) > MAX_JUDGED_ELEMENTS &&
        !prt_node_infers_from(node, input))
        return true;
    return a->type != PRT_STRING && prt_same_constant(a, b);
}

static size_t room_of(const prt_value_version *version)
{
    const prt_allocation *allocation = version->allocation;

    if (allocation && allocation->state)
        return allocation->state->capacity;
    return allocation && allocation->tensor == &version->tensor ? allocation->room : 0;
}

static bool are_alike_results(const prt_tensor *a, const prt_tensor *b)
{
    if (!a || !b)
        return a == b;

    const prt_value_version *x = prt_version_of(a), *y = prt_version_of(b);
    if (!look_alike(a, b) || !x->variation != !y->variation || x->offset != y->offset)
        return false;
    return !x->variation || (!prt_state_of(a) == !prt_state_of(b) && room_of(x) == room_of(y));
}

static bool may_use_winograd(const prt_step *step)
{
    return prt_sums_products(step->call.node->op->family) && !step->forbid_winograd;
}

static bool are_alike_steps(const prt_bound_step *a, const prt_bound_step *b)
{
    const prt_step *x = &a->step, *y = &b->step;

    return x->kind == y->kind && x->backend == y->backend && x->kernel == y->kernel &&
           x->packing_key == y->packing_key && x->precision == y->precision &&
           may_use_winograd(x) == may_use_winograd(y) && x->prefers_contiguous == y->prefers_contiguous &&
           x->prefers_half == y->prefers_half && a->outputs_in_state == b->outputs_in_state;
}

static bool are_congruent(const prt_graph *graph, const prt_record *a, const prt_record *b)
{
    const prt_call *x = a->call, *y = b->call;

    if (x->node->op != y->node->op || a->kind != b->kind || a->kind == PRT_RECORD_CONVERTED || x->deferred ||
        y->deferred || (a->bound && !are_alike_steps(a->bound, b->bound)) || !do_the_same(graph, x->node, y->node))
        return false;
    for (size_t i = 0; i < x->input_count + x->node->extra_count; i++)
        if (!are_alike_operands(a, i, x->inputs[i], y->inputs[i]))
            return false;
    for (size_t i = 0; i < x->output_count; i++)
        if (!are_alike_results(x->outputs[i], y->outputs[i]))
            return false;
    return true;
}

/* Puts the outputs into the groups of the leader's, if there is one. Returns whether the record has work left. */
static bool join_groups(const prt_record *record)
{
    bool has_work = !record->leader || record->kind == PRT_RECORD_STEP;

    for (size_t i = 0; i < record->call->output_count; i++) {
        prt_tensor *output = record->call->outputs[i];
        const prt_tensor *model = record->leader ? record->leader->call->outputs[i] : NULL;

        if (!prt_variation_of(output))
            continue;
        prt_variation_of(output)->like = model ? prt_version_of(model) : NULL;
        if (model && record->kind == PRT_RECORD_KNOWN) {
            output->data = model->data;
            has_work |= prt_variation_of(model)->has_varying_shape;
        }
    }
    return has_work;
}

void prt_group_records(const prt_frame *frame, prt_segment *segment)
{
    const prt_record *leaders[MAX_LEADER_SEARCH];
    size_t leader_count = 0;

    for (prt_record **link = &segment->volatile_records; *link;) {
        prt_record *record = *link;

        record->leader = NULL;
        for (size_t i = 0; i < PRT_MIN(leader_count, MAX_LEADER_SEARCH) && !record->leader; i++)
            if (are_congruent(frame->graph, leaders[i], record))
                record->leader = leaders[i];
        if (!record->leader)
            leaders[leader_count++ % MAX_LEADER_SEARCH] = record;
        if (join_groups(record))
            link = &record->next_volatile;
        else
            *link = record->next_volatile;
    }
}
