/* Views in which every output axis walks along one input axis, or along none: Transpose, Expand, Slice, StridedSlice,
 * Split and Unpack. */
#ifndef PRT_KERNELS_OPS_SHAPE_STRIDED_VIEW_H
#define PRT_KERNELS_OPS_SHAPE_STRIDED_VIEW_H

#include "runtime/interface/operator.h"

/* One step along output axis a is steps[a] steps along input axis sources[a]. With a step of 0 it repeats. */
typedef struct prt_strided_view {
    int64_t first[PRT_MAX_RANK]; /* the input index of the output's first element */
    size_t sources[PRT_MAX_RANK];
    int64_t steps[PRT_MAX_RANK];

    /* With several outputs, output i starts cuts[i] further along input axis `cut_axis`. */
    const int64_t *cuts;
    size_t cut_axis;
} prt_strided_view;

/* Transpose's parameters. An empty `perm` reverses the axes. */
typedef struct prt_transpose_params {
    prt_ints perm;
} prt_transpose_params;

/* Makes each output axis walk the same input axis, one element at a time. */
void prt_view_whole(size_t rank, prt_strided_view *strided);

/* The `view` of an operator whose geometry is a prt_strided_view. */
bool prt_resolve_strided_view(const prt_call *call, size_t output, prt_view *view);

#define PRT_STRIDED_VIEW_FIELDS                                                                                  \
    .types = PRT_ALL_TYPES, .flags = PRT_EXACT, .geometry_size = sizeof(prt_strided_view), .run = prt_run_views, \
    .view = prt_resolve_strided_view

/* With this private flag, Slice has sizes in place of its ends, as TensorFlow's has. -1 reaches to the axis's end. */
#define PRT_ENDS_ARE_SIZES_ATTRIBUTE "__ends_are_sizes"

#endif
