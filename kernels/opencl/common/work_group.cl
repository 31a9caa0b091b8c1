/* Sharing one item among the LOCAL_SIZE work-items of a work-group. Where each work-item has an item of its own,
 * LOCAL_SIZE is 1: the same source then compiles to serial loops, with no barrier. */

#if LOCAL_SIZE == 1

#define LOCAL_ID 0
#define BEGIN_ITEM(item)                \
    const uint item = get_global_id(0); \
    if (item >= items)                  \
    return
#define BARRIER()
#define DECLARE_LOCAL(type, name) type name[1]
#define GROUP_REDUCE(scratch, value, COMBINE) (void)(scratch)

#else

#define LOCAL_ID ((int)get_local_id(0))
#define BEGIN_ITEM(item) const uint item = (uint)get_global_id(0) / GROUP_SIZE
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define DECLARE_LOCAL(type, name) local type name[LOCAL_SIZE]

/* Replaces every work-item's `value` by the combination of them all. `scratch` is from DECLARE_LOCAL. */
#define GROUP_REDUCE(scratch, value, COMBINE)                                                 \
    do {                                                                                      \
        scratch[LOCAL_ID] = value;                                                            \
        barrier(CLK_LOCAL_MEM_FENCE);                                                         \
        for (int distance = LOCAL_SIZE / 2; distance > 0; distance /= 2) {                    \
            if (LOCAL_ID < distance)                                                          \
                scratch[LOCAL_ID] = COMBINE(scratch[LOCAL_ID], scratch[LOCAL_ID + distance]); \
            barrier(CLK_LOCAL_MEM_FENCE);                                                     \
        }                                                                                     \
        value = scratch[0];                                                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                                         \
    } while (0)

#endif

#if defined(USES_SUB_GROUPS) && USES_SUB_GROUPS
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

/* The function that combines a sub-group's floats in one of common.cl's ways. The built-in extremes may drop a NaN. */
#define SUB_GROUP(COMBINE) PASTE(SUB_GROUP_, COMBINE)
#define SUB_GROUP_SUM sub_group_reduce_add
#define SUB_GROUP_LARGER_NUMBER sub_group_reduce_max
#define SUB_GROUP_LARGER(value) (sub_group_any(isnan(value)) ? NAN : sub_group_reduce_max(value))
#define SUB_GROUP_SMALLER(value) (sub_group_any(isnan(value)) ? NAN : sub_group_reduce_min(value))

/* As GROUP_REDUCE, but with two barriers in all. `reduced` is the value's combination over the sub-group. */
#define REDUCE_BY_SUB_GROUPS(scratch, value, COMBINE, reduced)      \
    do {                                                            \
        value = reduced;                                            \
        if (get_sub_group_local_id() == 0)                          \
            scratch[get_sub_group_id()] = value;                    \
        barrier(CLK_LOCAL_MEM_FENCE);                               \
        value = scratch[0];                                         \
        for (uint other = 1; other < get_num_sub_groups(); other++) \
            value = COMBINE(value, scratch[other]);                 \
        barrier(CLK_LOCAL_MEM_FENCE);                               \
    } while (0)
#endif

/* An exclusive scan. `before` becomes the combination of the earlier work-items' values, and `total` that of all. Both
 * must begin as the neutral element. */
#define GROUP_SCAN(scratch, value, before, total, COMBINE) \
    do {                                                   \
        scratch[LOCAL_ID] = value;                         \
        BARRIER();                                         \
        for (int other = 0; other < LOCAL_SIZE; other++) { \
            before = other == LOCAL_ID ? total : before;   \
            total = COMBINE(total, scratch[other]);        \
        }                                                  \
        BARRIER();                                         \
    } while (0)

/* Neighbouring work-items take neighbouring positions of [0, count), so that their reads coalesce. */
#define FOR_INTERLEAVED(position, count) for (int position = LOCAL_ID; position < (count); position += LOCAL_SIZE)

/* Each work-item takes one chunk of consecutive positions, so that a scan of their results keeps the order. */
#define FOR_CHUNK(position, count)                                                         \
    for (int chunk = ((count) + LOCAL_SIZE - 1) / LOCAL_SIZE, position = LOCAL_ID * chunk; \
         position < min((LOCAL_ID + 1) * chunk, (int)(count)); position++)
