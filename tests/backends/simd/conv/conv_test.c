/* Convolutions as GEMMs, and those with narrow groups. */
#include "tests/backends/simd/conv/windows.h"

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
        {"1,3,19,41", "9,3,3,4", "dilations=[2,3] strides=[1,2] pads=[2,5,1,3]"},
        {"1,2,1100", "5,2,3", "dilations=[8] pads=[9,2]"},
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

    /* Only pairs are narrow in every set. Wider groups are in some, and are GEMMs in the others. */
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
        {"2,1,7,9,40", "6,1,3,2,3", "strides=[2,2,1] dilations=[2,1,2] pads=[3,1,0,1,0,2]"},
        {"2,18,3,1,5", "7,18,1,1,1", ""},
        {"1,5,4,4,4", "5,1,3,3,3", "group=5"},
    };

    for (size_t i = 0; i < PRT_COUNT(layers); i++)
        expect_simd_kernel("conv_gemm",
                           model_from_text("input x float32[%s]; const w float32[%s]; y = Conv(x, w) %s; output y",
                                           layers[i][0], layers[i][1], layers[i][2]));
}

Test(simd_conv, reads_views_in_place)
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
