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

enum { PRT_MIN_BYTE_ROW = 16 };

/* The byte that is largest after XOR with `flip`, in a row of at least that length. */
uint8_t prt_extreme_byte(const uint8_t *row, size_t length, uint8_t flip);

/* The `flip` that finds the largest or the smallest of int8, uint8 or bool. */
static inline uint8_t prt_extreme_flip(prt_type type, bool finds_largest)
{
    return (type == PRT_INT8 ? 0x80 : 0) ^ (finds_largest ? 0 : UINT8_MAX);
}

#endif
