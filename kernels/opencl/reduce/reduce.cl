/* The reductions, and the global pools. The host defines REDUCE_name for one of them; the default is a sum. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/functions.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"

#if IS_REAL
#define ADD SUM
#define MULTIPLY PRODUCT
#else
#define ADD WRAPPED_SUM
#define MULTIPLY WRAPPED_PRODUCT
#endif

KERNEL reduce(uint items, prt_cl_fibers args, OUTPUT(output), INPUT(input), OUTPUT(partials))
{
    DECLARE_LOCAL(shared_value, scratch);
    BEGIN_FIBER(args);

#if defined(REDUCE_MAX)
    REDUCE_FIBER(0, result, x, LOWEST, LARGER);
#elif defined(REDUCE_MIN)
    REDUCE_FIBER(0, result, x, HIGHEST, SMALLER);
#elif defined(REDUCE_PROD)
    REDUCE_FIBER(0, result, x, 1, MULTIPLY);
#elif defined(REDUCE_L1)
    REDUCE_FIBER(0, result, APPLY_abs, 0, ADD);
#elif defined(REDUCE_L2) || defined(REDUCE_SUM_SQUARE)
    REDUCE_FIBER(0, result, MULTIPLY(x, x), 0, ADD);
#elif defined(REDUCE_LOG_SUM_EXP)
    REDUCE_FIBER(0, largest, x, LOWEST, LARGER);
    const vec shift = isfinite(largest) ? largest : 0;
    REDUCE_FIBER(1, result, exponential(x - shift), 0, ADD);
    result = log(result) + shift;
#else
    REDUCE_FIBER(0, result, x, 0, ADD);
#endif

#if defined(REDUCE_MEAN)
    result = exact_quotients(result, (float)max(fibers.length, 1));
#elif defined(REDUCE_L2)
    result = exact_root(result);
#elif defined(REDUCE_LOG_SUM)
    result = log(result);
#endif
    if (own.leads)
        STORE_LANES(output, own.result, result, own.count);
}
