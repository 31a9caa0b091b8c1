/* How micro-kernels see their operands. */
#ifndef PRT_KERNELS_SIMD_MATRIX_H
#define PRT_KERNELS_SIMD_MATRIX_H

#include "kernels/simd/processor.h"

/* Floats to read. Strides are in floats, and may be zero or negative. */
typedef struct prt_matrix {
    const float *data;
    ptrdiff_t row_stride, column_stride;
} prt_matrix;

/* Floats to write, whose columns are neighbours. */
typedef struct prt_block {
    float *data;
    ptrdiff_t row_stride;
    size_t rows, columns;
} prt_block;

/* The activations that kernels apply in their registers. */
typedef enum prt_activation_kind {
    PRT_ACTIVATION_NONE = 0,
    PRT_ACTIVATION_CLAMP, /* clamp(x, low, high) */
    PRT_ACTIVATION_GATE   /* x clamp(slope x + offset, low, high), which is HardSwish */
} prt_activation_kind;

typedef struct prt_activation {
    prt_activation_kind kind;
    float low, high, slope, offset;
} prt_activation;

static inline prt_matrix prt_matrix_from(prt_matrix matrix, size_t row, size_t column)
{
    /* Through bytes, because weights that lie in the model's file may be unaligned. */
    const ptrdiff_t offset = (ptrdiff_t)row * matrix.row_stride + (ptrdiff_t)column * matrix.column_stride;

    matrix.data = (const float *)((const char *)matrix.data + offset * (ptrdiff_t)sizeof(float));
    return matrix;
}

static inline prt_matrix prt_block_matrix(prt_block block)
{
    return (prt_matrix){block.data, block.row_stride, 1};
}

static inline prt_block prt_block_part(prt_block block, size_t row, size_t rows, size_t column, size_t columns)
{
    return (prt_block){block.data + (ptrdiff_t)row * block.row_stride + column, block.row_stride, rows, columns};
}

#endif
