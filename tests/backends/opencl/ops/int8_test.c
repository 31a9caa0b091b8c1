/* The device's 8-bit kernels give the reference's bits. Each new form costs a build, so the sweeps are short. */
#include "backends/opencl/device/features.h"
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

/* ---- The ways to multiply, and residual sums ---- */

/* Padded, with zero points for each channel's weights, and a residual. Its rows of A are aligned runs. */
static test_model *residual_block(void)
{
    return model_from_text(
        "import com.microsoft 1; input i uint8[2,5,7,32] ~ 0 255; input r uint8[2,12,5,7] ~ 0 255;"
        "const w int8[12,32,3,3] ~ -128 127; const ws float32[12] ~ 0.005 0.01; const wz int8[12] ~ -128 127;"
        "const b int32[12] ~ -9000 9000; const s float32[] = 0.02; const t float32[] = 0.4; const u float32[] = 0.37;"
        "const z uint8[] = 101; const c0 uint8[] = 140; x = Transpose(i) perm=[0,3,1,2];"
        "c = QLinearConv(x, s, z, w, ws, wz, t, c0, b) pads=[1,1,1,1];"
        "y = com.microsoft:QLinearAdd(r, u, z, c, t, c0, t, z); output y");
}

/* Signed by unsigned, with a zero point that is data. K is odd, and long enough to be split. */
static test_model *classifier(void)
{
    return model_from_text("input x int8[1,4501] ~ -128 127; input z int8[] = -90; const w uint8[4501,37] ~ 0 255;"
                           "const wz uint8[37] ~ 0 255; y = MatMulInteger(x, w, z, wz); output y");
}

static void expect_exact(const prt_options *options, const char *steps, const char *definition, test_model *model)
{
    forget_built_programs();

    test_run *run = must_run(model, options);

    expect_reference_outputs(run, model, (tolerance){0});
    cr_expect(strstr(steps_of(run, false), steps) != NULL, "the steps are %s", steps_of(run, false));
    cr_expect(has_built("int8_gemm", definition), "no GEMM has %s", definition);
    free_test_run(run);
    free_test_model(model);
}

/* The plain paths are built only where a build with dot products has failed. */
static void expect_dot_products(const prt_options *options, const char *steps, const char *definition,
                                test_model *model)
{
    expect_exact(options, steps, definition, model);
    cr_expect(!has_built("int8_gemm", "KHR_DOT_PRODUCTS 0\n#define ARM_DOT_PRODUCTS 0"), "a plain path was built");
}

Test(opencl_integer, a_phone_without_dot_products_multiplies_floats)
{
    prt_options options = device_options(ON_MOBILE);

    options.disabled_features = PRT_CL_KHR_DOT_PRODUCT | PRT_CL_ARM_DOT_PRODUCT | PRT_CL_PTX_DOT_PRODUCT;
    expect_exact(&options, "QLinearConv+QLinearAdd", "FLOAT_PRODUCTS 1", residual_block());
    expect_exact(&options, "MatMulInteger", "FLOAT_PRODUCTS 1", classifier());
    cr_expect(!has_built("int8_gemm", "LOCAL_SIZE 1\n"), "K was not split");
}

/* Other compilers than NVIDIA's put plain products in the instruction's place. */
Test(opencl_features, ptx_dot_products_need_compute_capability_6_1)
{
    static const cl_uint major = 6, minors[] = {0, 1};
    const prt_options options = device_options(ON_DESKTOP);

    pose_extensions("cl_nv_device_attribute_query");
    pose_answer(PRT_CL_COMPUTE_CAPABILITY_MAJOR_NV, &major, sizeof major);
    pose_answer(PRT_CL_COMPUTE_CAPABILITY_MINOR_NV, &minors[0], sizeof major);
    expect_exact(&options, "MatMulInteger", "PTX_DOT_PRODUCTS 0", classifier());
    cr_expect(!has_built("int8_gemm", "PTX_DOT_PRODUCTS 1"));
    pose_answer(PRT_CL_COMPUTE_CAPABILITY_MINOR_NV, &minors[1], sizeof major);
    expect_exact(&options, "MatMulInteger", "PTX_DOT_PRODUCTS 1", classifier());
    expect_exact(&options, "QLinearConv+QLinearAdd", "RUN 16", residual_block());
}

Test(opencl_features, dot_products_that_do_not_build_are_done_without)
{
    const prt_options options = device_options(ON_MOBILE);

    pose_extensions("cl_arm_integer_dot_product_int8");
    driver.built_ins = "#define arm_dot undeclared\n#define arm_dot_acc undeclared\n";
    expect_exact(&options, "QLinearConv+QLinearAdd", "FLOAT_PRODUCTS 1", residual_block());
    cr_expect(has_built("int8_gemm", "ARM_DOT_PRODUCTS 1"));
}

Test(opencl_integer, a_sum_that_broadcasts_stays_a_step_of_its_own)
{
    expect_like_reference(
        device_options(ON_DESKTOP), "QLinearMatMul QLinearAdd",
        model_from_text("import com.microsoft 1; input x uint8[3,8] ~ 0 255; input r uint8[2,3,8] ~ 0 255;"
                        "const w int8[8,8] ~ -128 127; const s float32[] = 0.02; const t float32[] = 0.1;"
                        "const z uint8[] = 101; const n int8[] = 0; c = QLinearMatMul(x, s, z, w, s, n, t, z);"
                        "y = com.microsoft:QLinearAdd(c, t, z, r, s, z, t, z); output y"));
}

Test(opencl_features, khr_dot_products)
{
    prt_options options = device_options(ON_DESKTOP);
    prt_error error;
    void *device = NULL;

    options.disabled_features = PRT_CL_ARM_DOT_PRODUCT;
    cr_assert_eq(prt_cl_open(&options, &device, &error), PRT_OK);

    const bool has_extension = prt_cl_has(device, PRT_CL_KHR_DOT_PRODUCT);

    prt_cl_close(device);
    if (!has_extension)
        cr_skip_test("the device lacks cl_khr_integer_dot_product");
    expect_dot_products(&options, "QLinearConv+QLinearAdd", "KHR_DOT_PRODUCTS 1", residual_block());
    expect_dot_products(&options, "MatMulInteger", "KHR_DOT_PRODUCTS 1", classifier());
}

/* The driver poses as a Mali. Each of the two functions is offered alone, so a build shows that it was the one used. */
Test(opencl_features, arm_dot_products)
{
#define PRODUCTS_OF_A_AND_B "a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w"
    const prt_options options = device_options(ON_MOBILE);

    pose_extensions("cl_arm_integer_dot_product_int8");
    driver.built_ins = "#undef cl_arm_integer_dot_product_accumulate_int8\n#define arm_dot plain_dot\n"
                       "int plain_dot(char4 a, char4 b) { return " PRODUCTS_OF_A_AND_B "; }\n";
    expect_dot_products(&options, "MatMulInteger", "ARM_DOT_PRODUCTS 1", classifier());
    driver.built_ins = "#define cl_arm_integer_dot_product_accumulate_int8 1\n#define arm_dot_acc plain_dot_acc\n"
                       "int plain_dot_acc(char4 a, char4 b, int sum) { return sum + " PRODUCTS_OF_A_AND_B "; }\n";
    expect_dot_products(&options, "QLinearConv+QLinearAdd", "ARM_DOT_PRODUCTS 1", residual_block());
    cr_expect(has_built("int8_gemm", "RUN 16"), "the rows were not loaded in long runs");
}
