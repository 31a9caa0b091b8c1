/* CumSum and CumProd. Each work-item totals one chunk of the fiber. A scan gives it the total of the earlier chunks,
 * from which it goes through its own again and writes the results. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_cumulative_args {
    prt_cl_fibers fibers;
    unsigned is_product, exclusive, reverse;
} prt_cl_cumulative_args;

#if IS_REAL
#define BITS float
#endif

#define ACCUMULATE(a, b) (args.is_product ? WRAPPED_PRODUCT(a, b) : WRAPPED_SUM(a, b))
#define PLACE(step) FIBER_OFFSET(args.reverse ? fibers.length - 1 - (step) : (step))

/* Takes one more element. A sum of floats is Kahan's: `excess` is what rounding has added to it so far. */
INLINE NUMBER advance(const prt_cl_cumulative_args args, NUMBER running, NUMBER element, NUMBER *excess)
{
#if IS_REAL
    if (!args.is_product) {
        const float term = element - *excess, sum = running + term;

        *excess = isfinite(sum) ? (sum - running) - term : 0;
        return sum;
    }
#endif
    return ACCUMULATE(running, element);
}

KERNEL cumulative(uint items, prt_cl_cumulative_args args, OUTPUT(output), INPUT(input))
{
    DECLARE_LOCAL(NUMBER, scratch);
    BEGIN_ITEM(item);
    const prt_cl_fibers fibers = args.fibers;
    const fiber own = fiber_of(item, fibers);
    NUMBER running = args.is_product, excess = 0;

#if LOCAL_SIZE > 1
    NUMBER part = running, total = running, part_excess = 0;

    FOR_CHUNK(step, fibers.length)
        part = advance(args, part, LOAD(input, PLACE(step)), &part_excess);
    GROUP_SCAN(scratch, part, running, total, ACCUMULATE);
#endif
    FOR_CHUNK(step, fibers.length) {
        const NUMBER next = advance(args, running, LOAD(input, PLACE(step)), &excess);

        STORE(output, PLACE(step), args.exclusive ? running : next);
        running = next;
    }
}
