/* Folding what the declared input shapes settle, and nothing that they leave open. */
#include "tests/support/run.h"

#define PADDED_BY_ITS_SHAPE                                                                                       \
    "const w float32[2,2,3,3]; const k int64[4] = 0 0 1 1; const four int64[] = 4; r = Sigmoid(x); s = Shape(r);" \
    "q = Div(s, four); h = Mul(q, k); p = Concat(h, h) axis=0; z = Pad(r, p); y = Conv(z, w); output y"

Test(declared_shapes, let_padding_from_a_shape_join_its_convolution)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), "Sigmoid Pad+Conv",
                          model_from_text("input x float32[1,2,5,5];" PADDED_BY_ITS_SHAPE));
}

Test(declared_shapes, let_a_bound_that_is_cast_like_data_join_its_clip)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), "Conv+Clip",
                          model_from_text("input x float32[1,2,5,5]; const w float32[2,2,3,3]; const zero int64[] = 0;"
                                          "c = Conv(x, w); low = CastLike(zero, c); y = Clip(c, low); output y"));
}

Test(declared_shapes, leave_open_axes_to_each_run)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *small = model_from_text("input x float32[1,2,n=5,5];" PADDED_BY_ITS_SHAPE);
    test_model *large = model_from_text("input x float32[1,2,n=9,5];" PADDED_BY_ITS_SHAPE);
    test_run *run = must_run(small, &options);

    cr_assert_eq(run_again(run, large), PRT_OK);
    expect_reference_outputs(run, large, usual_tolerance);
    free_test_run(run);
    free_test_model(small);
    free_test_model(large);
}

Test(declared_shapes, trust_neither_data_nor_a_body)
{
    expect_outputs(
        options_for(PRT_BACKEND_CPU),
        model_from_text("input x bool[3] = 1 0 1; input t int64[2] = 3 1; n = NonZero(x); a = Shape(n);"
                        "r = Reshape(x, t); b = Shape(r); expect a int64[2] = 1 2; expect b int64[2] = 3 1"));
    expect_outputs(
        options_for(PRT_BACKEND_CPU),
        model_from_text("input m int64[] = 2; input x int8[1]; y, sizes = Loop(m, , x) body={ input i; input on;"
                        "input u int8[1]; s = Size(u); w = Concat(u, u) axis=0; output on w s };"
                        "expect sizes int64[2] = 1 2"));
}
