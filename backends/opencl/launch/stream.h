/* The definitions that kernels/opencl/common/stream.cl needs. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_STREAM_H
#define PRT_BACKENDS_OPENCL_LAUNCH_STREAM_H

#include "backends/opencl/launch/launch.h"

/* Below this, multiplying by an inverse in float gives exact quotients, even on a device that rounds towards zero. */
enum { PRT_CL_MAX_INVERTED = 1 << 21 };

/* For a kernel that calls take_outer_coordinate, on `outer` positions. */
static inline void prt_cl_define_outer(prt_cl_builder *builder, size_t outer)
{
    prt_cl_define(builder, "INVERTS", !prt_cl_is_on_cpu(builder->step) && outer < PRT_CL_MAX_INVERTED);
}

static inline float prt_cl_inverse(int64_t length)
{
    return 1 / (float)PRT_MAX(length, 1);
}

#endif
