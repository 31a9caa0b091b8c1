/* With APPLIES, LayerNormalization whose scale and bias lie along the lane. Otherwise, each lane's mean and inverse
 * deviation, for a later launch to apply.
 *
 * Where a lane's values nearly agree, the inverse deviation magnifies the mean's last bits. So the mean is found from the
 * distances to the first value, and is kept as the nearest float and the rest. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_standardize_arguments {
    prt_cl_lanes lanes;
    float epsilon;
    unsigned is_rms, has_bias;
} prt_cl_standardize_arguments;

KERNEL layer_norm(uint items, prt_cl_standardize_arguments arguments, INPUT(input),
#if APPLIES
                   OUTPUT(output), INPUT(scale), INPUT(bias)
#else
                   OUTPUT(means), OUTPUT(rests), OUTPUT(factors)
#endif
)
{
    DECLARE_SHARED(vec, shared);
    BEGIN_ITEM(item);
    const prt_cl_lanes lanes = arguments.lanes;
    const lane own = lane_of(item, lanes);

    const vec first = ALONG ? (vec)LOAD(input, own.first) : LOAD_VECTOR(input, own.first);
    REDUCE_LANE(distances, x - first, 0, SUM)
    const vec distance = distances / (float)lanes.length;
    const vec mean = arguments.is_rms ? (vec)0 : first + distance;
    const vec rest = arguments.is_rms ? (vec)0 : distance - (mean - first);
    REDUCE_LANE(squares, (x - mean - rest) * (x - mean - rest), 0, SUM)
    const vec factor = 1 / sqrt(squares / (float)lanes.length + arguments.epsilon);

#if APPLIES
    FOR_LANE(position, 0, lanes.length) {
        vec value = (LOAD_VECTOR(input, LANE_OFFSET(position)) - mean - rest) * factor * LOAD_VECTOR(scale, position);

        if (arguments.has_bias)
            value += LOAD_VECTOR(bias, position);
        STORE_LANES(output, LANE_OFFSET(position), value, LANE_COUNT(position));
    }
#else
    if (MEMBER == 0) {
        STORE_LANES(means, own.result, mean, own.count);
        STORE_LANES(rests, own.result, rest, own.count);
        STORE_LANES(factors, own.result, factor, own.count);
    }
#endif
}
