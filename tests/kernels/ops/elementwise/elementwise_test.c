/* The elementwise operators, their broadcasting and their loops. */
#include "kernels/ops/elementwise/epilogue.h"
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(elementwise, functions_match_onnx_runtime)
{
    static const char *const cases[][2] = {
        {"Abs(x)", "1.5 0.25 0.75 2.5"},
        {"Neg(x)", "1.5 0.25 -0.75 -2.5"},
        {"Sign(x)", "-1 -1 1 1"},
        {"Ceil(x)", "-1 -0 1 3"},
        {"Floor(x)", "-2 -1 0 2"},
        {"Round(x)", "-2 -0 1 2"},
        {"Reciprocal(x)", "-0.6666667 -4 1.333333 0.4"},
        {"Sqrt(x)", "nan nan 0.8660254 1.581139"},
        {"Exp(x)", "0.2231302 0.7788008 2.117 12.18249"},
        {"Log(x)", "nan nan -0.2876821 0.9162908"},
        {"Erf(x)", "-0.9661052 -0.2763264 0.7111557 0.9995931"},
        {"Sin(x)", "-0.997495 -0.247404 0.6816387 0.5984722"},
        {"Cos(x)", "0.0707372 0.9689124 0.7316889 -0.8011436"},
        {"Tan(x)", "-14.10142 -0.2553419 0.9315965 -0.7470223"},
        {"Asin(x)", "nan -0.2526803 0.8480622 nan"},
        {"Acos(x)", "nan 1.823477 0.7227343 nan"},
        {"Atan(x)", "-0.9827938 -0.2449787 0.6435012 1.19029"},
        {"Sinh(x)", "-2.129279 -0.2526123 0.8223167 6.050205"},
        {"Cosh(x)", "2.35241 1.031413 1.294683 6.132289"},
        {"Tanh(x)", "-0.9051482 -0.2449187 0.635149 0.9866143"},
        {"Asinh(x)", "-1.194763 -0.2474665 0.6931472 1.647231"},
        {"Acosh(x)", "nan nan nan 1.566799"},
        {"Atanh(x)", "nan -0.2554128 0.9729551 nan"},
        {"Relu(x)", "0 0 0.75 2.5"},
        {"LeakyRelu(x)", "-0.015 -0.0025 0.75 2.5"},
        {"ThresholdedRelu(x)", "0 0 0 2.5"},
        {"Elu(x)", "-0.7768698 -0.2211992 0.75 2.5"},
        {"Selu(x)", "-1.365814 -0.3888902 0.7880257 2.626753"},
        {"Celu(x)", "-0.7768698 -0.2211992 0.75 2.5"},
        {"Sigmoid(x)", "0.1824256 0.4378235 0.6791787 0.9241418"},
        {"HardSigmoid(x)", "0.2 0.45 0.65 1"},
        {"HardSwish(x)", "-0.375 -0.1145833 0.46875 2.291667"},
        {"Gelu(x)", "-0.1002108 -0.1003234 0.5800295 2.484476"},
        {"Gelu(x) approximate='tanh'", "-0.1004284 -0.1003247 0.5799606 2.484916"},
        {"Softplus(x)", "0.2014133 0.5759395 1.136871 2.57889"},
        {"Softsign(x)", "-0.6 -0.2 0.4285715 0.7142857"},
        {"Mish(x)", "-0.2980997 -0.129927 0.6100184 2.471392"},
        {"Shrink(x)", "-1.5 0 0.75 2.5"},
        {"com.microsoft:Gelu(x)", "-0.1002108 -0.1003234 0.5800295 2.484476"},
        {"com.microsoft:FastGelu(x)", "-0.1004284 -0.1003247 0.5799606 2.484916"},
        {"com.microsoft:FastGelu(x, x)", "-0.003637522 -0.154286 1.399572 5"},
        {"com.microsoft:QuickGelu(x)", "-0.1083378 -0.09880035 0.5863901 2.465014"},
        {"com.microsoft:BiasGelu(x, x)", "-0.004049689 -0.1542688 1.399789 4.999999"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        GIVES("import com.microsoft 1; input x float32[4] = -1.5 -0.25 0.75 2.5; y = %s; expect y float32[4] = %s",
              cases[i][0], cases[i][1]);
}

Test(elementwise, large_arguments_and_nan)
{
    GIVES("input x float64[3] = -1000 1000 nan; a = Softplus(x); b = Sigmoid(x); c = Mish(x); d = Relu(x);"
          "expect a float64[3] = 0 1000 nan; expect b float64[3] = 0 1 nan; expect c float64[3] = 0 1000 nan;"
          "expect d float64[3] = 0 1000 nan");
    GIVES("input x float32[3] = nan 1 2; input y float32[3] = 0 nan 3; a = Max(x, y); b = Min(x, y);"
          "c = GreaterOrEqual(y, x); expect a float32[3] = nan nan 3; expect b float32[3] = nan nan 2;"
          "expect c bool[3] = 0 0 1");
    GIVES("input x float16[3] = inf -inf nan; a = IsInf(x) detect_negative=0; b = IsNaN(x);"
          "expect a bool[3] = 1 0 0; expect b bool[3] = 0 0 1");
}

Test(elementwise, integers_are_exact)
{
    static const char *const cases[][2] = {
        {"Add(x, y)", "9007199254740995 -5 5 " INT64_HIGHEST " 5"},
        {"Mul(x, y)", "18014398509481986 -14 -14 " INT64_LOWEST " 0"},
        {"Div(x, y)", "4503599627370496 -3 -3 " INT64_LOWEST " 0"},
        {"Mod(x, y)", "1 1 -1 0 0"},
        {"Mod(x, y) fmod=1", "1 -1 1 0 0"},
        {"Max(x, y)", "9007199254740993 2 7 -1 5"},
        {"Abs(x)", "9007199254740993 7 7 " INT64_LOWEST " 5"},
        {"Relu(x)", "9007199254740993 0 7 0 5"},
        {"PRelu(x, y)", "9007199254740993 -14 7 " INT64_LOWEST " 5"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        GIVES("input x int64[5] = 9007199254740993 -7 7 " INT64_LOWEST " 5; input y int64[5] = 2 2 -2 -1 0; z = %s;"
              "expect z int64[5] = %s",
              cases[i][0], cases[i][1]);
    GIVES("input x int64[4] = 3 -1 2 -2; input y int8[4] = 39 -3 -1 3; z = Pow(x, y);"
          "expect z int64[4] = 4052555153018976267 -1 0 -8");
    GIVES("input x int32[2] = 9 8; input y float32[] = 0.5; z = Pow(x, y); expect z int32[2] = 3 2");
    GIVES("input x int64[1] = 9007199254740993; input y int64[1] = 9007199254740992; a = Equal(x, y);"
          "b = Greater(x, y); expect a bool[1] = 0; expect b bool[1] = 1");
}

Test(elementwise, unsigned_integers_wrap_and_compare_as_unsigned)
{
    GIVES("input x uint64[1] = " UINT64_HIGHEST "; input y uint64[1] = 2; a = Div(x, y); b = Less(x, y); c = Min(x, y);"
          "expect a uint64[1] = " INT64_HIGHEST "; expect b bool[1] = 0; expect c uint64[1] = 2");
    GIVES("input x uint8[3] = 200 1 255; input y uint8[3] = 1 8 200; a = BitShift(x, y) direction='LEFT';"
          "b = BitShift(x, y) direction='RIGHT'; c = Sub(x, y); d = BitwiseNot(x); expect a uint8[3] = 144 0 0;"
          "expect b uint8[3] = 100 0 0; expect c uint8[3] = 199 249 55; expect d uint8[3] = 55 254 0");
}

Test(elementwise, broadcasting)
{
    GIVES("input a float32[2,1] = 0 30; input b float32[3] = 3 6 9; input c float32[] = 300; y = Mean(a, b, c);"
          "z = Sum(b); expect y float32[2,3] = 101 102 103 111 112 113; expect z float32[3] = 3 6 9");
    GIVES("input c bool[2,1] = 1 0; input a string[2] = p q; input b string[] = q; y = Where(c, a, b); e = Equal(y, b);"
          "expect y string[2,2] = p q q q; expect e bool[2,2] = 0 1 1 1");
    GIVES("input a float32[0,1]; input b float32[3]; y = Add(a, b); expect y float32[0,3]");
    REFUSES(INVALID_MODEL, "[2, 3] and [2] do not broadcast",
            "input a float32[2,3]; input b float32[2]; y = Add(a, b); output y");
    REFUSES(INVALID_MODEL, "second input is int64", "input a float32[3]; input b int64[3]; y = Mul(a, b); output y");
}

Test(elementwise, broadcasts_across_chunks_and_threads)
{
    prt_options options = options_for(PRT_BACKEND_REF);
    test_model *model = model_from_text("input a float32[7,1,331]; input b float32[13,1]; y = Sub(a, b); output y");

    options.threads = 2;

    test_run *run = must_run(model, &options);
    const float *a = model->inputs[0].tensor.data, *b = model->inputs[1].tensor.data, *y = output_of(run, 0).data;
    size_t wrong = 0;

    for (size_t i = 0; i < 7 * 13 * 331; i++)
        wrong += y[i] != a[i / (13 * 331) * 331 + i % 331] - b[i / 331 % 13];
    cr_expect_eq(wrong, 0);
    free_test_run(run);
    free_test_model(model);
}

Test(elementwise, broadcasting_before_opset_7)
{
#define OLD "opset 6; input a float32[2,2] = 1 2 -3 -4; input b float32[2] = 10 20;"
    GIVES(OLD "y = Add(a, b) broadcast=1 axis=0; expect y float32[2,2] = 11 12 17 16");
    GIVES(OLD "y = Add(a, b) broadcast=1; expect y float32[2,2] = 11 22 7 16");
    GIVES(OLD "input x float32[1,2,2] = -1 -1 -1 1; y = PRelu(x, b); expect y float32[1,2,2] = -10 -10 -20 1");
    REFUSES(INVALID_MODEL, "without broadcast=1", OLD "y = Add(a, b); output y");
    REFUSES(INVALID_MODEL, "does not fit", OLD "y = Add(a, a) broadcast=1 axis=1; output y");
    REFUSES(UNSUPPORTED, "\"broadcast\" is unknown",
            "opset 7; input a float32[2]; y = Add(a, a) broadcast=1; output y");
}

Test(elementwise, clip_bounds)
{
#define BOUNDS "input x float32[3] = -inf 2 9; input low float32[] = 1; input high float32[1] = 5;"
    GIVES(BOUNDS "a = Clip(x, , high); b = Clip(x, low); c = Clip(x); d = Clip(x, high, low);"
                 "expect a float32[3] = -inf 2 5; expect b float32[3] = 1 2 9; expect c float32[3] = -inf 2 9;"
                 "expect d float32[3] = 1 1 1");
    GIVES("opset 6;" BOUNDS "y = Clip(x) min=0.0 max=3.0; expect y float32[3] = 0 2 3");
    GIVES("input x int64[2] = 9007199254740995 -4; input high int64[] = 9007199254740993; y = Clip(x, , high);"
          "expect y int64[2] = 9007199254740993 -4");
    REFUSES(INVALID_MODEL, "must be one element", BOUNDS "y = Clip(x, x); output y");
    REFUSES(INVALID_MODEL, "attributes, not inputs", "opset 9;" BOUNDS "y = Clip(x, low); output y");
}

Test(elementwise, loops_merge_only_what_every_tensor_allows)
{
    /* A channels-last [2, 3, 4, 5] output, and an operand with one element for each channel. */
    prt_loops loops = {4, 2, {2, 3, 4, 5}, {{60, 1, 15, 3}, {0, 1, 0, 0}}};
    int64_t offsets[2];

    prt_loops_simplify(&loops);
    cr_assert_eq(loops.rank, 2);
    cr_expect(loops.lengths[0] == 40 && loops.lengths[1] == 3);
    cr_expect_eq(prt_loops_row_count(&loops), 40);
    prt_loops_row_offsets(&loops, 7, offsets);
    cr_expect(offsets[0] == 21 && offsets[1] == 0);
}

Test(elementwise, operands_are_classified)
{
    const prt_shape output = {3, {2, 3, 4}};
    size_t axis = 0;

    cr_expect_eq(prt_classify_operand(&(prt_shape){2, {1, 1}}, &output, &axis), PRT_BROADCAST_SCALAR);
    cr_expect_eq(prt_classify_operand(&(prt_shape){2, {3, 1}}, &output, &axis), PRT_BROADCAST_AXIS);
    cr_expect_eq(axis, 1);
    cr_expect_eq(prt_classify_operand(&output, &output, &axis), PRT_BROADCAST_FULL);
    cr_expect_eq(prt_classify_operand(&(prt_shape){2, {3, 4}}, &output, &axis), PRT_BROADCAST_GENERAL);
    cr_expect_eq(prt_classify_operand(&(prt_shape){1, {3}}, &output, &axis), PRT_BROADCAST_INVALID);
    cr_expect_eq(prt_classify_operand(&(prt_shape){4, {1, 1, 1, 1}}, &output, &axis), PRT_BROADCAST_INVALID);
    cr_expect(prt_function_is_stage(PRT_SWISH) && !prt_function_is_stage(PRT_LESS) &&
              !prt_function_is_stage(PRT_WHERE));
}

Test(elementwise, expm1_and_log1p_keep_small_results)
{
    YIELDS(
        "opset 29; input x float32[4] = 1e-8 -1e-30 1e-3 1; a = Expm1(x); b = Log1p(x); c = Div(a, x); d = Div(b, x);"
        "expect c float32[4] = 1 1 1.0005002 1.7182818; expect d float32[4] = 1 1 0.9995003 0.6931472");
    YIELDS("opset 29; input x float32[6] = -0.0 -1 -2 -inf inf nan; a = Expm1(x); b = Log1p(x); c = Reciprocal(a);"
           "d = Reciprocal(b); expect c float32[6] = -inf -1.5819767 -1.1565176 -1 0 nan;"
           "expect b float32[6] = 0 -inf nan nan inf nan; expect d float32[6] = -inf 0 nan nan 0 nan");
}

Test(elementwise, gated_linear_units)
{
    YIELDS(
        "opset 29; input a float32[2] = -1 2; input b float32[2] = 3 0.5; s = SwiGLU(a, b) alpha=2.0; g = GeGLU(a, b);"
        "t = GeGLU(a, b) approximate='tanh'; expect s float32[2] = -0.3576088 0.9820138;"
        "expect g float32[2] = -0.4759658 0.9772499; expect t float32[2] = -0.476424 0.9772989");
    /* As the epilogue of its second input. */
    YIELDS("opset 28; input a float32[2] = -1 2; input b float32[2] = -3 0.5; c = Abs(b); s = SwiGLU(a, c) alpha=2.0;"
           "expect s float32[2] = -0.3576088 0.9820138");
    STOPS(INVALID_MODEL, "B has shape [1], but [2] is needed",
          "opset 28; input x float32[2]; input b float32[1]; a = Abs(x); y = SwiGLU(a, b); output y");
    REFUSES(INVALID_MODEL, "exists from opset 29", "opset 28; input a float32[2]; y = GeGLU(a, a); output y");
}

Test(elementwise, signed_shifts)
{
    GIVES("opset 28; input x int8[5] = -7 -7 -7 65 65; input y int8[5] = 1 8 -1 1 -1; a = BitShift(x, y) "
          "direction='LEFT';"
          "b = BitShift(x, y) direction='RIGHT'; expect a int8[5] = -14 0 0 -126 0; expect b int8[5] = -4 -1 -1 32 0");
    GIVES("opset 28; input x int64[2] = " INT64_LOWEST " -1; input y int64[2] = 63 64;"
          "b = BitShift(x, y) direction='RIGHT'; expect b int64[2] = -1 -1");
}

Test(elementwise, floored_remainder_of_floats)
{
    GIVES("opset 28; input x float32[6] = 4 -4 -1 1 inf 1; input y float32[6] = -2 2 inf inf 2 0; m = Mod(x, y);"
          "r = Reciprocal(m); expect m float32[6] = 0 0 inf 1 nan nan; expect r float32[6] = -inf inf 0 1 nan nan");
}
