/* Loops for the elementwise operators that are not float32 arithmetic: comparisons, logic, Where and integer
 * arithmetic. Memory bounds them, so the compiler's vectors for the baseline instruction set are enough. */
#ifndef PRT_KERNELS_SIMD_BASELINE_LOGIC_H
#define PRT_KERNELS_SIMD_BASELINE_LOGIC_H

#include "kernels/ops/elementwise/elementwise.h"

/* Over contiguous elements. The target overlaps no operand. A loop ignores the operands that it does not need. */
typedef void prt_logic_loop(size_t count, void *restrict target, const void *x, const void *y, const void *z);

/* `type` is that of the last operand. NULL where there is no loop. */
prt_logic_loop *prt_find_logic_loop(prt_elementwise_function function, prt_type type);

#endif
