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

typedef struct prt_softmax_kernels {
    void (*rows)(const prt_softmax_args *args);
    void (*columns)(const prt_softmax_args *args);
} prt_softmax_kernels;

PRT_SIMD_DECLARE(prt_softmax_kernels, prt_softmax_kernels_for)

#endif
