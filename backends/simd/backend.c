/* The simd backend: our own micro-kernels, in the widest instruction set that the processor runs. */
#include "backends/backends.h"
#include "backends/simd/claims.h"
#include "backends/simd/integer.h"

static prt_status open_simd(const prt_options *options, void **shared, prt_error *error)
{
    prt_processor processor;

    PRT_TRY(prt_processor_detect(&processor, error));
    prt_simd *simd = prt_allocate(&options->allocator, 1, sizeof *simd);
    if (!simd)
        return prt_out_of_memory(error);
    *simd = (prt_simd){processor, &options->allocator};
    *shared = simd;
    return PRT_OK;
}

static void close_simd(void *shared)
{
    prt_release(((prt_simd *)shared)->allocator, shared);
}

const prt_backend prt_backend_simd = {
    .name = "simd",
    .open = open_simd,
    .close = close_simd,
    .claims =
        {
            [PRT_FAMILY_ELEMENTWISE] = prt_simd_claim_elementwise,
            [PRT_FAMILY_REDUCE] = prt_simd_claim_reduce,
            [PRT_FAMILY_SOFTMAX] = prt_simd_claim_softmax,
            [PRT_FAMILY_BATCH_NORMALIZATION] = prt_simd_claim_batch_normalization,
            [PRT_FAMILY_LAYER_NORMALIZATION] = prt_simd_claim_layer_normalization,
            [PRT_FAMILY_GROUP_NORMALIZATION] = prt_simd_claim_group_normalization,
            [PRT_FAMILY_CONV] = prt_simd_claim_conv,
            [PRT_FAMILY_CONV_TRANSPOSE] = prt_simd_claim_conv_transpose,
            [PRT_FAMILY_CONV_BLOCK] = prt_simd_claim_conv_block,
            [PRT_FAMILY_POOL] = prt_simd_claim_pool,
            [PRT_FAMILY_MATMUL] = prt_simd_claim_matmul,
            [PRT_FAMILY_RECURRENT] = prt_simd_claim_recurrent,
            [PRT_FAMILY_ATTENTION] = prt_simd_claim_attention,
            [PRT_FAMILY_QUANTIZE] = prt_simd_claim_quantize,
            [PRT_FAMILY_DEQUANTIZE] = prt_simd_claim_dequantize,
            [PRT_FAMILY_DYNAMIC_QUANTIZE] = prt_simd_claim_dynamic_quantize,
            [PRT_FAMILY_INTEGER_CONV] = prt_simd_claim_integer_conv,
            [PRT_FAMILY_INTEGER_MATMUL] = prt_simd_claim_integer_matmul,
            [PRT_FAMILY_INTEGER_BINARY] = prt_simd_claim_integer_binary,
            [PRT_FAMILY_INTEGER_POOL] = prt_simd_claim_integer_pool,
            [PRT_FAMILY_INTEGER_SOFTMAX] = prt_simd_claim_integer_softmax,
            [PRT_FAMILY_INTEGER_CONCAT] = prt_simd_claim_integer_concat,
            [PRT_FAMILY_LOOKUP] = prt_simd_claim_lookup,
        },
};
