/* Inputs as people have them, through rtbench. */
#include <minizip/zip.h>

#include "bench/common/files.h"
#include "bench/inputs/dimension_formula.h"
#include "tests/bench/shell.h"

static void begin(void)
{
    enter_scratch_folder();
    save_case(
        "floats",
        model_from_text("input x float32[2,3] = 1 2 3 4 5 6; y = Neg(x); expect y float32[2,3] = -1 -2 -3 -4 -5 -6"));
    save_case("longs", model_from_text("input x int64[n=2] = 7 -8; y = Neg(x); expect y int64[2] = -7 8"));
}

TestSuite(cli_inputs, .init = begin, .fini = leave_scratch_folder);

static outcome compare_result(const char *name, const char *file)
{
    return shell("rtbench %s/model.onnx --runs=1 --input='%s' --save-outputs=saved && cmp saved/output_0.pb "
                 "%s/test_data_set_0/output_0.pb",
                 name, file, name);
}

Test(cli_inputs, every_form_of_one_array)
{
    static const float by_rows[] = {1, 2, 3, 4, 5, 6}, by_columns[] = {1, 4, 2, 5, 3, 6};
    static const double wide[] = {1, 2, 3, 4, 5, 6};
    static const char big_endian[] = "\x3f\x80\0\0\x40\0\0\0\x40\x40\0\0\x40\x80\0\0\x40\xa0\0\0\x40\xc0\0";
    static const char *const files[] = {"v2.npy",
                                        "v3.npy",
                                        "fortran.npy",
                                        "big.npy",
                                        "d\xc3\xa9j\xc3\xa0 vu.NPY",
                                        "x=raw.bin",
                                        "floats/test_data_set_0/input_0.pb"};

    save_npy("v2.npy", 2, "'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)", by_rows, sizeof by_rows);
    save_npy("v3.npy", 3, "\"shape\":(2L,3L,),\"fortran_order\":False,\"descr\":\"=f4\"", by_rows, sizeof by_rows);
    save_npy("fortran.npy", 1, "'descr': '<f4', 'fortran_order': True, 'shape': (2, 3)", by_columns, sizeof by_rows);
    save_npy("big.npy", 1, "'descr': '>f4', 'fortran_order': False, 'shape': (2, 3)", big_endian, sizeof by_rows);
    save_npy("wide.npy", 1, "'descr': '<f8', 'fortran_order': False, 'shape': (2, 3)", wide, sizeof wide);
    save_floats(files[4], "2, 3", 1, 2, 3, 4, 5, 6);
    shell("tail -c 24 v2.npy > raw.bin");
    for (size_t i = 0; i < PRT_COUNT(files); i++)
        expect_says(compare_result("floats", files[i]), 0, "float32 [2, 3]");
    expect_says(compare_result("floats", "wide.npy"), 0, "converted from float64 to float32");
}

Test(cli_inputs, integers_convert_only_without_loss)
{
    save_npy("ints.npy", 1, "'descr': '<i4', 'fortran_order': False, 'shape': (2,)", (int32_t[]){7, -8}, 8);
    save_npy("huge.npy", 1, "'descr': '<u8', 'fortran_order': False, 'shape': (2,)", (uint64_t[]){1, UINT64_MAX}, 16);
    save_floats("reals.npy", "2,", 7, -8);

    expect_says(compare_result("longs", "ints.npy"), 0, "converted from int32 to int64");
    expect_stops(compare_result("longs", "huge.npy"), "huge.npy", "cannot hold", "[1]");
    expect_stops(compare_result("longs", "reals.npy"), "wrong type", "float32", "int64");
}

