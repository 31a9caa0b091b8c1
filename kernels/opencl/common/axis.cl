/* Walking the lanes of [outer, length, inner] with vectors. With ALONG, inner is 1 and a vector lies along one lane;
 * otherwise it lies across WIDTH lanes. */

typedef struct lane {
    int first, result, count; /* in the input; in a result with one element for each lane; the lanes covered */
} lane;

INLINE lane lane_of(uint item, const prt_cl_lanes lanes)
{
    const int inner = ALONG ? 0 : take(&item, (lanes.inner + WIDTH - 1) / WIDTH) * WIDTH;
    const lane found = {item * lanes.length * lanes.inner + inner, item * lanes.inner + inner, lanes.inner - inner};

    return found;
}

#define LANE_STEP (ALONG ? WIDTH : 1)
#define FOR_LANE(position, first, end) \
    for (int position = (first) + MEMBER * LANE_STEP; position < (end); position += TEAM * LANE_STEP)
#define LANE_OFFSET(position) (own.first + (position) * (ALONG ? 1 : lanes.inner))
#define LANE_COUNT(position) (ALONG ? lanes.length - (position) : own.count)

/* FOLD leaves the combination of a vector's elements in each of them. */
#define FOLD_BY(value, order, COMBINE) value = COMBINE(value, value.order);
#if !ALONG || WIDTH == 1
#define FOLD(value, COMBINE)
#elif WIDTH == 4
#define NUMBERING (int4)(0, 1, 2, 3)
#define FOLD(value, COMBINE) FOLD_BY(value, s2301, COMBINE) FOLD_BY(value, s1032, COMBINE)
#elif WIDTH == 8
#define NUMBERING (int8)(0, 1, 2, 3, 4, 5, 6, 7)
#define FOLD(value, COMBINE) \
    FOLD_BY(value, s45670123, COMBINE) FOLD_BY(value, s23016745, COMBINE) FOLD_BY(value, s10325476, COMBINE)
#else
#define NUMBERING (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define FOLD(value, COMBINE)                                                              \
    FOLD_BY(value, s89abcdef01234567, COMBINE) FOLD_BY(value, s45670123cdef89ab, COMBINE) \
    FOLD_BY(value, s23016745ab89efcd, COMBINE) FOLD_BY(value, s1032547698badcfe, COMBINE)
#endif

/* Replaces the elements past the lane's end. */
#ifdef NUMBERING
#define WITHIN(position, value, neutral) (NUMBERING < lanes.length - (position) ? (value) : (vec)(neutral))
#else
#define WITHIN(position, value, neutral) (value)
#endif

/* The errors within and between blocks are least where each has about the square root of a member's terms. */
#define SUMMATION_BLOCK (max(256, 1 << (32 - clz(lanes.length / (TEAM * LANE_STEP))) / 2) * TEAM * LANE_STEP)

/* Declares `total`, the combination of `term` over the lane. The term is an expression in the element x. Combining in
 * blocks keeps a long sum accurate. The kernel has `lanes`, `own` and `shared`. */
#define REDUCE_LANE(total, term, neutral, COMBINE)                                \
    vec total = (neutral);                                                        \
    for (int start = 0; start < lanes.length; start += SUMMATION_BLOCK) {         \
        vec part = (neutral);                                                     \
        FOR_LANE(position, start, min(start + SUMMATION_BLOCK, lanes.length)) {   \
            const vec x = LOAD_VECTOR(input, LANE_OFFSET(position));              \
            const vec addition = WITHIN(position, term, neutral);                 \
            part = COMBINE(part, addition);                                       \
        }                                                                         \
        total = COMBINE(total, part);                                             \
    }                                                                             \
    COMBINE_TEAM(shared, total, COMBINE)                                          \
    FOLD(total, COMBINE)
