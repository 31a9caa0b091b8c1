/* Lets Oclgrind check for uninitialised values. Kernels may load a buffer's slack, and one uninitialised lane makes it
 * distrust a whole vector. It also forgets the rest of a buffer when the host writes a part. So with these functions a
 * kernel fills each new buffer's slack with NaN, and the host writes only whole buffers. */
#ifndef TESTS_BACKENDS_OPENCL_SLACK_H
#define TESTS_BACKENDS_OPENCL_SLACK_H

#include "backends/opencl/device/api.h"

void initialise_slack(prt_cl_api *api);

#endif
