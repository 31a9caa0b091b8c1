/* GEMM in double precision, for the reference kernels. Every sum runs along K in order, so results do not depend on the
 * number of threads. */
#ifndef PRT_KERNELS_OPS_LINALG_DOUBLE_GEMM_H
#define PRT_KERNELS_OPS_LINALG_DOUBLE_GEMM_H

#include "kernels/ops/linalg/matmul.h"

/* A panel is a matrix of this many columns. Their sums are independent, so the processor overlaps them. */
enum { PRT_PANEL_WIDTH = 8 };

/* Writes the first `count` elements of the product of a row and a panel, which both have `k` entries. */
void prt_multiply_panel(const double *row, const double *panel, size_t k, double *sums, size_t count);

typedef struct prt_matrices {
    const void *data;
    prt_type type;
    prt_matrix_strides strides;
} prt_matrices;

prt_matrices prt_matmul_matrices(const prt_matmul_geometry *geometry, prt_matmul_operand operand,
                                 const prt_tensor *tensor);

/* Row-major matrices of doubles, one for each index of the batch. */
prt_matrices prt_dense_matrices(const double *values, const prt_shape *batch, size_t rows, size_t columns);

/* A times B for each index of the batch, as dense matrices in scratch memory, or NULL when that is exhausted. Reads
 * only the geometry's batch and sizes. */
double *prt_multiply_matrices(prt_call *call, const prt_matmul_geometry *geometry, const prt_matrices *a,
                              const prt_matrices *b);

#endif
