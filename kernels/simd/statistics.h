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
    const float *centres; /* the sums subtract a result's own from its terms first; may be NULL */
    float scale;          /* multiplies each result */
    float *results;
} prt_fold_job;

/* The softmax of each row, or each column. */
typedef struct prt_softmax_job {
    prt_block target;
    prt_matrix source; /* columns are neighbours */
    bool logarithm;
} prt_softmax_job;

/* The softmax of each row of score * scale + mask, in place, but for the division. Rows have room for whole vectors. */
typedef struct prt_scores_job {
    prt_block scores;
    prt_matrix mask; /* `data` may be NULL; the column stride is 0 or 1 */
    float scale;
    float *factors; /* receives what each row is still to be multiplied by */
} prt_scores_job;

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

/* Each element times (bias + scale * the sum of the squares of `size` neighbours in its row) ^ power. `before` of them
 * come before it. */
typedef struct prt_response_job {
    prt_block target;
    prt_matrix source; /* columns are neighbours */
    size_t size, before;
    float bias, scale, power; /* the bias is positive, and the scale is not negative */
    float *squares;           /* room for columns + size floats and a vector */
} prt_response_job;

typedef struct prt_statistics_kernels {
    void (*fold_rows[PRT_FOLD_COUNT])(const prt_fold_job *job);
    void (*fold_columns[PRT_FOLD_COUNT])(const prt_fold_job *job);
    void (*softmax_rows)(const prt_softmax_job *job);
    void (*softmax_columns)(const prt_softmax_job *job);
    void (*weigh_scores)(const prt_scores_job *job);
    void (*normalize_rows)(const prt_layer_job *job);
    void (*rescale)(const prt_rescale_job *job);
    void (*respond)(const prt_response_job *job);
} prt_statistics_kernels;

PRT_SIMD_DECLARE(prt_statistics_kernels, prt_statistics_kernels_for)

#endif
