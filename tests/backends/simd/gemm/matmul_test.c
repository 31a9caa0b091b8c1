/* MatMul and Gemm, and through them the GEMM driver and its micro-kernels. */
#include <stdio.h>

#include "tests/backends/simd/sweep.h"

Test(simd_matmul, every_tile_size)
{
    static const int columns[] = {3, 4, 7, 8, 9, 16, 17, 31, 32, 33, 48, 49, 63, 64, 65, 80, 129};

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

        expect_simd_kernel(is_constant && n > 1 ? "gemm_packed" : "gemm",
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

Test(simd_matmul, a_large_k_m_or_n_is_cut_into_blocks)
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

Test(simd_matmul, few_rows_or_columns)
{
    static const char *const products[] = {
        "input a float32[37,70]; const b float32[70,1]; p = MatMul(a, b)",
        "input a float32[2,37,131]; input b float32[2,131,3]; p = MatMul(a, b)",
        "input a float32[2,67]; input b float32[41,67]; p = Gemm(a, b) transB=1",
        "input a float32[67,150]; input b float32[67,1]; const c float32[1]; p = Gemm(a, b, c) transA=1",
        "input t float32[3,40,70]; a = Transpose(t) perm=[0,2,1]; input b float32[40]; p = MatMul(a, b)",
        "input a float32[3,45]; input b float32[45,150]; const c float32[150]; p = Gemm(a, b, c)",
        "input a float32[43,8]; input b float32[8,1]; p = MatMul(a, b)",
        "input a float32[70,2]; input b float32[2,2100]; p = MatMul(a, b)",
        "input a float32[21]; input b float32[21,410]; p = MatMul(a, b)",
        "input a float32[5,1,3,3]; input b float32[7,3,3]; p = MatMul(a, b)",
    };

    for (size_t i = 0; i < PRT_COUNT(products); i++)
        expect_simd_kernel("gemm", with_special_values(model_from_text("%s; y = LeakyRelu(p); output y", products[i])));
}

Test(simd_matmul, other_types)
{
    static const char *const types[] = {"float64", "int32", "int64", "uint32"};
    static const int sizes[][3] = {{1, 21, 75}, {7, 5, 1}, {3, 203, 1}, {14, 170, 37}, {200, 3, 9}};

    for (size_t type = 0; type < PRT_COUNT(types); type++)
        for (size_t i = 0; i < PRT_COUNT(sizes); i++)
            expect_simd_kernel(
                "gemm", model_from_text("input a %s[2,%d,%d]; input b %s[2,%d,%d]; y = MatMul(a, b); output y",
                                        types[type], sizes[i][0], sizes[i][1], types[type], sizes[i][1], sizes[i][2]));
}

Test(simd_matmul, other_types_with_a_transposed_b)
{
    static const char *const types[] = {"float64", "int32"};

    for (size_t type = 0; type < PRT_COUNT(types); type++)
        expect_simd_kernel("gemm", model_from_text("input a %s[3,170]; input t %s[37,170]; b = Transpose(t)\n"
                                                   "y = MatMul(a, b); output y",
                                                   types[type], types[type]));
}

Test(simd_matmul, any_alpha_and_beta)
{
    for (int bits = 32; bits <= 64; bits += 32)
        expect_simd_kernel("gemm",
                           model_from_text("input a float%d[9,14]; input b float%d[20,9]; input c float%d[14,1]\n"
                                           "y = Gemm(a, b, c) transA=1 transB=1 alpha=0.5 beta=-2.0; output y",
                                           bits, bits, bits));
}
