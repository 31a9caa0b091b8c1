/* The TEAM work-items that share one item. With a team of one, all of this costs nothing. */

#if TEAM == 1
#define MEMBER 0
#define BEGIN_ITEM(item)                 \
    const uint item = get_global_id(0); \
    if (item >= items)                   \
        return
#define MEET()
#define DECLARE_SHARED(type, name) type name[1]
#define COMBINE_TEAM(shared, value, COMBINE)
#else
#define MEMBER ((int)get_local_id(0))
#define BEGIN_ITEM(item) const uint item = get_group_id(0)
#define MEET() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define DECLARE_SHARED(type, name) local type name[TEAM]

/* Gives every member the combination of all members' values. */
#define COMBINE_TEAM(shared, value, COMBINE)                                      \
    {                                                                             \
        shared[MEMBER] = value;                                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                             \
        for (int distance = TEAM / 2; distance > 0; distance /= 2) {              \
            if (MEMBER < distance)                                                \
                shared[MEMBER] = COMBINE(shared[MEMBER], shared[MEMBER + distance]); \
            barrier(CLK_LOCAL_MEM_FENCE);                                         \
        }                                                                         \
        value = shared[0];                                                        \
        barrier(CLK_LOCAL_MEM_FENCE);                                             \
    }
#endif

/* Sets `before` to the combination of the earlier members' values, and `total` to that of all. Both begin neutral. */
#define SCAN_TEAM(shared, value, before, total, COMBINE) \
    {                                                    \
        shared[MEMBER] = value;                          \
        MEET();                                          \
        for (int other = 0; other < TEAM; other++) {     \
            before = other == MEMBER ? total : before;   \
            total = COMBINE(total, shared[other]);       \
        }                                                \
        MEET();                                          \
    }

/* Members take turns, so that their reads coalesce; or each takes a stretch, so that their results keep their order. */
#define FOR_TURNS(position, count) for (int position = MEMBER; position < (count); position += TEAM)
#define FOR_STRETCH(position, count)                                                                          \
    for (int stretch = ((count) + TEAM - 1) / TEAM, position = MEMBER * stretch; position < min((MEMBER + 1) * stretch, (int)(count)); position++)
