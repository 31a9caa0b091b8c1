/* Scaled dot-product attention. */
#include "tests/backends/simd/sweep.h"

Test(simd_attention, lengths_masks_and_strides)
{
    uint64_t seed = 2;

    for (int trial = 0; trial < 20; trial++) {
        const int queries = DRAW(&seed, 1, 12, 13, 49, 100), keys = DRAW(&seed, 1, 15, 16, 17, 70);
        const int head_size = DRAW(&seed, 1, 8, 20, 64), value_size = DRAW(&seed, 1, 16, 35);

        expect_simd_kernel(
            "attention",
            model_from_text("input a float32[2,%d,3,%d]; input b float32[2,%d,3,%d]; input c float32[2,%d,3,%d]\n"
                            "input mask float32[2,1,%d,%d] ~ -9 0; const scale float32[] = 0.7\n"
                            "q = Transpose(a) perm=[0,2,1,3]; k = Transpose(b) perm=[0,2,3,1]\n"
                            "v = Transpose(c) perm=[0,2,1,3]; s = MatMul(q, k); t = %s(s, scale); u = Add(t, mask)\n"
                            "w = Softmax(u); y = MatMul(w, v); output y",
                            queries, head_size, keys, head_size, keys, value_size, trial & 1 ? queries : 1,
                            trial % 5 ? keys : 1, trial & 2 ? "Mul" : "Div"));
    }
}

Test(simd_attention, takes_scalar_factors_of_its_queries_and_keys)
{
    static const char *const text =
        "input a float32[9,2,4]; input b float32[7,2,4]; input v float32[2,7,5]\n"
        "const f float32[1] = 0.6; const g float32[%s]; q = Transpose(a) perm=[1,0,2]; k = Transpose(b) perm=[1,2,0]\n"
        "p = Mul(q, f); r = Mul(g, k); s = MatMul(p, r); w = Softmax(s) axis=%d; y = MatMul(w, v); output y";
    const prt_options options = options_for(PRT_BACKEND_CPU);

    expect_like_reference(options, "Transpose Transpose Mul+Mul+MatMul+Softmax+MatMul", model_from_text(text, "", -1));
    expect_like_reference(options, "Transpose Transpose Mul Mul MatMul+Softmax+MatMul",
                          model_from_text(text, "2,1,1", -1));
    expect_like_reference(options, "Transpose Transpose Mul Mul MatMul Softmax MatMul", model_from_text(text, "", 1));
}

Test(simd_attention, a_wholly_masked_row_is_nan)
{
    expect_simd_kernel(
        "attention", model_from_text("input q float32[3,4]; input k float32[4,3]; input v float32[3,5]\n"
                                     "input mask float32[3,3] = 0 -inf 0 -inf -inf -inf -3e38 -3e38 -3e38\n"
                                     "s = MatMul(q, k); u = Add(s, mask); w = Softmax(u); y = MatMul(w, v); output y"));
}
