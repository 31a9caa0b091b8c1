/* What the rewrites of QDQ graphs share. Such a graph has a DequantizeLinear before each input of a float operator,
 * and a QuantizeLinear after it. */
#ifndef PRT_LOADER_REWRITE_QUANTIZED_QDQ_H
#define PRT_LOADER_REWRITE_QUANTIZED_QDQ_H

#include "kernels/ops/quantized/quantize.h"
#include "loader/rewrite/match.h"

/* How every reason begins. */
#define PRT_STAYS_IN_FLOAT "it stays in float, because "

/* The inputs of both operators. */
enum { PRT_QDQ_VALUES, PRT_QDQ_SCALE, PRT_QDQ_ZERO_POINT };

/* A QuantizeLinear or DequantizeLinear between float32 and 8 bits, with constant, valid scales and no
 * quantization blocks. */
typedef struct prt_qdq_node {
    const prt_node *node;
    prt_value_id values, scale, zero_point; /* its inputs */
    const prt_tensor *scales;
    prt_type type;                 /* of the integers; PRT_UNDEFINED if only binding will tell */
    prt_quantization quantization; /* if it has one scale and a known type */
} prt_qdq_node;

/* The end of a pattern: a QuantizeLinear with one scale, perhaps after a Relu or Clip. `match` holds those nodes. */
typedef struct prt_quantized_result {
    prt_match match;
    prt_qdq_node quantize;
    prt_result_params params;
    prt_value_id source; /* the float value before them */
} prt_quantized_result;

/* ---- qdq_nodes.c. Each reader returns NULL, or a static reason why the operator beside the node stays in float. ----
 */

const char *prt_read_qdq_node(const prt_editor *editor, const prt_node *node, prt_qdq_node *qdq);

/* The DequantizeLinear that makes `value`. The first allows a scale for each channel, and the second only one scale. */
const char *prt_read_dequantized_channels(const prt_editor *editor, prt_value_id value, prt_qdq_node *qdq);
const char *prt_read_dequantized(const prt_editor *editor, prt_value_id value, prt_qdq_node *qdq);

/* Whether two nodes with one scale each have the same type, scale and zero point. */
bool prt_is_quantized_alike(const prt_qdq_node *a, const prt_qdq_node *b);

/* A precondition that holds if input 0 has this 8-bit type. */
typedef bool prt_guard(const prt_call *call);
prt_guard *prt_input_type_precondition(prt_type type);

/* ---- qdq_gemm.c ---- */

/* Fuses a Conv, Gemm or MatMul, or the Add of a bias to a MatMul, whose operands are dequantized. `result` is NULL to
 * leave the output in float. If nothing is fused, `*reason` is set. */
PRT_MUST_USE prt_status prt_fuse_qdq_gemm(prt_editor *editor, const prt_node *node, const prt_quantized_result *result,
                                          const char **reason);

/* ---- qdq_lookup.c ---- */

/* Fuses a QuantizeLinear with all elementwise nodes before it, if they make a function of one dequantized tensor. */
PRT_MUST_USE prt_status prt_fuse_qdq_lookup(prt_editor *editor, const prt_qdq_node *quantize, bool *is_fused);

/* ---- qdq_requantize.c ---- */

/* How many of the node's inputs its integer operator takes as quantized operands; 0 if it has no such operator. */
size_t prt_count_integer_operands(const prt_editor *editor, const prt_node *node);

/* Fuses such a node, if those operands are all dequantized. */
PRT_MUST_USE prt_status prt_fuse_qdq_requantizing(prt_editor *editor, const prt_node *node,
                                                  const prt_quantized_result *result);

/* ---- qdq_movement.c ---- */

/* Whether the node gives the same result on the bytes as on the numbers that they stand for. */
bool prt_commutes_with_quantization(const prt_node *node);

/* Fuses such a node, if its input is quantized as its output is. */
PRT_MUST_USE prt_status prt_fuse_qdq_movement(prt_editor *editor, const prt_node *node, const prt_qdq_node *quantize);

#endif
