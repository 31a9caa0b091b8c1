#include <stdio.h>

#include "tests/backends/simd/sweep.h"

Test(simd_matmul, every_tile_size)
{
    static const int columns[] = {1, 3, 4, 7, 8, 9, 16, 17, 31, 32, 33, 48, 49, 63, 64, 65, 80, 129};

    for (size_t i = 0; i < PRT_COUNT(columns); i++) {
        char text[2048];
        int length =
            snprintf(text, sizeof text, "const b float32[19,%d]; const c float32[%d]\n", columns[i], columns[i]);

        for (int rows = 1; rows <= 13; rows++)
            length +=
                snprintf(text + length, sizeof text - (size_t)length,
                         "input a%d float32[%d,19]; y%d = Gemm(a%d, b, c); output y%d\n", rows, rows, rows, rows, rows);
        expect_simd_kernel("gemm_packed", model_from_text("%s", text));
    }
}

Test(simd_matmul, transposed_and_changing_operands)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 24; trial++) {
        const int m = DRAW(&seed, 1, 5, 12, 13, 50), k = DRAW(&seed, 1, 15, 16, 33), n = DRAW(&seed, 1, 15, 16, 70);
        const bool flips_a = trial & 1, flips_b = trial & 2, is_constant = trial & 4;

        expect_simd_kernel(is_constant ? "gemm_packed" : "gemm",
                           model_from_text("input a float32[%d,%d]; %s b float32[%d,%d]; input c float32[%d,%d]\n"
                                           "y = Gemm(a, b, c) transA=%d transB=%d alpha=%s; output y",
                                           flips_a ? k : m, flips_a ? m : k, is_constant ? "const" : "input",
                                           flips_b ? n : k, flips_b ? k : n, DRAW(&seed, 0, 1) ? m : 1,
                                           DRAW(&seed, 0, 1) ? n : 1, flips_a, flips_b, trial & 8 ? "0.5" : "1.0"));
    }
}

Test(simd_matmul, batches_and_vectors)
{
    static const char *const shapes[][2] = {
        {"2,3,14,9", "2,3,9,20"}, {"2,1,5,9", "3,9,20"}, {"4,5,9", "9,20"}, {"5,9", "3,9,20"},
        {"9", "3,9,20"},          {"3,20,9", "9"},       {"40", "40"},      {"3,1,40", "1,40,33"},
    };

    for (size_t i = 0; i < PRT_COUNT(shapes); i++)
        expect_simd_kernel("gemm",
                           model_from_text("input a float32[%s]; input b float32[%s]; y = MatMul(a, b); output y",
                                           shapes[i][0], shapes[i][1]));
    expect_simd_kernel("gemm", model_from_text("input p float32[14,3,9]; input q float32[20,3,9]\n"
                                               "a = Transpose(p) perm=[1,0,2]; b = Transpose(q) perm=[1,2,0]\n"
                                               "y = MatMul(a, b); output y"));
    expect_simd_kernel("gemm_packed", model_from_text("input p float32[14,3,9]; const b float32[9,20]\n"
                                                      "a = Transpose(p) perm=[1,0,2]; y = MatMul(a, b); output y"));
}

Test(simd_matmul, deep_tall_and_wide_products_go_in_pieces)
{
    static const int sizes[][3] = {{7, 9000, 20}, {400, 40, 70}, {300, 600, 130}, {1, 50, 64 * 7 + 5}, {1, 300, 1024}};

    for (size_t i = 0; i < PRT_COUNT(sizes); i++)
        expect_simd_kernel("gemm_packed",
                           model_from_text("input a float32[%d,%d]; const b float32[%d,%d]; const c float32[%d]\n"
                                           "input r float32[%d,%d]; p = MatMul(a, b); q = Add(p, c); s = Add(r, q)\n"
                                           "y = Relu(s); output y",
                                           sizes[i][0], sizes[i][1], sizes[i][1], sizes[i][2], sizes[i][2], sizes[i][0],
                                           sizes[i][2]));
}

