/* Reductions and softmax, along any axes of any layout. */
#include <stdio.h>

#include "tests/backends/simd/sweep.h"

/* A tensor of three axes, in one of several layouts. */
static const char *draw_input(uint64_t *seed, char *text, size_t size)
{
    static const char *const orders[] = {"0,1,2", "0,2,1", "2,0,1"};

    snprintf(text, size, "input i float32[%d,%d,%d] ~ -4 4; x = Transpose(i) perm=[%s]", DRAW(seed, 1, 3, 9),
             DRAW(seed, 1, 4, 17, 300), DRAW(seed, 1, 15, 16, 65, 130), orders[DRAW(seed, 0, 1, 2)]);
    return text;
}

Test(simd_reduce, any_axes_in_any_layout)
{
    static const char *const names[] = {"Sum", "Mean", "Max", "Min", "L2", "SumSquare"};
    static const char *const axes[] = {"[1] = 0",   "[1] = 1",   "[1] = 2",    "[2] = 0 1",
                                       "[2] = 1 2", "[2] = 0 2", "[3] = 0 1 2"};
    uint64_t seed = 2;
    char input[128];

    for (int trial = 0; trial < 42; trial++) {
        test_model *model = model_from_text("%s; const axes int64%s; y = Reduce%s(x, axes) keepdims=%d; output y",
                                            draw_input(&seed, input, sizeof input), axes[trial % 7], names[trial % 6],
                                            DRAW(&seed, 0, 1));

        expect_simd_kernel("reduce", trial % 5 ? model : with_special_values(model));
    }
}

Test(simd_softmax, any_axis_in_any_layout)
{
    uint64_t seed = 3;
    char input[128];

    for (int trial = 0; trial < 30; trial++) {
        test_model *model =
            model_from_text("opset %d; %s; y = %s(x) axis=%d; output y", trial % 7 ? 13 : 11,
                            draw_input(&seed, input, sizeof input), trial % 2 ? "Softmax" : "LogSoftmax", trial % 3);

        expect_simd_kernel("softmax", trial % 5 ? model : with_special_values(model));
    }
}