Test(cli_inputs, damaged_and_foreign_files)
{
    save_floats("good.npy", "2, 3", 1, 2, 3, 4, 5, 6);
    save_npy("objects.npy", 1, "'descr': '|O', 'fortran_order': False, 'shape': (2, 3)", "", 0);
    save_npy("vast.npy", 1, "'descr': '<f4', 'fortran_order': False, 'shape': (4611686018427387904, 8)", "", 0);
    shell("head -c -1 good.npy > cut.npy; head -c 20 good.npy > header.npy; : > empty.pb; echo 1,2 > a.csv;"
          "printf 'PK\\003\\004' > a.npz; printf '\\211PNG\\r\\n' > a.png; printf abcde > short.bin; echo text > "
          "text.pb");

    expect_stops(compare_result("floats", "cut.npy"), "cut.npy", "truncated");
    expect_stops(compare_result("floats", "header.npy"), "header");
    expect_stops(compare_result("floats", "objects.npy"), "pickled");
    expect_stops(compare_result("floats", "vast.npy"), "vast.npy");
    expect_stops(compare_result("floats", "empty.pb"), "empty");
    expect_stops(compare_result("floats", "text.pb"), "not a valid ONNX tensor");
    expect_stops(compare_result("floats", "a.csv"), "numpy.save");
    expect_stops(compare_result("floats", "a.npz"), "zip");
    expect_stops(compare_result("floats", "a.png"), "PNG");
    expect_stops(compare_result("floats", "short.bin"), "5 bytes", "needs 24");
    expect_stops(compare_result("floats", "absent.npy"), "absent.npy");
    expect_stops(compare_result("floats", "z=good.npy"), "no input \"z\"", "\"x\"");
    expect_stops(shell("rtbench floats/model.onnx --inputs=floats"), "test_data_set_0");
}

Test(cli_inputs, channels_last_is_recognised)
{
    save_onnx("m.onnx", model_from_text("input x float32[1,3,1,2]; y = Neg(x); output y"));
    save_floats("nhwc.npy", "1, 1, 2, 3", 1, 2, 3, 4, 5, 6);
    save_floats("chw.npy", "3, 1, 2", 1, 2, 3, 4, 5, 6);

    expect_stops(shell("rtbench m.onnx --input=nhwc.npy"), "[1, 1, 2, 3]", "[1, 3, 1, 2]", "NHWC");
    expect_stops(shell("rtbench m.onnx --input=chw.npy"), "batch axis");
}

Test(cli_inputs, open_dimensions)
{
    save_onnx("m.onnx",
              model_from_text("input a float32[batch=2,3]; input b float32[batch=2,3]; y = Add(a, b); output y"));
    save_floats("a.npy", "2, 3", 1, 2, 3, 4, 5, 6);
    shell("tail -c 24 a.npy > a.bin");

    expect_says(shell("rtbench m.onnx"), 0, "warning: dimension \"batch\"", "y: float32 [1, 3]");
    expect_says(shell("rtbench m.onnx --dim batch=4"), 0, "y: float32 [4, 3]");
    expect_says(shell("rtbench m.onnx --shape=b=5x3"), 0, "a: float32 [5, 3]");
    expect_says(shell("rtbench m.onnx --input=a=a.npy"), 0, "b: float32 [2, 3]");
    expect_says(shell("rtbench m.onnx --input=a=a.bin"), 0, "b: float32 [2, 3]");
    expect_stops(shell("rtbench m.onnx --dim=size=4"), "\"size\"", "\"batch\"");
    expect_stops(shell("rtbench m.onnx --shape=a=2x4"), "[batch, 3]");
    expect_stops(shell("rtbench m.onnx --shape=a=2x"), "--shape");
    expect_stops(shell("rtbench m.onnx --input=a.npy"), "NAME=");
    expect_stops(shell("rtbench m.onnx --dim=batch=999999999999"), "memory");
}

/* The text format has no spaces in names, and formulas need none. */
static void save_decoder(const char *total)
{
    save_onnx("m.onnx", model_from_text("input new float32[1,length=1]; input mask float32[1,%s=3]\n"
                                        "input past float32[1,past_length=2]; all = Concat(past, new) axis=1\n"
                                        "both = Concat(all, mask) axis=0; output both",
                                        total));
}

