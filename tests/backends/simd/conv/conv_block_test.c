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

/* Sixteen panels or more, so that any number of threads gets even shares. */
Test(simd_conv_block, panels_of_small_images)
{
    static const char *const cases[][4] = {
        {"2,5,7,8", "1,3,3", "group=1000 pads=[1,1,1,1]", "y = HardSwish(d)"},
        {"1,3,9,9", "1,5,5", "group=1000 pads=[2,4,2,4] dilations=[1,2]", "y = Sigmoid(d)"},
        {"1,3,8,9", "2,3,3", "group=500 pads=[1,1,1,1] strides=[2,2]", "y = Relu(d)"},
        {"1,3,7,8", "1,2,4", "group=1000 pads=[3,0,0,0]", "const s float32[1000,1,1]; y = Mul(d, s)"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        expect_simd_kernel("conv_block",
                           model_from_text("input x float32[%s]; const e float32[1000,%c,1,1]; const a float32[1000]\n"
                                           "p = Conv(x, e, a); wide = Tanh(p); const w float32[1000,%s]\n"
                                           "const b float32[1000]; d = Conv(wide, w, b) %s; %s; output y",
                                           cases[i][0], cases[i][0][2], cases[i][1], cases[i][2], cases[i][3]));
}

Test(simd_conv_block, two_pointwise_layers)
{
    expect_simd_kernel("conv_pointwise_pair",
                       model_from_text("input x float32[2,3,70,101]; const e float32[75,3,1,1]; const a float32[75]\n"
                                       "p = Conv(x, e, a); wide = Tanh(p); const f float32[3,75,1,1]\n"
                                       "q = Conv(wide, f); y = Add(q, x); output y"));
}

/* With more pixels than outputs the weights are scaled, and otherwise the pixels. */
Test(simd_conv_block, squeeze_and_excitation)
{
    static const int cases[][4] = {{1, 21, 30, 20}, {3, 9, 11, 70}, {2, 37, 3, 150}, {1, 20, 9, 83}, {2, 5, 1, 3}};

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        const int batch = cases[i][0], channels = cases[i][1], side = cases[i][2], outputs = cases[i][3];

        expect_simd_kernel("conv_scaled",
                           model_from_text("input x float32[%d,%d,%d,%d]; input r float32[%d,%d,%d,%d]\n"
                                           "const g float32[%d,%d,1,1]; const w float32[%d,%d,1,1]\n"
                                           "m = GlobalAveragePool(x); c = Conv(m, g); s = Sigmoid(c); t = Mul(%s)\n"
                                           "p = Conv(t, w); q = Add(p, r); y = Relu(q); output y",
                                           batch, channels, side, side, batch, outputs, side, side, channels, channels,
                                           outputs, channels, i % 2 ? "x, s" : "s, x"));
    }
}

/* The input is a slice of a Concat that grows later, so its pixels have gaps. */
Test(simd_conv_block, a_normalized_input)
{
    static const char *const activations[] = {"Relu(n)", "Clip(n, low, high)", "Identity(n)"};
    static const int cases[][4] = {{1, 32, 30, 20}, {3, 19, 11, 70}, {2, 37, 3, 150}, {2, 5, 1, 3}, {1, 1, 4, 9}};

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        const int batch = cases[i][0], channels = cases[i][1], side = cases[i][2], outputs = cases[i][3];

        expect_simd_kernel(
            "conv_normalized",
            model_from_text("input x float32[%d,3,%d,%d]; const e float32[%d,3,1,1]; const w float32[%d,%d,1,1]\n"
                            "const s float32[%d]; const b float32[%d]; const m float32[%d]; const v float32[%d] ~ 1 2\n"
                            "const low float32[] = -0.25; const high float32[] = 0.5; c = Conv(x, e)\n"
                            "n = BatchNormalization(c, s, b, m, v) epsilon=0.25; a = %s; p = Conv(a, w); q = Tanh(p)\n"
                            "all = Concat(c, q) axis=1; y = MaxPool(all) kernel_shape=[1,1]; output y",
                            batch, side, side, channels, outputs, channels, channels, channels, channels, channels,
                            activations[i % PRT_COUNT(activations)]));
    }
}
