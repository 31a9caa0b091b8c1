/* ArgMax and ArgMin, and with IS_HARDMAX, Hardmax. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_arg_reduce_args {
    prt_cl_fibers fibers;
    unsigned largest, last_of_ties;
} prt_cl_arg_reduce_args;

typedef struct candidate {
    NUMBER value;
    int position; /* -1 for none */
} candidate;

/* A NaN beats every number. */
INLINE candidate better(candidate a, candidate b, bool largest, bool last_of_ties)
{
    const bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
    const bool tied = a.value == b.value || (a_is_nan && b_is_nan);
    const bool b_wins_tie = (b.position > a.position) == last_of_ties;
    const bool b_is_beyond = largest ? b.value > a.value : b.value < a.value;
    const bool b_wins = tied ? b_wins_tie : b_is_nan || b_is_beyond;
    const bool takes_b = a.position < 0 || (b.position >= 0 && b_wins);
    const candidate chosen = {takes_b ? b.value : a.value, takes_b ? b.position : a.position};

    return chosen;
}

#define BETTER(a, b) better(a, b, args.largest, args.last_of_ties)

/* A segment's partial result is the position of its best element. */
KERNEL arg_reduce(uint items, prt_cl_arg_reduce_args args, OUTPUT(output), INPUT(input), OUTPUT(partials))
{
    DECLARE_LOCAL(candidate, scratch);
    BEGIN_FIBER(args.fibers);
    candidate best = {0, -1};

    FOR_INTERLEAVED(number, READS_SEGMENT(0) ? own.end - own.start : fibers.segments) {
        const int position = READS_SEGMENT(0) ? own.start + number : LOAD(partials, PARTIAL(0, number));
        const candidate next = {LOAD(input, FIBER_OFFSET(position)), position};

        best = BETTER(best, next);
    }
    GROUP_REDUCE(scratch, best, BETTER);
    if (IS_SEGMENTED && ROUND == 0) {
        if (LOCAL_ID == 0)
            STORE(partials, PARTIAL(0, own.segment), best.position);
        return;
    }
#if IS_HARDMAX
    FOR_FIBER(position, own.start, own.end)
        STORE(output, FIBER_OFFSET(position), position == best.position ? 1.f : 0.f);
#else
    if (LEADS_FIBER)
        STORE(output, own.result, best.position);
#endif
}
