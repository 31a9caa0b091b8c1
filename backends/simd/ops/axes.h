/* A dense tensor seen as [outer, length, inner] in the order of its memory, so that a kernel that works along some axes
 * takes the tensor in whatever layout it has. */
#ifndef PRT_BACKENDS_SIMD_OPS_AXES_H
#define PRT_BACKENDS_SIMD_OPS_AXES_H

#include "backends/simd/claims.h"
#include "kernels/simd/statistics.h"

typedef struct prt_extents {
    size_t outer, length, inner;
} prt_extents;

/* Bit i of `axes` stands for axis i. Wants the tensor in an order in which they are neighbours: its own if possible. */
void prt_request_axes_together(const prt_tensor *tensor, uint32_t axes, prt_layout_request *want);

/* Of a tensor that lies as that want asks. */
prt_extents prt_extents_of(const prt_tensor *tensor, uint32_t axes);

/* Axes [first, end). */
static inline uint32_t prt_axis_range(size_t first, size_t end)
{
    return (1U << end) - (1U << first);
}

/* Claims a fold of input 0 over `axes`, which the output has with length 1 or lacks. */
void prt_claim_fold(const prt_step *step, uint32_t axes, prt_claim *claim);
PRT_MUST_USE prt_status prt_bind_fold(prt_step *step, uint32_t axes);
void prt_run_fold(const prt_step *step, uint32_t axes, prt_fold fold, bool takes_mean);

#endif
