/* Resize and Upsample. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#include "kernels/ops/image/resize.h"

/* The source coordinate as a fraction, from the specification's table with the scale outputs / inputs. */
static void exact_coordinate(prt_coordinate_mode mode, int inputs, int outputs, int position, int fraction[2])
{
    const bool is_origin =
        outputs == 1 && (mode == PRT_COORDINATES_PYTORCH_HALF_PIXEL || mode == PRT_COORDINATES_ALIGN_CORNERS);

    fraction[0] = (2 * position + 1) * inputs - outputs;
    fraction[1] = 2 * outputs;
    if (is_origin) {
        fraction[0] = 0;
    } else if (mode == PRT_COORDINATES_ASYMMETRIC) {
        fraction[0] = 2 * position * inputs;
    } else if (mode == PRT_COORDINATES_TF_HALF_PIXEL_FOR_NN) {
        fraction[0] += inputs == outputs ? 0 : outputs;
    } else if (mode == PRT_COORDINATES_ALIGN_CORNERS) {
        fraction[0] = position * (inputs - 1);
        fraction[1] = outputs - 1;
    }
}

static int round_fraction(prt_nearest_mode mode, int numerator, int denominator, int inputs)
{
    const int additions[] = {denominator - 1, denominator, 0, 2 * denominator - 1};

    return PRT_MIN((2 * PRT_MAX(numerator, 0) + additions[mode]) / (2 * denominator), inputs - 1);
}

static void expect_exact_sources(prt_coordinate_mode coordinates, prt_nearest_mode nearest, int inputs)
{
    const prt_options options = options_for(PRT_BACKEND_REF);
    test_model *model =
        model_from_text("input x int32[%d]; input s int64[1] = 1; y = Resize(x, , , s) "
                        "coordinate_transformation_mode='%s' nearest_mode='%s'; output y",
                        inputs, prt_coordinate_mode_names[coordinates], prt_nearest_mode_names[nearest]);
    test_run *run = must_run(model, &options);

    for (int i = 0; i < inputs; i++)
        prt_set_integer(&model->inputs[0].tensor, (size_t)i, i);
    for (int outputs = 1; outputs <= 24; outputs++) {
        prt_set_integer(&model->inputs[1].tensor, 0, outputs);
        cr_assert_eq(run_again(run, model), PRT_OK);

        const prt_tensor sources = output_of(run, 0);
        for (int position = 0, fraction[2]; position < outputs; position++) {
            exact_coordinate(coordinates, inputs, outputs, position, fraction);
            if (prt_get_integer(&sources, (size_t)position) !=
                round_fraction(nearest, fraction[0], fraction[1], inputs))
                cr_assert_fail("position %d of %d in: %s", position, outputs, model->text);
        }
    }
    free_test_run(run);
    free_test_model(model);
}

Test(resize, nearest_meets_every_tie_exactly)
{
    for (int coordinates = 0; coordinates < PRT_COORDINATES_TF_CROP_AND_RESIZE; coordinates++)
        for (int nearest = 0; nearest < PRT_NEAREST_MODE_COUNT; nearest++)
            for (int inputs = 1; inputs <= 24; inputs++)
                expect_exact_sources((prt_coordinate_mode)coordinates, (prt_nearest_mode)nearest, inputs);
}

Test(resize, old_opsets)
{
    YIELDS("opset 1; input x float32[1,1,1,2] = 1 3; y = Upsample(x) height_scale=1.0 width_scale=2.0 mode='bilinear';"
           "expect y float32[1,1,1,4] = 1 2 3 3");
    YIELDS("opset 7; input x float32[2] = 1 3; y = Upsample(x) scales=[2.5]; expect y float32[5] = 1 1 1 3 3");
    YIELDS("opset 10; input x float32[4] = 1 2 3 4; const s float32[1] = 0.6; a = Resize(x, s); b = Resize(x, s) "
           "mode='linear';"
           "expect a float32[2] = 1 3; expect b float32[2] = 1 2.6666665");
}

Test(resize, linear_reads_the_elements_that_pytorch_reads)
{
    /* The second position is 2, though 0.6 is a little more in float32. */
    YIELDS("input x float32[1,1,4] = 1 inf 3 4; const s float32[3] = 1 1 0.6; y = Resize(x, , s) mode='linear';"
           "expect y float32[1,1,2] = inf 3");
    YIELDS("input x float32[1,1,2] = 1 nan; const s float32[3] = 1 1 2; y = Resize(x, , s) mode='linear';"
           "expect y float32[1,1,4] = nan nan nan nan");
}

Test(resize, types_and_empty_tensors)
{
    YIELDS(
        "input x uint8[2] = 0 5; const s int64[1] = 3; y = Resize(x, , , s) mode='linear'; expect y uint8[3] = 0 2 5");
    YIELDS("input x string[2] = a b; const s float32[1] = 2; y = Resize(x, , s); expect y string[4] = a a b b");
    YIELDS("input x float32[0,2]; const s float32[2] = 1 2; y = Resize(x, , s) mode='cubic'; expect y float32[0,4]");
    YIELDS("input x int8[1,1,2,1] = 0 5; const s int32[2] = 1 3; y = " TENSORFLOW
           "ResizeBilinear(x, s) align_corners=1;"
           "expect y float32[1,1,3,1] = 0 2.5 5");
    YIELDS(ROW "const r float32[2] = 0.5 1.5; const s int64[1] = 3; y = Resize(x, r, , s) extrapolation_value=9.0 "
               "coordinate_transformation_mode='tf_crop_and_resize'; expect y int32[3] = 2 4 9");
}

Test(resize, refusals)
{
    STOPS(INVALID_MODEL, "exactly one", ROW "y = Resize(x); output y");
    STOPS(INVALID_MODEL, "a scale cannot be", ROW "const s float32[1] = nan; y = Resize(x, , s); output y");
    STOPS(INVALID_MODEL, "a scale cannot be", ROW "const s float32[1] = 1e30; y = Resize(x, , s); output y");
    STOPS(INVALID_MODEL, "empty shape", "input x float32[0]; const s int64[1] = 1; y = Resize(x, , , s); output y");
    STOPS(UNSUPPORTED, "\"area\"", ROW "const s int64[1] = 1; y = Resize(x, , , s) mode='area'; output y");
    STOPS(UNSUPPORTED, "antialias", "opset 13;" ROW "const s int64[1] = 1; y = Resize(x, , , s) antialias=1; output y");
    STOPS(INVALID_MODEL, "both",
          "input x float32[1,1,1,1]; const s int32[2] = 1 1;"
          "y = ResizeNearestNeighbor(x, s) align_corners=1 half_pixel_centers=1; output y");
}
