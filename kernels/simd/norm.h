/* The float32 micro-kernels of the normalisations. */
#ifndef PRT_KERNELS_SIMD_NORM_H
#define PRT_KERNELS_SIMD_NORM_H

#include "kernels/simd/matrix.h"

/* LayerNormalization or RMSNormalization of each row. */
typedef struct prt_layer_norm_args {
    prt_out_matrix target;
    prt_matrix source;         /* rows are contiguous */
    const float *scale, *bias; /* one for each column; the bias may be NULL */
    float *means, *inverses;   /* each may be NULL, or receives a row's mean, or the inverse of its deviation */
    float epsilon;
    bool is_rms;
} prt_layer_norm_args;

/* target = (source - shift) * scale + bias, with one of each for every column, or for every row. */
typedef struct prt_rescale_args {
    prt_out_matrix target;
    prt_matrix source; /* rows are contiguous */
    const float *shifts, *scales, *biases;
    bool per_row;
    float low, high;
} prt_rescale_args;

/* LRN: each element times (bias + scale * the sum of the squares of `size` neighbours in its row) ^ power. `before` of
 * them come before it. */
typedef struct prt_lrn_args {
    prt_out_matrix target;
    prt_matrix source; /* rows are contiguous */
    size_t size, before;
    float bias, scale, power; /* the bias is positive, and the scale is not negative */
    float *squares;           /* room for columns + size floats and a vector */
} prt_lrn_args;

typedef struct prt_norm_kernels {
    void (*layer_norm)(const prt_layer_norm_args *args);
    void (*rescale)(const prt_rescale_args *args);
    void (*lrn)(const prt_lrn_args *args);
} prt_norm_kernels;

PRT_SIMD_DECLARE(prt_norm_kernels, prt_norm_kernels_for)

#endif
