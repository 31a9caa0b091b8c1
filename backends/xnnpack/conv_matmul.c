/* Conv, ConvTranspose, MatMul and Gemm in float32 or in half, with constant weights. */
#include <string.h>

#include "backends/xnnpack/operation.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/linalg/matmul.h"

/* Both families have their weights and bias in these places. */
enum { WEIGHTS = 1, BIAS = 2 };

static const char *request_constant_weights(const prt_call *call, prt_claim *claim)
{
    const bool is_lazy = call->inputs[WEIGHTS]->lazy;

    for (size_t i = WEIGHTS; i < call->input_count; i++) {
        if (call->inputs[i] && call->inputs[i]->constness != PRT_CONSTANT)
            return "the weights or the bias are not constant";
        claim->inputs[i].layout = PRT_LAYOUT_UNREAD;
    }

    /* Restoring a NaN reads the weights during the run. */
    if (!PRT_XNN_CLAMPS_KEEP_NAN && is_lazy)
        claim->inputs[WEIGHTS].layout = PRT_LAYOUT_CONTIGUOUS;
    return NULL;
}

/* Fills in the weights, and the zeroed bias of each output channel. */
typedef void weight_gatherer(const prt_call *call, const prt_xnn_description *description, float *weights, float *bias);

typedef struct creation_args {
    const prt_xnn_description *description;
    weight_gatherer *gather;
} creation_args;

static const char *check_weights(const prt_xnn_description *description, const prt_xnn_weights *weights, size_t count)
{
    if (!prt_xnn_all_finite(weights->kernel, count) || !prt_xnn_all_finite(weights->bias, description->output_channels))
        return "XNNPACK would lose the NaN that a non-finite weight gives";
    return prt_xnn_is_half(description) ? prt_xnn_check_half_weights(description, weights) : NULL;
}

static prt_status bind_new_operator(prt_step *step, void *data)
{
    const creation_args *args = data;
    const prt_xnn_description *description = args->description;
    const size_t count = prt_tensor_count(step->call.inputs[WEIGHTS]), total = count + description->output_channels;
    float *weights = prt_allocate_buffer(step->allocator, total * sizeof *weights);

    if (!weights)
        return prt_out_of_memory(step->call.error);
    memset(weights + count, 0, description->output_channels * sizeof *weights);
    args->gather(&step->call, description, weights, weights + count);

    const prt_xnn_weights gathered = {.kernel = weights, .bias = weights + count};
    const char *reason = check_weights(description, &gathered, count);
    const prt_status status =
        reason ? prt_fail(step->call.error, PRT_UNSUPPORTED, "%s", reason) : prt_xnn_bind(step, description, &gathered);
    prt_release(step->allocator, weights);
    return status;
}

static prt_status bind_with_weights(prt_step *step, const prt_xnn_description *description, weight_gatherer *gather)
{
    if (prt_xnn_can_reuse(step, description))
        return prt_xnn_bind(step, description, NULL);
    return prt_with_weights(step, bind_new_operator, &(creation_args){.description = description, .gather = gather});
}

/* ---- Conv and ConvTranspose ---- */

/* XNNPACK writes outside its indirection buffers when a side of the output is shorter than the stride. */
static bool can_deconvolve(const prt_window_axis *axis)
{
    return axis->pad_begin >= 0 && -axis->pad_end < axis->stride && axis->output >= axis->stride;
}

const char *prt_xnn_describe_convolution(const prt_call *call, prt_xnn_description *description)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    const prt_window_2d *window = &description->window;

    description->batch = geometry->batch;
    description->groups = geometry->groups;
    description->input_channels = geometry->input_channels;
    description->output_channels = geometry->output_channels;
    if (!prt_window_as_2d(&geometry->window, &description->window))
        return "XNNPACK convolves along at most two axes";
    if (geometry->groups > UINT32_MAX)
        return "there are too many groups for XNNPACK";
    if (description->kind == PRT_XNN_DECONVOLUTION &&
        !(can_deconvolve(&window->height) && can_deconvolve(&window->width)))
        return "XNNPACK cannot give a transposed convolution this output size";
    if (geometry->groups > 1 && geometry->groups == geometry->input_channels &&
        prt_window_taps(&geometry->window) > PRT_XNN_MAX_DEPTHWISE_TAPS)
        return "XNNPACK is slow for depthwise kernels above 5x5";
    return prt_xnn_check_window(description);
}

static const char *describe_conv(const prt_call *call, prt_xnn_description *description)
{
    const bool is_transposed = call->node->op->family == PRT_FAMILY_CONV_TRANSPOSE;
    const char *reason = prt_xnn_begin(call, is_transposed ? PRT_XNN_DECONVOLUTION : PRT_XNN_CONVOLUTION, description);

    return reason ? reason : prt_xnn_describe_convolution(call, description);
}

