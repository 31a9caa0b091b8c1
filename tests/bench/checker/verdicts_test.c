/* rtcheck passes no wrong answer, and fails no right one. The cases' data sets hold ONNX Runtime's results. */
#include "tests/bench/shell.h"

TestSuite(cli_verdicts, .init = enter_scratch_folder, .fini = leave_scratch_folder);
TestSuite(gpu_cli_verdicts, .init = enter_scratch_folder, .fini = leave_scratch_folder);

/* In `flags`, $CASE is the case's folder. */
static outcome check_case(const char *name, const char *flags)
{
    return shell("CASE=\"$ROOT\"/tests/cases/verdicts/%s; rtcheck \"$CASE\"/model.onnx "
                 "--inputs=\"$CASE\"/test_data_set_0 %s",
                 name, flags);
}

static outcome check_golden(const char *folder)
{
    return shell("rtcheck m.onnx --input=x.npy --golden=%s", folder);
}

/* ---- Local magnitudes ---- */

Test(cli_verdicts, scores_beside_boxes)
{
    expect_says(check_case("wrong_scores_beside_boxes", "--golden=\"$CASE\"/test_data_set_0"), 0, "OK");
    expect_says(check_case("wrong_scores_beside_boxes", "--golden=\"$CASE\"/wrong_golden --repro=case"), 1,
                "146 of 350 elements differ");
    expect_says(shell("rtconform case"), 1, "146 of 350 elements differ");
}

Test(cli_verdicts, the_score_of_a_single_box)
{
    save_onnx("m.onnx", model_from_text("input x float32[1,5]; y = Abs(x); output y"));
    save_floats("x.npy", "1, 5", 100, 200, 400, 630, 0.7F);
    shell("mkdir right wrong");
    save_floats("right/y.npy", "1, 5", 100.01F, 200, 400, 630, 0.7F);
    save_floats("wrong/y.npy", "1, 5", 100, 200, 400, 630, 0.72F);
    expect_says(check_golden("right"), 0, "OK");
    expect_says(check_golden("wrong"), 1, "at [0, 4]");
}

/* Under a causal mask, nearly every row and column holds a masked element. */
Test(cli_verdicts, logits_beside_a_mask)
{
    save_onnx("m.onnx", model_from_text("input x float32[3,3]; const mask float32[3,3] = 0 -1e9 -1e9 0 0 -1e9 0 0 0\n"
                                        "y = Add(x, mask); output y"));
    save_floats("x.npy", "3, 3", 1, 2, 3, 4, 5, 6, 7, 8, 9);
    shell("mkdir right wrong");
    save_floats("right/y.npy", "3, 3", 1, -1e9F, -1e9F, 4, 5, -1.000001e9F, 7, 8, 9);
    save_floats("wrong/y.npy", "3, 3", 1, -1e9F, -1e9F, 4, 5.1F, -1e9F, 7, 8, 9);
    expect_says(check_golden("right"), 0, "OK");
    expect_says(check_golden("wrong"), 1, "at [1, 1]");
}

Test(cli_verdicts, a_layer_that_erases_small_channels_ranks_first)
{
    expect_says(check_case("int8_concat_erases_scores", "--against=\"$CASE\"/float.onnx --json"), 0,
                "\"layers\": [\n  {\"nodes\": [\"concat\"]");
}

/* ---- Near-ties ---- */

Test(gpu_cli_verdicts, boxes_that_half_moves_apart)
{
    const char *const name = "fp16_nms_class_offsets";

    expect_says(check_case(name, "--backend=gpu --precision=fp16 --repair=pins.txt"), 1, "(Add+NonMaxSuppression)",
                "no near-tie", "pins 1 node: \"sb\" on gpu:fp32");
    expect_says(check_case(name, "--backend=gpu --precision=fp16 --placement=pins.txt"), 0, "OK");
}

Test(gpu_cli_verdicts, scores_that_half_makes_equal)
{
    expect_says(check_case("fp16_topk_saturated", "--backend=gpu --precision=fp16 --repair=pins.txt"), 1,
                "(Sigmoid+TopK)", "no near-tie", "pins 1 node: \"p\" on gpu:fp32");
}

Test(gpu_cli_verdicts, a_nan_is_no_near_tie)
{
    save_onnx("m.onnx", model_from_text("input x float32[4]; const b float32[] = 1.5\n"
                                        "s = Softmax(x); m = ReduceMax(s)\n"
                                        "g = GreaterOrEqual(s, m); k = Cast(g) to=1; n = ReduceSum(k); e = Sub(b, n)\n"
                                        "y = Sqrt(e); output y"));
    save_floats("x.npy", "4,", 1, 1.0001F, 0, 0);
    expect_says(shell("rtcheck m.onnx --input=x.npy --backend=gpu --precision=fp16 --repair=pins.txt"), 1,
                "is NaN where", "the check passes with");
}

