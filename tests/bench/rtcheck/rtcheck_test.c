/* rtcheck as a program. The expected tensors follow from the operators' specifications. */
#include "tests/bench/shell.h"

TestSuite(cli_rtcheck, .init = enter_scratch_folder, .fini = leave_scratch_folder);
TestSuite(gpu_cli_rtcheck, .init = enter_scratch_folder, .fini = leave_scratch_folder);

Test(cli_rtcheck, a_right_model)
{
    const char *const detector = "\"$ROOT\"/tests/cases/examples/detector";
    const outcome result = shell("rtcheck %s/model.onnx --inputs %s/test_data_set_0 --golden %s/test_data_set_0 --json",
                                 detector, detector, detector);

    expect_says(result, 0, "{\n \"ok\": true", "{\"name\": \"boxes\", \"ok\": true, \"max_abs_error\"",
                "\"max_rel_error\"", "\"cosine\"", "\"culprits\": []");
    cr_expect_str_eq(result.errors, "");
    cr_expect_str_eq(shell("rtcheck %s/model.onnx | head -c 3", detector).out, "OK:");
}

/* The tolerance calls for probes, whose plan does not keep the elements of such weights. */
Test(cli_rtcheck, probes_run_on_weights_in_blocks)
{
    save_onnx("m.onnx",
              model_from_text("import com.microsoft 1; input x float32[2,512]; input i int64[2]\n"
                              "const w uint8[512,16,16] ~ 0 255; const s float32[8192]\n"
                              "const table uint4[512,512]; const t float32[512,16]\n"
                              "g = com.microsoft:GatherBlockQuantized(table, i, t) block_size=32; a = Add(g, x)\n"
                              "y = com.microsoft:MatMulNBits(a, w, s) K=512 N=512 bits=4 block_size=32 "
                              "accuracy_level=4; output y"));
    expect_says(shell("rtcheck m.onnx --atol=1e-12"), 1, "the first culprit is");
}

/* From 2 to 3 elements, half_pixel puts the middle one at 0.5, where the rounding modes part. */
static void save_upsampler(void)
{
    save_onnx("m.onnx", model_from_text("input x float32[1,1,1,2]; const size int64[4] = 1 1 1 3\n"
                                        "up1: big = Resize(x, , , size); last: y = Neg(big); output y"));
    save_floats("x.npy", "1, 1, 1, 2", 1, 2);
    shell("mkdir g");
}

Test(cli_rtcheck, a_golden_reveals_the_rounding_mode)
{
    save_upsampler();
    save_floats("g/y.npy", "1, 1, 1, 3", -1, -2, -2);

    const outcome result = shell("rtcheck m.onnx --input=x.npy --golden=g --json --repro=case --repair=pins.txt");
    expect_says(result, 1, "{\"nodes\": [\"up1\"], \"op\": \"Resize\"",
                "matches the golden with half_pixel + round_prefer_ceil, or ", "asymmetric + round_prefer_floor",
                "the file says half_pixel + round_prefer_floor", "the model itself must change");
    cr_expect_null(strstr(result.out, "asymmetric + floor"));
    expect_says(shell("rtconform case --backend=ref"), 1, "is -1 where -2 is expected");
    cr_expect_neq(shell("test -e pins.txt").status, 0);
}

Test(cli_rtcheck, a_reproducer_of_a_node_without_its_first_output)
{
    save_onnx("m.onnx", model_from_text("input x float32[2]; , y = Split(x) num_outputs=2; output y"));
    save_floats("x.npy", "2,", 1, 2);
    shell("mkdir g");
    save_floats("g/y.npy", "1,", 9);
    expect_says(shell("rtcheck m.onnx --input=x.npy --golden=g --repro=case"), 1, "a failing case of 1 node");
    expect_says(shell("rtconform case"), 1, "is 2 where 9 is expected");
}

Test(cli_rtcheck, two_nodes_are_wrong_alike)
{
    save_onnx(
        "m.onnx",
        model_from_text(
            "input x float32[1,1,1,2]; const size int64[4] = 1 1 1 3; const ten float32[] = 10\n"
            "up1: a = Resize(x, , , size); t = Mul(x, ten); up2: b = Resize(t, , , size); y = Add(a, b); output y"));
    save_floats("x.npy", "1, 1, 1, 2", 1, 2);
    shell("mkdir g");
    save_floats("g/y.npy", "1, 1, 1, 3", 11, 22, 22);
    expect_says(shell("rtcheck m.onnx --input=x.npy --golden=g"), 1, "\"up1\" (Resize) matches",
                "\"up2\" (Resize) matches", "must change too");
}

