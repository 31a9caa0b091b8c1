/* Inputs that have an initializer. */
#include <string.h>

#include "tests/support/run.h"

/* The default is folded through Neg, packed by MatMul, and captured by a body. */
#define MODEL                                                                                      \
    "input x float32[1,2] = 1 2; input w float32[2,2] = 0 1 1 0; const w float32[2,2] = 1 0 0 1\n" \
    "input gain float32[] = 10; const gain float32[] = 2; input b bool[] = 1\n"                    \
    "n = Neg(w); p = MatMul(x, n)\n"                                                               \
    "y = If(b) then_branch={ m = Mul(p, gain); output m } else_branch={ i = Neg(p); output i }; output y"

static void set(prt_context *context, const test_model *model, const char *name)
{
    prt_region region = new_region();
    const named_tensor *input = model->inputs;
    prt_error error;

    while (strcmp(input->name, name) != 0)
        input++;

    const prt_array array = array_of_tensor(&region, &input->tensor);
    cr_assert_eq(prt_context_set_input(context, name, &array, &error), PRT_OK, "%s", error.message);
    prt_region_release(&region);
}

static void restore(prt_context *context, const char *name)
{
    cr_assert_eq(prt_context_set_input(context, name, &(prt_array){.kind = PRT_NONE}, NULL), PRT_OK);
}

static void expect_result(prt_context *context, float first, float second)
{
    prt_array output;
    prt_error error;

    cr_assert_eq(prt_context_run(context, &error), PRT_OK, "%s", error.message);
    cr_assert_eq(prt_context_get_output(context, "y", &output, NULL), PRT_OK);

    const float *values = output.data;
    cr_expect(values[0] == first && values[1] == second, "%g %g, not %g %g", values[0], values[1], first, second);
}

static void feed_and_restore(prt_backend_choice backend)
{
    const prt_options options = options_for(backend);
    test_model *model = model_from_text(MODEL);
    test_run *fed = must_run(model, &options);
    prt_context *other = NULL;

    cr_assert_eq(prt_context_create(fed->plan, &other, NULL), PRT_OK);
    set(other, model, "x");
    set(other, model, "b");
    expect_result(other, -2, -4);
    expect_result(fed->context, -20, -10);
    set(other, model, "gain");
    expect_result(other, -10, -20);
    restore(fed->context, "gain");
    expect_result(fed->context, -4, -2);
    restore(fed->context, "w");
    expect_result(fed->context, -2, -4);
    prt_context_destroy(other);
    free_test_run(fed);
    free_test_model(model);
}

Test(default_inputs, each_context_feeds_and_restores_its_own)
{
    feed_and_restore(PRT_BACKEND_REF);
    feed_and_restore(PRT_BACKEND_CPU);
}

Test(gpu_default_inputs, each_context_feeds_and_restores_its_own)
{
    if (can_test(PRT_BACKEND_GPU))
        feed_and_restore(PRT_BACKEND_GPU);
}

Test(default_inputs, they_are_listed_apart_and_stay_constants_until_set)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(MODEL), *others = model_from_text("input b bool[] = 1; output b");
    test_run *run = must_run(model, &options);

    cr_assert_eq(prt_model_input_count(run->model), 2);
    cr_expect_str_eq(prt_model_input(run->model, 1)->name, "b");
    cr_assert_eq(prt_model_default_input_count(run->model), 2);
    cr_expect_str_eq(prt_model_default_input(run->model, 1)->name, "gain");
    cr_expect_null(prt_model_default_input(run->model, 2));
    cr_expect_str_eq(steps_of(run, false), "Neg MatMul If Mul");
    restore(run->context, "w");
    cr_assert_eq(run_again(run, others), PRT_OK);
    cr_expect_str_eq(steps_of(run, false), "MatMul If Mul");
    cr_expect_eq(prt_context_set_input(run->context, "x", &(prt_array){.kind = PRT_NONE}, NULL), PRT_INVALID_INPUT);
    free_test_run(run);
    free_test_model(model);
    free_test_model(others);
}

Test(default_inputs, bound_outputs_and_observations_outlast_the_change)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(MODEL);
    test_run *run = must_run(model, &options);
    float buffer[2 + PRT_BUFFER_SLACK / sizeof(float)] = {0};
    prt_array observed;

    cr_assert_eq(prt_context_bind_output(run->context, "y", buffer, 2 * sizeof(float), NULL), PRT_OK);
    cr_assert_eq(prt_context_observe(run->context, "m", NULL), PRT_OK);
    restore(run->context, "gain");
    expect_result(run->context, -4, -2);
    cr_expect_eq(buffer[0], -4);
    cr_assert_eq(prt_context_get_observed(run->context, "m", &observed, NULL, NULL), PRT_OK);
    cr_expect_eq(((const float *)observed.data)[1], -2);
    free_test_run(run);
    free_test_model(model);
}
