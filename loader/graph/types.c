/* The rules, family by family, for which of a node's inputs and outputs share a type. */
#include "loader/graph/types.h"

#include <string.h>

#include "kernels/ops/elementwise/cast.h"
#include "kernels/ops/elementwise/functions.h"
#include "kernels/ops/quantized/quantize.h"

#define ALL_INPUTS UINT32_MAX

static prt_elementwise_function function_of(const prt_node *node)
{
    return ((const prt_elementwise_params *)node->params)->function;
}

static uint32_t elementwise_operands(const prt_node *node)
{
    if (function_of(node) == PRT_WHERE)
        return ~PRT_INPUT(0);
    return function_of(node) == PRT_POW ? PRT_INPUT(0) : ALL_INPUTS;
}

static uint32_t operand_inputs(const prt_node *node)
{
    enum { SEQUENCE_LENGTHS = 4 };

    if (node->op->operand_inputs)
        return node->op->operand_inputs;
    switch (node->op->family) {
    case PRT_FAMILY_ELEMENTWISE:
        return elementwise_operands(node);
    case PRT_FAMILY_COPY:
        return node->op->flags & PRT_CONCATENATES ? ALL_INPUTS : PRT_INPUT(0);
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
    case PRT_FAMILY_DEFORM_CONV:
    case PRT_FAMILY_EINSUM:
    case PRT_FAMILY_GROUP_NORMALIZATION:
    case PRT_FAMILY_LAYER_NORMALIZATION:
    case PRT_FAMILY_MATMUL:
        return ALL_INPUTS;
    case PRT_FAMILY_RECURRENT:
        return ~PRT_INPUT(SEQUENCE_LENGTHS);
    case PRT_FAMILY_BATCH_NORMALIZATION:
        return node->output_count == 1 ? PRT_INPUT(0) : 0;
    case PRT_FAMILY_DEQUANTIZE:
        return ((const prt_quantize_params *)node->params)->output_type ? 0 : PRT_INPUT(1);
    case PRT_FAMILY_ROI_ALIGN:
        return PRT_INPUT(0) | PRT_INPUT(1);
    case PRT_FAMILY_PAD:
    case PRT_FAMILY_SCATTER_ELEMENTS:
    case PRT_FAMILY_SCATTER_ND:
        return PRT_INPUT(0) | PRT_INPUT(2);
    case PRT_FAMILY_AFFINE_GRID:
    case PRT_FAMILY_ARG_REDUCE:
    case PRT_FAMILY_COL2IM:
    case PRT_FAMILY_CUMULATIVE:
    case PRT_FAMILY_GATHER:
    case PRT_FAMILY_GATHER_ELEMENTS:
    case PRT_FAMILY_GATHER_ND:
    case PRT_FAMILY_GRID_SAMPLE:
    case PRT_FAMILY_LOCAL_RESPONSE:
    case PRT_FAMILY_LP_NORMALIZATION:
    case PRT_FAMILY_MAX_UNPOOL:
    case PRT_FAMILY_MEAN_VARIANCE:
    case PRT_FAMILY_POOL:
    case PRT_FAMILY_REDUCE:
    case PRT_FAMILY_RESIZE:
    case PRT_FAMILY_SOFTMAX:
    case PRT_FAMILY_TOP_K:
    case PRT_FAMILY_TRILU:
        return PRT_INPUT(0);
    default:
        return node->op->view ? PRT_INPUT(0) : 0;
    }
}

bool prt_has_operand_type(const prt_node *node, size_t index)
{
    return index < node->input_count && node->inputs[index] != PRT_NO_VALUE &&
           (operand_inputs(node) >> PRT_MIN(index, 31) & 1);
}

bool prt_gives_operand_type(const prt_node *node, size_t output)
{
    const prt_family family = node->op->family;

    if (family == PRT_FAMILY_ARG_REDUCE ||
        (family == PRT_FAMILY_ELEMENTWISE && prt_function_is_predicate(function_of(node))))
        return false;
    if (node->op->view && node->op->max_outputs == PRT_VARIADIC)
        return true;
    return output == 0 || family == PRT_FAMILY_RECURRENT || family == PRT_FAMILY_ATTENTION;
}

/* From the last operand back, because RMSNormalization's result has the type of its scale, whatever its input's. */
prt_type prt_operand_type(const prt_node *node, prt_type_source *source, const void *data)
{
    for (size_t i = node->input_count; i-- > 0;) {
        const prt_type type = prt_has_operand_type(node, i) ? source(data, node->inputs[i]) : PRT_UNDEFINED;

        if (type != PRT_UNDEFINED || (i == 1 && node->op->family == PRT_FAMILY_LAYER_NORMALIZATION))
            return type == PRT_FLOAT8_E8M0 ? PRT_UNDEFINED : type; /* such a scale dequantizes to float32 */
    }
    return PRT_UNDEFINED;
}

static prt_type filled_type(const prt_node *node)
{
    for (size_t i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].type == PRT_ATTRIBUTE_TENSOR && strcmp(node->attributes[i].name, "value") == 0)
            return node->attributes[i].tensor->type;
    return PRT_FLOAT32;
}

prt_type prt_result_type(const prt_node *node, size_t output, prt_type_source *source, const void *data)
{
    if (node->op->family == PRT_FAMILY_CAST) {
        const prt_type to = ((const prt_cast_params *)node->params)->to;

        return to != PRT_UNDEFINED ? to : source(data, node->inputs[1]);
    }
    if (node->op->domain == PRT_DOMAIN_onnx && strcmp(node->op->name, "ConstantOfShape") == 0)
        return filled_type(node);
    if (prt_gives_operand_type(node, output))
        return prt_operand_type(node, source, data);
    return node->op->family == PRT_FAMILY_ELEMENTWISE ? PRT_BOOL : PRT_UNDEFINED;
}
