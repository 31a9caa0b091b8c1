/* A graph of float16 or bfloat16 computes in float32, as it does in ONNX Runtime. That lets it use every float32 kernel
 * and fusion, and a square inside a normalisation cannot overflow. This pass retypes the graph as it is loaded, so the
 * reference and the checker see what the other backends see.
 *
 * A value that the file has as half is either *narrow* or *wide*:
 *
 *   - Inputs and constants are narrow, and stay so while nodes only move them. An embedding table is never widened.
 *   - A node that computes takes wide operands and gives wide results. A narrow operand gets a Cast first. The planner
 *     folds that of a weight lazily, and kernels pack such weights as halves (runtime/graph/compact_weights.h).
 *   - A wide value gets a Cast back for an output of its graph, and for an operator whose types are not known here.
 *   - The file's own Cast to half rounds only if something could tell: another Cast, a comparison or a selection.
 *
 *     in the file, all float16        afterwards
 *     e = Gather(table, ids)          e  = Gather(table, ids)
 *     y = MatMul(e, w)                e' = Cast(e), w' = Cast(w), y = MatMul(e', w'), and the output is Cast(y) */
#include "loader/graph/widen_halves.h"

#include <string.h>

#include "kernels/ops/elementwise/cast.h"
#include "kernels/ops/registry.h"
#include "loader/graph/types.h"
#include "loader/graph/verify.h"
#include "runtime/interface/environment.h"

enum { CAST_OPSET = 13 };

typedef struct value_state {
    prt_type type; /* in the file, where that can be told */
    bool is_wide;
    bool is_fixed; /* it follows from constants alone */
    bool is_output, must_be_rounded;
    bool is_read, is_wanted_narrow; /* by some node, perhaps through views that keep every element */
    prt_value_id twin;              /* the same value in the other width, or PRT_NO_VALUE */
} value_state;

typedef struct widener {
    prt_builder *builder;
    prt_graph *graph;
    value_state *states; /* of the values that the graph had at first */

    /* The new lists, which grow. */
    prt_value *values;
    const prt_node **nodes;
    size_t value_count, value_capacity, node_count, node_capacity;
} widener;

static prt_status widen_graph(prt_builder *builder, prt_graph *graph, const prt_node *owner, const value_state *outer,
                              prt_type *output_types);

static bool is_half(prt_type type)
{
    return prt_type_in(type, PRT_HALF_TYPES);
}

static prt_type type_in_file(const void *data, prt_value_id value)
{
    return ((const widener *)data)->states[value].type;
}

/* ---- Which nodes compute in float32 ---- */

static bool only_moves(const prt_node *node)
{
    const prt_family family = node->op->family;

    return node->op->view || family == PRT_FAMILY_COPY || (family >= PRT_FAMILY_GATHER && family <= PRT_FAMILY_TRILU);
}

static bool can_tell_rounding(const widener *state, const prt_node *node)
{
    if (!only_moves(node))
        return node->op->family == PRT_FAMILY_CAST || (node->op->flags & (PRT_EXACT | PRT_DISCONTINUOUS)) != 0;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] != PRT_NO_VALUE && state->states[node->outputs[i]].must_be_rounded)
            return true;
    return false;
}

/* A Cast after such a view would hide it from the fusions, and after an Expand it would convert more. */
static bool keeps_every_element(const prt_node *node)
{
    return node->op->view && node->output_count == 1 && strcmp(node->op->name, "Slice") != 0;
}

/* These families have kernels for halves, which spare a node that stands alone the passes of its two Casts. */
static bool has_half_kernels(prt_family family)
{
    return family == PRT_FAMILY_ELEMENTWISE || (family >= PRT_FAMILY_REDUCE && family <= PRT_FAMILY_TOP_K);
}

static bool may_stay_narrow(const widener *state, const prt_node *node)
{
    if (only_moves(node) || node->op->family == PRT_FAMILY_CAST)
        return true;
    return has_half_kernels(node->op->family) && !state->states[node->outputs[0]].is_read;
}