void prt_xnn_order_filters(const prt_xnn_description *description, const prt_tensor *weights, void *ordered)
{
    const bool is_transposed = description->kind == PRT_XNN_DECONVOLUTION;
    const int64_t inputs = (int64_t)(description->input_channels / description->groups);
    const int64_t outputs = (int64_t)(description->output_channels / description->groups);
    const int64_t taps = description->window.height.kernel * description->window.width.kernel;

    /* Each axis is its length, its stride in ONNX's order, and its stride in XNNPACK's. */
    const prt_copy copy = {
        .rank = 4,
        .axes = {{(int64_t)description->groups, outputs * taps * inputs, outputs * taps * inputs},
                 {outputs, is_transposed ? taps : inputs * taps, taps * inputs},
                 {taps, 1, inputs},
                 {inputs, is_transposed ? outputs * taps : taps, 1}},
    };

    prt_copy_run(&copy, weights->data, ordered, prt_type_size(weights->type));
}

static void gather_filters(const prt_call *call, const prt_xnn_description *description, float *weights, float *bias)
{
    prt_xnn_order_filters(description, call->inputs[WEIGHTS], weights);
    if (prt_input(call, BIAS))
        memcpy(bias, call->inputs[BIAS]->data, description->output_channels * sizeof *bias);
}

static prt_status bind_conv(prt_step *step)
{
    prt_xnn_description description;

    describe_conv(&step->call, &description);
    return bind_with_weights(step, &description, gather_filters);
}

const char *prt_xnn_claim_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel convolution = PRT_XNN_KERNEL("convolution_f32", bind_conv, prt_xnn_run_keeping_nan);
    static const prt_kernel deconvolution = PRT_XNN_KERNEL("deconvolution_f32", bind_conv, prt_xnn_run_keeping_nan);
    static const prt_kernel half_convolution =
        PRT_XNN_HALF_KERNEL("convolution_f16", bind_conv, prt_xnn_run_keeping_nan);
    static const prt_kernel half_deconvolution =
        PRT_XNN_HALF_KERNEL("deconvolution_f16", bind_conv, prt_xnn_run_keeping_nan);
    prt_xnn_description description;
    const char *reason = describe_conv(&step->call, &description);

    claim->kernel = description.kind == PRT_XNN_CONVOLUTION ? &convolution : &deconvolution;
    claim->inputs[0].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    if (!reason && prt_xnn_is_half(&description)) {
        prt_xnn_claim_half(description.kind == PRT_XNN_CONVOLUTION ? &half_convolution : &half_deconvolution, claim);
        reason = prt_xnn_check_half_terms(&description);
    }
    return reason ? reason : request_constant_weights(&step->call, claim);
}

PRT_CLAIM(CONV, prt_xnn_claim_conv);
PRT_CLAIM(CONV_TRANSPOSE, prt_xnn_claim_conv);

/* ---- MatMul and Gemm ---- */

static const prt_tensor *addend(const prt_call *call)
{
    return PRT_PARAMS(call, prt_matmul_params)->beta != 0 ? prt_input(call, BIAS) : NULL;
}

static const char *describe_matmul(const prt_call *call, prt_xnn_description *description)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const char *reason = prt_xnn_begin(call, PRT_XNN_FULLY_CONNECTED, description);

    description->batch = geometry->batch_count * geometry->m;
    description->groups = 1;
    description->input_channels = geometry->k;
    description->output_channels = geometry->n;
    description->has_transposed_weights = !geometry->transpose_b;
    if (reason)
        return reason;
    if (prt_tensor_count(call->inputs[WEIGHTS]) != geometry->k * geometry->n)
        return "B differs across the batch";
    if (addend(call) && !prt_matmul_addend_is_one_row(addend(call)))
        return "C differs from row to row";
    return NULL;
}

static void gather_matrix(const prt_call *call, const prt_xnn_description *description, float *weights, float *bias)
{
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);
    const size_t count = prt_tensor_count(call->inputs[WEIGHTS]);
    const prt_tensor *c = addend(call);

    memcpy(weights, call->inputs[WEIGHTS]->data, count * sizeof *weights);
    for (size_t i = 0; params->alpha != 1 && i < count; i++)
        weights[i] *= params->alpha;
    for (size_t i = 0; c && i < description->output_channels; i++)
        bias[i] = params->beta * (float)prt_get_double(c, prt_tensor_count(c) == 1 ? 0 : i);
}

static prt_status bind_matmul(prt_step *step)
{
    prt_xnn_description description;

    describe_matmul(&step->call, &description);
    return bind_with_weights(step, &description, gather_matrix);
}

const char *prt_xnn_claim_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = PRT_XNN_KERNEL("fully_connected_f32", bind_matmul, prt_xnn_run_keeping_nan);
    static const prt_kernel half = PRT_XNN_HALF_KERNEL("fully_connected_f16", bind_matmul, prt_xnn_run_keeping_nan);
    prt_xnn_description description;
    const char *reason = describe_matmul(&step->call, &description);

    claim->kernel = &kernel;
    prt_xnn_request_rows(&step->call, claim);
    if (!reason && prt_xnn_is_half(&description)) {
        prt_xnn_claim_half(&half, claim);
        reason = prt_xnn_check_half_terms(&description);
    }
    return reason ? reason : request_constant_weights(&step->call, claim);
}

PRT_CLAIM(MATMUL, prt_xnn_claim_matmul);

void prt_xnn_request_rows(const prt_call *call, prt_claim *claim)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    if (geometry->transpose_a)
        claim->inputs[0] = prt_request_transposed(call->inputs[0]);
}
