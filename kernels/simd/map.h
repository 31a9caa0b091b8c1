/* The micro-kernels of elementwise functions. */
#ifndef PRT_KERNELS_SIMD_MAP_H
#define PRT_KERNELS_SIMD_MAP_H

#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/simd/matrix.h"

/* target = function(x, y), where x or y may be the target itself. A function of one operand ignores y. */
typedef struct prt_map_job {
    prt_block target;
    prt_matrix x, y;
    float alpha, beta;
} prt_map_job;

typedef void prt_map_kernel(const prt_map_job *job);

typedef struct prt_map_kernels {
    prt_map_kernel *functions[PRT_FUNCTION_COUNT]; /* NULL where there is none */
    prt_map_kernel *square, *cube;
} prt_map_kernels;

PRT_SIMD_DECLARE(prt_map_kernels, prt_map_kernels_for)

#endif