static bool wants_narrow(const widener *state, const prt_node *node, size_t input, const value_state *view)
{
    if (node->op->family == PRT_FAMILY_CAST && ((const prt_cast_params *)node->params)->to == PRT_FLOAT32)
        return false;
    return !prt_has_operand_type(node, input) || (view ? view->is_wanted_narrow : may_stay_narrow(state, node));
}

static void note_readers(widener *state)
{
    const prt_graph *graph = state->graph;

    for (size_t i = 0; i < graph->output_count; i++) {
        value_state *output = &state->states[graph->outputs[i]];

        output->is_output = output->must_be_rounded = output->is_wanted_narrow = true;
    }
    for (size_t position = graph->node_count; position-- > 0;) {
        const prt_node *node = graph->nodes[position];
        const bool can_tell = node->body_count > 0 || can_tell_rounding(state, node);
        const value_state *view = keeps_every_element(node) ? &state->states[node->outputs[0]] : NULL;

        for (size_t i = 0; i < node->input_count + node->extra_count; i++) {
            if (node->inputs[i] == PRT_NO_VALUE || !prt_node_reads_elements(node, i))
                continue;
            state->states[node->inputs[i]].is_read |= !view || view->is_read;
            state->states[node->inputs[i]].must_be_rounded |= can_tell;
            state->states[node->inputs[i]].is_wanted_narrow |= wants_narrow(state, node, i, view);
        }
    }
}

static bool computes_wide(const widener *state, const prt_node *node)
{
    const prt_type type = prt_operand_type(node, type_in_file, state);
    const value_state *result = &state->states[node->outputs[0]];
    bool has_wide_operand = false;

    if (!is_half(type))
        return false;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!prt_has_operand_type(node, i))
            continue;

        const value_state *operand = &state->states[node->inputs[i]];
        if (operand->type != type && operand->type != PRT_UNDEFINED)
            return false; /* the shape rule is to judge that */
        has_wide_operand |= operand->is_wide;
    }

    if (keeps_every_element(node) && result->is_read && !result->is_wanted_narrow && !result->is_fixed)
        return true;

    /* A Concat that extends a cache narrows the new part, instead of widening all of it and narrowing that again. */
    if (only_moves(node))
        return has_wide_operand && !(result->is_output && (node->op->flags & PRT_CONCATENATES));
    return has_wide_operand || result->is_read || !has_half_kernels(node->op->family);
}

/* ---- Adding values and nodes ---- */

static prt_status append_node(widener *state, const prt_node *node)
{
    if (!prt_reserve(&state->builder->budget.allocator, &state->nodes, &state->node_capacity, state->node_count + 1,
                     sizeof *state->nodes))
        return prt_out_of_memory(state->builder->error);
    state->nodes[state->node_count++] = node;
    return PRT_OK;
}

static prt_status add_cast(widener *state, const char *name, prt_value_id from, prt_value_id to, int64_t type)
{
    prt_builder *builder = state->builder;
    const prt_attribute attribute = {.name = "to", .type = PRT_ATTRIBUTE_INT, .count = 1, .ints = &type};
    const prt_node cast = {.name = name,
                           .op = prt_find_operator(PRT_DOMAIN_onnx, "Cast"),
                           .opset = CAST_OPSET,
                           .inputs = &from,
                           .input_count = 1,
                           .outputs = &to,
                           .output_count = 1,
                           .attributes = &attribute,
                           .attribute_count = 1};
    prt_node *node = prt_node_copy(&cast, builder->region);

    if (!node)
        return prt_out_of_memory(builder->error);
    node->origin = node;
    PRT_TRY(prt_parse_node(node, builder->region, builder->error));
    return append_node(state, node);
}

/* Replaces `*value` by its twin. The Cast takes the name of the first node that needs it. */
static prt_status change_width(widener *state, const char *node_name, prt_value_id *value)
{
    prt_builder *builder = state->builder;
    value_state *own = &state->states[*value];

    if (own->twin == PRT_NO_VALUE) {
        const prt_type type = own->is_wide ? own->type : PRT_FLOAT32;
        const char *name = prt_region_join(builder->region, state->values[*value].name, "/", prt_type_name(type));

        if (!name || state->value_count >= PRT_NO_VALUE ||
            !prt_reserve(&builder->budget.allocator, &state->values, &state->value_capacity, state->value_count + 1,
                         sizeof *state->values))
            return prt_out_of_memory(builder->error);
        own->twin = (prt_value_id)state->value_count++;
        state->values[own->twin] = (prt_value){.name = name};
        PRT_TRY(add_cast(state, node_name, *value, own->twin, type));
    }
    *value = own->twin;
    return PRT_OK;
}

