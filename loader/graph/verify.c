/* Walks a graph in the order in which it runs, and notes for each value whether it has been defined. */
#include "loader/graph/verify.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/interface/environment.h"

typedef struct value_state {
    bool is_defined;
    bool is_fixed;              /* a constant, or computed from constants alone */
    const prt_node *visible_in; /* the last fused node whose parts were allowed to read it */
} value_state;

typedef struct verifier {
    const prt_graph *graph;
    value_state *values;
    prt_error *error;
} verifier;

#define FAULT(state, ...) prt_fail((state)->error, PRT_INVALID_MODEL, __VA_ARGS__)

static const char *name_of(const verifier *state, prt_value_id id)
{
    return state->graph->values[id].name;
}

static size_t count_all_inputs(const prt_node *node)
{
    return node->input_count + node->extra_count;
}

static prt_status check_range(const verifier *state, prt_value_id id)
{
    if (id >= state->graph->value_count)
        return FAULT(state, "value %" PRIu32 " is out of range: the graph has %zu", id, state->graph->value_count);
    return PRT_OK;
}

static prt_status define(verifier *state, prt_value_id id)
{
    PRT_TRY(check_range(state, id));
    if (state->values[id].is_defined)
        return FAULT(state, "value \"%s\" is defined twice", name_of(state, id));
    state->values[id].is_defined = true;
    return PRT_OK;
}

/* ---- What holds for every node, in the graph or as a part ---- */

static prt_status check_ids(const verifier *state, const prt_value_id *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] != PRT_NO_VALUE)
            PRT_TRY(check_range(state, ids[i]));
    return PRT_OK;
}

static prt_status check_captures(const verifier *state, const prt_node *node, const prt_graph *body)
{
    for (size_t i = 0; i < body->capture_count; i++) {
        const size_t input = body->captures[i].input;

        if (input < node->input_count || input >= count_all_inputs(node) || node->inputs[input] == PRT_NO_VALUE)
            return FAULT(state, "a body captures input %zu, which is not one of the node's extra inputs", input);
    }
    return PRT_OK;
}

static prt_status check_fields(const verifier *state, const prt_node *node)
{
    if (!node->name || !*node->name || !node->op)
        return FAULT(state, "it lacks a name or an operator");
    if (node->output_count == 0 || node->outputs[0] == PRT_NO_VALUE)
        return FAULT(state, "it has no output 0");
    if (node->part_count > 0 && (node->origin || !node->rewrite))
        return FAULT(state, "a fused node must name its rewrite, and no origin");
    if (node->part_count == 0 && !node->origin)
        return FAULT(state, "it has neither parts nor an origin");
    PRT_TRY(check_ids(state, node->inputs, count_all_inputs(node)));
    PRT_TRY(check_ids(state, node->outputs, node->output_count));
    for (size_t i = 0; i < node->body_count; i++)
        PRT_TRY(check_captures(state, node, &node->bodies[i]));
    return PRT_OK;
}

/* A node on constants may be waiting to be folded, as a DequantizeLinear of weights does. */
static void mark_fixed_outputs(verifier *state, const prt_node *node)
{
    if (!prt_node_is_foldable(node))
        return;
    for (size_t i = 0; i < count_all_inputs(node); i++)
        if (node->inputs[i] != PRT_NO_VALUE && !state->values[node->inputs[i]].is_fixed)
            return;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            state->values[node->outputs[i]].is_fixed = true;
}

/* Puts `what "name" (Type)` in front of a fault's message. */
static prt_status blame(const verifier *state, const char *what, const prt_node *node, prt_status status)
{
    if (status != PRT_OK)
        prt_error_prefix(state->error, "%s \"%.200s\" (%s)", what, node->name ? node->name : "",
                         node->op ? node->op->name : "no operator");
    return status;
}

/* ---- Fused nodes. A part's outputs are no definitions, because the part may also be in the graph by itself, or be a
 * part of several nodes. ---- */

static void make_visible(verifier *state, const prt_node *fused, const prt_value_id *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] != PRT_NO_VALUE)
            state->values[ids[i]].visible_in = fused;
}

