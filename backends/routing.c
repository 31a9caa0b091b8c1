/* The routing table. The simd backend comes first: it is measured to be the faster one on x86-64, and with NEON it is
 * estimated to be level or ahead in all but two kinds of layer. Elsewhere it has only portable C, so there all the
 * common layers go to XNNPACK first. simd takes those that XNNPACK refuses. */
#include "backends/routing.h"

#include "backends/backends.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/conv/pool.h"
#include "kernels/ops/linalg/compact_panels.h"
#include "kernels/ops/linalg/matmul.h"
#include "kernels/ops/registry.h"
#include "kernels/simd/depthwise_pool.h"

static bool is_common_convolution(const prt_call *call)
{
    return call->inputs[PRT_CONV_WEIGHTS]->constness == PRT_CONSTANT &&
           PRT_GEOMETRY(call, prt_conv_geometry)->window.rank <= 2;
}

static bool is_common_pool(const prt_call *call)
{
    const prt_pool_params *params = PRT_PARAMS(call, prt_pool_params);
    const prt_window *window = &PRT_GEOMETRY(call, prt_pool_geometry)->window;

    return window->rank <= 2 && !prt_window_covers_input(window) && !params->count_padding && !params->window.ceil_mode;
}

static bool is_fully_connected(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *b = call->inputs[PRT_MATMUL_B];

    return b->constness == PRT_CONSTANT && prt_tensor_count(b) == geometry->k * geometry->n &&
           PRT_PARAMS(call, prt_matmul_params)->alpha == 1;
}

/* XNNPACK would keep such weights in float32, at up to eight times their size. */
static bool has_compact_weights(const prt_call *call)
{
    prt_compact_weights weights;

    if (call->node->op->family == PRT_FAMILY_MATMUL)
        return prt_find_compact_b(call, &weights);
    return call->node->op->family == PRT_FAMILY_CONV && PRT_GEOMETRY(call, prt_conv_geometry)->groups == 1 &&
           prt_find_half_filters(call->inputs[PRT_CONV_WEIGHTS], &weights);
}

/* The float32 layers of an ordinary image network, family by family. */
static bool is_common_layer(const prt_call *call)
{
    if (call->outputs[0]->type != PRT_FLOAT32 || (PRT_BUILDS_COMPACT_WEIGHTS && has_compact_weights(call)))
        return false;
    switch (call->node->op->family) {
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
        return is_common_convolution(call);
    case PRT_FAMILY_CONV_BLOCK:
        return true;
    case PRT_FAMILY_POOL:
        return is_common_pool(call);
    case PRT_FAMILY_MATMUL:
        return is_fully_connected(call);
    default:
        return false;
    }
}

/* simd unrolls odd widths up to 7, over runs of a few pixels. It takes any other window a tap at a time. */
static bool is_irregular_depthwise(const prt_conv_geometry *geometry)
{
    enum { MAX_XNNPACK_TAPS = 25 };
    const prt_window_axis *width = &geometry->window.axes[geometry->window.rank - 1];
    const int64_t max_stride = width->kernel == 7 || width->dilation > 1 ? 1 : 2;
    const bool is_unrolled = (width->kernel == 3 || width->kernel == 5 || width->kernel == 7) &&
                             width->stride <= max_stride && width->output / width->dilation >= PRT_SHORT_RUN;

    return geometry->groups > 1 && geometry->groups == geometry->input_channels &&
           geometry->groups == geometry->output_channels && prt_window_taps(&geometry->window) <= MAX_XNNPACK_TAPS &&
           !is_unrolled;
}

/* simd adds each product into the output in a pass of its own, which a short sum does not repay. With fewer filters
 * than this, it has a better method. */
static bool is_shallow_transpose(const prt_conv_geometry *geometry)
{
    enum { MIN_DEEP_CHANNELS = 64, MIN_FILTERS = 8 };

    return geometry->groups == 1 && geometry->input_channels < MIN_DEEP_CHANNELS &&
           geometry->output_channels >= MIN_FILTERS;
}

static bool is_behind_on_neon(const prt_call *call)
{
    const prt_family family = call->node->op->family;

    if ((family != PRT_FAMILY_CONV && family != PRT_FAMILY_CONV_TRANSPOSE) || !is_common_layer(call))
        return false;

    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    return family == PRT_FAMILY_CONV ? is_irregular_depthwise(geometry) : is_shallow_transpose(geometry);
}

/* XNNPACK has nothing for int16 operators, whose parts would reach simd one by one. */
static bool is_integer_program(const prt_call *call)
{
    return call->node->op->family == PRT_FAMILY_INTEGER_PROGRAM;
}

#define OPENCL &prt_backend_opencl
#define SIMD &prt_backend_simd
#define XNNPACK &prt_backend_xnnpack
#define REF &prt_backend_ref

const prt_routing_row prt_routing_table[] = {
    {.choice = PRT_BACKEND_CPU,
     .host = PRT_HOST_NEON,
     .applies = is_behind_on_neon,
     .backends = {XNNPACK, SIMD, REF},
     .preferred_count = 2,
     .fusing_count = 1},
    {.choice = PRT_BACKEND_CPU,
     .host = PRT_HOST_PORTABLE,
     .applies = is_common_layer,
     .backends = {XNNPACK, SIMD, REF},
     .preferred_count = 2,
     .fusing_count = 1},
    {.choice = PRT_BACKEND_CPU, .backends = {SIMD, XNNPACK, REF}, .preferred_count = 2, .fusing_count = 2},

    {.choice = PRT_BACKEND_GPU,
     .host = PRT_HOST_PORTABLE,
     .applies = is_common_layer,
     .backends = {OPENCL, XNNPACK, SIMD, REF},
     .preferred_count = 1,
     .fusing_count = 1},
    {.choice = PRT_BACKEND_GPU, .backends = {OPENCL, SIMD, XNNPACK, REF}, .preferred_count = 1, .fusing_count = 1},

    {.choice = PRT_BACKEND_XNNPACK,
     .applies = is_integer_program,
     .backends = {SIMD, REF},
     .preferred_count = 1,
     .fusing_count = 1},
    {.choice = PRT_BACKEND_XNNPACK, .backends = {XNNPACK, SIMD, REF}, .preferred_count = 1, .fusing_count = 1},
    {.choice = PRT_BACKEND_REF, .backends = {REF}, .preferred_count = 1, .fusing_count = 1},
};

const size_t prt_routing_row_count = PRT_COUNT(prt_routing_table);

prt_host prt_detect_host(void)
{
#if defined(__x86_64__)
    return PRT_HOST_ANY;
#else
    if (prt_isa_is_capped())
        return PRT_HOST_ANY;
    return prt_isa_available(PRT_ISA_NEON) ? PRT_HOST_NEON : PRT_HOST_PORTABLE;
#endif
}
