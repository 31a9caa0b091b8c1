/* A MatMul whose one B is packed as halves or as blocks. */
#ifndef PRT_BACKENDS_SIMD_GEMM_COMPACT_MATMUL_H
#define PRT_BACKENDS_SIMD_GEMM_COMPACT_MATMUL_H

#include "backends/simd/gemm/gemm.h"

/* NULL if B has no compact form. */
const prt_kernel *prt_find_compact_kernel(const prt_step *step);

/* Runs a step with such a kernel. A has a row for each of the output's. `epilogue` may be NULL. */
void prt_run_compact_matmul(const prt_step *step, prt_matrix a, const prt_simd_epilogue *epilogue);

/* matmul.c: the `run` of all of MatMul's kernels. */
prt_status prt_simd_run_matmul(prt_step *step);

#endif
