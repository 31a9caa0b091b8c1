/* ArgMax and ArgMin, and with IS_HARDMAX, Hardmax. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_arg_reduce_args {
    prt_cl_fibers fibers;
    unsigned largest, last_of_ties;
} prt_cl_arg_reduce_args;

#define IS_NAN(x) ((x) != (x)) /* of an integer too */

/* Whether the second element beats the first. A position of -1 stands for none, and a NaN beats every number. */
INLINE bool beats(NUMBER a, int a_position, NUMBER b, int b_position, bool largest, bool last_of_ties)
{
    const bool a_is_nan = IS_NAN(a), b_is_nan = IS_NAN(b);
    const bool tied = a == b || (a_is_nan && b_is_nan);
    const bool b_wins_tie = (b_position > a_position) == last_of_ties;
    const bool b_is_beyond = largest ? b > a : b < a;
    const bool b_wins = tied ? b_wins_tie : b_is_nan || b_is_beyond;

    return a_position < 0 || (b_position >= 0 && b_wins);
}

/* Work-items share only positions, since a struct would pass through private memory. */
#define ELEMENT(position) LOAD(input, FIBER_OFFSET(max(position, 0)))
#define BETTER(a, b) (beats(ELEMENT(a), a, ELEMENT(b), b, args.largest, args.last_of_ties) ? (b) : (a))

/* A segment's partial result is the position of its best element. */
KERNEL arg_reduce(uint items, prt_cl_arg_reduce_args args, OUTPUT(output), INPUT(input), OUTPUT(partials))
{
    DECLARE_LOCAL(int, scratch);
    BEGIN_FIBER(args.fibers);
    NUMBER best_value = 0;
    int best = -1;

    FOR_INTERLEAVED(number, READS_SEGMENT(0) ? own.end - own.start : fibers.segments) {
        const int position = READS_SEGMENT(0) ? own.start + number : LOAD(partials, PARTIAL(0, number));
        const NUMBER value = LOAD(input, FIBER_OFFSET(position));

        if (beats(best_value, best, value, position, args.largest, args.last_of_ties)) {
            best_value = value;
            best = position;
        }
    }
    GROUP_REDUCE(scratch, best, BETTER);
    KEEP_PARTIAL(0, STORE(partials, PARTIAL(0, own.segment), best));
#if IS_HARDMAX
    FOR_FIBER(position, own.start, own.end)
        STORE(output, FIBER_OFFSET(position), position == best ? 1.f : 0.f);
#else
    if (own.leads)
        STORE(output, own.result, best);
#endif
}
