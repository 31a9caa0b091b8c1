/* Pad and Resize. */
#include "tests/backends/simd/ops/images.h"

Test(simd_pad_resize, padding)
{
    static const char *const modes[] = {"constant", "constant", "reflect", "edge", "wrap"};
    uint64_t state = 2;

    for (int trial = 0; trial < 100; trial++) {
        const char *type = draw_type(&state);
        const image x = draw_image(&state, "x", type, NULL);
        int pads[6];

        /* Some axes are cropped to one position, which leaves the output's strides open to several orders. */
        for (int i = 0; i < 6; i++)
            pads[i] = i < 3 ? DRAW(&state, 0, 0, 1, 5) : DRAW(&state, 0, 0, 0, 2, 1 - x.dims[i - 2]);
        expect_simd_kernel_within(
            "pad", exactly,
            model_from_text(
                "%s const p int64[8] = 0 %d %d %d 0 %d %d %d; const v %s[] = %d; y = Pad(x, p, v) mode='%s'" REVERSED,
                x.text, pads[0], pads[1], pads[2], pads[3], pads[4], pads[5], type, trial % 2 * 7, modes[trial % 5]));
    }
}

Test(simd_pad_resize, resizing)
{
    static const char *const modes[] = {"'nearest'", "'linear'", "'cubic'", "'linear' antialias=1",
                                        "'nearest' coordinate_transformation_mode='tf_crop_and_resize'"};
    uint64_t state = 3;

    for (int trial = 0; trial < 100; trial++) {
        const image x = draw_image(&state, "x", trial % 5 == 0 ? draw_type(&state) : "float32", NULL);

        expect_simd_kernel("resize",
                           model_from_text("%s const s int64[2] = %d %d; const r float32[4] = -0.3 0.2 0.9 1.2;"
                                           "y = Resize(x, r, , s) axes=[2,3] mode=%s" REVERSED,
                                           x.text, DRAW(&state, 1, 6, x.dims[2], 2 * x.dims[2]),
                                           DRAW(&state, 1, 7, 2 * x.dims[3]), modes[trial % 5]));
    }
}

/* Doubling has weights that float32 holds exactly, so even the ties must agree. */
Test(simd_pad_resize, resizing_bytes)
{
    uint64_t state = 9;

    for (int trial = 0; trial < 12; trial++)
        expect_simd_kernel_within("resize", exactly,
                                  model_from_text("%s const s float32[4] = 1 1 2 2; y = Resize(x, , s) mode='%s' "
                                                  "coordinate_transformation_mode='asymmetric'" REVERSED,
                                                  draw_image(&state, "x", trial % 2 ? "int8" : "uint8", NULL).text,
                                                  trial % 3 ? "linear" : "cubic"));
}

/* The second has values that float32 would round. */
Test(simd_pad_resize, resizing_int32)
{
    static const int limits[] = {4000, 400000000};

    for (size_t i = 0; i < PRT_COUNT(limits); i++)
        expect_simd_kernel_within("resize", exactly,
                                  model_from_text("input x int32[1,2,5,19] ~ %d %d; const s float32[4] = 1 1 2 4\n"
                                                  "y = Resize(x, , s) mode='linear'; output y",
                                                  -limits[i], limits[i]));
}

Test(simd_pad_resize, doubling)
{
    static const char *const images[] = {"float32[2,3,5,4]", "int32[1,2,3,11]", "uint8[1,2,3,16]", "int8[1,3,90,37]"};

    for (size_t i = 0; i < PRT_COUNT(images); i++)
        expect_simd_kernel_within(
            "resize_double", exactly,
            model_from_text("input x %s; const s float32[4] = 1 1 2 2; y = Resize(x, , s); output y", images[i]));
}

Test(simd_pad_resize, resizing_any_axes)
{
    static const char *const modes[] = {
        "'nearest'", "'linear'", "'cubic' antialias=1",
        "'linear' coordinate_transformation_mode='tf_crop_and_resize' extrapolation_value=7.0"};
    static const char *const shapes[][2] = {{"1,2,5,6,70", "1 2 9 4 150"},
                                            {"2,1,9,40,3", "2 1 4 17 3"},
                                            {"3,4,2,5,33", "5 4 3 5 33"},
                                            {"1,1,1,9,200", "1 1 1 20 31"}};

    for (size_t i = 0; i < PRT_COUNT(shapes) * PRT_COUNT(modes); i++)
        expect_simd_kernel("resize",
                           with_special_values(model_from_text("input x float32[%s]; const s int64[5] = %s\n"
                                                               "const r float32[10] = 0 0 0 -0.3 0.2 1 1 1 0.9 1.2\n"
                                                               "y = Resize(x, r, , s) mode=%s; output y",
                                                               shapes[i / 4][0], shapes[i / 4][1], modes[i % 4])));
}
