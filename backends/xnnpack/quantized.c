/* Convolutions, matrix products, sums and products of 8-bit tensors. */
#include <math.h>

#include "backends/xnnpack/operation.h"
#include "kernels/ops/quantized/integer_gemm.h"
#include "kernels/ops/quantized/qlinear.h"

/* ---- Convolutions, and matrix products as 1x1 convolutions over one row of pixels ----
 *
 * XNNPACK has int8 throughout with symmetric weights, and uint8 throughout with one scale. Every other mixture of
 * signedness becomes one of these: flipping the top bit of the values moves them, and their zero point, by 128. */

static int32_t shift_between(prt_type from, prt_type to)
{
    return from == to ? 0 : to == PRT_UINT8 ? 128 : -128;
}

static void flip_top_bits(const uint8_t *source, uint8_t *target, size_t count)
{
    typedef uint8_t lanes __attribute__((vector_size(16), aligned(1), may_alias));
    size_t done = 0;

    for (; done + sizeof(lanes) <= count; done += sizeof(lanes))
        *(lanes *)(target + done) = *(const lanes *)(source + done) ^ 0x80;
    for (; done < count; done++)
        target[done] = source[done] ^ 0x80;
}

static bool is_convolution(const prt_call *call)
{
    return call->node->op->family == PRT_FAMILY_INTEGER_CONV;
}

static const char *describe_rows(const prt_call *call, prt_xnn_description *description)
{
    const prt_matmul_geometry *geometry = call->geometry;
    const int64_t rows = (int64_t)(geometry->batch_count * geometry->m);

    description->batch = description->groups = 1;
    description->input_channels = geometry->k;
    description->output_channels = geometry->n;
    prt_window_as_2d(&(prt_window){1, {{rows, rows, 1, 1, 1, 0, 0}}}, &description->window);
    if (prt_tensor_count(prt_qgemm_input(call, PRT_QGEMM_B)) != geometry->k * geometry->n)
        return "B differs across the batch";
    return prt_xnn_check_window(description);
}

static float activation_scale(const prt_call *call)
{
    return (float)prt_get_double(prt_qgemm_input(call, PRT_QGEMM_A_SCALE), 0);
}

static const char *choose_type(const prt_call *call, prt_xnn_description *description)
{
    const prt_type weight_type = prt_qgemm_input(call, PRT_QGEMM_B)->type;
    const prt_channel_requantization first = prt_qgemm_requantization(call, activation_scale(call), 0);
    bool is_symmetric = true, is_uniform = true;

    for (size_t channel = 0; channel < description->output_channels; channel++) {
        const prt_channel_requantization terms = prt_qgemm_requantization(call, activation_scale(call), channel);

        if (terms.addend != 0 || !(terms.multiplier >= 0x1p-32F && terms.multiplier < 1))
            return "XNNPACK needs an integer bias, and a multiplier between 2^-32 and 1";
        is_symmetric &= terms.b_zero_point + shift_between(weight_type, PRT_INT8) == 0;
        is_uniform &= terms.b_zero_point == first.b_zero_point && terms.multiplier == first.multiplier;
    }
    description->type = is_symmetric ? PRT_INT8 : PRT_UINT8;
    description->operands[1].scale = first.multiplier;
    description->operands[1].zero_point = first.b_zero_point + shift_between(weight_type, description->type);
    return is_symmetric || is_uniform ? NULL : "XNNPACK needs weights that are symmetric, or that share one scale";
}

/* The multipliers already hold the scales. */
static prt_quantization as_unscaled(prt_quantization given, prt_type from, prt_type to)
{
    const int32_t shift = shift_between(from, to);

    return (prt_quantization){1, given.zero_point + shift, given.low + shift, given.high + shift, to == PRT_INT8};
}

