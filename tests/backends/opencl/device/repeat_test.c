/* Runs that repeat: their arguments are set once, and their launches are recorded and replayed. */
#include "backends/opencl/device/features.h"
#include "backends/opencl/device/session.h"
#include "tests/backends/opencl/device/fixtures.h"
#include "tests/support/counting_allocator.h"

/* By this many, a recording has been made and replayed. */
enum { SETTLING_RUNS = 5 };

Test(opencl_device, a_repeated_run_waits_only_for_its_output)
{
    allocation_counts counts = {0};
    prt_options options = device_options(ON_MOBILE);
    test_model *model = chain_model();

    options.allocator = counting_allocator(&counts);
    options.separate_buffers = false;

    test_run *run = must_run(model, &options);
    const size_t requests = counts.requests;

    driver.waits = driver.launches = 0;
    cr_assert_eq(prt_context_run(run->context, &run->error), PRT_OK);
    cr_expect_eq(driver.launches, 3);
    cr_expect_leq(driver.waits, 2);
    cr_expect_eq(counts.requests, requests);
    free_test_run(run);
    free_test_model(model);
}

/* The chain for any number of rows. All that the tests use take the same tile. */
static test_model *chain_of_rows(int rows)
{
    return model_from_text("input x float32[n=%d,20]; const w float32[20,20]\n"
                           "a = MatMul(x, w); b = MatMul(a, w); y = MatMul(b, w); output y",
                           rows);
}

Test(opencl_device, arguments_are_set_once_and_kernel_objects_outlast_a_bind)
{
    prt_options options = device_options(ON_MOBILE);
    test_model *model = chain_of_rows(3), *longer = chain_of_rows(4);

    options.separate_buffers = false;

    test_run *run = must_run(model, &options);

    expect_right_runs(run, model, 1);
    driver.arguments_set = driver.kernels_made = 0;
    expect_right_runs(run, model, 2);
    cr_expect_eq(driver.arguments_set, 0);
    expect_right_runs(run, longer, 1);
    cr_expect_gt(driver.arguments_set, 0);
    prt_context_trim(run->context);
    expect_right_runs(run, model, 1);
    cr_expect_eq(driver.kernels_made, 0);
    free_test_model(longer);
    end_run(run, model);
}

/* A new buffer may have the handle of the one before it. */
Test(opencl_device, a_released_buffer_is_set_again)
{
    const prt_options options = device_options(ON_MOBILE);
    test_model *model = chain_model();
    test_run *run = must_run(model, &options);
    prt_cl_device *device = device_of(run);
    void *buffer = NULL;

    cr_assert_eq(prt_cl_memory.allocate(device, 4, NULL, &buffer, NULL), PRT_OK);

    const unsigned epoch = prt_cl_buffer_epoch(device, buffer);

    prt_cl_memory.release(device, buffer);
    cr_expect_neq(prt_cl_buffer_epoch(device, buffer), epoch);
    expect_right_runs(run, model, 2);
    for (size_t i = 0; i < PRT_COUNT(device->buffer_epochs); i++)
        device->buffer_epochs[i]++;
    driver.arguments_set = 0;
    expect_right_runs(run, model, 1);
    cr_expect_gt(driver.arguments_set, 0);
    end_run(run, model);
}

static prt_options recording_options(void)
{
    prt_options options = device_options(ON_MOBILE);

    if (!prt_cl_has(examined_device(), PRT_CL_COMMAND_BUFFERS))
        cr_skip_test("the device has no command buffers");
    options.separate_buffers = false;
    return options;
}

static void expect_enqueues(test_run *run, const test_model *model, size_t launches, size_t replays)
{
    driver.launches = driver.replays = 0;
    expect_right_runs(run, model, 1);
    cr_expect(driver.launches == launches && driver.replays == replays, "%zu launches and %zu replays", driver.launches,
              driver.replays);
}

Test(opencl_features, a_steady_run_is_one_replay)
{
    allocation_counts counts = {0};
    prt_options options = recording_options();
    test_model *model = chain_of_rows(3), *longer = chain_of_rows(4);
    test_model *other = model_from_text("input x float32[3,20] ~ 5 9; const w float32[20,20]\n"
                                        "a = MatMul(x, w); b = MatMul(a, w); y = MatMul(b, w); output y");

    options.allocator = counting_allocator(&counts);

    test_run *run = must_run(model, &options);
    const size_t requests = counts.requests;
    const long objects_before = driver.live_objects;

    expect_right_runs(run, model, SETTLING_RUNS);
    expect_enqueues(run, other, 0, 1);
    cr_expect_eq(driver.recordings, 1);
    cr_expect_eq(counts.requests, requests);

    /* Another size is recorded anew, and trimming leaves no recording to hold the buffers. */
    expect_enqueues(run, longer, 3, 0);
    expect_right_runs(run, longer, 2 * SETTLING_RUNS);
    expect_enqueues(run, longer, 0, 1);
    prt_context_trim(run->context);
    cr_expect_lt(driver.live_objects, objects_before);
    free_test_model(longer);
    free_test_model(other);
    end_run(run, model);
}

