/* Shapes a launch's work-groups, and rounds its range up to whole ones. */
#include "backends/opencl/launch/range.h"

/* The longest side of a work-group, a power of two, that leaves at most an eighth more work-items than `length`. */
static size_t fit_side(size_t length, size_t max_side)
{
    size_t side = 1;

    while (2 * side <= max_side && 8 * prt_round_up(length, 2 * side) <= 9 * length)
        side *= 2;
    return side;
}

/* Fills the group along the columns first, where neighbouring work-items read neighbouring addresses. If the lengths
 * are too awkward to fill it that way, idle work-items cost less than a small group. */
static prt_cl_range patch_range(const prt_cl_limits *limits, const prt_cl_launch *launch)
{
    const prt_cl_patches *patches = (const prt_cl_patches *)&launch->args;
    const size_t outer = launch->items / patches->across / patches->down;
    const size_t lengths[] = {patches->across, patches->down, outer};
    prt_cl_range range = {.rank = 3, .items = outer};
    size_t room = launch->group_size;

    for (size_t axis = 0; axis < 3; axis++) {
        const size_t wanted = axis == 0 && launch->max_group_columns != 0 ? launch->max_group_columns : room;

        range.local[axis] = fit_side(lengths[axis], PRT_MIN(PRT_MIN(wanted, room), limits->group_sides[axis]));
        room /= range.local[axis];
    }
    for (size_t axis = 0; axis < 3; axis++) {
        for (; room > 1 && range.local[axis] < PRT_MIN(lengths[axis], limits->group_sides[axis] / 2 + 1); room /= 2)
            range.local[axis] *= 2;
        range.global[axis] = prt_round_up(lengths[axis], range.local[axis]);
    }
    return range;
}

prt_cl_range prt_cl_range_of(const prt_cl_device *device, const prt_cl_launch *launch)
{
    size_t count = launch->items;

    PRT_ASSERT(count > 0);
    if (launch->grain == PRT_CL_EACH_PATCH)
        return patch_range(&device->limits, launch);
    if (launch->grain == PRT_CL_EACH_GROUP)
        count *= launch->group_size;
    if (launch->grain == PRT_CL_EACH_CHUNK)
        count = prt_divide_up(count, device->profile.chunk_items);
    return (prt_cl_range){.rank = 1,
                          .items = launch->items,
                          .global = {prt_round_up(count, launch->group_size), 1, 1},
                          .local = {launch->group_size, 1, 1}};
}
