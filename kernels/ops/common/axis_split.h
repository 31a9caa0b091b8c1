/* A plain tensor seen as [outer, length, inner] around one axis, or around a run of axes. */
#ifndef PRT_KERNELS_OPS_COMMON_AXIS_SPLIT_H
#define PRT_KERNELS_OPS_COMMON_AXIS_SPLIT_H

#include "runtime/interface/operator.h"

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
static inline size_t prt_fiber_count(const prt_axis_split *split)
{
    return split->outer * split->inner;
}

static inline size_t prt_fiber_start(const prt_axis_split *split, size_t lane)
{
    return lane / split->inner * split->length * split->inner + lane % split->inner;
}

/* Between a lane of a plain host tensor and `length` doubles. */
void prt_load_fiber(const prt_tensor *tensor, const prt_axis_split *split, size_t lane, double *values);
void prt_store_fiber(prt_tensor *tensor, const prt_axis_split *split, size_t lane, const double *values);

/* For an operator whose geometry begins with a split. */
size_t prt_fiber_reduction_length(const prt_call *call);

/* Each lane of input 0, as `transform` leaves it, becomes that lane of output 0. The lanes are
 * shared among the threads. */
typedef void prt_fiber_transform(const prt_call *call, size_t lane, double *values, size_t count);
PRT_MUST_USE prt_status prt_transform_fibers(prt_call *call, const prt_axis_split *split,
                                             prt_fiber_transform *transform);

/* Keys that are ordered as a lane's numbers are, exactly for every type. 0 equals -0, and NaN is PRT_NAN_KEY. */
#define PRT_NAN_KEY UINT64_MAX
void prt_load_fiber_keys(const prt_tensor *tensor, const prt_axis_split *split, size_t lane, uint64_t *keys);

#endif
