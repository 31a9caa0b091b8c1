/* Depthwise convolutions that run together with their neighbours. */
#include "tests/backends/simd/sweep.h"

/* Each wide tensor has over a million elements, so that no processor's cache holds it. */
Test(simd_conv_block, rings_and_bands)
{
    static const char *const expand = "const e float32[70,3,1,1]; p = Conv(x, e); wide = HardSwish(p)";
    static const char *const stem = "const e float32[70,3,3,3]; p = Conv(x, e) pads=[1,1,1,1]; wide = Relu(p)";
    static const char *const project = "const f float32[3,70,1,1]; q = Conv(a, f); y = Add(q, x)";
    static const char *const cases[][5] = {
        {"1,3,150,101", expand, "3,3", "pads=[1,1,1,1]", project},
        {"5,3,151,21", expand, "5,5", "pads=[1,1,2,2] strides=[2,2]", "y = Sigmoid(a)"},
        {"2,3,400,19", stem, "3,3", "pads=[2,2,2,2] dilations=[2,2]", project},
        {"1,3,500,31", expand, "2,2", "pads=[4,0,5,0] strides=[3,2]", "y = Neg(a)"},
        {"2,70,250,31", "wide = Neg(x)", "3,3", "strides=[2,1]", "const f float32[20,70,1,1]; y = Conv(a, f)"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        expect_simd_kernel("conv_block",
                           model_from_text("input x float32[%s]; %s; const w float32[70,1,%s]\n"
                                           "const b float32[70]; d = Conv(wide, w, b) group=70 %s\n"
                                           "a = Relu(d); %s; output y",
                                           cases[i][0], cases[i][1], cases[i][2], cases[i][3], cases[i][4]));
}
