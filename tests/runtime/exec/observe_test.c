/* Observing intermediate values. */
#include <string.h>

#include "tests/support/run.h"

#define OK(call) cr_assert_eq(call, PRT_OK, "%s", run->error.message)

static void expect_observed(test_run *run, const char *name, bool is_replayed, size_t count, const float *expected)
{
    prt_array array;
    bool replayed;

    OK(prt_context_get_observed(run->context, name, &array, &replayed, &run->error));
    cr_expect_eq(replayed, is_replayed, "%s", name);
    cr_expect_eq(array.dims[array.rank - 1], (int64_t)count, "%s", name);
    cr_expect_arr_eq(array.data, expected, count * sizeof(float), "%s", name);
}

static void expect_observations(prt_backend_choice backend)
{
    static const char *const names[] = {"x", "w", "p", "a", "y", "inner", "never"};
    const prt_options options = options_for(backend);
    test_model *model = model_from_text(
        "input x float32[1,2] = 1 2; input c bool[] = 1; const w float32[2,2] = 1 -1 2 -3; const b float32[2] = 1 2;"
        "p = MatMul(x, w); a = Add(p, b); y = Relu(a); z = If(c) then_branch={ inner = Neg(y); output inner }"
        " else_branch={ never = Abs(y); output never }; output z");
    test_run *run = must_run(model, &options);
    const char *steps = steps_of(run, true);
    prt_array array;

    for (size_t i = 0; i < PRT_COUNT(names); i++)
        OK(prt_context_observe(run->context, names[i], &run->error));
    cr_expect_eq(prt_context_observe(run->context, "absent", NULL), PRT_INVALID_ARGUMENT);
    OK(run_again(run, model));
    cr_expect_str_eq(steps_of(run, true), steps);
    expect_observed(run, "x", false, 2, (float[]){1, 2});
    expect_observed(run, "w", false, 2, (float[]){1, -1});
    expect_observed(run, "p", backend != PRT_BACKEND_REF, 2, (float[]){5, -7});
    expect_observed(run, "a", backend != PRT_BACKEND_REF, 2, (float[]){6, -5});
    expect_observed(run, "y", false, 2, (float[]){6, 0});
    expect_observed(run, "inner", false, 2, (float[]){-6, -0.0F});
    cr_expect_eq(prt_context_get_observed(run->context, "never", &array, NULL, &run->error), PRT_INVALID_ARGUMENT);
    cr_expect_not_null(strstr(run->error.message, "was not computed"));
    free_test_run(run);
    free_test_model(model);
}

Test(embedding, any_value_can_be_observed)
{
    expect_observations(PRT_BACKEND_REF);
    expect_observations(PRT_BACKEND_CPU);
}

Test(gpu_embedding, any_value_can_be_observed)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_observations(PRT_BACKEND_GPU);
}
