/* What the rewrites of QDQ graphs share: reading the DequantizeLinear and QuantizeLinear around an operator. */
#ifndef PRT_LOADER_REWRITE_QUANTIZED_QDQ_H
#define PRT_LOADER_REWRITE_QUANTIZED_QDQ_H

#include "kernels/ops/quantized/quantize.h"
#include "loader/rewrite/match.h"

/* How every reason begins. */
#define PRT_STAYS_IN_FLOAT "it stays in float, because "

/* A QuantizeLinear or DequantizeLinear between float32 and 8 bits, with constant, valid scales and no blocks. */
typedef struct prt_linear_node {
    const prt_node *node;
    prt_value_id values, scale, zero_point; /* its inputs */
    const prt_tensor *scales;
    prt_type type;                 /* of the integers; PRT_UNDEFINED if only binding will tell */
    prt_quantization quantization; /* if it has one scale and a known type */
} prt_linear_node;

/* Each returns NULL, or a static reason why the operator that reads `value` stays in float. The second allows one scale
 * only. */
const char *prt_read_dequantized_channels(const prt_editor *editor, prt_value_id value, prt_linear_node *linear);
const char *prt_read_dequantized(const prt_editor *editor, prt_value_id value, prt_linear_node *linear);

/* The end of a pattern: a QuantizeLinear with one scale, perhaps after a Relu or Clip. `match` holds those nodes. */
typedef struct prt_quantized_result {
    prt_match match;
    prt_linear_node quantize;
    prt_result_params params;
    prt_value_id source; /* the float value before them */
} prt_quantized_result;

/* Fuses a Conv, Gemm or MatMul, or the Add of a bias to a MatMul, whose operands are dequantized. `result` is NULL to
 * leave the output in float. If nothing is fused, `*reason` is set. */
PRT_MUST_USE prt_status prt_fuse_product(prt_editor *editor, const prt_node *node, const prt_quantized_result *result,
                                         const char **reason);

/* Fuses a QuantizeLinear with all elementwise nodes before it, if they make a function of one dequantized tensor. */
PRT_MUST_USE prt_status prt_fuse_table(prt_editor *editor, const prt_linear_node *quantize, bool *is_fused);

/* A guard that holds if input 0 has this 8-bit type. */
typedef bool prt_guard(const prt_call *call);
prt_guard *prt_input_type_guard(prt_type type);

#endif
