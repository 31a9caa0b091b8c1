/* How reductions are shared among work-items. */
#include "backends/opencl/cost_model.h"

enum {
    BUSY_GROUPS_PER_UNIT = 4,  /* work-groups: enough for a compute unit to hide the memory's latency */
    MIN_REDUCTION_SPAN = 4096, /* elements: enough to outweigh a work-group's barriers */
    MAX_REDUCTION_GROUPS = 256 /* work-groups: enough to fill a device, and few enough for one to combine */
};

prt_cl_grain prt_cl_scalar_fiber_grain(const prt_step *step, size_t length)
{
    return length >= prt_cl_profile_of(step)->group_size ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM;
}

prt_cl_grain prt_cl_fiber_grain(const prt_step *step, prt_cl_fibers fibers, size_t items)
{
    const prt_cl_device *device = prt_cl_device_of(step);
    const size_t group_size = device->profile.group_size, length = (size_t)fibers.length;

    if (fibers.inner == 1)
        return prt_cl_scalar_fiber_grain(step, length);

    /* Work-items that take fibers side by side coalesce already. Sharing then pays only if the device would be idle. */
    const bool is_idle = items < BUSY_GROUPS_PER_UNIT * group_size * device->info.compute_units;

    return is_idle && length >= group_size / 2 ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM;
}

size_t prt_cl_reduction_groups(size_t count)
{
    return PRT_MIN(count / MIN_REDUCTION_SPAN + 1, MAX_REDUCTION_GROUPS);
}
