/* What the simd backend's claim functions share. */
#ifndef PRT_BACKENDS_SIMD_CLAIMS_H
#define PRT_BACKENDS_SIMD_CLAIMS_H

#include "backends/simd/simd.h"

/* For PRT_FAMILY_ELEMENTWISE when every tensor is float32. */
prt_claim_function prt_simd_claim_elementwise;

/* For PRT_FAMILY_QUANTIZE and PRT_FAMILY_DEQUANTIZE between float32 and 8 bits, when long runs share a scale. */
prt_claim_function prt_simd_claim_quantize, prt_simd_claim_dequantize;

/* For PRT_FAMILY_RESIZE when it only copies elements. */
prt_claim_function prt_simd_claim_nearest_resize;

/* NULL if every tensor of the step is float32 and no input is empty, or else a reason. */
const char *prt_simd_refuse_unless_floats(const prt_step *step);

/* The same, and the step must have no epilogue. */
const char *prt_simd_refuse_unless_bare(const prt_step *step);

/* Lets a kernel that reads its rows up to a whole vector overwrite input 0, unless one thread would then read what
 * another writes. */
static inline void prt_simd_allow_in_place(prt_claim *claim, size_t row_floats)
{
    claim->overwritable_inputs = row_floats % PRT_MAX_LANES == 0 ? PRT_INPUT(0) : 0;
}

/* Asks for `floats` of workspace for each worker. */
PRT_MUST_USE prt_status prt_simd_reserve(prt_step *step, size_t floats);

/* One worker's part of it, which is aligned and has slack. */
float *prt_simd_scratch(const prt_step *step, size_t worker);

/* Uninitialised memory for packed weights, or NULL. */
float *prt_allocate_packed(const prt_step *step, size_t floats);

/* Sizes of workspace are built from these, which stick at SIZE_MAX instead of wrapping. */
static inline size_t prt_saturating_add(size_t a, size_t b)
{
    return prt_checked_add(a, b, &a) ? a : SIZE_MAX;
}

static inline size_t prt_saturating_multiply(size_t a, size_t b)
{
    return prt_checked_multiply(a, b, &a) ? a : SIZE_MAX;
}

#endif
