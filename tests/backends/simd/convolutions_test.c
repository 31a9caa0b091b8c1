#include <stdio.h>

#include "tests/backends/simd/sweep.h"

typedef struct window {
    int height, width;
    char kernel[16], attributes[128];
} window;

/* Any window that fits its input once padded. */
static window draw_window(uint64_t *seed, int largest_pad)
{
    int kernel[2], dilation[2], pads[4];
    window drawn;

    for (int axis = 0; axis < 2; axis++) {
        kernel[axis] = draw_between(seed, 1, 4);
        dilation[axis] = DRAW(seed, 1, 1, 1, 2);
        pads[axis] = draw_between(seed, 0, PRT_MIN(largest_pad, kernel[axis] * largest_pad - 1));
        pads[2 + axis] = draw_between(seed, 0, PRT_MIN(largest_pad, kernel[axis] * largest_pad - 1));
    }
    drawn.height = (kernel[0] - 1) * dilation[0] + draw_between(seed, 1, 7);
    drawn.width = (kernel[1] - 1) * dilation[1] + draw_between(seed, 1, 20);
    snprintf(drawn.kernel, sizeof drawn.kernel, "%d,%d", kernel[0], kernel[1]);
    snprintf(drawn.attributes, sizeof drawn.attributes, "strides=[%d,%d] dilations=[%d,%d] pads=[%d,%d,%d,%d]",
             DRAW(seed, 1, 1, 2, 3), DRAW(seed, 1, 1, 2, 3), dilation[0], dilation[1], pads[0], pads[1], pads[2],
             pads[3]);
    return drawn;
}

Test(simd_conv, any_window_and_group)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 60; trial++) {
        const window drawn = draw_window(&seed, 3);
        const int groups = DRAW(&seed, 1, 1, 1, 2, 3), inputs = DRAW(&seed, 1, 3, 3, 5, 13);
        const int outputs = groups * DRAW(&seed, 2, 8, 17, 70);

        expect_simd_kernel("conv_gemm", model_from_text("input x float32[%d,%d,%d,%d]; %s w float32[%d,%d,%s]\n"
                                                        "const b float32[%d]; y = Conv(x, w%s) group=%d %s; output y",
                                                        1 + trial % 2, groups * inputs, drawn.height, drawn.width,
                                                        trial % 5 ? "const" : "input", outputs, inputs, drawn.kernel,
                                                        outputs, trial % 3 ? ", b" : "", groups, drawn.attributes));
    }
}

Test(simd_conv, first_layers_and_long_lines)
{
    static const char *const layers[][3] = {
        {"2,3,37,53", "20,3,3,3", "strides=[2,2] pads=[1,1,1,1]"},
        {"1,3,40,40", "9,3,7,7", "strides=[2,2] pads=[3,3,3,3]"},
        {"1,3,32,48", "20,3,16,16", "strides=[16,16]"},
        {"1,3,2,2100", "5,3,2,3", "pads=[0,1,1,1]"},
        {"2,1,4100", "6,1,10", "strides=[2] pads=[4,5]"},
        {"1,20,700", "18,20,3", "dilations=[4] pads=[8,0]"},
        {"2,20,30,33", "9,20,3,3", "dilations=[17,17] pads=[17,17,17,17]"},
        {"1,1100,3,4", "20,1100,3,3", "pads=[1,1,1,1] strides=[2,2]"},
    };

    for (size_t i = 0; i < PRT_COUNT(layers); i++)
        expect_simd_kernel("conv_gemm", model_from_text("input x float32[%s]; const w float32[%s]\n"
                                                        "y = Conv(x, w) %s; output y",
                                                        layers[i][0], layers[i][1], layers[i][2]));
}

Test(simd_conv, narrow_groups)
{
    uint64_t seed = 6;

    /* Only pairs are narrow in every set. Wider groups are in some, and are matrix products in the others. */
    for (int trial = 0; trial < 24; trial++) {
        const int size = 2 << trial % 3, groups = DRAW(&seed, 2, 5, 13), stride = 1 + trial % 2;

        expect_simd_kernel(size == 2 ? "conv_narrow_groups" : "conv_",
                           with_special_values(model_from_text(
                               "input x float32[2,%d,5,%d]; const w float32[%d,%d,%d,3]; const b float32[%d]\n"
                               "c = Conv(x, w, b) group=%d strides=[%d,%d] pads=[1,1,1,1]; y = Relu(c); output y",
                               size * groups, stride * draw_between(&seed, 4, 16), size * groups, size,
                               DRAW(&seed, 1, 3), size * groups, groups, stride, stride)));
    }
}

