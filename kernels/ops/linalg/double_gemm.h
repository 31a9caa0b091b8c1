/* Sums of products in double precision, for the reference kernels. Every sum runs in order from its first term, so
 * results do not depend on the number of threads. Functions that return memory return scratch memory, or NULL when it
 * is exhausted. */
#ifndef PRT_KERNELS_OPS_LINALG_DOUBLE_GEMM_H
#define PRT_KERNELS_OPS_LINALG_DOUBLE_GEMM_H

#include "kernels/ops/linalg/matmul.h"

/* Zeros. */
double *prt_scratch_matrix(prt_call *call, size_t rows, size_t columns);

/* The elements of a plain tensor. */
double *prt_scratch_copy(prt_call *call, const prt_tensor *tensor);

/* A panel is a matrix of this many columns. Their sums are independent, so the processor overlaps them. */
enum { PRT_PANEL_WIDTH = 8 };

/* Writes the first `count` elements of the product of a row and a panel, which both have `depth` entries. */
void prt_multiply_panel(const double *row, const double *panel, size_t depth, double *sums, size_t count);

typedef struct prt_matrices {
    const void *data;
    prt_type type;
    prt_matrix_strides strides;
} prt_matrices;

prt_matrices prt_matmul_matrices(const prt_matmul_geometry *geometry, prt_matmul_operand operand,
                                 const prt_tensor *tensor);

/* Row-major matrices of doubles, one for each index of the batch. */
prt_matrices prt_dense_matrices(const double *values, const prt_shape *batch, size_t rows, size_t columns);

/* The products, as dense matrices. Reads only the geometry's batch and sizes. */
double *prt_multiply_matrices(prt_call *call, const prt_matmul_geometry *geometry, const prt_matrices *a,
                              const prt_matrices *b);

/* The value that a tensor of `type` would hold. */
static inline double prt_round_to_type(double value, prt_type type)
{
    double element;

    prt_store_double(&element, type, 0, value);
    return prt_load_double(&element, type, 0);
}

/* Replaces each row with its softmax. */
void prt_softmax_rows(double *values, size_t rows, size_t columns);

#endif