Test(simd_matmul, epilogues_keep_special_values)
{
    static const char *const endings[] = {
        "y = Relu(p)",
        "y = HardSwish(p)",
        "q = Add(p, column); y = Gelu(q)",
        "q = Sub(full, p); s = Mul(q, row); y = Tanh(s)",
        "q = Relu(p); s = Add(q, full); y = Div(s, column)",
        "t = Transpose(flipped); y = Add(p, t)",
    };

    for (size_t i = 0; i < PRT_COUNT(endings); i++)
        expect_simd_kernel("gemm_packed",
                           with_special_values(model_from_text(
                               "input a float32[50,9]; const b float32[9,70]; const column float32[70] ~ 1 2\n"
                               "input row float32[50,1]; input full float32[50,70]; input flipped float32[70,50]\n"
                               "p = MatMul(a, b); %s; output y",
                               endings[i])));
}

Test(simd_attention, lengths_masks_and_strides)
{
    uint64_t seed = 2;

    for (int trial = 0; trial < 20; trial++) {
        const int queries = DRAW(&seed, 1, 12, 13, 49, 100), keys = DRAW(&seed, 1, 15, 16, 17, 70);
        const int depth = DRAW(&seed, 1, 8, 20, 64), value_depth = DRAW(&seed, 1, 16, 35);

        expect_simd_kernel(
            "attention",
            model_from_text("input a float32[2,%d,3,%d]; input b float32[2,%d,3,%d]; input c float32[2,%d,3,%d]\n"
                            "input mask float32[2,1,%d,%d] ~ -9 0; const scale float32[] = 0.7\n"
                            "q = Transpose(a) perm=[0,2,1,3]; k = Transpose(b) perm=[0,2,3,1]\n"
                            "v = Transpose(c) perm=[0,2,1,3]; s = MatMul(q, k); t = %s(s, scale); u = Add(t, mask)\n"
                            "w = Softmax(u); y = MatMul(w, v); output y",
                            queries, depth, keys, depth, keys, value_depth, trial & 1 ? queries : 1,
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

static void expect_recurrent(uint64_t *seed, const char *name, int gates, const char *attributes, int trial)
{
    static const char *const directions[] = {"forward", "reverse", "bidirectional"};
    const int count = trial % 3 == 2 ? 2 : 1, size = DRAW(seed, 1, 7, 16, 64, 70), width = DRAW(seed, 1, 20);
    const bool batch_first = trial & 1, is_lstm = gates == 4;
    const int batch = trial & 2 ? 4 : 1;
    const char *kind = trial % 5 ? "const" : "input", *optional = is_lstm ? ", b, n, h, c" : ", b, n, h";
    char state[64];

    snprintf(state, sizeof state, "float32[%d,%d,%d]", batch_first ? batch : count, batch_first ? count : batch, size);
    expect_simd_kernel(
        "recurrent",
        model_from_text("input x float32[%d,%d,%d]; %s w float32[%d,%d,%d]; %s r float32[%d,%d,%d] ~ -0.2 0.2\n"
                        "const b float32[%d,%d]; input n int32[%d] = %s; input h %s; input c %s\n"
                        "y, last%s = %s(x, w, r%s) hidden_size=%d direction='%s' layout=%d %s; output y last %s",
                        batch_first ? batch : 5, batch_first ? 5 : batch, width, kind, count, gates * size, width, kind,
                        count, gates * size, size, count, 2 * gates * size, batch, batch == 1 ? "4" : "5 5 0 2", state,
                        state, is_lstm ? ", cell" : "", name, trial % 7 < 5 ? optional : "", size,
                        directions[trial % 3], batch_first, attributes, is_lstm ? "cell" : ""));
}

Test(simd_recurrent, cells_directions_layouts_and_lengths)
{
    uint64_t seed = 3;

    for (int trial = 0; trial < 14; trial++) {
        expect_recurrent(&seed, "LSTM", 4, "", trial);
        expect_recurrent(&seed, "GRU", 3, "", trial);
        expect_recurrent(&seed, "GRU", 3, "linear_before_reset=1", trial);
        expect_recurrent(&seed, "RNN", 1, "", trial);
    }
}
