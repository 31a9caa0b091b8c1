/* Softmax, which SoftmaxCrossEntropyLoss uses too. */
#ifndef PRT_BACKENDS_SIMD_OPS_SOFTMAX_H
#define PRT_BACKENDS_SIMD_OPS_SOFTMAX_H

#include "backends/simd/ops/axes.h"

/* The softmax, or its logarithm, along `length`. The threads share the work. */
void prt_simd_softmax(const prt_step *step, prt_extents extents, bool logarithm, const float *source, float *target);

#endif
