/* Rounding and saturating quotients. */
#include "kernels/simd/baseline/quantize.h"

/* Adding and subtracting the rounder is inexact only for quotients that saturate anyway. */
static inline int32_t quantized(float quotient, float zero_point, float low, float high)
{
    const float rounder = 0x1.8p23F, value = quotient + rounder - rounder + zero_point;
    const float raised = value > low ? value : low;

    return (int32_t)(raised < high ? raised : high);
}

PRT_BINARY_LOOP(round_quotients, float, int32_t, quantized(x, y, given.alpha, given.beta))

const prt_span_op prt_round_quotients = {
    .loop = round_quotients, .target_size = sizeof(int32_t), .operand_sizes = {sizeof(float), sizeof(float)}};
