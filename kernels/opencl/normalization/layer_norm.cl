/* With APPLIES, LayerNormalization and RMSNormalization whose scale and bias lie along the fiber. Otherwise, each
 * fiber's mean and inverse deviation, for a later launch to apply; the group and instance normalisations use that too.
 *
 * Where a fiber's values nearly agree, the inverse deviation magnifies the mean's last bits. So the mean is found from
 * the distances to the first value, and is kept in two parts: the nearest float, and the residual. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

typedef struct prt_cl_layer_norm_args {
    prt_cl_fibers fibers;
    float epsilon;
    unsigned is_rms, has_bias;
} prt_cl_layer_norm_args;

KERNEL layer_norm(uint items, prt_cl_layer_norm_args args, INPUT(input),
#if APPLIES
                  OUTPUT(output), INPUT(scale), INPUT(bias),
#else
                  OUTPUT(means), OUTPUT(residuals), OUTPUT(inverse_deviations),
#endif
                  OUTPUT(partials))
{
    DECLARE_LOCAL(shared_value, scratch);
    BEGIN_FIBER(args.fibers);

    const vec first = ALONG_FIBER ? (vec)LOAD(input, own.first) : LOAD_VECTOR(input, own.first);
    REDUCE_FIBER(0, distances, x - first, 0, SUM);
    const vec distance = distances / (float)fibers.length;
    const vec mean = args.is_rms ? (vec)0 : first + distance;
    const vec residual = args.is_rms ? (vec)0 : distance - (mean - first);
    REDUCE_FIBER(1, squares, (x - mean - residual) * (x - mean - residual), 0, SUM);
    const vec inverse_deviation = 1 / sqrt(squares / (float)fibers.length + args.epsilon);

#if APPLIES
    FOR_FIBER(position, own.start, own.end) {
        vec value = (LOAD_VECTOR(input, FIBER_OFFSET(position)) - mean - residual) * inverse_deviation *
                    LOAD_VECTOR(scale, position);

        if (args.has_bias)
            value += LOAD_VECTOR(bias, position);
        STORE_LANES(output, FIBER_OFFSET(position), value, LANE_COUNT(position));
    }
#else
    if (own.leads) {
        STORE_LANES(means, own.result, mean, own.count);
        STORE_LANES(residuals, own.result, residual, own.count);
        STORE_LANES(inverse_deviations, own.result, inverse_deviation, own.count);
    }
#endif
}
