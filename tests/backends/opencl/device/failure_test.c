/* The backend when a call to the driver, or an allocation, fails. */
#include "tests/backends/opencl/device/fixtures.h"
#include "tests/support/counting_allocator.h"

Test(opencl_device, each_call_fails_in_turn)
{
    folder cache = make_cache();
    prt_options options = device_options(ON_MOBILE);
    test_model *model = small_model();
    size_t recoveries = 0;

    options.forbid_fallback = false;
    options.cache_directory = cache.path;
    expect_with_options(&options, "matmul", model);
    for (size_t call = 1; call == 1 || driver.failed != NULL; call++) {
        driver = (driver_state){.failing_call = call};

        test_run *run = try_run(model, &options);

        if (run->status == PRT_OK)
            expect_reference_outputs(run, model, usual_tolerance);
        else
            cr_expect(run->status == PRT_DEVICE_ERROR && driver.failed != NULL &&
                          (strstr(run->error.message, driver.failed) || strstr(run->error.message, "no OpenCL device")),
                      "after %s fails: %s", driver.failed, run->error.message);
        for (size_t i = 0; i < run->log.count; i++) {
            const char *reason = run->log.steps[i]->reason;

            cr_expect(!run->log.steps[i]->is_fallback ||
                      (reason != NULL && driver.failed != NULL && strstr(reason, driver.failed)));
            recoveries += run->log.steps[i]->is_fallback;
        }
        /* Only that one call failed, so a context that exists must work now. */
        if (run->status != PRT_OK && run->context != NULL) {
            cr_assert_eq(run_again(run, model), PRT_OK, "after %s failed: %s", driver.failed, run->error.message);
            expect_reference_outputs(run, model, usual_tolerance);
        }
        free_test_run(run);
        cr_expect_eq(driver.live_objects, 0, "objects leak after %s fails", driver.failed);
    }
    cr_expect_gt(recoveries, 0);
    free_test_model(model);
    remove_cache(&cache);
}

Test(opencl_device, each_allocation_fails_in_turn)
{
    folder cache = make_cache();
    prt_options options = device_options(ON_MOBILE);
    test_model *model = small_model();
    allocation_counts counts = {0};

    options.cache_directory = cache.path;
    options.allocator = counting_allocator(&counts);
    expect_with_options(&options, "matmul", model);
    for (size_t request = 1, requests = counts.requests; request <= requests; request++) {
        counts.requests = 0;
        counts.refused_request = request;

        test_run *run = try_run(model, &options);

        cr_expect(run->status == PRT_OK || run->status == PRT_OUT_OF_MEMORY, "%s", run->error.message);
        free_test_run(run);
        cr_expect(counts.live_blocks == 0 && driver.live_objects == 0, "a leak after request %zu is refused", request);
    }
    free_test_model(model);
    remove_cache(&cache);
}
