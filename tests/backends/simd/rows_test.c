/* Elementwise functions, reductions, softmax and normalisation. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/backends/simd/sweep.h"

/* Each element is held to its own size. */
static const tolerance by_element = {.rtol = 2e-5, .atol = 2e-7};

/* Magnitudes from the subnormal to the largest, closely spaced where functions bend. */
static test_model *over_all_floats(test_model *model)
{
    static const float specials[] = {0, -0.0F, INFINITY, -INFINITY, NAN, 0.5F, -0.5F, 1.5F, -2.5F, 88.7F, -103, 3e38F};
    const size_t count = prt_tensor_count(&model->inputs[0].tensor), half = count / 2;
    float *elements = model->inputs[0].tensor.data;

    for (size_t i = 0; i < count; i++) {
        const float share = (float)(i % half) / (float)half;

        elements[i] = i < half ? 24 * share - 12 : exp2f(270 * share - 145) * (i % 2 ? -1.0F : 1.0F);
    }
    memcpy(elements, specials, sizeof specials);
    return model;
}

Test(simd_elementwise, functions_over_all_floats)
{
    static const char *const functions[] = {
        "Abs(x)",        "Neg(x)",         "Floor(x)",       "Ceil(x)",          "Round(x)",
        "Reciprocal(x)", "Sqrt(x)",        "Exp(x)",         "Log(x)",           "Erf(x)",
        "Tanh(x)",       "Relu(x)",        "LeakyRelu(x)",   "Elu(x) alpha=0.7", "Selu(x)",
        "Sigmoid(x)",    "HardSigmoid(x)", "HardSwish(x)",   "Gelu(x)",          "Gelu(x) approximate='tanh'",
        "Softplus(x)",   "Mish(x)",        "Clip(x, , two)", "Pow(x, two)",      "Pow(two, x)",
        "Pow(x, x)",     "Pow(x, half)",   "Sin(x)",         "Cos(x)",           "Max(x, two)",
        "Min(two, x)",   "PRelu(x, two)",  "Div(two, x)",    "Sum(x, x, two)",
    };

    for (size_t i = 0; i < PRT_COUNT(functions); i++)
        expect_simd_kernel_within("elementwise", by_element,
                                  over_all_floats(model_from_text(
                                      "input x float32[4101]; const two float32[] = 2; const half float32[] = 0.5\n"
                                      "y = %s; output y",
                                      functions[i])));
    expect_simd_kernel_within(
        "elementwise", by_element,
        over_all_floats(model_from_text("input x float32[4101]; s = Sigmoid(x); y = Mul(x, s); output y")));
}

Test(simd_elementwise, chains_over_broadcasts_and_layouts)
{
    static const char *const orders[] = {"0,1,2,3", "0,3,1,2", "3,2,1,0"};
    uint64_t seed = 1;

    for (int trial = 0; trial < 36; trial++) {
        const int size = DRAW(&seed, 1, 3, 8, 9, 17), mask = draw_between(&seed, 0, 15);

        expect_simd_kernel("elementwise",
                           model_from_text("input i float32[%d,%d,%d,%d]; input j float32[%d,%d,%d,%d] ~ 1 2\n"
                                           "input k float32[%d,%d,%d,%d]; a = Transpose(i) perm=[%s]\n"
                                           "b = Transpose(j) perm=[%s]; p = Sub(k, a); q = Div(p, b); r = Max(q, k)\n"
                                           "y = Tanh(r); output y",
                                           size, size, size, size, size, size, size, size, mask & 1 ? size : 1,
                                           mask & 2 ? size : 1, mask & 4 ? size : 1, mask & 8 ? size : 1,
                                           orders[trial % 3], orders[trial / 3 % 3]));
    }
}

Test(simd_elementwise, short_rows)
{
    for (int columns = 2; columns < 18; columns += 3)
        expect_simd_kernel("elementwise",
                           model_from_text("input x float32[%d,%d]; const m float32[%d]; const s float32[%d] ~ 1 2\n"
                                           "c = Sub(m, x); y = Div(c, s); output y",
                                           96 * columns + columns % 2, columns, columns, columns));
}

Test(simd_elementwise, strided_and_reversed_views)
{
    for (int step = -3; step <= 3; step += step == -1 ? 2 : 1)
        expect_simd_kernel("elementwise",
                           model_from_text("input x float32[2,7001]; const from int64[1] = %d; const to int64[1] = %d\n"
                                           "const axis int64[1] = 1; const step int64[1] = %d\n"
                                           "v = Slice(x, from, to, axis, step); y = Mul(v, v); output y",
                                           step < 0 ? 7000 : 1, step < 0 ? 0 : 7001, step));
}

