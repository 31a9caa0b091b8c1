/* The float32 micro-kernels of Softmax and LogSoftmax. */
#ifndef PRT_KERNELS_SIMD_SOFTMAX_H
#define PRT_KERNELS_SIMD_SOFTMAX_H

#include "kernels/simd/matrix.h"

/* The softmax of each row, or each column. */
typedef struct prt_softmax_args {
    prt_out_matrix target;
    prt_matrix source; /* rows are contiguous */
    bool logarithm;
} prt_softmax_args;

/* Attention's softmax of each row of score * scale + mask, in place. It leaves out the division, which the caller does
 * on the smaller result of the next GEMM. Rows have room for whole vectors. */
typedef struct prt_scores_args {
    prt_out_matrix scores;
    prt_matrix mask; /* `data` may be NULL; the column stride is 0 or 1 */
    float scale;
    float *factors; /* receives what each row is still to be multiplied by */
} prt_scores_args;

typedef struct prt_softmax_kernels {
    void (*rows)(const prt_softmax_args *args);
    void (*columns)(const prt_softmax_args *args);
    void (*attention)(const prt_scores_args *args);
} prt_softmax_kernels;

PRT_SIMD_DECLARE(prt_softmax_kernels, prt_softmax_kernels_for)

#endif
