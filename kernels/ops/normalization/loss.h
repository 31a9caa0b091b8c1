/* PRT_FAMILY_LOSS: NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss. The inputs are the scores, a label for each
 * fiber of them, and perhaps a weight for each class. The geometry is a prt_axis_split around the classes. Output 1, if
 * there is one, is the logarithm of the softmax. */
#ifndef PRT_KERNELS_OPS_NORMALIZATION_LOSS_H
#define PRT_KERNELS_OPS_NORMALIZATION_LOSS_H

#include "kernels/ops/common/axis_split.h"

/* The mean divides by the sum of the weights. */
typedef enum prt_loss_reduction { PRT_LOSS_NONE, PRT_LOSS_SUM, PRT_LOSS_MEAN } prt_loss_reduction;

typedef struct prt_loss_params {
    prt_loss_reduction reduction;
    bool takes_softmax, has_ignored_label;
    int64_t ignored_label;
} prt_loss_params;

#endif
