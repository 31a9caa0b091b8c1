/* Launches that are cut into slices, so that no driver ends them. */
#include "backends/opencl/launch/range.h"
#include "tests/backends/opencl/device/fixtures.h"

Test(opencl_slices, give_the_same_results_with_a_flush_between)
{
    const prt_options options = device_options(ON_MOBILE);
    test_model *model = shared_rows_model();
    test_model *other = model_from_text("input x float32[32,20] ~ 1 2; const w float32[20,20]\n"
                                        "a = MatMul(x, w); y = Softmax(a); output y");

    driver = (driver_state){.group_size = 2, .compute_units = 1};

    test_run *run = must_run(model, &options);

    cr_expect_eq(driver.launches_with_offsets, 0);
    device_of(run)->profile.slice_cost = 1;
    driver.launches = driver.flushes = 0;
    expect_right_runs(run, other, 1);
    cr_expect_gt(driver.launches, 2 + 32 / 4);
    cr_expect_eq(driver.launches_with_offsets, driver.launches - 2);
    cr_expect_geq(driver.flushes, driver.launches);
    free_test_model(other);
    end_run(run, model);
}

static prt_cl_range range_of_patches(const prt_cl_device *device, const size_t *lengths, uint64_t item_cost)
{
    prt_cl_launch launch = {.grain = PRT_CL_EACH_PATCH, .item_cost = item_cost};
    prt_cl_patches patches;

    launch.items = lengths[2] * prt_cl_cut_into(lengths[0], lengths[1], 1, 1, &patches);
    memcpy(&launch.args, &patches, sizeof patches);
    return prt_cl_range_of(device, &launch, device->profile.group_size);
}

/* Panfrost allows a job half a second, in which the smallest Mali does some 2^29 operations. */
Test(opencl_slices, are_short_on_a_small_mali_and_have_few_outer_groups)
{
    static const cl_device_type type = CL_DEVICE_TYPE_GPU;
    static const size_t sizes[] = {1, 3, 64, 1000, 70000, 5000000};
    static const uint64_t costs[] = {0, 1000, 100000};
    const size_t count = PRT_COUNT(sizes);

    pose_answer(CL_DEVICE_TYPE, &type, sizeof type);
    pose_text(CL_DEVICE_NAME, "Mali-G31 (Panfrost)");
    driver.compute_units = 1;

    const prt_cl_device *device = examined_device();

    for (size_t i = 0; i < count * count * count * PRT_COUNT(costs); i++) {
        const size_t lengths[] = {sizes[i % count], sizes[i / count % count], sizes[i / count / count % count]};
        const uint64_t cost = costs[i / count / count / count];
        double items = 1;

        if ((double)lengths[0] * (double)lengths[1] * (double)lengths[2] > PRT_CL_MAX_ELEMENTS)
            continue;

        const prt_cl_range range = range_of_patches(device, lengths, cost);

        for (size_t axis = 0; axis < 3; axis++) {
            cr_assert(range.global[axis] >= lengths[axis] && range.slice[axis] % range.local[axis] == 0);
            cr_assert(axis == 0 || range.slice[axis] / range.local[axis] <= 65535);
            items *= (double)PRT_MIN(range.slice[axis], lengths[axis]);
        }
        cr_assert_leq(items * (double)PRT_MAX(cost, 64), 1 << 28, "case %zu", i);
    }
}

Test(opencl_slices, on_a_cpu_only_bound_the_outer_groups)
{
    static const cl_device_type type = CL_DEVICE_TYPE_CPU;

    pose_answer(CL_DEVICE_TYPE, &type, sizeof type);

    const prt_cl_range range = range_of_patches(examined_device(), (size_t[]){1000, 10, 70000}, 100000);

    cr_expect(range.slice[0] == 1000 && range.slice[1] == 10 && range.slice[2] == 35000);
}
