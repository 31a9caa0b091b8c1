/* Pools over planes, MaxUnpool and Col2Im. */
#include "tests/backends/simd/conv/windows.h"
#include "tests/backends/simd/ops/images.h"

static const char *const pools[] = {
    "y = MaxPool(x)",    "y = AveragePool(x)", "y = AveragePool(x) count_include_pad=1", "y = LpPool(x)",
    "y = LpPool(x) p=3", "y, i = MaxPool(x)",  "y, i = MaxPool(x) storage_order=1"};

static const char *outputs_of(size_t pool)
{
    return pools[pool][1] == ',' ? "y i" : "y";
}

Test(simd_plane_pool, any_window)
{
    uint64_t seed = 22;

    for (size_t trial = 0; trial < 6 * PRT_COUNT(pools); trial++) {
        const window drawn = draw_window(&seed, 1);
        const size_t pool = trial % PRT_COUNT(pools);

        expect_simd_kernel("pool_planes",
                           with_ties(model_from_text(
                               "input x float32[2,2,%d,%d] ~ -30 30; %s kernel_shape=[%s] ceil_mode=%zu %s; output %s",
                               drawn.height + 1, drawn.width + DRAW(&seed, 1, 70), pools[pool], drawn.kernel, trial % 2,
                               drawn.attributes, outputs_of(pool))));
    }
}

Test(simd_plane_pool, other_ranks_long_windows_and_several_tiles)
{
    static const char *const windows[][2] = {
        {"1,1,4500", "kernel_shape=[3] pads=[1,2]"},
        {"1,2,900", "kernel_shape=[70] strides=[40] pads=[30,9] ceil_mode=1"},
        {"3,50,6,14", "kernel_shape=[2,2] strides=[2,2]"},
        {"2,5,9,40", "kernel_shape=[2,25] strides=[3,9] pads=[0,2,0,1]"},
        {"1,2,700,4", "kernel_shape=[3,2]"},
        {"1,1,70,90", "kernel_shape=[3,2] pads=[1,1,1,0]"},
        {"2,2,5,4,9", "kernel_shape=[3,2,3] strides=[2,1,2] pads=[1,0,1,1,1,0] ceil_mode=1"},
    };

    for (size_t i = 0; i < PRT_COUNT(windows); i++)
        for (size_t pool = i % 2; pool < PRT_COUNT(pools); pool += 2)
            expect_simd_kernel("pool_planes", model_from_text("input x float32[%s]; %s %s; output %s", windows[i][0],
                                                              pools[pool], windows[i][1], outputs_of(pool)));
    expect_simd_kernel("pool_planes", model_from_text("input x float32[2,3,9,31]; y = GlobalLpPool(x); output y"));
}

Test(simd_plane_pool, bytes)
{
    uint64_t seed = 23;

    for (int trial = 0; trial < 16; trial++) {
        const window drawn = draw_window(&seed, 1);
        const char *type = trial & 1 ? "int8" : "uint8";

        expect_simd_kernel_within(
            "pool_planes", exactly,
            model_from_text("import com.microsoft 1; input x %s[2,2,%d,%d] ~ %d 127; const s float32[] = 0.25\n"
                            "const t float32[] = 0.3; const z %s[] = 9; y = %s kernel_shape=[%s] %s; output y",
                            type, drawn.height, drawn.width + (trial < 14 ? 0 : 2100), trial & 1 ? -128 : 0, type,
                            trial & 2 ? "MaxPool(x)" : "com.microsoft:QLinearAveragePool(x, s, z, t, z)", drawn.kernel,
                            drawn.attributes));
    }
}

Test(simd_plane_pool, whole_planes_of_bytes)
{
    static const char *const inputs[][2] = {{"uint8", "2,150,7,7"}, {"int8", "1,3,8,16"}, {"int8", "2,2,9,5,7"}};

    for (size_t i = 0; i < PRT_COUNT(inputs); i++)
        expect_simd_kernel_within(
            "int8_average_planes", exactly,
            model_from_text("import com.microsoft 1; input x %s[%s] ~ %d 127; const s float32[] = 0.25\n"
                            "const t float32[] = 0.17; const z %s[] = 9\n"
                            "y = com.microsoft:QLinearGlobalAveragePool(x, s, z, t, z); output y",
                            inputs[i][0], inputs[i][1], i ? -128 : 0, inputs[i][0]));
}

Test(simd_plane_pool, unpooling)
{
    static const char *const text = "input x float32[1,2,30,40]; input i int64[1,2,30,40] ~ 0 %d\n"
                                    "y = MaxUnpool(x, i) kernel_shape=[2,2] strides=[2,2]; output y";

    expect_simd_kernel_within("max_unpool", exactly, model_from_text(text, 9599));
    expect_simd_kernel_within("max_unpool", exactly, model_from_text(text, 99));
    expect_refusal(options_for(PRT_BACKEND_CPU), PRT_INVALID_INPUT, "is out of range", model_from_text(text, 20000));
}

Test(simd_plane_pool, col2im)
{
    expect_simd_kernel("col2im",
                       model_from_text("input x float32[2,12,50]; const i int64[2] = 8 9\n"
                                       "const b int64[2] = 2 3\n"
                                       "y = Col2Im(x, i, b) strides=[2,1] pads=[1,2,1,3] dilations=[1,2]; output y"));
    expect_simd_kernel("col2im", model_from_text("input x float32[1,8,24]; const i int64[3] = 3 4 5\n"
                                                 "const b int64[3] = 2 2 2; y = Col2Im(x, i, b); output y"));
}
