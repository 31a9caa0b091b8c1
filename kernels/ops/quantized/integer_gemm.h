/* PRT_FAMILY_INTEGER_CONV and PRT_FAMILY_INTEGER_MATMUL: quantized GEMMs of 8-bit activations A and weights B. Their
 * geometries are Conv's and MatMul's. A channel is a filter, or a column of B.
 *
 *     sum        = the exact total of (a - a_zero_point) * (b - b_zero_point), plus an int32 bias
 *     multiplier = alpha * a_scale * b_scale / y_scale, in float32 and in that order
 *     quotient   = float32(sum) * multiplier + (a float32 bias) / y_scale
 *
 * The output's type says what is stored: the sum (int32), the quotient (float32), or the quotient quantized. Absent
 * scales are 1 and absent zero points 0. Padding holds A's zero point. */
#ifndef PRT_KERNELS_OPS_QUANTIZED_INTEGER_GEMM_H
#define PRT_KERNELS_OPS_QUANTIZED_INTEGER_GEMM_H

#include "kernels/ops/conv/conv.h"
#include "kernels/ops/linalg/matmul.h"
#include "kernels/ops/quantized/quantize.h"

/* The operators differ in which of these inputs they have, and in their order. This one is QLinearConv's, and that of
 * the internal operators that rewrites make. */
typedef enum prt_qgemm_operand {
    PRT_QGEMM_A,
    PRT_QGEMM_A_SCALE,
    PRT_QGEMM_A_ZERO_POINT,
    PRT_QGEMM_B,
    PRT_QGEMM_B_SCALE,
    PRT_QGEMM_B_ZERO_POINT,
    PRT_QGEMM_Y_SCALE,
    PRT_QGEMM_Y_ZERO_POINT,
    PRT_QGEMM_BIAS,
    PRT_QGEMM_OPERAND_COUNT
} prt_qgemm_operand;

/* The operator's subtype: where its inputs are. */
typedef enum prt_qgemm_signature {
    PRT_SIGNATURE_QLINEAR, /* QLinearConv, QLinearMatMul and the internal operators */
    PRT_SIGNATURE_INTEGER, /* ConvInteger and MatMulInteger */
    PRT_SIGNATURE_QGEMM,   /* QGemm */
    PRT_SIGNATURE_TO_FLOAT /* MatMulIntegerToFloat */
} prt_qgemm_signature;

typedef struct prt_qgemm_params {
    prt_result_params result;
    float alpha;
    prt_conv_params conv;
    bool is_gemm, transpose_a, transpose_b;
    bool allows_any_rank; /* as in prt_matmul_params */
} prt_qgemm_params;

/* Which input holds the operand; SIZE_MAX if the operator has none. */
size_t prt_qgemm_position(const prt_call *call, prt_qgemm_operand operand);

/* NULL if absent. */
static inline const prt_tensor *prt_qgemm_input(const prt_call *call, prt_qgemm_operand operand)
{
    return prt_input(call, prt_qgemm_position(call, operand));
}

/* ---- For backends ---- */

/* Returns NULL if the node is of the kind that backends take, or else a static reason. They take it if
 *   - A and B are 8-bit integers, and no accumulator can overflow 32 bits;
 *   - A has one scale and one zero point, which may be data only if the output is not quantized. Or else
 *     prt_qgemm_has_row_ranges;
 *   - all other scales and zero points, and the bias, are constants with one entry or one for each channel. */
const char *prt_qgemm_refusal(const prt_call *call);

/* Whether A is uint8 and gets a scale and a zero point for each row in the run, and one matrix of weights turns it into
 * float32. */
bool prt_qgemm_has_row_ranges(const prt_call *call);

/* The formula's numbers for one channel. A bias so large that the sum might overflow is part of the addend. */
typedef struct prt_channel_requantization {
    int32_t b_zero_point, bias;
    float multiplier, addend;
} prt_channel_requantization;

/* These need a node that prt_qgemm_refusal accepts. Where A's scale is data, pass 1 and multiply later. */
prt_channel_requantization prt_qgemm_requantization(const prt_call *call, float a_scale, size_t channel);
prt_quantization prt_qgemm_quantization(const prt_call *call);

extern const prt_operator prt_operator_internal_QuantizedConv, prt_operator_internal_QuantizedMatMul;

/* ---- For the operators themselves ---- */

/* Checks every input's type and every known scale, and works out the output's type. */
PRT_MUST_USE prt_status prt_check_qgemm(prt_call *call, prt_type *output_type);
PRT_MUST_USE prt_status prt_check_qgemm_scales(const prt_call *call);

/* A scale, zero point or bias must have one entry, or be a vector of `count`. */
PRT_MUST_USE prt_status prt_expect_entries(prt_call *call, prt_qgemm_operand operand, size_t count, const char *what);
const char *prt_qgemm_operand_name(prt_qgemm_operand operand);

/* One channel's scale, zero point or bias, or `fallback` if the node has no such input. */
double prt_qgemm_entry(const prt_call *call, prt_qgemm_operand operand, size_t channel, double fallback);

/* Applies the formula to an accumulator and stores element `index` of the output. `bias` is that element's. */
void prt_store_qgemm_output(prt_call *call, size_t index, double accumulator, double a_scale, double b_scale,
                            double bias);

#endif
