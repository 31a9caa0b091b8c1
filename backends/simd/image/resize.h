/* What Resize's files share. */
#ifndef PRT_BACKENDS_SIMD_IMAGE_RESIZE_H
#define PRT_BACKENDS_SIMD_IMAGE_RESIZE_H

#include "backends/simd/claims.h"
#include "kernels/ops/image/resize.h"
#include "kernels/simd/interpolate.h"

/* One axis of the two tensors. */
typedef struct prt_resized_axis {
    const prt_resize_axis *table;
    size_t input, output;
} prt_resized_axis;

/* Nearest has no weights. */
static inline float prt_resize_weight(const prt_resize_axis *table, size_t entry)
{
    return table->weights ? table->weights[entry] : 1;
}

/* Makes the tables that resample `count` neighbouring axes, listed from the innermost on, whose positions hold `width`
 * floats. `args->block` stays 0 if fewer than `min_block` outputs at a time find their taps in two vectors. */
PRT_MUST_USE prt_status prt_plan_permutes(prt_step *step, const prt_resized_axis *axes, size_t count, size_t width,
                                          size_t min_block, prt_permute_args *args);

/* The kernel for a nearest Resize that doubles the last two axes, if they are the last in `order` too, or NULL. */
const prt_kernel *prt_doubling_kernel(const prt_call *call, const uint8_t *order);

#endif
