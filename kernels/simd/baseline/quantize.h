/* The loop that ends QuantizeLinear for any integer type and any arrangement of scales. */
#ifndef PRT_KERNELS_SIMD_BASELINE_QUANTIZE_H
#define PRT_KERNELS_SIMD_BASELINE_QUANTIZE_H

#include "kernels/simd/baseline/span.h"

/* Rounds float32 quotients, adds float32 zero points, and gives int32 between alpha and beta, which have at most 16
 * bits. NaN gives alpha. */
extern const prt_span_op prt_round_quotients;

#endif
