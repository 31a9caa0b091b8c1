/* Models that are built by calls alone, as the reader of any format would build them. */
#include <string.h>

#include "kernels/ops/registry.h"
#include "loader/graph/scope.h"
#include "tests/support/run.h"

enum { OPSET = 21 };

static const prt_dimension two[] = {{.length = 2}};

static prt_port pair_port(const char *name)
{
    return (prt_port){.name = name, .type = PRT_FLOAT32, .has_shape = true, .rank = 1, .dims = two};
}

static prt_status add_pair_constant(prt_builder *builder, const char *name, float first, float second, prt_value_id *id)
{
    float elements[] = {first, second};
    const prt_tensor pair = prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){.rank = 1, .dims = {2}}, elements);
    prt_tensor *kept = prt_region_allocate(builder->region, 1, sizeof *kept);

    cr_assert_not_null(kept);
    PRT_TRY(prt_tensor_clone(&pair, builder->region, kept, builder->error));
    kept->constness = PRT_CONSTANT;
    return prt_builder_add_value(builder, name, kept, id);
}

/* Gives the node its operator, and adds a copy of it. */
static prt_status add_node(prt_builder *builder, const char *type, prt_node description)
{
    prt_node *node = prt_node_copy(&description, builder->region);

    cr_assert_not_null(node);
    node->opset = OPSET;
    PRT_TRY(prt_builder_count_nodes(builder, 1));
    PRT_TRY(prt_builder_choose_operator(builder, node, "", type, prt_find_operator(PRT_DOMAIN_onnx, type)));
    return prt_builder_blame_node(builder, "", node->name, type, prt_builder_add_node(builder, node));
}

static prt_node describe(const char *name, const prt_value_id *inputs, size_t input_count, const prt_value_id *output)
{
    return (prt_node){.name = name, .inputs = inputs, .input_count = input_count, .outputs = output, .output_count = 1};
}

/* A format whose file is the name of an operator. The model is y = OPERATOR(x + w) with alpha = 0.5, where w is an
 * input with a default, and its nodes come last first. */
static prt_status read_activation(prt_builder *builder, const void *bytes, size_t size)
{
    const char *type = prt_region_text(&builder->scratch, bytes, size);
    const prt_attribute alpha = {.name = "alpha", .type = PRT_ATTRIBUTE_FLOAT, .count = 1, .floats = &(float){0.5F}};
    const prt_port x_port = pair_port("x"), w_port = pair_port("w"), y_port = pair_port("y");
    prt_value_id x, w, sum, y;

    PRT_TRY(prt_builder_begin_graph(builder, NULL, 2, 1, &builder->model->graph));
    PRT_TRY(prt_builder_add_value(builder, "x", NULL, &x));
    PRT_TRY(add_pair_constant(builder, "w", 10, -20, &w));
    PRT_TRY(prt_builder_add_value(builder, "sum", NULL, &sum));
    PRT_TRY(prt_builder_add_value(builder, "y", NULL, &y));
    prt_builder_add_input(builder, x, &x_port);
    prt_builder_add_input(builder, w, &w_port);

    prt_node activation = describe("second", &sum, 1, &y);
    activation.attributes = &alpha;
    activation.attribute_count = 1;
    PRT_TRY(add_node(builder, type, activation));
    PRT_TRY(add_node(builder, "Add", describe("first", (prt_value_id[]){x, w}, 2, &sum)));
    prt_builder_add_output(builder, y, &y_port);
    return prt_builder_end_graph(builder);
}

/* A body whose output is `type` of the x of the scope around it. */
static prt_status read_branch(prt_scope *outer, prt_node *owner, const char *type, prt_graph *body)
{
    prt_builder *builder = outer->builder;
    const prt_port port = pair_port("result");
    prt_value_id x, result;

    PRT_TRY(prt_builder_begin_graph(builder, owner, 0, 1, body));

    prt_scope scope = prt_scope_open(builder, outer, "");
    PRT_TRY(prt_scope_resolve(&scope, "input", "x", &x));
    PRT_TRY(prt_scope_define(&scope, "result", 1, &result));
    PRT_TRY(add_node(builder, type, describe(type, &x, 1, &result)));
    prt_builder_add_output(builder, result, &port);
    return prt_builder_end_graph(builder);
}

