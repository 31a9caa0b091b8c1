/* A graph of halves computes in float32, and its ports keep their types. */
#include "tests/support/run.h"

static const prt_backend_choice host_backends[] = {PRT_BACKEND_REF, PRT_BACKEND_CPU};

Test(widen_halves, a_square_does_not_overflow)
{
    for (size_t i = 0; i < PRT_COUNT(host_backends); i++)
        expect_outputs(options_for(host_backends[i]),
                       model_from_text("input x float16[2] = 3000 -4000; s = Mul(x, x); t = ReduceSum(s)\n"
                                       "r = Sqrt(t); y = Div(x, r); expect r float16[1] = 5000\n"
                                       "expect y float16[2] = 0.6 -0.8"));
}

Test(widen_halves, a_cast_rounds_where_a_comparison_can_tell)
{
    for (size_t i = 0; i < PRT_COUNT(host_backends); i++)
        expect_outputs(options_for(host_backends[i]),
                       model_from_text("input x float32[2] = 2049 2050; const c float16[] = 2048; h = Cast(x) to=10\n"
                                       "same = Equal(h, c); back = Cast(h) to=1; expect same bool[2] = 1 0\n"
                                       "expect back float32[2] = 2048 2050"));
}

Test(widen_halves, a_body_takes_and_gives_halves)
{
    for (size_t i = 0; i < PRT_COUNT(host_backends); i++)
        expect_outputs(options_for(host_backends[i]),
                       model_from_text("input x float16[2] = 300 2; input c bool[] = 1; s = Mul(x, x)\n"
                                       "r = If(c) then_branch={ a = Sqrt(s); output a }"
                                       " else_branch={ b = Neg(x); output b }\n"
                                       "y = Add(r, x); expect y float16[2] = 600 4"));
}

Test(widen_halves, a_table_and_a_lone_operator_stay_narrow)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), "Gather Transpose Neg",
                          model_from_text("const table float16[9,4]; input i int64[3]; e = Gather(table, i)\n"
                                          "t = Transpose(e); y = Neg(t); output y"));
}

/* The outputs are halves, so they may be a rounding step from the reference's. Frees the model. */
static void expect_steps(const char *steps, double atol, test_model *model)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_run *run = must_run(model, &options);

    cr_expect_str_eq(steps_of(run, false), steps, "the steps are %s", steps_of(run, false));
    expect_reference_outputs(run, model, (tolerance){.rtol = 0x1p-9, .atol = atol});
    free_test_run(run);
    free_test_model(model);
}

Test(widen_halves, an_activation_with_rounded_constants_is_fused)
{
    test_model *model =
        model_from_text("input x float16[4,8]; const w float16[8,16]; const root float16[] = 1.41421\n"
                        "const one float16[] = 1; const half float16[] = 0.5; p = MatMul(x, w); d = Div(p, root)\n"
                        "e = Erf(d); a = Add(e, one); m = Mul(p, a); y = Mul(m, half); output y");

    expect_steps("Cast MatMul+Div+Erf+Add+Mul+Mul Cast", 1e-4, model);
}

Test(widen_halves, a_batch_normalization_is_fused_with_filters_of_halves)
{
    test_model *model = model_from_text(
        "input x float16[1,512,3,3]; const w float16[64,512,3,3]; const b float16[64]; const scale float16[64]\n"
        "const shift float16[64]; const mean float16[64]; const variance float16[64] ~ 0.5 2\n"
        "c = Conv(x, w, b) pads=[1,1,1,1]; n = BatchNormalization(c, scale, shift, mean, variance); y = Relu(n)\n"
        "output y");

    expect_steps("Cast Conv+BatchNormalization+Relu Cast", 1e-3, model);
}

Test(widen_halves, a_cache_is_widened_before_its_heads_are_repeated)
{
    test_model *model = model_from_text(
        "input q float16[1,4,3,8]; input k float16[1,2,5,8]; input v float16[1,2,5,8]; const axis int64[1] = 2\n"
        "const wide int64[5] = 1 2 2 5 8; const heads int64[4] = 1 4 5 8\n"
        "k1 = Unsqueeze(k, axis); k2 = Expand(k1, wide); k3 = Reshape(k2, heads); kt = Transpose(k3) perm=[0,1,3,2]\n"
        "v1 = Unsqueeze(v, axis); v2 = Expand(v1, wide); v3 = Reshape(v2, heads)\n"
        "s = MatMul(q, kt); p = Softmax(s); y = MatMul(p, v3); output y");

    expect_steps(
        "Cast Unsqueeze Expand Cast Unsqueeze Expand Cast Reshape+Transpose+Reshape+MatMul+Softmax+MatMul Cast", 1e-4,
        model);
}
