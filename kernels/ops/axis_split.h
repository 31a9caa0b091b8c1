/* A plain tensor seen as [outer, length, inner] around one axis, or around a run of axes. */
#ifndef PRT_KERNELS_OPS_AXIS_SPLIT_H
#define PRT_KERNELS_OPS_AXIS_SPLIT_H

#include "runtime/tensor.h"

/* `length` covers axes [axis, end). */
typedef struct prt_axis_split {
    size_t axis, end;
    size_t outer, length, inner;
} prt_axis_split;

static inline prt_axis_split prt_split_axes(const prt_shape *shape, size_t axis, size_t end)
{
    return (prt_axis_split){axis, end, prt_shape_product(shape, 0, axis), prt_shape_product(shape, axis, end),
                            prt_shape_product(shape, end, shape->rank)};
}

/* A lane is the `length` elements, `inner` apart, that share their outer and inner index. */
static inline size_t prt_lane_count(const prt_axis_split *split)
{
    return split->outer * split->inner;
}

static inline size_t prt_lane_start(const prt_axis_split *split, size_t lane)
{
    return lane / split->inner * split->length * split->inner + lane % split->inner;
}

/* Between a lane of a plain host tensor and `length` doubles. */
void prt_load_lane(const prt_tensor *tensor, const prt_axis_split *split, size_t lane, double *values);
void prt_store_lane(prt_tensor *tensor, const prt_axis_split *split, size_t lane, const double *values);

#endif
