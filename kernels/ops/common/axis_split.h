/* A contiguous tensor seen as [outer, length, inner] around one axis, or around a run of axes. */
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
    return (prt_axis_split){.axis = axis,
                            .end = end,
                            .outer = prt_shape_product(shape, 0, axis),
                            .length = prt_shape_product(shape, axis, end),
                            .inner = prt_shape_product(shape, end, shape->rank)};
}

/* A fiber is one line along the axis: the `length` elements, `inner` apart, that share their outer and inner index. */
static inline size_t prt_fiber_count(const prt_axis_split *split)
{
    return split->outer * split->inner;
}

static inline size_t prt_fiber_start(const prt_axis_split *split, size_t fiber)
{
    const size_t outer = fiber / split->inner, inner = fiber % split->inner;

    return outer * split->length * split->inner + inner;
}

/* Between a fiber of a contiguous host tensor and `length` doubles. */
void prt_load_fiber(const prt_tensor *tensor, const prt_axis_split *split, size_t fiber, double *values);
void prt_store_fiber(prt_tensor *tensor, const prt_axis_split *split, size_t fiber, const double *values);

/* For an operator whose geometry begins with a split. */
size_t prt_fiber_reduction_length(const prt_call *call);

/* Each fiber of input 0, as `transform` leaves it, becomes that fiber of output 0. The threads share the work. */
typedef void prt_fiber_transform(const prt_call *call, size_t fiber, double *values, size_t count);
PRT_MUST_USE prt_status prt_transform_fibers(prt_call *call, const prt_axis_split *split,
                                             prt_fiber_transform *transform);

/* Keys that are ordered as a fiber's numbers are, exactly for every type. 0 equals -0, and NaN is PRT_NAN_KEY. */
#define PRT_NAN_KEY UINT64_MAX
void prt_load_fiber_keys(const prt_tensor *tensor, const prt_axis_split *split, size_t fiber, uint64_t *keys);

#endif
