/* Outputs that nothing reads. */
#include "tests/loader/rewrite/patterns.h"

#define UNREAD_OUTPUTS                                                                                      \
    "input x float32[1,4,6,6]; const g float32[3]; a, mask = Dropout(x);"                                   \
    "b, places = MaxPool(a) kernel_shape=[2,2] strides=[2,2]; y, mean, inverse = LayerNormalization(b, g);" \
    "output y"

Test(rewrites, unread_outputs_are_not_computed)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(UNREAD_OUTPUTS);
    test_run *run = must_run(model, &options);
    prt_array mask;
    size_t bytes;

    cr_expect_null(strstr(steps_of(run, true), "ref:"), "%s", steps_of(run, true));
    cr_expect_eq(prt_context_measure_arena(run->context, &bytes, NULL), PRT_OK);
    cr_assert_eq(prt_context_observe(run->context, "mask", NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK);
    expect_reference_outputs(run, model, usual_tolerance);
    cr_assert_eq(prt_context_get_observed(run->context, "mask", &mask, NULL, NULL), PRT_OK);
    cr_expect(*(const bool *)mask.data);
    free_test_run(run);
    free_test_model(model);
    expect_rewritten_steps(NULL, UNREAD_OUTPUTS " mask places inverse");
    expect_rewritten_steps(NULL, "input x float32[9]; input t bool[] = 1; y, mask = Dropout(x, , t) seed=3; output y");
}

Test(gpu_rewrites, unread_outputs_need_no_fallback)
{
    if (can_test(PRT_BACKEND_GPU))
        expect_like_reference(strict_options_for(PRT_BACKEND_GPU), NULL, model_from_text(UNREAD_OUTPUTS));
}
