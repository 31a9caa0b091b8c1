/* rtcheck on .tflite files. make_converted.py writes those in converted/, and a fault is made by changing a source. */
#include "tests/bench/shell.h"

TestSuite(cli_check_tflite, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define CONVERTED "$ROOT/tests/bench/rtcheck/converted/"
#define CASES "$ROOT/tests/cases/tflite/"
#define FIRST_CULPRIT(name) "\"culprits\": [\n  {\"nodes\": [\"" name "\"]"

/* ---- Conversions ---- */

typedef struct chain {
    const char *pads, *window, *coordinates, *axis;
} chain;

static void save_chain(chain other)
{
    save_onnx("source.onnx",
              model_from_text("input image float32[1,3,8,8]; const pads int64[8] = %s; const axes int64[1] = %s\n"
                              "const size int64[4] = 1 3 7 7; first: a = Pad(image, pads)\n"
                              "second: b = MaxPool(a) kernel_shape=[3,3] strides=[2,2] %s\n"
                              "third: c = Resize(b, , , size) mode='linear' coordinate_transformation_mode='%s'\n"
                              "fourth: d = ReduceMax(c, axes); y = Mul(c, d); output y",
                              other.pads ? other.pads : "0 0 0 1 0 0 2 1", other.axis ? other.axis : "3",
                              other.window ? other.window : "", other.coordinates ? other.coordinates : "half_pixel"));
}

/* In float32 and in int8. */
static void expect_blamed(chain other, const char *culprit, const char *cause)
{
    save_chain(other);
    expect_says(shell("rtcheck " CONVERTED "chain_float32.tflite --against=source.onnx --json"), 1, culprit, cause);
    expect_says(shell("rtcheck " CONVERTED "chain_int8.tflite --against=source.onnx --json"), 1, culprit, cause);
}

Test(cli_check_tflite, sound_conversions_pass_in_both_directions)
{
    save_chain((chain){0});
    expect_says(shell("rtcheck " CONVERTED "chain_float32.tflite --against=source.onnx"), 0, "5 of 5 operators matched",
                "is the source's \"image\", with the channels last");
    expect_says(shell("rtcheck source.onnx --against=" CONVERTED "chain_float32.tflite"), 0, "with the channels first");
    expect_says(shell("rtcheck " CONVERTED "chain_int8.tflite --against=source.onnx"), 0, "as int8 and not float32",
                "Signal-to-noise ratios");
}

Test(cli_check_tflite, settings_are_given_in_the_order_of_the_files_axes)
{
    expect_blamed(
        (chain){.pads = "0 0 1 1 0 0 1 1"}, FIRST_CULPRIT("pad"),
        "pads=[0, 0, 1, 1, 1, 1, 0, 0], and then all outputs agree; the file says pads=[0, 0, 0, 2, 1, 1, 0, 0]");
    expect_blamed((chain){.axis = "1"}, FIRST_CULPRIT("peak"),
                  "axes=[3], and then all outputs agree; the file says axes=[2]");
}

Test(cli_check_tflite, valid_in_place_of_same)
{
    expect_blamed((chain){.window = "auto_pad='SAME_UPPER'"}, FIRST_CULPRIT("pool"), "the file says auto_pad=VALID");
}

Test(cli_check_tflite, a_wrong_coordinate_mode)
{
    expect_blamed((chain){.coordinates = "align_corners"}, FIRST_CULPRIT("resize"), "It matches with align_corners");
    expect_says(shell("rtcheck source.onnx --against=" CONVERTED "chain_float32.tflite"), 1,
                "the first operator without a match is \"third\" (Resize)", "\"resize\" (RESIZE_BILINEAR)");
}

Test(cli_check_tflite, int16_activations_are_judged_by_the_outputs)
{
    save_chain((chain){0});
    expect_says(shell("rtcheck " CONVERTED "chain_int16.tflite --against=source.onnx"), 0, "as int16 and not float32");
    save_chain((chain){.axis = "1", .window = "auto_pad='SAME_UPPER'"});
    expect_says(shell("rtcheck " CONVERTED "chain_int16.tflite --against=source.onnx"), 1,
                "only the outputs are compared");
}

static outcome check_mirror(const char *mode)
{
    save_onnx("source.onnx", model_from_text("input image float32[1,3,8,8]; const pads int64[8] = 0 0 1 1 0 0 1 1\n"
                                             "a = Pad(image, pads) mode='%s'\n"
                                             "y = AveragePool(a) kernel_shape=[5,5]; output y",
                                             mode));
    return shell("rtcheck " CONVERTED "mirror_int8.tflite --against=source.onnx --json");
}

/* One element of symmetric padding repeats the edge. */
Test(cli_check_tflite, symmetric_in_place_of_reflect)
{
    expect_says(check_mirror("edge"), 0, "\"culprits\": []");
    expect_says(check_mirror("reflect"), 1, FIRST_CULPRIT("mirror"));
}

Test(cli_check_tflite, a_fill_that_went_into_a_scale_is_no_noise)
{
    save_onnx("source.onnx",
              model_from_text("input image float32[1,3,8,8]; const one float32[] = 1; a = Add(image, one)\n"
                              "b = MaxPool(a) kernel_shape=[3,3] strides=[2,2] pads=[1,1,1,1]\n"
                              "y = Tanh(b); output y"));
    expect_says(shell("rtcheck " CONVERTED "erased_int8.tflite --against=source.onnx"), 1, "leaves only zeros");
}

Test(cli_check_tflite, a_tile_that_onnx2tf_made_a_broadcast)
{
    expect_says(shell("rtcheck " CASES "slice_tile_mul/model.tflite --against=" CASES "slice_tile_mul/source.onnx"), 0,
                "(Tile) became a broadcast, which is sound");
}

Test(cli_check_tflite, a_dynamic_range_layer_is_reproduced_in_onnx)
{
    save_onnx("source.onnx", model_from_text("input image float32[1,3,8,8]; const other float32[40,3,3,3]\n"
                                             "y = Conv(image, other); output y"));
    expect_says(shell("rtcheck " CONVERTED "layer_dynamic.tflite --against=source.onnx --repro=case"), 1, "(CONV_2D)",
                "wrote a failing case");
    expect_says(shell("rtconform case"), 1, "elements differ");
}

/* ---- One file ---- */

Test(cli_check_tflite, variables_are_checked_as_outputs)
{
    expect_says(shell("rtcheck " CASES "lstm/model.tflite"), 0, "OK: ", "/next");
    expect_says(
        shell("rtcheck " CASES "resource_variables/model.tflite --against=" CASES "resource_variables/model.tflite"), 0,
        "OK: ");
}

Test(cli_check_tflite, a_quantized_golden_may_be_one_step_off)
{
    expect_says(shell("set=" CASES
                      "activations_int8/test_data_set_0; rtcheck $set/../model.tflite --inputs=$set --golden=$set"),
                0, "and the goldens");
}

Test(cli_check_tflite, a_golden_of_an_image_has_the_files_layout)
{
    float image[8 * 8 * 3], padded[10 * 10 * 3] = {0};

    for (size_t i = 0; i < PRT_COUNT(image); i++) {
        const size_t row = i / 24, in_row = i % 24;
        padded[row * 30 + 3 + in_row] = image[i] = (float)i;
    }
    shell("mkdir goldens");
    save_npy("image.npy", 1, "'descr': '<f4', 'fortran_order': False, 'shape': (1, 8, 8, 3)", image, sizeof image);
    save_npy("goldens/pad.npy", 1, "'descr': '<f4', 'fortran_order': False, 'shape': (1, 10, 10, 3)", padded,
             sizeof padded);

    const outcome result = shell("rtcheck " CONVERTED "chain_float32.tflite --input=image=image.npy --golden=goldens");
    expect_says(result, 0, "and the goldens");
    cr_expect_null(strstr(result.out, "differ in layout"));
}
