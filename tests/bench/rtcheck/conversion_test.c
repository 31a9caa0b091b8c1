/* rtcheck --against on small pairs of files. Each converted file is written as a converter would write it. */
#include "tests/bench/shell.h"

TestSuite(cli_conversion, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static outcome check_pair(const char *converted, const char *source, const char *flags)
{
    save_onnx("converted.onnx", model_from_text("%s", converted));
    save_onnx("source.onnx", model_from_text("%s", source));
    return shell("rtcheck converted.onnx --against=source.onnx %s", flags);
}

static void expect_culprit(outcome result, const char *node, const char *cause)
{
    char fragment[128];

    snprintf(fragment, sizeof fragment, "\"culprits\": [\n  {\"nodes\": [\"%s\"]", node);
    expect_says(result, 1, fragment, "\"kind\": \"conversion\"", cause);
}

/* ---- A network in two layouts ---- */

/* Constants are seeded by their names, so both files have the same weights. */
#define WEIGHTS "const w float32[6,3,3,3]; const v float32[6,6,1,1]; const size int64[4] = 1 6 6 6\n"

static const char source_network[] =
    WEIGHTS "input image float32[1,3,8,8]; const gain float32[6,1,1] = 2 2 2 2 2 2\n"
            "conv: a = Conv(image, w) pads=[1,1,1,1] strides=[2,2]; b = Mul(a, gain); c = Relu(b)\n"
            "up: d = Resize(c, , , size) mode='linear'; softmax: e = Softmax(d) axis=1\n"
            "head: f = Conv(e, v); mean: scores = ReduceMean(f, last); const last int64[1] = 3; output scores";

typedef struct settings {
    const char *pads, *coordinates, *order, *axis, *reduced;
} settings;

/* Channels last, with other names, explicit padding, and the gain folded into the weights. */
static outcome check_network(settings wrong, const char *flags)
{
    prt_region region = new_region();
    const char *converted = format_text(
        &region,
        WEIGHTS "input serving_default_image float32[1,8,8,3]; const two float32[] = 2; const pads int64[8] = %s\n"
                "const axes int64[1] = %s; folded = Mul(w, two); pad: p = Pad(serving_default_image, pads)\n"
                "t1 = Transpose(p) perm=[0,3,1,2]; conv2d: n1 = Conv(t1, folded) strides=[2,2]; n2 = Relu(n1)\n"
                "resize: n3 = Resize(n2, , , size) mode='linear' coordinate_transformation_mode='%s'\n"
                "turn: t2 = Transpose(n3) perm=[%s]; normalize: n4 = Softmax(t2) axis=%s\n"
                "t3 = Transpose(n4) perm=[0,3,1,2]; n5 = Conv(t3, v); t4 = Transpose(n5) perm=[0,2,3,1]\n"
                "reduce: Identity = ReduceMean(t4, axes); output Identity",
        wrong.pads ? wrong.pads : "0 1 1 0 0 1 1 0", wrong.reduced ? wrong.reduced : "2",
        wrong.coordinates ? wrong.coordinates : "half_pixel", wrong.order ? wrong.order : "0,2,3,1",
        wrong.axis ? wrong.axis : "3");
    const outcome result = check_pair(converted, source_network, flags);

    prt_region_release(&region);
    return result;
}

Test(cli_conversion, a_sound_conversion_passes)
{
    expect_says(check_network((settings){0}, ""), 0, "OK: ", "6 of 7 operators matched",
                "input \"serving_default_image\" is the source's \"image\", with the channels last",
                "output \"Identity\" is the source's \"scores\", with the channels last");
    expect_says(shell("rtcheck source.onnx --against=converted.onnx --json"), 0, "\"culprits\": []",
                "\"source_name\": \"Identity\", \"transposed\": true", "\"layers\"", "\"output_snr_db\"");
}

Test(cli_conversion, a_wrong_coordinate_mode)
{
    expect_culprit(check_network((settings){.coordinates = "asymmetric"}, "--json"), "resize",
                   "It matches with half_pixel");
    expect_says(shell("rtcheck converted.onnx --against=source.onnx"), 1,
                "the first operator without a match is \"resize\" (Resize)", "the source's \"up\" (Resize)",
                "It is off by", "and then all outputs agree; the file says asymmetric");
    expect_culprit(shell("rtcheck source.onnx --against=converted.onnx --json"), "up", "\"source_node\": \"resize\"");
}

Test(cli_conversion, a_pad_that_the_source_lacks_is_wrong)
{
    expect_culprit(check_network((settings){.pads = "0 0 0 0 0 2 2 0"}, "--json"), "pad",
                   "It matches with pads=[0, 1, 1, 0, 0, 1, 1, 0]");
}

/* The Transpose's result has a match in another order of axes, and another axis would make the Softmax's match too. */
Test(cli_conversion, a_wrong_transpose_is_told_from_a_wrong_axis)
{
    expect_culprit(check_network((settings){.order = "0,2,1,3"}, "--json"), "turn", "perm=[0, 2, 3, 1]");
    expect_culprit(check_network((settings){.axis = "1"}, "--json"), "normalize", "It matches with axis=3");
}

Test(cli_conversion, every_repeated_fault_is_named)
{
    const outcome result = check_network((settings){.coordinates = "align_corners", .reduced = "1"}, "--json");

    expect_culprit(result, "resize", "{\"nodes\": [\"reduce\"]");
    expect_says(result, 1, "It matches with axes=[2], and then all outputs agree");
}

Test(cli_conversion, a_fault_is_reproduced_and_reported)
{
    expect_says(check_network((settings){.axis = "2"}, "--repro=case --report=page.html --repair=pins.txt"), 1,
                "a failing case of 1 node", "the model itself must change");
    expect_says(shell("rtconform case"), 1, "elements differ");
    expect_says(shell("cat page.html"), 0, "&quot;normalize&quot; (Softmax)", "Heat map", "operators matched");
    expect_stops(shell("rtcheck converted.onnx --against=source.onnx --report=source.onnx"), "source.onnx");
}

/* ---- Single faults ---- */

Test(cli_conversion, roundings)
{
    expect_culprit(check_pair("input x float32[64]; a = Exp(x); cut: b = Floor(a); y = Neg(b); output y",
                              "input x float32[64]; a = Exp(x); b = Round(a); y = Neg(b); output y", "--json"),
                   "cut", "It matches with Round");
    expect_culprit(check_pair("input x float32[1,2,7]; pool: a = MaxPool(x) kernel_shape=[2] strides=[2]\n"
                              "y = GlobalAveragePool(a); output y",
                              "input x float32[1,2,7]; a = MaxPool(x) kernel_shape=[2] strides=[2] ceil_mode=1\n"
                              "y = GlobalAveragePool(a); output y",
                              "--json"),
                   "pool", "it is float32 [1, 2, 3], but float32 [1, 2, 4] is expected. It matches with ceil_mode=1");
}

Test(cli_conversion, other_weights_have_no_correction)
{
    expect_culprit(check_pair("input x float32[1,2,9]; const u float32[2,2,3]; const p int64[6] = 0 0 1 0 0 1\n"
                              "a = Pad(x, p); conv: b = Conv(a, u); y = Tanh(b); output y",
                              "input x float32[1,2,9]; const w float32[2,2,3] ~ 0 1\n"
                              "first: b = Conv(x, w) pads=[1,1]; y = Tanh(b); output y",
                              "--json"),
                   "conv", "\"source_node\": \"first\"");
    expect_culprit(check_pair("input x float32[32]; a = Sin(x); leak: y = LeakyRelu(a) alpha=0.2; output y",
                              "input x float32[32]; a = Sin(x); y = LeakyRelu(a) alpha=0.1; output y", "--json"),
                   "leak", "The file says alpha=0.2 where the source says alpha=0.1");
}

Test(cli_conversion, a_difference_that_reaches_no_output_is_not_blamed)
{
    expect_culprit(check_pair("input x float32[4,4]; a = Softmax(x) axis=0; unused = Neg(a); s = Shape(a)\n"
                              "b = Reshape(x, s); late: y = Hardmax(b) axis=0; output y",
                              "input x float32[4,4]; a = Softmax(x) axis=1; s = Shape(a)\n"
                              "b = Reshape(x, s); y = Hardmax(b) axis=1; output y",
                              "--json"),
                   "late", "axis=1");
}

Test(cli_conversion, a_last_transpose_that_is_no_change_of_layout)
{
    expect_culprit(check_pair("input x float32[2,3,4,5]; a = Sin(x); turn: y = Transpose(a) perm=[1,0,2,3]; output y",
                              "input x float32[2,3,4,5]; a = Sin(x); y = Transpose(a) perm=[0,1,3,2]; output y",
                              "--json"),
                   "turn", "perm=[0, 1, 3, 2]");
}

/* A mask of -1e9 must not make the scores beside it look alike. */
Test(cli_conversion, a_fault_beside_a_mask)
{
    const char *const masked =
        "input x float32[4,4]; const m float32[4] = 0 0 0 -1e9\n"
        "sum: a = CumSum(x, axis); b = Add(a, m); y = Softmax(b); output y; const axis int64[] =";
    prt_region region = new_region();

    expect_culprit(check_pair(format_text(&region, "%s 0", masked), format_text(&region, "%s 1", masked), "--json"),
                   "sum", "axis=1");
    prt_region_release(&region);
}

Test(cli_conversion, a_tile_that_became_a_broadcast)
{
    const char *const source = "input x float32[1,4,5]; input g float32[1,1,5]; const n int64[3] = 1 4 1\n"
                               "s = Sigmoid(g); repeat: t = Tile(s, n); y = Mul(x, t); output y";

    expect_says(check_pair("input x float32[1,5,4]; input g float32[1,5,1]; s = Sigmoid(g); y = Mul(x, s); output y",
                           source, ""),
                0, "the source's \"repeat\" (Tile) became a broadcast, which is sound");
    cr_expect_null(strstr(check_pair(source, source, "").out, "broadcast"));
}

/* ---- Ports ---- */

Test(cli_conversion, inputs_of_one_shape_are_paired_by_what_they_lead_to)
{
    const char *const source = "input a float32[16]; input b float32[16]; input c float32[16]\n"
                               "y = Concat(a, b, c) axis=0; z = Sub(a, b); output y z";

    expect_says(check_pair("input p float32[16]; input q float32[16]; input r float32[16]\n"
                           "one = Sub(q, r); two = Concat(q, r, p) axis=0; output one two",
                           source, ""),
                0, "input \"p\" is the source's \"c\"", "input \"q\" is the source's \"a\"",
                "output \"one\" is the source's \"z\"");
    expect_culprit(check_pair("input a float32[16]; input b float32[16]; input c float32[16]\n"
                              "y = Concat(a, b, c) axis=0; swapped: z = Sub(b, a); output y z",
                              source, "--json"),
                   "swapped", "\"ok\": false");
}

Test(cli_conversion, a_cube_has_its_layout_found)
{
    expect_says(check_pair("input x float32[1,3,3,3,3]; y = Softmax(x) axis=4; output y",
                           "input x float32[1,3,3,3,3]; y = Softmax(x) axis=1; output y", ""),
                0, "input \"x\" is the source's \"x\", with the channels last");
}

Test(cli_conversion, open_lengths_come_from_the_source)
{
    const outcome result = check_pair("input x float32[n=1,h=2,w=2,3]; y = Relu(x); output y",
                                      "input x float32[2,3,10,12]; y = Relu(x); output y", "");

    expect_says(result, 0, "OK: ");
    cr_expect_str_eq(result.errors, "");
}

Test(cli_conversion, inputs_that_do_not_correspond)
{
    expect_stops(check_pair("input x float32[4]; y = Relu(x); output y",
                            "input x float32[4]; input k float32[4]; y = Add(x, k); output y", ""),
                 "do not correspond", "\"k\" [4]");
    expect_stops(shell("rtcheck converted.onnx --against=absent.onnx"), "absent.onnx");
}

/* ---- Narrow types ---- */

static outcome check_quantized(const char *coordinates)
{
    prt_region region = new_region();
    const char *converted = format_text(
        &region,
        "input q uint8[1,8,8,2]; const s float32[] = 0.02; const z uint8[] = 128; const size int64[4] = 1 2 12 12\n"
        "const t float32[] = 0.008; d = DequantizeLinear(q, s, z); n = Transpose(d) perm=[0,3,1,2]\n"
        "a = Tanh(n); aq = QuantizeLinear(a, t, z); ad = DequantizeLinear(aq, t, z)\n"
        "resize: b = Resize(ad, , , size) mode='linear' coordinate_transformation_mode='%s'\n"
        "out = QuantizeLinear(b, t, z); output out",
        coordinates);
    const outcome result = check_pair(converted,
                                      "input x float32[1,2,8,8]; const size int64[4] = 1 2 12 12\n"
                                      "squash: h = Tanh(x); y = Resize(h, , , size) mode='linear'; output y",
                                      "--json");

    prt_region_release(&region);
    return result;
}

Test(cli_conversion, quantized_ports_and_values)
{
    expect_says(check_quantized("half_pixel"), 0, "\"noise\": true", "as uint8 and not float32",
                "{\"nodes\": [\"squash\"], \"op\": \"Tanh\", \"value\": \"h\", \"own_snr_db\": 5");
    expect_culprit(check_quantized("align_corners"), "resize", "It matches with half_pixel");
}

Test(cli_conversion, half_precision)
{
    const char *const source = "input x float32[16,16]; a = Exp(x); b = Softmax(a) axis=1; y = Log(b); output y";

    expect_says(
        check_pair("input x float16[16,16]; a = Exp(x); b = Softmax(a) axis=1; y = Log(b); output y", source, ""), 0,
        "as float16 and not float32");
    expect_culprit(check_pair("input x float16[16,16]; a = Exp(x); soft: b = Softmax(a) axis=0; y = Log(b); output y",
                              source, "--json"),
                   "soft", "axis=1");
}

/* The converter pools over explicit zeros and scales the borders, so the pool's own result differs from the source's.
 */
Test(cli_conversion, a_difference_that_the_converter_makes_up_for)
{
    expect_says(
        check_pair("input x float32[1,2,4]; const s float32[] = 0.03; const z int8[] = 0\n"
                   "const borders float32[4] = 1.5 1 1 1.5; q = QuantizeLinear(x, s, z)\n"
                   "d = DequantizeLinear(q, s, z); a = AveragePool(d) kernel_shape=[3] pads=[1,1] count_include_pad=1\n"
                   "aq = QuantizeLinear(a, s, z); ad = DequantizeLinear(aq, s, z); b = Mul(ad, borders); c = Sin(b)\n"
                   "cq = QuantizeLinear(c, s, z); y = DequantizeLinear(cq, s, z); output y",
                   "input x float32[1,2,4]; a = AveragePool(x) kernel_shape=[3] pads=[1,1]; y = Sin(a); output y", ""),
        0, "noise");
}
