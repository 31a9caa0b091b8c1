/* Softmax, and with LOGARITHM, LogSoftmax. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

/* Unlike LARGER, this need not pass on a NaN, because the sum of the exponentials will. */
#define LARGER_NUMBER(a, b) ((a) > (b) ? (a) : (b))

KERNEL softmax(uint items, prt_cl_fibers fibers, OUTPUT(output), INPUT(input))
{
    DECLARE_LOCAL(vec, scratch);
    BEGIN_ITEM(item);
    const fiber own = fiber_of(item, fibers);

    REDUCE_FIBER(largest, x, LOWEST, LARGER_NUMBER);
    REDUCE_FIBER(sum, exponential(x - largest), 0, SUM);
    const vec normaliser = LOGARITHM ? log(sum) : 1 / sum;

    FOR_FIBER(position, 0, fibers.length) {
        const vec x = LOAD_VECTOR(input, FIBER_OFFSET(position)) - largest;

        STORE_LANES(output, FIBER_OFFSET(position), LOGARITHM ? x - normaliser : exponential(x) * normaliser,
                    LANE_COUNT(position));
    }
}
