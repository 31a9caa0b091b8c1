/* Elementwise operators, casts and quantization in every type, at the types' extremes. */
#include "tests/backends/simd/blocks/edges.h"

static void expect_on_every_pair(const char *const *nodes, size_t count, prt_type type)
{
    const char *name = prt_type_name(type);

    for (size_t i = 0; i < count; i++)
        expect_simd_kernel_within(
            "elementwise", tolerance_for(type),
            with_edges(model_from_text("opset 24; input x %s[%d,1]; input w %s[%d]; input c bool[%d]\n"
                                       "const a %s[] = 2; const b %s[] = 9; y = %s; output y",
                                       name, EDGE_COUNT, name, EDGE_COUNT, EDGE_COUNT, name, name, nodes[i])));
}

Test(simd_blocks, arithmetic_of_every_type)
{
    static const char *const nodes[] = {
        "Add(x, w)",    "Sub(x, w)", "Mul(x, w)",     "Div(x, w)",     "Mod(x, w) fmod=1",
        "Max(x, w, a)", "Min(x, w)", "Equal(x, w)",   "Less(x, w)",    "GreaterOrEqual(x, w)",
        "Abs(x)",       "Sign(x)",   "Clip(x, a, b)", "Where(c, x, w)"};

    FOR_EACH_TYPE(type, PRT_NUMERIC_TYPES)
        expect_on_every_pair(nodes, PRT_COUNT(nodes), type);
}

Test(simd_blocks, integer_functions)
{
    static const char *const nodes[] = {"Mod(x, w)", "BitwiseAnd(x, w)", "BitwiseOr(x, w)", "BitwiseXor(x, w)",
                                        "BitwiseNot(x)"};
    static const char *const of_unsigned[] = {"BitShift(x, w) direction='LEFT'", "BitShift(x, w) direction='RIGHT'"};
    static const char *const of_signed[] = {"Neg(x)", "Relu(x)"};
    static const char *const of_wide[] = {"Pow(x, a)", "Pow(x, w)", "PRelu(x, a)"};

    FOR_EACH_TYPE(type, PRT_INTEGER_TYPES) {
        expect_on_every_pair(nodes, PRT_COUNT(nodes), type);
        if (prt_type_in(type, PRT_SIGNED_TYPES))
            expect_on_every_pair(of_signed, PRT_COUNT(of_signed), type);
        else
            expect_on_every_pair(of_unsigned, PRT_COUNT(of_unsigned), type);
        if (type == PRT_INT32 || type == PRT_INT64)
            expect_on_every_pair(of_wide, PRT_COUNT(of_wide), type);
    }
}

Test(simd_blocks, float_functions)
{
    static const char *const nodes[] = {"Neg(x)",
                                        "Round(x)",
                                        "Floor(x)",
                                        "Ceil(x)",
                                        "Sqrt(x)",
                                        "Reciprocal(x)",
                                        "Tanh(x)",
                                        "Exp(x)",
                                        "Sigmoid(x)",
                                        "Relu(x)",
                                        "Sinh(x)",
                                        "IsNaN(x)",
                                        "IsInf(x) detect_negative=0",
                                        "Pow(x, w)",
                                        "Pow(x, a)",
                                        "Mean(x, w)",
                                        "Sum(x, a, b)"};

    FOR_EACH_TYPE(type, PRT_FLOAT_TYPES)
        expect_on_every_pair(nodes, PRT_COUNT(nodes), type);
}

Test(simd_blocks, more_inputs_than_a_program_takes)
{
    expect_simd_kernel("elementwise_blocks",
                       model_from_text("input x float64[3,700]; input a float64[700]; input b float64[3,1]\n"
                                       "y = Mean(x, a, b, a, a, x, b, b, a, x, a, b, x, x, a, b); output y"));
}

Test(simd_blocks, broadcasts_across_blocks)
{
    static const char *const types[] = {"uint8", "int16", "float16", "int32", "float64"};
    uint64_t state = 11;

    for (size_t trial = 0; trial < 20; trial++) {
        const char *type = types[trial % PRT_COUNT(types)];
        const image x =
            draw_image(&state, "x", type, (const int[]){2, DRAW(&state, 3, 33), 41, DRAW(&state, 2, 5, 19)});
        const int dims[4] = {DRAW(&state, 1, 2), DRAW(&state, 1, x.dims[1]), DRAW(&state, 1, 41),
                             DRAW(&state, 1, x.dims[3])};

        expect_simd_kernel_within(
            "elementwise_blocks", exactly,
            model_from_text("%s %s y = Sub(w, x)" REVERSED, x.text, draw_image(&state, "w", type, dims).text));
    }
}

Test(simd_blocks, long_rows_of_broadcast_operands)
{
    static const char *const types[] = {"float16", "int64"};

    for (size_t i = 0; i < PRT_COUNT(types); i++)
        expect_simd_kernel_within(
            "elementwise_blocks", exactly,
            model_from_text("input x %s[2,3,1301]; input a %s[3,1]; input b %s[1301]; input c %s[2,1,1]\n"
                            "y = Max(x, a, b, c); output y",
                            types[i], types[i], types[i], types[i]));
}

Test(simd_blocks, casts_between_every_pair)
{
    FOR_EACH_TYPE(from, PRT_SPAN_TYPES) {
        char nodes[1024] = "";
        size_t length = 0;

        FOR_EACH_TYPE(to, PRT_SPAN_TYPES)
            length += (size_t)snprintf(nodes + length, sizeof nodes - length, "; y%d = Cast(x) to=%d; output y%d", to,
                                       to, to);
        expect_simd_kernel_within("cast", exactly,
                                  with_edges(model_from_text("input x %s[301]%s", prt_type_name(from), nodes)));
    }
}

Test(simd_blocks, casts_of_values_that_all_fit)
{
    expect_simd_kernel_within("cast", exactly,
                              model_from_text("input x float32[301] ~ -2e9 2e9; input w float64[301] ~ -2e9 2e9\n"
                                              "y = Cast(x) to=7; z = Cast(w) to=6; u = Cast(x) to=12; output y z u"));
}

Test(simd_blocks, quantization_along_axes_and_in_blocks)
{
    static const char *const forms[][2] = {{"[]", ""},
                                           {"[6]", "axis=0"},
                                           {"[64]", "axis=1"},
                                           {"[6,2]", "axis=1 block_size=32"},
                                           {"[6,16]", "axis=1 block_size=4"},
                                           {"[3,64]", "axis=0 block_size=2"}};
    static const char *const types[][2] = {
        {"float32", "uint8"}, {"float32", "int16"}, {"float16", "int8"}, {"float32", "int4"}, {"float32", "uint4"}};

    for (size_t form = 0; form < PRT_COUNT(forms); form++)
        for (size_t i = 0; i < PRT_COUNT(types); i++) {
            const char *real = types[i][0], *scales = forms[form][0], *attributes = forms[form][1];
            test_model *model =
                model_from_text("input x %s[6,64] ~ -9 9; const s %s%s ~ 0.01 1; const z %s%s\n"
                                "q = QuantizeLinear(x, s, z) %s; y = DequantizeLinear(q, s, z) %s; output y q",
                                real, real, scales, types[i][1], scales, attributes, attributes);

            expect_simd_kernel_within("quantize", exactly, (form + i) % 3 ? model : with_edges(model));
        }
}
