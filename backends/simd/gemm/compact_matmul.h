/* A MatMul whose one B is packed as halves or as blocks. */
#ifndef PRT_BACKENDS_SIMD_GEMM_COMPACT_MATMUL_H
#define PRT_BACKENDS_SIMD_GEMM_COMPACT_MATMUL_H

#include "backends/simd/gemm/gemm.h"

/* Packed weights begin with their layout, which depends on their values. Floats set only its format. */
enum { PRT_PACKED_HEADER_BYTES = PRT_BUILDS_COMPACT_WEIGHTS ? 2 * PRT_ALIGNMENT : 0 };
_Static_assert(sizeof(prt_compact_panels) <= 2 * PRT_ALIGNMENT, "the header holds the layout");

static inline bool prt_is_packed_compactly(const prt_step *step)
{
    return PRT_BUILDS_COMPACT_WEIGHTS && step->packed &&
           ((const prt_compact_panels *)step->packed)->format != PRT_WEIGHTS_FLOAT32;
}

/* Packs a float32 B as halves if those hold it exactly, and otherwise leaves `*packed` NULL. */
PRT_MUST_USE prt_status prt_pack_exact_halves(prt_step *step, void **packed);

/* NULL if B has no compact form. */
const prt_kernel *prt_find_compact_kernel(const prt_step *step);

/* Runs a step that is packed compactly. A has a row for each of the output's. `epilogue` may be NULL. */
void prt_run_compact_matmul(const prt_step *step, prt_matrix a, const prt_simd_epilogue *epilogue);

/* matmul.c: the `run` of all of MatMul's kernels. */
prt_status prt_simd_run_matmul(prt_step *step);

#endif
