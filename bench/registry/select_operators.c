/* For OPS_FROM: prints the operators, elementwise functions and families of fast kernels that some models need.
 *
 * usage: select_operators [OPERATOR...] -- [MODEL...] */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bench/registry/lowerings.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/conv/pool.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/registry.h"
#include "kernels/simd/processor.h"
#include "runtime/bind/plan.h"
#include "runtime/graph/compact_weights.h"

static const char *const domains[] = {
    [PRT_DOMAIN_onnx] = "onnx",           [PRT_DOMAIN_ml] = "ml",
    [PRT_DOMAIN_preview] = "preview",     [PRT_DOMAIN_tensorflow] = "tensorflow",
    [PRT_DOMAIN_microsoft] = "microsoft", [PRT_DOMAIN_internal] = "internal",
};

/* Each returns a bit for every family that it has met. */
static uint64_t select_graph(const prt_graph *graph);

static uint64_t select_operator(const prt_operator *op)
{
    if (op->domain == PRT_DOMAIN_tflite) {
        puts("tflite");
        return 0;
    }
    printf("operator %s %s\n", op->name, domains[op->domain]);
    return UINT64_C(1) << op->family;
}

static uint64_t select_node(const prt_node *node)
{
    uint64_t families = select_operator(node->op);

    for (const prt_node *source = node->lowered_from; source; source = source->lowered_from)
        select_operator(source->op);
    if (node->op->family == PRT_FAMILY_ELEMENTWISE)
        printf("function %d\n", ((const prt_elementwise_params *)node->params)->function);
    for (size_t i = 0; i < node->part_count; i++)
        families |= select_node(node->parts[i]);
    for (size_t i = 0; i < node->body_count; i++)
        families |= select_graph(&node->bodies[i]);
    return families;
}

static uint64_t select_graph(const prt_graph *graph)
{
    uint64_t families = 0;

    for (size_t i = 0; i < graph->node_count; i++)
        families |= select_node(graph->nodes[i]);
    return families;
}

/* An elementwise node that is part of a convolution or a product is float32 arithmetic. Any other may need the kernels
 * for other types. */
static void select_lone_elementwise(const prt_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];

        if (node->op->family == PRT_FAMILY_ELEMENTWISE)
            puts("lone");
        for (size_t body = 0; body < node->body_count; body++)
            select_lone_elementwise(&node->bodies[body]);
    }
}

static bool is_half(int64_t type)
{
    return type == PRT_FLOAT16 || type == PRT_BFLOAT16;
}

static bool has_half_port(const prt_port *ports, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_half(ports[i].type))
            return true;
    return false;
}

/* Whether the attribute can make its node's result half. */
static bool gives_halves(const prt_attribute *attribute)
{
    if (attribute->type == PRT_ATTRIBUTE_TENSOR)
        return is_half(attribute->tensor->type);
    return attribute->type == PRT_ATTRIBUTE_INT && is_half(attribute->ints[0]) &&
           (strcmp(attribute->name, "to") == 0 || strstr(attribute->name, "type"));
}

/* For a model's graph. Every half begins at a port, a constant or a node whose attribute asks for it. */
static bool has_halves(const prt_graph *graph)
{
    bool is_found = has_half_port(graph->input_ports, graph->input_count) ||
                    has_half_port(graph->output_ports, graph->output_count);

    for (const prt_value *value = graph->values; value < graph->values + graph->value_count; value++)
        is_found |= is_half(value->type_in_file) || (value->constant && is_half(value->constant->type));
    for (size_t i = 0; i < graph->node_count; i++) {
        const prt_node *node = graph->nodes[i];

        for (size_t attribute = 0; attribute < node->attribute_count; attribute++)
            is_found |= gives_halves(&node->attributes[attribute]);
        for (size_t body = 0; body < node->body_count; body++)
            is_found |= has_halves(&node->bodies[body]);
    }
    return is_found;
}

