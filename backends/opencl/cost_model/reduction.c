/* How reductions are shared among work-items. */
#include "backends/opencl/cost_model.h"

enum {
    BUSY_GROUPS_PER_UNIT = 4,  /* work-groups: enough for a compute unit to hide the memory's latency */
    SPREAD_PASSES = 128,       /* loads of each work-item: enough to outweigh more rounds, if the device is idle */
    PASS_COST = 64,            /* operations: those on a vector of floats, with an exponential, in a kernel's loops */
    MIN_REDUCTION_SPAN = 4096, /* elements: enough to outweigh a work-group's barriers */
    MAX_REDUCTION_GROUPS = 256 /* work-groups: enough to fill a device, and few enough for one to combine */
};

static size_t busy_groups(const prt_cl_device *device)
{
    return (size_t)BUSY_GROUPS_PER_UNIT * device->info.compute_units;
}

static size_t affordable_passes(const prt_cl_device *device)
{
    return device->profile.serial_budget / PASS_COST;
}

prt_cl_grain prt_cl_fiber_grain(const prt_step *step, prt_cl_fibers fibers, size_t items)
{
    const prt_cl_device *device = prt_cl_device_of(step);
    const size_t group_size = device->profile.group_size, length = (size_t)fibers.length;

    if (prt_cl_is_on_cpu(step) || length > affordable_passes(device))
        return PRT_CL_EACH_GROUP;
    if (fibers.inner == 1)
        return length >= group_size ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM;

    /* Work-items that take fibers side by side coalesce already. Sharing then pays only if the device would be idle. */
    return items < busy_groups(device) * group_size && length >= group_size / 2 ? PRT_CL_EACH_GROUP : PRT_CL_EACH_ITEM;
}

void prt_cl_cut_fibers(prt_cl_builder *builder, prt_cl_grain grain, size_t items, prt_cl_fibers *fibers)
{
    const prt_cl_device *device = prt_cl_device_of(builder->step);
    const size_t length = PRT_MAX((size_t)fibers->length, 1), step = fibers->inner == 1 ? builder->width : 1;
    const size_t sharers = grain == PRT_CL_EACH_GROUP ? builder->launch.group_size : 1;
    const size_t passes = PRT_MIN(affordable_passes(device), items < busy_groups(device) ? SPREAD_PASSES : SIZE_MAX);
    size_t span = sharers == 1 ? length : sharers * step * passes;

    /* Each segment combines the results of all, so there must be no more of those than it has elements. */
    while (span < length / span)
        span *= 2;
    span = prt_round_up(prt_divide_up(length, prt_divide_up(length, span)), step);
    fibers->span = (int)span;
    fibers->segments = (int)prt_divide_up(length, span);
    builder->launch.item_cost = (uint64_t)(span / step) * PASS_COST;
}

bool prt_cl_reduces_in_sub_groups(const prt_step *step)
{
    return !prt_cl_is_on_cpu(step) && prt_cl_has(prt_cl_device_of(step), PRT_CL_SUB_GROUPS);
}

size_t prt_cl_reduction_groups(size_t count)
{
    return PRT_MIN(count / MIN_REDUCTION_SPAN + 1, MAX_REDUCTION_GROUPS);
}
