/* The name, operand types and traits of each elementwise function. */
#include "kernels/ops/elementwise/functions.h"

typedef enum operand_class {
    FLOATS,
    NUMBERS,
    SIGNED_NUMBERS,
    INTEGERS,
    BOOLS,
    ALL_FLOATS,
    COMPARABLE,
    ANY
} operand_class;

/* Traits. INTEGER: prt_apply_integer_function has it. PREDICATE: the result is a bool. */
enum { REAL = 0, INTEGER = 1 << 0, PREDICATE = 1 << 1 };

static const struct {
    char name[20];
    uint8_t operands, traits;
} functions[PRT_FUNCTION_COUNT] = {
    [PRT_IDENTITY] = {"identity", NUMBERS, INTEGER},
    [PRT_ABS] = {"abs", NUMBERS, INTEGER},
    [PRT_NEG] = {"neg", SIGNED_NUMBERS, INTEGER},
    [PRT_SIGN] = {"sign", NUMBERS, REAL},
    [PRT_CEIL] = {"ceil", FLOATS, REAL},
    [PRT_FLOOR] = {"floor", FLOATS, REAL},
    [PRT_ROUND] = {"round", FLOATS, REAL},
    [PRT_RECIPROCAL] = {"reciprocal", FLOATS, REAL},
    [PRT_SQRT] = {"sqrt", FLOATS, REAL},
    [PRT_EXP] = {"exp", FLOATS, REAL},
    [PRT_EXPM1] = {"expm1", FLOATS, REAL},
    [PRT_LOG] = {"log", FLOATS, REAL},
    [PRT_LOG1P] = {"log1p", FLOATS, REAL},
    [PRT_ERF] = {"erf", NUMBERS, REAL},
    [PRT_SIN] = {"sin", FLOATS, REAL},
    [PRT_COS] = {"cos", FLOATS, REAL},
    [PRT_TAN] = {"tan", FLOATS, REAL},
    [PRT_ASIN] = {"asin", FLOATS, REAL},
    [PRT_ACOS] = {"acos", FLOATS, REAL},
    [PRT_ATAN] = {"atan", FLOATS, REAL},
    [PRT_SINH] = {"sinh", FLOATS, REAL},
    [PRT_COSH] = {"cosh", FLOATS, REAL},
    [PRT_TANH] = {"tanh", FLOATS, REAL},
    [PRT_ASINH] = {"asinh", FLOATS, REAL},
    [PRT_ACOSH] = {"acosh", FLOATS, REAL},
    [PRT_ATANH] = {"atanh", FLOATS, REAL},
    [PRT_RELU] = {"relu", SIGNED_NUMBERS, INTEGER},
    [PRT_CLIP] = {"clip", NUMBERS, REAL},
    [PRT_LEAKY_RELU] = {"leaky_relu", FLOATS, REAL},
    [PRT_THRESHOLDED_RELU] = {"thresholded_relu", FLOATS, REAL},
    [PRT_ELU] = {"elu", FLOATS, REAL},
    [PRT_SELU] = {"selu", FLOATS, REAL},
    [PRT_CELU] = {"celu", FLOATS, REAL},
    [PRT_SIGMOID] = {"sigmoid", FLOATS, REAL},
    [PRT_HARD_SIGMOID] = {"hard_sigmoid", FLOATS, REAL},
    [PRT_HARD_SWISH] = {"hard_swish", FLOATS, REAL},
    [PRT_SWISH] = {"swish", FLOATS, REAL},
    [PRT_GELU] = {"gelu", FLOATS, REAL},
    [PRT_GELU_TANH] = {"gelu_tanh", FLOATS, REAL},
    [PRT_SOFTPLUS] = {"softplus", FLOATS, REAL},
    [PRT_SOFTSIGN] = {"softsign", FLOATS, REAL},
    [PRT_MISH] = {"mish", FLOATS, REAL},
    [PRT_SHRINK] = {"shrink", NUMBERS, REAL},
    [PRT_AFFINE] = {"affine", FLOATS, REAL},
    [PRT_SCALED_TANH] = {"scaled_tanh", FLOATS, REAL},
    [PRT_PARAMETRIC_SOFTPLUS] = {"parametric_softplus", FLOATS, REAL},
    [PRT_BITWISE_NOT] = {"bitwise_not", INTEGERS, INTEGER},
    [PRT_NOT] = {"not", BOOLS, PREDICATE},
    [PRT_IS_NAN] = {"is_nan", ALL_FLOATS, PREDICATE},
    [PRT_IS_INF] = {"is_inf", ALL_FLOATS, PREDICATE},
    [PRT_ADD] = {"add", NUMBERS, INTEGER},
    [PRT_SUB] = {"sub", NUMBERS, INTEGER},
    [PRT_MUL] = {"mul", NUMBERS, INTEGER},
    [PRT_DIV] = {"div", NUMBERS, INTEGER},
    [PRT_POW] = {"pow", NUMBERS, INTEGER},
    [PRT_MOD] = {"mod", NUMBERS, INTEGER},
    [PRT_FMOD] = {"fmod", NUMBERS, INTEGER},
    [PRT_MAXIMUM] = {"maximum", NUMBERS, INTEGER},
    [PRT_MINIMUM] = {"minimum", NUMBERS, INTEGER},
    [PRT_MEAN] = {"mean", FLOATS, REAL},
    [PRT_PRELU] = {"prelu", NUMBERS, INTEGER},
    [PRT_BIAS_GELU] = {"bias_gelu", FLOATS, REAL},
    [PRT_BIAS_GELU_TANH] = {"bias_gelu_tanh", FLOATS, REAL},
    [PRT_SWIGLU] = {"swiglu", FLOATS, REAL},
    [PRT_GEGLU] = {"geglu", FLOATS, REAL},
    [PRT_GEGLU_TANH] = {"geglu_tanh", FLOATS, REAL},
    [PRT_BITWISE_AND] = {"bitwise_and", INTEGERS, INTEGER},
    [PRT_BITWISE_OR] = {"bitwise_or", INTEGERS, INTEGER},
    [PRT_BITWISE_XOR] = {"bitwise_xor", INTEGERS, INTEGER},
    [PRT_SHIFT_LEFT] = {"shift_left", INTEGERS, INTEGER},
    [PRT_SHIFT_RIGHT] = {"shift_right", INTEGERS, INTEGER},
    [PRT_AND] = {"and", BOOLS, PREDICATE},
    [PRT_OR] = {"or", BOOLS, PREDICATE},
    [PRT_XOR] = {"xor", BOOLS, PREDICATE},
    [PRT_EQUAL] = {"equal", COMPARABLE, INTEGER | PREDICATE},
    [PRT_LESS] = {"less", NUMBERS, INTEGER | PREDICATE},
    [PRT_LESS_OR_EQUAL] = {"less_or_equal", NUMBERS, INTEGER | PREDICATE},
    [PRT_GREATER] = {"greater", NUMBERS, INTEGER | PREDICATE},
    [PRT_GREATER_OR_EQUAL] = {"greater_or_equal", NUMBERS, INTEGER | PREDICATE},
    [PRT_WHERE] = {"where", ANY, REAL},
};

const char *prt_function_name(prt_elementwise_function function)
{
    PRT_ASSERT(function < PRT_FUNCTION_COUNT);
    return functions[function].name;
}

prt_type_set prt_function_types(prt_elementwise_function function)
{
    static const prt_type_set types[] = {
        [FLOATS] = PRT_FLOAT_TYPES,
        [NUMBERS] = PRT_NUMERIC_TYPES,
        [SIGNED_NUMBERS] = PRT_FLOAT_TYPES | PRT_SIGNED_TYPES,
        [INTEGERS] = PRT_INTEGER_TYPES,
        [BOOLS] = PRT_TYPE(PRT_BOOL),
        [ALL_FLOATS] = PRT_FLOAT_TYPES | PRT_SMALL_FLOAT_TYPES,
        [COMPARABLE] = PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL) | PRT_TYPE(PRT_STRING),
        [ANY] = PRT_ALL_TYPES,
    };

    return types[functions[function].operands];
}

bool prt_function_is_predicate(prt_elementwise_function function)
{
    return functions[function].traits & PREDICATE;
}

bool prt_function_has_integer_form(prt_elementwise_function function)
{
    return functions[function].traits & INTEGER;
}
