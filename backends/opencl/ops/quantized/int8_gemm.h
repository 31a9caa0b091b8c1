/* The integer GEMM, on which convolutions and matrix multiplications run; see int8_gemm_common.cl. */
#ifndef PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_GEMM_H
#define PRT_BACKENDS_OPENCL_OPS_QUANTIZED_INT8_GEMM_H

#include "backends/opencl/ops/quantized/int8_epilogue.h"

/* Input B, which is contiguous, as `count` matrices of `taps * k` rows and `n` columns. */
typedef struct prt_cl_int8_matrices {
    size_t count, taps, k, n;
    size_t tap_stride, k_stride, column_stride;
    bool has_own_channels; /* each matrix has parameters of its own, as a convolution's groups do */
} prt_cl_int8_matrices;

typedef struct prt_cl_int8_gemm {
    prt_cl_int8_matrices b;
    size_t groups, m, window_axes;
    prt_cl_int8_gemm_args args; /* the strides of A and the output, the records' places and the sides */
    int64_t a_steps;            /* the bitwise or of the strides between A's rows, taps and groups */

    /* Each group's second entry is the number of its matrix, which prt_cl_add_int8_gemm turns into an offset. */
    int32_t *indirection;
    size_t indirection_length;
} prt_cl_int8_gemm;

/* For prt_kernel.pack. It leaves NULL if B is data, which is then packed in each run. */
PRT_MUST_USE prt_status prt_cl_pack_int8(prt_step *step, const prt_cl_int8_matrices *matrices, void **packed);

PRT_MUST_USE prt_status prt_cl_add_int8_gemm(prt_step *step, prt_cl_int8_gemm *gemm);

/* For a convolution with one filter and one input channel in each group, and at most PRT_CL_MAX_WINDOW_AXES. */
prt_claim_function prt_cl_claim_int8_depthwise;

#endif
