/* The elementwise operators: their attributes and their one shape rule. After parsing, only the parameters tell them
 * apart. */
#include "kernels/ops/elementwise/elementwise.h"

#include <float.h>
#include <math.h>

#include "kernels/ops/common/expect.h"
#include "kernels/ops/elementwise/functions.h"

static prt_elementwise_params *begin_parse(prt_parse *parse)
{
    prt_elementwise_params *params = parse->params;

    params->function = (prt_elementwise_function)parse->node->op->subtype;
    return params;
}

static prt_status parse_function(prt_parse *parse)
{
    begin_parse(parse);
    return PRT_OK;
}

static prt_status parse_coefficients(prt_parse *parse)
{
    static const struct {
        prt_elementwise_function function;
        struct {
            const char *attribute; /* NULL if the value is fixed */
            float fallback;
        } alpha, beta;
    } coefficients[] = {
        {PRT_LEAKY_RELU, .alpha = {"alpha", 0.01F}},
        {PRT_THRESHOLDED_RELU, .alpha = {"alpha", 1}},
        {PRT_ELU, .alpha = {"alpha", 1}},
        {PRT_CELU, .alpha = {"alpha", 1}},
        {PRT_SWISH, .alpha = {"alpha", 1}},
        {PRT_SWIGLU, .alpha = {"alpha", 1}},
        {PRT_HARD_SIGMOID, .alpha = {"alpha", 0.2F}, .beta = {"beta", 0.5F}},
        {PRT_HARD_SWISH, .alpha = {NULL, 1.0F / 6}, .beta = {NULL, 0.5F}},
        {PRT_SHRINK, .alpha = {"lambd", 0.5F}, .beta = {"bias", 0}},
        {PRT_AFFINE, .alpha = {"alpha", 1}, .beta = {"beta", 0}},
        {PRT_SCALED_TANH, .alpha = {"alpha", 1}, .beta = {"beta", 1}},
        {PRT_PARAMETRIC_SOFTPLUS, .alpha = {"alpha", 1}, .beta = {"beta", 1}},
    };
    prt_elementwise_params *params = begin_parse(parse);

    for (size_t i = 0; i < PRT_COUNT(coefficients); i++) {
        if (coefficients[i].function != params->function)
            continue;
        params->alpha = coefficients[i].alpha.fallback;
        params->beta = coefficients[i].beta.fallback;
        if (coefficients[i].alpha.attribute)
            params->alpha = prt_attribute_float(parse, coefficients[i].alpha.attribute, params->alpha);
        if (coefficients[i].beta.attribute)
            params->beta = prt_attribute_float(parse, coefficients[i].beta.attribute, params->beta);
    }
    return PRT_OK;
}

static prt_status parse_scale(prt_parse *parse)
{
    prt_elementwise_params *params = begin_parse(parse);

    params->alpha = prt_attribute_float(parse, "scale", 1);
    params->beta = -0.0F; /* the one addend that keeps the sign of a zero */
    return PRT_OK;
}

static prt_status parse_selu(prt_parse *parse)
{
    prt_elementwise_params *params = begin_parse(parse);

    params->alpha = prt_attribute_float(parse, "alpha", parse->opset < 6 ? 1.6732F : 1.67326319F);
    params->beta = prt_attribute_float(parse, "gamma", parse->opset < 6 ? 1.0507F : 1.05070102F);
    return PRT_OK;
}

static prt_status parse_clip(prt_parse *parse)
{
    prt_elementwise_params *params = begin_parse(parse);
    const float widest = parse->opset >= 6 && parse->opset < 11 ? FLT_MAX : INFINITY;

    params->alpha = -widest;
    params->beta = widest;
    if (parse->opset >= 11)
        return PRT_OK;
    params->alpha = prt_attribute_float(parse, "min", -widest);
    params->beta = prt_attribute_float(parse, "max", widest);
    if (parse->node->input_count > 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "before opset 11 its bounds are attributes, not inputs");
    return PRT_OK;
}

static prt_status parse_gelu(prt_parse *parse)
{
    static const char *const approximations[] = {"none", "tanh", NULL};
    prt_elementwise_params *params = begin_parse(parse);

    if (prt_attribute_choice(parse, "approximate", approximations, 0))
        params->function = params->function == PRT_GEGLU ? PRT_GEGLU_TANH : PRT_GELU_TANH;
    return PRT_OK;
}

