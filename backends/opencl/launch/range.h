/* The global and local sizes with which a launch is enqueued. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_RANGE_H
#define PRT_BACKENDS_OPENCL_LAUNCH_RANGE_H

#include "backends/opencl/launch/launch.h"

/* For a launch that has items, in work-groups of at most `group_size`, which is a power of two. */
prt_cl_range prt_cl_range_of(const prt_cl_device *device, const prt_cl_launch *launch, size_t group_size);

#endif
