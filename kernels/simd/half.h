/* The micro-kernels that convert between float16 and float32. */
#ifndef PRT_KERNELS_SIMD_HALF_H
#define PRT_KERNELS_SIMD_HALF_H

#include "kernels/simd/baseline/span.h"
#include "kernels/simd/processor.h"

typedef struct prt_half_kernels {
    prt_span_loop *widen, *narrow; /* the second rounds to even */
} prt_half_kernels;

PRT_SIMD_DECLARE(prt_half_kernels, prt_half_kernels_for)

#endif
