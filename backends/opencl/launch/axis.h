/* Jobs that work along the lanes of a dense tensor: see kernels/opencl/common/axis.cl. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_AXIS_H
#define PRT_BACKENDS_OPENCL_LAUNCH_AXIS_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/reduce/reduce.h"

/* The bits of the axes that a split covers. */
static inline uint32_t prt_cl_axes_of(const prt_axis_split *split)
{
    return (1U << split->end) - (1U << split->axis);
}

/* Asks for the tensor densely, with the `axes` as neighbours in memory, and in its present order if that will do. With
 * `keeps_sequence` they must also be in row-major order among themselves. */
void prt_cl_request_lanes(prt_layout_request *want, const prt_tensor *tensor, uint32_t axes, bool keeps_sequence);

/* Asks for an output that has one element for each of those lanes, in their order. It has or lacks the `axes`. */
void prt_cl_request_lane_results(prt_layout_request *want, const prt_layout_request *lanes, size_t rank, uint32_t axes,
                                 bool keeps_axes);

/* Such a tensor as [outer, length, inner] in memory. */
prt_axis_split prt_cl_split_in_memory(const prt_tensor *tensor, uint32_t axes);

/* Ends the description of a job with an item for each lane, or for each vector of lanes. The arguments begin with a
 * prt_cl_lanes, which this fills. */
PRT_MUST_USE prt_status prt_cl_add_lanes(prt_cl_builder *builder, const prt_axis_split *split, void *arguments,
                                         size_t argument_bytes);

/* From input 0 to output 0. */
PRT_MUST_USE prt_status prt_cl_add_reduction(prt_step *step, prt_reduction reduction, const prt_axis_split *split);

PRT_MUST_USE prt_status prt_cl_add_softmax(prt_step *step, prt_cl_slot output, prt_cl_slot input,
                                           const prt_axis_split *split, bool logarithm);

#endif
