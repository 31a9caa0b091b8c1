/* CumSum and CumProd. Each member totals a stretch of the lane, and then writes it from the earlier members' total. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_cumulative_arguments {
    prt_cl_lanes lanes;
    unsigned is_product, exclusive, reverse;
} prt_cl_cumulative_arguments;

#if IS_REAL
#define BITS float
#endif

#define ACCUMULATE(a, b) (arguments.is_product ? WRAPPED_PRODUCT(a, b) : WRAPPED_SUM(a, b))
#define PLACE(step) LANE_OFFSET(arguments.reverse ? lanes.length - 1 - (step) : (step))

/* Takes one more element. A sum of floats is Kahan's: `excess` is what rounding has added to it so far. */
INLINE NUMBER advance(const prt_cl_cumulative_arguments arguments, NUMBER running, NUMBER element, NUMBER *excess)
{
#if IS_REAL
    if (!arguments.is_product) {
        const float term = element - *excess, sum = running + term;

        *excess = isfinite(sum) ? (sum - running) - term : 0;
        return sum;
    }
#endif
    return ACCUMULATE(running, element);
}

KERNEL cumulative(uint items, prt_cl_cumulative_arguments arguments, OUTPUT(output), INPUT(input))
{
    DECLARE_SHARED(NUMBER, shared);
    BEGIN_ITEM(item);
    const prt_cl_lanes lanes = arguments.lanes;
    const lane own = lane_of(item, lanes);
    NUMBER running = arguments.is_product, excess = 0;

#if TEAM > 1
    NUMBER part = running, total = running, part_excess = 0;

    FOR_STRETCH(step, lanes.length)
        part = advance(arguments, part, LOAD(input, PLACE(step)), &part_excess);
    SCAN_TEAM(shared, part, running, total, ACCUMULATE)
#endif
    FOR_STRETCH(step, lanes.length) {
        const NUMBER next = advance(arguments, running, LOAD(input, PLACE(step)), &excess);

        STORE(output, PLACE(step), arguments.exclusive ? running : next);
        running = next;
    }
}
