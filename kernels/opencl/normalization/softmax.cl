/* Softmax, and with LOGARITHM, LogSoftmax. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

/* A NaN reaches the sum anyway. */
#define LARGER_NUMBER(a, b) ((a) > (b) ? (a) : (b))

KERNEL softmax(uint items, prt_cl_lanes lanes, OUTPUT(output), INPUT(input))
{
    DECLARE_SHARED(vec, shared);
    BEGIN_ITEM(item);
    const lane own = lane_of(item, lanes);

    REDUCE_LANE(largest, x, LOWEST, LARGER_NUMBER)
    REDUCE_LANE(sum, exponential(x - largest), 0, SUM)
    const vec normaliser = LOGARITHM ? log(sum) : 1 / sum;

    FOR_LANE(position, 0, lanes.length) {
        const vec x = LOAD_VECTOR(input, LANE_OFFSET(position)) - largest;

        STORE_LANES(output, LANE_OFFSET(position), LOGARITHM ? x - normaliser : exponential(x) * normaliser,
                    LANE_COUNT(position));
    }
}
