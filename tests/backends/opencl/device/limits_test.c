/* Devices with low limits, or with less than they claim. */
#include "tests/backends/opencl/device/fixtures.h"

/* This must follow criterion.h. */
#include <criterion/redirect.h>

Test(opencl_device, a_small_embedded_device)
{
    const prt_options options = device_options(ON_DESKTOP);
    test_model *model =
        model_from_text("input x float32[40,40]; const w float32[40,40]; input i int32[3]; input wide int64[4,5]\n"
                        "a = MatMul(x, w); b = Softmax(a); c = Gather(wide, i); output b c");

    driver = (driver_state){.group_size = 24, .is_embedded = true, .buffer_bytes = 1 << 16};
    expect_with_options(&options, "matmul", model);
    free_test_model(model);
    expect_refusal(options, PRT_UNSUPPORTED, "no 64-bit integers",
                   model_from_text("input x int64[3]; y = Abs(x); output y"));
    expect_refusal(options, PRT_UNSUPPORTED, "largest buffer",
                   model_from_text("input x float32[20000]; y = Abs(x); output y"));
}

Test(opencl_device, kernels_that_allow_only_small_work_groups)
{
    prt_options options = device_options(ON_DESKTOP);
    test_model *model = model_from_text("input x float32[35,37]; const w float32[37,69]; const bias float32[69]\n"
                                        "y = Gemm(x, w, bias); output y");

    driver = (driver_state){.kernel_group_size = 40, .compute_units = 1000};
    options.forced_tile = 3;
    expect_with_options(&options, "matmul", model);
    free_test_model(model);
}

/* A device that only claims to have half arithmetic does not build the program. One that has it runs it. */
Test(opencl_device, half_arithmetic_works_or_falls_back)
{
    prt_options options = device_options(ON_MOBILE_IN_HALF);
    test_model *model =
        model_from_text("input x float32[9,22]; const w float32[22,20]; a = Abs(x); y = MatMul(a, w); output y");

    cr_redirect_stderr(); /* where PoCL counts the errors */
    driver.has_half = true;
    options.half_arithmetic = true;
    options.forbid_fallback = false;
    expect_with_options(&options, NULL, model);
    free_test_model(model);
}
