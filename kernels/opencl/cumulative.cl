/* CumSum and CumProd. Each member totals a stretch of the lane, and then writes it from the earlier members' total. */
#include "arguments.h"
#include "common.cl"
#include "team.cl"
#include "lanes.cl"

#if IS_REAL
#define BITS float
#endif

#define ACCUMULATE(a, b) (arguments.is_product ? WRAPPED_PRODUCT(a, b) : WRAPPED_SUM(a, b))
#define PLACE(step) LANE_OFFSET(arguments.reverse ? lanes.length - 1 - (step) : (step))

KERNEL cumulative(uint items, prt_cl_cumulative_arguments arguments, OUTPUT(output), INPUT(input))
{
    DECLARE_SHARED(NUMBER, shared);
    BEGIN_ITEM(item);
    const prt_cl_lanes lanes = arguments.lanes;
    const lane own = lane_of(item, lanes);
    NUMBER running = arguments.is_product;

#if TEAM > 1
    NUMBER part = running, total = running;

    FOR_STRETCH(step, lanes.length)
        part = ACCUMULATE(part, LOAD(input, PLACE(step)));
    SCAN_TEAM(shared, part, running, total, ACCUMULATE)
#endif
    FOR_STRETCH(step, lanes.length) {
        const NUMBER next = ACCUMULATE(running, LOAD(input, PLACE(step)));

        STORE(output, PLACE(step), arguments.exclusive ? running : next);
        running = next;
    }
}
