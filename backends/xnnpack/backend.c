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
            [PRT_FAMILY_CONV] = prt_xnn_claim_conv,
            [PRT_FAMILY_CONV_TRANSPOSE] = prt_xnn_claim_conv,
            [PRT_FAMILY_MATMUL] = prt_xnn_claim_matmul,
            [PRT_FAMILY_POOL] = prt_xnn_claim_pool,
            [PRT_FAMILY_REDUCE] = prt_xnn_claim_reduce,
            [PRT_FAMILY_SOFTMAX] = prt_xnn_claim_softmax,
            [PRT_FAMILY_RESIZE] = prt_xnn_claim_resize,
            [PRT_FAMILY_ELEMENTWISE] = prt_xnn_claim_elementwise,
            [PRT_FAMILY_INTEGER_CONV] = prt_xnn_claim_integer_product,
            [PRT_FAMILY_INTEGER_MATMUL] = prt_xnn_claim_integer_product,
            [PRT_FAMILY_INTEGER_BINARY] = prt_xnn_claim_integer_binary,
        },
#endif
};
