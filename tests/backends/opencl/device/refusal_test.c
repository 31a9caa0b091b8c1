/* A driver that builds a kernel and reports its limits, but then refuses to enqueue it, as Mali's can. */
#include "tests/backends/opencl/device/fixtures.h"

static size_t count_fallbacks(const test_run *run, const char *reason)
{
    size_t count = 0;

    for (size_t i = 0; i < run->log.count; i++)
        count += run->log.steps[i]->is_fallback && strstr(run->log.steps[i]->reason, reason) != NULL;
    return count;
}

/* The refusals of the first run are all that there are. */
static void expect_refusals_remembered(test_run *run, test_model *model)
{
    expect_reference_outputs(run, model, usual_tolerance);
    cr_expect_gt(driver.refusals, 0);
    driver.refusals = 0;
    expect_right_runs(run, model, 1);
    prt_context_trim(run->context);
    expect_right_runs(run, model, 1);
    cr_expect_eq(driver.refusals, 0);
    end_run(run, model);
}

Test(opencl_refusal, smaller_work_groups_are_tried)
{
    static const cl_int codes[] = {CL_OUT_OF_RESOURCES, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE};
    const prt_options options = device_options(ON_MOBILE);

    for (size_t i = 0; i < PRT_COUNT(codes); i++) {
        test_model *model = small_model();

        driver = (driver_state){.refusal = codes[i], .accepted_group_size = 2};
        expect_refusals_remembered(must_run(model, &options), model);
    }
}

Test(opencl_refusal, a_compiled_size_is_bound_again)
{
    const prt_options options = device_options(ON_MOBILE);
    test_model *model = shared_rows_model();

    driver = (driver_state){.group_size = 2, .refusal = CL_OUT_OF_RESOURCES, .accepted_group_size = 1};

    test_run *run = must_run(model, &options);

    cr_expect(has_built("softmax", "GROUP_SIZE 2\n") && has_built("softmax", "GROUP_SIZE 1\n"));
    expect_refusals_remembered(run, model);
}

Test(opencl_refusal, a_step_falls_back_with_the_reason)
{
    prt_options options = device_options(ON_MOBILE);
    test_model *model = shared_rows_model();

    driver = (driver_state){
        .group_size = 2, .refusal = CL_OUT_OF_RESOURCES, .refused_kernel = "softmax", .notice = "too many registers"};
    expect_refusal(options, PRT_UNSUPPORTED, "\"rows\"", shared_rows_model());
    expect_refusal(options, PRT_UNSUPPORTED, "refuses to run the softmax kernel", shared_rows_model());
    options.forbid_fallback = false;
    options.separate_buffers = false;

    test_run *run = must_run(model, &options);

    cr_expect_eq(count_fallbacks(run, ""), 1);
    cr_expect_eq(count_fallbacks(run, "(clEnqueueNDRangeKernel returned -5); the driver's last message was "
                                      "\"too many registers\""),
                 1);
    expect_refusals_remembered(run, model);
}

/* The random node has drawn before the run starts over, and the reference's draws only once. */
Test(opencl_refusal, a_run_that_starts_over_draws_the_same_numbers)
{
    prt_options options = device_options(ON_MOBILE);
    test_model *model = model_from_text("input x float32[3,20]; const w float32[20,20]\n"
                                        "r = RandomUniformLike(x) seed=3.0; y = MatMul(r, w); output y");

    options.forbid_fallback = false;
    options.fixed_draw = 0;
    driver = (driver_state){.refusal = CL_INVALID_WORK_GROUP_SIZE, .refused_kernel = "gemm"};

    test_run *run = must_run(model, &options);

    cr_expect_eq(count_fallbacks(run, "refuses to run the gemm"), 1);
    expect_reference_outputs(run, model, usual_tolerance);
    end_run(run, model);
}

Test(opencl_refusal, a_device_that_runs_nothing_leaves_all_to_the_cpu)
{
    prt_options options = device_options(ON_MOBILE);
    test_model *model = small_model();

    options.forbid_fallback = false;
    driver.refusal = CL_OUT_OF_RESOURCES;

    test_run *run = must_run(model, &options);

    cr_expect_eq(count_fallbacks(run, "refuses to run"), 2);
    expect_refusals_remembered(run, model);
}

/* By then the launches may be deferred, so the refusal comes while another step runs. */
Test(opencl_refusal, one_may_come_after_many_runs)
{
    prt_options options = device_options(ON_MOBILE);
    test_model *model = chain_model();

    options.forbid_fallback = false;

    test_run *run = must_run(model, &options);

    expect_right_runs(run, model, 1);
    driver.refusal = driver.replay_error = CL_OUT_OF_RESOURCES;
    expect_right_runs(run, model, 1);
    expect_refusals_remembered(run, model);
}

Test(opencl_refusal, one_may_come_between_slices)
{
    const prt_options options = device_options(ON_MOBILE);
    test_model *model = shared_rows_model();

    driver = (driver_state){.group_size = 2, .compute_units = 1};

    test_run *run = must_run(model, &options);

    device_of(run)->profile.slice_cost = 1;
    driver.refusal = CL_OUT_OF_RESOURCES;
    driver.accepted_group_size = 1;
    driver.refuses_only_offsets = true;
    expect_right_runs(run, model, 1);
    expect_refusals_remembered(run, model);
}
