/* CumSum and CumProd. An item is a segment of a fiber, of which each work-item totals one chunk. A scan gives it the
 * total of the earlier chunks, from which it goes through its own again and writes the results. Where a fiber has
 * several segments, a first round only puts their totals into `totals`. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"

typedef struct prt_cl_cumulative_args {
    prt_cl_segments segments;
    int fibers, inner;
    unsigned is_product, exclusive, reverse;
} prt_cl_cumulative_args;

#if IS_REAL
#define BITS float
#endif

#define ACCUMULATE(a, b) (is_product ? WRAPPED_PRODUCT(a, b) : WRAPPED_SUM(a, b))

/* Takes one more element. A sum of floats is Kahan's: `excess` is what rounding has added to it so far. */
INLINE NUMBER advance(bool is_product, NUMBER running, NUMBER element, NUMBER *excess)
{
#if IS_REAL
    if (!is_product) {
        const float term = element - *excess, sum = running + term;

        *excess = isfinite(sum) ? (sum - running) - term : 0;
        return sum;
    }
#endif
    return ACCUMULATE(running, element);
}

KERNEL cumulative(uint items, prt_cl_cumulative_args args, OUTPUT(output), INPUT(input), OUTPUT(totals))
{
    DECLARE_LOCAL(NUMBER, scratch);
    BEGIN_ITEM(item);
    uint segment = item;
    const uint fiber = take_coordinate(&segment, args.fibers);
    uint outer = fiber;
    const int inner = take_coordinate(&outer, args.inner);
    const int first = segment * args.segments.span, length = min(args.segments.span, args.segments.length - first);
    const int position = args.reverse ? args.segments.length - 1 - first : first;
    const int start = (outer * args.segments.length + position) * args.inner + inner;
    const int stride = args.reverse ? -args.inner : args.inner;
    const bool is_product = args.is_product, only_totals = ROUND == 0 && args.segments.count > 1;
    NUMBER running = is_product, total = running, part = running, excess = 0;

    FOR_CHUNK(step, LOCAL_SIZE > 1 || only_totals ? length : 0)
        part = advance(is_product, part, LOAD(input, start + step * stride), &excess);
    GROUP_SCAN(scratch, part, running, total, ACCUMULATE);
    if (only_totals && LOCAL_ID == 0)
        STORE(totals, item, total);
    if (ROUND > 0) {
        NUMBER unused = is_product;

        part = total = is_product;
        excess = 0;
        FOR_CHUNK(earlier, (int)segment)
            part = advance(is_product, part, LOAD(totals, earlier * args.fibers + fiber), &excess);
        GROUP_SCAN(scratch, part, unused, total, ACCUMULATE);
        running = ACCUMULATE(total, running);
    }
    excess = 0;
    FOR_CHUNK(step, only_totals ? 0 : length) {
        const NUMBER next = advance(is_product, running, LOAD(input, start + step * stride), &excess);

        STORE(output, start + step * stride, args.exclusive ? running : next);
        running = next;
    }
}
