/* The graph verifier accepts a sound graph, and names each fault that is planted in it. */
#include "loader/graph/verify.h"

#include <criterion/criterion.h>
#include <string.h>

#include "kernels/ops/registry.h"

enum { X, W, CONDITION, SUM, RECTIFIED, NEGATED, Y, VALUE_COUNT };

/* sum = Add(x, w) and rectified = Relu(sum), fused; negated = Neg(rectified); y = If(condition), capturing negated. */
static prt_value values[VALUE_COUNT];
static prt_node add, relu, fused, negate, choice;
static const prt_node *parts[2], *nodes[3];
static prt_capture capture;
static prt_graph graph, body;

/* The ids last until the end of the block that uses this. */
#define IDS(...) ((const prt_value_id[]){__VA_ARGS__})

/* `ids` is the output, and then the inputs. */
static void make_node(prt_node *node, const char *name, const char *type, const prt_value_id *ids, size_t input_count)
{
    *node = (prt_node){.name = name,
                       .op = prt_find_operator(PRT_DOMAIN_onnx, type),
                       .inputs = ids + 1,
                       .input_count = input_count,
                       .outputs = ids,
                       .output_count = 1,
                       .origin = node};
}

static void make_sound_graph(void)
{
    static const char *const names[VALUE_COUNT] = {[X] = "x",
                                                   [W] = "w",
                                                   [CONDITION] = "condition",
                                                   [SUM] = "sum",
                                                   [RECTIFIED] = "rectified",
                                                   [NEGATED] = "negated",
                                                   [Y] = "y"};
    static const prt_value_id add_ids[] = {SUM, X, W}, relu_ids[] = {RECTIFIED, SUM}, fused_ids[] = {RECTIFIED, X};
    static const prt_value_id negate_ids[] = {NEGATED, RECTIFIED}, choice_ids[] = {Y, CONDITION, NEGATED};
    static const prt_value_id inputs[] = {X, CONDITION, W}, outputs[] = {Y};
    static const prt_tensor weights;

    for (size_t i = 0; i < VALUE_COUNT; i++)
        values[i] = (prt_value){.name = names[i], .constant = i == W ? &weights : NULL};
    make_node(&add, "add", "Add", add_ids, 2);
    make_node(&relu, "relu", "Relu", relu_ids, 1);
    make_node(&fused, "fused", "Relu", fused_ids, 1);
    make_node(&negate, "negate", "Neg", negate_ids, 1);
    make_node(&choice, "choice", "If", choice_ids, 1);
    parts[0] = &add;
    parts[1] = &relu;
    fused.parts = parts;
    fused.part_count = 2;
    fused.rewrite = "test";
    fused.origin = NULL;
    capture = (prt_capture){.input = 1};
    body = (prt_graph){.captures = &capture, .capture_count = 1};
    choice.bodies = &body;
    choice.body_count = choice.extra_count = 1;
    nodes[0] = &fused;
    nodes[1] = &negate;
    nodes[2] = &choice;
    graph = (prt_graph){.values = values,
                        .value_count = VALUE_COUNT,
                        .nodes = nodes,
                        .node_count = PRT_COUNT(nodes),
                        .inputs = inputs,
                        .input_count = 2,
                        .default_count = 1,
                        .outputs = outputs,
                        .output_count = 1};
}

static void expect_sound(void)
{
    prt_error error = {0};

    cr_expect_eq(prt_verify_graph(&graph, &error), PRT_OK, "%s", error.message);
}

/* Then makes the graph sound again. */
static void expect_fault(const char *fragment)
{
    prt_error error = {0};

    cr_expect_eq(prt_verify_graph(&graph, &error), PRT_INVALID_MODEL, "it missed: %s", fragment);
    cr_expect_not_null(strstr(error.message, fragment), "\"%s\" lacks \"%s\"", error.message, fragment);
    make_sound_graph();
    expect_sound();
}

TestSuite(graph_verifier, .init = make_sound_graph);