static void mark_wide(widener *state, prt_value_id value)
{
    state->states[value].is_wide = true;
    state->values[value].type_in_file = state->states[value].type;
}

/* ---- One node ---- */

static prt_status retype_cast(widener *state, const prt_node *node)
{
    const value_state *source = &state->states[node->inputs[0]], *result = &state->states[node->outputs[0]];
    const bool is_from_float = source->is_wide || source->type == PRT_FLOAT32;
    prt_value_id input = node->inputs[0];

    if (is_half(result->type) && is_from_float && !source->is_fixed && !result->must_be_rounded) {
        mark_wide(state, node->outputs[0]);
        return add_cast(state, node->name, input, node->outputs[0], PRT_FLOAT32);
    }
    if (source->is_wide && !prt_type_in(result->type, PRT_FLOAT_TYPES))
        PRT_TRY(change_width(state, node->name, &input));

    /* What a CastLike is to be like may be wide now. */
    if (node->input_count > 1 && is_half(result->type))
        return add_cast(state, node->name, input, node->outputs[0], result->type);
    *(prt_value_id *)node->inputs = input;
    return append_node(state, node);
}

/* An If gives what its branches give, and a Loop or Scan ends with what its body ends with. */
static prt_status retype_bodies(widener *state, const prt_node *node)
{
    for (size_t i = 0; i < node->body_count; i++) {
        prt_graph *body = (prt_graph *)&node->bodies[i];
        prt_type *types = prt_region_allocate(&state->builder->scratch, body->output_count, sizeof *types);
        const size_t skipped = strcmp(node->op->name, "Loop") == 0;

        if (!types)
            return prt_out_of_memory(state->builder->error);
        PRT_TRY(widen_graph(state->builder, body, node, state->states, types));
        if (!skipped && strcmp(node->op->name, "If") != 0 && strcmp(node->op->name, "Scan") != 0)
            continue;
        for (size_t output = 0; output < node->output_count && output + skipped < body->output_count; output++)
            if (node->outputs[output] != PRT_NO_VALUE)
                state->states[node->outputs[output]].type = types[output + skipped];
    }
    return PRT_OK;
}

static void describe_outputs(widener *state, const prt_node *node)
{
    bool is_fixed = prt_node_is_foldable(node);

    for (size_t i = 0; i < node->input_count; i++)
        is_fixed &= node->inputs[i] == PRT_NO_VALUE || state->states[node->inputs[i]].is_fixed;
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i] == PRT_NO_VALUE)
            continue;
        state->states[node->outputs[i]].type = prt_result_type(node, i, type_in_file, state);
        state->states[node->outputs[i]].is_fixed = is_fixed;
    }
}

static prt_status retype_node(widener *state, const prt_node *node)
{
    prt_value_id *inputs = (prt_value_id *)node->inputs;

    describe_outputs(state, node);
    if (node->op->family == PRT_FAMILY_CAST)
        return retype_cast(state, node);
    PRT_TRY(retype_bodies(state, node));

    const bool is_wide = computes_wide(state, node);
    for (size_t i = 0; i < node->input_count && !(node->op->flags & PRT_READS_SHAPES); i++) {
        if (inputs[i] == PRT_NO_VALUE)
            continue;

        const value_state *input = &state->states[inputs[i]];
        if (input->is_wide != (is_wide && (is_half(input->type) || prt_has_operand_type(node, i))))
            PRT_TRY(change_width(state, node->name, &inputs[i]));
    }
    for (size_t i = 0; i < node->output_count && is_wide; i++)
        if (node->outputs[i] != PRT_NO_VALUE && prt_gives_operand_type(node, i))
            mark_wide(state, node->outputs[i]);
    return append_node(state, node);
}

