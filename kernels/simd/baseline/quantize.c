/* Scaling between floats and integers, with a scale and a zero point for each element. */
#include "kernels/simd/baseline/quantize.h"

/* Adding and subtracting the rounder is inexact only for quotients that saturate anyway. */
static inline int32_t quantized(float quotient, float zero_point, float low, float high)
{
    const float rounder = 0x1.8p23F, value = quotient + rounder - rounder + zero_point;
    const float raised = value > low ? value : low;

    return (int32_t)(raised < high ? raised : high);
}

PRT_TERNARY_LOOP(quantize, float, float, uint16_t, quantized(x / y, z, given.alpha, given.beta))
PRT_TERNARY_LOOP(rescale_s8, int8_t, float, float, (((float)x - z) * y))
PRT_TERNARY_LOOP(rescale_f32, float, float, float, ((x - z) * y))
PRT_TERNARY_LOOP(rescale_f64, double, double, double, ((x - z) * y))

#define SLOW_IN_SSE2(each) each(quantize) each(rescale_s8) each(rescale_f32) each(rescale_f64)
PRT_WIDEST_LOOPS(SLOW_IN_SSE2)

prt_span_op prt_quantize_op(prt_isa isa)
{
    return (prt_span_op){.loop = widest_loop(isa, quantize), .target_size = 2, .operand_sizes = {4, 4, 4}};
}

prt_span_op prt_rescale_op(prt_isa isa, prt_type type)
{
    if (type == PRT_INT8)
        return (prt_span_op){.loop = widest_loop(isa, rescale_s8), .target_size = 4, .operand_sizes = {1, 4, 4}};
    if (type == PRT_FLOAT32)
        return (prt_span_op){.loop = widest_loop(isa, rescale_f32), .target_size = 4, .operand_sizes = {4, 4, 4}};
    PRT_ASSERT(type == PRT_FLOAT64);
    return (prt_span_op){.loop = widest_loop(isa, rescale_f64), .target_size = 8, .operand_sizes = {8, 8, 8}};
}
