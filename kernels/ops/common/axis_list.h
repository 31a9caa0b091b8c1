/* Lists of axes and of lengths, which older opsets give as attributes and newer ones as inputs. */
#ifndef PRT_KERNELS_OPS_COMMON_AXIS_LIST_H
#define PRT_KERNELS_OPS_COMMON_AXIS_LIST_H

#include "runtime/interface/operator.h"

typedef struct prt_axis_list {
    size_t count;
    size_t items[PRT_MAX_RANK];
    bool holds[PRT_MAX_RANK];
} prt_axis_list;

/* Resolves negative axes and refuses repeated ones. An empty `axes` stands for the first `implied` axes. */
PRT_MUST_USE prt_status prt_list_axes(prt_call *call, prt_ints axes, size_t implied, size_t rank, prt_axis_list *list);

/* The elements of input `index`, one of the shape_inputs, or `attribute` if the node has no such input. */
PRT_MUST_USE prt_status prt_input_or_attribute(prt_call *call, size_t index, prt_ints attribute, prt_ints *ints);

/* The shape with these lengths, which are not checked. */
PRT_MUST_USE prt_status prt_shape_from_ints(prt_call *call, prt_ints lengths, prt_shape *shape);

/* Adds an innermost axis, or the lengths of axes [first, end) of `source`. Past PRT_MAX_RANK only the rank grows, so
 * that prt_set_output reports it. */
void prt_shape_append(prt_shape *shape, int64_t length);
void prt_shape_extend(prt_shape *shape, const prt_shape *source, size_t first, size_t end);

/* For parse: refuses a node with fewer or more inputs than its opset allows. */
PRT_MUST_USE prt_status prt_expect_inputs(prt_parse *parse, size_t min_count, size_t max_count);

#endif
