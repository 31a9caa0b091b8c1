/* Comparisons, logic, Where and integer arithmetic. */
#include "tests/backends/simd/ops/images.h"

Test(simd_logic, comparisons_logic_and_integers)
{
    static const char *const nodes[][2] = {{"float32", "Less"},      {"float32", "GreaterOrEqual"},
                                           {"float32", "Equal"},     {"int32", "Greater"},
                                           {"int64", "LessOrEqual"}, {"int64", "Equal"},
                                           {"int32", "Add"},         {"int64", "Sub"},
                                           {"int32", "Mul"},         {"int32", "Div"},
                                           {"int64", "Div"},         {"int64", "Mod"},
                                           {"int32", "Max"},         {"int64", "Min"},
                                           {"bool", "And"},          {"bool", "Or"},
                                           {"bool", "Xor"}};
    uint64_t state = 7;

    for (size_t trial = 0; trial < 2 * PRT_COUNT(nodes); trial++) {
        const char *const *node = nodes[trial / 2];
        const image x = draw_image(&state, "x", node[0], NULL);
        const int dims[4] = {1, DRAW(&state, 1, x.dims[1]), DRAW(&state, 1, x.dims[2]), x.dims[3]};
        const char *type = "float32";

        if (!DRAW(&state, 0, 1))
            type = DRAW(&state, 0, 1) ? "int64" : "uint8";

        expect_simd_kernel_within("elementwise_blocks", exactly,
                                  model_from_text("%s %s y = %s(x, w); output y", x.text,
                                                  draw_image(&state, "w", node[0], dims).text, node[1]));
        expect_simd_kernel_within("elementwise_blocks", exactly,
                                  model_from_text("%s %s input k %s[]; n = Not(c); y = Where(n, x, k); output y",
                                                  draw_image(&state, "x", type, x.dims).text,
                                                  draw_image(&state, "c", "bool", dims).text, type));
    }
}
