/* The random operators and Dropout. Seeded uniform values are those of NumPy's RandomState, and normal ones are Box
 * and Muller's transform of them. */
#include "kernels/ops/normalization/normalization.h"
#include "tests/kernels/ops/on_ref.h"

Test(random, float32_normals_are_the_rounded_float64_ones)
{
    GIVES("a = RandomNormal() shape=[200000] seed=3.0 mean=0.25 scale=3.0;"
          "b = RandomNormal() shape=[200000] seed=3.0 mean=0.25 scale=3.0 dtype=11; c = Cast(b) to=1; e = Equal(a, c);"
          "n = Cast(e) to=7; y = ReduceSum(n) keepdims=0; expect y int64[] = 200000");
}

Test(random, seeded_values)
{
    GIVES("y = RandomUniform() shape=[3] low=2.0 high=4.0 seed=7.0; expect y float32[3] = 2.152617 3.559838 2.876818");
    GIVES("input x int8[2]; y = RandomUniformLike(x) dtype=11 seed=7.0; expect y float64[2] = 0.07630829 0.77991879");
    GIVES("y = RandomUniform() shape=[1000] seed=7.0; const i int64[] = 999; z = Gather(y, i); expect z float32[] = "
          "0.01644875");
    GIVES("y = RandomNormal() shape=[1000] seed=7.0; const i int64[3] = 0 1 999; z = Gather(y, i);"
          "expect z float32[3] = 0.07446036 -0.17827 -0.16859587");
    GIVES("input p float32[4] = 0.1 0.7 1 0; y = Bernoulli(p) seed=7.0 dtype=9; expect y bool[4] = 1 0 1 0");
    REFUSES(INVALID_MODEL, "cannot draw int8", "input x int8[2]; y = RandomNormalLike(x); output y");
    REFUSES(INVALID_MODEL, "negative length", "y = RandomNormal() shape=[-1]; output y");
}

/* Each bound is five standard errors. */
static void expect_moments(const char *text, double mean, double variance, double mean_bound, double variance_bound)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    test_model *model = model_from_text("%s; y = Cast(drawn) to=11; output y", text);
    test_run *run = must_run(model, &options);
    const prt_tensor drawn = output_of(run, 0);
    const prt_moments moments = prt_find_moments(drawn.data, prt_tensor_count(&drawn), false);

    cr_expect_float_eq(moments.mean, mean, mean_bound, "%s", text);
    cr_expect_float_eq(moments.variance, variance, variance_bound, "%s", text);
    free_test_run(run);
    free_test_model(model);
}

Test(random, distributions)
{
    expect_moments("drawn = RandomNormal() shape=[10000] mean=3.0 scale=2.0", 3, 4, 0.1, 0.29);
    expect_moments("input x float32[1,3] = 5 -inf 6.098612; drawn = Multinomial(x) sample_size=10000", 1.5, 0.75, 0.044,
                   0.044);
    REFUSES(INVALID_INPUT, "no distribution", "input x float32[1,2] = -inf -inf; y = Multinomial(x); output y");
}

Test(random, each_run_draws_anew_even_with_another_shape)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    const char *text = "input x float32[n=%d]; y = RandomUniformLike(x) seed=1.0; output y";
    test_model *model = model_from_text(text, 2), *longer = model_from_text(text, 3);
    test_run *run = must_run(model, &options), *other = must_run(model, &options);
    const float first = *(const float *)output_of(run, 0).data;

    cr_expect_eq(*(const float *)output_of(other, 0).data, first);
    cr_assert_eq(run_again(run, longer), PRT_OK);
    cr_expect_neq(*(const float *)output_of(run, 0).data, first);
    free_test_run(run);
    free_test_run(other);
    free_test_model(model);
    free_test_model(longer);
}

Test(dropout, passes_everything_outside_training)
{
    GIVES("input x float32[2] = 1 nan; input r float32[] = 0.9; y, mask = Dropout(x, r); z = Dropout(x);"
          "expect y float32[2] = 1 nan; expect mask bool[2] = 1 1; expect z float32[2] = 1 nan");
    GIVES("opset 7; input x float32[2] = 1 2; y, mask = Dropout(x) ratio=0.3; expect y float32[2] = 1 2;"
          "expect mask float32[2] = 1 1");
}

Test(dropout, drops_and_rescales_in_training)
{
#define TRAINING "input x float32[4] = 1 2 3 4; input t bool[] = 1;"
    GIVES(TRAINING "y, mask = Dropout(x, , t) seed=7; expect y float32[4] = 0 4 0 8; expect mask bool[4] = 0 1 0 1");
    REFUSES(INVALID_INPUT, "ratio is 1", TRAINING "input r float32[] = 1; y = Dropout(x, r, t); output y");
}
