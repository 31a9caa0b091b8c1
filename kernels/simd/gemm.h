/* The micro-kernels behind every matrix product and dense convolution: C = activation(start + A B + addend). */
#ifndef PRT_KERNELS_SIMD_GEMM_H
#define PRT_KERNELS_SIMD_GEMM_H

#include "kernels/simd/matrix.h"

/* The most floats in a row of a panel, in any instruction set. */
enum { PRT_MAX_PANEL_WIDTH = 4 * PRT_MAX_LANES };

/* The product of some rows of A with one panel of B. Strides are in floats. The rows of `b` and `addend` are
 * read up to the next whole vector. */
typedef struct prt_panel_job {
    size_t rows, columns;

    /* A row of A is `segments` runs of `depth` floats. With a table, segment s of row r begins `a_offset` floats after
     * table[s * table_stride + r]. Without, there is one segment, at a + r * a_stride. */
    size_t segments, depth;
    const float *const *table;
    size_t table_stride, a_offset;
    const float *a;
    ptrdiff_t a_stride;

    const float *b;
    ptrdiff_t b_stride;

    const float *start, *addend; /* either may be NULL, and `start` may be C */
    ptrdiff_t start_stride, addend_stride;
    prt_activation activation;

    float *c;
    ptrdiff_t c_stride;

    /* What the next job will read, which this one brings into the cache meanwhile. Any address will do. */
    uintptr_t ahead;
    size_t ahead_bytes;
} prt_panel_job;

/* One row of A times consecutive packed panels, all `width` wide: c = start + a B. */
typedef struct prt_row_job {
    size_t panels, width, depth;
    const float *a, *b, *start;
    float *c;
} prt_row_job;

typedef struct prt_gemm_kernels {
    size_t panel_vectors, tile_rows;

    void (*multiply)(const prt_panel_job *job);

    /* For panels of the greatest width. Streams several at once, which keeps more loads from memory in flight. */
    void (*multiply_row)(const prt_row_job *job);

    /* Copies `depth` rows of `columns` floats from `source`, which need not be aligned, into rows `width` apart, and
     * zeroes the rest of each. With `taps` above 1, row c * taps + t goes to row t * (depth / taps) + c. */
    void (*pack)(prt_matrix source, size_t depth, size_t columns, size_t taps, size_t width, float *panel);

    /* Copies `rows` rows of `columns` floats to one after the other, and writes nothing past the last. */
    void (*interleave)(prt_matrix source, size_t rows, size_t columns, float *target);

    /* Does nothing but multiply and add, and returns how many operations that was. */
    double (*exercise)(size_t rounds, float *sink);
} prt_gemm_kernels;

PRT_SIMD_DECLARE(prt_gemm_kernels, prt_gemm_kernels_for)

#endif
