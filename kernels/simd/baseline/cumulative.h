/* Loops for CumSum and CumProd. */
#ifndef PRT_KERNELS_SIMD_BASELINE_CUMULATIVE_H
#define PRT_KERNELS_SIMD_BASELINE_CUMULATIVE_H

#include "runtime/graph/element.h"

/* Row i of the target is the total of rows 0 to i of the source. In both, rows are `stride` elements apart, which may
 * be negative, and columns `column_stride`. They do not overlap. */
typedef void prt_cumulative_loop(void *target, const void *source, size_t rows, ptrdiff_t stride, size_t columns,
                                 size_t column_stride);

/* NULL where there is none. */
prt_cumulative_loop *prt_find_cumulative_loop(prt_type type, bool is_product);

#endif
