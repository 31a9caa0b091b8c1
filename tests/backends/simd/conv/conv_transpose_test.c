/* ConvTranspose. */
#include "tests/backends/simd/conv/windows.h"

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

Test(simd_conv_transpose, volumes_and_wide_strides)
{
    expect_simd_kernel("conv_transpose",
                       model_from_text("input x float32[2,4,3,4,5]; const w float32[4,9,3,2,3]\n"
                                       "y = ConvTranspose(x, w) group=2 strides=[2,1,2] pads=[1,0,1,0,1,1]; output y"));
    for (int pixels = 1; pixels <= 101; pixels += 100)
        expect_simd_kernel("conv_transpose",
                           model_from_text("input x float32[1,3,%d]; const w float32[3,1,50]\n"
                                           "y = ConvTranspose(x, w) strides=[20] pads=[23,22]; output y",
                                           pixels));
}
