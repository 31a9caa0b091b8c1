/* PRT_FAMILY_ONE_HOT. Kernels read the indices (input 0, any numbers, truncated to integers) as [outer, inner] and the
 * off and on values (input 2, two elements). The output is [outer, depth, inner]; a bad index leaves its row off. */
#ifndef PRT_KERNELS_OPS_INDEX_ONE_HOT_H
#define PRT_KERNELS_OPS_INDEX_ONE_HOT_H

#include "kernels/ops/index/gather.h"

typedef struct prt_one_hot_geometry {
    size_t outer, depth, inner;
    prt_index_policy policy; /* negative indices wrap from opset 11 */
} prt_one_hot_geometry;

#endif
