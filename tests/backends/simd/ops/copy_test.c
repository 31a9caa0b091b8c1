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
