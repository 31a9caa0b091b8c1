/* Elementwise functions, casts, reductions and normalisations on the device, against the reference. */
#include "kernels/opencl/sources.h"
#include "kernels/ops/elementwise/epilogue.h"
#include "tests/backends/opencl/variants.h"

Test(opencl_arithmetic, epilogues_with_every_kind_of_operand)
{
    expect_on_device(
        ON_BOTH | ON_CPU_IN_HALF, "elementwise",
        model_from_text(
            "input x float32[2,3,5,21]; input row float32[21]; input channel float32[3,1,1]\n"
            "input other float32[2,3,21,5]; const low float32[] = -0.5; t = Transpose(other) perm=[0,1,3,2]\n"
            "a = Mul(x, row); b = Sub(channel, a); c = Add(b, t); d = Clip(c, low); y = Gelu(d); output y"));
}

Test(opencl_arithmetic, functions_at_their_edges)
{
    expect_on_device(
        ON_BOTH | ONLY_FLOAT, NULL,
        model_from_text(
            "input x float32[19] = 0 -0.0 1e-9 -1e-4 0.3 -0.49 0.51 1 -2 3.5 -7 15 -40 88 -87 100 -120 inf nan\n"
            "a = Exp(x); b = Log(a); c = Erf(x); d = Sigmoid(x); output b c d"));
}

Test(opencl_arithmetic, a_huge_angle_leaves_its_neighbours_alone)
{
    expect_on_device(ON_BOTH | ONLY_FLOAT, NULL,
                     model_from_text("input x float32[16] = inf -1e-5 2.5 1e20 nan 1e-3 0 20 1 2 3 4 5 6 7 1e-4\n"
                                     "s = Sin(x); c = Cos(x); t = Tan(x); output s c t"));
}

/* Building a program for each would take too long. */
Test(opencl_arithmetic, every_stage_of_an_epilogue_has_a_definition)
{
    prt_region region = new_region();

    for (prt_elementwise_function function = 0; function < PRT_FUNCTION_COUNT; function++) {
        const char *definition = format_text(&region, "#define APPLY_%s ", prt_function_name(function));

        cr_expect(!prt_function_is_stage(function) || strstr(prt_cl_file_functions.text, definition), "%s", definition);
    }
    prt_region_release(&region);
    expect_on_device(ON_CPU, "elementwise",
                     model_from_text("input a float32[9]; input b float32[9]; r = Relu(a); y = Mean(b, r); output y"));
}

Test(opencl_arithmetic, integers_wrap_and_never_trap)
{
    expect_on_device(
        ON_DESKTOP, NULL,
        model_from_text("input x int64[6] = -9223372036854775808 7 -7 5 9223372036854775807 0\n"
                        "input y int64[6] = -1 -2 2 0 3 0\n"
                        "a = Div(x, y); b = Mod(x, y); less = Less(x, y); c = Where(less, a, b); d = Mul(x, y)\n"
                        "output c d less"));
}

Test(opencl_arithmetic, gates_and_signed_shifts)
{
    expect_on_device(
        ON_DESKTOP, "elementwise",
        model_from_text(
            "opset 29; input x float32[9] ~ -0.9 2; input g float32[9]; input i int8[4] = -7 -7 -7 65\n"
            "input n int8[4] = 1 8 -1 1; a = SwiGLU(x, g) alpha=2.0; b = Expm1(a); c = Abs(b); d = Log1p(c)\n"
            "y = GeGLU(g, d); z = BitShift(i, n) direction='RIGHT'; output y z"));
}

Test(opencl_arithmetic, gemm_of_a_stack)
{
    expect_on_device(ON_DESKTOP, "matmul",
                     model_from_text("opset 29; input a float32[2,5,3]; const b float32[5,4]; const c float32[2,1,4]\n"
                                     "y = Gemm(a, b, c) transA=1; output y"));
}