Test(cli_rtcheck, padding_and_pooling_settings)
{
    save_onnx(
        "same.onnx",
        model_from_text(
            "input x float32[1,1,3]; const w float32[1,1,2] = 1 1; y = Conv(x, w) auto_pad='SAME_UPPER'; output y"));
    save_onnx("pool.onnx",
              model_from_text("input x float32[1,1,3]; y = MaxPool(x) kernel_shape=[2] strides=[2]; output y"));
    save_onnx("mean.onnx",
              model_from_text("input x float32[1,1,3]; y = AveragePool(x) kernel_shape=[3] pads=[1,1]; output y"));
    save_floats("x.npy", "1, 1, 3", 1, 2, 6);
    shell("mkdir same pool mean");
    save_floats("same/y.npy", "1, 1, 3", 1, 3, 8);
    save_floats("pool/y.npy", "1, 1, 2", 2, 6);
    save_floats("mean/y.npy", "1, 1, 3", 1, 3, 8.0F / 3);

    expect_says(shell("rtcheck same.onnx --input=x.npy --golden=same"), 1,
                "with auto_pad=SAME_LOWER; the file says auto_pad=SAME_UPPER");
    expect_says(shell("rtcheck pool.onnx --input=x.npy --golden=pool"), 1, "with ceil_mode=1;");
    expect_says(shell("rtcheck mean.onnx --input=x.npy --golden=mean"), 1, "with count_include_pad=1;");
}

Test(cli_rtcheck, a_golden_that_no_setting_explains)
{
    save_upsampler();
    save_floats("g/big.npy", "1, 1, 1, 3", 1, 1, 2);
    save_floats("g/y.npy", "1, 1, 1, 3", -1, -2, -2);
    expect_says(shell("rtcheck m.onnx --input=x.npy --golden=g --json"), 1, "{\"nodes\": [\"last\"]",
                "first value to differ");
}

Test(cli_rtcheck, a_golden_that_rounds_a_tie_the_other_way)
{
    save_onnx("m.onnx",
              model_from_text("input x int32[2]; const s float32[] = 2; f = Cast(x) to=1; q = QuantizeLinear(f, s)\n"
                              "y = Cast(q) to=1; output y"));
    save_npy("x.npy", 1, "'descr': '<i4', 'fortran_order': False, 'shape': (2,)", (int32_t[]){5, 8}, 8);
    shell("mkdir tie wrong");
    save_floats("tie/y.npy", "2,", 3, 4);
    save_floats("wrong/y.npy", "2,", 2, 9);

    expect_says(shell("rtcheck m.onnx --input=x.npy --golden=tie"), 0, "near-tie");
    expect_says(shell("rtcheck m.onnx --input=x.npy --golden=wrong"), 1, "first value to differ");
}

Test(cli_rtcheck, goldens_of_the_wrong_shape_type_or_name)
{
    const char *const command = "rtcheck m.onnx --input=x.npy --golden=g";

    save_upsampler();
    expect_stops(shell("%s", command), "no golden");
    save_floats("g/y.npy", "2,", 1, 2);
    expect_stops(shell("%s", command), "wrong shape", "[2]", "[1, 1, 1, 3]");
    save_npy("g/y.npy", 1, "'descr': '<i4', 'fortran_order': False, 'shape': (1, 1, 1, 3)", (int32_t[]){-1, -1, -2},
             12);
    expect_stops(shell("%s", command), "wrong type", "int32", "float32");
    expect_stops(shell("mv g/y.npy g/why.npy; %s", command), "wrong name", "\"why\"");
    expect_stops(shell("mv g/why.npy g/output_1.npy; %s", command), "wrong name", "1 output");
}

