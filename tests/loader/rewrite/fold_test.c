/* Folded constants, shape arithmetic and views leave no work for a run. */
#include "tests/loader/rewrite/patterns.h"

Test(rewrites, constants_and_shape_arithmetic_leave_no_steps)
{
    expect_rewritten_steps("Add",
                           "input x float32[n=3]; const a float32[1]; b = Exp(a); s = Shape(x); f = Cast(s) to=1;"
                           "c = Mul(b, f); y = Add(x, c); output y");
}

Test(rewrites, views_need_no_memory)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text("input x float32[4,16]; const s int64[3] = 2 2 16; a = Cast(x) to=1;"
                                        "b = Reshape(a, s); c = Transpose(b) perm=[1,0,2]; y = Neg(c); z = Shape(y);"
                                        "output z");
    test_run *run = must_run(model, &options);

    cr_expect_eq(prt_context_arena_bytes(run->context), sizeof(float) * 4 * 16);
    free_test_run(run);
    free_test_model(model);
}
