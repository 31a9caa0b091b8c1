/* Weights that the file has as halves or in blocks run on kernels of their own, so an excerpt must keep them so. */
#ifndef BENCH_CHECKER_REMEDIES_STORED_WEIGHTS_H
#define BENCH_CHECKER_REMEDIES_STORED_WEIGHTS_H

#include "bench/checker/subgraph.h"

/* The part, with the nodes that widen such weights in place of their float32 results. A MatMulNBits is one node again,
 * so the result is for writing, and cannot be replayed. */
subgraph with_stored_weights(const subgraph *part, prt_region *region);

#endif