static prt_status parse_fast_gelu(prt_parse *parse)
{
    const bool has_bias = parse->node->input_count > 1 && parse->node->inputs[1] != PRT_NO_VALUE;

    begin_parse(parse)->function = has_bias ? PRT_BIAS_GELU_TANH : PRT_GELU_TANH;
    return PRT_OK;
}

static prt_status parse_quick_gelu(prt_parse *parse)
{
    begin_parse(parse)->alpha = prt_attribute_float(parse, "alpha", 1.702F);
    return PRT_OK;
}

static prt_status parse_is_inf(prt_parse *parse)
{
    prt_elementwise_params *params = begin_parse(parse);

    params->alpha = prt_attribute_flag(parse, "detect_positive", true);
    params->beta = prt_attribute_flag(parse, "detect_negative", true);
    return PRT_OK;
}

static prt_status parse_binary(prt_parse *parse)
{
    prt_elementwise_params *params = begin_parse(parse);

    params->is_legacy = parse->opset < 7;
    if (params->is_legacy) {
        params->legacy_broadcast = prt_attribute_flag(parse, "broadcast", false);
        params->has_legacy_axis = prt_has_attribute(parse, "axis");
        params->legacy_axis = prt_attribute_int(parse, "axis", 0);
    }
    return PRT_OK;
}

static prt_status parse_prelu(prt_parse *parse)
{
    prt_elementwise_params *params = begin_parse(parse);

    params->is_legacy = params->legacy_broadcast = parse->opset < 7;
    return PRT_OK;
}

static prt_status parse_mod(prt_parse *parse)
{
    begin_parse(parse)->function = prt_attribute_flag(parse, "fmod", false) ? PRT_FMOD : PRT_MOD;
    return PRT_OK;
}

static prt_status parse_shift(prt_parse *parse)
{
    static const char *const directions[] = {"LEFT", "RIGHT", NULL};

    if (prt_attribute_choice(parse, "direction", directions, 0))
        begin_parse(parse)->function = PRT_SHIFT_RIGHT;
    else
        begin_parse(parse)->function = PRT_SHIFT_LEFT;
    return prt_require_attribute(parse, "direction");
}

static prt_status parse_variadic(prt_parse *parse)
{
    for (size_t i = 0; i < parse->node->input_count; i++)
        if (parse->node->inputs[i] == PRT_NO_VALUE)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "input %zu is required, but omitted", i);
    return parse_function(parse);
}

static prt_status check_clip(prt_call *call, const prt_elementwise_params *params)
{
    if (params->alpha != -INFINITY || params->beta != INFINITY)
        PRT_TRY(prt_expect_type(call, 0, "the first input", PRT_FLOAT_TYPES));
    PRT_TRY(prt_expect_like_first(call, 1, "min"));
    PRT_TRY(prt_expect_like_first(call, 2, "max"));
    PRT_TRY(prt_expect_scalar(call, 1, "min"));
    return prt_expect_scalar(call, 2, "max");
}

static prt_status check_types(prt_call *call, const prt_elementwise_params *params)
{
    if (params->function == PRT_WHERE) {
        PRT_TRY(prt_expect_type(call, 0, "the condition", PRT_TYPE(PRT_BOOL)));
        return prt_expect_type(call, 2, "Y", PRT_TYPE(call->inputs[1]->type));
    }
    PRT_TRY(prt_expect_type(call, 0, "the first input", prt_function_types(params->function)));
    if (params->function == PRT_CLIP)
        return check_clip(call, params);
    if (params->function == PRT_POW)
        return prt_expect_type(call, 1, "the exponent", PRT_NUMERIC_TYPES);
    for (size_t i = 1; i < call->input_count; i++)
        PRT_TRY(prt_expect_like_first(call, i, i == 1 ? "the second input" : "a later input"));
    return PRT_OK;
}

/* Before opset 7 the second input is stretched over a run of the first one's axes, and only on request. A PRelu of that
 * time has a slope for each channel. */