/* The parts of an integer node read dequantized weights, but run only if the backends refuse it. */
static bool reads_compact_weights(const prt_graph *graph, const prt_node *const *nodes, size_t count)
{
    bool is_found = false;

    for (size_t i = 0; i < count; i++) {
        const prt_node *node = nodes[i];

        for (size_t input = 0; input < node->input_count; input++) {
            const prt_value_id value = node->inputs[input];
            const prt_tensor *constant = value == PRT_NO_VALUE ? NULL : graph->values[value].constant;

            is_found |= constant && constant->lazy && constant->lazy->compact;
        }
        if (node->op->family != PRT_FAMILY_INTEGER_CONV && node->op->family != PRT_FAMILY_INTEGER_MATMUL)
            is_found |= reads_compact_weights(graph, node->parts, node->part_count);
        for (const prt_graph *body = node->bodies; body && body < node->bodies + node->body_count; body++)
            is_found |= reads_compact_weights(body, body->nodes, body->node_count);
    }
    return is_found;
}

/* Whether a Conv's channels-last vectors are full: with the filters of a group, or with the channels of a depthwise
 * one. */
static bool fills_vectors(const prt_graph *graph, const prt_node *node)
{
    const prt_tensor *weights = graph->values[node->inputs[PRT_CONV_WEIGHTS]].constant;
    const int64_t groups = ((const prt_conv_params *)node->params)->groups;

    if (!weights || weights->shape.rank < 2)
        return false;

    const int64_t filters = weights->shape.dims[0];

    return (filters == groups && weights->shape.dims[1] == 1 ? filters : filters / groups) >= PRT_MAX_LANES;
}

/* Whether a Conv may be ungrouped, 3x3 and of stride 1. */
static bool may_use_winograd(const prt_graph *graph, const prt_node *node)
{
    const prt_tensor *weights = graph->values[node->inputs[PRT_CONV_WEIGHTS]].constant;
    const prt_conv_params *params = node->params;
    const prt_ints strides = params->window.strides;

    if (params->groups != 1 || (strides.count > 0 && strides.items[0] != 1))
        return false;
    return !weights || weights->shape.rank == 0 || weights->shape.dims[weights->shape.rank - 1] == 3;
}

/* A depthwise convolution has kernels of its own for windows 5 and 7 wide, and so has one with small groups. */
static void select_depthwise(const prt_graph *graph, const prt_node *node)
{
    const prt_tensor *weights = graph->values[node->inputs[PRT_CONV_WEIGHTS]].constant;

    if (((const prt_conv_params *)node->params)->groups == 1)
        return;
    if (!weights || weights->shape.rank < 2 || weights->shape.dims[1] > 1)
        puts("windows groups");

    bool is_wide = !weights;
    for (size_t axis = 2; weights && axis < weights->shape.rank; axis++)
        is_wide |= weights->shape.dims[axis] > 3;
    if (is_wide)
        puts("windows wide");
}

/* The kernels over planes are for convolutions with few filters, and for pools other than plain global ones. */
static void select_windows(const prt_graph *graph, const prt_node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const prt_node *node = nodes[i];
        const prt_family family = node->op->family;
        const prt_pool_params *pool = family == PRT_FAMILY_POOL ? node->params : NULL;

        if (family == PRT_FAMILY_CONV_TRANSPOSE || (family == PRT_FAMILY_CONV && !fills_vectors(graph, node)))
            puts("windows convs");
        if (family == PRT_FAMILY_CONV && may_use_winograd(graph, node))
            puts("windows winograd");
        if (family == PRT_FAMILY_CONV || family == PRT_FAMILY_CONV_TRANSPOSE)
            select_depthwise(graph, node);
        if (family == PRT_FAMILY_INTEGER_POOL || (pool && (!pool->is_global || pool->kind == PRT_POOL_LP)))
            puts("windows pools");
        if (family != PRT_FAMILY_CONV)
            select_windows(graph, node->parts, node->part_count);
        for (const prt_graph *body = node->bodies; body && body < node->bodies + node->body_count; body++)
            select_windows(body, (const prt_node *const *)body->nodes, body->node_count);
    }
}

static bool select_name(const char *name, uint64_t *families);

