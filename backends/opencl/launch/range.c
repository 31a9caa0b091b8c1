/* Shapes a launch's work-groups, rounds its range up to whole ones, and cuts it into slices. */
#include "backends/opencl/launch/range.h"

enum {
    MAX_OUTER_GROUPS = 65535, /* NVIDIA takes no more along the second and third dimensions */
    MIN_ITEM_COST = 64,       /* operations: what a plain item's loads and stores are worth */
    MIN_GROUPS_PER_UNIT = 4   /* in a slice: with fewer the units idle, and the slice ends no sooner */
};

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
static prt_cl_range patch_range(const prt_cl_limits *limits, const prt_cl_launch *launch, size_t group_size)
{
    const prt_cl_patches *patches = (const prt_cl_patches *)&launch->args;
    const size_t outer = launch->items / patches->across / patches->down;
    const size_t lengths[] = {patches->across, patches->down, outer};
    prt_cl_range range = {.rank = 3, .items = outer};
    size_t room = group_size;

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

static prt_cl_range flat_range(const prt_cl_profile *profile, const prt_cl_launch *launch, size_t group_size)
{
    size_t count = launch->items;

    if (launch->grain == PRT_CL_EACH_GROUP)
        count *= group_size;
    if (launch->grain == PRT_CL_EACH_CHUNK)
        count = prt_divide_up(count, profile->chunk_items);
    return (prt_cl_range){.rank = 1,
                          .items = launch->items,
                          .global = {prt_round_up(count, group_size), 1, 1},
                          .local = {group_size, 1, 1}};
}

/* A slice takes whole rows and planes of work-groups where it can. Along each dimension, slices are about equal. */
static void cut_slices(const prt_cl_device *device, prt_cl_range *range)
{
    uint64_t room = UINT64_MAX; /* work-groups */
    size_t groups[3];

    for (size_t axis = 0; axis < 3; axis++)
        groups[axis] = range->global[axis] / range->local[axis];
    if (range->cost > device->profile.slice_cost) {
        const uint64_t group_cost = range->cost / ((uint64_t)groups[0] * groups[1] * groups[2]) + 1;

        room = PRT_MAX(device->profile.slice_cost / group_cost, MIN_GROUPS_PER_UNIT * device->info.compute_units);
    }
    for (size_t axis = 0; axis < 3; axis++) {
        const uint64_t max_span = axis == 0 ? room : PRT_MIN(room, MAX_OUTER_GROUPS);
        size_t span = groups[axis];

        if (span > max_span)
            span = prt_divide_up(span, prt_divide_up(span, (size_t)max_span));
        range->slice[axis] = span * range->local[axis];
        room = PRT_MAX(room / span, 1);
    }
}

prt_cl_range prt_cl_range_of(const prt_cl_device *device, const prt_cl_launch *launch, size_t group_size)
{
    PRT_ASSERT(launch->items > 0 && group_size > 0);

    /* An item's cost is capped so that the launch's cannot overflow. */
    const uint64_t item_cost = PRT_MIN(PRT_MAX(launch->item_cost, MIN_ITEM_COST), UINT32_MAX);
    prt_cl_range range = launch->grain == PRT_CL_EACH_PATCH ? patch_range(&device->limits, launch, group_size)
                                                            : flat_range(&device->profile, launch, group_size);

    range.cost = launch->items * item_cost;
    cut_slices(device, &range);

    /* Slices are enqueued in order, so each round is one or more of them along the second dimension. */
    if (launch->rounds > 1) {
        PRT_ASSERT(range.rank == 1);
        range.rank = 2;
        range.global[1] = launch->rounds;
    }
    return range;
}
