/* Attention in each spelling, and the rotary embedding. */
#include "tests/backends/language_models.h"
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

Test(simd_attention, grouped_heads_masks_and_a_past)
{
    static const char *const attributes[] = {"", "is_causal=1", "softcap=1.5", "is_causal=1 left_window_size=40"};
    uint64_t seed = 3;

    for (int trial = 0; trial < 24; trial++) {
        const int queries = DRAW(&seed, 1, 1, 5, 49, 150), past = DRAW(&seed, 0, 1, 17, 200);
        const int size = DRAW(&seed, 1, 8, 20, 64), heads = DRAW(&seed, 2, 6), rows = DRAW(&seed, 1, queries);

        expect_simd_kernel(
            "attention",
            model_from_text("opset 25; input q float32[2,%d,%d,%d]; input k float32[2,2,%d,%d]\n"
                            "input v float32[2,2,%d,5]; input p float32[2,2,%d,%d]; input w float32[2,2,%d,5]\n"
                            "input m %s[%d,%d,%d]; y, keys, values = Attention(q, k, v, m, p, w) %s\n"
                            "output y keys values",
                            heads, queries, size, queries, size, queries, past, size, past,
                            trial % 3 ? "bool" : "float32", trial & 4 ? heads : 1, rows, past + queries,
                            attributes[trial % 4]));
    }
}

Test(simd_attention, prompts_and_tokens_with_a_cache)
{
    static const char *const attributes[] = {"", "local_window_size=30 softcap=2.0", "rotary_interleaved=1"};
    uint64_t seed = 4;

    for (int trial = 0; trial < 18; trial++) {
        const int tokens = DRAW(&seed, 1, 1, 6, 130), past = DRAW(&seed, 0, 1, 20, 210);

        expect_simd_kernel(
            "attention", group_query_attention(tokens, past, DRAW(&seed, 2, 16, 40), trial & 1, attributes[trial % 3]));
    }
}

Test(simd_attention, rotary_embedding)
{
    for (int trial = 0; trial < 8; trial++)
        expect_simd_kernel("rotary", model_from_text("opset 23; input x float32[%s]; input p int64[2,7] ~ 0 8\n"
                                                     "const c float32[9,%d]; const s float32[9,%d]\n"
                                                     "y = RotaryEmbedding(x, c, s, p) num_heads=3 interleaved=%d "
                                                     "rotary_embedding_dim=%d; output y",
                                                     trial & 1 ? "2,7,120" : "2,3,7,40", trial & 2 ? 20 : 3,
                                                     trial & 2 ? 20 : 3, trial / 4, trial & 2 ? 40 : 6));
}
