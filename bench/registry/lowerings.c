/* The operators that each `lower` function emits. */
#include "bench/registry/lowerings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define ACTIVATIONS                                                                                        \
    "Relu", "Tanh", "Sigmoid", "Softplus", "Softsign", "HardSwish", "LeakyRelu", "Elu", "ThresholdedRelu", \
        "HardSigmoid", "ScaledTanh", "ParametricSoftplus", "Selu", "Celu", "Clip", "CastLike"
#define STATISTICS "Cast", "Mul", "ReduceMean", "Add", "Sqrt", "Reciprocal", "Shape", "Size", "Range"
#define POSITIONS_AND_MASK "Shape", "Range", "Less", "Equal", "Cast", "ReduceSum"
#define AROUND_GROUP_NORM "CastLike", "Transpose", "Swish"
#define HEADS_AND_PAST "Split", "Gather", "Unsqueeze", "Concat"

static const lowering_parts lowerings[] = {
    {"Attention", NAMES("MatMul", "MultiHeadAttention"), NAMES("Add", HEADS_AND_PAST)},
    {"BiasAdd", NAMES("Add"), NAMES(NULL)},
    {"BiasSplitGelu", NAMES("Add", "Gelu", "Mul"), NAMES("Split")},
    {"DynamicQuantizeMatMul", NAMES("DynamicQuantizeLinear", "MatMulIntegerToFloat"), NAMES(NULL)},
    {"EmbedLayerNormalization", NAMES("Gather", "Add", "LayerNormalization"), NAMES(POSITIONS_AND_MASK)},
    {"FusedConv", NAMES("Conv"), NAMES("Add", ACTIVATIONS)},
    {"FusedGemm", NAMES("Gemm"), NAMES(ACTIVATIONS)},
    {"FusedMatMul", NAMES(NULL), NAMES("BatchFirst")},
    {"GemmFastGelu", NAMES("MatMul", "FastGelu"), NAMES(NULL)},
    {"GroupNorm", NAMES("GroupNormalization"), NAMES(AROUND_GROUP_NORM)},
    {"GroupQueryAttention", NAMES(NULL),
     NAMES("EvictedTokens", "GatherND", "Shape", "Gather", "Concat", "Cast", "Squeeze", "Reshape", "Expand", "Range",
           "Add", "Sub", "Mul", "Div", "Neg", "Min", "Max")},
    {"LinearClassifier", NAMES("Gemm"), NAMES("SampleMatrix", "Cast", "Softmax", "Sigmoid", "ArgMax", "Gather")},
    {"LinearRegressor", NAMES("Gemm"), NAMES("SampleMatrix", "Cast", "Softmax", "Sigmoid")},
    {"MatMulBnb4", NAMES("MatMul"), NAMES("DequantizeBnb4", "Transpose")},
    {"MatMulNBits", NAMES("MatMul"), NAMES("DequantizeNBits", "Add")},
    {"MultiHeadAttention", NAMES(NULL), NAMES("Gather", "Reshape")},
    {"NhwcConv", NAMES("Conv"), NAMES("Transpose")},
    {"QAttention", NAMES("MatMulIntegerToFloat", "MultiHeadAttention"), NAMES(HEADS_AND_PAST)},
    {"QEmbedLayerNormalization", NAMES("Gather", "DequantizeLinear", "Add", "LayerNormalization"),
     NAMES(POSITIONS_AND_MASK)},
    {"SimplifiedLayerNormalization", NAMES("RMSNormalization"), NAMES(STATISTICS)},
    {"SkipGroupNorm", NAMES("Add", "GroupNormalization"),
     NAMES(AROUND_GROUP_NORM, "Shape", "Slice", "Gather", "Concat", "Reshape")},
    {"SkipLayerNormalization", NAMES("Add", "LayerNormalization"), NAMES(NULL)},
    {"SkipSimplifiedLayerNormalization", NAMES("Add", "RMSNormalization"), NAMES(STATISTICS, "ConstantOfShape")},
    {"TransposeMatMul", NAMES("FusedMatMul"), NAMES(NULL)},
};

const lowering_parts *parts_of_lowering(const prt_operator *op)
{
    for (size_t i = 0; i < PRT_COUNT(lowerings); i++)
        if (strcmp(lowerings[i].name, op->name) == 0)
            return &lowerings[i];
    fprintf(stderr, "%s is lowered to other operators, which " __FILE__ " must list\n", op->name);
    exit(2);
}
