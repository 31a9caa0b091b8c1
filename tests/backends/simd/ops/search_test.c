/* TopK, ArgMax, ArgMin, NonZero and NonMaxSuppression. */
#include "tests/backends/simd/ops/images.h"

Test(simd_search, top_k_and_extremes)
{
    uint64_t state = 5;

    for (int trial = 0; trial < 50; trial++) {
        const image x = draw_image(&state, "x", "float32", NULL);
        const int axis = draw_between(&state, 0, 3), length = DRAW(&state, 60, 700, 5000);

        expect_simd_kernel_within(
            "top_k", exactly,
            with_ties(model_from_text("%s const k int64[1] = %d; y, i = TopK(x, k) axis=%d largest=%d; output y i",
                                      x.text, draw_between(&state, 1, x.dims[axis]), axis, trial % 2)));
        expect_simd_kernel_within(
            "top_k", exactly,
            with_ties(model_from_text(
                "input x float32[2,%d] ~ -%d 999; const k int64[1] = %d; y, i = TopK(x, k) largest=%d; output y i",
                length, length, DRAW(&state, 1, 5, 55, length / 3), trial % 2)));
        expect_simd_kernel_within(
            "arg_reduce", exactly,
            with_ties(model_from_text(
                "%s a = ArgMax(x) axis=%d select_last_index=%d; b = ArgMin(x) axis=1 keepdims=0; output a b", x.text,
                axis, trial % 2)));
    }
}

Test(simd_search, tensorflow_suppression)
{
    for (int trial = 0; trial < 8; trial++)
        expect_simd_kernel_within(
            "suppression", exactly,
            model_from_text(
                "import ai.onnx.converters.tensorflow 1; input b float32[300,4]; input s float32[300];"
                "const m int32[] = %d; const t float32[] = 0.3; const least float32[] = 0.4;"
                "const sigma float32[] = 0.%d; i, kept, n = ai.onnx.converters.tensorflow:NonMaxSuppressionV5"
                "(b, s, m, t, least, sigma) pad_to_max_output_size=%d; output i kept n",
                trial < 4 ? 7 : 200, trial % 2, trial / 2 % 2));
}

Test(simd_search, non_zero_and_non_max_suppression)
{
    uint64_t state = 6;

    for (int trial = 0; trial < 25; trial++) {
        const int boxes = DRAW(&state, 1, 15, 17, 300, 1100);

        expect_simd_kernel_within(
            "non_zero", exactly,
            model_from_text("%s y = NonZero(x); output y", draw_image(&state, "x", "bool", NULL).text));
        expect_simd_kernel_within(
            "suppression", exactly,
            with_ties(model_from_text(
                "input s float32[2,3,%d] ~ -400 400; input b float32[2,%d,4]; const m int64[] = %d; const t float32[] "
                "= 0.%d;"
                "const least float32[] = 2; y = NonMaxSuppression(b, s, m, t%s) center_point_box=%d; output y",
                boxes, boxes, DRAW(&state, 1, 20, 99), trial % 7, trial % 3 ? ", least" : "", trial % 2)));
    }
}