static const char *describe_product(const prt_call *call, prt_xnn_description *description)
{
    const prt_tensor *input = call->inputs[0], *output = call->outputs[0];
    const char *reason = prt_qgemm_refusal(call);

    *description = (prt_xnn_description){.kind = PRT_XNN_CONVOLUTION};
    if (reason)
        return reason;
    if (!prt_type_in(output->type, PRT_BYTE_TYPES) || prt_qgemm_input(call, PRT_QGEMM_B)->constness != PRT_CONSTANT)
        return "XNNPACK needs constant weights and a quantized result";
    if (prt_tensor_count(input) == 0 || prt_tensor_count(output) == 0)
        return "a tensor is empty";
    reason = is_convolution(call) ? prt_xnn_describe_convolution(call, description) : describe_rows(call, description);
    if (!reason)
        reason = choose_type(call, description);
    if (reason)
        return reason;

    const prt_tensor *zero_point = prt_qgemm_input(call, PRT_QGEMM_A_ZERO_POINT);
    description->operands[0] =
        as_unscaled(prt_read_quantization(input->type, NULL, zero_point), input->type, description->type);
    description->result = as_unscaled(prt_qgemm_quantization(call), output->type, description->type);
    return description->result.low < description->result.high ? NULL : "the clamp leaves one value";
}

static void order_weights(const prt_call *call, const prt_xnn_description *description, uint8_t *ordered)
{
    const prt_tensor *weights = prt_qgemm_input(call, PRT_QGEMM_B);
    prt_xnn_description source = *description;

    /* A matrix of [inputs, outputs] lies as the weights of a transposed convolution do. */
    if (!is_convolution(call) && !((const prt_matmul_geometry *)call->geometry)->transpose_b)
        source.kind = PRT_XNN_DECONVOLUTION;
    prt_xnn_order_filters(&source, weights, ordered);
    if (weights->type != description->type)
        flip_top_bits(ordered, ordered, prt_tensor_count(weights));
}

static prt_status bind_new_product(prt_step *step, const prt_xnn_description *description)
{
    const prt_call *call = &step->call;
    const size_t channels = description->output_channels;
    const size_t weight_bytes = prt_tensor_count(prt_qgemm_input(call, PRT_QGEMM_B));
    float *scales = prt_allocate_buffer(step->allocator, channels * (sizeof(float) + sizeof(int32_t)) + weight_bytes);

    if (!scales)
        return prt_out_of_memory(call->error);

    int32_t *bias = (int32_t *)(scales + channels);
    uint8_t *weights = (uint8_t *)(bias + channels);

    for (size_t channel = 0; channel < channels; channel++) {
        const prt_channel_requantization terms = prt_qgemm_requantization(call, activation_scale(call), channel);

        scales[channel] = terms.multiplier;
        bias[channel] = terms.bias;
    }
    order_weights(call, description, weights);

    const prt_status status = prt_xnn_bind(step, description, &(prt_xnn_weights){weights, bias, scales});
    prt_release(step->allocator, scales);
    return status;
}

/* A flipped copy of the input leads the workspace, and XNNPACK's own part follows. */
static size_t flipped_bytes(const prt_step *step)
{
    const prt_tensor *input = step->call.inputs[0];
    const bool is_flipped = input->type != ((const prt_xnn_operation *)step->state)->description.type;

    return is_flipped ? prt_round_up(prt_tensor_count(input), PRT_ALIGNMENT) : 0;
}

static prt_status bind_product(prt_step *step)
{
    prt_xnn_description description;

    describe_product(&step->call, &description);
    PRT_TRY(prt_xnn_can_reuse(step, &description) ? prt_xnn_bind(step, &description, NULL)
                                                  : bind_new_product(step, &description));
    step->workspace_bytes += flipped_bytes(step);
    return PRT_OK;
}

static prt_status run_product(prt_step *step)
{
    const prt_xnn_operation *operation = step->state;
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];

    if (flipped_bytes(step) == 0) {
        PRT_TRY(prt_xnn_run_step(step, NULL));
    } else {
        uint8_t *flipped = step->workspace->data;
        const prt_xnn_tensors tensors = {flipped, NULL, output->data, flipped + flipped_bytes(step)};

        flip_top_bits(input->data, flipped, prt_tensor_count(input));
        PRT_TRY(prt_xnn_run(operation->op, &operation->description, &tensors, prt_thread_pool(&step->call),
                            step->call.error));
    }
    if (output->type != operation->description.type)
        flip_top_bits(output->data, output->data, prt_tensor_count(output));
    return PRT_OK;
}

