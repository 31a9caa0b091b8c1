/* Loops that combine the rows of a matrix into one, in the types that the float32 micro-kernels leave. */
#ifndef PRT_KERNELS_SIMD_BASELINE_FOLD_H
#define PRT_KERNELS_SIMD_BASELINE_FOLD_H

#include "kernels/ops/elementwise/elementwise.h"

/* The bytes of a row that stay in registers while a loop goes down the rows. */
enum { PRT_FOLD_STRIP = 64 };

/* Combines each of `rows` rows, `stride` bytes apart, into `totals`. It takes whole strips, so it reads and writes up
 * to a strip beyond `bytes`. The source may lie within the totals' memory, after their start. */
typedef void prt_fold_loop(void *totals, const void *source, size_t rows, size_t stride, size_t bytes);

/* For PRT_ADD, PRT_MUL, PRT_MAXIMUM and PRT_MINIMUM. NULL where there is no loop. */
prt_fold_loop *prt_find_fold_loop(prt_elementwise_function function, prt_type type);

#endif
