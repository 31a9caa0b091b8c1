/* The xnnpack backend: XNNPACK's operators on the context's threads. */
#include "backends/backends.h"
#include "backends/xnnpack/operation.h"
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
#if PRT_XNNPACK_GENERATION > 0
    .claims =
        {
            PRT_CLAIM(CONV, prt_xnn_claim_conv),
            PRT_CLAIM(CONV_TRANSPOSE, prt_xnn_claim_conv),
            PRT_CLAIM(MATMUL, prt_xnn_claim_matmul),
            PRT_CLAIM(POOL, prt_xnn_claim_pool),
            PRT_CLAIM(REDUCE, prt_xnn_claim_reduce),
            PRT_CLAIM(SOFTMAX, prt_xnn_claim_softmax),
            PRT_CLAIM(RESIZE, prt_xnn_claim_resize),
            PRT_CLAIM(ELEMENTWISE, prt_xnn_claim_elementwise),
            PRT_CLAIM(INTEGER_CONV, prt_xnn_claim_integer_product),
            PRT_CLAIM(INTEGER_MATMUL, prt_xnn_claim_integer_product),
            PRT_CLAIM(INTEGER_BINARY, prt_xnn_claim_integer_binary),
        },
#endif
};
