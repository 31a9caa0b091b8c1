/* Float32 weights that a 16-bit type holds exactly. Many models are trained or published in float16 or bfloat16, and
 * exported as float32. Packed as halves, they give the same products from half the bytes. */
#ifndef PRT_BACKENDS_SIMD_GEMM_EXACT_HALVES_H
#define PRT_BACKENDS_SIMD_GEMM_EXACT_HALVES_H

#include "kernels/simd/processor.h"
#include "runtime/graph/compact_weights.h"

/* Fewer weights stay in the cache as floats, and are not worth widening. */
enum { PRT_MIN_EXACT_HALVES = 1 << 16 };

/* The 16-bit format that holds all of the floats, or else PRT_WEIGHTS_FLOAT32. The floats may be unaligned. */
prt_weight_format prt_find_exact_format(prt_isa isa, const void *floats, size_t count);

/* For such a format. */
void prt_narrow_exactly(prt_isa isa, prt_weight_format format, const void *floats, size_t count, uint16_t *halves);

#endif
