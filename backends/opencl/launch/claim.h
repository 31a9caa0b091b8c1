/* What the claim functions share. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_CLAIM_H
#define PRT_BACKENDS_OPENCL_LAUNCH_CLAIM_H

#include "backends/opencl/cost_model.h"
#include "backends/opencl/launch/launch.h"

/* What kernels compute in float, what they compute on at all, and what they move. */
#define PRT_CL_REAL_TYPES (PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT16))
#define PRT_CL_NUMBER_TYPES (PRT_CL_REAL_TYPES | PRT_INTEGER_TYPES | PRT_TYPE(PRT_BOOL))
#define PRT_CL_MOVED_TYPES (PRT_ALL_TYPES & ~PRT_TYPE(PRT_STRING))

/* How the step stores a result of this type. */
prt_type prt_cl_stored_type(const prt_step *step, prt_type type);

/* Ends a claim function. Refuses unless every output, and every input that is not PRT_LAYOUT_UNREAD, has one of `types`
 * and a size that kernels can index. Outputs whose stored type is still open get the step's precision. */
const char *prt_cl_accept(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel, prt_type_set types);

/* Likewise for a kernel that moves the elements of input 0 to output 0 as they are stored. Other inputs are indices. */
const char *prt_cl_accept_move(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel);

/* Asks for a dense tensor whose axes are in the order that those of `model` have now. */
void prt_cl_request_like(prt_layout_request *request, const prt_tensor *model);

/* For an elementwise kernel. The output gets the layout of the first input that is data and has its shape, and so do
 * constants of that shape. Other inputs may have any strides. */
void prt_cl_keep_layout(const prt_call *call, prt_claim *claim);

/* Asks for a dense tensor with axis 0 innermost, and the others in their order. */
void prt_cl_request_first_axis_last(prt_layout_request *request, size_t rank);

/* Declares input 0 as `input` and output 0 as `output`, for a kernel that only moves elements. */
void prt_cl_moved_tensors(prt_cl_builder *builder);

/* Whether the step's graph leaves some size of an input open, so that the step may well be bound again. */
bool prt_cl_has_open_sizes(const prt_step *step);

/* Whether the input is one number that bind can read. */
static inline bool prt_cl_is_known_scalar(const prt_tensor *tensor)
{
    return tensor != NULL && tensor->constness != PRT_DATA && prt_tensor_count(tensor) == 1;
}

#endif