Test(graph_verifier, ids_are_in_range)
{
    negate.inputs = IDS(VALUE_COUNT);
    expect_fault("node \"negate\" (Neg): value 7 is out of range");
    add.outputs = IDS(VALUE_COUNT);
    expect_fault("node \"fused\" (Relu): part \"add\" (Add): value 7 is out of range");
    graph.outputs = IDS(PRT_NO_VALUE);
    expect_fault("is out of range");
    graph.inputs = IDS(X, VALUE_COUNT, W);
    expect_fault("is out of range");
}

Test(graph_verifier, each_value_has_one_definition)
{
    negate.outputs = IDS(RECTIFIED);
    expect_fault("node \"negate\" (Neg): value \"rectified\" is defined twice");
    negate.outputs = IDS(X);
    expect_fault("node \"negate\" (Neg): value \"x\" is defined twice");
    values[NEGATED].constant = values[W].constant;
    expect_fault("node \"negate\" (Neg): value \"negated\" is defined twice");
    graph.captures = &(prt_capture){.value = X};
    graph.capture_count = 1;
    expect_fault("value \"x\" is defined twice");
}

Test(graph_verifier, definitions_come_before_uses)
{
    nodes[0] = &negate;
    nodes[1] = &fused;
    expect_fault("node \"negate\" (Neg): it reads \"rectified\", which nothing before it defines");
    negate.inputs = IDS(SUM);
    expect_fault("node \"negate\" (Neg): it reads \"sum\"");
    choice.inputs = IDS(CONDITION, Y);
    expect_fault("node \"choice\" (If): it reads \"y\"");
    graph.node_count = 2;
    expect_fault("nothing defines the graph's output \"y\"");
}

Test(graph_verifier, nodes_are_complete)
{
    negate.op = NULL;
    expect_fault("node \"negate\" (no operator): it lacks a name or an operator");
    negate.outputs = IDS(PRT_NO_VALUE);
    expect_fault("it has no output 0");
    negate.origin = NULL;
    expect_fault("neither parts nor an origin");
    fused.rewrite = NULL;
    expect_fault("must name its rewrite");
}

Test(graph_verifier, captures_are_extra_inputs)
{
    capture.input = 0;
    expect_fault("node \"choice\" (If): a body captures input 0");
    capture.input = 2;
    expect_fault("a body captures input 2");
    choice.inputs = IDS(CONDITION, PRT_NO_VALUE);
    expect_fault("a body captures input 1");
}

Test(graph_verifier, parts_compute_what_their_fused_node_does)
{
    add.inputs = IDS(X, CONDITION);
    expect_fault("node \"fused\" (Relu): part \"add\" (Add): it reads \"condition\", which is not an input");
    parts[0] = &relu;
    parts[1] = &add;
    expect_fault("part \"relu\" (Relu): it reads \"sum\"");
    fused.part_count = 1;
    expect_fault("node \"fused\" (Relu): its output 0 is not that of its last part");

    /* An input with a default is data in a graph for contexts that feed it. */
    values[W].constant = NULL;
    expect_fault("part \"add\" (Add): it reads \"w\"");
}

Test(graph_verifier, parts_of_parts_are_checked)
{
    prt_node outer = fused;

    outer.name = "outer";
    outer.inputs = IDS(X, CONDITION);
    outer.input_count = 2;
    outer.parts = (const prt_node *[]){&fused};
    outer.part_count = 1;
    nodes[0] = &outer;
    expect_sound();
    add.inputs = IDS(X, CONDITION);
    expect_fault("node \"outer\" (Relu): part \"fused\" (Relu): part \"add\" (Add): it reads \"condition\"");
}

Test(graph_verifier, a_part_may_also_stay_in_the_graph)
{
    static const prt_node *const with_add[] = {&add, &fused, &negate, &choice};

    negate.inputs = add.outputs;
    graph.nodes = with_add;
    graph.node_count = PRT_COUNT(with_add);
    expect_sound();
}
