/* The micro-kernels that gather a figure along one axis: reductions, softmax and normalisation. */
#ifndef PRT_KERNELS_SIMD_STATISTICS_H
#define PRT_KERNELS_SIMD_STATISTICS_H

#include "kernels/simd/matrix.h"

typedef enum prt_fold { PRT_FOLD_SUM, PRT_FOLD_MAX, PRT_FOLD_MIN, PRT_FOLD_SQUARES, PRT_FOLD_COUNT } prt_fold;

/* Folds each row, or each column, of a matrix whose columns are neighbours. */
typedef struct prt_fold_job {
    const float *source;
    ptrdiff_t row_stride;
    size_t rows, columns;
    const float *centres; /* PRT_FOLD_SQUARES subtracts a result's own from its terms first; may be NULL */
    float scale;          /* multiplies each result */
    float *results;
} prt_fold_job;

/* The softmax of each row of x * scale + mask. The target may be the source. */
typedef struct prt_softmax_job {
    prt_block target;
    prt_matrix source; /* columns are neighbours */
    prt_matrix mask;   /* `data` may be NULL; the column stride is 0 or 1 */
    float scale;
    bool logarithm;
} prt_softmax_job;

typedef struct prt_layer_job {
    prt_block target;
    prt_matrix source;         /* columns are neighbours */
    const float *scale, *bias; /* one for each column; the bias may be NULL */
    float epsilon;
    bool is_rms;
} prt_layer_job;

/* target = (source - centre) * scale + bias, with one of each for every column, or for every row. */
typedef struct prt_rescale_job {
    prt_block target;
    prt_matrix source; /* columns are neighbours */
    const float *centres, *scales, *biases;
    bool per_row;
    float low, high;
} prt_rescale_job;

typedef struct prt_statistics_kernels {
    void (*fold_rows[PRT_FOLD_COUNT])(const prt_fold_job *job);
    void (*fold_columns[PRT_FOLD_COUNT])(const prt_fold_job *job);
    void (*softmax_rows)(const prt_softmax_job *job);
    void (*softmax_columns)(const prt_softmax_job *job); /* ignores the scale and the mask */
    void (*normalize_rows)(const prt_layer_job *job);
    void (*rescale)(const prt_rescale_job *job);
} prt_statistics_kernels;

PRT_SIMD_DECLARE(prt_statistics_kernels, prt_statistics_kernels_for)

#endif
