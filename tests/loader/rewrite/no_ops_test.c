/* Nodes that give their input unchanged. */
#include "tests/loader/rewrite/patterns.h"

Test(rewrites, no_ops_block_no_fusion)
{
    static const char *const no_ops[] = {
        "n = Identity(c)",      "m = Identity(c); n = Identity(m)",
        "n, mask = Dropout(c)", "const r float32[] = 0.5; const t bool[] = 0; n = Dropout(c, r, t)",
        "n = Cast(c) to=1",     "n = CastLike(c, x)",
    };

    for (size_t i = 0; i < PRT_COUNT(no_ops); i++)
        expect_like_reference(options_for(PRT_BACKEND_CPU), "Conv+Relu",
                              model_from_text("input x float32[n=1,4,6,5]; const w float32[6,4,3,3]; c = Conv(x, w);"
                                              "%s; y = Relu(n); output y",
                                              no_ops[i]));
    expect_rewritten_steps("Sigmoid+Mul", ROWS "n = Identity(x); s = Sigmoid(n); y = Mul(x, s); output y");
}

Test(rewrites, what_changes_or_is_an_output_is_not_bypassed)
{
    expect_rewritten_steps("Conv Identity Relu", IMAGE "c = Conv(x, w); n = Identity(c); y = Relu(n); output y n");
    expect_rewritten_steps("Conv Cast Neg", IMAGE "c = Conv(x, w); n = Cast(c) to=6; y = Neg(n); output y");
    expect_rewritten_steps("Less Cast Neg", ROWS "const z float32[] = 0; c = Less(x, z); n = Cast(c) to=1;"
                                                 "y = Neg(n); output y");
    expect_rewritten_steps("Dropout Neg", ROWS "n, mask = Dropout(x); y = Neg(n); output y mask");
    expect_rewritten_steps("Dropout Neg", ROWS "const t bool[] = 1; n = Dropout(x, , t) seed=3; y = Neg(n); output y");
}

Test(rewrites, bypassed_values_can_be_observed)
{
    static const char *const names[] = {"of_input", "of_part", "of_step"};
    static const float expected[][2] = {{1, -2}, {-1, 2}, {0, 2}};
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[2] = 1 -2; of_input = Identity(x); n = Neg(of_input);"
                                        "of_part = Dropout(n); r = Relu(of_part); of_step = Identity(r);"
                                        "y = Softmax(of_step); output y");
    test_run *run = must_run(model, &options);

    cr_expect_str_eq(steps_of(run, false), "Neg+Relu Softmax");
    for (size_t i = 0; i < PRT_COUNT(names); i++)
        cr_assert_eq(prt_context_observe(run->context, names[i], NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK);
    for (size_t i = 0; i < PRT_COUNT(names); i++) {
        prt_array value;

        cr_assert_eq(prt_context_get_observed(run->context, names[i], &value, NULL, NULL), PRT_OK);
        for (size_t element = 0; element < PRT_COUNT(expected[i]); element++)
            cr_expect_eq(((const float *)value.data)[element], expected[i][element], "%s", names[i]);
    }
    free_test_run(run);
    free_test_model(model);
}
