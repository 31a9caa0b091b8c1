/* Running a family's float32 kernel on float16 or bfloat16 tensors, through float32 copies in the workspace. */
#ifndef PRT_BACKENDS_SIMD_BLOCKS_WIDENED_H
#define PRT_BACKENDS_SIMD_BLOCKS_WIDENED_H

#include "backends/simd/claims.h"

bool prt_has_half_tensors(const prt_step *step);

/* Offers the step to its family's claim function again, as float32. The kernels that that function gives may have
 * neither `pack` nor `release`, and must not keep addresses from bind to run. */
prt_claim_function prt_simd_claim_widened;

#endif