Test(simd_conv, volumes)
{
    static const char *const layers[][3] = {
        {"2,3,5,6,7", "20,3,3,3,3", "pads=[1,1,1,1,1,1]"},
        {"1,18,7,4,9", "6,6,2,3,1", "group=3 strides=[2,1,2] dilations=[3,1,1] pads=[2,0,0,1,2,0]"},
        {"2,18,3,1,5", "7,18,1,1,1", ""},
        {"1,5,4,4,4", "5,1,3,3,3", "group=5"},
    };

    for (size_t i = 0; i < PRT_COUNT(layers); i++)
        expect_simd_kernel("conv_gemm",
                           model_from_text("input x float32[%s]; const w float32[%s]; y = Conv(x, w) %s; output y",
                                           layers[i][0], layers[i][1], layers[i][2]));
}

Test(simd_conv, reads_views_where_they_lie)
{
    for (int trial = 0; trial < 12; trial++)
        expect_simd_kernel(
            "conv_gemm", model_from_text("input i float32[2,9,8,40]; x = Transpose(i) perm=[0,3,1,2]\n"
                                         "const from int64[1] = %d; const to int64[1] = %d; const axis int64[1] = %d\n"
                                         "const step int64[1] = %d; part = Slice(x, from, to, axis, step)\n"
                                         "const w float32[20,%d,%s]; y = Conv(part, w); output y",
                                         trial % 3 == 2 ? 6 : 1, trial % 3 == 2 ? 0 : 7, 1 + trial % 3,
                                         trial % 3 == 2 ? -1 : 1, trial % 3 ? 40 : 6, trial & 1 ? "1,1" : "2,2"));
}

static test_model *three_by_three(int batch, int inputs, int outputs, int height, int width, const char *ending)
{
    return model_from_text("input x float32[%d,%d,%d,%d]; const w float32[%d,%d,3,3]; const b float32[%d]\n"
                           "input r float32[%d,%d,%d,%d]; c = Conv(x, w, b) pads=[1,0,1,2]; %s; output y",
                           batch, inputs, height, width, outputs, inputs, outputs, batch, outputs, height, width,
                           ending);
}

Test(simd_winograd, partial_tiles_and_channels)
{
    static const int sizes[][5] = {{1, 64, 64, 8, 8},    {1, 130, 70, 8, 8},  {1, 33, 50, 16, 15}, {2, 70, 33, 13, 16},
                                   {1, 32, 130, 14, 19}, {3, 24, 32, 36, 39}, {1, 260, 32, 12, 12}};

    for (size_t i = 0; i < PRT_COUNT(sizes); i++)
        expect_simd_kernel("conv_winograd",
                           three_by_three(sizes[i][0], sizes[i][1], sizes[i][2], sizes[i][3], sizes[i][4],
                                          i % 2 ? "s = Add(c, r); y = Relu(s)" : "s = LeakyRelu(c); y = Mul(s, r)"));
}

Test(simd_winograd, special_values_reach_only_their_own_windows)
{
    expect_simd_kernel("conv_winograd", with_special_values(three_by_three(1, 32, 32, 16, 16, "y = Relu(c)")));
    expect_simd_kernel("conv_winograd", with_special_values(three_by_three(1, 64, 64, 8, 8, "y = Add(c, r)")));
}

Test(simd_depthwise, every_run_length_of_the_usual_kernels)
{
    static const int kernels[][3] = {{3, 1, 1}, {3, 2, 1}, {5, 1, 1}, {5, 2, 1}, {7, 1, 1}, {3, 1, 2}, {5, 1, 2}};
    static const char *const endings[] = {"Relu(c)", "HardSwish(c)", "Sigmoid(c)", "Add(c, c)"};
    uint64_t seed = 2;

    for (size_t i = 0; i < PRT_COUNT(kernels); i++)
        for (int width = 3; width <= 16; width++) {
            const int size = kernels[i][0], stride = kernels[i][1], dilation = kernels[i][2];
            const int channels = DRAW(&seed, 3, 16, 21), pad = size / 2 * dilation;

            expect_simd_kernel("conv_depthwise",
                               model_from_text("input x float32[1,%d,4,%d]; const w float32[%d,1,%d,%d]\n"
                                               "const b float32[%d]; c = Conv(x, w, b) group=%d strides=[%d,%d] "
                                               "dilations=[1,%d] pads=[%d,%d,%d,%d]; y = %s; output y",
                                               channels, width * stride + width % 2, channels, size, size, channels,
                                               channels, stride, stride, dilation, size / 2, pad - (width % 3 == 0),
                                               size / 2, pad, endings[width % 4]));
        }
}

Test(simd_depthwise, any_window)
{
    uint64_t seed = 3;

    for (int trial = 0; trial < 30; trial++) {
        const window drawn = draw_window(&seed, 3);
        const int channels = DRAW(&seed, 2, 15, 64, 83);

        expect_simd_kernel("conv_depthwise", with_special_values(model_from_text(
                                                 "input x float32[2,%d,%d,%d]; %s w float32[%d,1,%s]\n"
                                                 "c = Conv(x, w) group=%d %s; y = Relu(c); output y",
                                                 channels, drawn.height, drawn.width, trial % 5 ? "const" : "input",
                                                 channels, drawn.kernel, channels, drawn.attributes)));
    }
}

