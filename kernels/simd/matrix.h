/* The float32 matrices that micro-kernels read and write, and the activations that they apply in registers. */
#ifndef PRT_KERNELS_SIMD_MATRIX_H
#define PRT_KERNELS_SIMD_MATRIX_H

#include "kernels/simd/processor.h"

/* A matrix to read. Strides are in floats, and may be zero or negative. */
typedef struct prt_matrix {
    const float *data;
    ptrdiff_t row_stride, column_stride;
} prt_matrix;

/* A matrix to write. Each of its rows is contiguous. */
typedef struct prt_out_matrix {
    float *data;
    ptrdiff_t row_stride;
    size_t rows, columns;
} prt_out_matrix;

/* The activations that kernels apply in their registers. */
typedef enum prt_activation_kind {
    PRT_ACTIVATION_NONE = 0,
    PRT_ACTIVATION_CLAMP, /* clamp(x, low, high) */
    PRT_ACTIVATION_GATE   /* x * clamp(slope * x + offset, low, high) */
} prt_activation_kind;

typedef struct prt_activation {
    prt_activation_kind kind;
    float low, high, slope, offset;
} prt_activation;

/* The part of the matrix that begins at this element. */
static inline prt_matrix prt_matrix_at(prt_matrix matrix, size_t row, size_t column)
{
    /* Through bytes, because weights in the model's file may be unaligned. */
    const ptrdiff_t offset = (ptrdiff_t)row * matrix.row_stride + (ptrdiff_t)column * matrix.column_stride;

    matrix.data = (const float *)((const char *)matrix.data + offset * (ptrdiff_t)sizeof(float));
    return matrix;
}

static inline prt_out_matrix prt_contiguous_matrix(float *data, size_t rows, size_t columns)
{
    return (prt_out_matrix){.data = data, .row_stride = (ptrdiff_t)columns, .rows = rows, .columns = columns};
}

/* The same elements, for reading. */
static inline prt_matrix prt_as_input(prt_out_matrix matrix)
{
    return (prt_matrix){matrix.data, matrix.row_stride, 1};
}

static inline prt_out_matrix prt_submatrix(prt_out_matrix matrix, size_t row, size_t rows, size_t column,
                                           size_t columns)
{
    matrix.data += (ptrdiff_t)row * matrix.row_stride + (ptrdiff_t)column;
    matrix.rows = rows;
    matrix.columns = columns;
    return matrix;
}

#endif
