/* The one description of regular data movement, which every backend consumes. */
#ifndef PRT_RUNTIME_GRAPH_STRIDED_COPY_H
#define PRT_RUNTIME_GRAPH_STRIDED_COPY_H

#include "runtime/graph/tensor.h"

/* Tile splits every axis in two. */
enum { PRT_MAX_COPY_RANK = 2 * PRT_MAX_RANK };

typedef struct prt_copy_axis {
    int64_t length, source_stride, target_stride;
} prt_copy_axis;

/* For every index: target[target_offset + index . target_strides] = source[source_offset + index . source_strides],
 * counted in elements from each tensor's first element. */
typedef struct prt_copy {
    size_t input; /* which of the call's inputs is the source; the target is output 0 */
    int64_t source_offset, target_offset;
    size_t rank;
    prt_copy_axis axes[PRT_MAX_COPY_RANK];
} prt_copy;

/* The copy of all of `source` into the start of a tensor of the same rank. An empty source may have any rank. */
void prt_copy_whole(const prt_tensor *source, const prt_tensor *target, prt_copy *copy);

size_t prt_copy_count(const prt_copy *copy);

/* Drops axes of length 1, sorts the rest so that the target is written in order, and merges neighbours. At least one
 * axis remains; an empty copy becomes one axis of length 0. */
void prt_copy_simplify(prt_copy *copy);

/* Carries out a copy on the host, on the calling thread. */
void prt_copy_run(const prt_copy *copy, const void *source, void *target, size_t element_size);

#endif
