/* Layer and RMS normalisation, written out. */
#include "tests/loader/rewrite/patterns.h"

#define NORMALIZATION(first_axis, second_axis, scale_shape)                                                         \
    "opset 17; input x float32[2,8,8]; const two float32[] = 2; const e float32[] = 1e-5;"                          \
    "const g float32[" scale_shape "]; const b float32[8]; m = ReduceMean(x) axes=[" first_axis "]; d = Sub(x, m);" \
    "p = Pow(d, two); v = ReduceMean(p) axes=[" second_axis "]; a = Add(v, e); s = Sqrt(a); n = Div(d, s);"         \
    "h = Mul(n, g); y = Add(h, b); output y"

Test(rewrites, normalizations_are_recognised)
{
    expect_rewritten_steps("ReduceMean+Sub+Pow+ReduceMean+Add+Sqrt+Div+Mul+Add", NORMALIZATION("-1", "-1", "8"));
    expect_rewritten_steps("ReduceMean+Sub+Pow+ReduceMean+Add+Sqrt+Div+Mul+Add", NORMALIZATION("2", "2", "1,1,8"));
    expect_rewritten_steps("Mul+ReduceMean+Add+Sqrt+Reciprocal+Mul+Mul",
                           ROWS "const last int64[1] = -1; const e float32[] = 1e-6; const g float32[8]; p = Mul(x, x);"
                                "v = ReduceMean(p, last); a = Add(v, e); s = Sqrt(a); r = Reciprocal(s); n = Mul(x, r);"
                                "y = Mul(g, n); output y");
}

/* `variance` makes v from the centred d. */
#define MOMENTS(variance, mean_axis)                                                                                 \
    "opset 17;" ROWS "const e float32[] = 1e-3; const g float32[8]; const b float32[8];"                             \
    "m = ReduceMean(x) axes=[" mean_axis "]; d = Sub(x, m); p = Mul(d, d);" variance "; a = Add(v, e); s = Sqrt(a);" \
    "r = Reciprocal(s); f = Mul(r, g); h = Mul(x, f); k = Mul(m, f); t = Sub(b, k); y = Add(h, t); output y"

Test(rewrites, tensorflows_normalization_is_recognised)
{
    expect_rewritten_steps("ReduceMean+Sub+Mul+ReduceMean+Add+Sqrt+Reciprocal+Mul+Mul+Mul+Sub+Add",
                           MOMENTS("v = ReduceMean(p) axes=[2]", "2"));
    expect_no_rewrite("normalization", MOMENTS("v = ReduceMean(p) axes=[2]", "1"));
    expect_no_rewrite("normalization",
                      MOMENTS("u = ReduceMean(p) axes=[2]; q = Mul(m, m); w = Sub(u, q); v = Relu(w)", "2"));
}

Test(rewrites, near_normalizations_are_not)
{
    expect_no_rewrite("normalization", NORMALIZATION("1", "1", "8"));
    expect_no_rewrite("normalization", NORMALIZATION("2", "1", "8"));
    expect_no_rewrite("scale", NORMALIZATION("-1", "-1", "3,1,1,8"));
    expect_rewritten_steps(NULL, NORMALIZATION("1", "2", "8") " d m");
}

#define INSTANCE_NORMALIZATION(permutation)                                                                       \
    "opset 17; input i float32[1,8,8]; x = Transpose(i) perm=[" permutation "]; const e float32[] = 1e-5;"        \
    "const g float32[8,1]; m = ReduceMean(x) axes=[2]; d = Sub(x, m); p = Mul(d, d); v = ReduceMean(p) axes=[2];" \
    "a = Add(v, e); s = Sqrt(a); n = Div(d, s); y = Mul(n, g); output y"

Test(rewrites, a_normalization_in_several_passes_is_not_worth_a_reorder)
{
    expect_rewritten_steps("Transpose ReduceMean+Sub+Mul+ReduceMean+Add+Sqrt+Div+Mul", INSTANCE_NORMALIZATION("0,1,2"));
    expect_rewritten_steps("Transpose ReduceMean Sub Mul ReduceMean Add Sqrt Div Mul", INSTANCE_NORMALIZATION("0,2,1"));
}
