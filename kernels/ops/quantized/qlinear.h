/* The families whose operands and result are 8-bit tensors with one scale and one zero point each. Each formula is
 * evaluated in float32, where a' and b' are the operands less their zero points, and its quotient is then quantized.
 *
 * PRT_FAMILY_INTEGER_BINARY   a' * (a_scale / y_scale) + b' * (b_scale / y_scale), or the difference, or
 *                             (a' * b') * (a_scale * b_scale / y_scale). The operands broadcast as in NumPy.
 * PRT_FAMILY_INTEGER_POOL     (the window's total of a') * (a_scale / (y_scale * divisor)), with the divisor and the
 *                             geometry of AveragePool. A maximum needs no scales, and is in PRT_FAMILY_POOL.
 * PRT_FAMILY_INTEGER_SOFTMAX  softmax(a' * a_scale) / y_scale. The geometry is a prt_axis_split.
 * PRT_FAMILY_LOOKUP           any function of one byte, as a table.
 * PRT_FAMILY_INTEGER_CONCAT   Concat, with a table for each operand. The geometry is the output's prt_axis_split. */
#ifndef PRT_KERNELS_OPS_QUANTIZED_QLINEAR_H
#define PRT_KERNELS_OPS_QUANTIZED_QLINEAR_H

#include "kernels/ops/conv/pool.h"
#include "kernels/ops/quantized/quantize.h"

enum { PRT_LOOKUP_SIZE = 256 };

typedef enum prt_integer_function {
    PRT_INTEGER_IDENTITY,
    PRT_INTEGER_ADD,
    PRT_INTEGER_SUBTRACT,
    PRT_INTEGER_MULTIPLY,
    PRT_INTEGER_SIGMOID,
    PRT_INTEGER_LEAKY_RELU
} prt_integer_function;

typedef struct prt_integer_params {
    prt_result_params result;
    prt_integer_function function;
    float alpha;
    const uint8_t *table; /* the internal Lookup's, which has one input and no scales */
    int64_t axis;
    bool flattens; /* Softmax before opset 13 */
    prt_pool_params pool;
    bool channels_last; /* the shapes of the pool's input and output have the channels as their last axis */
} prt_integer_params;

/* Each operand is three inputs: its values, scale and optional zero point. The result's scale and zero point follow
 * the operands, except that they precede those of a Concat. */
size_t prt_operand_count(const prt_call *call);
size_t prt_operand_position(const prt_call *call, size_t operand);
size_t prt_result_position(const prt_call *call);
bool prt_is_operand_position(const prt_call *call, size_t index);

static inline const prt_tensor *prt_operand(const prt_call *call, size_t operand)
{
    return call->inputs[prt_operand_position(call, operand)];
}

/* NULL if all scales and zero points are constant, as the three functions below need outside a reference kernel. Else
 * a static reason. */
const char *prt_integer_refusal(const prt_call *call);

prt_quantization prt_operand_quantization(const prt_call *call, size_t operand);
prt_quantization prt_result_quantization(const prt_call *call);

/* Gives the output's byte for each byte of the operand. Returns whether the table changes any. */
bool prt_fill_lookup(const prt_call *call, size_t operand, uint8_t *table);

/* What multiplies a' and b' in a sum or difference, or in factors[0] their product. */
void prt_binary_factors(const prt_call *call, float factors[2]);

/* Rewrites make these, with any function that suits the family. */
extern const prt_operator prt_operator_internal_QuantizedBinary, prt_operator_internal_Lookup;
extern const prt_operator prt_operator_microsoft_QLinearAveragePool, prt_operator_microsoft_QLinearSoftmax;
extern const prt_operator prt_operator_microsoft_QLinearConcat;

/* ---- For the operators themselves ---- */

/* How many inputs an operand takes up, and how many the result's scale and zero point. */
enum { PRT_OPERAND_INPUTS = 3, PRT_RESULT_INPUTS = 2 };

#define PRT_QLINEAR_FIELDS(family_, operands)                                     \
    .since = 1, .family = (family_), .flags = PRT_DISCONTINUOUS, .min_inputs = 2, \
    .max_inputs = (operands)*PRT_OPERAND_INPUTS + PRT_RESULT_INPUTS, .params_size = sizeof(prt_integer_params)

/* Takes the function from the operator's subtype. */
prt_status prt_parse_qlinear_function(prt_parse *parse);

/* For infer: checks every operand, scale and zero point; describes output 0. */
PRT_MUST_USE prt_status prt_check_qlinear(prt_call *call);
PRT_MUST_USE prt_status prt_describe_qlinear_output(prt_call *call, const prt_shape *shape);

/* For run: checks the scales, which may be data. */
PRT_MUST_USE prt_status prt_check_qlinear_scales(const prt_call *call);

uint8_t prt_quantize_byte(float quotient, const prt_quantization *result);
void prt_apply_lookup(const uint8_t *table, const uint8_t *source, uint8_t *target, size_t count);

/* The element of an operand that broadcasts to the output's `index`. */
int64_t prt_broadcast_integer(const prt_tensor *operand, const prt_shape *output, const int64_t *index);

#endif
