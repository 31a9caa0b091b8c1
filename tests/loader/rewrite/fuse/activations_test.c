/* SiLU, HardSwish and GELU, written out. */
#include "tests/loader/rewrite/patterns.h"

#define GELU(root)                                                                            \
    ROWS "const r float32[] = " root "; const one float32[] = 1; const half float32[] = 0.5;" \
         "d = Div(x, r); e = Erf(d); g = Add(e, one); m = Mul(x, g); y = Mul(m, half); output y"
#define GELU_TANH(cubic)                                                                               \
    ROWS "const c float32[] = " cubic "; const r float32[] = 0.7978845608; const one float32[] = 1;"   \
         "const half float32[] = 0.5; const three float32[] = 3; h = Mul(x, half); p = Pow(x, three);" \
         "q = Mul(p, c); s = Add(x, q); a = Mul(s, r); t = Tanh(a); g = Add(t, one); y = Mul(h, g); output y"
#define HARD_SWISH(top)                                                                             \
    ROWS "const three float32[] = 3; const zero float32[] = 0; const six float32[] = 6;"            \
         "const top float32[] = " top "; a = Add(x, three); c = Clip(a, zero, top); m = Mul(x, c);" \
         "y = Div(m, six); output y"

Test(rewrites, activations_are_recognised)
{
    expect_rewritten_steps("Sigmoid+Mul", ROWS "s = Sigmoid(x); y = Mul(s, x); output y");
    expect_rewritten_steps("HardSigmoid+Mul", ROWS "s = HardSigmoid(x) alpha=0.25; y = Mul(x, s); output y");
    expect_rewritten_steps("Add+Clip+Mul+Div", HARD_SWISH("6"));
    expect_rewritten_steps("Div+Erf+Add+Mul+Mul", GELU("1.4142135624"));
    expect_rewritten_steps("Mul+Pow+Mul+Add+Mul+Tanh+Add+Mul", GELU_TANH("0.044715"));
    expect_rewritten_steps("Conv+Sigmoid+Mul", IMAGE "c = Conv(x, w); s = Sigmoid(c); y = Mul(c, s); output y");
}

Test(rewrites, near_activations_are_not)
{
    expect_no_rewrite("activation", ROWS "input z float32[8]; s = Sigmoid(z); y = Mul(s, x); output y");
    expect_no_rewrite("activation", ROWS "s = Sigmoid(x); y = Mul(s, x); output y s");
    expect_no_rewrite("activation", HARD_SWISH("5"));
    expect_no_rewrite("activation", GELU("1.41"));
    expect_no_rewrite("activation", GELU_TANH("0.05"));
}
