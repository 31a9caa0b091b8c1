/* Loops that convert contiguous elements between the common types. */
#ifndef PRT_KERNELS_SIMD_BASELINE_CAST_H
#define PRT_KERNELS_SIMD_BASELINE_CAST_H

#include "runtime/graph/tensor.h"

/* The target does not overlap the source. */
typedef void prt_cast_loop(size_t count, void *restrict target, const void *source);

/* NULL unless one of the types is float32 or int64, and the other is a common one. */
prt_cast_loop *prt_find_cast_loop(prt_type from, prt_type to);

#endif
