/* rtcheck --against on quantized models whose calibration data were unlike standard normal noise. */
#include "tests/bench/shell.h"

TestSuite(cli_calibration, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define BLAMES_RESIZE "the first operator without a match is \"resize\" (Resize)"
#define SHAPES "input x float32[1,1,32,32]; const size int64[4] = 1 1 48 48\n"

/* ---- A resize alone ---- */

static void save_resize(double scale, int zero_point, const char *mode)
{
    save_onnx("source.onnx", model_from_text(SHAPES "y = Resize(x, , , size) mode='linear'; output y"));
    save_onnx("int8.onnx", model_from_text(SHAPES "const s float32[] = %g; const z uint8[] = %d\n"
                                                  "q = QuantizeLinear(x, s, z); d = DequantizeLinear(q, s, z)\n"
                                                  "resize: r = Resize(d, , , size) mode='%s'\n"
                                                  "rq = QuantizeLinear(r, s, z); y = DequantizeLinear(rq, s, z)\n"
                                                  "output y",
                                           scale, zero_point, mode));
}

static outcome check_int8(const char *flags)
{
    return shell("rtcheck int8.onnx --against=source.onnx %s", flags);
}

/* Rounding twice to 256 levels leaves data that fill the range well above 30 dB. */
Test(cli_calibration, random_inputs_fill_the_calibrated_range)
{
    static const struct {
        double scale;
        int zero_point;
    } ranges[] = {{1 / 255.0, 0}, {1, 0}, {1e-4, 128}, {256, 128}, {0.5, 255}};

    for (size_t i = 0; i < PRT_COUNT(ranges); i++) {
        save_resize(ranges[i].scale, ranges[i].zero_point, "linear");
        expect_says(check_int8(""), 0, "OK: ");
        expect_says(check_int8("| grep -E '^output \"y\": [3-9][0-9][.]'"), 0, "dB");
        save_resize(ranges[i].scale, ranges[i].zero_point, "nearest");
        expect_says(check_int8(""), 1, BLAMES_RESIZE, "It matches with mode=linear");
    }
}

/* An image of 32 by 32 pixels, from `low` to `high`. */
static void save_image(const char *folder, double low, double high)
{
    test_model *model = model_from_text("input x float32[1,1,32,32] ~ %g %g; y = Identity(x); output y", low, high);

    cr_assert_eq(shell("mkdir %s", folder).status, 0);
    save_data_set(folder, 0, model);
    free_test_model(model);
}

Test(cli_calibration, inputs_within_a_step_are_inconclusive)
{
    save_image("faint", 100, 101);
    save_resize(1, 0, "nearest");
    expect_says(check_int8("--inputs=faint/test_data_set_0 --report=page.html"), 1,
                "INCONCLUSIVE: these inputs cannot tell",
                "most quantized values (2 of 2) saturate or span only a few steps",
                "Scale the inputs as the calibration data were");
    expect_says(shell("cat page.html"), 0, "INCONCLUSIVE");
    expect_says(check_int8("--inputs=faint/test_data_set_0 --json"), 1, "\"culprits\": []", "\"conclusive\": false");
}

Test(cli_calibration, inputs_that_saturate_the_output_are_inconclusive)
{
    save_image("bright", 260, 300);
    save_resize(1, 0, "nearest");
    expect_says(check_int8("--inputs=bright/test_data_set_0"), 1, "INCONCLUSIVE: ", "100% of output \"y\" saturates");
}

Test(cli_calibration, an_output_that_is_far_off_is_inconclusive)
{
    save_image("negative", -255, -1);
    save_resize(1, 0, "nearest");
    expect_says(check_int8("--inputs=negative/test_data_set_0"), 1,
                "INCONCLUSIVE: ", "output \"y\" is far from the source's, at a signal-to-noise ratio of 0.0 dB");
}

Test(cli_calibration, one_set_of_inputs_that_suits_the_model_decides)
{
    const char *const both = "--inputs=bright/test_data_set_0 --inputs=fitting/test_data_set_0";

    save_image("bright", 260, 300);
    save_image("fitting", 0, 255);
    save_resize(1, 0, "linear");
    expect_says(check_int8(both), 0, "OK: ", "note: the inputs in bright/test_data_set_0 cannot show a fault");
    save_resize(1, 0, "nearest");
    expect_says(check_int8(both), 1, "FAIL: ", BLAMES_RESIZE);
}

/* ---- Ranges that the input's scale does not tell ---- */

/* The input runs from 0 to 255, and `first` makes "a" of "d". That has a zero point of 128. */
static outcome check_after(const char *first, double scale, const char *mode)
{
    save_onnx("source.onnx", model_from_text(SHAPES "d = Identity(x); %s\n"
                                                    "y = Resize(a, , , size) mode='linear'; output y",
                                             first));
    save_onnx("int8.onnx",
              model_from_text(SHAPES "const one float32[] = 1; const zero uint8[] = 0\n"
                                     "const s float32[] = %g; const z uint8[] = 128\n"
                                     "q = QuantizeLinear(x, one, zero); d = DequantizeLinear(q, one, zero); %s\n"
                                     "aq = QuantizeLinear(a, s, z); ad = DequantizeLinear(aq, s, z)\n"
                                     "resize: r = Resize(ad, , , size) mode='%s'\n"
                                     "rq = QuantizeLinear(r, s, z); y = DequantizeLinear(rq, s, z); output y",
                              scale, first, mode));
    return check_int8("");
}

/* In the calibration's photographs, neighbouring pixels differed by at most 25. */
Test(cli_calibration, an_edge_filter_is_not_saturated)
{
    const char *const edges = "const w float32[1,1,1,2] = -1 1; a = Conv(d, w)";

    expect_says(check_after(edges, 0.2, "linear"), 0, "OK: ");
    expect_says(check_after(edges, 0.2, "nearest"), 1, BLAMES_RESIZE);
}

Test(cli_calibration, data_with_an_offset_are_found)
{
    const char *const centred = "const mean float32[] = 220; a = Sub(d, mean)";

    expect_says(check_after(centred, 0.25, "linear"), 0, "OK: ");
    expect_says(check_after(centred, 0.25, "nearest"), 1, BLAMES_RESIZE);
}

/* No input in the quantizer's range comes near the mean. */
Test(cli_calibration, real_inputs_are_asked_for_if_no_random_ones_suit)
{
    expect_says(check_after("const mean float32[] = 1000; a = Sub(d, mean)", 0.25, "nearest"), 1,
                "INCONCLUSIVE: random inputs cannot tell", "with --input or --inputs");
}

/* The float model's values stop at 6 too, so they are not clipped. */
Test(cli_calibration, the_limit_of_an_activation_is_no_saturation)
{
    const char *const relu6 = "input x float32[1,1,32,32]; const low float32[] = 0; const high float32[] = 6\n"
                              "a = Clip(x, low, high); %s; output y";

    save_image("bright", 0, 20);
    save_onnx("source.onnx", model_from_text(relu6, "y = Identity(a)"));
    save_onnx("int8.onnx", model_from_text(relu6, "const s float32[] = 0.0235294; const z uint8[] = 0\n"
                                                  "q = QuantizeLinear(a, s, z); y = DequantizeLinear(q, s, z)"));
    expect_says(check_int8("--inputs=bright/test_data_set_0"), 0, "OK: ");
}

/* The source has none of the values between the input and the output. Those round the input to steps of `scale`. */
static outcome check_untraced(double scale)
{
    prt_region region = new_region();

    save_onnx("source.onnx", model_from_text("input x float32[1,1,32,32]; y = Neg(x); output y"));
    save_onnx("int8.onnx", model_from_text("input x float32[1,1,32,32]; const c float32[] = 3; const s float32[] = %g\n"
                                           "a = Add(x, c); q = QuantizeLinear(a, s); v0 = DequantizeLinear(q, s); %s\n"
                                           "const sum float32[] = 51; y = Sub(sum, v16); output y",
                                           scale, repeat_text(&region, "@ = Add(#, c)", 16)));
    prt_region_release(&region);
    return check_int8("--inputs=image/test_data_set_0");
}

/* The image spans 4 units, so steps of 1 give 12 dB, and steps of 0.1 give 32 dB. */
Test(cli_calibration, only_an_accurate_output_vouches_for_values_without_a_match)
{
    save_image("image", -2, 2);
    expect_says(check_untraced(1), 1, "INCONCLUSIVE: ", "the values before it are too noisy to be matched");
    expect_says(check_untraced(0.1), 0, "OK: ");
}

/* ---- Corrections ---- */

/* Most of the rounded values are -1, which is the low end of their range. */
Test(cli_calibration, a_correction_counts_where_most_of_a_value_lies_at_its_bound)
{
    const char *const tail = "const half float32[] = 0.2; p = Mul(x, half); f = Add(p, d)";

    save_image("skewed", -1.4, 0);
    save_onnx("source.onnx",
              model_from_text("input x float32[1,1,32,32]; even: d = Round(x); %s; y = Neg(f); output y", tail));
    save_onnx("int8.onnx",
              model_from_text("input x float32[1,1,32,32]; const s float32[] = 0.01; const z uint8[] = 100\n"
                              "cut: r = Floor(x); q = QuantizeLinear(r, s, z)\n"
                              "d = DequantizeLinear(q, s, z); %s; y = Neg(f); output y",
                              tail));
    expect_says(check_int8("--inputs=skewed/test_data_set_0"), 1, "\"cut\" (Floor)",
                "its result should match that of the source's \"even\" (Round)", "It matches with Round");
}

/* `first` makes "a" of "x". Five layers follow, and a mean, which a shift of the image hardly changes. */
static void save_pooled_layers(const char *path, const char *first, const char *between)
{
    test_model *model =
        model_from_text("input x float32[1,1,32,32]; const w float32[1,1,3,3] = 0.3 0 0.1 0 0.2 0 0.1 0 0.3\n"
                        "const s float32[] = 4; const z uint8[] = 0; %s; %s\n"
                        "c = Conv(b, w); d = Conv(c, w); e = Conv(d, w); f = Conv(e, w); g = Conv(f, w)\n"
                        "y = GlobalAveragePool(g); output y",
                        first, between);

    save_onnx(path, model);
}

Test(cli_calibration, a_fault_is_sought_where_the_matches_end_although_the_output_is_near)
{
    const char *const rounded = "q = QuantizeLinear(a, s, z); b = DequantizeLinear(q, s, z)";

    save_image("noise", 0, 255);
    save_pooled_layers("source.onnx", "a = Conv(x, w) pads=[1,1,1,1]", "b = Identity(a)");
    save_pooled_layers("int8.onnx", "const p int64[8] = 0 0 1 1 0 0 1 1; pad: t = Pad(x, p); a = Conv(t, w)", rounded);
    expect_says(check_int8("--inputs=noise/test_data_set_0"), 0, "OK: ");
    save_pooled_layers("int8.onnx", "const p int64[8] = 0 0 2 2 0 0 0 0; pad: t = Pad(x, p); a = Conv(t, w)", rounded);
    expect_says(check_int8("--inputs=noise/test_data_set_0"), 1, "FAIL: ", "\"pad\" (Pad)");
}