/* A tensor of three axes, in one of several layouts. */
static const char *draw_input(uint64_t *seed, char *text, size_t size)
{
    static const char *const orders[] = {"0,1,2", "0,2,1", "2,0,1"};

    snprintf(text, size, "input i float32[%d,%d,%d] ~ -4 4; x = Transpose(i) perm=[%s]", DRAW(seed, 1, 3, 9),
             DRAW(seed, 1, 4, 17, 300), DRAW(seed, 1, 15, 16, 65, 130), orders[DRAW(seed, 0, 1, 2)]);
    return text;
}

Test(simd_reduce, any_axes_in_any_layout)
{
    static const char *const names[] = {"Sum", "Mean", "Max", "Min", "L2", "SumSquare"};
    static const char *const axes[] = {"[1] = 0",   "[1] = 1",   "[1] = 2",    "[2] = 0 1",
                                       "[2] = 1 2", "[2] = 0 2", "[3] = 0 1 2"};
    uint64_t seed = 2;
    char input[128];

    for (int trial = 0; trial < 42; trial++) {
        test_model *model = model_from_text("%s; const axes int64%s; y = Reduce%s(x, axes) keepdims=%d; output y",
                                            draw_input(&seed, input, sizeof input), axes[trial % 7], names[trial % 6],
                                            DRAW(&seed, 0, 1));

        expect_simd_kernel("reduce", trial % 5 ? model : with_special_values(model));
    }
}

Test(simd_softmax, any_axis_in_any_layout)
{
    uint64_t seed = 3;
    char input[128];

    for (int trial = 0; trial < 30; trial++) {
        test_model *model =
            model_from_text("opset %d; %s; y = %s(x) axis=%d; output y", trial % 7 ? 13 : 11,
                            draw_input(&seed, input, sizeof input), trial % 2 ? "Softmax" : "LogSoftmax", trial % 3);

        expect_simd_kernel("softmax", trial % 5 ? model : with_special_values(model));
    }
}

Test(simd_normalization, layers_of_any_length)
{
    static const int lengths[] = {1, 3, 15, 16, 17, 63, 64, 65, 200, 4200};

    for (size_t i = 0; i < PRT_COUNT(lengths); i++) {
        const int n = lengths[i];

        expect_simd_kernel("layer_normalization", with_special_values(model_from_text(
                                                      "input x float32[19,%d] ~ 3 5; const s float32[%d]\n"
                                                      "const b float32[%d]; y = LayerNormalization(x, s, b); output y",
                                                      n, n, n)));
        expect_simd_kernel("layer_normalization",
                           model_from_text("opset 23; input x float32[9,%d]; const s float32[%d]\n"
                                           "y = RMSNormalization(x, s); output y",
                                           n, n));
    }
}

Test(simd_normalization, rows_whose_values_nearly_agree)
{
    for (int n = 2; n < 100; n *= 7)
        expect_simd_kernel("layer_normalization",
                           model_from_text("input x float32[50,%d] ~ 1000 1000.1; const s float32[%d]\n"
                                           "y = LayerNormalization(x, s); output y",
                                           n, n));
}

Test(simd_normalization, channels_in_both_layouts)
{
    for (int trial = 0; trial < 8; trial++) {
        const int channels = trial & 2 ? 6 : 66, side = trial & 4 ? 3 : 21;
        char inputs[256];

        snprintf(inputs, sizeof inputs,
                 "input i float32[2,%d,%d,%d] ~ 1 3; x = Transpose(i) perm=[%s]; const s float32[%d]\n"
                 "const b float32[%d]; const v float32[%d] ~ 0.1 2",
                 trial & 1 ? side : channels, side, trial & 1 ? channels : side, trial & 1 ? "0,3,1,2" : "0,1,2,3",
                 channels, channels, channels);
        expect_simd_kernel("batch_normalization",
                           with_special_values(model_from_text(
                               "%s; n = BatchNormalization(x, s, b, v, v); y = Relu(n); output y", inputs)));
        expect_simd_kernel("group_normalization",
                           model_from_text("%s; y = GroupNormalization(x, s, b) num_groups=3; output y", inputs));
        expect_simd_kernel("group_normalization", with_special_values(model_from_text(
                                                      "%s; y = InstanceNormalization(x, s, b); output y", inputs)));
    }
}

Test(simd_normalization, local_response)
{
    for (int size = 1; size <= 6; size++)
        expect_simd_kernel("local_response",
                           with_special_values(model_from_text(
                               "input x float32[2,%d,3,5] ~ -9 9; y = LRN(x) size=%d alpha=0.1 bias=2.0; output y",
                               8 * size + size % 3, size)));
}