Test(cli_inputs, dimensions_that_follow_from_others)
{
    save_decoder("past_length+length");
    expect_says(shell("rtbench m.onnx --runs=1"), 0, "both: float32 [2, 2]");
    expect_says(shell("rtbench m.onnx --runs=1 --dim=past_length=5 --dim=length=3"), 0, "both: float32 [2, 8]");
    expect_says(shell("rtbench m.onnx --runs=1 --shape=mask=1x9"), 0, "past: float32 [1, 8]");
    save_decoder("total_length");
    expect_says(shell("rtcheck m.onnx --dim=length=4"), 0, "OK");
}

Test(cli_inputs, formulas)
{
    named_length known[] = {{"past", 7}, {"sequence", 2}, {"s0", 225}};
    const length_list lengths = {known, PRT_COUNT(known)};

    cr_expect_eq(evaluate_formula("past + sequence", lengths), 9);
    cr_expect_eq(evaluate_formula("2*past - 1", lengths), 13);
    cr_expect_eq(evaluate_formula("(s0 - 1)//2 + 1", lengths), 113);
    cr_expect_eq(evaluate_formula("floor(s0/8) + Min(past, 3)", lengths), 31);
    cr_expect_lt(evaluate_formula("past + other", lengths), 0);
    cr_expect_lt(evaluate_formula("past / 0", lengths), 0);
    cr_expect_lt(evaluate_formula("past sequence", lengths), 0);
}

Test(cli_inputs, open_images_and_signals_get_usual_sizes)
{
    save_onnx("nchw.onnx", model_from_text("input x float32[a=1,b=2,c=8,d=8]; const w float32[1,2,5,5]\n"
                                           "y = Conv(x, w); output y"));
    save_onnx("nhwc.onnx", model_from_text("input x float32[a=1,b=8,c=8,3]; t = Transpose(x) perm=[0,3,1,2]\n"
                                           "y = MaxPool(t) kernel_shape=[3,3]; output y"));
    save_onnx("coarse.onnx", model_from_text("input x float32[1,1,b=64,c=64]; y = SpaceToDepth(x) blocksize=64\n"
                                             "z = MaxPool(y) kernel_shape=[1,1]; output z"));
    save_onnx("audio.onnx", model_from_text("input x float32[1,1,n=400]; const w float32[1,1,400]\n"
                                            "y = Conv(x, w); output y"));
    save_onnx("mask.onnx", model_from_text("input x float32[a=1,1,b=2,c=2]; y = Softmax(x); output y"));

    expect_says(shell("rtbench nchw.onnx --runs=1"), 0, "x: float32 [1, 2, 224, 224]", "so it is 224");
    expect_says(shell("rtbench nhwc.onnx --runs=1"), 0, "x: float32 [1, 224, 224, 3]");
    expect_says(shell("rtbench coarse.onnx --runs=1"), 0, "x: float32 [1, 1, 256, 256]");
    expect_says(shell("rtcheck audio.onnx"), 0, "OK", "so it is 512");
    expect_says(shell("rtbench mask.onnx --runs=1"), 0, "x: float32 [1, 1, 1, 1]");
}

Test(cli_inputs, a_transpose_before_the_first_convolution_tells_that_channels_are_last)
{
    save_onnx("wide.onnx", model_from_text("input x float32[1,b=8,c=8,6]; t = Transpose(x) perm=[0,3,1,2]\n"
                                           "y = MaxPool(t) kernel_shape=[3,3]; output y"));
    save_onnx("open.onnx", model_from_text("input x float32[a=1,b=8,c=8,d=5]; t = Transpose(x) perm=[0,3,1,2]\n"
                                           "const w float32[1,5,3,3]; y = Conv(t, w); output y"));

    expect_says(shell("rtbench wide.onnx --runs=1"), 0, "x: float32 [1, 224, 224, 6]");
    expect_says(shell("rtbench open.onnx --runs=1"), 0, "x: float32 [1, 224, 224, 5]");
}

