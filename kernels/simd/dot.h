/* The micro-kernels for products that the float32 GEMM does not suit: those with very few rows or columns, and those of
 * other types. */
#ifndef PRT_KERNELS_SIMD_DOT_H
#define PRT_KERNELS_SIMD_DOT_H

#include "kernels/simd/matrix.h"

/* c[i * c_x_stride + j * c_y_stride] is the dot product of row i of X and row j of Y. Both have contiguous rows of `k`
 * floats. X passes through the cache once, so Y should be the smaller. */
typedef struct prt_dot_args {
    size_t x_rows, y_rows, k;
    const float *x, *y;
    ptrdiff_t x_stride, y_stride;
    float *c;
    size_t c_x_stride, c_y_stride;
} prt_dot_args;

enum { PRT_TYPED_GEMM_MR = 6, PRT_TYPED_GEMM_VECTORS = 2 };

/* C = A B in float64, or in integers of 32 or 64 bits, which wrap around. A row of B or C has `width` bytes, at most
 * PRT_TYPED_GEMM_VECTORS vectors, and B's are read up to the next whole vector. Strides are in bytes. */
typedef struct prt_typed_gemm_args {
    prt_type type;
    size_t m, k, width;
    const char *a, *b;
    char *c;
    ptrdiff_t a_stride, b_stride, c_stride;
    bool accumulates;
} prt_typed_gemm_args;

typedef struct prt_dot_kernels {
    void (*dot)(const prt_dot_args *args);
    void (*typed_gemm)(const prt_typed_gemm_args *args);
} prt_dot_kernels;

PRT_SIMD_DECLARE(prt_dot_kernels, prt_dot_kernels_for)

#endif