/* ---- One graph ---- */

/* A body captures a value in the width that it has outside. */
static void describe_sources(widener *state, const prt_node *owner, const value_state *outer)
{
    const prt_graph *graph = state->graph;

    for (size_t i = 0; i < graph->value_count; i++) {
        const prt_tensor *constant = graph->values[i].constant;

        state->states[i].twin = PRT_NO_VALUE;
        state->states[i].is_fixed = constant != NULL;
        if (constant && constant->kind == PRT_TENSOR)
            state->states[i].type = constant->type;
    }
    for (size_t i = 0; i < graph->input_count; i++)
        if (graph->input_ports[i].kind == PRT_TENSOR && !graph->input_ports[i].is_optional)
            state->states[graph->inputs[i]].type = graph->input_ports[i].type;
    for (size_t i = 0; owner && i < graph->capture_count; i++) {
        const value_state *captured = &outer[owner->inputs[graph->captures[i].input]];

        state->states[graph->captures[i].value].type = captured->type;
        if (captured->is_wide)
            mark_wide(state, graph->captures[i].value);
    }
}

static const char *producer_name(const prt_graph *graph, prt_value_id value)
{
    for (size_t position = graph->node_count; position-- > 0;)
        for (size_t i = 0; i < graph->nodes[position]->output_count; i++)
            if (graph->nodes[position]->outputs[i] == value)
                return graph->nodes[position]->name;
    return graph->values[value].name;
}

static prt_status retype_graph(widener *state, prt_type *output_types)
{
    prt_graph *graph = state->graph;
    prt_value_id *outputs = (prt_value_id *)graph->outputs;

    note_readers(state);
    for (size_t i = 0; i < graph->node_count; i++)
        PRT_TRY(retype_node(state, graph->nodes[i]));
    for (size_t i = 0; i < graph->output_count; i++) {
        if (output_types)
            output_types[i] = state->states[outputs[i]].type;
        if (state->states[outputs[i]].is_wide)
            PRT_TRY(change_width(state, producer_name(graph, outputs[i]), &outputs[i]));
    }
    if (state->value_count == graph->value_count) {
        memcpy((prt_value *)graph->values, state->values, state->value_count * sizeof *state->values);
        for (size_t i = 0; i < graph->node_count; i++)
            ((const prt_node **)graph->nodes)[i] = state->nodes[i];
        return PRT_OK;
    }
    graph->values = prt_region_copy(state->builder->region, state->values, state->value_count, sizeof *state->values);
    graph->value_count = state->value_count;
    graph->nodes = prt_region_copy(state->builder->region, state->nodes, state->node_count, sizeof *state->nodes);
    graph->node_count = state->node_count;
    return graph->values && graph->nodes ? PRT_OK : prt_out_of_memory(state->builder->error);
}

/* `owner` and `outer` are NULL for the main graph, and so is `output_types`, which receives those in the file. */
static prt_status widen_graph(prt_builder *builder, prt_graph *graph, const prt_node *owner, const value_state *outer,
                              prt_type *output_types)
{
    const prt_allocator *allocator = &builder->budget.allocator;
    widener state = {.builder = builder,
                     .graph = graph,
                     .states = prt_allocate(allocator, graph->value_count, sizeof *state.states),
                     .value_count = graph->value_count};
    prt_status status;

    if (state.states &&
        prt_reserve(allocator, &state.values, &state.value_capacity, graph->value_count, sizeof *state.values)) {
        memcpy(state.values, graph->values, graph->value_count * sizeof *state.values);
        describe_sources(&state, owner, outer);
        status = retype_graph(&state, output_types);
    } else {
        status = prt_out_of_memory(builder->error);
    }
    prt_release(allocator, state.states);
    prt_release(allocator, state.values);
    prt_release(allocator, state.nodes);
    if (status == PRT_OK)
        prt_assert_valid_graph(graph, "widening its halves");
    return status;
}

prt_status prt_widen_halves(prt_builder *builder, prt_graph *graph)
{
    return widen_graph(builder, graph, NULL, NULL, NULL);
}
