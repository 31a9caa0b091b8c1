/* Depthwise convolutions. */
#include "tests/backends/simd/conv/windows.h"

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

/* Lines go eight at a time, in pairs where the window moves by one, and in phases where it is dilated. */
Test(simd_depthwise, bands_of_every_height)
{
    uint64_t seed = 5;

    for (int height = 1; height <= 19; height++) {
        const int size = DRAW(&seed, 3, 5, 7), rows = DRAW(&seed, 1, 2, size, size);
        const int stride = DRAW(&seed, 1, 1, 2), dilation = DRAW(&seed, 1, 1, 2, 3), pad = rows / 2 * dilation;

        expect_simd_kernel("conv_depthwise",
                           with_special_values(model_from_text(
                               "input x float32[2,17,%d,15]; const w float32[17,1,%d,%d]\n"
                               "y = Conv(x, w) group=17 strides=[%d,1] dilations=[%d,1] "
                               "pads=[%d,%d,%d,%d]; output y",
                               height, rows, size, stride, dilation, pad, size / 2, pad + height % 3, size / 2)));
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
