/* The host's side of int8_epilogue.cl, which ends the integer convolutions, matrix multiplications and pools. */
#ifndef PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_EPILOGUE_H
#define PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_EPILOGUE_H

#include "backends/opencl/ops/quantized/int8.h"
#include "kernels/ops/quantized/integer_gemm.h"

typedef struct prt_cl_int8_epilogue {
    prt_cl_int8_epilogue_args args;
    prt_cl_slot parameters, a_scale, a_zero_point, residual; /* the last three may be PRT_CL_NOWHERE */
    bool has_b_zero_points;
} prt_cl_int8_epilogue;

/* The output channels: `groups` of `n`. Each group's parameters are filled up to `padded_n`. */
typedef struct prt_cl_int8_channels {
    size_t groups, n, padded_n;
    int b_shift; /* is taken from B's zero points */
} prt_cl_int8_channels;

/* For a call of kernels/ops/quantized/integer_gemm.h. Uploads the parameters. */
PRT_MUST_USE prt_status prt_cl_describe_int8_epilogue(prt_step *step, const prt_cl_int8_channels *channels,
                                                      prt_cl_int8_epilogue *epilogue);

/* Declares EPILOGUE_TENSORS. `steps` are the output's, as for prt_cl_vector_tensor. */
void prt_cl_int8_epilogue_tensors(prt_cl_builder *builder, const prt_cl_int8_epilogue *epilogue, int64_t steps);

/* Ends the claim on such a call, once A, B and the output have their requests. */
const char *prt_cl_accept_qgemm(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel);

#endif