Test(gpu_cli_verdicts, a_sixth_of_a_mask_is_no_near_tie)
{
    save_case(
        "case",
        model_from_text("input x float32[1,40,50] ~ -0.002 0.004; const half float32[] = 0.5\n"
                        "s = Sigmoid(x); p = MaxPool(s) kernel_shape=[1] strides=[2]; y = Greater(p, half); output y"));
    expect_says(
        shell("rtcheck case/model.onnx --backend=gpu --precision=fp16 --inputs=case/test_data_set_0 --repair=pins.txt"),
        1, "no near-tie", "the check passes with");
}

Test(gpu_cli_verdicts, a_small_object_must_not_vanish)
{
    save_case("case", model_from_text("input x float32[1,1,32,32] ~ -20 0.5; const w float32[1,1,1,1] = 0.9\n"
                                      "const far float32[1] = 1000; a = Conv(x, w, far); p = Transpose(a)\n"
                                      "y = Greater(p, far); output y"));
    expect_says(shell("rtcheck case/model.onnx --backend=gpu --precision=fp16 --inputs=case/test_data_set_0"), 1,
                "no near-tie");
}

/* A runtime that rounds each float16 value has exactly 0.5 here, where float32 has a Sigmoid above that. */
Test(cli_verdicts, a_tie_that_half_rounds_to_the_threshold)
{
    save_onnx("m.onnx", model_from_text("input x float32[3]; const half float16[] = 0.5; h = Cast(x) to=10\n"
                                        "s = Sigmoid(h); g = Greater(s, half); y = Cast(g) to=1; output y"));
    save_floats("x.npy", "3,", 3e-4F, 2.3F, -1.7F);
    shell("mkdir same tied wrong");
    save_floats("same/y.npy", "3,", 1, 1, 0);
    save_floats("tied/y.npy", "3,", 0, 1, 0);
    save_floats("wrong/y.npy", "3,", 0, 1, 1);
    expect_says(check_golden("same"), 0, "and the goldens\n");
    expect_says(check_golden("tied"), 0, "apart from near-ties");
    expect_says(check_golden("wrong"), 1, "FAIL");
}

Test(cli_verdicts, a_golden_in_half_for_a_value_that_is_computed_in_float)
{
    save_onnx("m.onnx", model_from_text("input x float16[2]; s = Mul(x, x); y = Sqrt(s); output y"));
    save_floats("x.npy", "2,", 3, 0.1F);
    save_case("right", model_from_text("input s float16[2] = 9 0.01; y = Neg(s); output y"));
    save_case("wrong", model_from_text("input s float16[2] = 10 0.01; y = Neg(s); output y"));
    shell("for g in right wrong; do mkdir $g/golden; cp $g/test_data_set_0/input_0.pb $g/golden/s.pb; done");
    expect_says(check_golden("right/golden"), 0, "OK");
    expect_says(check_golden("wrong/golden"), 1, "at [0]");
}

/* Each layer quantizes its input and magnifies the differences, so one flip changes every later value. */
static void save_chaotic_model(void)
{
    prt_region region = new_region();
    const char *layers = repeat_text(&region,
                                     "@q, @s, @z = DynamicQuantizeLinear(#); @d = DequantizeLinear(@q, @s, @z)\n"
                                     "@p = MatMul(@d, w); @ = Sin(@p)\n",
                                     12);

    save_case("case", model_from_text("input v0 float32[1,16,256]; const w float32[256,256]\n%s output v12", layers));
    prt_region_release(&region);
}

Test(cli_verdicts, flips_that_scramble_an_output_are_no_fault)
{
    save_chaotic_model();
    save_case("like", model_from_text("input x float32[1,16,256]; y = Neg(x); output y"));
    save_case("loud", model_from_text("input x float32[1,16,256] ~ -30 30; y = Neg(x); output y"));
    shell("for g in like loud; do mv $g/test_data_set_0/input_0.pb $g/output_0.pb; rm -r $g/test_*; done");
    expect_says(shell("rtcheck case/model.onnx --inputs=case/test_data_set_0 --golden=like"), 0, "amplified");
    expect_says(shell("rtcheck case/model.onnx --inputs=case/test_data_set_0 --golden=loud"), 1, "FAIL");
}

Test(cli_verdicts, a_ranking_may_swap_only_what_is_tied)
{
    save_onnx("m.onnx", model_from_text("input x float32[5]; const k int64[1] = 4; v, i = TopK(x, k)\n"
                                        "y = Cast(i) to=1; output y"));
    save_floats("x.npy", "5,", 0.9F, 0.7F, 0.70000005F, 0.3F, 0.1F);
    shell("mkdir tied untied twice foreign");
    save_floats("tied/y.npy", "4,", 0, 1, 2, 3);
    save_floats("untied/y.npy", "4,", 1, 0, 2, 3);
    save_floats("twice/y.npy", "4,", 0, 1, 1, 3);
    save_floats("foreign/y.npy", "4,", 0, 1, 2, 4);
    expect_says(check_golden("tied"), 0, "apart from near-ties");
    expect_says(check_golden("untied"), 1, "FAIL");
    expect_says(check_golden("twice"), 1, "FAIL");
    expect_says(check_golden("foreign"), 1, "FAIL");
}

