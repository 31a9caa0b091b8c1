/* The simd backend: our own micro-kernels, in the widest instruction set that the processor runs. */
#include "backends/backends.h"
#include "backends/simd/claims.h"
#include "backends/simd/int8/int8.h"
#include "backends/simd/ops/movement.h"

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
            PRT_CLAIM(PAD, prt_simd_claim_pad),
            PRT_CLAIM(RESIZE, prt_simd_claim_resize),
            PRT_CLAIM(GATHER, prt_simd_claim_gather),
            PRT_CLAIM(GATHER_ND, prt_simd_claim_indexed_blocks),
            PRT_CLAIM(GATHER_ELEMENTS, prt_simd_claim_indexed_blocks),
            PRT_CLAIM(SCATTER_ND, prt_simd_claim_scatter),
            PRT_CLAIM(SCATTER_ELEMENTS, prt_simd_claim_scatter),
            PRT_CLAIM(GRID_SAMPLE, prt_simd_claim_grid_sample),
            PRT_CLAIM(ROI_ALIGN, prt_simd_claim_roi_align),
            PRT_CLAIM(TOP_K, prt_simd_claim_top_k),
            PRT_CLAIM(ARG_REDUCE, prt_simd_claim_arg_reduce),
            PRT_CLAIM(NON_ZERO, prt_simd_claim_non_zero),
            PRT_CLAIM(NON_MAX_SUPPRESSION, prt_simd_claim_suppression),
            PRT_CLAIM(CAST, prt_simd_claim_cast),
            PRT_CLAIM(COPY, prt_simd_claim_copy),
            PRT_CLAIM(ELEMENTWISE, prt_simd_claim_any_elementwise),
            PRT_CLAIM(REDUCE, prt_simd_claim_reduce),
            PRT_CLAIM(SOFTMAX, prt_simd_claim_softmax),
            PRT_CLAIM(BATCH_NORMALIZATION, prt_simd_claim_batch_normalization),
            PRT_CLAIM(LAYER_NORMALIZATION, prt_simd_claim_layer_normalization),
            PRT_CLAIM(GROUP_NORMALIZATION, prt_simd_claim_group_normalization),
            PRT_CLAIM(LOCAL_RESPONSE, prt_simd_claim_local_response),
            PRT_CLAIM(CONV, prt_simd_claim_conv),
            PRT_CLAIM(CONV_TRANSPOSE, prt_simd_claim_conv_transpose),
            PRT_CLAIM(CONV_BLOCK, prt_simd_claim_conv_block),
            PRT_CLAIM(POOL, prt_simd_claim_pool),
            PRT_CLAIM(MATMUL, prt_simd_claim_matmul),
            PRT_CLAIM(RECURRENT, prt_simd_claim_recurrent),
            PRT_CLAIM(ATTENTION, prt_simd_claim_attention),
            PRT_CLAIM(QUANTIZE, prt_simd_claim_quantize),
            PRT_CLAIM(DEQUANTIZE, prt_simd_claim_dequantize),
            PRT_CLAIM(DYNAMIC_QUANTIZE, prt_simd_claim_dynamic_quantize),
            PRT_CLAIM(INTEGER_CONV, prt_simd_claim_integer_conv),
            PRT_CLAIM(INTEGER_MATMUL, prt_simd_claim_integer_matmul),
            PRT_CLAIM(INTEGER_BINARY, prt_simd_claim_integer_binary),
            PRT_CLAIM(INTEGER_POOL, prt_simd_claim_integer_pool),
            PRT_CLAIM(INTEGER_SOFTMAX, prt_simd_claim_integer_softmax),
            PRT_CLAIM(INTEGER_CONCAT, prt_simd_claim_integer_concat),
            PRT_CLAIM(LOOKUP, prt_simd_claim_lookup),
        },
};
