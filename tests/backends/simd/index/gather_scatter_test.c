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

Test(simd_gather, every_reduction_of_every_type)
{
    static const char *const types[] = {"float32", "float64", "int64", "int32", "int16", "int8", "uint8", "bool"};
    static const char *const reductions[] = {"add", "mul", "max", "min"};
    uint64_t state = 7;

    for (size_t trial = 0; trial < PRT_COUNT(types) * PRT_COUNT(reductions); trial++) {
        const char *type = types[trial / 4], *range = *type == 'b' ? "0 1" : "-100 100";
        const int width = DRAW(&state, 3, 19, 35);
        test_model *model = model_from_text(
            "input u %s[9,%d] ~ %s; input x %s[4,%d] ~ %s; input i int64[9,1] ~ -4 3; input j int32[9,%d] ~ -4 3;"
            "y = ScatterND(x, i, u) reduction='%s'; z = ScatterElements(x, j, u) reduction='%s'; output y z",
            type, width, range, type, width, range, width, reductions[trial % 4], reductions[trial % 4]);

        expect_simd_kernel_within("scatter", exactly, trial < 4 ? with_special_values(model) : model);
    }
}

Test(simd_gather, threads_keep_the_order_of_duplicates)
{
    expect_simd_kernel_within("scatter", exactly,
                              model_from_text("input x float32[50,300]; input i int64[400,1] ~ -50 49;"
                                              "input u float32[400,300]; y = ScatterND(x, i, u); output y"));
    expect_simd_kernel_within("scatter", exactly,
                              model_from_text("input x float32[7,300,3]; input i int64[7,900,3] ~ 0 299; input u "
                                              "float32[7,900,3]; y = ScatterElements(x, i, u) axis=1; output y"));
}

/* The last two are in range once they are cut to 32 bits. */
Test(simd_gather, refuses_a_bad_index_in_any_lane)
{
    static const int64_t bad[] = {5, -6, INT64_MIN, ((int64_t)1 << 32) + 1, -((int64_t)1 << 32) - 1};
    static const char *const nodes[] = {"Gather(x, i)", "GatherElements(x, i)", "GatherND(x, i)", "ScatterND(x, i, u)"};

    for (size_t trial = 0; trial < 37; trial++) {
        test_model *model =
            model_from_text("input i int64[37,1]; input x float32[5,1]; input u float32[37,1]; y = %s; output y",
                            nodes[trial % PRT_COUNT(nodes)]);

        ((int64_t *)model->inputs[0].tensor.data)[trial] = bad[trial % PRT_COUNT(bad)];
        expect_refusal(options_for(PRT_BACKEND_CPU), PRT_INVALID_INPUT, "out of range for an axis of length 5", model);
    }
    expect_refusal(
        options_for(PRT_BACKEND_CPU), PRT_INVALID_INPUT, "sequence_lens holds 4",
        model_from_text("input x float32[3,2]; input n int64[2] = 1 4; y = ReverseSequence(x, n); output y"));
    expect_refusal(
        options_for(PRT_BACKEND_CPU), PRT_INVALID_INPUT, "target -1 is out of range",
        model_from_text("input x float32[2,3]; input n int64[2] = 1 -1; y = SoftmaxCrossEntropyLoss(x, n); output y"));
}

Test(simd_gather, one_hot_and_reverse_sequence)
{
    static const char *const index_types[] = {"int64", "int32", "float32"};
    uint64_t state = 8;

    for (int trial = 0; trial < 24; trial++) {
        const char *type = draw_type(&state);
        const image x = draw_image(&state, "x", type, NULL);
        const int batch = trial % 2;

        expect_simd_kernel_within("one_hot", exactly,
                                  model_from_text("input i %s[%d,%d] ~ -7 7; const d int64[] = %d; input v %s[2] = 3 9;"
                                                  "y = OneHot(i, d, v) axis=%d; output y",
                                                  index_types[trial % 3], DRAW(&state, 1, 7), DRAW(&state, 1, 100, 700),
                                                  DRAW(&state, 1, 5), type, draw_between(&state, 0, 2)));
        expect_simd_kernel_within(
            "reverse_sequence", exactly,
            model_from_text(
                "%s input n int64[%d] ~ 0 %d; y = ReverseSequence(x, n) batch_axis=%d time_axis=%d; output y", x.text,
                x.dims[batch], x.dims[1 - batch], batch, 1 - batch));
    }
}
