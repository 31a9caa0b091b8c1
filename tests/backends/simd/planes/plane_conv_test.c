/* Conv and ConvTranspose over planes. */
#include <math.h>

#include "tests/backends/simd/conv/windows.h"

Test(simd_plane_conv, any_window_and_group)
{
    uint64_t seed = 21;

    for (int trial = 0; trial < 40; trial++) {
        const window drawn = draw_window(&seed, trial % 2 ? 1 : 2);
        const int groups = DRAW(&seed, 1, 1, 3), channels = DRAW(&seed, 1, 2, 5), filters = draw_between(&seed, 1, 7);
        const bool is_transposed = trial % 2;

        expect_simd_kernel(
            "conv_planes",
            with_special_values(model_from_text(
                "input x float32[%d,%d,%d,%d]; %s w float32[%d,%d,%s]; const b float32[%d]\n"
                "y = %s(x, w%s) group=%d %s; output y",
                DRAW(&seed, 1, 2), groups * channels, drawn.height, drawn.width + DRAW(&seed, 0, 0, 50),
                is_transposed || trial % 5 ? "const" : "input", groups * (is_transposed ? channels : filters),
                is_transposed ? filters : channels, drawn.kernel, groups * filters,
                is_transposed ? "ConvTranspose" : "Conv", trial % 3 ? ", b" : "", groups, drawn.attributes)));
    }
}

Test(simd_plane_conv, other_ranks_and_several_tiles)
{
    static const char *const layers[][3] = {
        {"1,1,9000", "2,1,5", "Conv(x, w) pads=[2,3] strides=[2]"},
        {"2,2,700", "3,2,12", "Conv(x, w) pads=[9,0] strides=[7]"},
        {"1,2,90,70", "2,1,3,3", "Conv(x, w) pads=[1,1,1,1] group=2"},
        {"1,3,50,1", "1,3,3,1", "Conv(x, w)"},
        {"2,3,4,5,7", "2,3,1,1,1", "Conv(x, w)"},
        {"2,2,5,4,19", "3,2,3,2,3", "Conv(x, w) pads=[2,0,1,1,1,1] strides=[2,1,1] dilations=[2,1,1]"},
        {"1,2,2200", "2,1,4", "ConvTranspose(x, w) strides=[2] pads=[1,1]"},
        {"1,2,5,33", "2,2,3,9", "ConvTranspose(x, w) strides=[2,3] pads=[1,4,0,3]"},
        {"1,2,21", "2,1,14", "ConvTranspose(x, w) strides=[7] pads=[13,2] output_padding=[5]"},
        {"1,2,3,17", "2,2,2,1", "ConvTranspose(x, w) strides=[3,4] output_padding=[2,3]"},
        {"1,2,6,9", "2,1,3,3", "ConvTranspose(x, w) strides=[2,2] output_shape=[14,16]"},
        {"2,2,3,4,5", "2,3,3,2,4", "ConvTranspose(x, w) strides=[2,2,2] pads=[1,0,1,0,1,1]"},
    };

    for (size_t i = 0; i < PRT_COUNT(layers); i++)
        expect_simd_kernel("conv_planes", model_from_text("input x float32[%s]; const w float32[%s]; y = %s; output y",
                                                          layers[i][0], layers[i][1], layers[i][2]));
}

Test(simd_plane_conv, infinite_transposed_weight_makes_no_nan)
{
    test_model *model = model_from_text("input x float32[1,1,64] ~ 1 2; const w float32[1,1,3] = 1 1 inf\n"
                                        "y = ConvTranspose(x, w); output y");
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_run *run = must_run(model, &options);
    const float *y = output_of(run, 0).data;

    cr_expect(isfinite(y[0]) && isfinite(y[1]) && isinf(y[2]));
    free_test_run(run);
    free_test_model(model);
}

Test(simd_plane_conv, reads_channels_last)
{
    for (int groups = 1; groups <= 2; groups++)
        expect_simd_kernel("conv_planes",
                           model_from_text("input i float32[2,6,37,18]; x = Transpose(i) perm=[0,3,1,2]\n"
                                           "const w float32[2,%d,3,3]\n"
                                           "y = Conv(x, w) pads=[1,1,1,1] group=%d strides=[1,%d]; output y",
                                           18 / groups, groups, groups));
}

Test(simd_plane_conv, applies_epilogues)
{
    static const char *const operands[] = {"2,3,10,38", "3,1,1", "2,1,10,38", "2,3,1,1"};

    for (int trial = 0; trial < 8; trial++)
        expect_simd_kernel("conv_planes",
                           model_from_text("input x float32[2,3,%s]; input r float32[%s]; const w float32[3,3,2,2]\n"
                                           "c = %s; s = Sub(r, c); y = Sigmoid(s); output y",
                                           trial % 2 ? "5,19" : "11,39", operands[trial / 2],
                                           trial % 2 ? "ConvTranspose(x, w) strides=[2,2]" : "Conv(x, w)"));
    expect_simd_kernel("conv_planes",
                       model_from_text("input x float32[1,2,2100]; input r float32[1,1,4200]; const w float32[2,1,4]\n"
                                       "const b float32[1]; c = ConvTranspose(x, w, b) strides=[2] pads=[1,1]\n"
                                       "y = Sub(r, c); output y"));
}
