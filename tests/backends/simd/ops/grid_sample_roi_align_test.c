/* GridSample and RoiAlign. */
#include "tests/backends/simd/ops/images.h"

Test(simd_sampling, grid_sample_and_roi_align)
{
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    uint64_t state = 8;

    for (int trial = 0; trial < 48; trial++) {
        const image x = draw_image(&state, "x", "float32", NULL);

        expect_simd_kernel("grid_sample",
                           with_special_values(model_from_text(
                               "input g float32[%d,5,%d,2] ~ -%d 2; %s"
                               "y = GridSample(x, g) mode='%s' padding_mode='%s' align_corners=%d; output y",
                               x.dims[0], DRAW(&state, 1, 70), DRAW(&state, 1, 9), x.text,
                               trial % 4 ? "linear" : "nearest", paddings[trial % 3], trial / 12 % 2)));
        expect_simd_kernel(
            "roi_align",
            model_from_text("%s input r float32[9,4] ~ -3 30; input b int64[9] ~ 0 %d;"
                            "y = RoiAlign(x, r, b) output_height=3 output_width=%d sampling_ratio=%d; output y",
                            x.text, x.dims[0] - 1, DRAW(&state, 1, 7), trial % 4));
    }
}