static prt_status align_legacy(prt_call *call, const prt_elementwise_params *params, prt_elementwise_geometry *geometry)
{
    const prt_shape *x = &call->inputs[0]->shape;
    prt_tensor padded = *call->inputs[1];
    const size_t rank = padded.shape.rank;
    size_t axis = x->rank - PRT_MIN(rank, x->rank);

    if (!params->legacy_broadcast)
        return prt_expect_shape(call, &padded, "without broadcast=1, the second input", x);
    if (params->has_legacy_axis && prt_tensor_count(&padded) != 1)
        PRT_TRY(prt_resolve_axis(call, params->legacy_axis, x->rank, &axis));
    if (params->function == PRT_PRELU && rank == 1 && x->rank > 1 && x->dims[1] == padded.shape.dims[0])
        axis = 1;
    if (axis + rank > x->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "shape %s does not fit into %s from axis %zu",
                        prt_shape_text(&padded.shape).text, prt_shape_text(x).text, axis);
    geometry->trailing_axes = x->rank - axis - rank;
    for (size_t i = 0; i < geometry->trailing_axes; i++)
        padded.shape.dims[padded.shape.rank++] = 1;
    return prt_expect_broadcast(call, &padded, "the second input", x);
}

static prt_status broadcast_inputs(prt_call *call, const prt_elementwise_params *params,
                                   prt_elementwise_geometry *geometry)
{
    geometry->shape = call->inputs[0]->shape;
    if (prt_function_arity(params->function) == 1)
        return PRT_OK;
    if (params->is_legacy)
        return align_legacy(call, params, geometry);
    if (prt_function_is_gated(params->function))
        return prt_expect_shape(call, call->inputs[1], "B", &geometry->shape);
    for (size_t i = 1; i < call->input_count; i++)
        if (!prt_shape_broadcast(&geometry->shape, &call->inputs[i]->shape, &geometry->shape))
            return prt_fail(call->error, PRT_INVALID_MODEL, "shapes %s and %s do not broadcast",
                            prt_shape_text(&geometry->shape).text, prt_shape_text(&call->inputs[i]->shape).text);
    return PRT_OK;
}

static prt_status infer_elementwise(prt_call *call)
{
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    prt_elementwise_geometry *geometry = PRT_GEOMETRY(call, prt_elementwise_geometry);
    const prt_type type = call->inputs[params->function == PRT_WHERE ? 1 : 0]->type;

    PRT_TRY(check_types(call, params));
    PRT_TRY(broadcast_inputs(call, params, geometry));
    return prt_set_output(call, 0, prt_function_is_predicate(params->function) ? PRT_BOOL : type, &geometry->shape);
}

#define ELEMENTWISE(opset, function, parser, min_count, max_count)                                        \
    .since = (opset), .family = PRT_FAMILY_ELEMENTWISE, .subtype = (function), .min_inputs = (min_count), \
    .max_inputs = (max_count), .params_size = sizeof(prt_elementwise_params), .parse = (parser),          \
    .geometry_size = sizeof(prt_elementwise_geometry), .infer = infer_elementwise, .run = prt_run_elementwise
#define UNARY(opset, function) ELEMENTWISE(opset, function, parse_function, 1, 1)
#define ACTIVATION(opset, function) ELEMENTWISE(opset, function, parse_coefficients, 1, 1)
#define BINARY(opset, function) ELEMENTWISE(opset, function, parse_binary, 2, 2)
#define VARIADIC(function) ELEMENTWISE(1, function, parse_variadic, 1, PRT_VARIADIC)
#define EXACT .flags = PRT_EXACT
#define DISCONTINUOUS .flags = (PRT_EXACT | PRT_DISCONTINUOUS)