static bool select_names(const char *const *names, uint64_t *families)
{
    while (*names && select_name(*names, families))
        names++;
    return !*names;
}

/* Without a model, attributes and rewrites may ask for any function or window, and for any part of a lowering. */
static bool select_every_form(const prt_operator *op, uint64_t *families)
{
    const lowering_parts *parts = op->lower ? parts_of_lowering(op) : NULL;

    *families |= select_operator(op);
    if (op->family == PRT_FAMILY_ELEMENTWISE)
        puts("function all\nlone");
    if (op->family == PRT_FAMILY_CONV || op->family == PRT_FAMILY_CONV_TRANSPOSE)
        puts("windows convs\nwindows winograd\nwindows groups\nwindows wide");
    if (op->family == PRT_FAMILY_POOL || op->family == PRT_FAMILY_INTEGER_POOL)
        puts("windows pools");
    if (op->family == PRT_FAMILY_GATHER_BLOCKS || strcmp(op->name, "MatMulNBits") == 0)
        puts("compact");
    return !parts || (select_names(parts->main, families) && select_names(parts->others, families));
}

static bool select_name(const char *name, uint64_t *families)
{
    bool is_known = false;

    for (size_t i = 0; i < prt_operator_count; i++) {
        if (strcmp(prt_operators[i]->name, name) != 0)
            continue;
        if (!select_every_form(prt_operators[i], families))
            return false;
        is_known = true;
    }
    if (!is_known)
        fprintf(stderr, "OPS: there is no operator %s; docs/operators.md lists them\n", name);
    return is_known;
}

/* Loading widens halves with Casts, whose fast kernels are needed only if the plan keeps one. */
static void select_halves(void)
{
    puts("halves");
    select_operator(prt_find_operator(PRT_DOMAIN_onnx, "Cast"));
}

/* A state is an input beside the one that changes. Old files list all their weights as inputs with a default. */
static bool may_keep_state(const prt_graph *graph)
{
    return graph->input_count > 1 || (graph->default_count > 0 && graph->output_count > 1);
}

/* Nodes that the plan folds away need their operators, but no fast kernels. */
static bool select_model(const char *path, uint64_t *families)
{
    prt_model *model = NULL;
    prt_plan *plan = NULL;
    prt_error error;
    const bool is_read = prt_model_load_file(path, NULL, &model, &error) == PRT_OK &&
                         prt_plan_create(model, NULL, &plan, &error) == PRT_OK;

    if (is_read) {
        select_graph(&model->graph);
        *families |= select_graph(&plan->graph);
        if (has_halves(&model->graph))
            select_halves();
        if (reads_compact_weights(&plan->graph, plan->graph.nodes, plan->graph.node_count))
            puts("compact");
        if (may_keep_state(&model->graph))
            puts("state");
        select_lone_elementwise(&plan->graph);
        select_windows(&plan->graph, (const prt_node *const *)plan->graph.nodes, plan->graph.node_count);
    } else {
        fprintf(stderr, "OPS_FROM: %s\n", error.message);
    }
    prt_plan_destroy(plan);
    prt_model_destroy(model);
    return is_read;
}

int main(int argc, char **argv)
{
    /* Reorders are copies, and the loader makes these two operators' nodes itself. */
    uint64_t families = UINT64_C(1) << PRT_FAMILY_COPY;
    bool is_fine = select_name("Constant", &families) && select_name("Identity", &families), at_models = false;
    size_t model_count = 0;

    for (int i = 1; i < argc && is_fine; i++) {
        model_count += at_models;
        if (!at_models && strcmp(argv[i], "--") == 0)
            at_models = true;
        else
            is_fine = at_models ? select_model(argv[i], &families) : select_name(argv[i], &families);
    }

    /* No model says which types there are, so a build that can cast is taken to be for halves too. */
    if (model_count == 0 && (families >> PRT_FAMILY_CAST & 1)) {
        select_halves();
        puts("compact");
    }
    if (model_count == 0)
        puts("state");
    printf("families 0x%" PRIx64 "ULL\n", families);
    return is_fine ? 0 : 2;
}
