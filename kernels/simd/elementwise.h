/* The float32 micro-kernels of elementwise functions. */
#ifndef PRT_KERNELS_SIMD_ELEMENTWISE_H
#define PRT_KERNELS_SIMD_ELEMENTWISE_H

#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/simd/matrix.h"

/* target = function(x, y), where x or y may be the target itself. A function of one operand ignores y. */
typedef struct prt_elementwise_args {
    prt_out_matrix target;
    prt_matrix x, y;
    float alpha, beta;
} prt_elementwise_args;

typedef void prt_elementwise_kernel(const prt_elementwise_args *args);

typedef struct prt_elementwise_kernels {
    prt_elementwise_kernel *functions[PRT_FUNCTION_COUNT]; /* NULL where there is none */
    prt_elementwise_kernel *square, *cube;
} prt_elementwise_kernels;

PRT_SIMD_DECLARE(prt_elementwise_kernels, prt_elementwise_kernels_for)

#endif