static prt_status check_part(verifier *state, const prt_node *fused, const prt_node *part)
{
    PRT_TRY(check_fields(state, part));
    for (size_t i = 0; i < count_all_inputs(part); i++) {
        const prt_value_id id = part->inputs[i];

        if (id != PRT_NO_VALUE && state->values[id].visible_in != fused && !state->values[id].is_fixed)
            return FAULT(state, "it reads \"%s\", which is not an input of the fused node or made by an earlier part",
                         name_of(state, id));
    }
    make_visible(state, fused, part->outputs, part->output_count);
    mark_fixed_outputs(state, part);
    return PRT_OK;
}

static prt_status check_parts(verifier *state, const prt_node *fused)
{
    if (fused->part_count == 0)
        return PRT_OK;

    make_visible(state, fused, fused->inputs, count_all_inputs(fused));
    for (size_t i = 0; i < fused->part_count; i++)
        PRT_TRY(blame(state, "part", fused->parts[i], check_part(state, fused, fused->parts[i])));

    const prt_node *last = fused->parts[fused->part_count - 1];
    for (size_t i = 0; i < fused->output_count; i++)
        if (i >= last->output_count || fused->outputs[i] != last->outputs[i])
            return FAULT(state, "its output %zu is not that of its last part", i);

    /* Only now, because the parts of a part overwrite `visible_in`. */
    for (size_t i = 0; i < fused->part_count; i++)
        PRT_TRY(blame(state, "part", fused->parts[i], check_parts(state, fused->parts[i])));
    return PRT_OK;
}

/* ---- The graph ---- */

static prt_status check_node(verifier *state, const prt_node *node)
{
    PRT_TRY(check_fields(state, node));
    for (size_t i = 0; i < count_all_inputs(node); i++)
        if (node->inputs[i] != PRT_NO_VALUE && !state->values[node->inputs[i]].is_defined)
            return FAULT(state, "it reads \"%s\", which nothing before it defines", name_of(state, node->inputs[i]));
    PRT_TRY(check_parts(state, node));
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE)
            PRT_TRY(define(state, node->outputs[i]));
    mark_fixed_outputs(state, node);
    return PRT_OK;
}

/* Constants, inputs and captures. An input with a default is the one value that may be two of these. */
static prt_status define_initial_values(verifier *state)
{
    const prt_graph *graph = state->graph;

    for (size_t i = 0; i < graph->default_count; i++)
        PRT_TRY(define(state, graph->inputs[graph->input_count + i]));
    for (size_t id = 0; id < graph->value_count; id++)
        if (graph->values[id].constant)
            state->values[id] = (value_state){.is_defined = true, .is_fixed = true};
    for (size_t i = 0; i < graph->input_count; i++)
        PRT_TRY(define(state, graph->inputs[i]));
    for (size_t i = 0; i < graph->capture_count; i++)
        PRT_TRY(define(state, graph->captures[i].value));
    return PRT_OK;
}

static prt_status check_graph(verifier *state)
{
    const prt_graph *graph = state->graph;

    PRT_TRY(define_initial_values(state));
    for (size_t i = 0; i < graph->node_count; i++)
        PRT_TRY(blame(state, "node", graph->nodes[i], check_node(state, graph->nodes[i])));
    for (size_t i = 0; i < graph->output_count; i++) {
        PRT_TRY(check_range(state, graph->outputs[i]));
        if (!state->values[graph->outputs[i]].is_defined)
            return FAULT(state, "nothing defines the graph's output \"%s\"", name_of(state, graph->outputs[i]));
    }
    return PRT_OK;
}

prt_status prt_verify_graph(const prt_graph *graph, prt_error *error)
{
    const prt_allocator *allocator = prt_default_allocator();
    verifier state = {
        .graph = graph, .values = prt_allocate(allocator, graph->value_count, sizeof *state.values), .error = error};
    const prt_status status = state.values ? check_graph(&state) : prt_out_of_memory(error);

    prt_release(allocator, state.values);
    return status;
}

void prt_stop_at_fault(prt_status status, const prt_error *error, const char *pass)
{
    if (PRT_ASSERTIONS_ARE_ON && status == PRT_INVALID_MODEL) {
        fprintf(stderr, "PlumbRT: the graph is invalid after %s: %s\n", pass, error->message);
        abort();
    }
}
