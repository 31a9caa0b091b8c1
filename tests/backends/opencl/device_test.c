/* The backend against drivers that fail, devices with limits, and caches in any state. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/opencl/cost_model.h"
#include "backends/opencl/device/disk_cache.h"
#include "tests/backends/opencl/variants.h"
#include "tests/support/counting_allocator.h"

/* This must follow criterion.h. */
#include <criterion/redirect.h>

/* Packed weights, a table, a workspace and a fault record, in few programs. */
static test_model *small_model(void)
{
    return model_from_text("input x float32[4,9]; input i int64[3] ~ -4 3; const w float32[9,20]\n"
                           "a = Gather(x, i); y = MatMul(a, w); output y");
}

typedef struct folder {
    char path[64];
} folder;

static folder make_folder(void)
{
    folder made = {BUILD_DIRECTORY "/cache-XXXXXX"};

    cr_assert_not_null(mkdtemp(made.path));
    return made;
}

static size_t for_each_record(const folder *cache, void (*visit)(const char *path))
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

static void remove_folder(const folder *cache)
{
    for_each_record(cache, remove_record);
    cr_expect_eq(rmdir(cache->path), 0);
}

static void damage_record(const char *path)
{
    FILE *file = fopen(path, "r+b");

    cr_assert(file != NULL && fseek(file, -9, SEEK_END) == 0 && fputs("damage", file) >= 0 && fclose(file) == 0);
}

static size_t builds_of(const prt_options *options, const test_model *model)
{
    driver.builds_from_source = 0;
    expect_with_options(options, NULL, model);
    return driver.builds_from_source;
}

Test(opencl_device, each_call_fails_in_turn)
{
    folder cache = make_folder();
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
    remove_folder(&cache);
}

Test(opencl_device, each_allocation_fails_in_turn)
{
    folder cache = make_folder();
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
    remove_folder(&cache);
}

Test(opencl_device, a_repeated_run_waits_only_for_its_transfers)
{
    allocation_counts counts = {0};
    prt_options options = device_options(ON_MOBILE);
    test_model *model = model_from_text("input x float32[3,20]; const w float32[20,20]\n"
                                        "a = MatMul(x, w); b = MatMul(a, w); y = MatMul(b, w); output y");

    options.allocator = counting_allocator(&counts);
    options.separate_buffers = false;

    test_run *run = must_run(model, &options);
    const size_t requests = counts.requests;

    driver.waits = driver.launches = 0;
    cr_assert_eq(prt_context_run(run->context, &run->error), PRT_OK);
    cr_expect_eq(driver.launches, 3);
    cr_expect_leq(driver.waits, 3);
    cr_expect_eq(counts.requests, requests);
    free_test_run(run);
    free_test_model(model);
}

Test(opencl_device, a_damaged_or_unwritable_cache_is_only_a_miss)
{
    folder cache = make_folder();
    prt_options options = device_options(ON_MOBILE);
    test_model *model = small_model();
    char unwritable[] = "/dev/null/cache";

    options.cache_directory = cache.path;

    const size_t programs = builds_of(&options, model);

    cr_expect_gt(programs, 0);
    cr_expect_eq(builds_of(&options, model), 0);
    cr_expect_eq(for_each_record(&cache, damage_record), programs);
    cr_expect_eq(builds_of(&options, model), programs);
    cr_expect_eq(builds_of(&options, model), 0);
    options.cache_directory = unwritable;
    cr_expect_eq(builds_of(&options, model), programs);
    free_test_model(model);
    remove_folder(&cache);
}

static char joined_records[1 << 20];
static size_t joined_bytes;

static void join_record(const char *path)
{
    FILE *file = fopen(path, "rb");

    cr_assert_not_null(file);
    joined_bytes += fread(joined_records + joined_bytes, 1, sizeof joined_records - joined_bytes, file);
    fclose(file);
}

Test(opencl_device, a_cache_in_memory)
{
    folder cache = make_folder();
    prt_options options = device_options(ON_MOBILE);
    test_model *model = small_model();

    options.cache_directory = cache.path;
    cr_expect_gt(builds_of(&options, model), 1);
    for_each_record(&cache, join_record);
    remove_folder(&cache);
    options.cache_directory = NULL;
    prt_options_set_program_cache(&options, joined_records, joined_bytes);
    cr_expect_eq(builds_of(&options, model), 0);
    prt_options_set_program_cache(&options, joined_records, joined_bytes - 1);
    cr_expect_eq(builds_of(&options, model), 1);
    free_test_model(model);
}

Test(opencl_device, tuning_is_done_once)
{
    folder cache = make_folder();
    prt_options options = device_options(ON_CPU);
    test_model *model = model_from_text("input x float32[20,9]; const w float32[9,20]; y = MatMul(x, w); output y");

    options.cache_directory = cache.path;
    options.tune = true;
    expect_with_options(&options, "matmul", model);
    cr_expect_gt(driver.launches, 20);
    driver.launches = 0;
    expect_with_options(&options, "matmul", model);
    cr_expect_eq(driver.launches, 2, "only packing and the GEMM are left");
    free_test_model(model);
    remove_folder(&cache);
}

/* Rewrites a tuning record as one that is whole, but names a tile whose vectors do not divide the panel. */
static void make_tuning_stale(const char *path)
{
    const char *name = strstr(path, "/tuning-");
    char directory[sizeof(folder)] = "";
    prt_options options = device_options(ON_CPU);
    const prt_cl_device device = {.options = &options};
    prt_cl_cache_key key = {.label = "tuning"};
    size_t size = 0;

    if (name == NULL)
        return;
    memcpy(directory, path, (size_t)(name - path));
    options.cache_directory = directory;
    for (size_t i = 0; i < PRT_COUNT(key.digest); i++) {
        char digits[17] = "";

        memcpy(digits, name + strlen("/tuning-") + 16 * i, 16);
        key.digest[i] = strtoull(digits, NULL, 16);
    }

    struct {
        prt_cl_problem problem;
        prt_cl_tile tile;
    } *entry = prt_cl_cache_read(&device, &key, &size);

    cr_assert(entry != NULL && size == sizeof *entry);
    entry->tile.vectors = 5;
    prt_cl_cache_write(&device, &key, entry, size);
    prt_release(&options.allocator, entry);
}

Test(opencl_device, a_stale_tuning_is_done_again)
{
    folder cache = make_folder();
    prt_options options = device_options(ON_CPU);
    test_model *model = model_from_text("input x float32[20,9]; const w float32[9,20]; y = MatMul(x, w); output y");

    options.cache_directory = cache.path;
    options.tune = true;
    expect_with_options(&options, "matmul", model);
    for_each_record(&cache, make_tuning_stale);
    driver.launches = 0;
    expect_with_options(&options, "matmul", model);
    cr_expect_gt(driver.launches, 20);
    free_test_model(model);
    remove_folder(&cache);
}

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

Test(opencl_device, the_library_can_be_named)
{
    const prt_options options = device_options(ON_CPU);

    setenv("PLUMBRT_OPENCL_LIBRARY", "libnothing.so", 1);
    cr_expect_eq(prt_device_count(), 0);
    expect_refusal(options, PRT_DEVICE_ERROR, "PLUMBRT_OPENCL_LIBRARY: libnothing.so", small_model());
    setenv("PLUMBRT_OPENCL_LIBRARY", "libm.so.6", 1);
    expect_refusal(options, PRT_DEVICE_ERROR, "lacks clGetPlatformIDs", small_model());
}
