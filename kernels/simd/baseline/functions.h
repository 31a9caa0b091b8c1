/* Loops for the elementwise functions that the float32 micro-kernels leave: comparisons, logic, Where, and arithmetic
 * in other types. */
#ifndef PRT_KERNELS_SIMD_BASELINE_FUNCTIONS_H
#define PRT_KERNELS_SIMD_BASELINE_FUNCTIONS_H

#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/simd/baseline/span.h"

/* `type` is that of the last operand. False where there is no loop. */
bool prt_find_function_loop(prt_isa isa, prt_elementwise_function function, prt_type type, prt_span_op *op);

#endif
