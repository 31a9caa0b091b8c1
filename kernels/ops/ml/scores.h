/* What classifiers and regressors do with the scores of one sample. Where the specification is silent, as it is about
 * single scores, this follows ONNX Runtime, for which the converters write. */
#ifndef PRT_KERNELS_OPS_ML_SCORES_H
#define PRT_KERNELS_OPS_ML_SCORES_H

#include "runtime/interface/attributes.h"

/* Numbered as in TreeEnsemble. */
typedef enum prt_post_transform {
    PRT_POST_NONE,
    PRT_POST_SOFTMAX,
    PRT_POST_LOGISTIC,
    PRT_POST_SOFTMAX_ZERO,
    PRT_POST_PROBIT
} prt_post_transform;

/* Reads the string attribute post_transform. */
prt_post_transform prt_parse_post_transform(prt_parse *parse);

/* The transform that a node with this many columns of scores applies: a single column takes only PROBIT. */
prt_post_transform prt_effective_transform(prt_post_transform transform, size_t columns);

void prt_transform_scores(prt_post_transform transform, double *scores, size_t count);

/* Makes two columns of a binary classifier's one score, which goes second. The first is 1 - score if
 * `is_probability`, and otherwise -score. LOGISTIC and PROBIT each imply which, and the softmaxes are not applied. */
void prt_write_binary_scores(prt_post_transform transform, double score, bool is_probability, double *scores);

/* The position of the first of the largest. A NaN wins only in the first position. */
size_t prt_best_score(const double *scores, size_t count);

double prt_logistic(double score);

#endif
