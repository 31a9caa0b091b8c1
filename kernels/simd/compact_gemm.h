/* The micro-kernels for a B of halves or of blocks. kernels/ops/linalg/compact_panels.h has its layout. */
#ifndef PRT_KERNELS_SIMD_COMPACT_GEMM_H
#define PRT_KERNELS_SIMD_COMPACT_GEMM_H

#include "kernels/ops/linalg/compact_panels.h"
#include "kernels/simd/matrix.h"

/* One panel. Blocks are interleaved, and only they have a `layout`. */
typedef struct prt_compact_panel {
    prt_weight_format format;
    size_t width;
    const void *values;
    const prt_compact_panels *layout;
} prt_compact_panel;

/* The rows of A that `multiply_rows` takes at once. */
enum { PRT_COMPACT_MR = 4 };

/* What A's quantization leaves for one block of one row. */
typedef struct prt_block_factors {
    float scale;
    float offset; /* the sum of the dequantized elements, times what makes up for B's zero point */
} prt_block_factors;

/* Rows of A in 8 bits, with a symmetric scale for each block. Zeros fill them up to B's whole blocks. */
typedef struct prt_quantized_rows {
    size_t block_size; /* divides B's */
    size_t blocks;     /* in a row */
    int8_t *bytes;
    prt_block_factors *factors;
} prt_quantized_rows;

static inline prt_quantized_rows prt_quantized_rows_from(prt_quantized_rows rows, size_t first)
{
    rows.bytes += first * rows.blocks * rows.block_size;
    rows.factors += first * rows.blocks;
    return rows;
}

/* C = bias + A B, for one panel. One of blocks has the full NR. `bias` may be NULL. */
typedef struct prt_compact_gemm_args {
    prt_compact_panel b;
    size_t k;
    prt_matrix a;                 /* for `multiply_rows` */
    prt_quantized_rows quantized; /* for the others */
    const float *bias;
    prt_out_matrix c;
    size_t prefetch_distance; /* in bytes of B. It reaches past the panel's end */
} prt_compact_gemm_args;

typedef void prt_compact_gemm(const prt_compact_gemm_args *args);

typedef struct prt_compact_kernels {
    /* Makes floats of rows [first, first + rows). The target's rows have `columns`, in whole vectors. */
    void (*widen)(const prt_compact_panel *b, size_t first, size_t rows, size_t columns, float *target);

    /* Widens in registers, for at most PRT_COMPACT_MR rows. It takes a panel of float32 too. */
    prt_compact_gemm *multiply_rows;
} prt_compact_kernels;

PRT_SIMD_DECLARE(prt_compact_kernels, prt_compact_kernels_for)

/* The longest blocks of A. By pairs, a block's sums must fit 16 bits. */
enum { PRT_MAX_DOT_BLOCK = 256, PRT_MAX_PAIRS_BLOCK = 32 };

/* Any of these may be NULL. */
typedef struct prt_compact_int8_kernels {
    void (*quantize_row)(const float *row, const prt_compact_panels *b, const prt_quantized_rows *target);

    /* For any number of rows. The first needs the dot product instruction, and the second i8mm. The third adds
     * products in 16 bits, and on x86 takes only codes of 4. */
    prt_compact_gemm *multiply, *multiply_by_matrices, *multiply_by_pairs;
} prt_compact_int8_kernels;

PRT_SIMD_DECLARE(prt_compact_int8_kernels, prt_compact_int8_kernels_for)

#endif
