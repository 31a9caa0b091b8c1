/* The float32 micro-kernels of reductions. */
#ifndef PRT_KERNELS_SIMD_REDUCE_H
#define PRT_KERNELS_SIMD_REDUCE_H

#include "kernels/simd/matrix.h"

typedef enum prt_reduce_op {
    PRT_REDUCE_OP_SUM,
    PRT_REDUCE_OP_MAX,
    PRT_REDUCE_OP_MIN,
    PRT_REDUCE_OP_SQUARES,
    PRT_REDUCE_OP_COUNT
} prt_reduce_op;

/* Reduces each row, or each column, of a matrix whose rows are contiguous. */
typedef struct prt_reduce_args {
    const float *source;
    ptrdiff_t row_stride;
    size_t rows, columns;
    const float *shifts; /* one for each result, or NULL. The two sums subtract it from every value first */
    float scale;         /* multiplies each result */
    float *results;
} prt_reduce_args;

typedef void prt_reduce_kernel(const prt_reduce_args *args);

typedef struct prt_reduce_kernels {
    prt_reduce_kernel *rows[PRT_REDUCE_OP_COUNT], *columns[PRT_REDUCE_OP_COUNT];
} prt_reduce_kernels;

PRT_SIMD_DECLARE(prt_reduce_kernels, prt_reduce_kernels_for)

#endif
