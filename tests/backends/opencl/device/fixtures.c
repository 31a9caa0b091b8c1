/* Models, folders and devices for the tests of the device layer. */
#include "tests/backends/opencl/device/fixtures.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/bind/plan.h"

test_model *small_model(void)
{
    return model_from_text("input x float32[4,9]; input i int64[3] ~ -4 3; const w float32[9,20]\n"
                           "a = Gather(x, i); y = MatMul(a, w); output y");
}

folder make_cache(void)
{
    folder made = {P_tmpdir "/plumbrt-cache-XXXXXX"};

    cr_assert_not_null(mkdtemp(made.path));
    return made;
}

size_t for_each_record(const folder *cache, void (*visit)(const char *path))
{
    char pattern[sizeof cache->path + 2];
    glob_t found = {0};

    snprintf(pattern, sizeof pattern, "%s/*", cache->path);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        visit(found.gl_pathv[i]);

    const size_t count = found.gl_pathc;

    globfree(&found);
    return count;
}

static void remove_record(const char *path)
{
    cr_expect_eq(remove(path), 0);
}

void remove_cache(const folder *cache)
{
    for_each_record(cache, remove_record);
    cr_expect_eq(rmdir(cache->path), 0);
}

test_model *chain_model(void)
{
    return model_from_text("input x float32[3,20]; const w float32[20,20]\n"
                           "a = MatMul(x, w); b = MatMul(a, w); y = MatMul(b, w); output y");
}

test_model *shared_rows_model(void)
{
    return model_from_text("input x float32[32,20]; const w float32[20,20]\n"
                           "a = MatMul(x, w); rows: y = Softmax(a); output y");
}

const prt_cl_device *examined_device(void)
{
    static prt_options options;
    static prt_cl_device device;
    prt_error error;

    options = device_options(ON_CPU);
    options.device_variant = PRT_VARIANT_AUTOMATIC;
    memset(&device, 0, sizeof device);
    device.options = &options;
    cr_assert(prt_cl_identify(&device, 0, &error) == PRT_OK && prt_cl_examine(&device, &error) == PRT_OK, "%s",
              error.message);
    prt_cl_unload(&device.api);
    return &device;
}

prt_cl_device *device_of(const test_run *run)
{
    return run->plan->device->shared;
}

void expect_right_runs(test_run *run, const test_model *model, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cr_assert_eq(run_again(run, model), PRT_OK, "%s", run->error.message);
        expect_reference_outputs(run, model, usual_tolerance);
    }
}

void end_run(test_run *run, test_model *model)
{
    free_test_run(run);
    free_test_model(model);
    cr_expect_eq(driver.live_objects, 0);
}