Test(opencl_arithmetic, casts)
{
    expect_on_device(ON_DESKTOP | ONLY_FLOAT, "cast",
                     model_from_text("input x float32[8] = -1.9 2.5 3e9 -3e9 nan 0 -0.0 400\n"
                                     "a = Cast(x) to=6; b = Cast(x) to=9; c = Cast(a) to=1; d = Cast(x) to=2\n"
                                     "e = Cast(x) to=3; output a b c d e"));
}

Test(opencl_arithmetic, reductions_over_any_axes)
{
    expect_on_device(
        ON_BOTH, "reduce",
        model_from_text("input x float32[3,70,2,5]; input wide float32[2,300]; input none float32[2,0]\n"
                        "const one int64[1] = 1; const apart int64[2] = 0 2; const last int64[1] = -1\n"
                        "t = Transpose(x) perm=[2,0,3,1]\n"
                        "a = ReduceMean(x, one); b = ReduceMean(t, apart) keepdims=0; c = ReduceMean(wide, last)\n"
                        "d = ReduceMean(x, last); e = ReduceMax(wide, last); f = ReduceMax(none, last)\n"
                        "output a b c d e f"));
    expect_on_device(ON_CPU, "reduce",
                     model_from_text("input x float32[3,21]; input i int32[4,9] ~ -9 9; const last int64[1] = -1\n"
                                     "a = ReduceLogSumExp(x, last); b = ReduceMin(i, last); output a b"));
}

Test(opencl_arithmetic, softmax_and_normalizations)
{
    expect_on_device(
        ON_BOTH, NULL,
        model_from_text(
            "input x float32[2,6,75] ~ -4 4; const scale float32[75]; const bias float32[75]\n"
            "a = Softmax(x); b = LogSoftmax(x) axis=1; c = LayerNormalization(x, scale, bias); output a b c"));
    expect_on_device(
        ON_MOBILE_IN_HALF, NULL,
        model_from_text(
            "input x float32[2,6,3,25]; const scale float32[6]; const bias float32[6]\n"
            "const mean float32[6]; const variance float32[6] ~ 0.5 2\n"
            "a = GroupNormalization(x, scale, bias) num_groups=2; b = InstanceNormalization(x, scale, bias)\n"
            "n = BatchNormalization(x, scale, bias, mean, variance); c = Relu(n); d = LRN(x) size=4\n"
            "output a b c d"));
}

Test(opencl_arithmetic, positions_and_running_sums)
{
    expect_on_device(
        ON_DESKTOP | ONLY_FLOAT, NULL,
        model_from_text("input i int32[3,150] ~ -5 5; x = Cast(i) to=1; const one int64[] = 1\n"
                        "input odd float32[2,4] = 1 nan 5 nan -inf -inf -inf -inf\n"
                        "a = ArgMax(x) axis=1; b = ArgMin(x) axis=1 select_last_index=1; c = ArgMax(odd) axis=1\n"
                        "d = CumSum(x, one) exclusive=1 reverse=1; e = Hardmax(odd); output a b c d e"));
}

/* Half has no room for the lowest bit of 0x3F800001. */
Test(opencl_arithmetic, a_bit_cast_keeps_every_bit_in_half_precision)
{
    prt_options options = device_options(ON_DESKTOP);

    options.precision = PRT_PRECISION_FP16;
    expect_outputs(options, model_from_text("opset 26; input i int32[2,2] = 1065353217 0 -1082130432 7\n"
                                            "t = Transpose(i); x = BitCast(t) to=1; y = BitCast(x) to=6\n"
                                            "expect y int32[2,2] = 1065353217 -1082130432 0 7"));
}

/* 1.00390625 and 1.01171875 are ties. */
Test(opencl_arithmetic, casts_to_and_from_bfloat16)
{
    expect_outputs(device_options(ON_DESKTOP),
                   model_from_text("input x float32[7] = 1.00390625 1.01171875 1.004 -3.4e38 nan -inf 0\n"
                                   "h = Cast(x) to=16; y = Cast(h) to=1\n"
                                   "expect y float32[7] = 1 1.015625 1.0078125 -inf nan -inf 0"));
}