const char *prt_xnn_claim_integer_product(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel signed_kernel = PRT_XNN_KERNEL("convolution_qc8", bind_product, run_product);
    static const prt_kernel unsigned_kernel = PRT_XNN_KERNEL("convolution_qu8", bind_product, run_product);
    prt_xnn_description description;
    const char *reason = describe_product(&step->call, &description);

    claim->kernel = description.type == PRT_INT8 ? &signed_kernel : &unsigned_kernel;
    for (size_t i = 1; i < step->call.input_count; i++)
        claim->inputs[i].layout = PRT_LAYOUT_UNREAD;
    if (is_convolution(&step->call))
        claim->inputs[0].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    else
        prt_xnn_request_rows(&step->call, claim);
    return reason;
}

PRT_CLAIM(INTEGER_CONV, prt_xnn_claim_integer_product);
PRT_CLAIM(INTEGER_MATMUL, prt_xnn_claim_integer_product);

/* ---- Sums, differences and products ---- */

static bool has_fixed_point_factors(const prt_call *call, prt_elementwise_function function)
{
    const float least = function == PRT_MUL ? 0x1p-15F : 0x1p-9F, most = 0x1p7F;
    float factors[2];

    prt_binary_factors(call, factors);
    for (size_t i = 0; i < (function == PRT_MUL ? 1 : 2); i++)
        if (!(fabsf(factors[i]) >= least && fabsf(factors[i]) < most))
            return false;
    return true;
}

static const char *describe_binary(const prt_call *call, prt_xnn_description *description)
{
    const prt_integer_function function = ((const prt_integer_params *)call->params)->function;
    const prt_type type = call->outputs[0]->type;
    const char *reason = prt_integer_refusal(call);

    if (reason)
        return reason;
    *description = (prt_xnn_description){
        .kind = PRT_XNN_BINARY,
        .type = type,
        .function = function == PRT_INTEGER_ADD        ? PRT_ADD
                    : function == PRT_INTEGER_SUBTRACT ? PRT_SUB
                                                       : PRT_MUL,
        .operands = {prt_operand_quantization(call, 0), prt_operand_quantization(call, 1)},
        .result = prt_result_quantization(call),
    };

    const int32_t range = description->result.high - description->result.low;
    if (prt_operand(call, 0)->type != type || prt_operand(call, 1)->type != type)
        return "XNNPACK needs operands and a result of one type";
    if (prt_tensor_count(call->outputs[0]) == 0)
        return "a tensor is empty";
    if (range <= 0 || (range < UINT8_MAX && !prt_xnn_can_clamp(description->function)))
        return "XNNPACK does not clamp this function";
    if (description->operands[0].scale <= 0 || description->operands[1].scale <= 0 || description->result.scale <= 0)
        return "XNNPACK needs positive scales";
    if (!isnormal(description->operands[0].scale) || !isnormal(description->operands[1].scale) ||
        !isnormal(description->result.scale) || !has_fixed_point_factors(call, description->function))
        return "the scales are too far apart for XNNPACK";
    return NULL;
}

static prt_status bind_binary(prt_step *step)
{
    prt_xnn_description description;

    describe_binary(&step->call, &description);
    prt_xnn_describe_operands(&step->call, prt_operand_position(&step->call, 1), &description);
    return prt_xnn_bind(step, &description, &(prt_xnn_weights){0});
}

static prt_status run_binary(prt_step *step)
{
    return prt_xnn_run_step(step, prt_operand(&step->call, 1)->data);
}

const char *prt_xnn_claim_integer_binary(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = PRT_XNN_KERNEL("binary_q8", bind_binary, run_binary);
    prt_xnn_description description;
    const char *reason = describe_binary(&step->call, &description);

    claim->kernel = &kernel;
    return reason ? reason : prt_xnn_request_operands(&step->call, prt_operand_position(&step->call, 1), claim);
}

PRT_CLAIM(INTEGER_BINARY, prt_xnn_claim_integer_binary);
