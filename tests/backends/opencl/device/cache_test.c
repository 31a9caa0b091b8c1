/* The program cache and the tunings, in any state. */
#include <stdio.h>
#include <stdlib.h>

#include "backends/opencl/cost_model.h"
#include "backends/opencl/device/device.h"
#include "tests/backends/opencl/device/fixtures.h"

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

Test(opencl_device, a_damaged_or_unwritable_cache_is_only_a_miss)
{
    folder cache = make_cache();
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
    remove_cache(&cache);
}

/* Mali's driver version is always "3.0", and Adreno's is longer than prt_device_info has room for. */
Test(opencl_device, the_cache_notices_any_update_of_the_driver)
{
    static const unsigned queries[] = {CL_DEVICE_VERSION, CL_DEVICE_VENDOR, CL_PLATFORM_VERSION, CL_DRIVER_VERSION};
    static char before[200], after[200];
    const char *const source = "kernel";

    snprintf(before, sizeof before, "OpenCL 3.0 %150s", "r32p1");
    snprintf(after, sizeof after, "OpenCL 3.0 %150s", "r38p1");
    for (size_t i = 0; i < PRT_COUNT(queries); i++) {
        prt_cache_key keys[3];

        for (size_t k = 0; k < PRT_COUNT(keys); k++) {
            pose_text(queries[i], k < 2 ? before : after);

            const prt_cl_device *device = examined_device();

            keys[k] = prt_cl_cache_key_of(device, "program", &source, 1);
        }
        cr_expect_arr_eq(keys[0].digest.words, keys[1].digest.words, sizeof keys[0].digest.words);
        cr_expect_arr_neq(keys[0].digest.words, keys[2].digest.words, sizeof keys[0].digest.words, "query %#x",
                          queries[i]);
    }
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
    folder cache = make_cache();
    prt_options options = device_options(ON_MOBILE);
    test_model *model = small_model();

    options.cache_directory = cache.path;
    cr_expect_gt(builds_of(&options, model), 1);
    for_each_record(&cache, join_record);
    remove_cache(&cache);
    options.cache_directory = NULL;
    prt_options_set_program_cache(&options, joined_records, joined_bytes);
    cr_expect_eq(builds_of(&options, model), 0);
    prt_options_set_program_cache(&options, joined_records, joined_bytes - 1);
    cr_expect_eq(builds_of(&options, model), 1);
    free_test_model(model);
}

Test(opencl_device, tuning_is_done_once)
{
    folder cache = make_cache();
    prt_options options = device_options(ON_CPU);
    test_model *model = model_from_text("input x float32[20,9]; const w float32[9,20]; y = MatMul(x, w); output y");

    options.cache_directory = cache.path;
    options.tune = true;
    expect_with_options(&options, "matmul", model);
    cr_expect_gt(driver.launches, 20);
    cr_expect_eq(driver.profiled_events, 2 * (driver.launches - 2), "each trial has a start and an end on the device");
    driver.launches = 0;
    expect_with_options(&options, "matmul", model);
    cr_expect_eq(driver.launches, 2, "only packing and the GEMM are left");
    free_test_model(model);
    remove_cache(&cache);
}

/* Rewrites a tuning record as one that is whole, but names a tile whose vectors do not divide the panel. */
static void make_tuning_stale(const char *path)
{
    const char *name = strstr(path, "/tuning-");
    char directory[sizeof(folder)] = "";
    prt_options options = device_options(ON_CPU);
    prt_cache_key key = {.label = "tuning"};
    size_t size = 0;

    if (name == NULL)
        return;
    memcpy(directory, path, (size_t)(name - path));
    options.cache_directory = directory;
    for (size_t i = 0; i < PRT_COUNT(key.digest.words); i++) {
        char digits[17] = "";

        memcpy(digits, name + strlen("/tuning-") + 16 * i, 16);
        key.digest.words[i] = strtoull(digits, NULL, 16);
    }

    struct {
        prt_cl_problem problem;
        prt_cl_tile tile;
    } *entry = prt_cache_read(&options, &key, &size);

    cr_assert(entry != NULL && size == sizeof *entry);
    entry->tile.vectors = 5;
    prt_cache_write(&options, &key, entry, size);
    prt_release(&options.allocator, entry);
}

Test(opencl_device, a_stale_tuning_is_done_again)
{
    folder cache = make_cache();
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
    remove_cache(&cache);
}
