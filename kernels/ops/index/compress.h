/* Operators that keep the elements which pass a test, and so defer their outputs.
 *
 * PRT_FAMILY_NON_ZERO has no parameters or geometry. Its output is int64 [rank, found], in row-major order; a scalar
 * gives [0, found]. Negative zero is zero, and NaN is not. */
#ifndef PRT_KERNELS_OPS_INDEX_COMPRESS_H
#define PRT_KERNELS_OPS_INDEX_COMPRESS_H

#include "runtime/interface/operator.h"

/* PRT_FAMILY_COMPRESS. With input 0 as [outer, length, inner], slice k is kept if k < tested and the condition (input
 * 1, bool) holds at k. The output's shape is `shape` with the number kept at `axis`. */
typedef struct prt_compress_geometry {
    size_t outer, length, inner, tested, axis;
    prt_shape shape;
} prt_compress_geometry;

#endif
