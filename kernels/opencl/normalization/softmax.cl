/* Softmax, and with LOGARITHM, LogSoftmax. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

KERNEL softmax(uint items, prt_cl_fibers args, OUTPUT(output), INPUT(input), OUTPUT(partials))
{
    DECLARE_LOCAL(shared_value, scratch);
    BEGIN_FIBER(args);

    /* The sum of the exponentials passes on a NaN. */
    REDUCE_FIBER(0, largest, x, LOWEST, LARGER_NUMBER);
    REDUCE_FIBER(1, sum, exponential(x - largest), 0, SUM);
    const vec normaliser = LOGARITHM ? log(sum) : 1 / sum;

    FOR_FIBER(position, own.start, own.end) {
        const vec x = LOAD_VECTOR(input, FIBER_OFFSET(position)) - largest;

        STORE_LANES(output, FIBER_OFFSET(position), LOGARITHM ? x - normaliser : exponential(x) * normaliser,
                    LANE_COUNT(position));
    }
}
