/* What the simd backend's files share. Each file claims one family and drives micro-kernels from kernels/simd. */
#ifndef PRT_BACKENDS_SIMD_SIMD_H
#define PRT_BACKENDS_SIMD_SIMD_H

#include "kernels/simd/processor.h"
#include "runtime/interface/backend.h"

/* The backend's shared state. */
typedef struct prt_simd {
    prt_processor processor;
    const prt_allocator *allocator;
} prt_simd;

static inline const prt_processor *prt_simd_processor(const prt_step *step)
{
    return &((const prt_simd *)step->shared)->processor;
}

static inline prt_isa prt_simd_isa(const prt_step *step)
{
    return prt_simd_processor(step)->isa;
}

/* About the cycles that it costs to share a job among the threads now. */
size_t prt_simd_sharing_cycles(const prt_step *step);

/* Covers [0, count) with calls of `task` for consecutive ranges, which begin at multiples of `grain`. `cost` is about
 * the cycles that the whole job takes: a small one is a single call on the calling thread. */
typedef void prt_range_task(void *data, size_t worker, size_t first, size_t end);
void prt_simd_split(const prt_step *step, size_t count, size_t grain, size_t cost, prt_range_task *task, void *data);

#endif
