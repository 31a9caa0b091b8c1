/* What the convolutions share. Their outputs are channels last: a row for each pixel, and a column for each channel. */
#ifndef PRT_BACKENDS_OPENCL_OPS_CONV_CONV_H
#define PRT_BACKENDS_OPENCL_OPS_CONV_CONV_H

#include "backends/opencl/gemm/gemm.h"
#include "kernels/ops/conv/conv.h"

/* The bias and the epilogue, with strides along the groups, the pixels and a group's channels. */
enum { PRT_CL_PIXEL_AXIS = 1 };
void prt_cl_describe_conv_epilogue(const prt_step *step, prt_cl_epilogue *epilogue);

/* Ends a claim as prt_cl_accept does, after asking for the output and the epilogue's operands. */
const char *prt_cl_accept_conv(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel);

/* The window's axes from the innermost, filled up with axes of one element. */
void prt_cl_describe_window(const prt_window *window, prt_cl_window_axis *axes);

/* Why the kernels' 32-bit positions cannot describe the window, or NULL. */
const char *prt_cl_check_window(const prt_window *window, size_t max_axes);

/* Whether a pixel's channels are consecutive. */
static inline bool prt_cl_has_channel_runs(const prt_tensor *tensor)
{
    return tensor->shape.dims[1] == 1 || tensor->strides[1] == 1;
}

/* The `steps` of prt_cl_vector_tensor, for a kernel that takes an image's channels in vectors. */
int64_t prt_cl_pixel_steps(const prt_tensor *image);

/* A view that moves to the device may lose its strides. */
static inline void prt_cl_request_channel_runs(prt_layout_request *request, const prt_tensor *tensor)
{
    request->layout = tensor->on_device && prt_cl_has_channel_runs(tensor) ? PRT_LAYOUT_ANY : PRT_LAYOUT_CHANNELS_LAST;
}

/* Whether the indirection buffer's masks can describe the window's padding. */
bool prt_cl_fits_masks(const prt_window *window);

/* Gives the GEMM its indirection buffer for `image`, which either `is_padded` by the window, or holds its padding. May
 * merge the GEMM's taps. */
PRT_MUST_USE prt_status prt_cl_add_indirection_buffer(prt_step *step, const prt_tensor *image, bool is_padded,
                                                      prt_cl_gemm *gemm);

bool prt_cl_suits_winograd(const prt_step *step);
prt_claim_function prt_cl_claim_depthwise, prt_cl_claim_winograd;

#endif
