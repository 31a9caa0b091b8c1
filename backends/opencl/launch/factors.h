/* The tensors that a convolution or a GEMM multiplies: see kernels/opencl/common/factors.cl. */
#ifndef PRT_BACKENDS_OPENCL_LAUNCH_FACTORS_H
#define PRT_BACKENDS_OPENCL_LAUNCH_FACTORS_H

#include "backends/opencl/launch/launch.h"

/* Whether products with weights that are stored so are computed in half. */
bool prt_cl_multiplies_in_half(const prt_step *step, prt_type weights);

/* As prt_cl_vector_tensor. If `may_be_image`, the kernel reads it through an image where the device prefers that. */
void prt_cl_factor_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot, int64_t steps,
                          bool may_be_image);

#endif
