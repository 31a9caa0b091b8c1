/* A dense tensor seen as [outer, length, inner] in the order of its memory, so that a kernel that works along some axes
 * takes the tensor in whatever layout it has. */
#ifndef PRT_BACKENDS_SIMD_OPS_AXES_H
#define PRT_BACKENDS_SIMD_OPS_AXES_H

#include "backends/simd/claims.h"

typedef struct prt_extents {
    size_t outer, length, inner;
} prt_extents;

/* Bit i of `axes` stands for axis i. Requests the tensor in an order in which they are neighbours: its own if
 * possible. */
void prt_request_axes_together(const prt_tensor *tensor, uint32_t axes, prt_layout_request *request);

/* Of a tensor that has the layout so requested. */
prt_extents prt_extents_of(const prt_tensor *tensor, uint32_t axes);

/* Whether a float32 micro-kernel, along rows or down columns, would fill its vectors without a reorder. */
bool prt_axes_suit_vectors(const prt_tensor *tensor, uint32_t axes);

/* Axes [first, end). */
static inline uint32_t prt_axis_range(size_t first, size_t end)
{
    return (1U << end) - (1U << first);
}

#endif