/* The output's shape counts the samples that are beyond half of the range, on both sides. */
Test(cli_inputs, a_quantized_signal_gets_a_usual_length_and_its_whole_range)
{
    save_onnx("audio.onnx",
              model_from_text("opset 21; input x int16[1,1,n=400]; const s float32[] = 1; r = DequantizeLinear(x, s)\n"
                              "const w float32[1,1,400]; y = Conv(r, w); output y\n"
                              "const high float32[] = 16384; const low float32[] = -16384\n"
                              "a = Greater(r, high); b = Less(r, low); above = NonZero(a); below = NonZero(b)\n"
                              "output above; output below"));
    const outcome result = shell("rtbench audio.onnx --runs=1");

    expect_says(result, 0, "x: int16 [1, 1, 512]", "above: int64 [3, 1", "below: int64 [3, 1");
}

/* The quantizer takes -2 to 3.1, so the input runs from 0 to 255. A sixth of a bell lies in each outer third. */
Test(cli_inputs, a_float_input_fills_the_range_of_its_quantizer)
{
    save_onnx("image.onnx",
              model_from_text("input x float32[1,4000]; const mean float32[] = 100; const deviation float32[] = 50\n"
                              "const s float32[] = 0.02; const z uint8[] = 100; t = Transpose(x); c = Sub(t, mean)\n"
                              "n = Div(c, deviation); y = QuantizeLinear(n, s, z); output y\n"
                              "const ends float32[4,1] = -0.01 255.01 85 170; a = Less(x, ends); b = Cast(a) to=7\n"
                              "const last int64[1] = 1; counts = ReduceSum(b, last) keepdims=0\n"
                              "const least int64[4] = 0 4000 500 3200; const most int64[4] = 0 4000 800 3500\n"
                              "enough = GreaterOrEqual(counts, least); few = LessOrEqual(counts, most)\n"
                              "both = And(enough, few); right = NonZero(both); output right"));
    expect_says(shell("rtbench image.onnx --runs=1"), 0, "right: int64 [1, 4]");
}

Test(cli_inputs, random_inputs_follow_the_seed)
{
    const char *const run = "rtbench floats/model.onnx --runs=1 --save-outputs";

    cr_assert_eq(shell("%s=a --seed=1 && %s=b --seed=1 && %s=c --seed=2", run, run, run).status, 0);
    cr_expect_eq(shell("cmp a/output_0.pb b/output_0.pb").status, 0);
    cr_expect_eq(shell("cmp a/output_0.pb c/output_0.pb").status, 1);
}

Test(cli_inputs, random_indices_are_valid)
{
    save_onnx("known.onnx", model_from_text("input i int64[40]; const t float32[3,5]; y = Gather(t, i); output y"));
    save_onnx("computed.onnx",
              model_from_text("input x float32[1,5]; input i int32[40]; t = Relu(x); y = Gather(t, i); output y"));

    expect_says(shell("rtbench known.onnx"), 0, "float32 [40, 5]");
    expect_says(shell("rtcheck computed.onnx"), 0, "OK");
}

/* Packs .npy files as numpy.savez_compressed does, or with a method of 0 as numpy.savez does. */
#define save_npz(path, method, ...) pack_files(path, method, (const char *[]){__VA_ARGS__, NULL})

static void pack_files(const char *path, int method, const char *const *names)
{
    prt_region region = new_region();
    zipFile archive = zipOpen64(path, APPEND_STATUS_CREATE);
    file_contents file;

    for (; *names; names++) {
        cr_assert_eq(read_file(*names, &region, &file, NULL), PRT_OK);
        cr_assert_eq(zipOpenNewFileInZip64(archive, *names, NULL, NULL, 0, NULL, 0, NULL, method, Z_BEST_SPEED, 1),
                     ZIP_OK);
        cr_assert_eq(zipWriteInFileInZip(archive, file.bytes, (unsigned)file.size), ZIP_OK);
    }
    cr_assert_eq(zipClose(archive, NULL), ZIP_OK);
    prt_region_release(&region);
}

