/* ONNX Runtime's FusedConv and FusedGemm. The epilogue rewrite joins their nodes again. */
#include "kernels/ops/lowered/emit.h"

typedef struct activation {
    const char *type;
    const char *parameters[2]; /* the standard operator's names for them */
} activation;

static const activation activations[] = {
    {"Relu", {0}},
    {"Tanh", {0}},
    {"Sigmoid", {0}},
    {"Softplus", {0}},
    {"Softsign", {0}},
    {"HardSwish", {0}},
    {"LeakyRelu", {"alpha"}},
    {"Elu", {"alpha"}},
    {"Celu", {"alpha"}},
    {"ThresholdedRelu", {"alpha"}},
    {"HardSigmoid", {"alpha", "beta"}},
    {"ScaledTanh", {"alpha", "beta"}},
    {"ParametricSoftplus", {"alpha", "beta"}},
    {"Selu", {"alpha", "gamma"}},
    {"Clip", {"min", "max"}},
};

/* `*found` is NULL if the node has none. */
static prt_status find_activation(prt_lowering *lowering, const activation **found)
{
    const prt_string name = prt_attribute_string(&lowering->parse, "activation", "");

    *found = NULL;
    for (size_t i = 0; i < PRT_COUNT(activations); i++)
        if (prt_string_is(name, activations[i].type))
            *found = &activations[i];
    if (*found || name.length == 0)
        return PRT_OK;
    return prt_fail(lowering->parse.error, PRT_UNSUPPORTED, "the activation \"%.100s\" is unknown", name.text);
}

static prt_value_id emit_bound(prt_lowering *lowering, float bound, prt_value_id like)
{
    const prt_value_id scalar = prt_emit_scalar(lowering, PRT_FLOAT32, bound);

    return PRT_EMIT(lowering, "CastLike", scalar, like);
}

static prt_status lower_fused_conv(prt_lowering *lowering)
{
    enum { X, WEIGHTS, BIAS, ADDEND };
    const prt_floats parameters = prt_attribute_floats(&lowering->parse, "activation_params");
    const prt_value_id weights = prt_lowered_input(lowering, WEIGHTS), output = prt_lowered_output(lowering, 0);
    const prt_value_id addend = prt_lowered_input(lowering, ADDEND);
    const activation *function;

    PRT_TRY(find_activation(lowering, &function));
    PRT_PASS_ATTRIBUTES(lowering, "auto_pad", "dilations", "group", "kernel_shape", "pads", "strides");

    const prt_value_id sum = function ? PRT_NO_VALUE : output;
    prt_value_id value = PRT_EMIT_INTO(lowering, addend == PRT_NO_VALUE ? sum : PRT_NO_VALUE, "Conv",
                                       prt_lowered_input(lowering, X), weights, prt_lowered_input(lowering, BIAS));

    if (addend != PRT_NO_VALUE)
        value = PRT_EMIT_INTO(lowering, sum, "Add", value, addend);
    if (!function)
        return PRT_OK;

    const size_t needed = (function->parameters[0] != NULL) + (function->parameters[1] != NULL);
    if (parameters.count < needed)
        return prt_fail(lowering->parse.error, PRT_INVALID_MODEL, "%s needs %zu activation_params, but there are %zu",
                        function->type, needed, parameters.count);
    if (function == &activations[PRT_COUNT(activations) - 1]) {
        const prt_value_id low = emit_bound(lowering, parameters.items[0], weights);
        const prt_value_id high = emit_bound(lowering, parameters.items[1], weights);

        PRT_EMIT_INTO(lowering, output, "Clip", value, low, high);
        return PRT_OK;
    }
    for (size_t i = 0; i < needed; i++)
        prt_set_float(lowering, function->parameters[i], parameters.items[i]);
    PRT_EMIT_INTO(lowering, output, function->type, value);
    return PRT_OK;
}

static prt_status lower_fused_gemm(prt_lowering *lowering)
{
    static const char *const names[][2] = {
        {"activation_alpha", "alpha"}, {"activation_beta", "beta"}, {"activation_gamma", "gamma"}};
    const prt_value_id output = prt_lowered_output(lowering, 0);
    const activation *function;

    PRT_TRY(find_activation(lowering, &function));
    PRT_PASS_ATTRIBUTES(lowering, "alpha", "beta", "transA", "transB");

    const prt_node *node = lowering->parse.node;
    const prt_value_id product = prt_emit_standard(lowering, "Gemm", (prt_values){node->inputs, node->input_count},
                                                   function ? PRT_NO_VALUE : output);

    if (!function)
        return PRT_OK;
    for (size_t i = 0; i < PRT_COUNT(names); i++)
        if (prt_has_attribute(&lowering->parse, names[i][0]))
            prt_set_float(lowering, names[i][1], prt_attribute_float(&lowering->parse, names[i][0], 0));
    PRT_EMIT_INTO(lowering, output, function->type, product);
    return PRT_OK;
}

PRT_OPERATOR(microsoft, FusedConv, .since = 1, .min_inputs = 2, .max_inputs = 4, .lower = lower_fused_conv);
PRT_OPERATOR(microsoft, FusedGemm, .since = 1, .min_inputs = 2, .max_inputs = 3, .lower = lower_fused_gemm);
