/* PRT_FAMILY_SOFTMAX. The geometry is a prt_axis_split, which before opset 13 runs from the axis to the last one. */
#ifndef PRT_KERNELS_OPS_NORMALIZATION_SOFTMAX_H
#define PRT_KERNELS_OPS_NORMALIZATION_SOFTMAX_H

#include "kernels/ops/common/axis_split.h"
#include "runtime/interface/operator.h"

typedef enum prt_softmax_kind { PRT_SOFTMAX = 0, PRT_LOG_SOFTMAX, PRT_HARDMAX } prt_softmax_kind;

typedef struct prt_softmax_params {
    prt_softmax_kind kind;
    int64_t axis;
    bool flattens_tail;
} prt_softmax_params;

/* Replaces the values by their softmax, or by its logarithm. */
void prt_softmax_doubles(double *values, size_t count, bool logarithm);

#endif
