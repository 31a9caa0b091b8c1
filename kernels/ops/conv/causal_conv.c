/* CausalConvWithState: a depthwise convolution along time, which carries its last inputs to the next call. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"

enum { INPUT, WEIGHTS, BIAS, PAST_INPUT };

typedef struct causal_conv_params {
    bool has_silu;
    int64_t dilation;
} causal_conv_params;

static prt_status parse_causal_conv(prt_parse *parse)
{
    static const char *const activations[] = {"none", "silu", "swish", NULL};
    causal_conv_params *params = parse->params;

    params->has_silu = prt_attribute_choice(parse, "activation", activations, 0) != 0;
    params->dilation = parse->opset >= 29 ? prt_attribute_int(parse, "dilation", 1) : 1;
    if (params->dilation < 1)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "dilation is %" PRId64 ", but must be 1 or more",
                        params->dilation);
    return PRT_OK;
}

static prt_status infer_causal_conv(prt_call *call)
{
    const causal_conv_params *params = PRT_PARAMS(call, causal_conv_params);
    const prt_tensor *input = call->inputs[INPUT];

    PRT_TRY(prt_expect_rank(call, INPUT, "input", 3, 3));
    PRT_TRY(prt_expect_rank(call, WEIGHTS, "weight", 3, 3));

    const int64_t channels = input->shape.dims[1], taps = PRT_MAX(call->inputs[WEIGHTS]->shape.dims[2], 1);
    prt_shape state = {3, {input->shape.dims[0], channels}};

    if (!prt_checked_multiply(taps - 1, params->dilation, &state.dims[2]))
        return prt_fail(call->error, PRT_INVALID_MODEL, "a dilation of %" PRId64 " makes the kernel too long",
                        params->dilation);
    PRT_TRY(prt_expect_operand(call, WEIGHTS, "weight", &(prt_shape){3, {channels, 1, taps}}));
    PRT_TRY(prt_expect_operand(call, BIAS, "bias", &(prt_shape){1, {channels}}));
    PRT_TRY(prt_expect_operand(call, PAST_INPUT, "past_state", &state));
    PRT_TRY(prt_set_output(call, 0, input->type, &input->shape));
    return prt_set_output(call, 1, input->type, &state);
}

static prt_status run_causal_conv(prt_call *call)
{
    const causal_conv_params *params = PRT_PARAMS(call, causal_conv_params);
    const size_t dilation = (size_t)params->dilation;
    const prt_tensor *input = call->inputs[INPUT], *bias = prt_input(call, BIAS), *past = prt_input(call, PAST_INPUT);
    const size_t channels = (size_t)input->shape.dims[1], length = (size_t)input->shape.dims[2];
    const size_t taps = (size_t)call->inputs[WEIGHTS]->shape.dims[2], carried = (taps - 1) * dilation;
    prt_tensor *present = prt_output(call, 1);
    double *line = prt_scratch_matrix(call, 1, carried + length);

    if (!line)
        return prt_out_of_memory(call->error);
    for (size_t row = 0; row < prt_shape_product(&input->shape, 0, 2); row++) {
        if (past)
            prt_load_doubles(past->data, past->type, row * carried, carried, line);
        prt_load_doubles(input->data, input->type, row * length, length, line + carried);
        for (size_t position = 0; position < length; position++) {
            double sum = bias ? prt_get_double(bias, row % channels) : 0;

            for (size_t tap = 0; tap < taps; tap++)
                sum += line[position + tap * dilation] *
                       prt_get_double(call->inputs[WEIGHTS], row % channels * taps + tap);
            prt_set_double(call->outputs[0], row * length + position, params->has_silu ? sum / (1 + exp(-sum)) : sum);
        }
        if (present)
            prt_store_doubles(present->data, present->type, row * carried, carried, line + length);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, CausalConvWithState, .since = 27, .types = PRT_FLOAT_TYPES, .min_inputs = 2, .max_inputs = 4,
             .max_outputs = 2, .params_size = sizeof(causal_conv_params), .parse = parse_causal_conv,
             .infer = infer_causal_conv, .run = run_causal_conv);
