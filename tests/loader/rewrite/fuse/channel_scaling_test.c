/* The Mul of a squeeze-and-excitation, inside the convolution before or after it. */
#include "tests/loader/rewrite/patterns.h"

#define GATE IMAGE "const p float32[3,4,1,1]; m = GlobalAveragePool(x); s = Sigmoid(m);"

Test(rewrites, channel_scaling_joins_a_neighbour)
{
    expect_rewritten_steps("GlobalAveragePool Sigmoid Mul+Conv+Relu",
                           GATE "t = Mul(s, x); c = Conv(t, p); y = Relu(c); output y");
    expect_rewritten_steps("GlobalAveragePool Conv+Sigmoid Conv+Mul",
                           IMAGE "const g float32[6,4,1,1]; c = Conv(x, w); m = GlobalAveragePool(x); e = Conv(m, g);"
                                 "s = Sigmoid(e); y = Mul(c, s); output y");
}

Test(rewrites, channel_scaling_stays_away)
{
    expect_no_rewrite("channel scaling", GATE "t = Mul(s, x); y = Conv(t, p); output y t");
    expect_no_rewrite("channel scaling", GATE "t = Mul(s, x); y = Conv(t, w); output y");
}

/* Only shapes show that these do not fit, so the proposal falls back to its parts. */
Test(rewrites, channel_scaling_is_refused)
{
    expect_rewritten_steps("GlobalAveragePool Sigmoid Mul Conv",
                           GATE "t = Mul(s, x); y = Conv(t, p) strides=[2,2]; output y");
    expect_rewritten_steps("ReduceMean Mul Conv",
                           IMAGE "const p float32[3,4,1,1]; const axes int64[1] = 1;"
                                 "s = ReduceMean(x, axes); t = Mul(s, x); y = Conv(t, p); output y");
}