Test(cli_rtcheck, a_channels_last_golden_of_a_fused_value)
{
    save_onnx(
        "m.onnx",
        model_from_text(
            "input x float32[1,1,1,3]; const w float32[2,1,1,1] = 1 -10; sum = Conv(x, w); y = Relu(sum); output y"));
    save_floats("x.npy", "1, 1, 1, 3", 1, 2, 3);
    shell("mkdir g");
    save_floats("g/sum.npy", "1, 1, 3, 2", 1, -10, 2, -20, 3, -30);
    expect_says(shell("rtcheck m.onnx --input=x.npy --golden=g"), 0, "channels-last", "fusion removed \"sum\"");
}

Test(cli_rtcheck, the_first_nan_is_named)
{
    save_onnx("m.onnx", model_from_text("input x float32[3]; a = Neg(x); root: b = Sqrt(a); y = Tanh(b); output y b"));
    save_floats("x.npy", "3,", -1, 4, -9);
    expect_says(shell("rtcheck m.onnx --input=x.npy --backend=ref"), 0,
                "the first NaN appears in \"b\" at [1], from \"root\"", "the reference has it too");
}

Test(cli_rtcheck, the_coarsest_layer_ranks_first)
{
    const char *const weights = "input x float32[8,16]; const w float32[16,16] ~ -0.4 0.4";

    save_onnx("float.onnx",
              model_from_text("%s; one: a = MatMul(x, w); two: b = MatMul(a, w); three: y = MatMul(b, w); output y",
                              weights));
    save_onnx("int8.onnx",
              model_from_text(
                  "%s; const fine float32[] = 0.02; const coarse float32[] = 0.4; const zero int8[] = 0\n"
                  "a = MatMul(x, w); aq = QuantizeLinear(a, fine, zero); ad = DequantizeLinear(aq, fine, zero)\n"
                  "b = MatMul(ad, w); bq = QuantizeLinear(b, coarse, zero); bd = DequantizeLinear(bq, coarse, zero)\n"
                  "c = MatMul(bd, w); y_quantized = QuantizeLinear(c, fine, zero)\n"
                  "y = DequantizeLinear(y_quantized, fine, zero); output y",
                  weights));
    expect_says(shell("rtcheck int8.onnx --against=float.onnx --json"), 0, "\"layers\": [\n  {\"nodes\": [\"two\"]",
                "[\"one\"]", "[\"three\"]");
    expect_says(shell("rtcheck int8.onnx --against=float.onnx | grep '^1 '"), 0, "\"two\"");
    save_onnx("other.onnx", model_from_text("input z float32[8,15]; y = Relu(z); output y"));
    expect_stops(shell("rtcheck int8.onnx --against=other.onnx"), "\"z\"", "\"x\"");
}

Test(cli_rtcheck, a_dropped_activation_is_not_noise)
{
    save_onnx("float.onnx", model_from_text("input x float32[64]; a = Sin(x); r = Relu(a); y = Neg(r); output y"));
    save_onnx("int8.onnx",
              model_from_text("input x float32[64]; const s float32[] = 0.004; a = Sin(x); q = QuantizeLinear(a, s)\n"
                              "d = DequantizeLinear(q, s); y = Neg(d); output y"));
    expect_says(shell("rtcheck int8.onnx --against=float.onnx | grep -E '^1 +5[0-9][.]'"), 0, "Sin+Relu");
}

/* The walk-through of docs/checking.md. */
Test(gpu_cli_rtcheck, an_overflow_is_diagnosed_reproduced_and_repaired)
{
    const char *const command = "rtcheck \"$ROOT\"/examples/stylizer/stylizer.onnx --backend=gpu --precision=fp16";

    expect_says(shell("%s --json --repro=case --repair=pins.txt --report=page.html", command), 1,
                "\"culprits\": [\n  {\"nodes\": [\"norm/square\"]", "\"backend\": \"opencl\"", "fp16 overflow",
                "a failing case of 1 node", "Latency goes from");
    expect_says(shell("rtconform case --backend=gpu --precision=fp16"), 1, "is inf where");
    expect_says(shell("rtconform case"), 0, "1 passed");
    expect_says(shell("%s --placement=pins.txt", command), 0, "OK: gpu in fp16");
    expect_says(shell("grep -c conv pins.txt"), 1, "0");
    expect_says(shell("cat page.html"), 0, "Error against depth", "Heat map");
}
