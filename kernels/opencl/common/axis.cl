/* Walking along the middle axis of a dense [outer, length, inner] tensor. A fiber is the `length` elements that share
 * their outer and inner index. With ALONG_FIBER, inner is 1 and a vector holds consecutive elements of one fiber.
 * Otherwise it holds one element from each of WIDTH neighbouring fibers.
 *
 * An item is a segment of a fiber, `span` elements long. Where a fiber has several, the launch has a round for each of
 * the kernel's reductions, which leaves every segment's result in `partials`. A last round does the rest.
 *
 * A kernel that uses these macros takes the tensor `partials` last, and starts with BEGIN_FIBER. */

typedef struct fiber {
    int first;      /* the offset of its first element */
    int result;     /* its offset in an output that has one element for each fiber */
    int count;      /* the fibers from this one to the end of the inner axis */
    int start, end; /* the segment's positions */
    int segment;
    bool leads; /* this one work-item stores what is known of the whole fiber */
} fiber;

#define IS_SEGMENTED (LOCAL_SIZE > 1 && fibers.segments > 1)

/* Declares `fibers`, `item` and `own`, which is the item's fiber. A function would return that in private memory. */
#define BEGIN_FIBER(given)                                                                                           \
    BEGIN_ITEM(item);                                                                                                \
    const prt_cl_fibers fibers = given;                                                                              \
    uint own_outer = item;                                                                                           \
    fiber own;                                                                                                       \
    own.segment = IS_SEGMENTED ? take_coordinate(&own_outer, fibers.segments) : 0;                                   \
    const int own_inner = ALONG_FIBER ? 0 : take_coordinate(&own_outer, (fibers.inner + WIDTH - 1) / WIDTH) * WIDTH; \
    own.first = own_outer * fibers.length * fibers.inner + own_inner;                                                \
    own.result = own_outer * fibers.inner + own_inner;                                                               \
    own.count = fibers.inner - own_inner;                                                                            \
    own.leads = LOCAL_ID == 0 && own.segment == 0;                                                                   \
    own.start = own.segment * fibers.span;                                                                           \
    own.end = min(own.start + fibers.span, fibers.length)

/* Reductions are numbered from 0. Whether this round reads the segment itself for one, and where a result is kept. */
#define READS_SEGMENT(reduction) (!IS_SEGMENTED || ROUND == (reduction))
#define PARTIAL(reduction, other) (((reduction)*items + item - own.segment + (other)) * WIDTH)

/* If the round is for this reduction, stores the segment's result and leaves the rest of the kernel nothing to do. It
 * does not return, because PoCL 3.1 miscompiles the barriers that would follow. */
#define KEEP_PARTIAL(reduction, store)              \
    do {                                            \
        if (IS_SEGMENTED && ROUND == (reduction)) { \
            if (LOCAL_ID == 0)                      \
                store;                              \
            own.end = own.start;                    \
            own.leads = false;                      \
        }                                           \
    } while (0)

#define FIBER_STEP (ALONG_FIBER ? WIDTH : 1)
#define FOR_FIBER(position, first, end) \
    for (int position = (first) + LOCAL_ID * FIBER_STEP; position < (end); position += LOCAL_SIZE * FIBER_STEP)
#define FIBER_OFFSET(position) (own.first + (position) * (ALONG_FIBER ? 1 : fibers.inner))

/* How many lanes of the vector at `position` are inside the tensor; WIDTH or more if all are. */
#define LANE_COUNT(position) (ALONG_FIBER ? fibers.length - (position) : own.count)

/* Along a fiber, FOLD leaves the combination of a vector's lanes in each of them, by swapping ever smaller halves. */
#define FOLD_BY(value, order, COMBINE) value = COMBINE(value, value.order);
#if !ALONG_FIBER || WIDTH == 1
#define FOLD(value, COMBINE)
#elif WIDTH == 4
#define LANE_NUMBERS (int4)(0, 1, 2, 3)
#define FOLD(value, COMBINE)       \
    FOLD_BY(value, s2301, COMBINE) \
    FOLD_BY(value, s1032, COMBINE)