Test(cli_inputs, npz_files)
{
    static const char *const flags[] = {"--input=named.npz", "--inputs=named.npz", "--input=unnamed.npz",
                                        "--input=b=named.npz --input=a=one.npz"};
    const char *const run = "rtbench sub/model.onnx --runs=1 --save-outputs=saved";

    save_case("sub",
              model_from_text("input a float32[2]; input b float32[2]; y = Sub(a, b); expect y float32[2] = 4 5"));
    save_floats("a.npy", "2,", 5, 7);
    save_floats("b.npy", "2,", 1, 2);
    shell("cp a.npy arr_0.npy; cp b.npy arr_1.npy; cp b.npy c.npy");
    save_npz("named.npz", Z_DEFLATED, "b.npy", "a.npy");
    save_npz("unnamed.npz", 0, "arr_0.npy", "arr_1.npy");
    save_npz("one.npz", 0, "arr_0.npy");
    save_npz("misspelt.npz", 0, "a.npy", "c.npy");
    for (size_t i = 0; i < PRT_COUNT(flags); i++)
        expect_says(shell("%s %s && cmp saved/output_0.pb sub/test_data_set_0/output_0.pb", run, flags[i]), 0, "[2]");
    expect_stops(shell("%s --input=misspelt.npz", run), "no array for input \"b\"", "\"c\"");
    expect_stops(shell("%s --input=b=misspelt.npz", run), "no array \"b\"");
    expect_stops(shell("head -c -9 named.npz > cut.npz; %s --input=cut.npz", run), "cut.npz", "not a whole zip");
    expect_stops(shell("sed 's/descr/DESCR/' unnamed.npz > bad.npz; %s --input=bad.npz", run), "arr_0",
                 "zip archive is damaged");
}

Test(cli_inputs, a_default_is_fed_by_name)
{
    const char *const run = "rtbench gain/model.onnx --runs=1 --save-outputs=saved";
    test_model *unfed = model_from_text("input x float32[2] = 1 2; y = Abs(x); expect y float32[2] = 1 2");

    save_case("gain", model_from_text("input x float32[2] = 1 2; input g float32[] = 3; const g float32[] = 1\n"
                                      "y = Mul(x, g); expect y float32[2] = 3 6"));
    save_data_set("gain", 1, unfed);
    free_test_model(unfed);
    save_floats("g.npy", "1,", 3);

    expect_says(shell("rtconform gain"), 0, "1 passed");
    expect_says(
        shell("%s --inputs=gain/test_data_set_0 && cmp saved/output_0.pb gain/test_data_set_0/output_0.pb", run), 0,
        "g: float32 []");
    expect_says(shell("%s --input=gain/test_data_set_1/input_0.pb --input=g=g.npy && cmp saved/output_0.pb "
                      "gain/test_data_set_0/output_0.pb",
                      run),
                0, "g: float32 []");
    expect_says(shell("cd gain; rtcheck model.onnx --inputs=test_data_set_0 --golden=test_data_set_0 "
                      "--inputs=test_data_set_1 --golden=test_data_set_1"),
                0, "OK");
    expect_says(shell("rtcheck gain/model.onnx --against=gain/model.onnx --input=g=g.npy"), 0, "OK");
    expect_stops(shell("cd gain/test_data_set_1; cp input_0.pb input_1.pb; rtbench ../model.onnx --inputs=."),
                 "input_1.pb", "default");
}

Test(cli_inputs, a_model_may_come_through_a_pipe)
{
    save_onnx("m.onnx",
              model_from_text("input x float32[1,200]; const w float32[200,200]; y = MatMul(x, w); output y"));

    expect_says(shell("cat m.onnx | rtcheck /dev/stdin"), 0, "OK");
    expect_says(shell("cat m.onnx | rtbench - --runs=1"), 0, "y: float32 [1, 200]");
    expect_says(shell("mkfifo named; cat m.onnx > named & rtbench named --runs=1"), 0, "y: float32 [1, 200]");
    expect_stops(shell(": | rtbench -"), "nothing was written");
}
