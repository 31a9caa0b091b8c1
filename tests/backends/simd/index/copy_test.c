/* Concat, Tile, transpositions and changes of layout. */
#include "tests/backends/simd/ops/images.h"

Test(simd_copy, copies)
{
    uint64_t state = 1;

    for (int trial = 0; trial < 60; trial++) {
        const char *type = draw_type(&state);
        const image x = draw_image(&state, "x", type, NULL);
        const int axis = draw_between(&state, 0, 3);
        int dims[4] = {x.dims[0], x.dims[1], x.dims[2], x.dims[3]};

        dims[axis] = DRAW(&state, 1, 2, 19);
        expect_simd_kernel_within("copy", exactly,
                                  model_from_text("%s %s y = Concat(x, w, x) axis=%d" REVERSED, x.text,
                                                  draw_image(&state, "w", type, dims).text, axis));
        expect_simd_kernel_within("copy", exactly,
                                  model_from_text("%s const r int64[4] = 1 %d 2 %d; y = Tile(x, r); output y", x.text,
                                                  DRAW(&state, 1, 2), x.dims[3] == 1 ? 70 : 1));
    }
    expect_simd_kernel_within("copy", exactly,
                              model_from_text("input x float32[90001]; y = Concat(x, x) axis=0; output y"));
    expect_simd_kernel_within(
        "copy", exactly, model_from_text("input x float32[301,203]; t = Transpose(x); y = Concat(t) axis=0; output y"));
}

Test(simd_copy, transpositions)
{
    static const int lengths[] = {2, 3, 4, 7, 16, 21, 70, 83};

    for (size_t i = 0; i < PRT_COUNT(lengths) * PRT_COUNT(lengths); i++)
        expect_simd_kernel_within(
            "copy", exactly,
            model_from_text("input x float32[%d,%d] ~ 0 255; b = Cast(x) to=2; t = Transpose(x); u = Transpose(b);"
                            "y = Concat(t) axis=0; z = Concat(u) axis=0; output y z",
                            lengths[i / PRT_COUNT(lengths)], lengths[i % PRT_COUNT(lengths)]));
}

Test(simd_copy, a_channel_shuffle_stays_channels_last)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    test_model *model = model_from_text(
        "input x float32[1,6,6,20]; const s int64[5] = 1 2 20 6 6; const r int64[4] = 1 40 6 6; a = Transpose(x) "
        "perm=[0,3,1,2];"
        "b = Concat(a, a) axis=1; c = Reshape(b, s); d = Transpose(c) perm=[0,2,1,3,4]; e = Reshape(d, r);"
        "y = Transpose(e) perm=[0,2,3,1]; output y");
    test_run *run = must_run(model, &options);
    size_t reorders = 0;

    for (size_t i = 0; i < run->log.count; i++)
        reorders += run->log.steps[i]->key.kind == PRT_STEP_REORDER;
    cr_expect_leq(reorders, 1);
    expect_reference_outputs(run, model, exactly);
    free_test_run(run);
    free_test_model(model);
}

/* The narrow planes are those whose vectors run over into the next lines. */
Test(simd_copy, narrow_and_small_planes_of_each_element_size)
{
    static const char *const types[] = {"uint8", "int16", "float32", "int64"};
    uint64_t state = 11;

    for (int trial = 0; trial < 96; trial++) {
        const int few = draw_between(&state, 2, 13), many = DRAW(&state, 5, 17, 18, 19, 35, 531);
        const bool has_few_rows = trial / 4 % 2;

        expect_simd_kernel_within(
            "copy", exactly,
            model_from_text(
                "input x %s[%d,%d,%d] ~ 0 255; t = Transpose(x) perm=[0,2,1]; y = Concat(t) axis=0; output y",
                types[trial % 4], many == 5 ? 211 : 2, has_few_rows ? many : few, has_few_rows ? few : many));
    }
    for (int trial = 0; trial < 8; trial++)
        expect_simd_kernel_within("copy", exactly,
                                  model_from_text("input x %s[5,3,4,7,2,3,2] ~ 0 255; t = Transpose(x) perm=[%s];"
                                                  "y = Concat(t, t) axis=%d; output y",
                                                  types[trial % 4], trial < 4 ? "6,2,0,5,3,1,4" : "0,3,1,5,4,2,6",
                                                  trial % 7));
}

Test(simd_copy, four_columns_and_short_padded_rows)
{
    static const char *const types[] = {"uint8", "int16"}, *const modes[] = {"constant", "edge", "reflect", "wrap"};
    uint64_t state = 13;

    for (int trial = 0; trial < 24; trial++) {
        const char *type = types[trial / 4 % 2];

        expect_simd_kernel_within(
            "copy", exactly,
            model_from_text("input x %s[2,4,%d] ~ 0 255; t = Transpose(x) perm=[0,2,1]; y = Concat(t) axis=0; output y",
                            type, DRAW(&state, 7, 8, 16, 45)));
        expect_simd_kernel_within(
            "pad", exactly,
            model_from_text(
                "input x %s[2,%d,%d] ~ 1 255; const p int64[6] = 1 %d %d 0 2 1; y = Pad(x, p) mode='%s'; output y",
                type, DRAW(&state, 7, 1500), DRAW(&state, 3, 7), DRAW(&state, 0, 3), DRAW(&state, 0, 2),
                modes[trial % 4]));
    }
}

Test(simd_copy, repetitions)
{
    uint64_t state = 12;

    for (int trial = 0; trial < 40; trial++) {
        const int dims[4] = {DRAW(&state, 1, 2), DRAW(&state, 1, 3), DRAW(&state, 1, 2, 5), DRAW(&state, 1, 2, 3)};

        expect_simd_kernel_within("copy", exactly,
                                  model_from_text("%s const r int64[4] = %d %d %d %d; y = Tile(x, r); output y",
                                                  draw_image(&state, "x", draw_type(&state), dims).text,
                                                  DRAW(&state, 1, 5), DRAW(&state, 1, 4), DRAW(&state, 1, 2, 3),
                                                  DRAW(&state, 1, 2, 17, 67)));
    }
    expect_simd_kernel_within(
        "pad", exactly,
        model_from_text("input x int16[3,9] ~ 0 999; const p int64[4] = 1 600 1 17; const v int16[] = 258;"
                        "y = Pad(x, p) mode='edge'; z = Pad(x, p, v); output y z"));
}
