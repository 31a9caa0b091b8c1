/* The simd backend: our own micro-kernels, in the widest instruction set that the processor runs. */
#include "backends/backends.h"
#include "backends/simd/weight_store.h"
#include "simd_claims.h"

static prt_status open_simd(const prt_options *options, void **shared, prt_error *error)
{
    prt_processor processor;

    PRT_TRY(prt_processor_detect(&processor, error));

    prt_processor exact = processor;

    if (PRT_NEON_ALWAYS_FLUSHES && PRT_BUILT_portable)
        exact.isa = PRT_ISA_PORTABLE;
    else if (PRT_NEON_ALWAYS_FLUSHES && options->keep_subnormals)
        return prt_fail(error, PRT_UNSUPPORTED, "ARMv7's NEON cannot keep subnormals, and SIMD_SETS lacks portable");

    prt_simd *simd = prt_allocate(&options->allocator, 1, sizeof *simd);
    if (!simd)
        return prt_out_of_memory(error);
    simd->processor = options->keep_subnormals ? exact : processor;
    simd->exact_processor = exact;
    simd->allocator = &options->allocator;
    *shared = simd;
    return PRT_OK;
}

static void close_simd(void *shared)
{
    if (PRT_STREAMS_WEIGHTS)
        prt_release_weight_store(shared);
    prt_release(((prt_simd *)shared)->allocator, shared);
}

const prt_backend prt_backend_simd = {
    .name = "simd",
    .open = open_simd,
    .close = close_simd,
    .flushes_subnormals = true,
    .claims = PRT_SIMD_CLAIMS,
};
