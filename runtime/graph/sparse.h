/* A known tensor whose elements are nearly all the same, such as a mask or an identity matrix. Filling memory and
 * setting the exceptions takes half the time of copying it. */
#ifndef PRT_RUNTIME_GRAPH_SPARSE_H
#define PRT_RUNTIME_GRAPH_SPARSE_H

#include "runtime/graph/tensor.h"

typedef struct prt_sparse {
    const char *usual; /* the element that fills it */
    size_t exception_count;
    size_t exceptions[]; /* the offsets of the others, in bytes */
} prt_sparse;

/* For a contiguous tensor of numbers on the host. NULL if it is small or not sparse, or if memory is exhausted. */
const prt_sparse *prt_find_sparse(const prt_tensor *tensor, prt_region *region);

void prt_write_sparse(const prt_sparse *sparse, const prt_tensor *tensor, void *target);

#endif
