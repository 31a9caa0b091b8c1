/* Memory for the packed weights of MatMuls and 8-bit convolutions. weight_store.c explains it. */
#ifndef PRT_BACKENDS_SIMD_WEIGHT_STORE_H
#define PRT_BACKENDS_SIMD_WEIGHT_STORE_H

#include "backends/simd/simd.h"
#include "kernels/ops/registry.h"

/* A build for chosen operators that has no compact weights is for small models, and leaves this out. */
#define PRT_STREAMS_WEIGHTS PRT_BUILDS_COMPACT_WEIGHTS

void *prt_store_weights(const prt_step *step, size_t bytes, size_t panels);
void prt_leave_stored_weights(void *shared, const prt_allocator *allocator, void *packed);
void prt_release_weight_store(prt_simd *simd);

/* As prt_allocate_buffer, for the `pack` of a kernel whose `unpack` is PRT_UNPACK_WEIGHTS. Threads will share out the
 * `panels`. */
static inline void *prt_allocate_weights(const prt_step *step, size_t bytes, size_t panels)
{
    return PRT_STREAMS_WEIGHTS ? prt_store_weights(step, bytes, panels) : prt_allocate_buffer(step->allocator, bytes);
}

/* For a step that memory bounds, before it splits its work: threads that then wait prefetch the next step's weights. */
void prt_announce_next_weights(const prt_step *step);

#if PRT_STREAMS_WEIGHTS
#define PRT_UNPACK_WEIGHTS prt_leave_stored_weights
#else
#define PRT_UNPACK_WEIGHTS NULL
#endif

#endif
