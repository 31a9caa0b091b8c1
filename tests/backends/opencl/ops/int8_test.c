/* The device's 8-bit kernels give the reference's bits. Each new form costs a build, so the sweeps are short. */
#include "tests/backends/integer_models.h"
#include "tests/backends/opencl/variants.h"

static void on_desktop(const char *kernel, double steps, test_model *model)
{
    (void)kernel;
    expect_integers_on_device(ON_DESKTOP, steps, model);
}

static void on_cpu(const char *kernel, double steps, test_model *model)
{
    (void)kernel;
    expect_integers_on_device(ON_CPU, steps, model);
}

Test(opencl_integer, convolutions)
{
    sweep_integer_convolutions(on_desktop, 3);
    sweep_integer_depthwise(on_desktop, 2);
}

Test(opencl_integer, matrices)
{
    sweep_integer_matrices(on_desktop, 4);
}

Test(opencl_integer, extreme_products)
{
    try_extreme_products(on_cpu);
}

Test(opencl_integer, average_pools)
{
    sweep_integer_pools(on_desktop, 3);
}

Test(opencl_integer, elementwise)
{
    sweep_integer_elementwise(on_desktop, 6);
}

Test(opencl_integer, quantize_and_dequantize)
{
    sweep_conversions(on_desktop, 1);
    expect_integers_on_device(
        ON_DESKTOP, 0,
        model_from_text("input x float32[5,3] ~ -9 9; const s float32[3,3] ~ 0.5 2; q = QuantizeLinear(x, s) axis=0 "
                        "block_size=2 output_dtype=22; y = DequantizeLinear(q, s) axis=0 block_size=2; output y"));
}

Test(opencl_integer, a_bad_scale_in_the_data_names_its_node)
{
    expect_refusal(device_options(ON_DESKTOP), PRT_INVALID_INPUT, "node \"y\" (QuantizeLinear): a scale is inf",
                   model_from_text("input x float32[4]; input s float32[] = inf; y = QuantizeLinear(x, s); output y"));
}

Test(opencl_integer, softmax_with_a_negative_scale)
{
    expect_outputs(
        device_options(ON_DESKTOP),
        model_from_text("import com.microsoft 1; input x uint8[1,3] = 255 0 0; const s float32[] = -1\n"
                        "const t float32[] = 0.01; const z uint8[] = 0\n"
                        "y = com.microsoft:QLinearSoftmax(x, s, z, t, z) opset=13; expect y uint8[1,3] = 0 50 50"));
}
