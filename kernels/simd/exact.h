/* Loops over neighbouring elements whose results leave no room for rounding: conversions, comparisons, logic, integer
 * arithmetic and selection. Memory bounds them, so the compiler's vectors for the baseline instruction set serve. */
#ifndef PRT_KERNELS_SIMD_EXACT_H
#define PRT_KERNELS_SIMD_EXACT_H

#include "kernels/ops/elementwise/elementwise.h"

/* The target overlaps no operand. A loop ignores the operands that it does not need. */
typedef void prt_exact_loop(size_t count, void *restrict target, const void *x, const void *y, const void *z);

/* `type` is that of the last operand. NULL where there is no loop. */
prt_exact_loop *prt_find_exact_loop(prt_elementwise_function function, prt_type type);

/* NULL unless one of the types is float32, or else one is int64, and the other is a common one. */
prt_exact_loop *prt_find_conversion(prt_type from, prt_type to);

#endif
