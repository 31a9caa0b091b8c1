/* An application that brings its own OpenCL queue and buffers. */
#include <dlfcn.h>

#include "backends/opencl/device/api.h"
#include "tests/backends/opencl/variants.h"

#define LOADED(name) ((__typeof__(name) *)dlsym(app.api.library, #name))

static struct {
    prt_cl_api api;
    cl_context context;
    cl_command_queue queue;
    cl_mem input, output;
    test_model *model;
    test_run *run;
} app;

static const int64_t index_count = 3;

static void start(void)
{
    prt_options options = device_options(ON_MOBILE);
    cl_platform_id platforms[8];
    cl_device_id device = NULL;
    cl_uint count = 0;

    cr_assert_eq(prt_cl_load(&app.api, NULL), PRT_OK);
    app.api.clGetPlatformIDs(PRT_COUNT(platforms), platforms, &count);
    for (size_t i = 0; i < PRT_MIN(count, PRT_COUNT(platforms)) && device == NULL; i++)
        app.api.clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    app.context = app.api.clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    app.queue = app.api.clCreateCommandQueue(app.context, device, 0, NULL);
    app.input = app.api.clCreateBuffer(app.context, 0, index_count * sizeof(int64_t) + PRT_BUFFER_SLACK, NULL, NULL);
    app.output = app.api.clCreateBuffer(app.context, 0, 4 * index_count * sizeof(float), NULL, NULL);
    prt_options_set_opencl_queue(&options, app.queue);
    app.model = model_from_text("const rows float32[2,4] = 1 2 3 4 5 6 7 8; input i int64[n=3] = 0 0 0\n"
                                "y = Gather(rows, i); output y");
    app.run = must_run(app.model, &options);
}

static void finish(void)
{
    free_test_run(app.run);
    free_test_model(app.model);
    cr_expect_eq(driver.live_objects, 0);
    app.api.clReleaseMemObject(app.input);
    app.api.clReleaseMemObject(app.output);
    app.api.clReleaseCommandQueue(app.queue);
    app.api.clReleaseContext(app.context);
    prt_cl_unload(&app.api);
}

static prt_status bind_indices(const int64_t *count)
{
    const prt_array array = {.type = PRT_INT64, .rank = 1, .dims = count, .data = app.input};

    return prt_context_bind_device_input(app.run->context, "i", &array, &app.run->error);
}

static void enqueue_with(const int64_t *indices)
{
    void *event = NULL;

    app.api.clEnqueueWriteBuffer(app.queue, app.input, CL_TRUE, 0, index_count * sizeof *indices, indices, 0, NULL,
                                 NULL);
    cr_assert_eq(bind_indices(&index_count), PRT_OK, "%s", app.run->error.message);
    cr_assert_eq(prt_context_bind_device_output(app.run->context, "y", app.output, &app.run->error), PRT_OK);
    cr_assert_eq(prt_context_enqueue(app.run->context, &event, &app.run->error), PRT_OK, "%s", app.run->error.message);

    cl_event done = event;

    cr_assert_eq(LOADED(clWaitForEvents)(1, &done), CL_SUCCESS);
    LOADED(clReleaseEvent)(done);
    driver.live_objects--; /* the event was the application's to release */
}

Test(opencl_application, a_run_need_not_visit_the_host)
{
    static const float expected[] = {5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8};
    float found[PRT_COUNT(expected)];

    start();
    enqueue_with((int64_t[]){0, 1, 0});
    driver.waits = 0;
    enqueue_with((int64_t[]){1, 0, -1});
    cr_expect_eq(driver.waits, 0);
    app.api.clEnqueueReadBuffer(app.queue, app.output, CL_TRUE, 0, sizeof found, found, 0, NULL, NULL);
    cr_expect_arr_eq(found, expected, sizeof found);
    cr_expect_eq(prt_context_wait(app.run->context, &app.run->error), PRT_OK);

    /* And back to the host. */
    cr_assert_eq(prt_context_bind_device_output(app.run->context, "y", NULL, &app.run->error), PRT_OK);
    cr_assert_eq(run_again(app.run, app.model), PRT_OK, "%s", app.run->error.message);
    expect_reference_outputs(app.run, app.model, (tolerance){0});
    finish();
}

/* The driver is likely to give the new buffer the old one's handle. */
Test(opencl_application, a_buffer_may_be_replaced_between_runs)
{
    static const float expected[] = {5, 6, 7, 8, 5, 6, 7, 8, 1, 2, 3, 4};
    float found[PRT_COUNT(expected)];

    start();
    for (size_t i = 0; i < 4; i++)
        enqueue_with((int64_t[]){0, 0, 1});
    app.api.clReleaseMemObject(app.input);
    app.input = app.api.clCreateBuffer(app.context, 0, index_count * sizeof(int64_t) + PRT_BUFFER_SLACK, NULL, NULL);
    driver.arguments_set = 0;
    enqueue_with((int64_t[]){1, 1, 0});
    cr_expect_gt(driver.arguments_set, 0);
    app.api.clEnqueueReadBuffer(app.queue, app.output, CL_TRUE, 0, sizeof found, found, 0, NULL, NULL);
    cr_expect_arr_eq(found, expected, sizeof found);
    finish();
}

Test(opencl_application, faults_and_small_buffers_are_errors)
{
    start();
    enqueue_with((int64_t[]){0, 2, 0});
    cr_expect_eq(prt_context_wait(app.run->context, &app.run->error), PRT_INVALID_INPUT);
    cr_expect(strstr(app.run->error.message, "index 2 is out of range"), "%s", app.run->error.message);
    cr_expect_eq(bind_indices(&(int64_t){4}), PRT_INVALID_INPUT);
    cr_expect(strstr(app.run->error.message, "needs 96 with the slack"), "%s", app.run->error.message);

    test_model *more = model_from_text("input i int64[4] = 0 0 0 0; output i");

    cr_expect_eq(run_again(app.run, more), PRT_INVALID_ARGUMENT);
    cr_expect(strstr(app.run->error.message, "takes 64 bytes, but its buffer has 48"), "%s", app.run->error.message);
    free_test_model(more);
    finish();
}
