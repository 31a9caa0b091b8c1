/* Operators that turn each sample, a row of features, into a row of scores and perhaps a class label. */
#ifndef PRT_KERNELS_OPS_ML_SAMPLES_H
#define PRT_KERNELS_OPS_ML_SAMPLES_H

#include "runtime/interface/operator.h"

#define PRT_FEATURE_TYPES (PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT64) | PRT_INDEX_TYPES)

enum { PRT_MAX_BLOCK_SAMPLES = 128 };

/* The input is [samples, features], and the scores are [samples, columns]. */
typedef struct prt_samples_geometry {
    size_t samples, features, columns;
    size_t scores_output;
} prt_samples_geometry;

/* Consecutive samples, which one thread scores. */
typedef struct prt_sample_block {
    const prt_call *call;
    size_t first, count;
    size_t features, columns;
    const double *values; /* [count, features] */
    double *scores;       /* [count, columns], uninitialised */
    void *workspace;      /* uninitialised, and aligned for doubles */
} prt_sample_block;

typedef struct prt_scorer {
    void (*score)(const prt_sample_block *block);
    bool keeps_doubles;                   /* otherwise the features are rounded to float32 */
    size_t block_bytes, bytes_per_sample; /* the workspace is the first, plus the second for each sample */
} prt_scorer;

/* Reads whichever of classlabels_strings and the integer attribute `integers_name` holds labels. */
PRT_MUST_USE prt_status prt_parse_class_labels(prt_parse *parse, const char *integers_name, prt_tensor *labels);

/* Fills in the geometry's samples and features. A vector is one sample. */
PRT_MUST_USE prt_status prt_infer_samples(prt_call *call);
PRT_MUST_USE prt_status prt_expect_features(prt_call *call, size_t features);

/* These follow prt_infer_samples. A regressor's output is its scores; a classifier's are its labels and its scores. */
PRT_MUST_USE prt_status prt_set_regressor_output(prt_call *call, prt_type type, size_t columns);
PRT_MUST_USE prt_status prt_set_classifier_outputs(prt_call *call, const prt_tensor *labels, size_t columns);

size_t prt_feature_count(const prt_call *call);

/* Scores every sample, on the context's threads, and stores the scores. */
PRT_MUST_USE prt_status prt_score_samples(prt_call *call, const prt_scorer *scorer);

/* Gives the block's sample number `sample` the label of class number `winner`. */
void prt_write_label(const prt_sample_block *block, size_t sample, const prt_tensor *labels, size_t winner);

#endif
