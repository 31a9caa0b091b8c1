/* 8-bit convolutions, and 8-bit MatMuls as 1x1 convolutions over one row of pixels.
 *
 * XNNPACK has int8 throughout with symmetric weights, and uint8 throughout with one scale. Every other mixture of
 * signedness becomes one of these: flipping the top bit of the values moves them, and their zero point, by 128. */
#include "backends/xnnpack/operation.h"
#include "kernels/ops/quantized/integer_gemm.h"

static int32_t shift_between(prt_type from, prt_type to)
{
    if (from == to)
        return 0;
    return to == PRT_UINT8 ? 128 : -128;
}

static void flip_top_bits(const uint8_t *source, uint8_t *target, size_t count)
{
    typedef uint8_t vector __attribute__((vector_size(16), aligned(1), may_alias));
    size_t done = 0;

    for (; done + sizeof(vector) <= count; done += sizeof(vector))
        *(vector *)(target + done) = *(const vector *)(source + done) ^ 0x80;
    for (; done < count; done++)
        target[done] = source[done] ^ 0x80;
}

static bool is_convolution(const prt_call *call)
{
    return call->node->op->family == PRT_FAMILY_INTEGER_CONV;
}

static const char *describe_rows(const prt_call *call, prt_xnn_description *description)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const int64_t rows = (int64_t)(geometry->batch_count * geometry->m);
    const prt_window_axis line = {.input = rows, .output = rows, .kernel = 1, .stride = 1, .dilation = 1};

    description->batch = description->groups = 1;
    description->input_channels = geometry->k;
    description->output_channels = geometry->n;
    prt_window_as_2d(&(prt_window){.rank = 1, .axes = {line}}, &description->window);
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
        const prt_channel_requantization own = prt_qgemm_requantization(call, activation_scale(call), channel);

        if (own.addend != 0 ||
            !(own.multiplier >= PRT_XNN_MIN_GEMM_MULTIPLIER && own.multiplier < PRT_XNN_GEMM_MULTIPLIER_LIMIT))
            return "XNNPACK needs an integer bias, and a multiplier between 2^-32 and 1";
        is_symmetric &= own.b_zero_point + shift_between(weight_type, PRT_INT8) == 0;
        is_uniform &= own.b_zero_point == first.b_zero_point && own.multiplier == first.multiplier;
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

    return (prt_quantization){.scale = 1,
                              .zero_point = given.zero_point + shift,
                              .low = given.low + shift,
                              .high = given.high + shift,
                              .is_signed = to == PRT_INT8};
}

static const char *describe_gemm(const prt_call *call, prt_xnn_description *description)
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

    /* A matrix of [inputs, outputs] has the layout of a transposed convolution's weights. */
    if (!is_convolution(call) && !PRT_GEOMETRY(call, prt_matmul_geometry)->transpose_b)
        source.kind = PRT_XNN_DECONVOLUTION;
    prt_xnn_order_filters(&source, weights, ordered);
    if (weights->type != description->type)
        flip_top_bits(ordered, ordered, prt_tensor_count(weights));
}

static prt_status bind_new_gemm(prt_step *step, void *data)
{
    const prt_xnn_description *description = data;
    const prt_call *call = &step->call;
    const size_t channels = description->output_channels;
    const size_t weight_bytes = prt_tensor_count(prt_qgemm_input(call, PRT_QGEMM_B));
    float *scales = prt_allocate_buffer(step->allocator, channels * (sizeof(float) + sizeof(int32_t)) + weight_bytes);

    if (!scales)
        return prt_out_of_memory(call->error);

    int32_t *bias = (int32_t *)(scales + channels);
    uint8_t *weights = (uint8_t *)(bias + channels);

    for (size_t channel = 0; channel < channels; channel++) {
        const prt_channel_requantization own = prt_qgemm_requantization(call, activation_scale(call), channel);

        scales[channel] = own.multiplier;
        bias[channel] = own.bias;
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
    const bool is_flipped = input->type != prt_xnn_description_of(step)->type;

    return is_flipped ? prt_round_up(prt_tensor_count(input), PRT_ALIGNMENT) : 0;
}

static prt_status bind_gemm(prt_step *step)
{
    prt_xnn_description description;

    describe_gemm(&step->call, &description);
    PRT_TRY(prt_xnn_can_reuse(step, &description) ? prt_xnn_bind(step, &description, NULL)
                                                  : prt_with_weights(step, bind_new_gemm, &description));
    step->workspace_bytes += flipped_bytes(step);
    return PRT_OK;
}

static prt_status run_gemm(prt_step *step)
{
    const prt_xnn_operation *operation = PRT_STATE(step, prt_xnn_operation);
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];

    if (flipped_bytes(step) == 0) {
        PRT_TRY(prt_xnn_run_step(step, NULL));
    } else {
        uint8_t *flipped = step->workspace->data;
        const prt_xnn_tensors tensors = {
            .input = flipped, .output = output->data, .workspace = flipped + flipped_bytes(step)};

        flip_top_bits(input->data, flipped, prt_tensor_count(input));
        PRT_TRY(prt_xnn_run(operation->op, &operation->description, &tensors, prt_thread_pool(&step->call),
                            step->call.error));
    }
    if (output->type != operation->description.type)
        flip_top_bits(output->data, output->data, prt_tensor_count(output));
    return PRT_OK;
}

const char *prt_xnn_claim_int8_gemm(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel signed_kernel = PRT_XNN_KERNEL("convolution_qc8", bind_gemm, run_gemm);
    static const prt_kernel unsigned_kernel = PRT_XNN_KERNEL("convolution_qu8", bind_gemm, run_gemm);
    prt_xnn_description description;
    const char *reason = describe_gemm(&step->call, &description);

    claim->kernel = description.type == PRT_INT8 ? &signed_kernel : &unsigned_kernel;
    for (size_t i = 1; i < step->call.input_count; i++)
        claim->inputs[i].layout = PRT_LAYOUT_UNREAD;
    if (is_convolution(&step->call))
        claim->inputs[0].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    else
        prt_xnn_request_rows(&step->call, claim);
    return reason;
}

PRT_CLAIM(INTEGER_CONV, prt_xnn_claim_int8_gemm);
PRT_CLAIM(INTEGER_MATMUL, prt_xnn_claim_int8_gemm);