PRT_OPERATOR(onnx, Abs, UNARY(1, PRT_ABS), EXACT);
PRT_OPERATOR(onnx, Neg, UNARY(1, PRT_NEG), EXACT);
PRT_OPERATOR(onnx, Sign, UNARY(9, PRT_SIGN), DISCONTINUOUS);
PRT_OPERATOR(onnx, Ceil, UNARY(1, PRT_CEIL), DISCONTINUOUS);
PRT_OPERATOR(onnx, Floor, UNARY(1, PRT_FLOOR), DISCONTINUOUS);
PRT_OPERATOR(onnx, Round, UNARY(11, PRT_ROUND), DISCONTINUOUS);
PRT_OPERATOR(onnx, Reciprocal, UNARY(1, PRT_RECIPROCAL));
PRT_OPERATOR(onnx, Sqrt, UNARY(1, PRT_SQRT));
PRT_OPERATOR(onnx, Exp, UNARY(1, PRT_EXP));
PRT_OPERATOR(onnx, Expm1, UNARY(29, PRT_EXPM1));
PRT_OPERATOR(onnx, Log, UNARY(1, PRT_LOG));
PRT_OPERATOR(onnx, Log1p, UNARY(29, PRT_LOG1P));
PRT_OPERATOR(onnx, Erf, UNARY(9, PRT_ERF));
PRT_OPERATOR(onnx, Sin, UNARY(7, PRT_SIN));
PRT_OPERATOR(onnx, Cos, UNARY(7, PRT_COS));
PRT_OPERATOR(onnx, Tan, UNARY(7, PRT_TAN));
PRT_OPERATOR(onnx, Asin, UNARY(7, PRT_ASIN));
PRT_OPERATOR(onnx, Acos, UNARY(7, PRT_ACOS));
PRT_OPERATOR(onnx, Atan, UNARY(7, PRT_ATAN));
PRT_OPERATOR(onnx, Sinh, UNARY(9, PRT_SINH));
PRT_OPERATOR(onnx, Cosh, UNARY(9, PRT_COSH));
PRT_OPERATOR(onnx, Tanh, UNARY(1, PRT_TANH));
PRT_OPERATOR(onnx, Asinh, UNARY(9, PRT_ASINH));
PRT_OPERATOR(onnx, Acosh, UNARY(9, PRT_ACOSH));
PRT_OPERATOR(onnx, Atanh, UNARY(9, PRT_ATANH));

PRT_OPERATOR(onnx, Relu, UNARY(1, PRT_RELU), EXACT);
PRT_OPERATOR(onnx, Clip, ELEMENTWISE(1, PRT_CLIP, parse_clip, 1, 3), EXACT);
PRT_OPERATOR(onnx, LeakyRelu, ACTIVATION(1, PRT_LEAKY_RELU));
/* Experimental from opset 1, and standard from 10. */
PRT_OPERATOR(onnx, ThresholdedRelu, ACTIVATION(1, PRT_THRESHOLDED_RELU), DISCONTINUOUS);
PRT_OPERATOR(onnx, Elu, ACTIVATION(1, PRT_ELU));
PRT_OPERATOR(onnx, Selu, ELEMENTWISE(1, PRT_SELU, parse_selu, 1, 1));
PRT_OPERATOR(onnx, Celu, ACTIVATION(12, PRT_CELU));
PRT_OPERATOR(onnx, Sigmoid, UNARY(1, PRT_SIGMOID));
PRT_OPERATOR(onnx, HardSigmoid, ACTIVATION(1, PRT_HARD_SIGMOID));
PRT_OPERATOR(onnx, HardSwish, ACTIVATION(14, PRT_HARD_SWISH));
PRT_OPERATOR(onnx, Swish, ACTIVATION(24, PRT_SWISH));
PRT_OPERATOR(onnx, Gelu, ELEMENTWISE(20, PRT_GELU, parse_gelu, 1, 1));
PRT_OPERATOR(onnx, Softplus, UNARY(1, PRT_SOFTPLUS));
PRT_OPERATOR(onnx, Softsign, UNARY(1, PRT_SOFTSIGN));
PRT_OPERATOR(onnx, Mish, UNARY(18, PRT_MISH));
PRT_OPERATOR(onnx, Shrink, ACTIVATION(9, PRT_SHRINK), .flags = PRT_DISCONTINUOUS);
PRT_OPERATOR(onnx, PRelu, ELEMENTWISE(1, PRT_PRELU, parse_prelu, 2, 2));
PRT_OPERATOR(onnx, SwiGLU, ELEMENTWISE(28, PRT_SWIGLU, parse_coefficients, 2, 2));
PRT_OPERATOR(onnx, GeGLU, ELEMENTWISE(29, PRT_GEGLU, parse_gelu, 2, 2));
PRT_OPERATOR(microsoft, Gelu, UNARY(1, PRT_GELU));
PRT_OPERATOR(microsoft, BiasGelu, ELEMENTWISE(1, PRT_BIAS_GELU, parse_function, 2, 2));
PRT_OPERATOR(microsoft, FastGelu, ELEMENTWISE(1, PRT_GELU_TANH, parse_fast_gelu, 1, 2));
PRT_OPERATOR(microsoft, QuickGelu, ELEMENTWISE(1, PRT_SWISH, parse_quick_gelu, 1, 1));

