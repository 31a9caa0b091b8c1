/* PRT_FAMILY_TOP_K. Outputs: values, and optionally int64 indices. Input 1, if any, is for the shape rule alone.
 *
 * Results are always sorted, best first. Among equal values (0 equals -0) the lower index comes first. NaN is larger
 * than every number. */
#ifndef PRT_KERNELS_OPS_REDUCE_TOP_K_H
#define PRT_KERNELS_OPS_REDUCE_TOP_K_H

#include "kernels/ops/common/axis_split.h"
#include "runtime/interface/operator.h"

typedef struct prt_top_k_params {
    bool largest;
    int64_t axis, k; /* for the shape rule alone */
} prt_top_k_params;

typedef struct prt_top_k_geometry {
    prt_axis_split split; /* of the input; the outputs are [outer, k, inner] */
    size_t k;
} prt_top_k_geometry;

#endif
