/* Reading a contiguous tensor as if it had been broadcast, a run of row-major positions at a time. */
#ifndef PRT_KERNELS_OPS_COMMON_BROADCAST_H
#define PRT_KERNELS_OPS_COMMON_BROADCAST_H

#include "runtime/graph/tensor.h"

/* The longest run: few enough elements to keep on the stack. */
enum { PRT_CHUNK = 256 };

/* The positions, under `strides`, of the elements [first, first + count) of `shape`. */
void prt_chunk_positions(const prt_shape *shape, const int64_t *strides, size_t first, size_t count, size_t *positions);

/* Those elements of `tensor`. */
void prt_chunk_doubles(const prt_tensor *tensor, const prt_shape *shape, const int64_t *strides, size_t first,
                       size_t count, double *values);

#endif