#elif WIDTH == 8
#define LANE_NUMBERS (int8)(0, 1, 2, 3, 4, 5, 6, 7)
#define FOLD(value, COMBINE)           \
    FOLD_BY(value, s45670123, COMBINE) \
    FOLD_BY(value, s23016745, COMBINE) \
    FOLD_BY(value, s10325476, COMBINE)
#else
#define LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define FOLD(value, COMBINE)                   \
    FOLD_BY(value, s89abcdef01234567, COMBINE) \
    FOLD_BY(value, s45670123cdef89ab, COMBINE) \
    FOLD_BY(value, s23016745ab89efcd, COMBINE) \
    FOLD_BY(value, s1032547698badcfe, COMBINE)
#endif

/* Replaces the elements past the fiber's end by the neutral element. */
#if defined(LANE_NUMBERS) && !input_ALIGNED
#define WITHIN(position, value, neutral) (LANE_NUMBERS < fibers.length - (position) ? (value) : (vec)(neutral))
#else
#define WITHIN(position, value, neutral) (value)
#endif

/* A long sum is accurate if it is made of chunks. The errors within and between them are least where a chunk has about
 * the square root of a work-item's terms, which 1 << (bits / 2) estimates. */
#define TERM_COUNT_BITS (32 - clz(fibers.span / (LOCAL_SIZE * FIBER_STEP)))
#define SUMMATION_CHUNK (max(256, 1 << (TERM_COUNT_BITS / 2)) * LOCAL_SIZE * FIBER_STEP)

/* What work-items pass to each other. After FOLD, one lane says it all. */
#if ALONG_FIBER && WIDTH > 1
typedef NUMBER shared_value;
#define SHARED_VALUE(value) (value).x
#else
typedef vec shared_value;
#define SHARED_VALUE(value) (value)
#endif

#if !USES_SUB_GROUPS
#define REDUCE_SHARED GROUP_REDUCE
#elif ALONG_FIBER || WIDTH == 1
#define REDUCE_SHARED(scratch, value, COMBINE) REDUCE_BY_SUB_GROUPS(scratch, value, COMBINE, SUB_GROUP(COMBINE)(value))
#else
#define REDUCE_SHARED(scratch, value, COMBINE)                                                                        \
    REDUCE_BY_SUB_GROUPS(scratch, value, COMBINE,                                                                     \
                         (vec)(SUB_GROUP(COMBINE)(value.x), SUB_GROUP(COMBINE)(value.y), SUB_GROUP(COMBINE)(value.z), \
                               SUB_GROUP(COMBINE)(value.w)))
#endif

/* Declares `total`, the combination of `term` over the fiber of `input`. The term is an expression
 * in the element x. The kernel has declared a `scratch` of shared_value. */
#define REDUCE_FIBER(reduction, total, term, neutral, COMBINE)                   \
    vec total = (neutral);                                                       \
    if (READS_SEGMENT(reduction)) {                                              \
        for (int start = own.start; start < own.end; start += SUMMATION_CHUNK) { \
            vec part = (neutral);                                                \
            FOR_FIBER(position, start, min(start + SUMMATION_CHUNK, own.end)) {  \
                const vec x = LOAD_VECTOR(input, FIBER_OFFSET(position));        \
                const vec addition = WITHIN(position, term, neutral);            \
                part = COMBINE(part, addition);                                  \
            }                                                                    \
            total = COMBINE(total, part);                                        \
        }                                                                        \
        FOLD(total, COMBINE)                                                     \
    } else if (ROUND > (reduction)) {                                            \
        FOR_INTERLEAVED(other, fibers.segments) {                                \
            const vec part = LOAD_VECTOR(partials, PARTIAL(reduction, other));   \
            total = COMBINE(total, part);                                        \
        }                                                                        \
    }                                                                            \
    shared_value total##_shared = SHARED_VALUE(total);                           \
    REDUCE_SHARED(scratch, total##_shared, COMBINE);                             \
    total = total##_shared;                                                      \
    KEEP_PARTIAL(reduction, STORE_LANES(partials, PARTIAL(reduction, own.segment), total, WIDTH))
