/* The loops of QuantizeLinear and DequantizeLinear for any integer type and any arrangement of scales. Their operands
 * are the values, the scales and the zero points. */
#ifndef PRT_KERNELS_SIMD_BASELINE_QUANTIZE_H
#define PRT_KERNELS_SIMD_BASELINE_QUANTIZE_H

#include "kernels/simd/baseline/span.h"
#include "runtime/graph/element.h"

/* From float32, gives the low 16 bits of integers between alpha and beta. NaN gives alpha. */
prt_span_op prt_quantize_op(prt_isa isa);

/* (x - z) * y, in float32 for an x of int8 or float32, and in float64 for one of float64. */
prt_span_op prt_rescale_op(prt_isa isa, prt_type type);

#endif