/* y = If(c) with the branches Neg(x) and Abs(x). */
static prt_status read_choice(prt_builder *builder, const void *bytes, size_t size)
{
    static const prt_attribute branches[] = {{.name = "then_branch", .type = PRT_ATTRIBUTE_GRAPH, .body = 0},
                                             {.name = "else_branch", .type = PRT_ATTRIBUTE_GRAPH, .body = 1}};
    const prt_port x_port = pair_port("x"), c_port = {.name = "c", .type = PRT_BOOL}, y_port = pair_port("y");
    prt_value_id x, c, y;

    (void)bytes;
    (void)size;
    PRT_TRY(prt_builder_begin_graph(builder, NULL, 2, 1, &builder->model->graph));

    prt_scope scope = prt_scope_open(builder, NULL, "");
    PRT_TRY(prt_scope_define(&scope, "x", 0, &x));
    PRT_TRY(prt_scope_define(&scope, "c", 0, &c));
    PRT_TRY(prt_scope_define(&scope, "y", 1, &y));
    prt_builder_add_input(builder, x, &x_port);
    prt_builder_add_input(builder, c, &c_port);

    const prt_node description = describe("choice", &c, 1, &y);
    prt_node *node = prt_node_copy(&description, builder->region);
    prt_graph *bodies = prt_region_allocate(builder->region, 2, sizeof *bodies);
    cr_assert(node && bodies);
    node->op = prt_find_operator(PRT_DOMAIN_onnx, "If");
    node->opset = OPSET;
    node->attributes = branches;
    node->attribute_count = node->body_count = 2;
    node->bodies = bodies;
    PRT_TRY(read_branch(&scope, node, "Neg", &bodies[0]));
    PRT_TRY(read_branch(&scope, node, "Abs", &bodies[1]));
    PRT_TRY(prt_builder_add_node(builder, node));
    prt_builder_add_output(builder, y, &y_port);
    return prt_builder_end_graph(builder);
}

static prt_model *build(prt_format_reader *read, const char *file)
{
    prt_model *model = NULL;
    prt_error error = {0};

    cr_assert_eq(prt_build_model(read, NULL, file, strlen(file), NULL, &model, &error), PRT_OK, "%s", error.message);
    return model;
}

/* Runs the model on x = [1, -2], and on `condition` unless that is NULL. */
static void expect_result(const prt_model *model, const bool *condition, float first, float second)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    const prt_array x = {.type = PRT_FLOAT32, .rank = 1, .dims = (int64_t[]){2}, .data = (float[]){1, -2}};
    const float expected[] = {first, second};
    prt_plan *plan = NULL;
    prt_context *context = NULL;
    prt_array y;

    cr_assert_eq(prt_plan_create(model, &options, &plan, NULL), PRT_OK);
    cr_assert_eq(prt_context_create(plan, &context, NULL), PRT_OK);
    cr_assert_eq(prt_context_set_input(context, "x", &x, NULL), PRT_OK);
    if (condition)
        cr_assert_eq(prt_context_set_input(context, "c", &(prt_array){.type = PRT_BOOL, .data = condition}, NULL),
                     PRT_OK);
    cr_assert_eq(prt_context_run(context, NULL), PRT_OK);
    cr_assert_eq(prt_context_get_output(context, "y", &y, NULL), PRT_OK);
    cr_expect_arr_eq(y.data, expected, sizeof expected);
    prt_context_destroy(context);
    prt_plan_destroy(plan);
}

static void expect_failure(const char *file, const prt_options *options, prt_status status, const char *fragment)
{
    prt_model *model = NULL;
    prt_error error = {0};

    cr_expect_eq(prt_build_model(read_activation, NULL, file, strlen(file), options, &model, &error), status);
    cr_expect_not_null(strstr(error.message, fragment), "\"%s\" lacks \"%s\"", error.message, fragment);
    cr_expect_null(model);
}

Test(graph_builder, a_graph_of_numbered_values_is_sorted_and_runs)
{
    prt_model *model = build(read_activation, "LeakyRelu");

    cr_expect_str_eq(model->graph.nodes[0]->name, "first");
    cr_expect_eq(prt_model_input_count(model), 1);
    cr_assert_eq(prt_model_default_input_count(model), 1);
    cr_expect_str_eq(prt_model_default_input(model, 0)->name, "w");
    expect_result(model, NULL, 11, -11);
    prt_model_destroy(model);
}

Test(graph_builder, two_bodies_capture_a_value_as_one_extra_input)
{
    prt_model *model = build(read_choice, "");

    cr_expect_eq(model->graph.nodes[0]->extra_count, 1);
    expect_result(model, &(bool){true}, -1, 2);
    expect_result(model, &(bool){false}, 1, 2);
    prt_model_destroy(model);
}

Test(graph_builder, every_format_gets_the_same_errors_and_limits)
{
    prt_options options = options_for(PRT_BACKEND_REF);

    expect_failure("Foo", NULL, PRT_UNSUPPORTED, "model: 1 unsupported operator: Foo (node \"second\")");
    expect_failure("Relu", NULL, PRT_UNSUPPORTED, "model: node \"second\" (Relu): attribute \"alpha\" is unknown");
    cr_assert_eq(prt_options_set_limit(&options, PRT_LIMIT_NODES, 1, NULL), PRT_OK);
    expect_failure("LeakyRelu", &options, PRT_LIMIT_EXCEEDED, "PRT_LIMIT_NODES");
}
