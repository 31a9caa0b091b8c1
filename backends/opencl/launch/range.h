/* The global and local sizes with which a launch is enqueued. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_RANGE_H
#define PRT_BACKENDS_OPENCL_LAUNCH_RANGE_H

#include "backends/opencl/launch/launch.h"

typedef struct prt_cl_range {
    cl_uint rank;
    cl_uint items; /* the kernel's first parameter. For patches, it counts the positions along the last dimension */
    size_t global[3], local[3];
} prt_cl_range;

/* For a launch that has items. */
prt_cl_range prt_cl_range_of(const prt_cl_device *device, const prt_cl_launch *launch);

#endif
