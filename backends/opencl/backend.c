/* The OpenCL backend, with the claims that the build collects from ops/. */
#include "backends/backends.h"
#include "backends/opencl/launch/claim.h"
#include "opencl_claims.h"

const prt_backend prt_backend_opencl = {
    .name = "opencl",
    .open = prt_cl_open,
    .close = prt_cl_close,
    .begin_session = prt_cl_begin_session,
    .end_session = prt_cl_end_session,
    .claims = PRT_OPENCL_CLAIMS,
    .memory = &prt_cl_memory,
};
