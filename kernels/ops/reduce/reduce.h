/* PRT_FAMILY_REDUCE, PRT_FAMILY_ARG_REDUCE and PRT_FAMILY_CUMULATIVE. Input 1, if any, is for the shape rule alone. */
#ifndef PRT_KERNELS_OPS_REDUCE_REDUCE_H
#define PRT_KERNELS_OPS_REDUCE_REDUCE_H

#include "kernels/ops/common/axis_split.h"
#include "runtime/interface/operator.h"

/* Over no elements, a mean is 0, a maximum the type's lowest value (-infinity for floats), and a minimum its highest.
 * NaN wins a maximum and a minimum. */
typedef enum prt_reduction {
    PRT_REDUCE_SUM = 0,
    PRT_REDUCE_MEAN,
    PRT_REDUCE_MAX,
    PRT_REDUCE_MIN,
    PRT_REDUCE_PROD,
    PRT_REDUCE_L1,
    PRT_REDUCE_L2,
    PRT_REDUCE_SUM_SQUARE,
    PRT_REDUCE_LOG_SUM,
    PRT_REDUCE_LOG_SUM_EXP
} prt_reduction;

typedef struct prt_reduce_params {
    prt_reduction reduction;
    bool keep_dims;
    bool empty_axes_mean_none; /* this and `axes` are for the shape rule alone */
    prt_ints axes;
} prt_reduce_params;

typedef struct prt_reduce_geometry {
    uint32_t axes;  /* bit i: the input's axis i is reduced. With none, each element is reduced by itself */
    prt_shape kept; /* the input's shape with 1 on every reduced axis: the output, in the input's rank */
    size_t length;  /* the elements that go into each result */

    /* Whether the reduced axes are neighbours, apart from axes of length 1. Only then is `split` set. */
    bool is_split;
    prt_axis_split split;
} prt_reduce_geometry;

/* PyTorch lets a scalar be reduced along axis 0 or -1. It exports that as it stands, and ONNX Runtime runs it. */
static inline bool prt_is_axis_of_scalar(const prt_shape *shape, int64_t axis)
{
    return shape->rank == 0 && (axis == 0 || axis == -1);
}

/* Fills a geometry. No axes mean none. */
PRT_MUST_USE prt_status prt_resolve_reduction(prt_call *call, prt_ints axes, const prt_shape *input,
                                              prt_reduce_geometry *geometry);

/* The copy that puts the elements of each result into one row of a dense matrix. */
void prt_describe_reduced_rows(const prt_reduce_geometry *geometry, const prt_tensor *input, prt_copy *copy);

/* ArgMax and ArgMin. The geometry is a prt_axis_split, whose length is not 0. For both, NaN is the extreme value. */
typedef struct prt_arg_reduce_params {
    bool largest, last_of_ties, keep_dims;
    int64_t axis;
} prt_arg_reduce_params;

/* CumSum and CumProd; the geometry is a prt_axis_split. */
typedef struct prt_cumulative_params {
    bool is_product, exclusive, reverse;
} prt_cumulative_params;

#endif
