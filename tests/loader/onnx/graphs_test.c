/* Validating graphs, inlining functions, and the limits on both. */
#include "tests/loader/onnx/edit.h"

#define REFERENCE options_for(PRT_BACKEND_REF)
#define CALLER "import local 1; input x float32[2] = 1 -2;"

Test(onnx_graphs, faults_name_their_place)
{
    static const char *const cases[][2] = {
        {"input x float32[2]; n: y = Add(x, w); output y", "node \"n\" (Add): input \"w\" is not defined"},
        {"input x float32[2]; y = Relu(x); y = Abs(x); output y", "\"y\" is defined more than once"},
        {"const w float32[1] = 1; const w float32[1] = 2; output w", "more than once, with different contents"},
        {"const w float32[1] = 1; w = Constant() value_floats=[2.0]; output w", "with different contents"},
        {"input w float32[1]; w = Constant() value_floats=[2.0]; output w", "\"w\" is defined more than once"},
        {"input x float32[2]; a = Add(x, b); b = Relu(a); output b", "the graph has a cycle"},
        {"input x float32[2]; y = Relu(x); output z", "output \"z\" is not defined"},
        {"input x float32[2]; y = Relu(x)", "the graph has no outputs"},
        {"input x float32[2]; y = Add(x); output y", "needs at least 2"},
        {"input x float32[2]; y = Elu(x) alpha=1; output y", "\"alpha\" must be a float"},
        {"input x float32[2]; y = Elu(x) alpha=1.0 alpha=2.0; output y", "\"alpha\" is given twice"},
        {"opset 17; input x float32[2]; y = Mish(x); output y", "exists from opset 18"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        expect_refusal(REFERENCE, PRT_INVALID_MODEL, cases[i][1], model_from_text("%s", cases[i][0]));
}

Test(onnx_graphs, unsupported_operators_are_listed_at_once)
{
    expect_refusal(
        REFERENCE, PRT_UNSUPPORTED, "3 unsupported operators: Foo (node \"a\"), acme.Bar (node \"b\"), Baz",
        model_from_text("input x float32[2]; input c bool[]; a = Foo(x); b = acme:Bar(a); d = Foo(b);"
                        "y = If(c) then_branch={ t = Baz(d); output t } else_branch={ output d }; output y"));
}

Test(onnx_graphs, a_file_for_one_processor_gets_advice)
{
    static const char *const types[] = {"com.microsoft.nchwc:Conv", "com.ms.internal.nhwc:Conv",
                                        "com.microsoft:NhwcMaxPool", "com.microsoft:QLinearConv"};
    static const char advice[] = "optimized_model_filepath and a graph_optimization_level of ORT_ENABLE_EXTENDED";
    prt_region region = new_region();

    /* The list of the other operators is far longer than a message. */
    for (size_t i = 0; i < PRT_COUNT(types); i++)
        expect_refusal(REFERENCE, PRT_UNSUPPORTED, advice,
                       model_from_text("input v0 float32[2]; %s; y = %s(v200); output y",
                                       repeat_text(&region, "@ = Unknown@(#)", 200), types[i]));
    prt_region_release(&region);
}

Test(onnx_graphs, nodes_may_come_in_any_order)
{
    expect_outputs(REFERENCE,
                   model_from_text("input x float32[1] = -3; y = Add(a, b); b = Neg(a); a = Abs(x); z = Mul(a, b);"
                                   "expect y float32[1] = 0; expect z float32[1] = -9"));
}

static void count_warning(void *count, const char *message)
{
    *(int *)count += strstr(message, "opset 99") != NULL;
}

Test(onnx_graphs, a_newer_opset_loads_with_a_warning)
{
    prt_options options = REFERENCE;
    int warnings = 0;

    prt_options_set_warning_handler(&options, count_warning, &warnings);
    expect_outputs(options, model_from_text("opset 99; input x float32[1] = -1; y = Abs(x); expect y float32[1] = 1"));
    cr_expect_eq(warnings, 1);
}

Test(onnx_graphs, a_constant_may_be_stored_twice)
{
    expect_outputs(REFERENCE, model_from_text("const a float32[1] = 1; const a float32[1] = 1\n"
                                              "a = Constant() value_floats=[1.0]; b = Constant() value_floats=[2.0]\n"
                                              "y = Add(a, b); b = Constant() value=<float32[1] = 2>\n"
                                              "expect y float32[1] = 3"));
}

Test(onnx_graphs, attributes_that_begin_with_two_underscores_are_ignored)
{
    expect_outputs(REFERENCE, model_from_text("c = Constant() __origin='layer 1' value_floats=[-2.0]\n"
                                              "y = Abs(c) __id=7; expect y float32[1] = 2"));
    expect_refusal(REFERENCE, PRT_UNSUPPORTED, "\"_id\" is unknown",
                   model_from_text("input x float32[1]; y = Abs(x) _id=7; output y"));
}

/* Mish exists from opset 18. */
Test(onnx_graphs, the_highest_of_two_imports_counts)
{
    static const char *const imports[] = {"opset 18; import ai.onnx 9", "opset 9; import ai.onnx 18"};

    for (size_t i = 0; i < PRT_COUNT(imports); i++)
        expect_outputs(REFERENCE,
                       model_from_text("%s; input x float32[1] = 0; y = Mish(x); expect y float32[1] = 0", imports[i]));
}

Test(onnx_graphs, functions_take_attributes_and_call_each_other)
{
    test_model *model = model_from_text(CALLER "y, same = local:Outer(x); z = local:Leaky(x) slope=3.0;"
                                               "expect y float32[2] = 2 -3; expect same float32[2] = 1 -2;"
                                               "expect z float32[2] = 1 -6");
    PrtOnnx__Model *edited = edit_model(model);
    PrtOnnx__Function *leaky =
        add_function(model, edited, "Leaky", "input a float32[]; b = LeakyRelu(a) alpha=0.5; output b");
    PrtOnnx__Attribute *alpha = leaky->nodes[0]->attributes[0], fallback = *alpha;

    alpha->reference = fallback.name = "slope";
    alpha->has_real = false;
    append_value(leaky, "defaults", &(PrtOnnx__Attribute *){&fallback}, &model->region);
    add_function(model, edited, "Outer", "input a float32[]; b = local:Leaky(a); c = Add(a, b); output c a");
    expect_outputs(REFERENCE, save_model(model, edited));
}

Test(onnx_graphs, recursion_is_refused)
{
    test_model *model = model_from_text(CALLER "y = local:F(x); output y");
    PrtOnnx__Model *edited = edit_model(model);

    add_function(model, edited, "F", "input a float32[]; b = local:G(a); output b");
    add_function(model, edited, "G", "input a float32[]; b = local:F(a); output b");
    expect_refusal(REFERENCE, PRT_INVALID_MODEL, "\"F\" is recursive", save_model(model, edited));
}

/* Each function calls the next one twice, so the model has 2 to the power of `depth` nodes. */
static test_model *doubling_calls(int depth)
{
    test_model *model = model_from_text(CALLER "y = local:F0(x); output y");
    PrtOnnx__Model *edited = edit_model(model);

    for (int level = 0; level <= depth; level++) {
        const char *callee = level < depth ? format_text(&model->region, "local:F%d", level + 1) : "Neg";

        add_function(model, edited, format_text(&model->region, "F%d", level),
                     format_text(&model->region, "input a float32[]; b = %s(a); c = %s(b); output c", callee, callee));
    }
    return save_model(model, edited);
}

/* The model runs when the limit is `enough`, and is refused when it is one less. */
static void expect_limit(prt_limit limit, uint64_t enough, const char *name, test_model *model)
{
    prt_options options = REFERENCE;

    cr_assert_eq(prt_options_set_limit(&options, limit, enough, NULL), PRT_OK);
    free_test_run(must_run(model, &options));
    cr_assert_eq(prt_options_set_limit(&options, limit, enough - 1, NULL), PRT_OK);
    expect_load_failure(model->bytes, model->size, &options, PRT_LIMIT_EXCEEDED, name);
    free_test_model(model);
}

Test(onnx_graphs, each_limit_is_exact_and_named)
{
    const char *nested =
        "input c bool[]; input x float32[1,1,2]; y = If(c) else_branch={ output x } "
        "then_branch={ t = If(c) then_branch={ u = Neg(x); output u } else_branch={ output x }; output t };"
        "output y";

    expect_limit(PRT_LIMIT_RANK, 3, "PRT_LIMIT_RANK", model_from_text("%s", nested));
    expect_limit(PRT_LIMIT_NODES, 3, "PRT_LIMIT_NODES", model_from_text("%s", nested));
    expect_limit(PRT_LIMIT_GRAPH_DEPTH, 2, "PRT_LIMIT_GRAPH_DEPTH", model_from_text("%s", nested));
    expect_limit(PRT_LIMIT_CALL_DEPTH, 3, "PRT_LIMIT_CALL_DEPTH", doubling_calls(2));
    expect_limit(PRT_LIMIT_INLINED_NODES, 14, "PRT_LIMIT_INLINED_NODES", doubling_calls(2));
}

Test(onnx_graphs, the_default_limits_stop_exponential_expansion)
{
    expect_refusal(REFERENCE, PRT_LIMIT_EXCEEDED, "PRT_LIMIT_", doubling_calls(30));
}

Test(onnx_graphs, limits_that_size_arrays_cannot_be_raised)
{
    prt_options options = REFERENCE;

    cr_expect_eq(prt_options_set_limit(&options, PRT_LIMIT_RANK, PRT_MAX_RANK + 1, NULL), PRT_INVALID_ARGUMENT);
    cr_expect_eq(prt_options_set_limit(&options, (prt_limit)99, 1, NULL), PRT_INVALID_ARGUMENT);
    cr_expect_eq(prt_options_get_limit(&options, PRT_LIMIT_RANK), PRT_MAX_RANK);
}
