/* The device's 8-bit kernels give the reference's bits. Each new form costs a build, so the sweeps are short. */
#include "tests/backends/integer_models.h"

static prt_options device_options(prt_device_variant variant)
{
    prt_options options = strict_options_for(PRT_BACKEND_GPU);

    options.device_variant = variant;
    return options;
}

static void expect_on(prt_options options, double steps, test_model *model)
{
    test_run *run = must_run(model, &options);
    tolerance allowed = usual_tolerance;

    allowed.steps = steps;
    expect_reference_outputs(run, model, allowed);
    free_test_run(run);
    free_test_model(model);
}

static void as_for_a_gpu(const char *kernel, double steps, test_model *model)
{
    (void)kernel;
    expect_on(device_options(PRT_VARIANT_DESKTOP), steps, model);
}

static void as_for_a_cpu(const char *kernel, double steps, test_model *model)
{
    (void)kernel;
    expect_on(device_options(PRT_VARIANT_CPU), steps, model);
}

static void need_device(void)
{
    if (!can_test(PRT_BACKEND_GPU))
        cr_skip_test("there is no OpenCL device");
}

TestSuite(opencl_integer, .init = need_device);

Test(opencl_integer, products)
{
    sweep_integer_convolutions(as_for_a_gpu, 3);
    sweep_integer_depthwise(as_for_a_gpu, 2);
    sweep_integer_matrices(as_for_a_gpu, 4);
    try_extreme_products(as_for_a_cpu);
}

Test(opencl_integer, everything_else)
{
    sweep_integer_pools(as_for_a_gpu, 3);
    sweep_integer_elementwise(as_for_a_gpu, 6);
    sweep_conversions(as_for_a_gpu, 1);
    as_for_a_gpu(
        NULL, 0,
        model_from_text("input x float32[5,3] ~ -9 9; const s float32[3,3] ~ 0.5 2; q = QuantizeLinear(x, s) axis=0 "
                        "block_size=2 output_dtype=22; y = DequantizeLinear(q, s) axis=0 block_size=2; output y"));
}

Test(opencl_integer, a_bad_scale_in_the_data_names_its_node)
{
    expect_refusal(device_options(PRT_VARIANT_DESKTOP), PRT_INVALID_INPUT,
                   "node \"y\" (QuantizeLinear): a scale is inf",
                   model_from_text("input x float32[4]; input s float32[] = inf; y = QuantizeLinear(x, s); output y"));
}

Test(opencl_integer, softmax_with_a_negative_scale)
{
    expect_outputs(
        device_options(PRT_VARIANT_DESKTOP),
        model_from_text("import com.microsoft 1; input x uint8[1,3] = 255 0 0; const s float32[] = -1\n"
                        "const t float32[] = 0.01; const z uint8[] = 0\n"
                        "y = com.microsoft:QLinearSoftmax(x, s, z, t, z) opset=13; expect y uint8[1,3] = 0 50 50"));
}
