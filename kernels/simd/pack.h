/* The micro-kernels that arrange a float32 GEMM's operands: panels of B, and lines of an image for im2col. */
#ifndef PRT_KERNELS_SIMD_PACK_H
#define PRT_KERNELS_SIMD_PACK_H

#include "kernels/simd/matrix.h"

typedef struct prt_pack_kernels {
    /* Copies `k` rows of `n` floats from `source`, which need not be aligned, into rows `nr` apart, and zeroes the rest
     * of each. A convolution's rows go from [channel, tap] order to [tap, channel]; otherwise `taps` is 1. */
    void (*pack_b)(prt_matrix source, size_t k, size_t n, size_t taps, size_t nr, float *panel);

    /* Copies a matrix into a contiguous one, and writes nothing past its end. */
    void (*interleave)(prt_matrix source, size_t rows, size_t columns, float *target);
} prt_pack_kernels;

PRT_SIMD_DECLARE(prt_pack_kernels, prt_pack_kernels_for)

#endif