static test_model *branching_model(bool takes_branch, int trips, int rows)
{
    return model_from_text(
        "input flag bool[] = %d; input trips int64[] = %d; input x float32[n=%d,20]\n"
        "const w float32[20,20] ~ -0.4 0.4; a = MatMul(x, w); b = MatMul(a, w)\n"
        "c = If(flag) then_branch={ t = MatMul(b, w); u = MatMul(t, w); output u }"
        " else_branch={ e = MatMul(a, w); output e }\n"
        "d = Loop(trips, , c) body={ input i; input go; input p; q = MatMul(p, w); r = MatMul(q, w); output go r }\n"
        "f = MatMul(d, w); y = MatMul(f, w); output y",
        takes_branch, trips, rows);
}

/* Each setting lasts long enough to be recorded, and differs from the one before it in one way. */
Test(opencl_features, replays_follow_branches_loops_and_sizes)
{
    static const struct {
        bool takes_branch;
        int trips, rows;
    } settings[] = {{true, 1, 3}, {false, 1, 3}, {false, 4, 3}, {false, 4, 4},
                    {true, 4, 4}, {true, 0, 4},  {true, 0, 3}};
    const prt_options options = recording_options();
    test_model *first = branching_model(true, 1, 3);
    test_run *run = must_run(first, &options);

    for (size_t i = 0; i < PRT_COUNT(settings); i++) {
        test_model *model = branching_model(settings[i].takes_branch, settings[i].trips, settings[i].rows);

        driver.replays = 0;
        expect_right_runs(run, model, 3 * SETTLING_RUNS);
        cr_expect_gt(driver.replays, 0, "setting %zu", i);
        free_test_model(model);
    }
    end_run(run, first);
}

Test(opencl_features, a_profile_sees_each_step_end)
{
    const prt_options options = recording_options();
    test_model *model = chain_model();
    test_run *run = must_run(model, &options);

    expect_right_runs(run, model, SETTLING_RUNS);
    driver.launches = driver.replays = 0;
    cr_assert_eq(log_run(&run->log, run->context, true, &run->error), PRT_OK);
    expect_reference_outputs(run, model, usual_tolerance);
    cr_expect(driver.launches == 3 && driver.replays == 0);
    expect_right_runs(run, model, 2 * SETTLING_RUNS);
    expect_enqueues(run, model, 0, 1);
    end_run(run, model);
}

Test(opencl_features, a_pending_recording_is_kept_and_a_failing_one_is_given_up)
{
    const prt_options options = recording_options();
    test_model *model = chain_model();
    test_run *run = must_run(model, &options);

    expect_right_runs(run, model, SETTLING_RUNS);
    driver.replay_error = CL_INVALID_OPERATION;
    expect_enqueues(run, model, 3, 0);
    driver.replay_error = 0;
    expect_enqueues(run, model, 0, 1);
    driver.replay_error = CL_OUT_OF_HOST_MEMORY;
    expect_enqueues(run, model, 3, 0);
    driver.replay_error = 0;
    expect_right_runs(run, model, 2 * SETTLING_RUNS);
    expect_enqueues(run, model, 3, 0);
    end_run(run, model);
}

Test(opencl_features, each_call_of_a_recording_run_fails_in_turn)
{
    prt_options options = recording_options();
    folder cache = make_cache();
    test_model *model = chain_model();
    size_t quiet_failures = 0;

    options.cache_directory = cache.path;
    for (size_t call = 1; call == 1 || driver.failed != NULL; call++) {
        driver = (driver_state){0};

        test_run *run = must_run(model, &options);

        driver.failing_call = driver.calls + call;
        for (size_t i = 0; i < SETTLING_RUNS && driver.replays == 0; i++) {
            if (run_again(run, model) == PRT_OK)
                expect_reference_outputs(run, model, usual_tolerance);
            else
                cr_expect(strstr(run->error.message, driver.failed) && !strstr(driver.failed, "KHR"), "%s",
                          run->error.message);
        }
        driver.failing_call = 0;
        expect_right_runs(run, model, 1);
        quiet_failures += driver.failed != NULL && strstr(driver.failed, "KHR") != NULL;
        free_test_run(run);
        cr_expect_eq(driver.live_objects, 0, "objects leak after %s fails", driver.failed);
    }
    cr_expect_eq(quiet_failures, 6, "making it, three commands, finalising it and enqueuing it");
    free_test_model(model);
    remove_cache(&cache);
}

Test(opencl_features, command_buffers_need_a_known_version_and_a_plain_queue)
{
    static prt_cl_named_version listed = {PRT_CL_VERSION(0, 9, 5), "cl_khr_command_buffer"};
    static const cl_command_queue_properties required = CL_QUEUE_PROFILING_ENABLE;

    recording_options();
    pose_answer(PRT_CL_EXTENSIONS_WITH_VERSION, &listed, sizeof listed);
    cr_expect(prt_cl_has(examined_device(), PRT_CL_COMMAND_BUFFERS));
    listed.version = PRT_CL_VERSION(0, 10, 0);
    cr_expect_not(prt_cl_has(examined_device(), PRT_CL_COMMAND_BUFFERS));
    listed.version = PRT_CL_VERSION(0, 9, 5);
    pose_answer(PRT_CL_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES, &required, sizeof required);
    cr_expect_not(prt_cl_has(examined_device(), PRT_CL_COMMAND_BUFFERS));
}
