/* Trilu, Compress, the losses, Det, and TopK and NonZero of every type. */
#include "tests/backends/simd/ops/images.h"

Test(simd_selection, trilu_and_compress)
{
    uint64_t state = 9;

    for (int trial = 0; trial < 40; trial++) {
        const char *type = draw_type(&state);
        const image x = draw_image(&state, "x", type, NULL);
        const int axis = draw_between(&state, 0, 3), rows = DRAW(&state, 1, 3, 8, 70);

        expect_simd_kernel_within(
            "trilu", exactly,
            model_from_text("input x %s[%d,%d,%d] ~ 1 99; const k int64[] = %d; y = Trilu(x, k) upper=%d; output y",
                            type, rows < 70 ? 301 : 3, rows, DRAW(&state, 1, 3, 21),
                            DRAW(&state, -99, -5, -1, 0, 1, 4, 99), trial % 2));
        expect_simd_kernel_within("compress", exactly,
                                  model_from_text("%s input c bool[%d] ~ 0 1; input d bool[1500] ~ 0 1;"
                                                  "y = Compress(x, c) axis=%d; z = Compress(x, d); output y z",
                                                  x.text, x.dims[axis], axis));
    }
}

Test(simd_selection, top_k_and_non_zero_of_every_type)
{
    static const char *const types[] = {"float32", "float64", "float16", "bfloat16", "int64", "uint64",
                                        "int32",   "uint32",  "int16",   "uint16",   "int8",  "uint8"};
    uint64_t state = 10;

    for (size_t trial = 0; trial < 3 * PRT_COUNT(types); trial++) {
        const char *type = types[trial % PRT_COUNT(types)];
        const int length = DRAW(&state, 40, 300, 2500), least = *type == 'u' ? 0 : -DRAW(&state, 3, 127);

        expect_simd_kernel_within(
            "top_k", exactly,
            model_from_text(
                "input x %s[2,%d,%d] ~ %d 127; const k int64[1] = %d; y, i = TopK(x, k) axis=1 largest=%d; output y i",
                type, length, DRAW(&state, 1, 3), least, DRAW(&state, 1, 2, 32, 33, length), DRAW(&state, 0, 1)));
        expect_simd_kernel_within(
            "non_zero", exactly,
            model_from_text("input x %s[3,%d,%d] ~ 0 2; y = NonZero(x); output y", type, length, DRAW(&state, 1, 3)));
        if (trial < 4)
            expect_simd_kernel_within(
                "top_k", exactly,
                model_from_text("input x %s[8] = 0 -0.0 nan -inf 1 inf -1 nan; const k int64[1] = 8; y, i = TopK(x, k);"
                                "n = NonZero(x); output y i n",
                                type));
    }
}

Test(simd_selection, losses_and_determinants)
{
    static const char *const reductions[] = {"none", "sum", "mean"};

    for (int trial = 0; trial < 12; trial++) {
        const int inner = trial % 2 ? 19 : 1, size = 1 + trial * trial / 4;

        expect_simd_kernel(
            "loss",
            model_from_text("input x float32[5,21,%d] ~ -4 4; input t int64[5,%d] ~ 0 20; input w float32[21] ~ 1 2;"
                            "y%s = SoftmaxCrossEntropyLoss(x, t) reduction='%s';"
                            "z = NegativeLogLikelihoodLoss(x, t, w) reduction='%s' ignore_index=3; output y z%s",
                            inner, inner, trial < 6 ? ", p" : "", reductions[trial % 3], reductions[trial % 3],
                            trial < 6 ? " p" : ""));
        expect_simd_kernel_within("determinant", exactly,
                                  model_from_text("input x float64[14,%d,%d]; y = Det(x); output y", size, size));
    }
    expect_simd_kernel_within("determinant", exactly,
                              model_from_text("input x float32[6,6] ~ 1 1; y = Det(x); output y"));
}
