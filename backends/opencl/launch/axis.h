/* Launches that work along the fibers of a dense tensor: see kernels/opencl/common/axis.cl. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_AXIS_H
#define PRT_BACKENDS_OPENCL_LAUNCH_AXIS_H

#include "backends/opencl/launch/claim.h"
#include "kernels/ops/common/axis_split.h"

/* The bits of the axes that a split covers. */
static inline uint32_t prt_cl_axes_of(const prt_axis_split *split)
{
    return (1U << split->end) - (1U << split->axis);
}

/* Asks for the tensor densely, with the `axes` as neighbours in memory, and in its present order if that will do. With
 * `keeps_sequence` they must also be in row-major order among themselves. */
void prt_cl_request_fibers(prt_layout_request *request, const prt_tensor *tensor, uint32_t axes, bool keeps_sequence);

/* Asks for an output that has one element for each of those fibers, in their order. It has or lacks the `axes`. */
void prt_cl_request_fiber_results(prt_layout_request *request, const prt_layout_request *fibers, size_t rank,
                                  uint32_t axes, bool keeps_axes);

/* Such a tensor as [outer, length, inner] in memory. */
prt_axis_split prt_cl_split_in_memory(const prt_tensor *tensor, uint32_t axes);

/* What a kernel does along the fibers. */
typedef struct prt_cl_fiber_work {
    prt_axis_split split;
    size_t reductions;     /* one after another */
    prt_type partials;     /* the type of a reduction's result */
    bool suits_sub_groups; /* it only takes sums and extremes of floats */
    bool has_fixed_length; /* whatever the sizes of the model's inputs */
} prt_cl_fiber_work;

/* Declares a tensor that the kernel walks as it does the fibers. */
void prt_cl_fiber_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot, const prt_cl_fiber_work *work);

/* Ends the description of a launch with an item for each segment of a fiber, or of a vector of fibers. The arguments
 * begin with a prt_cl_fibers, which this fills. */
PRT_MUST_USE prt_status prt_cl_add_fiber_launch(prt_cl_builder *builder, const prt_cl_fiber_work *work, void *args,
                                                size_t args_size);

/* For an operator whose geometry is a prt_axis_split: input 0 as it is in memory; and a request for it and for an
 * output of its shape, with the fibers' elements in their order. */
prt_axis_split prt_cl_input_fibers(const prt_step *step);
void prt_cl_request_same_fibers(const prt_call *call, prt_claim *claim);

#endif