/* Experimental until opset 10 removed them. */
PRT_OPERATOR(onnx, Affine, ACTIVATION(1, PRT_AFFINE));
PRT_OPERATOR(onnx, Scale, ELEMENTWISE(1, PRT_AFFINE, parse_scale, 1, 1));
PRT_OPERATOR(onnx, ScaledTanh, ACTIVATION(1, PRT_SCALED_TANH));
PRT_OPERATOR(onnx, ParametricSoftplus, ACTIVATION(1, PRT_PARAMETRIC_SOFTPLUS));

PRT_OPERATOR(onnx, Add, BINARY(1, PRT_ADD));
PRT_OPERATOR(onnx, Sub, BINARY(1, PRT_SUB));
PRT_OPERATOR(onnx, Mul, BINARY(1, PRT_MUL));
PRT_OPERATOR(onnx, Div, BINARY(1, PRT_DIV));
PRT_OPERATOR(onnx, Pow, BINARY(1, PRT_POW));
PRT_OPERATOR(onnx, Mod, ELEMENTWISE(10, PRT_MOD, parse_mod, 2, 2), .flags = PRT_DISCONTINUOUS);
PRT_OPERATOR(onnx, Sum, VARIADIC(PRT_ADD));
PRT_OPERATOR(onnx, Mean, VARIADIC(PRT_MEAN));
PRT_OPERATOR(onnx, Max, VARIADIC(PRT_MAXIMUM), EXACT);
PRT_OPERATOR(onnx, Min, VARIADIC(PRT_MINIMUM), EXACT);

PRT_OPERATOR(onnx, BitwiseNot, UNARY(18, PRT_BITWISE_NOT), EXACT);
PRT_OPERATOR(onnx, BitwiseAnd, BINARY(18, PRT_BITWISE_AND), EXACT);
PRT_OPERATOR(onnx, BitwiseOr, BINARY(18, PRT_BITWISE_OR), EXACT);
PRT_OPERATOR(onnx, BitwiseXor, BINARY(18, PRT_BITWISE_XOR), EXACT);
PRT_OPERATOR(onnx, BitShift, ELEMENTWISE(11, PRT_SHIFT_LEFT, parse_shift, 2, 2), EXACT);

PRT_OPERATOR(onnx, Not, UNARY(1, PRT_NOT), EXACT);
PRT_OPERATOR(onnx, And, BINARY(1, PRT_AND), EXACT);
PRT_OPERATOR(onnx, Or, BINARY(1, PRT_OR), EXACT);
PRT_OPERATOR(onnx, Xor, BINARY(1, PRT_XOR), EXACT);
PRT_OPERATOR(onnx, IsNaN, UNARY(9, PRT_IS_NAN), EXACT);
PRT_OPERATOR(onnx, IsInf, ELEMENTWISE(10, PRT_IS_INF, parse_is_inf, 1, 1), EXACT);
PRT_OPERATOR(onnx, Equal, BINARY(1, PRT_EQUAL), DISCONTINUOUS);
PRT_OPERATOR(onnx, Less, BINARY(1, PRT_LESS), DISCONTINUOUS);
PRT_OPERATOR(onnx, LessOrEqual, BINARY(12, PRT_LESS_OR_EQUAL), DISCONTINUOUS);
PRT_OPERATOR(onnx, Greater, BINARY(1, PRT_GREATER), DISCONTINUOUS);
PRT_OPERATOR(onnx, GreaterOrEqual, BINARY(12, PRT_GREATER_OR_EQUAL), DISCONTINUOUS);
PRT_OPERATOR(onnx, Where, ELEMENTWISE(9, PRT_WHERE, parse_function, 3, 3), EXACT);
