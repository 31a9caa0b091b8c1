/* Copies, gathers, scatters, pads and resizes on the device, against the reference. */
#include "tests/backends/opencl/variants.h"

Test(opencl_movement, strided_copies)
{
    expect_on_device(
        ON_BOTH, "copy",
        model_from_text("input x float32[2,5,3,37]; input other float32[2,2,3,37]; input none float32[2,0,3,37]\n"
                        "const from int64[2] = 1 -2; const to int64[2] = 4 2; const axes int64[2] = 1 3\n"
                        "const back int64[2] = 1 -3; const on int64[2] = 1 1; const far int64[2] = 4 99\n"
                        "const times int64[4] = 1 2 3 2; const wide int64[5] = 3 2 5 3 37\n"
                        "a = Slice(x, from, to, axes, back); b = Slice(x, on, far, axes, on)\n"
                        "c = Transpose(x) perm=[0,3,1,2]; d = Transpose(x) perm=[2,0,3,1]\n"
                        "e = Concat(x, none, other) axis=1; f = Tile(b, times); g = Expand(x, wide)\n"
                        "output a b c d e f g"));
}

/* Whole blocks, and images of three channels in both directions. */
Test(opencl_movement, transposes_in_aligned_vectors)
{
    expect_on_device(
        ON_DESKTOP, NULL,
        model_from_text("input x float32[2,12,40]; input planes float32[2,3,4,6]; input pixels float32[2,4,6,3]\n"
                        "a = Transpose(x) perm=[0,2,1]; b = Transpose(planes) perm=[0,2,3,1]\n"
                        "c = Transpose(pixels) perm=[0,3,1,2]; output a b c"));
}

Test(opencl_movement, a_dense_map_of_another_length_builds_nothing)
{
    static const char text[] = "input x float32[n=%d]; y = Erf(x); output y";
    const prt_options options = device_options(ON_DESKTOP);
    test_model *first = model_from_text(text, 8);
    test_run *run = must_run(first, &options);
    const size_t builds = driver.builds_from_source;

    for (int length = 1; length <= 7; length++) {
        test_model *other = model_from_text(text, length);

        cr_assert_eq(run_again(run, other), PRT_OK, "%s", run->error.message);
        expect_reference_outputs(run, other, usual_tolerance);
        free_test_model(other);
    }
    cr_expect_eq(driver.builds_from_source, builds);
    free_test_run(run);
    free_test_model(first);
}

Test(opencl_movement, every_element_size)
{
    static const char *const types[] = {"uint8", "int16", "float64"};

    for (size_t i = 0; i < PRT_COUNT(types); i++)
        expect_on_device(i == 1 ? ON_DESKTOP : ON_CPU, NULL,
                         model_from_text("input x %s[3,4,21]; input i int32[2,2] ~ -3 2; const times int64[3] = 1 2 1\n"
                                         "const pads int64[6] = 1 2 0 0 -1 0; const fill %s[] = 3\n"
                                         "a = Tile(x, times); b = Gather(x, i); c = Pad(x, pads, fill); output a b c",
                                         types[i], types[i]));
}

Test(opencl_movement, rank_8)
{
    expect_on_device(ON_DESKTOP, NULL,
                     model_from_text("input x float32[2,2,2,2,2,2,2,2]; const times int64[8] = 2 2 2 2 2 2 2 1\n"
                                     "const sizes int64[8] = 3 1 3 2 1 3 2 3; input i int64[3,7] ~ -2 1\n"
                                     "a = Tile(x, times); b = Resize(x, , , sizes); c = GatherND(x, i); output a b c"));
}

Test(opencl_movement, gathers)
{
    expect_on_device(
        ON_BOTH, NULL,
        model_from_text("input x float32[3,6,19]; input i int64[2,5] ~ -3 2; input pairs int64[3,4,2] ~ -6 5\n"
                        "input each int64[2,9,17] ~ -6 5\n"
                        "a = Gather(x, i) axis=1; b = Gather(x, i) axis=2; c = GatherND(x, pairs) batch_dims=1\n"
                        "d = GatherElements(x, each) axis=1; output a b c d"));
}

Test(opencl_movement, scatters_apply_duplicates_in_order)
{
    expect_on_device(ON_DESKTOP, NULL,
                     model_from_text("input x float32[3,4,5]; input i int64[70,2] ~ -3 2; input u float32[70,5]\n"
                                     "input each int64[3,9,4] ~ -4 3; input v float32[3,9,4]\n"
                                     "a = ScatterND(x, i, u); b = ScatterND(x, i, u) reduction='add'\n"
                                     "c = ScatterElements(x, each, v) axis=1\n"
                                     "d = ScatterElements(x, each, v) axis=1 reduction='max'; output a b c d"));
}

