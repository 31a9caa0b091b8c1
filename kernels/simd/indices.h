/* The micro-kernel that checks the indices of a gather or scatter, and turns them into positions. */
#ifndef PRT_KERNELS_SIMD_INDICES_H
#define PRT_KERNELS_SIMD_INDICES_H

#include "kernels/simd/processor.h"

typedef struct prt_indexed_axis {
    uint32_t length, stride; /* both at most INT32_MAX */
    uint32_t wrap;           /* what is added to a negative index: the length, or 0 */
} prt_indexed_axis;

typedef struct prt_index_kernels {
    /* positions[i] = offsets[i] + indices[i] * stride, for int64 indices if `are_wide` and else int32. False if an
     * index is out of range. `offsets` may be `positions`, and both have room for whole vectors. */
    bool (*resolve)(prt_indexed_axis axis, const void *indices, bool are_wide, size_t count, const int32_t *offsets,
                    int32_t *positions);
} prt_index_kernels;

PRT_SIMD_DECLARE(prt_index_kernels, prt_index_kernels_for)

#endif
