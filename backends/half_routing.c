/* Routing with PRT_PRECISION_FP16 on the CPU. XNNPACK computes the layers in half. simd runs the other float steps in
 * float32, and leaves the tensors between two layers in half where it can. */
#include "backends/backends.h"
#include "backends/routing.h"
#include "kernels/ops/conv/pool.h"
#include "kernels/ops/image/resize.h"
#include "kernels/ops/linalg/compact_panels.h"
#include "kernels/simd/processor.h"
#include "runtime/interface/cpu_halves.h"

/* Halves would take up to four times the memory of weights in blocks. */
static bool is_half_product(const prt_call *call)
{
    prt_compact_weights weights;

    if (call->inputs[PRT_MATMUL_B]->constness != PRT_CONSTANT)
        return false;
    return !prt_find_compact_b(call, &weights) || !prt_format_has_blocks(weights.format);
}

static bool gives_floats(const prt_call *call)
{
    return call->outputs[0]->type == PRT_FLOAT32;
}

/* A pool or a resize does too little to repay a conversion, so it counts only if its input is in half already. */
static bool is_half_layer(const prt_call *call)
{
    if (!gives_floats(call))
        return false;
    switch (call->node->op->family) {
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
    case PRT_FAMILY_CONV_BLOCK:
        return true;
    case PRT_FAMILY_MATMUL:
        return is_half_product(call);
    case PRT_FAMILY_POOL:
        return call->inputs[0]->stored == PRT_FLOAT16 && PRT_PARAMS(call, prt_pool_params)->kind == PRT_POOL_MAX;
    case PRT_FAMILY_RESIZE:
        return call->inputs[0]->stored == PRT_FLOAT16 &&
               PRT_GEOMETRY(call, prt_resize_geometry)->mode == PRT_RESIZE_LINEAR;
    default:
        return false;
    }
}

/* simd gets no fused layer, since it would run all the parts in float32. */
const prt_routing_row prt_half_routing_table[PRT_HALF_ROW_COUNT] = {
    {.is_for_half = true,
     .applies = is_half_layer,
     .backends = {&prt_backend_xnnpack, &prt_backend_simd, &prt_backend_ref},
     .preferred_count = 2,
     .fusing_count = 1},
    {.is_for_half = true,
     .applies = gives_floats,
     .backends = {&prt_backend_simd, &prt_backend_xnnpack, &prt_backend_ref},
     .preferred_count = 2,
     .fusing_count = 2},
};

prt_status prt_check_half_arithmetic(prt_error *error)
{
#if defined(__aarch64__)
    const char *cause = "this build has no XNNPACK: it was made with XNNPACK=0";
#else
    const char *cause = "this processor is not a 64-bit Arm";
#endif
    prt_processor processor;

    if (PRT_BUILDS_CPU_HALVES) {
        PRT_TRY(prt_processor_detect(&processor, error));
        if (processor.has_half_arithmetic)
            return PRT_OK;
        cause = processor.isa == PRT_ISA_NEON ? "this processor has none" : "PLUMBRT_ISA or SIMD_SETS leaves out neon";
    }
    return prt_fail(error, PRT_INVALID_ARGUMENT,
                    "only the gpu backend has fp16 here: the CPU needs half arithmetic, and %s", cause);
}
