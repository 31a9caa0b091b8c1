/* One axis's length, written as several nodes. */
#include "tests/loader/rewrite/patterns.h"

#define LENGTH(element) \
    "input x float32[n=2,m=3,4]; const zero int64[1] = 0; s = Shape(x);" element "; y = Unsqueeze(e, zero);"

Test(rewrites, axis_lengths)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    const char *sliced =
        LENGTH("const a int64[1] = %d; const b int64[1] = %s; c = Slice(s, a, b); e = Squeeze(c, zero)") "%s";
    const char *gathered = LENGTH("const i int64[%s] = %d; e = Gather(s, i)") "%s";

    expect_outputs(options, model_from_text(gathered, "", 1, "expect y int64[1] = 3"));
    expect_outputs(options, model_from_text(gathered, "", -1, "expect y int64[1] = 4; expect e int64[] = 4"));
    expect_outputs(options, model_from_text(gathered, "1", 0, "expect y int64[1,1] = 2"));
    expect_outputs(options, model_from_text(sliced, -2, "-1", "expect y int64[1] = 3"));
    expect_outputs(options, model_from_text(sliced, -1, "9223372036854775807", "expect y int64[1] = 4"));
    expect_refusal(options, PRT_INVALID_INPUT, "(Gather)", model_from_text(gathered, "", 3, "output y"));
    expect_refusal(options, PRT_INVALID_INPUT, "(Gather)", model_from_text(gathered, "", -4, "output y"));
    expect_refusal(options, PRT_INVALID_MODEL, "(Squeeze)", model_from_text(sliced, 0, "2", "output y"));

    test_model *model = model_from_text(gathered, "", 1, "output y");
    test_run *run = must_run(model, &options);
    prt_array length;
    cr_assert_eq(prt_context_observe(run->context, "e", NULL), PRT_OK);
    cr_assert_eq(run_again(run, model), PRT_OK);
    cr_assert_eq(prt_context_get_observed(run->context, "e", &length, NULL, NULL), PRT_OK);
    cr_expect_eq(*(const int64_t *)length.data, 3);
    free_test_run(run);
    free_test_model(model);
}