/* Each wide tensor has over a million elements, so that no processor's cache holds it. */
Test(simd_conv_block, rings_and_bands)
{
    static const char *const expand = "const e float32[70,3,1,1]; p = Conv(x, e); wide = HardSwish(p)";
    static const char *const stem = "const e float32[70,3,3,3]; p = Conv(x, e) pads=[1,1,1,1]; wide = Relu(p)";
    static const char *const project = "const f float32[3,70,1,1]; q = Conv(a, f); y = Add(q, x)";
    static const char *const blocks[][5] = {
        {"1,3,150,101", expand, "3,3", "pads=[1,1,1,1]", project},
        {"5,3,151,21", expand, "5,5", "pads=[1,1,2,2] strides=[2,2]", "y = Sigmoid(a)"},
        {"2,3,400,19", stem, "3,3", "pads=[2,2,2,2] dilations=[2,2]", project},
        {"1,3,500,31", expand, "2,2", "pads=[4,0,5,0] strides=[3,2]", "y = Neg(a)"},
        {"2,70,250,31", "wide = Neg(x)", "3,3", "strides=[2,1]", "const f float32[20,70,1,1]; y = Conv(a, f)"},
    };

    for (size_t i = 0; i < PRT_COUNT(blocks); i++)
        expect_simd_kernel("conv_block",
                           model_from_text("input x float32[%s]; %s; const w float32[70,1,%s]\n"
                                           "const b float32[70]; d = Conv(wide, w, b) group=70 %s\n"
                                           "a = Relu(d); %s; output y",
                                           blocks[i][0], blocks[i][1], blocks[i][2], blocks[i][3], blocks[i][4]));
}

Test(simd_conv_transpose, any_window_and_group)
{
    uint64_t seed = 4;

    for (int trial = 0; trial < 30; trial++) {
        const window drawn = draw_window(&seed, 1);
        const int groups = DRAW(&seed, 1, 1, 3), inputs = groups * DRAW(&seed, 1, 5, 18),
                  outputs = DRAW(&seed, 1, 9, 70);

        expect_simd_kernel("conv_transpose",
                           model_from_text("input x float32[%d,%d,%d,%d]; %s w float32[%d,%d,%s]; const b float32[%d]\n"
                                           "c = ConvTranspose(x, w%s) group=%d %s; y = Relu(c); output y",
                                           1 + trial % 2, inputs, drawn.height, drawn.width,
                                           trial % 5 ? "const" : "input", inputs, outputs, drawn.kernel,
                                           groups * outputs, trial % 3 ? ", b" : "", groups, drawn.attributes));
    }
    expect_simd_kernel("conv_transpose",
                       model_from_text("input x float32[1,5,209]; const w float32[5,6,2]\n"
                                       "y = ConvTranspose(x, w) strides=[3] output_padding=[2]; output y"));
}

Test(simd_conv_transpose, depthwise)
{
    for (int channels = 3; channels < 100; channels += 31)
        expect_simd_kernel("conv_transpose",
                           with_special_values(model_from_text(
                               "input x float32[2,%d,5,6]; const w float32[%d,1,4,3]\n"
                               "y = ConvTranspose(x, w) group=%d strides=[2,2] pads=[1,1,1,0]; output y",
                               channels, channels, channels)));
}

Test(simd_pool, any_window)
{
    static const char *const pools[] = {"MaxPool(x)", "AveragePool(x)", "AveragePool(x) count_include_pad=1"};
    uint64_t seed = 5;

    for (int trial = 0; trial < 42; trial++) {
        const window drawn = draw_window(&seed, 1);

        expect_simd_kernel("pool",
                           with_special_values(model_from_text(
                               "input x float32[2,%d,%d,%d]; y = %s kernel_shape=[%s] ceil_mode=%d %s; output y",
                               DRAW(&seed, 1, 15, 64, 83), drawn.height + 1, drawn.width + 1, pools[trial % 3],
                               drawn.kernel, trial % 2, drawn.attributes)));
    }
}

Test(simd_pool, volumes)
{
    static const char *const pools[] = {"MaxPool(x)", "AveragePool(x)", "AveragePool(x) count_include_pad=1"};

    for (int trial = 0; trial < 6; trial++)
        expect_simd_kernel("pool",
                           model_from_text("input x float32[2,19,6,5,7]; y = %s kernel_shape=[3,2,3] strides=[2,1,2] "
                                           "pads=[1,0,1,1,1,0] ceil_mode=%d; output y",
                                           pools[trial % 3], trial % 2));
}

Test(simd_pool, whole_images_in_both_layouts)
{
    for (int trial = 0; trial < 16; trial++)
        expect_simd_kernel("pool_global",
                           with_special_values(model_from_text(
                               "input i float32[%d,%d,19,83]; x = Transpose(i) perm=[%s]; y = %s(x); output y",
                               trial & 8 ? 1 : 2, trial & 1 ? 17 : 1, trial & 2 ? "0,3,1,2" : "0,1,2,3",
                               trial & 4 ? "GlobalMaxPool" : "GlobalAveragePool")));
}
