/* 3x3 convolutions by Winograd's method. */
#include "tests/backends/simd/sweep.h"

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
