/* Half arithmetic, images and sub-groups, wherever kernels use them. Each test checks that its path was built and
 * taken. */
#include "backends/opencl/device/device.h"
#include "tests/backends/opencl/variants.h"

/* An RGB stem, a pointwise layer with a residual, a depthwise one, and a product whose K is long enough to split. */
static test_model *small_network(void)
{
    return model_from_text(
        "input x float32[1,3,9,8]; const stem float32[40,3,3,3] ~ -0.3 0.3; const bias float32[40]\n"
        "const mix float32[40,40,1,1] ~ -0.2 0.2; const filters float32[40,1,3,3] ~ -0.4 0.4\n"
        "const head float32[2880,12] ~ -0.03 0.03; a = Conv(x, stem, bias) pads=[1,1,1,1]; b = Conv(a, mix)\n"
        "c = Add(b, a); d = Conv(c, filters, bias) group=40 pads=[1,1,1,1]; e = Flatten(d); y = MatMul(e, head)\n"
        "output d y");
}

static void skip_without(prt_options options, prt_cl_feature feature)
{
    void *device = NULL;

    cr_assert_eq(prt_cl_open(&options, &device, NULL), PRT_OK);

    const bool has_feature =
        feature == PRT_CL_IMAGES ? ((prt_cl_device *)device)->profile.reads_images : prt_cl_has(device, feature);

    prt_cl_close(device);
    driver.images = 0;
    if (!has_feature)
        cr_skip_test("the device lacks the feature");
}

static void expect_network(const prt_options *options)
{
    test_model *model = small_network();

    forget_built_programs();
    expect_with_options(options, "depthwise", model);
    free_test_model(model);
}

Test(opencl_features, images_in_a_shared_arena)
{
    prt_options options = device_options(ON_ADRENO);

    skip_without(options, PRT_CL_IMAGES);
    options.separate_buffers = false;
    expect_network(&options);
    cr_expect(has_built("gemm_direct", "a_IMAGE 1") && !has_built("gemm_direct", "b_IMAGE 0"));
    cr_expect(has_built("depthwise", "input_IMAGE 1") && has_built("depthwise", "weights_IMAGE 1"));

    /* One tries the driver. Each layer has two, but the padded stem reads its input from the buffer. */
    cr_expect_eq(driver.images, 1 + 7, "%zu images", driver.images);
}

Test(opencl_features, images_are_made_once_and_follow_their_tensors)
{
    static const char text[] = "input x float32[n=%d,132]; const w float32[132,64]; y = MatMul(x, w); output y";
    prt_options options = device_options(ON_ADRENO);

    skip_without(options, PRT_CL_IMAGES);
    options.separate_buffers = false;

    test_model *few = model_from_text(text, 3), *many = model_from_text(text, 300);
    test_run *run = must_run(few, &options);
    const size_t images = driver.images;

    for (int repeat = 0; repeat < 4; repeat++)
        cr_assert_eq(run_again(run, few), PRT_OK);
    cr_expect_eq(driver.images, images);
    cr_assert_eq(run_again(run, many), PRT_OK);
    cr_expect_gt(driver.images, images);
    expect_reference_outputs(run, many, usual_tolerance);
    free_test_run(run);
    free_test_model(few);
    free_test_model(many);
}

Test(opencl_features, adreno_without_images_reads_buffers)
{
    prt_options options = device_options(ON_ADRENO);
    test_model *model =
        model_from_text("input x float32[n=3,132]; const w float32[132,64]; y = MatMul(x, w); output y");

    options.disabled_features = PRT_CL_IMAGES;
    expect_with_options(&options, "matmul", model);
    cr_expect(driver.images == 0 && has_built("gemm_direct", "b_IMAGE 0"));
    free_test_model(model);
}

Test(opencl_features, half_arithmetic_in_every_product)
{
    skip_without(device_options(ON_MOBILE_IN_HALF), PRT_CL_HALF);
    driver.compute_units = 1;
    for (unsigned variant = ON_DESKTOP_IN_HALF; variant <= ON_ADRENO_IN_HALF; variant <<= 1) {
        prt_options options = device_options(variant);

        options.half_arithmetic = true;
        options.forced_tile = variant == ON_DESKTOP_IN_HALF ? 2 : 0;
        expect_network(&options);
        cr_expect(has_built(variant == ON_DESKTOP_IN_HALF ? "gemm_local" : "gemm_direct", "HALF_ARITHMETIC 1"));
        cr_expect(has_built("depthwise", "HALF_ARITHMETIC 1") && !has_built(NULL, "HALF_ARITHMETIC 0"));
    }
}

/* In half, a sum of ones stops growing at 2048. */
Test(opencl_features, half_arithmetic_keeps_long_sums_in_float)
{
    prt_options options = device_options(ON_MOBILE_IN_HALF);

    skip_without(options, PRT_CL_HALF);
    options.half_arithmetic = true;
    expect_outputs(options, model_from_text("input x float32[1,40000] ~ 1 1; const w float32[40000,1] ~ 1 1\n"
                                            "y = MatMul(x, w); expect y float32[1,1] = 40000"));
    cr_expect(has_built("gemm_direct", "HALF_ARITHMETIC 1"));
}

static void expect_reductions(const prt_options *options)
{
    test_model *model = model_from_text(
        "input x float32[3,200]; input y float32[90,8]; const scale float32[200]; const first int64[1] = 0\n"
        "a = Softmax(x); b = LayerNormalization(x, scale); c = ReduceMean(y, first); output a b c");

    forget_built_programs();
    expect_with_options(options, NULL, model);
    free_test_model(model);
}

Test(opencl_features, sub_groups_reduce)
{
    prt_options options = device_options(ON_DESKTOP);

    skip_without(options, PRT_CL_SUB_GROUPS);
    expect_reductions(&options);
    cr_expect(has_built("softmax", "USES_SUB_GROUPS 1") && !has_built(NULL, "USES_SUB_GROUPS 0"));
    options.disabled_features = PRT_CL_SUB_GROUPS;
    expect_reductions(&options);
    cr_expect(has_built("softmax", "USES_SUB_GROUPS 0") && !has_built(NULL, "USES_SUB_GROUPS 1"));
}

Test(opencl_features, sub_groups_pass_on_a_nan)
{
    const prt_options options = device_options(ON_DESKTOP);

    skip_without(options, PRT_CL_SUB_GROUPS);
    expect_outputs(options, model_from_text("input x float32[99] ~ 1 2; input n float32[1] = nan\n"
                                            "j = Concat(x, n) axis=0; a = ReduceMax(j); b = ReduceMin(j)\n"
                                            "expect a float32[1] = nan; expect b float32[1] = nan"));
    cr_expect(has_built("reduce", "USES_SUB_GROUPS 1") && !has_built(NULL, "USES_SUB_GROUPS 0"));
}

Test(opencl_features, sub_groups_that_do_not_build_are_done_without)
{
    const prt_options options = device_options(ON_DESKTOP);

    pose_extensions("cl_intel_subgroups");
    driver.built_ins = "#define sub_group_reduce_add ?\n";
    expect_reductions(&options);
    cr_expect(has_built("softmax", "USES_SUB_GROUPS 1") && has_built("softmax", "USES_SUB_GROUPS 0"));
}
