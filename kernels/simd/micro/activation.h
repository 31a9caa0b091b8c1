/* The activations that GEMM, Winograd and depthwise micro-kernels apply to their accumulators. */
#ifndef PRT_KERNELS_SIMD_MICRO_ACTIVATION_H
#define PRT_KERNELS_SIMD_MICRO_ACTIVATION_H

#include <math.h>

#include "kernels/simd/matrix.h"
#include "kernels/simd/micro/vector.h"

/* Whether this is a Relu, for the sets where half a clamp is worth its own code. */
INLINE bool is_lower_bound(const prt_activation *activation)
{
    return HAS_NEON && activation->kind == PRT_ACTIVATION_CLAMP && activation->high == INFINITY;
}

/* `kind` is the activation's own, as a constant. */
INLINE vector activated(const prt_activation *activation, prt_activation_kind kind, vector x)
{
    const vector low = vector_splat(activation->low), high = vector_splat(activation->high);

    if (kind == PRT_ACTIVATION_CLAMP)
        return vector_clamp(x, low, high);
    return x *
           vector_clamp(vector_fma(x, vector_splat(activation->slope), vector_splat(activation->offset)), low, high);
}

/* `count` is a constant. */
INLINE void activate(const prt_activation *activation, vector *values, size_t count)
{
    if (activation->kind == PRT_ACTIVATION_CLAMP) {
        UNROLL
        for (size_t index = 0; index < count; index++)
            values[index] = activated(activation, PRT_ACTIVATION_CLAMP, values[index]);
    } else if (activation->kind == PRT_ACTIVATION_GATE) {
        UNROLL
        for (size_t index = 0; index < count; index++)
            values[index] = activated(activation, PRT_ACTIVATION_GATE, values[index]);
    }
}

#endif
