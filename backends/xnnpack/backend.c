/* The xnnpack backend: XNNPACK's operators on the context's threads. */
#include "backends/backends.h"
#include "backends/xnnpack/operation.h"
#include "xnnpack_claims.h"
#include "xnnpack_generation.h"

/* Nothing undoes this, since the application and other plans may be using XNNPACK too. */
static prt_status open_xnnpack(const prt_options *options, void **shared, prt_error *error)
{
    (void)options;
    *shared = NULL;
#if PRT_XNNPACK_GENERATION > 0
    return prt_xnn_initialize(error);
#else
    return prt_fail(error, PRT_UNSUPPORTED, "this build has no XNNPACK: it was made with XNNPACK=0");
#endif
}

const prt_backend prt_backend_xnnpack = {
    .name = "xnnpack",
    .open = open_xnnpack,
    .claims = PRT_XNNPACK_CLAIMS,
};
