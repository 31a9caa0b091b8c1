/* Folding a Pad into the Conv or pool after it. */
#include "tests/loader/rewrite/patterns.h"

Test(rewrites, zero_padding_folds_into_the_window)
{
    expect_rewritten_steps("Pad+Conv",
                           IMAGE "const p int64[8] = 0 0 1 0 0 0 2 1; a = Pad(x, p); y = Conv(a, w) pads=[0,1,1,0];"
                                 "output y");
    expect_rewritten_steps("Pad+Conv", "opset 9;" IMAGE "a = Pad(x) pads=[0,0,1,0,0,0,2,1]; y = Conv(a, w); output y");
    expect_rewritten_steps("Pad+Conv", IMAGE "const p int64[4] = 1 0 2 3; const axes int64[2] = -1 2;"
                                             "a = Pad(x, p, , axes); y = Conv(a, w); output y");
}

#define PADDED_BYTES(fill)                                                                                        \
    "input x int8[1,4,6,5] ~ -99 99; const w int8[6,4,3,3] ~ -9 9; const s float32[] = 0.1; const z int8[] = -7;" \
    "const n int8[] = 0; const p int64[8] = 0 0 1 0 0 0 2 1; a = Pad(x, p, " fill                                 \
    "); y = QLinearConv(a, s, z, w, s, n, s, z); output y"

Test(rewrites, padding_with_the_zero_point_folds_into_an_integer_convolution)
{
    expect_rewritten_steps("Pad+QLinearConv", PADDED_BYTES("z"));
    expect_rewritten_steps("Pad QLinearConv", PADDED_BYTES("n"));
}

static void expect_pool_steps(const char *steps, const char *nodes)
{
    expect_like_reference(options_for(PRT_BACKEND_CPU), steps,
                          model_from_text("input x float32[1,2,5,4] ~ -2 1; const p int64[8] = 0 0 1 0 0 0 2 1;"
                                          "const lowest float32[] = -inf; %s; output y",
                                          nodes));
}

Test(rewrites, padding_folds_into_a_pool_that_would_treat_it_alike)
{
    expect_pool_steps("Pad+AveragePool", "a = Pad(x, p); y = AveragePool(a) kernel_shape=[3,3] strides=[2,1]");
    expect_pool_steps("Pad+AveragePool",
                      "a = Pad(x, p); y = AveragePool(a) kernel_shape=[3,3] pads=[1,1,0,0] count_include_pad=1");
    expect_pool_steps("Pad+MaxPool", "a = Pad(x, p, lowest); y = MaxPool(a) kernel_shape=[3,3]");
    expect_pool_steps("Relu Pad+MaxPool",
                      "r = Relu(x); a = Pad(r, p); y = MaxPool(a) kernel_shape=[3,3] strides=[2,2]");
}

Test(rewrites, padding_stays_before_other_pools)
{
    expect_pool_steps("Pad AveragePool", "a = Pad(x, p); y = AveragePool(a) kernel_shape=[3,3] pads=[1,1,0,0]");
    expect_pool_steps("Pad AveragePool",
                      "a = Pad(x, p); y = AveragePool(a) kernel_shape=[3,3] strides=[2,2] ceil_mode=1");
    expect_pool_steps("Relu Pad MaxPool", "r = Relu(x); a = Pad(r, p); y = MaxPool(a) kernel_shape=[2,2]");
    expect_pool_steps("Pad MaxPool", "a = Pad(x, p, lowest); y, i = MaxPool(a) kernel_shape=[3,3]; output i");
}

Test(rewrites, other_padding_stays)
{
    static const char *const forms[] = {
        "const p int64[8] = 0 0 1 1 0 0 1 1; const f float32[] = 1; a = Pad(x, p, f); y = Conv(a, w)",
        "const p int64[8] = 0 0 1 1 0 0 1 1; a = Pad(x, p) mode='edge'; y = Conv(a, w)",
        "const p int64[8] = 0 0 -1 1 0 0 1 1; a = Pad(x, p); y = Conv(a, w)",
        "const p int64[8] = 1 0 1 1 0 0 1 1; a = Pad(x, p); y = Conv(a, w)",
        "const p int64[8] = 0 0 1 1 0 0 1 1; a = Pad(x, p); y = Conv(a, w) auto_pad='SAME_UPPER'",
    };

    for (size_t i = 0; i < PRT_COUNT(forms); i++)
        expect_like_reference(options_for(PRT_BACKEND_CPU), "Pad Conv",
                              model_from_text(IMAGE "%s; output y", forms[i]));
    expect_rewritten_steps("Pad MaxPool",
                           "input x float32[1,2,4,4] ~ -2 -1; const p int64[8] = 0 0 1 1 0 0 1 1; a = Pad(x, p);"
                           "y = MaxPool(a) kernel_shape=[2,2]; output y");
}
