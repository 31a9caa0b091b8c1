/* Walking along the middle axis of a dense [outer, length, inner] tensor. A fiber is the `length` elements that share
 * their outer and inner index. With ALONG_FIBER, inner is 1 and a vector holds consecutive elements of one fiber.
 * Otherwise it holds one element from each of WIDTH neighbouring fibers.
 *
 * A kernel that uses these macros has `fibers`, its arguments' prt_cl_fibers, and `own`, its item's fiber. */

typedef struct fiber {
    int first;  /* the offset of its first element */
    int result; /* its offset in an output that has one element for each fiber */
    int count;  /* the fibers from this one to the end of the inner axis */
} fiber;

INLINE fiber fiber_of(uint item, const prt_cl_fibers fibers)
{
    const int inner = ALONG_FIBER ? 0 : take_coordinate(&item, (fibers.inner + WIDTH - 1) / WIDTH) * WIDTH;
    const fiber found = {.first = item * fibers.length * fibers.inner + inner,
                         .result = item * fibers.inner + inner,
                         .count = fibers.inner - inner};

    return found;
}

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
#ifdef LANE_NUMBERS
#define WITHIN(position, value, neutral) (LANE_NUMBERS < fibers.length - (position) ? (value) : (vec)(neutral))
#else
#define WITHIN(position, value, neutral) (value)
#endif

/* A long sum is accurate if it is made of chunks. The errors within and between them are least where a chunk has about
 * the square root of a work-item's terms, which 1 << (bits / 2) estimates. */
#define TERM_COUNT_BITS (32 - clz(fibers.length / (LOCAL_SIZE * FIBER_STEP)))
#define SUMMATION_CHUNK (max(256, 1 << (TERM_COUNT_BITS / 2)) * LOCAL_SIZE * FIBER_STEP)

/* Declares `total`, the combination of `term` over the fiber of `input`. The term is an expression in the element x.
 * The kernel has declared `scratch` for GROUP_REDUCE. */
#define REDUCE_FIBER(total, term, neutral, COMBINE)                               \
    vec total = (neutral);                                                        \
    for (int start = 0; start < fibers.length; start += SUMMATION_CHUNK) {        \
        vec part = (neutral);                                                     \
        FOR_FIBER(position, start, min(start + SUMMATION_CHUNK, fibers.length)) { \
            const vec x = LOAD_VECTOR(input, FIBER_OFFSET(position));             \
            const vec addition = WITHIN(position, term, neutral);                 \
            part = COMBINE(part, addition);                                       \
        }                                                                         \
        total = COMBINE(total, part);                                             \
    }                                                                             \
    GROUP_REDUCE(scratch, total, COMBINE);                                        \
    FOLD(total, COMBINE)
