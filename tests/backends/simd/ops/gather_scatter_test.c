/* The gathers and scatters. */
#include <string.h>

#include "tests/backends/simd/ops/images.h"

Test(simd_gather, gathers_and_scatters)
{
    uint64_t state = 4;

    for (int trial = 0; trial < 40; trial++) {
        const char *type = draw_type(&state);
        const image x = draw_image(&state, "x", type, NULL);
        const int axis = draw_between(&state, 0, 3), length = x.dims[axis];
        const int count = x.dims[1] * x.dims[2] * x.dims[3] < 200 ? 700 : 3, rows = DRAW(&state, 1, x.dims[2]);

        expect_simd_kernel_within("pick", exactly,
                                  model_from_text("%s input i int32[%s] = -1; y = Gather(x, i) axis=%d; output y",
                                                  x.text, trial % 2 ? "" : "1,1", axis));
        expect_simd_kernel_within("gather", exactly,
                                  model_from_text("%s input i int64[%d] ~ %d %d; y = Gather(x, i) axis=%d; output y",
                                                  x.text, count, -length, length - 1, axis));
        expect_simd_kernel_within(
            "gather", exactly,
            model_from_text("%s input i int64[%d,%d,2] ~ -1 %d; y = GatherND(x, i) batch_dims=1; output y", x.text,
                            x.dims[0], count, PRT_MIN(x.dims[1], x.dims[2]) - 1));
        expect_simd_kernel_within(
            "scatter", exactly,
            model_from_text("%s input i int32[%d,%d,%d,%d] ~ %d %d; g = GatherElements(x, i) axis=%d;"
                            "y = ScatterElements(x, i, g) axis=%d reduction='%s'; output y g",
                            x.text, x.dims[0], x.dims[1], rows, x.dims[3], -length, length - 1, axis, axis,
                            strcmp(type, "float32") == 0 ? "add" : "none"));
        expect_simd_kernel_within(
            "scatter", exactly,
            model_from_text("%s input i int64[9,2] ~ -1 0; input u %s[9,%d,%d]; y = ScatterND(x, i, u); output y",
                            x.text, type, x.dims[2], x.dims[3]));
    }
}
