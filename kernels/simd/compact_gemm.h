/* The micro-kernels for a B of halves or of blocks. kernels/ops/linalg/compact_panels.h has its layout. */
#ifndef PRT_KERNELS_SIMD_COMPACT_GEMM_H
#define PRT_KERNELS_SIMD_COMPACT_GEMM_H

#include "kernels/ops/linalg/compact_panels.h"
#include "kernels/simd/matrix.h"

/* One panel. The rest is for blocks, and `values` are then the codes. */
typedef struct prt_compact_panel {
    prt_weight_format format;
    size_t width;
    const void *values;

    const prt_compact_panels *layout;
    const void *scales;
    const uint8_t *zero_points;
} prt_compact_panel;

/* The rows of A that `multiply_rows` takes at once. */
enum { PRT_COMPACT_MR = 4 };

/* What A's quantization leaves for one block of one row. */
typedef struct prt_block_factors {
    float scale, sum; /* of the dequantized elements */
} prt_block_factors;

/* C = bias + A B, for a panel of the full NR. `bias` may be NULL. */
typedef struct prt_compact_gemm_args {
    prt_compact_panel b;
    size_t k;
    prt_matrix a; /* for `multiply_rows` */

    /* For `multiply_int8`: rows of whole blocks, one after the other. */
    const int8_t *quantized_a;
    const prt_block_factors *factors;

    const float *bias;
    prt_out_matrix c;
} prt_compact_gemm_args;

typedef void prt_compact_gemm(const prt_compact_gemm_args *args);

typedef struct prt_compact_kernels {
    /* Makes floats of rows [first, first + rows). The target's rows have `columns`, in whole vectors. */
    void (*widen)(const prt_compact_panel *b, size_t first, size_t rows, size_t columns, float *target);

    /* Widens in registers, for at most PRT_COMPACT_MR rows. */
    prt_compact_gemm *multiply_rows;

    /* Quantizes a row of `k` floats to 8 bits, with a symmetric scale for each block. Zeros fill the last block. */
    void (*quantize_row)(const float *row, const prt_compact_panels *layout, int8_t *target,
                         prt_block_factors *factors);

    /* For any number of rows. The first needs the dot product instruction. The second takes only codes of 4 bits,
     * whose products x86 can add in 16. Either may be NULL. */
    prt_compact_gemm *multiply_int8, *multiply_int8_by_pairs;
} prt_compact_kernels;

PRT_SIMD_DECLARE(prt_compact_kernels, prt_compact_kernels_for)

#endif
