/* Elementwise functions of float32, and chains of them. */
#include <math.h>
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
        const float sign = i % 2 ? -1.0F : 1.0F;

        elements[i] = i < half ? 24 * share - 12 : exp2f(270 * share - 145) * sign;
    }
    memcpy(elements, specials, sizeof specials);
    return model;
}

Test(simd_elementwise, functions_over_all_floats)
{
    static const char *const functions[] = {
        "Abs(x)",
        "Neg(x)",
        "Floor(x)",
        "Ceil(x)",
        "Round(x)",
        "Reciprocal(x)",
        "Sqrt(x)",
        "Exp(x)",
        "Log(x)",
        "Erf(x)",
        "Tanh(x)",
        "Relu(x)",
        "LeakyRelu(x)",
        "Elu(x) alpha=0.7",
        "Selu(x)",
        "Sigmoid(x)",
        "HardSigmoid(x)",
        "HardSwish(x)",
        "Gelu(x)",
        "Gelu(x) approximate='tanh'",
        "Softplus(x)",
        "Mish(x)",
        "Clip(x, , two)",
        "Pow(x, two)",
        "Pow(two, x)",
        "Pow(x, x)",
        "Pow(x, half)",
        "Sin(x)",
        "Cos(x)",
        "Max(x, two)",
        "Min(two, x)",
        "PRelu(x, two)",
        "Div(two, x)",
        "Sum(x, x, two)",
        "Asin(x)",
        "Acos(x)",
        "Asinh(x)",
        "Acosh(x)",
        "Atan(x)",
        "Sign(x)",
        "Softsign(x)",
        "Celu(x) alpha=0.7",
        "ThresholdedRelu(x)",
        "Shrink(x) bias=0.25",
        "Pow(x, five)",
    };

    for (size_t i = 0; i < PRT_COUNT(functions); i++)
        expect_simd_kernel_within("elementwise", by_element,
                                  over_all_floats(model_from_text(
                                      "input x float32[4101]; const two float32[] = 2; const half float32[] = 0.5\n"
                                      "const five float32[] = -5; y = %s; output y",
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
