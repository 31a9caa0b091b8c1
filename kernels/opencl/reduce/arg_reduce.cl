/* ArgMax and ArgMin, and with MARKS, Hardmax. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_arg_reduce_arguments {
    prt_cl_lanes lanes;
    unsigned largest, last_of_ties;
} prt_cl_arg_reduce_arguments;

typedef struct candidate {
    NUMBER value;
    int position; /* -1 for none */
} candidate;

INLINE candidate better(candidate a, candidate b, bool largest, bool last_of_ties)
{
    const bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
    const bool tied = a.value == b.value || a_is_nan && b_is_nan;
    const bool b_wins = tied ? (b.position > a.position) == last_of_ties
                             : b_is_nan || (largest ? b.value > a.value : b.value < a.value);
    const bool takes_b = a.position < 0 || b.position >= 0 && b_wins;
    const candidate chosen = {takes_b ? b.value : a.value, takes_b ? b.position : a.position};

    return chosen;
}

#define BETTER(a, b) better(a, b, arguments.largest, arguments.last_of_ties)

KERNEL arg_reduce(uint items, prt_cl_arg_reduce_arguments arguments, OUTPUT(output), INPUT(input))
{
    DECLARE_SHARED(candidate, shared);
    BEGIN_ITEM(item);
    const prt_cl_lanes lanes = arguments.lanes;
    const lane own = lane_of(item, lanes);
    candidate best = {0, -1};

    FOR_TURNS(position, lanes.length) {
        const candidate next = {LOAD(input, LANE_OFFSET(position)), position};

        best = BETTER(best, next);
    }
    COMBINE_TEAM(shared, best, BETTER)
#if MARKS
    FOR_TURNS(position, lanes.length)
        STORE(output, LANE_OFFSET(position), position == best.position ? 1.f : 0.f);
#else
    if (MEMBER == 0)
        STORE(output, own.result, best.position);
#endif
}
