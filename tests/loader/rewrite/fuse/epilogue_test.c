/* Elementwise nodes as their producer's epilogue. */
#include "tests/loader/rewrite/patterns.h"

Test(rewrites, epilogue_takes_residual_and_activation)
{
    expect_rewritten_steps("Conv+Sub+Clip", IMAGE "input r float32[1,6,4,3]; const top float32[] = 0.5; c = Conv(x, w);"
                                                  "d = Sub(r, c); y = Clip(d, , top); output y");
    expect_rewritten_steps("MatMul+Add+Tanh",
                           ROWS "const w float32[8,5]; const b float32[5]; p = MatMul(x, w); a = Add(b, p);"
                                "y = Tanh(a); output y");
}

Test(rewrites, epilogue_stays_away)
{
    expect_rewritten_steps("Conv Relu", IMAGE "c = Conv(x, w); y = Relu(c); output y c");
    expect_rewritten_steps("Conv Add", IMAGE "input r float32[2,6,4,3]; c = Conv(x, w); y = Add(c, r); output y");
    expect_rewritten_steps("Conv Mul", IMAGE "const r float32[1,1,1,1,1]; c = Conv(x, w); y = Mul(c, r); output y");
    expect_rewritten_steps("Conv Mul", IMAGE "c = Conv(x, w); y = Mul(c, c); output y");
    expect_rewritten_steps("Conv Clip", IMAGE "input top float32[]; c = Conv(x, w); y = Clip(c, , top); output y");
    expect_rewritten_steps("Add Abs", "input i int64[3]; a = Add(i, i); y = Abs(a); output y");
    expect_rewritten_steps("Conv Add",
                           "opset 6;" IMAGE "const b float32[6]; c = Conv(x, w); y = Add(c, b) broadcast=1 axis=1;"
                           "output y");
}
