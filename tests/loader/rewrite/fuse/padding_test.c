/* Folding a Pad into the Conv after it. */
#include "tests/loader/rewrite/patterns.h"

Test(rewrites, zero_padding_folds_into_the_window)
{
    expect_rewritten_steps("Pad+Conv",
                           IMAGE "const p int64[8] = 0 0 1 0 0 0 2 1; a = Pad(x, p); y = Conv(a, w) pads=[0,1,1,0];"
                                 "output y");
    expect_rewritten_steps("Pad+Conv", "opset 9;" IMAGE "a = Pad(x) pads=[0,0,1,0,0,0,2,1]; y = Conv(a, w); output y");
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
