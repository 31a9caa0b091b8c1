/* Every GEMM kernel and tile, and the operators built on them or on windows, against the reference. */
#include "tests/backends/opencl/variants.h"
#include "tests/backends/simd/sweep.h"

/* M, N and K all end within a tile. The longer K is enough to be split among work-items. */
Test(opencl_products, each_tile)
{
    static const struct {
        unsigned variant, tile, m, k;
    } cases[] = {{ON_CPU, 1, 37, 37},     {ON_CPU, 1, 35, 37},     {ON_CPU, 9, 35, 37},     {ON_DESKTOP, 2, 35, 37},
                 {ON_DESKTOP, 3, 35, 37}, {ON_DESKTOP, 4, 35, 37}, {ON_DESKTOP, 7, 35, 37}, {ON_MOBILE, 1, 35, 37},
                 {ON_MOBILE, 2, 35, 37},  {ON_MOBILE, 1, 5, 259},  {ON_MOBILE, 1, 1, 259},  {ON_MOBILE, 2, 35, 259}};

    /* So large a GPU is never busy, and so lists its tiles in a fixed order. */
    driver.compute_units = 1000;
    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        prt_options options = device_options(cases[i].variant);
        const unsigned k = cases[i].k;
        test_model *model = model_from_text("input x float32[%u,%u]; const w float32[%u,69]; const bias float32[69]\n"
                                            "y = Gemm(x, w, bias); output y",
                                            cases[i].m, k, k);

        options.forced_tile = cases[i].tile;
        expect_with_options(&options, "matmul", model);
        free_test_model(model);
    }
}

/* The kernels take the way that they have for NVIDIA's compiler. */
Test(opencl_products, halves_that_move_as_bits)
{
    const prt_options options = device_options(ON_DESKTOP_IN_HALF);
    test_model *model = model_from_text("input x float32[9,24]; const w float32[24,40]; const v float32[40,8]\n"
                                        "a = MatMul(x, w); y = MatMul(a, v); output y");

    driver.built_ins = "#ifndef __NV_CL_C_VERSION\n#define __NV_CL_C_VERSION 120\n#endif\n";
    expect_with_options(&options, "matmul", model);
    cr_expect(has_built("gemm_direct", "output_HALF 1\n#define output_ALIGNED 1"));
    free_test_model(model);
}

Test(opencl_products, matrix_forms)
{
    expect_on_device(
        ON_CPU | ON_MOBILE, "matmul",
        model_from_text(
            "input a float32[2,1,7,9]; input b float32[3,9,20]; input v float32[9]; input t float32[9,7]\n"
            "input w float32[20,9]; input c float32[7,1]; input left float32[7,0]; input right float32[0,20]\n"
            "p = MatMul(a, b); q = MatMul(v, b); r = MatMul(left, right)\n"
            "s = Gemm(t, w, c) transA=1 transB=1 alpha=0.5 beta=2.0; output p q r s"));
}

Test(opencl_products, convolutions)
{
    expect_on_device(
        ON_CPU | ON_MOBILE, "conv",
        model_from_text("input x float32[2,6,7,6]; const bias float32[20]; const w float32[20,6,3,2]\n"
                        "const grouped float32[20,3,2,3]; input line float32[1,3,17]; input taps float32[20,3,3]\n"
                        "input cube float32[1,2,3,4,3]; const deep float32[20,2,2,2,2]\n"
                        "a = Conv(x, w, bias) pads=[1,0,2,1] strides=[2,1]\n"
                        "b = Conv(x, grouped, bias) group=2 dilations=[2,2]\n"
                        "c = Conv(line, taps, bias) pads=[2,2]; d = Conv(cube, deep, bias); output a b c d"));
}

/* Padding takes no launch, and is never read from the input: its neighbours there are not finite. The last window has
 * more positions than a mask has bits, so the first change of layout pads it. */
Test(opencl_products, padding_is_not_copied)
{
    static const char text[] = "input x float32[2,16,5,6]; const w float32[12,16,%s]; const v float32[16,12,3,3]\n"
                               "a = Conv(x, w) %s; y = Conv(a, v) pads=[1,1,1,1] strides=[2,1]; output y";
    static const struct {
        const char *window, *attributes;
    } cases[] = {{"3,2", "pads=[4,0,1,3] dilations=[2,1]"}, {"2,31", "pads=[0,15,1,15]"}};

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        const prt_options options = device_options(ON_MOBILE);
        test_model *model = with_special_values(model_from_text(text, cases[i].window, cases[i].attributes));
        test_run *run = must_run(model, &options);

        driver.launches = 0;
        cr_assert_eq(run_again(run, model), PRT_OK);
        cr_expect_eq(driver.launches, 4, "%zu launches, for two layers and two changes of layout", driver.launches);
        expect_reference_outputs(run, model, usual_tolerance);
        free_test_run(run);
        free_test_model(model);
    }
}

Test(opencl_products, a_new_size_builds_no_program)
{
    static const char text[] = "input x float32[b=%d,n=%d,132]; const w float32[132,64]; y = MatMul(x, w); output y";
    static const int sizes[][2] = {{1, 1}, {2, 7}, {1, 130}, {3, 2}};

    /* So that 130 rows fill the device, and take another tile. */
    driver.compute_units = 1;
    for (unsigned variant = ON_CPU; variant <= ON_MOBILE; variant <<= 1) {
        const prt_options options = device_options(variant);
        test_model *first = model_from_text(text, 1, 9);
        test_run *run = must_run(first, &options);
        const size_t builds = driver.builds_from_source;

        for (size_t i = 0; i < PRT_COUNT(sizes); i++) {
            test_model *next = model_from_text(text, sizes[i][0], sizes[i][1]);

            cr_assert_eq(run_again(run, next), PRT_OK);
            expect_reference_outputs(run, next, usual_tolerance);
            free_test_model(next);
        }
        cr_expect_eq(driver.builds_from_source, builds);
        free_test_run(run);
        free_test_model(first);
    }
}

