/* GridSample, AffineGrid, RoiAlign and DeformConv. */
#include "tests/backends/simd/ops/images.h"

Test(simd_sampling, grid_sample_and_roi_align)
{
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    static const char *const modes[] = {"nearest", "linear", "cubic", "linear"};
    uint64_t state = 8;

    for (int trial = 0; trial < 48; trial++) {
        const image x = draw_image(&state, "x", "float32", NULL);

        expect_simd_kernel("grid_sample",
                           with_special_values(model_from_text(
                               "input g float32[%d,5,%d,2] ~ -%d 2; %s"
                               "y = GridSample(x, g) mode='%s' padding_mode='%s' align_corners=%d; output y",
                               x.dims[0], DRAW(&state, 1, 70), DRAW(&state, 1, 9), x.text, modes[trial % 4],
                               paddings[trial % 3], trial / 12 % 2)));
        expect_simd_kernel(
            "roi_align",
            model_from_text(
                "%s input r float32[9,4] ~ -3 30; input b int64[9] ~ 0 %d;"
                "y = RoiAlign(x, r, b) output_height=3 output_width=%d sampling_ratio=%d mode='%s'; output y",
                x.text, x.dims[0] - 1, DRAW(&state, 1, 7), trial % 4, trial % 3 ? "avg" : "max"));
    }
}

Test(simd_sampling, volumes_and_affine_grids)
{
    static const char *const modes[] = {"nearest", "linear", "cubic"};

    for (int trial = 0; trial < 6; trial++) {
        expect_simd_kernel("grid_sample",
                           model_from_text("input x float32[2,%d,4,5,6]; input g float32[2,3,2,7,3] ~ -1.3 1.3\n"
                                           "y = GridSample(x, g) mode='%s'; output y",
                                           trial % 2 ? 1 : 19, modes[trial % 3]));
        expect_simd_kernel("affine_grid",
                           model_from_text("input t float32[2,%s]; const s int64%s %d\n"
                                           "y = AffineGrid(t, s) align_corners=%d; output y",
                                           trial < 3 ? "2,3" : "3,4", trial < 3 ? "[4] = 2 1 5" : "[5] = 2 1 3 4",
                                           1 + trial % 3 * 4, trial % 2));
    }
}

Test(simd_sampling, deform_conv)
{
    static const int groups[][2] = {{1, 1}, {2, 3}, {3, 1}, {1, 18}};

    for (size_t i = 0; i < PRT_COUNT(groups); i++)
        expect_simd_kernel("deform_conv",
                           model_from_text("input x float32[2,18,9,13]; const w float32[6,%d,3,2]; const b float32[6]\n"
                                           "input o float32[2,%d,9,6] ~ -3 3; input m float32[2,%d,9,6]\n"
                                           "y = DeformConv(x, w, o%s) group=%d offset_group=%d pads=[1,0,1,0] "
                                           "strides=[1,2] dilations=[1,2]; output y",
                                           18 / groups[i][0], 12 * groups[i][1], 6 * groups[i][1],
                                           i % 2 ? ", b, m" : "", groups[i][0], groups[i][1]));
}
