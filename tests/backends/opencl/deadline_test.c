/* Stopping a run on the device. The driver is made to seem slow, so that no test depends on how fast it is. */
#include <string.h>

#include "tests/backends/opencl/driver.h"
#include "tests/support/run.h"

enum { STEPS = 8 };

static const double DEADLINE_SECONDS = 0.05;

/* The launches of a run that is stopped. A whole run has STEPS. */
static size_t launches_until_deadline(int elements)
{
    prt_options options = options_for(PRT_BACKEND_GPU);
    test_model *model = model_from_text("input a float32[%d]; b = Relu(a); c = Relu(b); d = Relu(c); e = Relu(d)\n"
                                        "f = Relu(e); g = Relu(f); h = Relu(g); y = Relu(h); output y",
                                        elements);

    options.skip_fusion = true;
    watch_driver(&options);
    test_run *run = must_run(model, &options);
    cr_assert_eq(driver.launches, STEPS);

    driver.wait_seconds = 2 * DEADLINE_SECONDS;
    prt_context_set_deadline(run->context, DEADLINE_SECONDS);
    cr_expect_eq(run_again(run, model), PRT_CANCELLED);
    cr_expect_not_null(strstr(run->error.message, "deadline"));

    const size_t launches = driver.launches - STEPS;
    driver.wait_seconds = 0;
    prt_context_set_deadline(run->context, 0);
    cr_assert_eq(run_again(run, model), PRT_OK);
    expect_reference_outputs(run, model, usual_tolerance);
    free_test_run(run);
    free_test_model(model);
    cr_expect_eq(driver.live_objects, 0);
    return launches;
}

Test(gpu_deadline, large_steps_are_not_queued_far_ahead)
{
    if (can_test(PRT_BACKEND_GPU))
        cr_expect_leq(launches_until_deadline(1 << 20), 2);
}

Test(gpu_deadline, a_run_that_was_queued_whole_is_still_reported_late)
{
    if (can_test(PRT_BACKEND_GPU))
        launches_until_deadline(8);
}