Test(opencl_movement, pads_and_nearest_resizes)
{
    expect_on_device(
        ON_BOTH, "resize_nearest",
        model_from_text("input x float32[1,18,4,5]; const pads int64[8] = 0 0 2 -1 0 0 1 4\n"
                        "const sizes int64[4] = 1 18 7 8; const roi float32[8] = 0 0 -0.2 0 1 1 1.3 0.8\n"
                        "input last float32[1,4,5,18]; t = Transpose(last) perm=[0,3,1,2]\n"
                        "a = Pad(x, pads) mode='reflect'; b = Pad(t, pads) mode='wrap'; c = Resize(x, , , sizes)\n"
                        "d = Resize(t, roi, , sizes) coordinate_transformation_mode='tf_crop_and_resize' "
                        "extrapolation_value=7.0; output a b c d"));
}

Test(opencl_movement, interpolation)
{
    expect_on_device(ON_CPU | ON_MOBILE_IN_HALF, "resize",
                     model_from_text("input x float32[2,3,6,7]; const sizes int64[4] = 2 3 11 5\n"
                                     "const roi float32[8] = 0 0 -0.2 0 1 1 1.3 0.8\n"
                                     "a = Resize(x, , , sizes) mode='cubic' antialias=1\n"
                                     "b = Resize(x, roi, , sizes) mode='cubic' extrapolation_value=0.5 "
                                     "coordinate_transformation_mode='tf_crop_and_resize'; output a b"));
    expect_on_device(ON_DESKTOP, "resize",
                     model_from_text("input x uint8[1,3,4,6] ~ 0 255; const scales float32[4] = 1 1 2 1\n"
                                     "y = Resize(x, , scales) mode='linear'; output y"));
}

Test(opencl_movement, triangles_and_one_hot)
{
    expect_on_device(
        ON_DESKTOP, NULL,
        model_from_text("input x float32[2,4,6]; const k int64[] = -1; input i int64[3,4] ~ -7 6\n"
                        "const depth int64[] = 5; input values float32[2]\n"
                        "a = Trilu(x, k); b = Trilu(x) upper=0; c = OneHot(i, depth, values) axis=1; output a b c"));
}

Test(opencl_movement, sampling)
{
    expect_on_device(
        ON_DESKTOP | ONLY_FLOAT, NULL,
        model_from_text("input x float32[2,17,4,5]; input grid float32[2,3,3,2] ~ -1.6 1.6\n"
                        "input regions float32[3,4] = 0 0 4 3 1.5 0.2 2.5 6 -2 1 3 2; input i int64[3] = 1 0 1\n"
                        "a = GridSample(x, grid); b = GridSample(x, grid) padding_mode='border' align_corners=1\n"
                        "c = GridSample(x, grid) mode='cubic' padding_mode='reflection'\n"
                        "d = RoiAlign(x, regions, i) output_height=2 output_width=3\n"
                        "e = RoiAlign(x, regions, i) mode='max' sampling_ratio=2; output a b c d e"));
}

Test(opencl_movement, a_bad_index_is_an_error_and_the_context_survives)
{
    static const char text[] =
        "input x float32[3,6,19]; input i int64[2] = 1 %s; lookup: y = Gather(x, i) axis=1; output y";
    const prt_options options = device_options(ON_DESKTOP);
    test_model *bad = model_from_text(text, "4294967296"), *good = model_from_text(text, "-6");
    test_run *run = try_run(bad, &options);

    cr_expect_eq(run->status, PRT_INVALID_INPUT);
    cr_expect(
        strstr(run->error.message, "\"lookup\" (Gather): index 4294967296 is out of range for an axis of length 6"),
        "%s", run->error.message);
    cr_assert_eq(run_again(run, good), PRT_OK, "%s", run->error.message);
    expect_reference_outputs(run, good, (tolerance){0});
    free_test_run(run);
    free_test_model(bad);
    free_test_model(good);
    expect_refusal(options, PRT_INVALID_INPUT, "index -4 is out of range",
                   model_from_text("input x float32[3,4,5]; input i int64[1,2] = -4 0; input u float32[1,5]\n"
                                   "y = ScatterND(x, i, u); output y"));
}

Test(opencl_movement, new_rows_in_a_cache)
{
    static const char text[] = "opset 24; input x float32[2,3,5,19]; input u float32[2,3,2,19]\n"
                               "input w int64[2] = %s; y = TensorScatter(x, u, w) mode='%s'\n"
                               "z = TensorScatter(x, u); output y z";

    expect_on_device(ON_BOTH, "tensor_scatter", model_from_text(text, "0 3", "linear"));
    expect_on_device(ON_BOTH, "tensor_scatter", model_from_text(text, "9 -7", "circular"));
    expect_refusal(device_options(ON_CPU), PRT_INVALID_INPUT, "write index 4 do not fit a cache of 5",
                   model_from_text(text, "0 4", "linear"));
}