Test(cli_verdicts, another_number_of_selections_is_a_disagreement)
{
    save_onnx("m.onnx", model_from_text("input x float32[4]; const t float32[] = 0.3; g = Greater(x, t)\n"
                                        "y = Compress(x, g); output y"));
    save_floats("x.npy", "4,", 0.9F, 0.3F, 0.7F, 0.1F);
    shell("mkdir tied wrong");
    save_floats("tied/y.npy", "3,", 0.9F, 0.3F, 0.7F);
    save_floats("wrong/y.npy", "3,", 0.9F, 0.7F, 0.1F);
    expect_says(check_golden("tied"), 0, "apart from near-ties");
    expect_says(check_golden("wrong"), 1, "float32 [2], but float32 [3] is expected");
}

Test(cli_verdicts, an_exact_half_rounds_one_way_only)
{
    save_onnx("m.onnx", model_from_text("input x float32[2]; y = Round(x); output y"));
    save_floats("x.npy", "2,", 2.5F, 7);
    shell("mkdir away");
    save_floats("away/y.npy", "2,", 3, 7);
    expect_says(check_golden("away"), 1, "is 2 where 3 is expected");
}

Test(cli_verdicts, a_quantized_golden_of_other_inputs)
{
    shell("cp -r \"$ROOT\"/tests/cases/verdicts/int8_concat_erases_scores case");
    shell("rtbench case/model.onnx --runs=1 --seed=5 --save-outputs=other");
    expect_says(shell("rtcheck case/model.onnx --inputs=case/test_data_set_0 --golden=case/test_data_set_0"), 0, "OK");
    expect_says(shell("rtcheck case/model.onnx --inputs=case/test_data_set_0 --golden=other"), 1, "FAIL");
}

/* The lower rows of the image are zero, where Winograd's rounding leaves enough for a steep function to show. */
Test(cli_verdicts, a_repair_turns_winograd_off)
{
    save_case("case", model_from_text("input top float32[1,32,17,40] ~ 0 100; const w float32[32,32,3,3]\n"
                                      "const pads int64[8] = 0 0 0 0 0 0 23 0; const gain float32[] = 1e4\n"
                                      "x = Pad(top, pads); r = Relu(x); a = Conv(r, w) pads=[1,1,1,1]\n"
                                      "m = Mul(a, gain); y = Tanh(m); output y"));
    const char *const command = "rtcheck case/model.onnx --inputs=case/test_data_set_0";

    if (!strstr(shell("rtbench case/model.onnx --plan --runs=1").out, "winograd"))
        cr_skip_test("this processor's kernels do not use Winograd");
    expect_says(shell("%s --repair=pins.txt", command), 1, "\"a\" on cpu:no-winograd");
    expect_says(shell("%s --placement=pins.txt", command), 0, "OK");
}

/* ---- No false alarms ---- */

Test(cli_verdicts, a_right_fp16_file)
{
    expect_says(check_case("right_fp16_file", "--golden=\"$CASE\"/test_data_set_0"), 0, "OK");
}

Test(cli_verdicts, a_model_that_amplifies_rounding)
{
    save_onnx("m.onnx", model_from_text("input x float32[8,256]; const w float32[256,16]; const k float32[] = 50000\n"
                                        "a = MatMul(x, w); t = Transpose(a); b = Mul(t, k); y = Sin(b); output y"));
    expect_says(shell("rtcheck m.onnx --json"), 0, "apart from rounding errors that the model amplifies",
                "\"near_tie\": false, \"amplified\": true", "(Mul+Sin). Every step is right");
    expect_says(shell("rtbench m.onnx --runs=1 --save-outputs=g; rtcheck m.onnx --backend=ref --golden=g"), 0,
                "the model amplifies");
    expect_says(shell("rtcheck m.onnx --atol=1e-3"), 1, "rounding errors grow here");
}

Test(cli_verdicts, random_operators_are_no_near_ties)
{
    const char *const text = "input x float32[3]; const k float32[] = %d; r = RandomNormalLike(x); n = Mul(r, k)\n"
                             "y = Add(x, n); output y";

    save_floats("x.npy", "3,", 1, 2, 3);
    shell("mkdir g");
    save_floats("g/y.npy", "3,", 1.5F, 1, 3.5F);
    save_onnx("m.onnx", model_from_text(text, 1));
    const outcome alone = shell("rtcheck m.onnx --steps");
    expect_says(alone, 0, "OK: cpu agrees with the reference\n");
    cr_expect_null(strstr(alone.out, "near-tie"));
    expect_says(check_golden("g --json"), 0, "apart from random values",
                "\"near_tie\": false, \"amplified\": false, \"random\": true");

    save_onnx("m.onnx", model_from_text(text, 0));
    expect_says(check_golden("g"), 1, "FAIL");
}