Test(opencl_products, a_residual_block)
{
    expect_on_device(
        ON_CPU_IN_HALF | ON_DESKTOP, "depthwise",
        model_from_text("input x float32[1,18,5,9]; const wide float32[37,18,1,1]; const bias float32[37]\n"
                        "const filters float32[37,1,3,3]; const narrow float32[18,37,1,1] ~ -0.3 0.3\n"
                        "a = Conv(x, wide, bias); b = Relu(a); c = Conv(b, filters, bias) group=37 pads=[1,1,1,1]\n"
                        "d = HardSwish(c); e = Conv(d, narrow); y = Add(e, x); output y"));
}

Test(opencl_products, staged_convolution_in_half)
{
    prt_options options = device_options(ON_DESKTOP_IN_HALF);
    test_model *model =
        model_from_text("input x float32[1,7,6,7]; const w float32[40,7,3,3]; const slope float32[40,1,1]\n"
                        "a = Conv(x, w) pads=[1,1,1,1]; y = PRelu(a, slope); output y");

    driver.compute_units = 1000;
    options.forced_tile = 3;
    expect_with_options(&options, "conv", model);
    free_test_model(model);
}

Test(opencl_products, depthwise_windows)
{
    expect_on_device(
        ON_BOTH, "depthwise",
        model_from_text("input x float32[2,19,6,17]; const five float32[19,1,5,5]; const odd float32[19,1,2,9]\n"
                        "a = Conv(x, five) group=19 pads=[2,2,1,2] strides=[2,2]\n"
                        "b = Conv(x, odd) group=19 pads=[0,4,1,0] strides=[1,3] dilations=[2,1]; output a b"));
}

Test(opencl_products, winograd)
{
    static const char text[] = "input x float32[2,32,14,15]; const w float32[80,32,3,3]; const bias float32[80]\n"
                               "a = Conv(x, w, bias) pads=[1,0,1,1]; y = Relu(a); output y";

    expect_on_device(ON_BOTH | ONLY_FLOAT, "winograd", model_from_text(text));
    expect_on_device(ON_BOTH | ONLY_FLOAT, "winograd", with_special_values(model_from_text(text)));
}

Test(opencl_products, transposed_convolution)
{
    expect_on_device(
        ON_BOTH, "conv_transpose",
        model_from_text("input x float32[2,4,3,4]; const w float32[4,9,3,2]; const bias float32[18]\n"
                        "y = ConvTranspose(x, w, bias) group=2 strides=[2,3] pads=[1,0,0,1] output_padding=[1,0] "
                        "dilations=[1,2]; output y"));
}

Test(opencl_products, pools)
{
    expect_on_device(
        ON_BOTH, "pool",
        model_from_text(
            "input x float32[2,19,6,8]\n"
            "a = MaxPool(x) kernel_shape=[3,2] strides=[2,2] pads=[1,0,1,1] dilations=[1,2] ceil_mode=1\n"
            "b = AveragePool(x) kernel_shape=[3,3] strides=[2,2] pads=[1,1,0,1] ceil_mode=1 count_include_pad=1\n"
            "c = AveragePool(x) kernel_shape=[2,3] pads=[1,1,0,1]; d = GlobalAveragePool(a); output a b c d"));
    expect_on_device(
        ON_DESKTOP | ONLY_FLOAT, "pool",
        model_from_text(
            "input x float32[2,2,3,4,3]; a, b = MaxPool(x) kernel_shape=[2,2,2] storage_order=1; output a b"));
}

Test(opencl_products, recurrent_cells)
{
    static const struct {
        char cell[16], more_inputs[24], attributes[32], more_outputs[2];
        int gates;
        unsigned variants;
    } cases[] = {
        {.cell = "y, h, c = LSTM",
         .more_inputs = ", first, peepholes",
         .attributes = "clip=2.0",
         .more_outputs = "c",
         .gates = 4,
         .variants = ON_BOTH},
        {.cell = "y, h = GRU", .gates = 3, .variants = ON_DESKTOP},
        {.cell = "y, h = GRU", .attributes = "linear_before_reset=1", .gates = 3, .variants = ON_CPU},
        {.cell = "y, h = RNN", .attributes = "activations=['Softsign','Elu']", .gates = 1, .variants = ON_DESKTOP}};

    for (size_t i = 0; i < PRT_COUNT(cases); i++) {
        const int rows = 9 * cases[i].gates;

        expect_on_device(
            cases[i].variants, "recurrent",
            model_from_text(
                "input x float32[4,3,5]; const w float32[2,%d,5]; const r float32[2,%d,9] ~ -0.4 0.4\n"
                "const bias float32[2,%d]; input lengths int32[3] = 4 0 2; input first float32[2,3,9]\n"
                "const peepholes float32[2,27]\n"
                "%s(x, w, r, bias, lengths, first%s) direction='bidirectional' hidden_size=9 %s; output y h %s",
                rows, rows, 2 * rows, cases[i].cell, cases[i].more_inputs, cases[i].attributes, cases[i].more_outputs));
    }
}

/* Half holds neither these positions nor the angles. */
Test(opencl_products, rotary_angles_stay_in_float)
{
    test_model *model = model_from_text("const frequencies float32[1,2,1] = 1 0.75; input p int32[1,1,2] = 2049 3001\n"
                                        "f = Cast(p) to=1; a = MatMul(frequencies, f); b = Concat(a, a) axis=1\n"
                                        "y = Sin(b); output y");

    expect_on_device(ON_MOBILE_IN_HALF, "matmul", model);
}
