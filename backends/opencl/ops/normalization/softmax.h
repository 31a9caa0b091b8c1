/* The softmax's launch, which attention also uses. */
#ifndef PRT_BACKENDS_OPENCL_OPS_NORMALIZATION_SOFTMAX_H
#define PRT_BACKENDS_OPENCL_OPS_NORMALIZATION_SOFTMAX_H

#include "backends/opencl/launch/axis.h"

PRT_MUST_USE prt_status prt_cl_add_softmax(prt_step *step, prt_cl_slot output, prt_cl_slot input,
                                           const prt_axis_split *split, bool logarithm);

#endif
