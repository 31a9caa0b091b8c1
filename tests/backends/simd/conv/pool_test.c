/* MaxPool, AveragePool and the global pools. */
#include "tests/backends/simd/conv/windows.h"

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

Test(simd_pool, the_usual_maximum_at_every_edge)
{
    uint64_t seed = 6;

    for (int trial = 0; trial < 18; trial++) {
        const int channels = DRAW(&seed, 16, 23, 48), height = DRAW(&seed, 3, 6), width = DRAW(&seed, 3, 8, 9);

        expect_simd_kernel(
            "pool", with_special_values(model_from_text(
                        "input x float32[2,%d,%d,%d]; y = MaxPool(x) kernel_shape=[3,3] strides=[2,2] "
                        "pads=[%d,%d,%d,%d] ceil_mode=%d; output y",
                        channels, height, width, trial / 3 % 3, trial % 3, trial % 3, trial / 3 % 3, trial / 9)));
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
